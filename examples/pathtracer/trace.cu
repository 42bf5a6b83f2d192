// Glass, gold and enamel spheres in a ring of marbles, under a low sun. y is up, and the floor is
// at 0.

constexpr float PI = 3.14159265f, GOLDEN_ANGLE = 2.39996323f, FAR = 1e6f;
constexpr int BOUNCES = 8, LARGE_SPHERES = 3;

struct Vec {
    float x, y, z;
};
__device__ Vec operator+(Vec a, Vec b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
__device__ Vec operator-(Vec a, Vec b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
__device__ Vec operator*(Vec a, Vec b) { return {a.x * b.x, a.y * b.y, a.z * b.z}; }
__device__ Vec operator*(Vec a, float b) { return {a.x * b, a.y * b, a.z * b}; }
__device__ float dot(Vec a, Vec b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
__device__ Vec cross(Vec a, Vec b) {
    return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}
__device__ Vec unit(Vec a) { return a * rsqrtf(dot(a, a) + 1e-12f); }
__device__ Vec mix(Vec a, Vec b, float t) { return a + (b - a) * t; }

struct Random {
    unsigned state;

    // A random number from 0 up to 1.
    __device__ float next() {
        state = state * 747796405u + 2891336453u;
        unsigned word = ((state >> ((state >> 28) + 4)) ^ state) * 277803737u;
        return ((word ^ (word >> 22)) >> 8) * (1.0f / (1 << 24));
    }

    __device__ Vec direction() {
        float y = 2.0f * next() - 1.0f, angle = 2.0f * PI * next(), radius = sqrtf(1.0f - y * y);
        return {radius * __cosf(angle), y, radius * __sinf(angle)};
    }
};

enum Finish { ENAMEL, METAL, GLASS, LAMP };

struct Sphere {
    Vec centre;
    float radius;
    Vec colour;
    Finish finish;
};

// Fills in the scene, with one thread for each sphere.
extern "C" __global__ void arrange(Sphere* spheres, unsigned count) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count) return;

    if (i < LARGE_SPHERES) {
        spheres[i] = i == 0   ? Sphere{{0.0f, 1.0f, 0.7f}, 1.0f, {0.97f, 0.99f, 1.0f}, GLASS}
                     : i == 1 ? Sphere{{-1.95f, 0.9f, -0.5f}, 0.9f, {1.0f, 0.72f, 0.32f}, METAL}
                              : Sphere{{1.95f, 0.9f, -0.5f}, 0.9f, {0.7f, 0.03f, 0.04f}, ENAMEL};
        return;
    }
    Random random{i * 7919u};
    float distance = sqrtf(9.5f + 0.55f * i), angle = i * GOLDEN_ANGLE,
          radius = 0.16f + 0.16f * random.next();
    auto channel = [hue = random.next()](float shift) {
        float level = 0.55f + 0.42f * __cosf(2.0f * PI * (hue + shift));
        return level * level;
    };
    Vec colour{channel(0.0f), channel(0.33f), channel(0.67f)};
    Finish finish = i % 7 == 0 ? LAMP : i % 5 == 0 ? GLASS : i % 4 == 0 ? METAL : ENAMEL;
    if (finish == GLASS || finish == METAL) colour = mix(colour, {1.0f, 1.0f, 1.0f}, 0.55f);
    spheres[i] = {
        {distance * __cosf(angle), radius, distance * __sinf(angle)}, radius, colour, finish};
}

struct Hit {
    float distance;
    // The sphere that was hit. It is null for the floor and the sky.
    const Sphere* sphere;
};

__device__ __noinline__ Hit nearest_hit(const Sphere* spheres, unsigned count, Vec from,
                                        Vec along) {
    Hit hit{along.y < -1e-5f ? -from.y / along.y : FAR, nullptr};
#pragma unroll 1
    for (const Sphere* sphere = spheres; sphere < spheres + count; sphere++) {
        Vec offset = sphere->centre - from;
        float middle = dot(offset, along);
        float square = middle * middle - dot(offset, offset) + sphere->radius * sphere->radius;
        if (square < 0.0f) continue;
        float half = sqrtf(square),
              distance = middle - half > 2e-3f ? middle - half : middle + half;
        if (distance > 2e-3f && distance < hit.distance) hit = {distance, sphere};
    }
    return hit;
}

__device__ Vec sky(Vec along) {
    float haze = __expf(-4.5f * fabsf(along.y));
    return mix({0.10f, 0.19f, 0.42f}, {0.95f, 0.52f, 0.32f}, haze);
}

// The share of light that glass or a clear coat reflects.
__device__ float fresnel(float cosine) {
    float grazing = 1.0f - cosine, square = grazing * grazing;
    return 0.04f + 0.96f * square * square * grazing;
}

// The light that arrives along one random path.
__device__ Vec follow(const Sphere* spheres, unsigned count, Vec from, Vec along, Random& random) {
    const Vec sun = unit({-0.75f, 0.45f, 0.35f}), sunlight{1.9f, 1.45f, 1.0f};
    Vec light{}, carried{1.0f, 1.0f, 1.0f};
    bool scattered = false;
#pragma unroll 1
    for (int bounce = 0; bounce < BOUNCES; bounce++) {
        Hit hit = nearest_hit(spheres, count, from, along);
        if (hit.distance >= FAR) {
            // A scattered path has had its sunlight, from the shadow ray.
            bool sees_sun = !scattered && dot(along, sun) > 0.994f;
            return light + carried * (sees_sun ? sunlight * 12.0f : sky(along));
        }
        from = from + along * hit.distance;
        Vec normal{0.0f, 1.0f, 0.0f}, colour{0.09f, 0.10f, 0.12f};
        Finish finish = ENAMEL;
        if (hit.sphere) {
            normal = unit(from - hit.sphere->centre), colour = hit.sphere->colour,
            finish = hit.sphere->finish;
        } else if (int(floorf(0.6f * (from.x + from.z)) + floorf(0.6f * (from.x - from.z))) & 1) {
            colour = {0.50f, 0.48f, 0.45f};
        }
        if (finish == LAMP) return light + carried * colour * 5.0f;

        bool inside = dot(along, normal) > 0.0f;
        if (inside) normal = normal * -1.0f;
        float cosine = -dot(along, normal);
        Vec mirrored = along + normal * (2.0f * cosine);
        if (finish == METAL) {
            carried = carried * colour;
            along = unit(mirrored + random.direction() * 0.05f);
        } else if (random.next() < fresnel(cosine)) {
            along = mirrored;
        } else if (finish == GLASS) {
            float ratio = inside ? 1.5f : 1.0f / 1.5f,
                  square = 1.0f - ratio * ratio * (1.0f - cosine * cosine);
            carried = carried * colour;
            along = square < 0.0f ? mirrored
                                  : unit(along * ratio + normal * (ratio * cosine - sqrtf(square)));
        } else {
            carried = carried * colour;
            Vec to_sun = unit(sun + random.direction() * 0.08f);
            float facing = dot(normal, to_sun);
            if (facing > 0.0f && nearest_hit(spheres, count, from, to_sun).distance >= FAR) {
                light = light + carried * sunlight * facing;
            }
            along = unit(normal + random.direction());
            scattered = true;
        }
    }
    return light;
}

// Turns light into a byte: it applies the exposure, a film-like curve and the display's gamma.
__device__ unsigned char develop(float light) {
    light *= 0.6f;
    float level = light * (2.51f * light + 0.03f) / (light * (2.43f * light + 0.59f) + 0.14f);
    return 255.0f * __powf(__saturatef(level), 1.0f / 2.2f) + 0.5f;
}

// Adds one path to each pixel's `mean` of `earlier` paths, and writes the new mean to `picture`,
// bottom row first.
extern "C" __global__ void trace(cudaSurfaceObject_t picture, Vec* mean, unsigned width,
                                 unsigned height, const Sphere* spheres, unsigned count,
                                 unsigned earlier) {
    unsigned x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;

    unsigned pixel = y * width + x;
    Random random{pixel};
    random.state = unsigned(random.next() * (1 << 24)) * 251u + pixel + earlier * 0x9e3779b9u;

    const Vec eye{1.6f, 2.1f, 8.6f}, focus{0.1f, 0.7f, 0.6f};
    Vec ahead = focus - eye, right = unit(cross(ahead, {0.0f, 1.0f, 0.0f})),
        up = unit(cross(right, ahead));
    float across = (x + random.next() - 0.5f * width) / height,
          above = (y + random.next()) / height - 0.5f;
    Vec aim = focus + (right * across + up * above) * 4.6f;
    float aperture = 0.09f * sqrtf(random.next()), angle = 2.0f * PI * random.next();
    Vec lens = eye + (right * __cosf(angle) + up * __sinf(angle)) * aperture;

    Vec light = mix(mean[pixel], follow(spheres, count, lens, unit(aim - lens), random),
                    1.0f / (earlier + 1.0f));
    mean[pixel] = light;
    surf2Dwrite(make_uchar4(develop(light.x), develop(light.y), develop(light.z), 255), picture,
                x * sizeof(uchar4), y);
}
