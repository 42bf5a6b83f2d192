// A ring of cloud that rolls around a star. The volume spans -1 to 1 on each axis, and y is up.

__device__ float mix(float a, float b, float t) { return a + (b - a) * t; }
__device__ float ease(float t) { return t * t * (3.0f - 2.0f * t); }

__device__ float lattice(unsigned x, unsigned y, unsigned z) {
    unsigned hash = x * 0x8da6b343u + y * 0xd8163841u + z * 0xcb1ab31fu;
    hash = (hash ^ (hash >> 15)) * 0x85ebca6bu;
    return (hash >> 8) * (2.0f / (1 << 24)) - 1.0f;
}

// Smooth noise from -1 to 1.
__device__ float noise(float x, float y, float z) {
    int i = floorf(x), j = floorf(y), k = floorf(z);
    float u = ease(x - i), v = ease(y - j), w = ease(z - k);
    auto row = [&](int dj, int dk) {
        return mix(lattice(i, j + dj, k + dk), lattice(i + 1, j + dj, k + dk), u);
    };
    return mix(mix(row(0, 0), row(1, 0), v), mix(row(0, 1), row(1, 1), v), w);
}

// The cloud's density at a point, from 0 to 1. It is 0 at the volume's faces.
__device__ __noinline__ float density(float x, float y, float z, float time) {
    float from_axis = sqrtf(x * x + z * z) + 1e-6f, across = from_axis - 0.62f;
    float depth = 0.25f - sqrtf(across * across + y * y);
    if (depth < -0.12f) return 0.0f;

    // Turns the tube about its core, as a smoke ring does.
    float cosine = __cosf(0.35f * time), sine = __sinf(0.35f * time);
    float stretch = (0.62f + cosine * across - sine * y) / from_axis;
    y = sine * across + cosine * y;
    float frequency = 4.0f, amplitude = 0.26f;
#pragma unroll 1
    for (int octave = 0; octave < 4; octave++, frequency *= 2.1f, amplitude *= 0.5f) {
        depth +=
            amplitude *
            (fabsf(noise(x * stretch * frequency, y * frequency, z * stretch * frequency)) - 0.5f);
    }
    return __saturatef(18.0f * depth);
}

// The share of light that reaches a point from a direction.
__device__ float exposure(float x, float y, float z, float3 towards, float time) {
    float cloud = 0.0f;
#pragma unroll 1
    for (int step = 1; step <= 5; step++) {
        float reach = 0.008f * step * (step + 1);
        cloud += step *
                 density(x + reach * towards.x, y + reach * towards.y, z + reach * towards.z, time);
    }
    return __expf(-0.3f * cloud);
}

// A square root spends the eight bits where the eye needs them.
__device__ unsigned char encode(float light) { return 255.0f * sqrtf(__saturatef(light)) + 0.5f; }

// Writes each voxel's light to red, green and blue, and its density to alpha.
extern "C" __global__ void cloud(cudaSurfaceObject_t volume, unsigned side, float time) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned j = blockIdx.y * blockDim.y + threadIdx.y;
    unsigned k = blockIdx.z * blockDim.z + threadIdx.z;
    if (i >= side || j >= side || k >= side) return;

    float x = (2 * i + 1.0f) / side - 1.0f, y = (2 * j + 1.0f) / side - 1.0f,
          z = (2 * k + 1.0f) / side - 1.0f;
    float nearness = rsqrtf(x * x + y * y + z * z + 1e-6f);
    float3 to_star = make_float3(-x * nearness, -y * nearness, -z * nearness);
    float star = __saturatef(0.24f * nearness * nearness) * exposure(x, y, z, to_star, time);
    float sky = exposure(x, y, z, make_float3(-0.4f, 0.9f, 0.0f), time);
    uchar4 voxel = make_uchar4(
        encode(star + 0.04f * sky + 0.006f), encode(0.36f * star * star + 0.11f * sky + 0.004f),
        encode(0.07f * star + 0.26f * sky + 0.016f), 255.0f * density(x, y, z, time));
    surf3Dwrite(voxel, volume, i * sizeof(uchar4), j, k);
}
