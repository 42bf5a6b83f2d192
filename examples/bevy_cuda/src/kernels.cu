// The kernels of the plugin. scripts/build-ptx compiles this file, as would `nvcc --ptx`.

// Paints a plasma that drifts with time.
extern "C" __global__ void paint(cudaSurfaceObject_t image, unsigned width, unsigned height,
                                 float time) {
    unsigned x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;

    float u = (x - 0.5f * width) / height, v = (y - 0.5f * height) / height;
    float phase = __sinf(7.0f * u + time) + __sinf(6.0f * v + 2.0f * __sinf(4.0f * u - time)) +
                  5.0f * hypotf(u, v);
    auto channel = [&](float shift) -> unsigned char {
        return 140.0f + 110.0f * __cosf(1.5f * phase + shift);
    };
    surf2Dwrite(make_uchar4(channel(0.0f), channel(0.9f), channel(2.0f), 255), image,
                x * sizeof(uchar4), y);
}

// Adds the red, green and blue of every pixel to `sums`. Each thread takes one column.
extern "C" __global__ void add_up(cudaTextureObject_t picture, unsigned width, unsigned height,
                                  unsigned* sums) {
    unsigned x = blockIdx.x * blockDim.x + threadIdx.x;
    if (x >= width) return;

    unsigned red = 0, green = 0, blue = 0;
    for (unsigned y = 0; y < height; y++) {
        uchar4 pixel = tex2D<uchar4>(picture, x + 0.5f, y + 0.5f);
        red += pixel.x;
        green += pixel.y;
        blue += pixel.z;
    }
    atomicAdd(&sums[0], red);
    atomicAdd(&sums[1], green);
    atomicAdd(&sums[2], blue);
}
