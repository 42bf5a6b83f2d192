// A sum of Gerstner waves, on a mesh that fans out from the eye so that its cells look about
// equally large.

typedef struct {
    float4 position; // w: how sharply the water is pinched here
    float4 normal;
} Vertex;

#define NEAR 2.5f
#define FAR 1500.0f

kernel void wave(global Vertex* vertices, float time) {
    const size_t column = get_global_id(0), row = get_global_id(1), side = get_global_size(0);
    const float away = FAR * pow(NEAR / FAR, (float)row / (side - 1));
    const float2 rest = (float2)((2.0f * column / (side - 1) - 1.0f) * (1.3f * away + 3.0f), -away);

    float3 position = (float3)(rest.x, 0.0f, rest.y), normal = (float3)(0.0f, 1.0f, 0.0f);
    float wavelength = 23.0f;
    for (int i = 0; i < 56; i++, wavelength *= 0.91f) {
        const float angle = 1.2f + (0.7f + 0.02f * i) * sin(2.4f * i + 0.6f);
        const float2 heading = (float2)(cos(angle), sin(angle));
        const float k = 2.0f * M_PI_F / wavelength;
        const float phase = k * dot(heading, rest) - sqrt(9.81f * k) * 0.6f * time + 1.7f * i * i;
        // A wave shorter than a few cells would only flicker.
        const float slope = 0.042f * smoothstep(0.012f * away, 0.035f * away, wavelength);
        const float s = sin(phase), c = cos(phase);
        position += slope / k * (float3)(heading.x * c, s, heading.y * c);
        normal -= slope * (float3)(heading.x * c, s, heading.y * c);
    }
    vertices[row * side + column] =
        (Vertex){(float4)(position, 1.0f - normal.y), (float4)(normalize(normal), 0.0f)};
}
