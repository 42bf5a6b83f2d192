// Reads and writes textures and surfaces of every shape.

// The order of both is that of their namesakes in sampling_kernels.rs.
enum Shape { LINE, PLANE, VOLUME, LINE_LAYERS, PLANE_LAYERS, CUBE, CUBE_LAYERS, LINEAR_MEMORY };
enum Level { BASE, GIVEN, FROM_GRADIENTS };

struct Point { float x, y, z, layer, level, x_gradient, y_gradient; };

template <class T> static __device__ T at_base(cudaTextureObject_t texture, Shape shape, Point p)
{
    switch (shape) {
    case LINE: return tex1D<T>(texture, p.x);
    case PLANE: return tex2D<T>(texture, p.x, p.y);
    case VOLUME: return tex3D<T>(texture, p.x, p.y, p.z);
    case LINE_LAYERS: return tex1DLayered<T>(texture, p.x, (int)p.layer);
    case PLANE_LAYERS: return tex2DLayered<T>(texture, p.x, p.y, (int)p.layer);
    case CUBE: return texCubemap<T>(texture, p.x, p.y, p.z);
    case CUBE_LAYERS: return texCubemapLayered<T>(texture, p.x, p.y, p.z, (int)p.layer);
    default: return tex1Dfetch<T>(texture, (int)p.x);
    }
}

template <class T> static __device__ T at_level(cudaTextureObject_t texture, Shape shape, Point p)
{
    switch (shape) {
    case LINE: return tex1DLod<T>(texture, p.x, p.level);
    case PLANE: return tex2DLod<T>(texture, p.x, p.y, p.level);
    case VOLUME: return tex3DLod<T>(texture, p.x, p.y, p.z, p.level);
    case LINE_LAYERS: return tex1DLayeredLod<T>(texture, p.x, (int)p.layer, p.level);
    case PLANE_LAYERS: return tex2DLayeredLod<T>(texture, p.x, p.y, (int)p.layer, p.level);
    case CUBE: return texCubemapLod<T>(texture, p.x, p.y, p.z, p.level);
    default: return texCubemapLayeredLod<T>(texture, p.x, p.y, p.z, (int)p.layer, p.level);
    }
}

template <class T> static __device__ T read(cudaTextureObject_t texture, Shape shape, Level level, Point p)
{
    if (level == BASE) return at_base<T>(texture, shape, p);
    if (level == GIVEN) return at_level<T>(texture, shape, p);
    return tex2DGrad<T>(texture, p.x, p.y, make_float2(p.x_gradient, 0), make_float2(0, p.y_gradient));
}

// Each channel is widened to a double, which holds them all exactly.
#define SAMPLE(name, T)                                                                                           \
    extern "C" __global__ void name(double *values, cudaTextureObject_t texture, Shape shape, Level level,        \
                                    const Point *points, unsigned count)                                          \
    {                                                                                                             \
        unsigned i = blockIdx.x * blockDim.x + threadIdx.x;                                                       \
        if (i >= count) return;                                                                                   \
        T texel = read<T>(texture, shape, level, points[i]);                                                      \
        values += 4 * i;                                                                                          \
        values[0] = texel.x, values[1] = texel.y, values[2] = texel.z, values[3] = texel.w;                       \
    }

SAMPLE(sample_float, float4)
SAMPLE(sample_signed, int4)
SAMPLE(sample_unsigned, uint4)

// Stores `*texel` in the surface, and what was there in `*texel`. Cube faces count along z.
template <class T> static __device__ void swap(T *texel, cudaSurfaceObject_t surface, Shape shape, int x, int y, int z)
{
    T next = *texel;
    x *= sizeof(T);
#define SWAP(form, ...) *texel = form##read<T>(surface, __VA_ARGS__), form##write(next, surface, __VA_ARGS__)
    switch (shape) {
    case LINE: SWAP(surf1D, x); break;
    case PLANE: SWAP(surf2D, x, y); break;
    case VOLUME: SWAP(surf3D, x, y, z); break;
    case LINE_LAYERS: SWAP(surf1DLayered, x, y); break;
    case PLANE_LAYERS: SWAP(surf2DLayered, x, y, z); break;
    case CUBE: SWAP(surfCubemap, x, y, z); break;
    default: SWAP(surfCubemapLayered, x, y, z); break;
    }
}

// One block for each texel.
extern "C" __global__ void swap_with_surface(void *texels, cudaSurfaceObject_t surface, Shape shape, unsigned texel_size)
{
    unsigned x = blockIdx.x, y = blockIdx.y, z = blockIdx.z, i = (z * gridDim.y + y) * gridDim.x + x;
    switch (texel_size) {
    case 1: swap((unsigned char *)texels + i, surface, shape, x, y, z); break;
    case 2: swap((unsigned short *)texels + i, surface, shape, x, y, z); break;
    case 4: swap((unsigned *)texels + i, surface, shape, x, y, z); break;
    case 8: swap((uint2 *)texels + i, surface, shape, x, y, z); break;
    default: swap((uint4 *)texels + i, surface, shape, x, y, z); break;
    }
}

// One block for each texel. Adds 1 to each, and moves the rows one to the left.
extern "C" __global__ void advance(cudaSurfaceObject_t target, cudaTextureObject_t source)
{
    unsigned x = blockIdx.x, y = blockIdx.y;
    surf2Dwrite(tex2D<unsigned>(source, (x + 1) % gridDim.x + 0.5f, y + 0.5f) + 1, target, x * sizeof(unsigned), y);
}
