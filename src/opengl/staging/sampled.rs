//! Reads a texture by sampling it in a compute shader.
//!
//! OpenGL ES has no `glGetTexImage`, so this is the only way to a texture that cannot be rendered
//! to, such as a luminance one or most with three channels.

use super::image::Plane;
use super::texels::{WIDE_TEXEL_BYTES, WideTexels};
use crate::error::Result;
use crate::format::ChannelType;
use crate::opengl::context::{CurrentGl, GlContext};
use crate::opengl::format::{Channels, GlFormat};
use crate::opengl::gl;
use crate::opengl::state::{Bound, ComputePass, PlainSampling, Temporary};
use crate::opengl::target::GlTarget;

/// The texels that one dispatch reads at most. It bounds the buffer, whose size ES limits.
const MAX_TEXELS_PER_BAND: usize = 1 << 20;

/// Reads a plane of `texture`, which is bound and has this target and format, into `host`.
pub(super) fn read(
    gl: CurrentGl<'_>,
    context: &GlContext,
    texture: &Bound<'_>,
    target: GlTarget,
    format: GlFormat,
    plane: Plane,
    host: &mut [u8],
) -> Result<()> {
    let [width, height, _] = plane.size.map(|length| length as usize);
    let band_rows = (MAX_TEXELS_PER_BAND / width).clamp(1, height);
    let buffer = Temporary::buffer(gl);
    let pass = ComputePass::new(gl, context, &shader(target, format), buffer.name)?;
    let _sampling = PlainSampling::new(gl, texture, target.as_raw(), plane.level);
    let capacity = (band_rows * width * WIDE_TEXEL_BYTES) as isize;
    let storage = gl::SHADER_STORAGE_BUFFER;
    // SAFETY: the context is current, and null data is not read.
    unsafe { gl.BufferData(storage, capacity, std::ptr::null(), gl::STREAM_READ) };

    let wide = WideTexels::sampled(format);
    let row_bytes = width * format.texel().size_in_bytes();
    let first_layer = match target {
        GlTarget::CubeMap => (plane.face - gl::TEXTURE_CUBE_MAP_POSITIVE_X) as i32,
        _ => 0,
    };
    for (layer, host) in (first_layer..).zip(host.chunks_mut(row_bytes * height)) {
        for (band, host) in host.chunks_mut(row_bytes * band_rows).enumerate() {
            let rows = host.len() / row_bytes;
            let bytes = rows * width * WIDE_TEXEL_BYTES;
            let first_row = (band * band_rows) as i32;
            // SAFETY: the context is current. The shader writes `rows` rows of `width` texels, for
            // which the buffer has room, and a mapping that is not null has their size.
            unsafe {
                pass.run([width as i32, rows as i32], [first_row, layer]);
                let mapping = gl.MapBufferRange(storage, 0, bytes as isize, gl::MAP_READ_BIT);
                if mapping.is_null() {
                    // GL has raised an error, which the caller reports.
                    return Ok(());
                }
                wide.narrow(std::slice::from_raw_parts(mapping.cast(), bytes), host);
                gl.UnmapBuffer(storage);
            }
        }
    }
    Ok(())
}

/// A shader that writes a band of rows as four words for each texel. Its arguments after the width
/// are the band's first row, and the layer or face.
fn shader(target: GlTarget, format: GlFormat) -> String {
    let (prefix, to_words) = match format.texel().channel() {
        _ if !format.is_integer => ("", "floatBitsToUint"),
        ChannelType::I8 | ChannelType::I16 | ChannelType::I32 => ("i", "uvec4"),
        _ => ("u", "uvec4"),
    };
    let (sampler, fetch) = match target {
        GlTarget::Texture3D => ("3D", "texelFetch(image, place, 0)"),
        GlTarget::Texture2DArray => ("2DArray", "texelFetch(image, place, 0)"),
        // A cube map has no `texelFetch`.
        GlTarget::CubeMap => ("Cube", "textureLod(image, direction(place), 0.0)"),
        _ => ("2D", "texelFetch(image, place.xy, 0)"),
    };
    let order = match format.channels {
        Channels::Alpha => "aaaa",
        Channels::LuminanceAlpha => "raaa",
        _ => "rgba",
    };
    format!(
        "uniform highp {prefix}sampler{sampler} image;
        layout(std430, binding = 0) writeonly buffer Texels {{ uvec4 texels[]; }};

        vec3 direction(ivec3 place) {{
            vec2 p = (vec2(place.xy) + 0.5) / float(arguments.x) * 2.0 - 1.0;
            vec3 faces[6] = vec3[](
                vec3(1.0, -p.y, -p.x), vec3(-1.0, -p.y, p.x),
                vec3(p.x, 1.0, p.y), vec3(p.x, -1.0, -p.y),
                vec3(p.x, -p.y, 1.0), vec3(-p.x, -p.y, -1.0));
            return faces[place.z];
        }}

        void convert(ivec2 in_band, int index) {{
            ivec3 place = ivec3(in_band.x, arguments.y + in_band.y, arguments.z);
            texels[index] = {to_words}({fetch}.{order});
        }}"
    )
}
