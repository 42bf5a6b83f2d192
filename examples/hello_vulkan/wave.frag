#version 450
// Paints the wave in one colour. scripts/build-spirv compiles this file.

layout(location = 0) out vec4 colour;

void main() { colour = vec4(0.2, 0.6, 1.0, 1.0); }
