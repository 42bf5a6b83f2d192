// Depth of field: each pixel gathers from a disc that grows with its distance from the plane in
// focus.

constexpr int TAPS = 64;
constexpr float GOLDEN_ANGLE = 2.39996323f;

// How blurred a texel is, from 0 (sharp) to 1. The scene keeps its distance in alpha.
__device__ float defocus(float4 texel, float focus) {
    return __saturatef(1.8f * fabsf(1.0f - focus / fmaxf(texel.w, 0.01f)) - 0.15f);
}

// Bright taps count for more, as they would before a camera clips them. That gives lamps their
// discs.
__device__ float expand(float value) { return value * value / (1.1f - value * value); }
__device__ unsigned char compress(float light) {
    return 255.0f * sqrtf(1.1f * light / (1.0f + light)) + 0.5f;
}

extern "C" __global__ void blur(cudaSurfaceObject_t result, cudaTextureObject_t scene,
                                unsigned width, unsigned height, float focus) {
    unsigned x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;

    float radius = 0.014f * height * defocus(tex2D<float4>(scene, x + 0.5f, y + 0.5f), focus);
    float red = 0.0f, green = 0.0f, blue = 0.0f;
#pragma unroll 1
    for (int tap = 0; tap < TAPS; tap++) {
        float reach = radius * sqrtf((tap + 0.5f) / TAPS), angle = tap * GOLDEN_ANGLE;
        float4 texel = tex2D<float4>(scene, x + 0.5f + reach * __cosf(angle),
                                     y + 0.5f + reach * __sinf(angle));
        red += expand(texel.x) / TAPS;
        green += expand(texel.y) / TAPS;
        blue += expand(texel.z) / TAPS;
    }
    surf2Dwrite(make_uchar4(compress(red), compress(green), compress(blue), 255), result,
                x * sizeof(uchar4), y);
}
