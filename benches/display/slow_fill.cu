// The worker's kernel. Each block keeps its place on the GPU for a while, as a path tracer's does.

static __device__ unsigned long long now() {
    unsigned long long nanoseconds;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
    return nanoseconds;
}

extern "C" __global__ void slow_fill(unsigned* values, unsigned len, unsigned stamp,
                                     unsigned long long nanoseconds) {
    for (unsigned long long start = now(); now() - start < nanoseconds;) {}
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < len) values[i] = stamp;
}
