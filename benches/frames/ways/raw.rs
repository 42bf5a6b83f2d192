//! `raw` and `raw-each`: the driver calls that a C program would make.

use std::ops::Range;
use std::ptr::null_mut;
use std::rc::Rc;

use cuda_interop::{Function, LaunchConfig, Stream};

use super::driver::{Driver, Handle};
use super::{Case, Fallible, Frames, Gpu, Probe, new_buffers};

const REGISTER_WRITE_DISCARD: u32 = 2;

struct Raw {
    driver: Driver,
    resources: Vec<Handle>,
    buffers: Vec<u32>,
    batch_len: usize,
    len: usize,
    stream: Stream,
    fill: Rc<Function>,
}

/// Maps `batch_len` buffers in each call.
pub fn set_up(gpu: &Gpu, case: Case, batch_len: usize) -> Fallible<Box<dyn Frames>> {
    let mut raw = Raw {
        driver: Driver::load()?,
        resources: Vec::new(),
        buffers: new_buffers(case),
        batch_len,
        len: case.len,
        stream: gpu.stream.clone(),
        fill: gpu.fill.clone(),
    };
    raw.in_context(|raw| {
        for &buffer in &raw.buffers {
            let mut resource = null_mut();
            // SAFETY: the pointer is to a live handle, and both contexts are current.
            unsafe { raw.driver.cuGraphicsGLRegisterBuffer(&mut resource, buffer, REGISTER_WRITE_DISCARD)? };
            raw.resources.push(resource);
        }
        Ok(())
    })?;
    Ok(Box::new(raw))
}

impl Raw {
    /// Leaves no context current afterwards, which might flatter the other ways.
    fn in_context(&mut self, work: impl FnOnce(&mut Self) -> Fallible) -> Fallible {
        // SAFETY: the stream keeps its context alive.
        unsafe { self.driver.cuCtxPushCurrent_v2(self.stream.context().as_raw().cast())? };
        let result = work(self);
        // SAFETY: the pointer is to a live handle, and the context on top is the one pushed above.
        result.and(unsafe { self.driver.cuCtxPopCurrent_v2(&mut null_mut()) })
    }

    fn frames(&mut self, frames: Range<usize>, probe: &Probe) -> Fallible {
        let (driver, stream, fill) = (&self.driver, self.stream.as_raw().cast(), self.fill.as_raw().cast());
        let config = LaunchConfig::for_len(self.len);
        let (grid, block) = (config.grid()[0] as u32, config.block()[0] as u32);
        for frame in frames {
            for (number, batch) in self.resources.chunks_mut(self.batch_len).enumerate() {
                // SAFETY: the count is the slice's, and its resources are registered.
                unsafe { driver.cuGraphicsMapResources(batch.len() as u32, batch.as_mut_ptr(), stream)? };
                for (index, &resource) in (number * self.batch_len..).zip(batch.iter()) {
                    let (mut address, mut bytes) = (0, 0);
                    // SAFETY: both pointers are to live integers.
                    unsafe { driver.cuGraphicsResourceGetMappedPointer_v2(&mut address, &mut bytes, resource)? };
                    let (mut len, mut stamp) = ((bytes / size_of::<u32>()) as u32, probe.stamp(frame, index));
                    let mut arguments = [(&raw mut address).cast(), (&raw mut len).cast(), (&raw mut stamp).cast()];
                    let arguments = arguments.as_mut_ptr();
                    // SAFETY: these are `fill`'s parameters, and `len` is the mapping's length.
                    unsafe { driver.cuLaunchKernel(fill, grid, 1, 1, block, 1, 1, 0, stream, arguments, null_mut())? };
                }
                // SAFETY: the count is the slice's, and the addresses are not used again.
                unsafe { driver.cuGraphicsUnmapResources(batch.len() as u32, batch.as_mut_ptr(), stream)? };
            }
            // SAFETY: the buffers were made for the case, and have just been unmapped.
            unsafe { probe.draw(frame, &self.buffers) };
        }
        Ok(())
    }
}

impl Frames for Raw {
    fn submit(&mut self, frames: Range<usize>, probe: &Probe) -> Fallible {
        self.in_context(|raw| raw.frames(frames, probe))
    }
}

impl Drop for Raw {
    fn drop(&mut self) {
        let result = self.in_context(|raw| {
            // SAFETY: each resource is registered, and is not used again.
            raw.resources.iter().try_for_each(|&resource| unsafe { raw.driver.cuGraphicsUnregisterResource(resource) })
        });
        if let Err(error) = result {
            log::warn!("{error}");
        }
    }
}
