// Lights the dye as if its brightness were its height.

@group(0) @binding(0) var dye: texture_2d<f32>;
@group(0) @binding(1) var smoothly: sampler;

struct Corner {
    @builtin(position) position: vec4f,
    @location(0) uv: vec2f,
}

@vertex
fn cover(@builtin(vertex_index) index: u32) -> Corner {
    let uv = 2.0 * vec2f(f32(index & 1u), f32(index >> 1u));
    return Corner(vec4f(2.0 * uv - 1.0, 0.0, 1.0), uv);
}

fn height(uv: vec2f) -> f32 {
    return length(textureSample(dye, smoothly, uv).rgb);
}

@fragment
fn paint(corner: Corner) -> @location(0) vec4f {
    let uv = corner.uv;
    let reach = vec3f(2.0 / vec2f(textureDimensions(dye)), 0.0);
    let slope = vec2f(
        height(uv - reach.xz) - height(uv + reach.xz),
        height(uv - reach.zy) - height(uv + reach.zy),
    );
    let lit = dot(normalize(vec3f(slope, 0.3)), normalize(vec3f(-0.4, 0.5, 0.75)));
    let colour = textureSample(dye, smoothly, uv).rgb * (0.55 + 0.6 * lit);
    return vec4f(colour + vec3f(0.01, 0.012, 0.03), 1.0);
}
