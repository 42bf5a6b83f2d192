//! The ways to get a kernel's output to a renderer.

mod baracuda;
mod batch;
mod driver;
mod filler;
mod host;
mod map;
#[cfg(feature = "vulkan")]
mod pass_filler;
#[cfg(feature = "vulkan")]
mod producer;
mod raw;
#[cfg(feature = "vulkan")]
mod ring;
#[cfg(feature = "vulkan")]
mod vulkan_in_queue;
#[cfg(feature = "vulkan")]
mod vulkan_log;
#[cfg(feature = "wgpu-31")]
mod wgpu_host;
#[cfg(feature = "wgpu-31")]
mod wgpu_in_queue;
#[cfg(feature = "wgpu-31")]
mod wgpu_log;
#[cfg(feature = "wgpu-31")]
mod wgpu_map;
#[cfg(feature = "wgpu-31")]
mod wgpu_ring;

use std::ops::Range;
use std::rc::Rc;

use cuda_interop::{Access, Function, GlInterop, GlOptions, Staging, Stream};

use crate::case::{Case, Kind, UHD};
use crate::probe::Probe;
use support::context::HiddenContext;
use support::{Fallible, gl_util};

const PTX: &str = include_str!("../fill.ptx");

/// One way to hand a frame over, as `--way` and the results name it.
pub struct Way {
    pub name: &'static str,
    /// Whether a steady frame must neither allocate nor wait on the host.
    pub lean: bool,
    pub applies_to: fn(Case) -> bool,
    pub set_up: fn(&Gpu, Case) -> Fallible<Box<dyn Frames>>,
}

pub const WAYS: &[Way] = &[
    Way {
        name: "map",
        lean: true,
        applies_to: |_| true,
        set_up: |gpu, case| map::set_up(gpu, &gpu.gl, case, Access::WriteDiscard),
    },
    Way {
        name: "map-rw",
        lean: true,
        applies_to: |_| true,
        set_up: |gpu, case| map::set_up(gpu, &gpu.gl, case, Access::ReadWrite),
    },
    Way {
        name: "raw",
        lean: false,
        applies_to: |_| true,
        set_up: |gpu, case| raw::set_up(gpu, case, case.objects),
    },
    Way {
        name: "raw-each",
        lean: false,
        applies_to: |_| true,
        set_up: |gpu, case| raw::set_up(gpu, case, 1),
    },
    Way {
        name: "host",
        lean: false,
        applies_to: |_| true,
        set_up: host::set_up,
    },
    Way {
        name: "staged",
        lean: false,
        applies_to: |_| true,
        set_up: |gpu, case| map::set_up(gpu, &gpu.staged_gl, case, Access::WriteDiscard),
    },
    Way {
        name: "baracuda",
        lean: false,
        applies_to: baracuda::applies_to,
        set_up: baracuda::set_up,
    },
    #[cfg(feature = "vulkan")]
    Way {
        name: "ring2",
        lean: true,
        applies_to: |_| true,
        set_up: |gpu, case| ring::set_up(gpu, case, 2),
    },
    #[cfg(feature = "vulkan")]
    Way {
        name: "ring4",
        lean: true,
        applies_to: |_| true,
        set_up: |gpu, case| ring::set_up(gpu, case, 4),
    },
    #[cfg(feature = "vulkan")]
    Way {
        name: "ring8",
        lean: true,
        applies_to: |_| true,
        set_up: |gpu, case| ring::set_up(gpu, case, 8),
    },
    #[cfg(feature = "wgpu-31")]
    Way {
        name: "wgpu-ring4",
        lean: false,
        applies_to: |case| case.kind == Kind::Buffer,
        set_up: |gpu, case| wgpu_ring::set_up(gpu, case, 4),
    },
    #[cfg(feature = "wgpu-31")]
    Way {
        name: "wgpu-map",
        lean: false,
        applies_to: |_| true,
        set_up: |gpu, case| wgpu_map::set_up(gpu, case, cuda_interop::Transport::Shared),
    },
    #[cfg(feature = "wgpu-31")]
    Way {
        name: "wgpu-copied",
        lean: false,
        applies_to: |_| true,
        set_up: |gpu, case| wgpu_map::set_up(gpu, case, cuda_interop::Transport::Copied),
    },
    #[cfg(feature = "wgpu-31")]
    Way {
        name: "wgpu-host",
        lean: false,
        applies_to: |_| true,
        set_up: wgpu_host::set_up,
    },
    #[cfg(feature = "vulkan")]
    Way {
        name: "vulkan-inqueue",
        lean: true,
        applies_to: |case| case.kind == Kind::Buffer,
        set_up: |_, case| vulkan_in_queue::set_up(case),
    },
    #[cfg(feature = "wgpu-31")]
    Way {
        name: "wgpu-inqueue",
        lean: false,
        applies_to: |_| true,
        set_up: |_, case| wgpu_in_queue::set_up(case),
    },
];

/// A way that is set up for a case.
pub trait Frames {
    /// For each frame, fills the objects from `probe.stamp` and hands them to `probe.draw`. The
    /// caller waits for the GPU after each call.
    fn submit(&mut self, frames: Range<usize>, probe: &Probe) -> Fallible;

    /// Waits for the GPU. A way that does not draw with GL replaces this and `take_wrong`.
    fn finish(&self, probe: &Probe) -> Fallible {
        probe.finish();
        Ok(())
    }

    /// Counts the wrong ones of the frames `0..frames`, and starts a new log.
    fn take_wrong(&self, frames: usize, probe: &mut Probe) -> Fallible<usize> {
        probe.take_wrong(frames)
    }
}

/// The contexts, the stream and the kernels that the ways share, so that they differ in the
/// hand-over alone.
pub struct Gpu {
    pub gl: GlInterop,
    /// The same GL and CUDA contexts, on the staged transport.
    staged_gl: GlInterop,
    stream: Stream,
    /// The kernel for buffers. It takes `(unsigned* values, unsigned len, unsigned stamp)`, and
    /// writes `len` values.
    fill: Rc<Function>,
    /// The kernel for textures. It takes `(cudaSurfaceObject_t, unsigned width, unsigned height,
    /// unsigned stamp)`, and writes that many texels.
    fill_surface: Rc<Function>,
}

impl Gpu {
    pub fn new(context: &HiddenContext) -> Fallible<Self> {
        let gl = context.interop()?;
        let staged = GlOptions::new()
            .with_staging(Staging::Always)
            .with_staging_device(gl.cuda().device());
        let staged_gl = context.interop_with(staged)?;
        let stream = gl.cuda().new_stream()?;
        let module = gl.cuda().load_ptx(PTX)?;
        let fill = Rc::new(module.function("fill")?);
        let fill_surface = Rc::new(module.function("fill_surface")?);
        Ok(Self {
            gl,
            staged_gl,
            stream,
            fill,
            fill_surface,
        })
    }
}

/// Makes the GL objects of a case. They last until the context ends.
fn new_objects(case: Case) -> Vec<u32> {
    let new = |_| match case.kind {
        Kind::Buffer => gl_util::buffer_for::<u32>(case.len),
        Kind::Texture => gl_util::rgba8_texture(UHD),
    };
    (0..case.objects).map(new).collect()
}
