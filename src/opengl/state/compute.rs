//! Runs a compute shader of the crate's own, for the reads that GL has no call for.

use super::bound::{Bound, active_unit, query_unsigned};
use crate::error::{Error, Result};
use crate::opengl::context::{CurrentGl, GlContext};
use crate::opengl::gl::{self, Gl};
use crate::util::lock;
use std::collections::HashMap;
use std::sync::Mutex;

/// The width of a work group, which is one row high.
const GROUP_WIDTH: u32 = 64;

/// The programs that a context has compiled for the crate, by their own part of the source.
#[derive(Default)]
pub(crate) struct Programs(Mutex<HashMap<String, u32>>);

impl Programs {
    fn get_or_compile(&self, gl: CurrentGl<'_>, is_es: bool, source: &str) -> Result<u32> {
        let mut programs = lock(&self.0);
        if let Some(&program) = programs.get(source) {
            return Ok(program);
        }
        let version = if is_es { "310 es" } else { "430" };
        let text = format!(
            "#version {version}
            layout(local_size_x = {GROUP_WIDTH}) in;
            layout(location = 0) uniform ivec3 arguments;
            {source}
            void main() {{
                ivec2 place = ivec2(gl_GlobalInvocationID.xy);
                if (place.x < arguments.x) convert(place, place.y * arguments.x + place.x);
            }}\0"
        );
        // SAFETY: the context is current, and the one string ends in NUL.
        let program =
            unsafe { gl.CreateShaderProgramv(gl::COMPUTE_SHADER, 1, &text.as_ptr().cast()) };
        if program == 0 || !program_flag(gl, program, gl::LINK_STATUS) {
            // SAFETY: the context is current. GL ignores the name 0.
            unsafe { gl.DeleteProgram(program) };
            return Err(Error::unsupported(
                "this OpenGL ES driver does not compile the shader with which the crate reads \
                 such an image. Use a format that can be rendered to, such as GL_RGBA8",
            ));
        }
        programs.insert(source.to_owned(), program);
        Ok(program)
    }

    /// Deletes them all.
    ///
    /// # Safety
    /// Their context is current, and `gl` holds its functions.
    pub unsafe fn delete(&self, gl: &Gl) {
        for (_, program) in lock(&self.0).drain() {
            // SAFETY: the caller vouches for the context.
            unsafe { gl.DeleteProgram(program) };
        }
    }
}

/// A compute program that is in use, with a buffer at storage binding 0. Dropping this puts the
/// application's program and buffer back.
pub(crate) struct ComputePass<'a> {
    gl: CurrentGl<'a>,
    previous_program: u32,
    previous_range: BufferRange,
    /// Binding to an index changes the general binding too.
    _general_binding: Bound<'a>,
}

/// What is bound at storage binding 0. A size of 0 stands for the whole buffer.
#[derive(Clone, Copy)]
struct BufferRange {
    buffer: u32,
    start: isize,
    bytes: isize,
}

impl<'a> ComputePass<'a> {
    /// Starts to use a shader, in a context that has compute shaders.
    ///
    /// `source` defines `void convert(ivec2 place, int index)`, which is called for each texel of a
    /// rectangle, with its index among packed rows. It may read `ivec3 arguments`, whose first is
    /// the rectangle's width. A sampler that it names `image` reads from the active texture unit.
    ///
    /// It fails where the application's program could not be put back as it is. The error is worded
    /// for OpenGL ES, as desktop GL always has another way.
    pub fn new(gl: CurrentGl<'a>, context: &GlContext, source: &str, buffer: u32) -> Result<Self> {
        let previous_program = gl.integer(gl::CURRENT_PROGRAM) as u32;
        let is_capturing = gl.integer(gl::TRANSFORM_FEEDBACK_ACTIVE) != 0
            && gl.integer(gl::TRANSFORM_FEEDBACK_PAUSED) == 0;
        // A program that was deleted, or failed to link again, works only while it stays in use.
        let would_lose_program = previous_program != 0
            && (program_flag(gl, previous_program, gl::DELETE_STATUS)
                || !program_flag(gl, previous_program, gl::LINK_STATUS));
        if is_capturing || would_lose_program || uses_subroutines(gl, context, previous_program) {
            return Err(Error::unsupported(
                "on OpenGL ES this read takes a shader, and the program in use cannot be set \
                 aside. End or pause transform feedback, and call `glUseProgram(0)`",
            ));
        }
        let is_es = context.version.is_es;
        let program = context.programs.get_or_compile(gl, is_es, source)?;
        let pass = Self {
            gl,
            previous_program,
            previous_range: BufferRange::bound(gl),
            _general_binding: Bound::buffer(gl, gl::SHADER_STORAGE_BUFFER, buffer),
        };
        // SAFETY: the context is current, and the name is a C string. GL ignores the location of a
        // uniform that the shader lacks.
        unsafe {
            gl.UseProgram(program);
            let image = gl.GetUniformLocation(program, c"image".as_ptr());
            gl.Uniform1i(image, active_unit(gl) as i32);
            gl.BindBufferBase(gl::SHADER_STORAGE_BUFFER, 0, buffer);
        }
        Ok(pass)
    }

    /// Runs the shader over a rectangle, with its other two arguments, and orders every later use
    /// of the buffer after that.
    ///
    /// # Safety
    /// The shader stays within the buffer.
    pub unsafe fn run(&self, [width, height]: [i32; 2], [second, third]: [i32; 2]) {
        let columns = (width as u32).div_ceil(GROUP_WIDTH);
        // SAFETY: the context is current, and the caller vouches for the shader.
        unsafe {
            self.gl.Uniform3i(0, width, second, third);
            self.gl.DispatchCompute(columns, height as u32, 1);
            self.gl.MemoryBarrier(gl::ALL_BARRIER_BITS);
        }
    }
}

impl Drop for ComputePass<'_> {
    fn drop(&mut self) {
        let gl = self.gl;
        let BufferRange {
            buffer,
            start,
            bytes,
        } = self.previous_range;
        // SAFETY: the context is current, and no call takes a pointer.
        unsafe {
            gl.UseProgram(self.previous_program);
            match bytes {
                0 => gl.BindBufferBase(gl::SHADER_STORAGE_BUFFER, 0, buffer),
                _ => gl.BindBufferRange(gl::SHADER_STORAGE_BUFFER, 0, buffer, start, bytes),
            }
        }
    }
}

impl BufferRange {
    fn bound(gl: CurrentGl<'_>) -> Self {
        let query = |name| {
            let mut value = 0;
            // SAFETY: the context is current, and each of these queries gives one value.
            unsafe { gl.GetInteger64i_v(name, 0, &mut value) };
            value
        };
        Self {
            buffer: query(gl::SHADER_STORAGE_BUFFER_BINDING) as u32,
            start: query(gl::SHADER_STORAGE_BUFFER_START) as isize,
            bytes: query(gl::SHADER_STORAGE_BUFFER_SIZE) as isize,
        }
    }
}

/// Whether a stage of `program`, or else of the bound pipeline, has subroutine uniforms. A change
/// of program resets those.
fn uses_subroutines(gl: CurrentGl<'_>, context: &GlContext, program: u32) -> bool {
    const STAGES: [u32; 6] = [
        gl::VERTEX_SHADER,
        gl::TESS_CONTROL_SHADER,
        gl::TESS_EVALUATION_SHADER,
        gl::GEOMETRY_SHADER,
        gl::FRAGMENT_SHADER,
        gl::COMPUTE_SHADER,
    ];
    if !context.features.has_subroutines {
        return false;
    }
    let pipeline = gl.integer(gl::PROGRAM_PIPELINE_BINDING) as u32;
    STAGES.into_iter().any(|stage| {
        // SAFETY: the context is current, and a stage has one program.
        let of_pipeline = |value| unsafe { gl.GetProgramPipelineiv(pipeline, stage, value) };
        let program = match (program, pipeline) {
            (0, 1..) => query_unsigned(of_pipeline) as u32,
            _ => program,
        };
        // SAFETY: the context is current, and the count is one value.
        let count = |value| unsafe {
            gl.GetProgramStageiv(program, stage, gl::ACTIVE_SUBROUTINE_UNIFORMS, value)
        };
        program != 0 && query_unsigned(count) != 0
    })
}

fn program_flag(gl: CurrentGl<'_>, program: u32, name: u32) -> bool {
    // SAFETY: the context is current, and each flag is one value.
    query_unsigned(|value| unsafe { gl.GetProgramiv(program, name, value) }) != 0
}
