// The kernels with which doctor changes a buffer and a texture in a way that it can verify.

// A result depends on the old value and on the position, so a mistake in either direction shows.
__device__ unsigned scramble(unsigned value, unsigned index) { return 3 * value + index; }

extern "C" __global__ void scramble_buffer(unsigned* values, unsigned len) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < len) values[i] = scramble(values[i], i);
}

// A texel has four bytes. Positions count row after row.
extern "C" __global__ void scramble_surface(cudaSurfaceObject_t texels, unsigned width,
                                            unsigned height) {
    unsigned x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    unsigned value = surf2Dread<unsigned>(texels, x * sizeof(unsigned), y);
    surf2Dwrite(scramble(value, y * width + x), texels, x * sizeof(unsigned), y);
}
