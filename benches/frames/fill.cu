// The kernels of the benchmark. They write values from which a reader can tell the frame.

// Adding the index makes a read from the wrong offset show, as well as one from the wrong frame or
// buffer.
extern "C" __global__ void fill(unsigned* values, unsigned len, unsigned stamp) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < len) values[i] = stamp + i;
}

// Writes the same values as `fill`, row after row.
extern "C" __global__ void fill_surface(cudaSurfaceObject_t texels, unsigned width, unsigned height,
                                        unsigned stamp) {
    unsigned x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < width && y < height)
        surf2Dwrite(stamp + y * width + x, texels, x * sizeof(unsigned), y);
}
