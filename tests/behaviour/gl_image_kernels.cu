// Kernels for images of 32-bit words, with one thread for each texel.

enum Shape : unsigned { FLAT, VOLUME, LAYERED, CUBE };

__device__ uint3 position() {
    return make_uint3(blockIdx.x * blockDim.x + threadIdx.x, blockIdx.y * blockDim.y + threadIdx.y,
                      blockIdx.z * blockDim.z + threadIdx.z);
}

__device__ bool is_inside(uint3 at, uint3 size) { return at.x < size.x && at.y < size.y && at.z < size.z; }

__device__ unsigned index_of(uint3 at, uint3 size) { return (at.z * size.y + at.y) * size.x + at.x; }

// Adds its index, and one, to each texel.
extern "C" __global__ void add_ramp(cudaSurfaceObject_t image, Shape shape, uint3 size) {
    uint3 at = position();
    if (!is_inside(at, size)) return;
    int x = at.x * sizeof(unsigned), y = at.y, z = at.z;
    unsigned step = index_of(at, size) + 1;
    switch (shape) {
    case FLAT: return surf2Dwrite(surf2Dread<unsigned>(image, x, y) + step, image, x, y);
    case VOLUME: return surf3Dwrite(surf3Dread<unsigned>(image, x, y, z) + step, image, x, y, z);
    case LAYERED: return surf2DLayeredwrite(surf2DLayeredread<unsigned>(image, x, y, z) + step, image, x, y, z);
    case CUBE: return surfCubemapwrite(surfCubemapread<unsigned>(image, x, y, z) + step, image, x, y, z);
    }
}

// The direction to a point of a cube's face, where `s` and `t` go from -1 to 1.
__device__ float3 direction(unsigned face, float s, float t) {
    switch (face) {
    case 0: return make_float3(1, -t, -s);
    case 1: return make_float3(-1, -t, s);
    case 2: return make_float3(s, 1, t);
    case 3: return make_float3(s, -1, -t);
    case 4: return make_float3(s, -t, 1);
    default: return make_float3(-s, -t, -1);
    }
}

// Samples the centre of each texel of a level, with normalised coordinates.
extern "C" __global__ void sample(unsigned* out, cudaTextureObject_t image, Shape shape, uint3 size, float level) {
    uint3 at = position();
    if (!is_inside(at, size)) return;
    float u = (at.x + 0.5f) / size.x, v = (at.y + 0.5f) / size.y, w = (at.z + 0.5f) / size.z;
    float3 ray = direction(at.z, 2 * u - 1, 2 * v - 1);
    unsigned& texel = out[index_of(at, size)];
    switch (shape) {
    case FLAT: texel = tex2DLod<unsigned>(image, u, v, level); break;
    case VOLUME: texel = tex3DLod<unsigned>(image, u, v, w, level); break;
    case LAYERED: texel = tex2DLayeredLod<unsigned>(image, u, v, at.z, level); break;
    case CUBE: texel = texCubemapLod<unsigned>(image, ray.x, ray.y, ray.z, level); break;
    }
}

// Gathers the four texels around a point.
extern "C" __global__ void gather(uint4* out, cudaTextureObject_t image, float x, float y) {
    *out = tex2Dgather<uint4>(image, x, y, 0);
}
