// The kernels of the behaviour tests.

static __device__ unsigned long long now()
{
    unsigned long long nanoseconds;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
    return nanoseconds;
}

extern "C" __global__ void delay(unsigned long long nanoseconds)
{
    for (unsigned long long start = now(); now() - start < nanoseconds;) {}
}

extern "C" __global__ void scale(unsigned *target, const unsigned *source, size_t len, unsigned factor)
{
    size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (i < len) target[i] = source[i] * factor;
}

extern "C" __global__ void idle(float, size_t) {}

struct Triple { unsigned x, y, z; };

// Mixed sizes, so that a wrong offset shows.
extern "C" __global__ void echo(unsigned *target, unsigned char byte, Triple triple, double real)
{
    target[0] = byte;
    target[1] = triple.x;
    target[2] = triple.y;
    target[3] = triple.z;
    target[4] = (unsigned)real;
}

extern "C" __global__ void count_visits(unsigned *target, Triple size)
{
    unsigned x = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned y = blockIdx.y * blockDim.y + threadIdx.y;
    unsigned z = blockIdx.z * blockDim.z + threadIdx.z;
    if (x < size.x && y < size.y && z < size.z) atomicAdd(&target[(z * size.y + y) * size.x + x], 1);
}

extern "C" __global__ void through_shared(unsigned *target, unsigned index)
{
    extern __shared__ volatile unsigned words[];
    words[index] = index;
    *target = words[index];
}

extern "C" __global__ void fault()
{
    __trap();
}
