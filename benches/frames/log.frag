#version 450
// Writes the value that a point has read. scripts/build-spirv compiles this file.

layout(location = 0) flat in uint seen;
layout(location = 0) out uint logged;

void main() { logged = seen; }
