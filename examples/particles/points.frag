#version 330 core
// Adds the light of one particle, as the spot that points.vert has laid out.

flat in vec3 spot;
flat in vec3 peak;

out vec4 light;

void main() {
    vec2 offset = (gl_FragCoord.xy - spot.xy) / spot.z;
    // The curve is lowered to reach zero inside the point's square, or the corners would show.
    light = vec4(peak * max(exp(-0.5 * dot(offset, offset)) - 0.011, 0.0), 0.0);
}
