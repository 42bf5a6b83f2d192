// Paints the sky behind the sea. It is compiled after view.glsl.

in vec2 uv;
out vec4 colour;

void main() {
    colour = develop(sky(normalize(vec3((2.0 * uv - vec2(1.0, 1.0 + HORIZON)) / zoom(), -1.0))));
}
