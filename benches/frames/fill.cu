// Adding the index makes a read from the wrong offset show, as well as one from the wrong frame or buffer.
extern "C" __global__ void fill(unsigned* values, unsigned len, unsigned stamp) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < len) values[i] = stamp + i;
}
