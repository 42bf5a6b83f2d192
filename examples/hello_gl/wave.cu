// Writes a triangle strip that fills clip space below a sine wave. Even vertices lie on the crest,
// and odd ones on the bottom edge. scripts/build-ptx compiles this file, as would `nvcc --ptx`.
extern "C" __global__ void wave(float2* vertices, unsigned len, float time) {
    unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index >= len) return;

    unsigned column = index / 2;
    unsigned last_column = len / 2 - 1;
    float x = 2.0f * column / last_column - 1.0f;
    float y = index % 2 == 0 ? 0.5f * __sinf(8.0f * x + time) : -1.0f;
    vertices[index] = make_float2(x, y);
}
