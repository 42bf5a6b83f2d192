// Lays `count` vertices along a sine wave that spans clip space.
extern "C" __global__ void wave(float4* vertices, unsigned count, float time) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count) return;
    float x = 2.0f * (i + 0.5f) / count - 1.0f;
    vertices[i] = make_float4(x, 0.5f * __sinf(8.0f * x + time), 0.0f, 1.0f);
}
