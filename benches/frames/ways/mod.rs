//! The ways to get a kernel's output to GL.

mod driver;
mod host;
mod map;
mod raw;

use std::ops::Range;
use std::rc::Rc;

use cuda_interop::{Function, GlInterop, Stream};

use crate::case::Case;
use crate::common::{Fallible, gl_util};
use crate::probe::Probe;

pub struct Way {
    pub name: &'static str,
    /// Whether a steady frame must neither allocate nor wait on the host.
    pub lean: bool,
    pub set_up: fn(&Gpu, Case) -> Fallible<Box<dyn Frames>>,
}

pub const WAYS: &[Way] = &[
    Way { name: "map", lean: true, set_up: map::set_up },
    Way { name: "raw", lean: false, set_up: |gpu, case| raw::set_up(gpu, case, case.buffers) },
    Way { name: "raw-each", lean: false, set_up: |gpu, case| raw::set_up(gpu, case, 1) },
    Way { name: "host", lean: false, set_up: host::set_up },
];

/// A way that is set up for a case.
pub trait Frames {
    /// For each frame, fills the buffers from `probe.stamp` and hands them to `probe.draw`.
    fn submit(&mut self, frames: Range<usize>, probe: &Probe) -> Fallible;
}

/// What the ways share, so that they differ in the hand-over alone.
pub struct Gpu {
    pub gl: GlInterop,
    stream: Stream,
    /// Takes `(unsigned* values, unsigned len, unsigned stamp)`, and writes `len` values.
    fill: Rc<Function>,
}

impl Gpu {
    pub fn new(gl: GlInterop) -> Fallible<Self> {
        let stream = gl.cuda().new_stream()?;
        let fill = Rc::new(gl.cuda().load_ptx(include_str!("../fill.ptx"))?.function("fill")?);
        Ok(Self { gl, stream, fill })
    }
}

/// The GL buffers of a case. They last until the context ends.
fn new_buffers(case: Case) -> Vec<u32> {
    (0..case.buffers).map(|_| gl_util::buffer_for::<u32>(case.len)).collect()
}
