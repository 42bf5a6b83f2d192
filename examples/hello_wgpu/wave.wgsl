// Draws the kernel's vertices, which are in clip space already, in one colour.

@vertex
fn place(@location(0) position: vec2f) -> @builtin(position) vec4f {
    return vec4f(position, 0.0, 1.0);
}

@fragment
fn paint() -> @location(0) vec4f {
    return vec4f(0.2, 0.6, 1.0, 1.0);
}
