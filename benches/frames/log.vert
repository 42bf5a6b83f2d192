#version 450
// Gives each point a pixel of its own in the log, as the GL shader in probe.rs does.
// scripts/build-spirv compiles this file.

layout(push_constant) uniform Place {
    ivec2 first_pixel;
    ivec2 log_size;
    int last;
};
layout(location = 0) in uint element;
layout(location = 0) flat out uint seen;

void main() {
    int point = gl_VertexIndex == 0 ? 0 : gl_VertexIndex == last ? 2 : 1;
    vec2 centre = vec2(first_pixel + ivec2(point, 0)) + 0.5;
    gl_Position = vec4(centre / vec2(log_size) * 2.0 - 1.0, 0.0, 1.0);
    gl_PointSize = 1.0;
    seen = element;
}
