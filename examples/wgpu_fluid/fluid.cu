// Stable fluids in a closed box, stirred by jets of dye. Speeds are in cells of the coarse grid a
// second.

constexpr float PI = 3.14159265f, SWIRL = 14.0f;
constexpr int JETS = 5;

// Rows of cells with N values each. Reads beyond an edge give the edge.
template <int N>
struct Field {
    const float* values;
    int2 size;

    __device__ float at(int x, int y, int part = 0) const {
        return values[(min(max(y, 0), size.y - 1) * size.x + min(max(x, 0), size.x - 1)) * N +
                      part];
    }

    __device__ float between(float x, float y, int part) const {
        int i = floorf(x), j = floorf(y);
        auto row = [&](int j) {
            return at(i, j, part) + (at(i + 1, j, part) - at(i, j, part)) * (x - i);
        };
        return row(j) + (row(j + 1) - row(j)) * (y - j);
    }
};

// Finds this thread's cell. Gives false for a thread beyond the grid.
__device__ bool own_cell(int2 size, int& x, int& y) {
    x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    return x < size.x && y < size.y;
}

struct Jet {
    // The jet's strength at a point, from 0 away from the nozzle to 1 in it.
    float strength;
    float heading;
};

// The jets circle the centre, and sweep from side to side.
__device__ Jet jet_at(int jet, int x, int y, int2 size, float time) {
    float angle = 2.0f * PI * jet / JETS + 0.25f * time;
    float dx = (x - size.x * (0.5f + 0.38f * __cosf(angle))) / size.y;
    float dy = (y - size.y * (0.5f + 0.36f * __sinf(angle))) / size.y;
    return {__expf(-1600.0f * (dx * dx + dy * dy)),
            angle + PI + 0.8f * __sinf(1.3f * time + 2.1f * jet)};
}

// Carries the velocity along itself, and lets the jets push it.
extern "C" __global__ void advect(float2* result, const float* velocities, int2 size, float time,
                                  float step) {
    int x, y;
    if (!own_cell(size, x, y)) return;

    Field<2> velocity{velocities, size};
    float from_x = x - step * velocity.at(x, y, 0), from_y = y - step * velocity.at(x, y, 1);
    float kept = 1.0f - 0.25f * step;
    float u = kept * velocity.between(from_x, from_y, 0),
          v = kept * velocity.between(from_x, from_y, 1);
#pragma unroll 1
    for (int i = 0; i < JETS; i++) {
        Jet jet = jet_at(i, x, y, size, time);
        u += jet.strength * (1.1f * size.y * __cosf(jet.heading) - u);
        v += jet.strength * (1.1f * size.y * __sinf(jet.heading) - v);
    }
    result[y * size.x + x] = make_float2(u, v);
}

// Gives back the small eddies that advection blurs away.
extern "C" __global__ void swirl(float2* result, const float* velocities, int2 size, float step) {
    int x, y;
    if (!own_cell(size, x, y)) return;

    Field<2> velocity{velocities, size};
    auto curl = [&](int x, int y) {
        return 0.5f * (velocity.at(x + 1, y, 1) - velocity.at(x - 1, y, 1) -
                       velocity.at(x, y + 1, 0) + velocity.at(x, y - 1, 0));
    };
    float dx = fabsf(curl(x + 1, y)) - fabsf(curl(x - 1, y)),
          dy = fabsf(curl(x, y + 1)) - fabsf(curl(x, y - 1));
    float push = SWIRL * step * curl(x, y) * rsqrtf(dx * dx + dy * dy + 1e-4f);
    result[y * size.x + x] =
        make_float2(velocity.at(x, y, 0) + push * dy, velocity.at(x, y, 1) - push * dx);
}

// One Jacobi step towards the pressure that keeps the fluid from being compressed.
extern "C" __global__ void relax(float* result, const float* pressures, const float* velocities,
                                 int2 size) {
    int x, y;
    if (!own_cell(size, x, y)) return;

    Field<1> pressure{pressures, size};
    Field<2> velocity{velocities, size};
    // A wall reflects what flows into it.
    auto flow = [&](int x, int y, int part) {
        return (x < 0 || y < 0 || x >= size.x || y >= size.y ? -1.0f : 1.0f) *
               velocity.at(x, y, part);
    };
    float outflow =
        0.5f * (flow(x + 1, y, 0) - flow(x - 1, y, 0) + flow(x, y + 1, 1) - flow(x, y - 1, 1));
    float around = pressure.at(x - 1, y) + pressure.at(x + 1, y) + pressure.at(x, y - 1) +
                   pressure.at(x, y + 1);
    // Each frame starts from the last one's pressure, which would ring if none of it leaked away.
    result[y * size.x + x] = 0.249f * (around - outflow);
}

extern "C" __global__ void project(float2* velocity, const float* pressures, int2 size) {
    int x, y;
    if (!own_cell(size, x, y)) return;

    Field<1> pressure{pressures, size};
    velocity[y * size.x + x].x -= 0.5f * (pressure.at(x + 1, y) - pressure.at(x - 1, y));
    velocity[y * size.x + x].y -= 0.5f * (pressure.at(x, y + 1) - pressure.at(x, y - 1));
}

// Carries the dye, on its finer grid, and writes its colours to `picture` too.
extern "C" __global__ void carry_dye(cudaSurfaceObject_t picture, float* result, const float* dyes,
                                     int2 size, const float* velocities, int2 coarse, float time,
                                     float step) {
    int x, y;
    if (!own_cell(size, x, y)) return;

    Field<3> dye{dyes, size};
    Field<2> velocity{velocities, coarse};
    float scale = float(size.y) / coarse.y, cell_x = (x + 0.5f) / scale - 0.5f,
          cell_y = (y + 0.5f) / scale - 0.5f;
    float from_x = x - step * scale * velocity.between(cell_x, cell_y, 0);
    float from_y = y - step * scale * velocity.between(cell_x, cell_y, 1);
    float colour[3];
    for (int part = 0; part < 3; part++)
        colour[part] = (1.0f - 0.45f * step) * dye.between(from_x, from_y, part);
#pragma unroll 1
    for (int i = 0; i < JETS; i++) {
        float strength = jet_at(i, x, y, size, time).strength;
        for (int part = 0; part < 3; part++) {
            float level =
                0.5f + 0.5f * __cosf(2.0f * PI * (float(i) / JETS + part / 3.0f + 0.03f * time));
            colour[part] += strength * (3.0f * level * level * level - colour[part]);
        }
    }
    unsigned char shown[3];
    for (int part = 0; part < 3; part++) {
        result[(y * size.x + x) * 3 + part] = colour[part];
        shown[part] = 255.0f * __powf(1.0f - __expf(-1.3f * colour[part]), 0.7f);
    }
    surf2Dwrite(make_uchar4(shown[0], shown[1], shown[2], 255), picture, x * sizeof(uchar4), y);
}
