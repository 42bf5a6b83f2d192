//! Reads depth as floats, where `glReadPixels` would be slow or refuses.
//!
//! NVIDIA's `glReadPixels` converts on the host whatever is not stored as it is asked for, which
//! takes ten times as long. OpenGL ES gives fixed-point depth only as integers. In both cases a
//! compute shader converts instead, to the very floats that desktop GL gives on the host.

use super::Attachment;
use super::source::Source;
use crate::error::Result;
use crate::format::{ChannelType, TexelFormat};
use crate::opengl::context::{CurrentGl, GlContext};
use crate::opengl::gl;
use crate::opengl::state::{Bound, ComputePass, ErrorScope, PlainSampling, Temporary};

/// Writes each texel of a depth texture to the buffer. The second argument is the number of bits in
/// a stored depth.
///
/// NVIDIA's sampler gives the nearest float, and so does its `glReadPixels` for 24 bits. For 16
/// bits that multiplies by a rounded reciprocal instead, which this repeats.
const FROM_TEXTURE: &str = "
    layout(std430, binding = 0) writeonly buffer Depths { float depths[]; };
    uniform sampler2D image;

    void convert(ivec2 place, int index) {
        float depth = texelFetch(image, place, 0).r;
        depths[index] = arguments.y == 16 ? round(depth * 65535.0) * (1.0 / 65535.0) : depth;
    }";

/// Turns each word of the buffer, which has a depth in its upper bits, into the nearest float. The
/// second argument is the number of those bits.
const FROM_INTEGERS: &str = "
    layout(std430, binding = 0) buffer Words { uint words[]; };

    void convert(ivec2 place, int index) {
        int bits = arguments.y;
        uint depth = words[index] >> (32 - bits);
        // In binary, `depth / (2^bits - 1)` is the bits of `depth`, repeated for ever.
        int zeros = bits - 1 - findMSB(depth);
        uint period = depth << (32 - bits + zeros);
        uint digits = bits == 32 ? period : period | (period >> bits);
        uint significand = (digits >> 8) + ((digits >> 7) & 1u);
        words[index] = depth == 0u ? 0u : (uint(125 - zeros) << 23) + significand;
    }";

/// A read of depth as `f32` through a shader, which is in use while this lives.
pub(super) struct DepthDetour<'a> {
    gl: CurrentGl<'a>,
    way: Way,
    /// The bits of each stored depth.
    bits: i32,
    pass: ComputePass<'a>,
}

#[derive(Clone, Copy)]
enum Way {
    /// Copies the depth into a texture of this internal format, and samples that.
    Texture { format: u32 },
    /// The same, after a read that conditional rendering cannot drop, through a texture of floats.
    /// The GPU's copy into one is off in the last bit for one depth in 256, so it is not enough.
    TextureAfterFloats { format: u32 },
    /// Reads integers into the buffer, and converts them there.
    Integers,
}

impl<'a> DepthDetour<'a> {
    /// Prepares to read a region of `size` from `source` into `buffer`, if a detour is called for.
    pub fn choose(
        gl: CurrentGl<'a>,
        context: &GlContext,
        source: &Source<'_>,
        texel: TexelFormat,
        size: [usize; 2],
        buffer: u32,
    ) -> Result<Option<Self>> {
        let features = context.features;
        let is_float = texel == TexelFormat::new(ChannelType::F32, 1);
        let is_possible = features.reads_depth && features.has_compute_shaders;
        let largest = gl.integer(gl::MAX_TEXTURE_SIZE) as usize;
        let fits = size.iter().all(|length| (1..=largest).contains(length));
        if source.attachment != Attachment::Depth || !is_float || !is_possible || !fits {
            return Ok(None);
        }
        // The shader sees the whole region as one block of storage.
        let largest_block = gl.integer(gl::MAX_SHADER_STORAGE_BLOCK_SIZE) as u32 as usize;
        if size[0] * size[1] * size_of::<f32>() > largest_block {
            return Ok(None);
        }
        let bits = source.parameter(gl::FRAMEBUFFER_ATTACHMENT_DEPTH_SIZE) as i32;
        let has_stencil = source.parameter(gl::FRAMEBUFFER_ATTACHMENT_STENCIL_SIZE) != 0;
        let is_fixed_point = source.component_type() != gl::FLOAT;
        let start = |shader| ComputePass::new(gl, context, shader, buffer);
        if context.version.is_es {
            if !is_fixed_point {
                return Ok(None);
            }
            let pass = start(FROM_INTEGERS)?;
            let way = Way::Integers;
            return Ok(Some(Self {
                gl,
                way,
                bits,
                pass,
            }));
        }
        let format = match bits {
            _ if !features.is_nvidia => return Ok(None),
            // `glReadPixels` resolves the samples, and a copy into a texture need not.
            _ if source.is_multisampled() => return Ok(None),
            16 => gl::DEPTH_COMPONENT16,
            24 => gl::DEPTH_COMPONENT24,
            _ if has_stencil && !is_fixed_point => gl::DEPTH_COMPONENT32F,
            _ => return Ok(None),
        };
        let way = match is_rendering_conditional(gl, context) {
            Some(false) => Way::Texture { format },
            Some(true) => return Ok(None),
            None => Way::TextureAfterFloats { format },
        };
        // Where the shader cannot run, the plain read gives the same values.
        let pass = start(FROM_TEXTURE).ok();
        Ok(pass.map(|pass| Self {
            gl,
            way,
            bits,
            pass,
        }))
    }

    /// Reads a region of the source into the buffer.
    ///
    /// # Safety
    /// The buffer is bound for packing, which is tight, and has room for the region.
    pub unsafe fn read(&self, [x, y]: [i32; 2], [width, height]: [i32; 2]) {
        let gl = self.gl;
        let layout = gl::DEPTH_COMPONENT;
        let start = std::ptr::null_mut();
        let target = gl::TEXTURE_2D;
        // SAFETY: the context is current. With a pack buffer bound the pointer is an offset, and
        // both the reads and the shaders stay within the region's words.
        unsafe {
            let format = match self.way {
                Way::Texture { format } | Way::TextureAfterFloats { format } => format,
                Way::Integers => {
                    gl.ReadPixels(x, y, width, height, layout, gl::UNSIGNED_INT, start);
                    return self.pass.run([width, height], [self.bits, 0]);
                }
            };
            let texture = Temporary::texture(gl);
            let bound = Bound::texture(gl, target, gl::TEXTURE_BINDING_2D, texture.name);
            if let Way::TextureAfterFloats { .. } = self.way {
                gl.CopyTexImage2D(target, 0, gl::DEPTH_COMPONENT32F, x, y, width, height, 0);
                gl.GetTexImage(target, 0, layout, gl::FLOAT, start);
            }
            gl.CopyTexImage2D(target, 0, format, x, y, width, height, 0);
            let _sampling = PlainSampling::new(gl, &bound, target, 0);
            self.pass.run([width, height], [self.bits, 0]);
        }
    }
}

/// Whether the application has begun conditional rendering, which could drop the shader's work. It
/// is `None` where that cannot be found out.
///
/// GL has no query for it, but refuses to begin a second time.
fn is_rendering_conditional(gl: CurrentGl<'_>, context: &GlContext) -> Option<bool> {
    if !context.features.reports_errors || !context.features.has_direct_state_access {
        return None;
    }
    let errors = ErrorScope::new(gl, context);
    let _muted = errors.mute();
    let mut query = 0;
    // SAFETY: the context is current, and each pointer is to one name.
    unsafe {
        gl.CreateQueries(gl::SAMPLES_PASSED, 1, &mut query);
        gl.BeginConditionalRender(query, gl::QUERY_NO_WAIT);
        let was_refused = errors.take().is_some();
        if !was_refused {
            gl.EndConditionalRender();
        }
        gl.DeleteQueries(1, &query);
        Some(was_refused)
    }
}
