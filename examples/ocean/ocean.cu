// A sea as a sum of waves: `evolve` writes their spectrum, cuFFT turns that into heights, and `shade`
// turns those into a mesh.

struct Sea {
    const float2 *amplitudes; // each wave's height and phase at time 0
    float2 *waves;            // the spectrum, and after the transform the heights, in x
    unsigned edge;            // the points along one side
    float metres;             // the length of that side
    float time;
};

struct Camera {
    float4 eye, right, up, forward; // `right` and `up` are scaled by the field of view
};

__constant__ Camera camera;

struct Vertex { float4 position, colour; };

static __device__ float dot(float3 a, float4 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

static __device__ float3 mix(float3 a, float3 b, float t)
{
    return make_float3(a.x + (b.x - a.x) * t, a.y + (b.y - a.y) * t, a.z + (b.z - a.z) * t);
}

// Turns each wave's phase by the speed that deep water gives its length.
extern "C" __global__ void evolve(Sea sea)
{
    unsigned x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= sea.edge || y >= sea.edge) return;
    float wavenumber = 6.2831853f / sea.metres * hypotf(min(x, sea.edge - x), min(y, sea.edge - y));
    float sine, cosine;
    sincospif(sqrtf(9.81f * wavenumber) * sea.time / 3.14159265f, &sine, &cosine);
    float2 start = sea.amplitudes[y * sea.edge + x];
    sea.waves[y * sea.edge + x] = make_float2(start.x * cosine - start.y * sine, start.x * sine + start.y * cosine);
}

// The sea repeats, so any point has a height.
static __device__ float height(const Sea &sea, unsigned x, unsigned y)
{
    return sea.waves[y % sea.edge * sea.edge + x % sea.edge].x;
}

// Writes a mesh of `points` by `points` vertices, lit and projected for the camera.
extern "C" __global__ void shade(Sea sea, Vertex *mesh, unsigned points)
{
    unsigned x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= points || y >= points) return;
    float step = sea.metres / sea.edge, middle = 0.5f * points, level = height(sea, x, y);
    float3 ray = make_float3((x - middle) * step - camera.eye.x, level - camera.eye.y, (y - middle) * step - camera.eye.z);
    float distance = norm3df(ray.x, ray.y, ray.z), depth = dot(ray, camera.forward);

    float slope_x = (height(sea, x + 1, y) - height(sea, x + sea.edge - 1, y)) / (2 * step);
    float slope_z = (height(sea, x, y + 1) - height(sea, x, y + sea.edge - 1)) / (2 * step);
    float scale = rnorm3df(slope_x, 1, slope_z);
    float4 normal = make_float4(-slope_x * scale, scale, -slope_z * scale, 0);
    float facing = fmaxf(-dot(ray, normal) / distance, 0);
    float3 mirrored = make_float3(ray.x / distance + 2 * facing * normal.x, ray.y / distance + 2 * facing * normal.y,
                                  ray.z / distance + 2 * facing * normal.z);

    const float3 haze = make_float3(0.80f, 0.84f, 0.88f);
    float3 sky = mix(haze, make_float3(0.25f, 0.45f, 0.75f), __saturatef(2 * mirrored.y));
    float3 water = mix(make_float3(0.01f, 0.10f, 0.19f), make_float3(0.04f, 0.36f, 0.40f), __saturatef(0.3f + 0.3f * level));
    float3 colour = mix(water, sky, 0.04f + 0.96f * powf(1 - facing, 4));
    float glint = powf(fmaxf(dot(mirrored, make_float4(0.29f, 0.38f, 0.878f, 0)), 0), 120);
    colour = mix(colour, make_float3(1, 0.96f, 0.85f), __saturatef(glint));
    // The haze hides the edge of the mesh.
    colour = mix(colour, haze, __saturatef(powf(distance / (middle * step), 3)));

    mesh[y * points + x] = {make_float4(dot(ray, camera.right), dot(ray, camera.up), depth - 1, depth),
                            make_float4(colour.x, colour.y, colour.z, 1)};
}
