// The renderer's part: a ball that pushes the cloth aside, and the picture of both.

// The same as SIDE in cloth.rs.
const SIDE = 97u;

struct Scene {
    // Its centre and its radius.
    ball: vec4f,
    aspect: f32,
}

@group(0) @binding(0) var<uniform> scene: Scene;
@group(0) @binding(1) var<storage, read_write> pushed_knots: array<vec4f>;
@group(0) @binding(2) var<storage, read> knots: array<vec4f>;

@compute @workgroup_size(64)
fn collide(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= SIDE * SIDE {
        return;
    }
    let outward = pushed_knots[id.x].xyz - scene.ball.xyz;
    // The margin keeps the ball from showing between the knots.
    let radius = scene.ball.w + 0.015;
    if length(outward) < radius {
        pushed_knots[id.x] = vec4f(scene.ball.xyz + normalize(outward) * radius, 1.0);
    }
}

struct Corner {
    @builtin(position) clip: vec4f,
    @location(0) normal: vec3f,
    @location(1) grid: vec2f,
    @location(2) @interpolate(flat) is_ball: u32,
}

// A point of the cloth, or of the ball, which is drawn as a grid of the same size.
fn surface(is_ball: u32, at: vec2i) -> vec3f {
    let inside = clamp(at, vec2i(0), vec2i(i32(SIDE) - 1));
    if is_ball == 0u {
        return knots[u32(inside.y) * SIDE + u32(inside.x)].xyz;
    }
    let angle = vec2f(inside) / f32(SIDE - 1u) * vec2f(6.2831853, 3.1415927);
    let direction = vec3f(sin(angle.x) * sin(angle.y), cos(angle.y), cos(angle.x) * sin(angle.y));
    return scene.ball.xyz + direction * scene.ball.w;
}

// The camera looks at the curtain from the front and a little from the side.
fn to_view(world: vec3f) -> vec3f {
    return vec3f(0.85 * world.x - 0.527 * world.z, world.y, 0.527 * world.x + 0.85 * world.z);
}

@vertex
fn place(@builtin(vertex_index) index: u32, @builtin(instance_index) is_ball: u32) -> Corner {
    // A cell's two triangles have the corners 0, 1, 2 and 1, 2, 3, whose two bits are x and y. A table of them
    // would become SPIR-V that Vulkan's validation layer refuses.
    let corner = index % 3u + index / 3u % 2u;
    let cell = index / 6u;
    let at = vec2i(vec2u(cell % (SIDE - 1u), cell / (SIDE - 1u)) + vec2u(corner & 1u, corner >> 1u));
    let world = surface(is_ball, at);
    let across = surface(is_ball, at + vec2i(1, 0)) - surface(is_ball, at - vec2i(1, 0));
    let down = surface(is_ball, at + vec2i(0, 1)) - surface(is_ball, at - vec2i(0, 1));
    let normal = select(cross(down, across), world - scene.ball.xyz, is_ball == 1u);
    let view = to_view(world);
    let distance = 3.6 - view.z;
    let clip = vec4f(view.xy * vec2f(2.8 / scene.aspect, 2.8), distance - 1.0, distance);
    return Corner(clip, to_view(normal), vec2f(at), is_ball);
}

@fragment
fn paint(corner: Corner) -> @location(0) vec4f {
    let normal = normalize(corner.normal) * select(-1.0, 1.0, corner.normal.z > 0.0);
    let lit = 0.12 + 0.88 * max(dot(normal, normalize(vec3f(-0.6, 0.5, 0.6))), 0.0);
    let stripes = smoothstep(vec2f(-0.1), vec2f(0.1), sin(corner.grid * 0.3927));
    let plaid = mix(vec3f(0.9, 0.85, 0.75), vec3f(0.6, 0.02, 0.03), 0.5 * (stripes.x + stripes.y));
    let colour = select(plaid, vec3f(0.1, 0.35, 0.8), corner.is_ball == 1u);
    return vec4f(pow(colour * lit, vec3f(1.0 / 2.2)), 1.0);
}
