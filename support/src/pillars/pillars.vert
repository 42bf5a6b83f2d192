#version 330 core
// Builds a field of six-sided pillars from the vertex and instance numbers, with no vertex buffer.

const int SIDE = 36;
const float NEAR = 1.0, FAR = 50.0;
const vec3 EYE = vec3(0.0, 4.6, 0.0);
const float TILT = 0.27;

// For each vertex of a sector: which of its two edges, the distance from the axis, and whether it
// is at the top.
const vec3 SECTOR[9] = vec3[](
    vec3(0, 0, 1), vec3(0, 1, 1), vec3(1, 1, 1),
    vec3(0, 1, 1), vec3(0, 1, 0), vec3(1, 1, 0),
    vec3(0, 1, 1), vec3(1, 1, 0), vec3(1, 1, 1));

uniform float time;
uniform float aspect;

out vec4 clip;
out float below_top;
out float from_axis;
flat out vec3 normal;
flat out float swell;
flat out float lamp;

// A random number from 0 to 1. Integer arithmetic gives the same on every GL.
float random(uint seed) {
    seed *= 2654435761u;
    seed = (seed ^ (seed >> 15)) * 2246822519u;
    return float(seed >> 16) / 65536.0;
}

void main() {
    int row = gl_InstanceID / SIDE, column = gl_InstanceID % SIDE;
    vec2 centre = vec2(float(column - SIDE / 2) + 0.5 * float(row & 1), 2.0 + 0.866 * float(row));
    float chance = random(uint(gl_InstanceID));
    swell = 0.5 + 0.3 * sin(0.9 * distance(centre, vec2(1.5, 11.0)) - 1.3 * time) +
            0.2 * sin(0.4 * centre.x + 0.5 * time);
    lamp = float(chance > 0.95);
    // The field sinks towards its rim, so that it ends as a hill.
    float top = 1.7 * swell + 0.35 * chance - 0.006 * centre.x * centre.x;

    int corner = gl_VertexID % 9;
    vec3 shape = SECTOR[corner];
    float sector = float(gl_VertexID / 9);
    float angle = radians(60.0) * (sector + shape.x), facing = radians(60.0) * (sector + 0.5);
    below_top = 6.0 * (1.0 - shape.z);
    from_axis = shape.y;
    normal = corner < 3 ? vec3(0, 1, 0) : vec3(-sin(facing), 0.0, cos(facing));

    vec2 ground = centre + 0.55 * shape.y * vec2(-sin(angle), cos(angle));
    vec3 view = vec3(ground.x, top - below_top, ground.y) - EYE;
    view.yz = mat2(cos(TILT), -sin(TILT), sin(TILT), cos(TILT)) * view.yz;
    clip = vec4(2.4 * view.x / aspect, 2.4 * view.y,
                (view.z * (FAR + NEAR) - 2.0 * FAR * NEAR) / (FAR - NEAR), view.z);
    gl_Position = clip;
}
