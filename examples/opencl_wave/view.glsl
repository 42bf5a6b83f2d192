// The camera and the sky, which the water mirrors.

uniform float aspect;

const vec3 EYE = vec3(0.0, 3.2, 0.0);
const vec3 SUN = normalize(vec3(0.28, 0.085, -1.0));
// The height of the horizon on the screen, from -1 to 1.
const float HORIZON = 0.36;

// The scale from directions to the screen. The mesh fills any shape of window.
vec2 zoom() {
    return max(2.2, aspect) * vec2(1.0 / aspect, 1.0);
}

vec3 sky(vec3 direction) {
    float height = abs(direction.y), off_sun = length(direction - SUN);
    vec3 light = mix(vec3(0.02, 0.07, 0.2), vec3(0.42, 0.2, 0.3), exp(-6.0 * height));
    light += vec3(1.1, 0.36, 0.05) * exp(-15.0 * height - 1.2 * off_sun);
    light += vec3(1.6, 0.7, 0.2) * exp(-10.0 * off_sun);
    return light + vec3(30.0, 17.0, 6.0) * (1.0 - smoothstep(0.02, 0.025, off_sun));
}

vec4 develop(vec3 light) {
    return vec4(pow(1.0 - exp(-1.2 * light), vec3(1.0 / 1.9)), 1.0);
}
