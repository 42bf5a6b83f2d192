//! Tells NVIDIA's GL about CUDA's use of a buffer, which a hand-over does not.
//!
//! A hand-over orders the commands that run on the GPU. But GL serves `glBufferSubData`,
//! `glBufferData` and `glGetBufferSubData` on the host where it can, by its own record of which
//! commands use each buffer. A fence or a memory barrier does not enter that record.
//!
//! Making a buffer resident for a moment, through [`GL_NV_shader_buffer_load`], does enter it, and
//! costs the GPU nothing. Without that, a copy of one byte serves, at a microsecond or two.
//!
//! [`GL_NV_shader_buffer_load`]: https://registry.khronos.org/OpenGL/extensions/NV/NV_shader_buffer_load.txt

use super::context::{CurrentGl, GlContext};
use super::gl;
use super::state::Bound;

/// Makes later uploads to a buffer wait for CUDA's work on it. GL would otherwise write at once to
/// a buffer that none of its own commands is using.
pub(super) fn mark_busy(gl: CurrentGl<'_>, context: &GlContext, buffer: u32) {
    if !make_resident_briefly(gl, context, buffer, gl::READ_ONLY) {
        copy_first_byte(gl, buffer, scratch_buffer(gl, context));
    }
}

/// Makes later reads of a buffer in imported memory see CUDA's writes. GL would otherwise answer
/// from the copy on the host that it made for an earlier read.
#[cfg(feature = "vulkan")]
pub(super) fn mark_written(gl: CurrentGl<'_>, context: &GlContext, buffer: u32) {
    if !make_resident_briefly(gl, context, buffer, gl::READ_WRITE) {
        let scratch = scratch_buffer(gl, context);
        copy_first_byte(gl, buffer, scratch);
        copy_first_byte(gl, scratch, buffer);
    }
}

/// Has GL assume that its commands so far use the buffer with `access`. Returns false if the
/// context cannot do that, or if the application keeps the buffer resident itself.
fn make_resident_briefly(gl: CurrentGl<'_>, context: &GlContext, buffer: u32, access: u32) -> bool {
    // SAFETY: the context is current, and has the functions if it has the extension. None takes a
    // pointer.
    unsafe {
        if !context.features.has_buffer_residency || gl.IsNamedBufferResidentNV(buffer) == gl::TRUE
        {
            return false;
        }
        gl.MakeNamedBufferResidentNV(buffer, access);
        gl.MakeNamedBufferNonResidentNV(buffer);
    }
    true
}

fn scratch_buffer(gl: CurrentGl<'_>, context: &GlContext) -> u32 {
    // SAFETY: the context is current, there is room for one name, and null data is not read.
    *context.scratch_buffer.get_or_init(|| unsafe {
        let mut scratch = 0;
        gl.GenBuffers(1, &mut scratch);
        let _bound = Bound::buffer(gl, gl::COPY_WRITE_BUFFER, scratch);
        gl.BufferData(gl::COPY_WRITE_BUFFER, 1, std::ptr::null(), gl::STATIC_COPY);
        scratch
    })
}

fn copy_first_byte(gl: CurrentGl<'_>, from: u32, to: u32) {
    let _from = Bound::buffer(gl, gl::COPY_READ_BUFFER, from);
    let _to = Bound::buffer(gl, gl::COPY_WRITE_BUFFER, to);
    // SAFETY: the context is current, and the call takes no pointer.
    unsafe { gl.CopyBufferSubData(gl::COPY_READ_BUFFER, gl::COPY_WRITE_BUFFER, 0, 0, 1) };
}
