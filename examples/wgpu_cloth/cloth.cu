// A square curtain that hangs from hooks in its top row. Each kernel has a thread for each knot.

// The same as SIDE in cloth.rs.
const int SIDE = 97;
const int KNOTS_PER_HOOK = 12;
const float SPACING = 2.0f / (SIDE - 1);
// The hooks are closer together than the cloth between them is wide, so that it falls in folds.
const float GATHER = 0.85f;

static __device__ float3 xyz(float4 a) { return make_float3(a.x, a.y, a.z); }
static __device__ float4 knot(float3 a) { return make_float4(a.x, a.y, a.z, 1); }
static __device__ float3 operator+(float3 a, float3 b) { return make_float3(a.x + b.x, a.y + b.y, a.z + b.z); }
static __device__ float3 operator*(float3 a, float b) { return make_float3(a.x * b, a.y * b, a.z * b); }
static __device__ float3 operator-(float3 a, float3 b) { return a + b * -1; }
static __device__ float length(float3 a) { return sqrtf(a.x * a.x + a.y * a.y + a.z * a.z); }

// The column and the row of this thread's knot. They may lie beyond the cloth.
static __device__ int2 place()
{
    return make_int2(blockIdx.x * blockDim.x + threadIdx.x, blockIdx.y * blockDim.y + threadIdx.y);
}

static __device__ bool is_on_cloth(int2 at) { return at.x >= 0 && at.y >= 0 && at.x < SIDE && at.y < SIDE; }
static __device__ int index_of(int2 at) { return at.y * SIDE + at.x; }
static __device__ float3 on_rail(int column) { return make_float3((column * SPACING - 1) * GATHER, 1, 0); }

// Hangs the cloth straight down, with a ripple that decides to which side each fold falls.
extern "C" __global__ void hang(float4 *now, float4 *before)
{
    int2 at = place();
    if (!is_on_cloth(at)) return;
    float ripple = 0.05f * __sinf(at.x * 3.14159265f / KNOTS_PER_HOOK);
    now[index_of(at)] = before[index_of(at)] = knot(on_rail(at.x) + make_float3(0, -at.y * SPACING, ripple));
}

// Moves each knot on by its speed, by gravity and by the wind.
extern "C" __global__ void advance(float4 *now, float4 *before, float time, float step)
{
    int2 at = place();
    if (!is_on_cloth(at)) return;
    float3 here = xyz(now[index_of(at)]), moved = here - xyz(before[index_of(at)]);
    float3 force = make_float3(0, -9.81f, 1.2f * __sinf(1.7f * time + 2.5f * here.x));
    before[index_of(at)] = knot(here);
    now[index_of(at)] = knot(here + moved * (1 - 1.5f * step) + force * (step * step));
}

// Pulls each knot towards its resting distance from its neighbours.
extern "C" __global__ void relax(float4 *to, const float4 *from)
{
    int2 at = place();
    if (!is_on_cloth(at)) return;
    float3 here = xyz(from[index_of(at)]), pull = make_float3(0, 0, 0);
    for (int dy = -2; dy <= 2; dy++) {
        for (int dx = -2; dx <= 2; dx++) {
            int2 other = make_int2(at.x + dx, at.y + dy);
            int squared = dx * dx + dy * dy;
            // Threads hold it along and across, and more weakly on the bias and against bending.
            float stiffness = squared == 1 ? 0.25f : squared == 2 ? 0.04f : squared == 4 ? 0.06f : 0;
            if (stiffness == 0 || !is_on_cloth(other)) continue;
            float3 apart = xyz(from[index_of(other)]) - here;
            float distance = fmaxf(length(apart), 1e-6f);
            pull = pull + apart * (stiffness * (1 - SPACING * sqrtf(squared) / distance));
        }
    }
    here = here + pull;

    // No knot may be further from its hook than the cloth allows, however few these steps are.
    int hook = (at.x + KNOTS_PER_HOOK / 2) / KNOTS_PER_HOOK * KNOTS_PER_HOOK;
    float3 from_hook = here - on_rail(hook);
    float reach = SPACING * length(make_float3(at.x - hook, at.y, 0));
    if (length(from_hook) > reach) here = on_rail(hook) + from_hook * (reach / length(from_hook));
    to[index_of(at)] = knot(here);
}
