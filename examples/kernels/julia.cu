// A Julia set whose constant moves with time.

constexpr int STEPS = 200;

extern "C" __global__ void julia(cudaSurfaceObject_t image, unsigned width, unsigned height,
                                 float time) {
    unsigned x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;

    float re = 1.9f * (x - 0.5f * width) / height, im = 1.9f * (0.5f * height - y) / height;
    float add_re = -0.79f + 0.01f * __cosf(time), add_im = 0.165f + 0.01f * __sinf(time);
    int step = 0;
    for (; step < STEPS && re * re + im * im < 256.0f; step++) {
        float next_re = re * re - im * im + add_re;
        im = 2.0f * re * im + add_im;
        re = next_re;
    }
    // The fraction of a step hides the bands.
    float depth = step == STEPS
                      ? 0.0f
                      : __saturatef((step + 3.0f - __log2f(__log2f(re * re + im * im))) / STEPS);
    auto channel = [&](float shift) -> unsigned char {
        return 255.0f * __saturatef(9.0f * depth) * (0.5f + 0.5f * __cosf(11.0f * depth + shift));
    };
    surf2Dwrite(make_uchar4(channel(2.6f), channel(3.5f), channel(4.6f), 255), image,
                x * sizeof(uchar4), y);
}
