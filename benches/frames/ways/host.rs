//! The way `host`, which uses no interop: it copies through pinned host memory.

use std::ops::Range;
use std::rc::Rc;
use std::slice::Chunks;

use cuda_interop::{DeviceBuffer, Function, LaunchConfig, PinnedBuffer, Stream};

use super::{Case, Fallible, Frames, Gpu, Kind, Probe, UHD, new_objects};

/// The memory that a frame passes through. All objects lie end to end in `device` and `pinned`, so
/// that a frame needs one copy and one wait.
pub struct Download {
    device: DeviceBuffer<u32>,
    pinned: PinnedBuffer<u32>,
    case: Case,
    stream: Stream,
    fill: Rc<Function>,
}

impl Download {
    pub fn new(gpu: &Gpu, case: Case) -> Fallible<Self> {
        Ok(Self {
            device: DeviceBuffer::zeroed(&gpu.stream, case.objects * case.len)?,
            pinned: PinnedBuffer::zeroed(&gpu.stream, case.objects * case.len)?,
            case,
            stream: gpu.stream.clone(),
            fill: gpu.fill.clone(),
        })
    }

    /// Fills each object's values on the GPU, and gives them once they are on the host.
    pub fn frame(&mut self, frame: usize, probe: &Probe) -> Fallible<Chunks<'_, u32>> {
        let len = self.case.len;
        for index in 0..self.case.objects {
            let part = self.device.slice_mut(index * len..(index + 1) * len)?;
            let arguments = (part, len as u32, probe.stamp(frame, index));
            // SAFETY: these are `fill`'s parameters, and `len` is the view's length.
            unsafe {
                self.fill
                    .launch(&self.stream, LaunchConfig::for_len(len), arguments)?
            };
        }
        self.device.copy_to(&self.stream, &mut self.pinned)?;
        Ok(self.pinned.as_slice()?.chunks(len))
    }
}

struct Host {
    download: Download,
    objects: Vec<u32>,
    kind: Kind,
}

pub fn set_up(gpu: &Gpu, case: Case) -> Fallible<Box<dyn Frames>> {
    Ok(Box::new(Host {
        download: Download::new(gpu, case)?,
        objects: new_objects(case),
        kind: case.kind,
    }))
}

impl Frames for Host {
    fn submit(&mut self, frames: Range<usize>, probe: &Probe) -> Fallible {
        for frame in frames {
            for (&name, values) in self.objects.iter().zip(self.download.frame(frame, probe)?) {
                upload(self.kind, name, values);
            }
            // SAFETY: the objects were made for the case, and CUDA never maps them.
            unsafe { probe.draw(frame, &self.objects) };
        }
        Ok(())
    }
}

/// Replaces the contents of the GL object `name` with `values`.
fn upload(kind: Kind, name: u32, values: &[u32]) {
    let data = values.as_ptr().cast();
    match kind {
        // SAFETY: the size is that of the slice, which GL has copied on return.
        Kind::Buffer => unsafe {
            gl::BindBuffer(gl::ARRAY_BUFFER, name);
            gl::BufferSubData(gl::ARRAY_BUFFER, 0, size_of_val(values) as isize, data);
        },
        // SAFETY: the slice holds this many whole rows, since nothing here changes the unpack
        // state.
        Kind::Texture => unsafe {
            let [width, _] = UHD;
            let height = values.len() / width;
            gl::BindTexture(gl::TEXTURE_2D, name);
            gl::TexSubImage2D(
                gl::TEXTURE_2D,
                0,
                0,
                0,
                width as i32,
                height as i32,
                gl::RGBA,
                gl::UNSIGNED_BYTE,
                data,
            );
        },
    }
}
