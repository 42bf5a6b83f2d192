//! `host`: no interop, but a copy through pinned host memory.

use std::ops::Range;
use std::rc::Rc;

use cuda_interop::{DeviceBuffer, Function, LaunchConfig, PinnedBuffer, Stream};

use super::{Case, Fallible, Frames, Gpu, Probe, new_buffers};

/// All buffers lie end to end in `device` and `pinned`, so that a frame needs one copy and one wait.
struct Host {
    device: DeviceBuffer<u32>,
    pinned: PinnedBuffer<u32>,
    buffers: Vec<u32>,
    len: usize,
    stream: Stream,
    fill: Rc<Function>,
}

pub fn set_up(gpu: &Gpu, case: Case) -> Fallible<Box<dyn Frames>> {
    Ok(Box::new(Host {
        device: DeviceBuffer::zeroed(&gpu.stream, case.buffers * case.len)?,
        pinned: PinnedBuffer::zeroed(&gpu.stream, case.buffers * case.len)?,
        buffers: new_buffers(case),
        len: case.len,
        stream: gpu.stream.clone(),
        fill: gpu.fill.clone(),
    }))
}

impl Frames for Host {
    fn submit(&mut self, frames: Range<usize>, probe: &Probe) -> Fallible {
        let len = self.len;
        for frame in frames {
            for index in 0..self.buffers.len() {
                let part = self.device.slice_mut(index * len..(index + 1) * len)?;
                let arguments = (part, len as u32, probe.stamp(frame, index));
                // SAFETY: these are `fill`'s parameters, and `len` is the view's length.
                unsafe { self.fill.launch(&self.stream, LaunchConfig::for_len(len), arguments)? };
            }
            self.device.copy_to(&self.stream, &mut self.pinned)?;
            for (&buffer, values) in self.buffers.iter().zip(self.pinned.as_slice()?.chunks(len)) {
                // SAFETY: the size is that of the slice, which GL has copied on return.
                unsafe {
                    gl::BindBuffer(gl::ARRAY_BUFFER, buffer);
                    gl::BufferSubData(gl::ARRAY_BUFFER, 0, size_of_val(values) as isize, values.as_ptr().cast());
                }
            }
            // SAFETY: the buffers were made for the case, and CUDA never maps them.
            unsafe { probe.draw(frame, &self.buffers) };
        }
        Ok(())
    }
}
