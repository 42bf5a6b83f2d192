// Paints the sky behind the pillars. It is compiled after sky.glsl.

in vec2 uv;
out vec4 colour;

void main() {
    colour = vec4(to_screen(sky(uv)), 1.0);
}
