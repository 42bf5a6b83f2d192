#version 330 core
// Projects a particle through a slowly drifting camera, as a Gaussian spot.

layout(location = 0) in vec4 position; // w: radius
layout(location = 1) in vec4 light;

uniform float time;
uniform vec2 viewport;

flat out vec3 spot; // centre and standard deviation, in pixels
flat out vec3 peak;

const float DISTANCE = 2.6;
const float ROLL = 0.3;

mat2 turn(float angle) {
    return mat2(cos(angle), sin(angle), -sin(angle), cos(angle));
}

void main() {
    vec3 p = position.xyz;
    p.xy = turn(0.02 * time) * p.xy;
    p.yz = turn(-1.05 + 0.2 * sin(0.1 * time)) * p.yz;
    p.xy = turn(ROLL) * p.xy;
    float depth = DISTANCE - p.z;

    // Pixels to a unit of length, chosen so that the galaxy fits any shape of window.
    float scale = min(viewport.x, 1.78 * viewport.y) / max(depth, 0.5);
    vec2 centre = p.xy * scale + vec2(0.0, 0.05 * viewport.y);
    // A spot narrower than a pixel would flicker as it moves.
    float sigma = clamp(position.w * scale, 0.5, 12.0);

    spot = vec3(centre + 0.5 * viewport, sigma);
    // The limit keeps a few very bright particles from overflowing half floats.
    peak = min(light.rgb * scale * scale / (6.2832 * sigma * sigma), 100.0);
    gl_PointSize = 6.0 * sigma;
    gl_Position = vec4(2.0 * centre / viewport, depth > 0.5 ? 0.0 : 2.0, 1.0);
}
