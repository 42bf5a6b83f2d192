#version 450
// Places the kernel's vertices, whose y points up, in Vulkan's clip space, where it points down.
// scripts/build-spirv compiles this file.

layout(location = 0) in vec2 position;

void main() { gl_Position = vec4(position.x, -position.y, 0.0, 1.0); }
