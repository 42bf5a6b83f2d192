// A spiral galaxy as a density wave. Each star follows an ellipse, and each ellipse is turned a
// little further than the one inside it. The arms are where the ellipses crowd together, so stars
// pass through them and the arms never wind up.

constexpr float TAU = 6.2831853f;
constexpr float PATTERN_SPEED = 0.04f; // of the arms, in radians a second

struct alignas(16) Star {
    float orbit, phase, speed; // semi-major axis, angle along the orbit, radians a second
    float youth;               // 1 for a star that shines only in the arms
    float3 offset;             // from the point on the orbit
    float radius;
    float3 light;
    float in_disc; // 1 for a star that dust can hide
};
static_assert(sizeof(Star) == 12 * sizeof(float), "must match `Star` in main.rs");

struct Vertex {
    float4 position; // w: radius
    float4 light;
};

__device__ inline unsigned hash(unsigned x) {
    x = (x ^ (x >> 16)) * 0x85ebca6bu;
    x = (x ^ (x >> 13)) * 0xc2b2ae35u;
    return x ^ (x >> 16);
}

// A random number in (0, 1], so that it has a logarithm.
__device__ inline float to_unit(unsigned bits) { return ((bits >> 8) + 1) * 0x1p-24f; }

__device__ inline float mix(float a, float b, float t) { return a + (b - a) * t; }

__device__ inline float smoothstep(float from, float to, float x) {
    float t = __saturatef((x - from) / (to - from));
    return t * t * (3.0f - 2.0f * t);
}

struct Random {
    unsigned state;

    __device__ float uniform() { return to_unit(hash(state += 0x9e3779b9u)); }

    __device__ float normal() {
        float length = sqrtf(fmaxf(-2.0f * __logf(uniform()), 0.0f));
        return length * __cosf(TAU * uniform());
    }

    __device__ float3 cloud(float width, float height) {
        return {width * normal(), width * normal(), height * normal()};
    }

    // The radius of a star in a disc whose density falls exponentially.
    __device__ float disc(float scale) { return -scale * __logf(uniform() * uniform()); }
};

// Smooth value noise from 0 to 1.
__device__ inline float noise(float x, float y) {
    float left = floorf(x), bottom = floorf(y);
    float u = smoothstep(0.0f, 1.0f, x - left), v = smoothstep(0.0f, 1.0f, y - bottom);
    unsigned cell = int(left) + 4099 * int(bottom);
    return mix(mix(to_unit(hash(cell)), to_unit(hash(cell + 1)), u),
               mix(to_unit(hash(cell + 4099)), to_unit(hash(cell + 4100)), u), v);
}

__device__ inline float clouds(float x, float y) {
    float sum = 0.0f, weight = 0.38f;
#pragma unroll 1
    for (int octave = 0; octave < 4; octave++) {
        sum += weight * noise(x, y);
        float turned = 1.7f * x - 1.3f * y;
        y = 1.3f * x + 1.7f * y + 7.0f;
        x = turned;
        weight *= 0.7f;
    }
    return sum;
}

// How far the ellipse of this size is turned: a logarithmic spiral.
__device__ inline float twist(float orbit) { return -4.0f * __logf(orbit + 0.1f); }

extern "C" __global__ void seed(Star* stars, unsigned count) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count) return;

    Random random{hash(i)};
    Star star{};
    star.phase = TAU * random.uniform();
    star.radius = 0.0012f;
    star.in_disc = 1.0f;
    float3 colour;
    float power;

    float kind = random.uniform();
    if (kind < 0.08f) { // the bulge
        float width = 0.012f + random.disc(0.03f);
        star.orbit = 0.5f * width;
        star.offset = random.cloud(0.7f * width, 0.5f * width);
        star.in_disc = 0.5f;
        colour = {1.0f, 0.66f, 0.34f};
        power = 1.3f;
    } else if (kind < 0.50f) { // old stars
        star.orbit = random.disc(0.19f);
        star.offset = random.cloud(0.012f, 0.006f);
        float outer = smoothstep(0.1f, 0.6f, star.orbit);
        colour = {mix(1.0f, 0.35f, outer), mix(0.6f, 0.42f, outer), mix(0.32f, 0.9f, outer)};
        power = 0.6f * smoothstep(1.3f, 0.5f, star.orbit);
    } else if (kind < 0.93f) { // young stars
        star.orbit = 0.14f + 0.95f * random.uniform();
        star.offset = random.cloud(0.015f, 0.004f);
        star.youth = 1.0f;
        colour = {0.2f, 0.45f, 1.0f};
        power =
            (1.3f + 40.0f * __powf(random.uniform(), 120.0f)) * smoothstep(1.2f, 0.45f, star.orbit);
    } else if (kind < 0.997f) { // clusters and glowing gas, whose members share an orbit
        Random cluster{hash(~(i % 1400))};
        star.orbit = 0.2f + 0.8f * cluster.uniform();
        star.phase = TAU * cluster.uniform();
        float size = cluster.uniform();
        float width = (0.002f + 0.007f * size) * (0.3f + random.uniform());
        star.offset = random.cloud(width, 0.6f * width);
        star.youth = 1.0f;
        colour = cluster.uniform() < 0.4f ? float3{1.0f, 0.14f, 0.32f} : float3{0.4f, 0.65f, 1.0f};
        power = 0.2f + 3.0f * size * size * size;
    } else { // the sky around the galaxy
        star.offset = random.cloud(1.5f, 1.0f);
        star.in_disc = 0.0f;
        float warmth = random.uniform();
        colour = {mix(0.55f, 1.0f, warmth), 0.72f, mix(1.0f, 0.55f, warmth)};
        power = 0.5f + 40.0f * __powf(random.uniform(), 24.0f);
    }

    // The speed is the same along every orbit but the innermost, as in a real galaxy.
    star.speed = 0.07f / (star.orbit + 0.12f);
    // The galaxy is as bright with any number of particles.
    power /= count;
    star.light = {colour.x * power, colour.y * power, colour.z * power};
    stars[i] = star;
}

extern "C" __global__ void advance(Vertex* vertices, Star* stars, unsigned count, float time,
                                   float step) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count) return;

    Star star = stars[i];
    float phase = star.phase + star.speed * step;
    if (phase > TAU) phase -= TAU;
    stars[i].phase = phase;

    // The position in the frame that turns with the arms.
    float along = star.orbit * __cosf(phase), across = 0.86f * star.orbit * __sinf(phase);
    float turn = twist(star.orbit);
    float x = along * __cosf(turn) - across * __sinf(turn) + star.offset.x;
    float y = along * __sinf(turn) + across * __cosf(turn) + star.offset.y;

    // Noise, drawn out along the spiral, frays the arms and breaks up the dust.
    float r = sqrtf(x * x + y * y);
    float c = __cosf(0.4f * twist(r)), s = __sinf(0.4f * twist(r));
    float u = x * c + y * s, v = y * c - x * s;
    float fray = clouds(5.0f * u + 3.0f, 5.0f * v), grain = clouds(15.0f * u, 15.0f * v + 9.0f);
    float wave = 2.0f * (atan2f(y, x) - twist(r)) + 3.0f * (fray - 0.5f) - 1.3f;

    // Two main arms, and fainter ones between them further out.
    float arm = __expf(2.2f * (__cosf(wave) - 1.0f));
    arm += 0.22f * smoothstep(0.4f, 0.8f, r) * __expf(-4.0f * (__cosf(wave) + 1.0f));
    float shine = mix(1.0f, 0.01f + 4.6f * arm * fray, star.youth);

    // Dust lies along the inner edge of an arm, and takes more blue light than red.
    float lane = __expf(5.0f * (__cosf(wave + 0.9f) - 1.0f));
    float dust = 2.9f * smoothstep(0.5f, 0.95f, grain + 0.33f * lane) *
                 smoothstep(0.04f, 0.16f, r) * star.in_disc;

    float spin = PATTERN_SPEED * time;
    vertices[i] = {
        {x * __cosf(spin) - y * __sinf(spin), x * __sinf(spin) + y * __cosf(spin), star.offset.z,
         star.radius},
        {star.light.x * shine * __expf(-0.7f * dust), star.light.y * shine * __expf(-dust),
         star.light.z * shine * __expf(-1.3f * dust), 0.0f},
    };
}
