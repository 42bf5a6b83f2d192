#version 330 core
// Adds a glow to linear light, and maps it to what a screen can show.

in vec2 uv;
uniform sampler2D light;
out vec4 colour;

const vec3 SKY = vec3(0.0003, 0.0005, 0.0014);

// A ring of taps, which hides the square texels of a coarse mip level.
vec3 blurred(float radius) {
    vec2 size = vec2(textureSize(light, 0));
    float pixels = radius * size.y;
    vec3 sum = vec3(0.0);
    for (int i = 0; i < 6; i++) {
        float angle = 1.0472 * float(i) + 100.0 * radius;
        vec2 tap = uv + vec2(cos(angle), sin(angle)) * pixels / size;
        sum += textureLod(light, tap, log2(pixels) + 0.5).rgb;
    }
    return sum / 6.0;
}

void main() {
    vec3 total = SKY + 0.7 * textureLod(light, uv, 0.0).rgb;
    total += 0.2 * blurred(0.003) + 0.1 * blurred(0.012) + 0.06 * blurred(0.045);

    // Compressing by brightness keeps the hue; by channel, it burns out to white. This is between.
    vec3 mapped = mix(total / (1.0 + max(total.r, max(total.g, total.b))), 1.0 - exp(-total), 0.6);
    colour = vec4(pow(mapped, vec3(1.0 / 1.9)), 1.0);
}
