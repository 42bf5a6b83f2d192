// Projects the mesh that the kernel has moved. It is compiled after view.glsl.

layout(location = 0) in vec4 position;
layout(location = 1) in vec4 normal;

out vec3 ray;
out vec3 up;
out float pinch;

void main() {
    ray = position.xyz - EYE;
    up = normal.xyz;
    pinch = position.w;
    gl_Position = vec4(ray.xy * zoom() - vec2(0.0, HORIZON * ray.z), 0.0, -ray.z);
}
