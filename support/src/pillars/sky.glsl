#version 330 core
// The evening sky, which the shaders of the background and of the pillars share.

// Linear light at a point of the picture, whose corners are 0 and 1.
vec3 sky(vec2 at) {
    vec3 air = mix(vec3(0.50, 0.20, 0.20), vec3(0.04, 0.05, 0.18), smoothstep(0.62, 1.05, at.y));
    vec2 to_sun = (at - vec2(0.7, 0.72)) * vec2(1.0, 1.6);
    return air + vec3(0.9, 0.42, 0.10) * exp(-4.5 * length(to_sun));
}

vec3 to_screen(vec3 light) {
    return pow(light, vec3(1.0 / 2.2));
}
