// Paints the ripples of two stones dropped in a pond. `waves` is their number in the image's height.
// scripts/build-ptx compiles this file, as would `nvcc --ptx`.
extern "C" __global__ void ripples(cudaSurfaceObject_t image, unsigned width, unsigned height,
                                   float waves) {
    unsigned x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;

    float u = (x - 0.5f * width) / height, v = (y - 0.5f * height) / height;
    auto ripple = [&](float stone) { return cospif(2.0f * waves * hypotf(u - stone, v)); };
    float level = 0.5f + 0.25f * (ripple(-0.25f) + ripple(0.25f));
    uchar4 colour = make_uchar4(230 * level * level, 30 + 210 * level, 90 + 165 * level, 255);
    surf2Dwrite(colour, image, x * sizeof(uchar4), y);
}
