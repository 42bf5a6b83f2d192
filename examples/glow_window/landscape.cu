// A sunset for a texture, and ranges of hills for a vertex buffer.

__device__ float mix(float from, float to, float amount) { return from + (to - from) * amount; }

__device__ unsigned char to_byte(float value) { return __saturatef(value) * 255.0f + 0.5f; }

// Paints the sunset, with row 0 at the bottom. Lengths are in heights of the picture, so the sun is
// round at any size.
extern "C" __global__ void sky(cudaSurfaceObject_t surface, unsigned width, unsigned height,
                               float time) {
    unsigned column = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned row = blockIdx.y * blockDim.y + threadIdx.y;
    if (column >= width || row >= height) return;

    float x = (column - 0.5f * width) / height;
    float y = (float)row / height;
    float from_sun = hypotf(x - 0.25f, y - 0.62f - 0.04f * __sinf(0.3f * time));
    float disc = __saturatef((0.08f - from_sun) * height);
    float light = disc + 0.55f * __expf(-5.0f * from_sun);
    float dusk = __saturatef(1.7f * y - 0.7f);

    uchar4 texel = make_uchar4(to_byte(mix(1.00f, 0.16f, dusk) + light),
                               to_byte(mix(0.52f, 0.14f, dusk) + 0.7f * light),
                               to_byte(mix(0.36f, 0.40f, dusk) + 0.3f * light), 255);
    surf2Dwrite(texel, surface, column * sizeof(uchar4), row);
}

// Each range is a triangle strip of `strip_len` vertices, by turns on the crest and at the foot.
// The farthest is first. A vertex is (x, y, nearness, mist).
extern "C" __global__ void hills(float4* vertices, unsigned len, unsigned strip_len, float aspect,
                                 float time) {
    unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index >= len) return;

    unsigned range = index / strip_len;
    float nearness = (range + 1.0f) * strip_len / len;
    float x = 2.0f * (index % strip_len / 2) / (strip_len / 2 - 1) - 1.0f;
    float along = x * aspect * mix(2.2f, 1.0f, nearness) + 0.4f * nearness * time + 7.0f * range;

    float base = mix(0.25f, -0.7f, nearness);
    float y = base;
    for (float frequency = 1.0f; frequency < 100.0f; frequency *= 2.13f) {
        y += 0.11f * __sinf(frequency * (along + frequency)) / frequency;
    }
    if (index % 2) y = -1.0f;
    vertices[index] = make_float4(x, y, nearness, 0.4f + 2.0f * (base - y));
}
