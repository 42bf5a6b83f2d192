// Shades the sea, which mirrors the sky. It is compiled after view.glsl.

in vec3 ray;
in vec3 up;
in float pinch;

out vec4 colour;

void main() {
    vec3 view = normalize(ray), normal = normalize(up);
    float mirrored = 0.02 + 0.98 * pow(1.0 - clamp(dot(-view, normal), 0.0, 1.0), 5.0);
    // Light shines through the thin crests.
    float crest = smoothstep(-0.3, 1.3, ray.y + EYE.y + pinch);
    vec3 depths = mix(vec3(0.002, 0.012, 0.028), vec3(0.005, 0.075, 0.08), crest);
    vec3 light = mix(depths, sky(reflect(view, normal)), 0.85 * mirrored);
    vec3 haze = sky(normalize(vec3(view.x, 0.0, view.z)));
    colour = develop(mix(haze, light, exp(-0.0008 * length(ray))));
}
