// Lights a pillar, and fades it into the sky with distance. It is compiled after sky.glsl.

in vec4 clip;
in float below_top;
in float from_axis;
flat in vec3 normal;
flat in float swell;
flat in float lamp;
out vec4 colour;

void main() {
    vec3 paint = mix(vec3(0.01, 0.03, 0.12), vec3(0.03, 0.42, 0.45), swell * swell);
    vec3 light =
        paint * (0.35 + 0.65 * normal.y) + vec3(0.30, 0.11, 0.05) * max(normal.x, 0.0) * swell;
    light *= exp(-1.6 * below_top);
    light += normal.y * smoothstep(0.82, 1.0, from_axis) * (0.6 * paint + 0.03);
    light += normal.y * lamp * smoothstep(-0.6, -0.4, -from_axis) * vec3(2.5, 0.8, 0.2);

    float far = clip.w / 40.0;
    light = mix(light, sky(0.5 + 0.5 * clip.xy / clip.w), 0.85 * smoothstep(0.2, 0.95, far));
    colour = vec4(to_screen(light), min(far, 0.98));
}
