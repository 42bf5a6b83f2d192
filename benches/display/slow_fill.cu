// The worker's kernels. The first blocks of `slow_fill` hold the whole GPU until the deadline, as
// those of a persistent kernel do. That is the worst case for a display beside it.

static __device__ unsigned long long deadline;

static __device__ unsigned long long now() {
    unsigned long long nanoseconds;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
    return nanoseconds;
}

extern "C" __global__ void set_deadline(unsigned long long nanoseconds) {
    deadline = now() + nanoseconds;
}

extern "C" __global__ void slow_fill(unsigned* values, unsigned len, unsigned stamp) {
    for (unsigned long long end = deadline; now() < end;) {}
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < len) values[i] = stamp;
}
