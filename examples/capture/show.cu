// Stands in for a network: reads packed colour and depth, top row first, and lays them side by
// side.

// The camera's near and far planes, which must be those of pillars.vert.
constexpr float NEAR = 1.0f, FAR = 50.0f;

// Gives a depth its colour. Near is yellow, far is violet, and the sky is black.
__device__ uchar4 false_colour(float depth) {
    float distance = NEAR * FAR / (FAR - depth * (FAR - NEAR));
    float near = __saturatef(__logf(FAR / distance) / 2.4f);
    float red = __saturatef(1.6f * near), green = near * near * near,
          blue = 3.0f * near * (1.0f - near) * (1.0f - near);
    return make_uchar4(255.0f * red, 240.0f * green, 255.0f * (blue + 0.4f * green * green), 255);
}

// `screen` is twice as wide as the observation. It is a GL texture, so its row 0 is the bottom one.
extern "C" __global__ void show(cudaSurfaceObject_t screen, const uchar4* colour,
                                const float* depth, unsigned width, unsigned height) {
    unsigned x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;

    uchar4 pixel = colour[y * width + x];
    pixel.w = 255;
    surf2Dwrite(pixel, screen, x * sizeof(uchar4), height - 1 - y);
    surf2Dwrite(false_colour(depth[y * width + x]), screen, (width + x) * sizeof(uchar4),
                height - 1 - y);
}
