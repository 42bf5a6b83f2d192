// A stand-in for a network's output, and the conversion that shows such a tensor.

// Three planes of interfering waves, roughly from -1 to 1, top row first.
extern "C" __global__ void infer(float* chw, unsigned width, unsigned height, float time) {
    unsigned x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;

    float u = 5.0f * (x - 0.5f * width) / height, v = 5.0f * (y - 0.5f * height) / height;
    for (int layer = 1; layer <= 6; layer++) {
        float bend = __sinf(layer * v + 0.4f * time + layer) / layer;
        v += __cosf(layer * u - 0.3f * time) / layer;
        u += bend;
    }
    for (unsigned channel = 0; channel < 3; channel++) {
        chw[(channel * height + y) * size_t(width) + x] =
            __sinf(u + v + 0.8f * channel) * (0.75f + 0.25f * __cosf(3.0f * u));
    }
}

// Interleaves the planes, maps -1..1 to 0..255, and puts the top row last, as GL wants it.
extern "C" __global__ void show(cudaSurfaceObject_t image, const float* chw, unsigned width,
                                unsigned height) {
    unsigned x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;

    auto byte = [&](unsigned channel) -> unsigned char {
        return 255.0f * __saturatef(0.5f + 0.5f * chw[(channel * height + y) * size_t(width) + x]);
    };
    surf2Dwrite(make_uchar4(byte(0), byte(1), byte(2), 255), image, x * sizeof(uchar4),
                height - 1 - y);
}
