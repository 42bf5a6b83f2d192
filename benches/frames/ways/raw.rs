//! The ways `raw` and `raw-each`: the driver calls that a C program would make. They are the
//! baseline for what the library adds.

use std::collections::VecDeque;
use std::ops::Range;
use std::ptr::null_mut;
use std::rc::Rc;

use cuda_interop::{Function, LaunchConfig, Stream};

use super::driver::{ArrayResource, Driver, Handle};
use super::{Case, Fallible, Frames, Gpu, Kind, Probe, UHD, new_objects};

const REGISTER_WRITE_DISCARD: u32 = 2;
const REGISTER_SURFACE: u32 = 4;

/// The objects of a case, as the driver and as GL know them.
struct Raw {
    driver: Rc<Driver>,
    resources: Vec<Handle>,
    objects: Vec<u32>,
    /// The surface objects that have not been destroyed yet, oldest first.
    surfaces: VecDeque<u64>,
    batch_len: usize,
    case: Case,
    stream: Stream,
    kernel: Rc<Function>,
}

/// Registers the objects of `case`. Each call of the driver will map `batch_len` of them.
pub fn set_up(gpu: &Gpu, case: Case, batch_len: usize) -> Fallible<Box<dyn Frames>> {
    let mut raw = Raw {
        driver: Driver::load()?.into(),
        resources: Vec::new(),
        objects: new_objects(case),
        surfaces: VecDeque::new(),
        batch_len,
        case,
        stream: gpu.stream.clone(),
        kernel: match case.kind {
            Kind::Buffer => gpu.fill.clone(),
            Kind::Texture => gpu.fill_surface.clone(),
        },
    };
    raw.in_context(|raw| {
        for &name in &raw.objects {
            let mut resource = null_mut();
            // SAFETY: the pointer is to a live handle, and both contexts are current.
            unsafe {
                match case.kind {
                    Kind::Buffer => raw.driver.cuGraphicsGLRegisterBuffer(
                        &mut resource,
                        name,
                        REGISTER_WRITE_DISCARD,
                    )?,
                    Kind::Texture => {
                        let flags = REGISTER_WRITE_DISCARD | REGISTER_SURFACE;
                        raw.driver.cuGraphicsGLRegisterImage(
                            &mut resource,
                            name,
                            gl::TEXTURE_2D,
                            flags,
                        )?;
                    }
                }
            }
            raw.resources.push(resource);
        }
        Ok(())
    })?;
    Ok(Box::new(raw))
}

impl Raw {
    fn in_context(&mut self, work: impl FnOnce(&mut Self) -> Fallible) -> Fallible {
        let driver = self.driver.clone();
        let context = self.stream.context().clone();
        driver.in_context(&context, || work(self))
    }

    fn frames(&mut self, frames: Range<usize>, probe: &Probe) -> Fallible {
        let stream = self.stream.as_raw().cast();
        // The GPU is done with the surface objects of earlier calls. One of them goes for each new
        // one, with no wait.
        let mut spent = self.surfaces.len();
        for frame in frames {
            for first in (0..self.resources.len()).step_by(self.batch_len) {
                let batch = first..self.resources.len().min(first + self.batch_len);
                let count = batch.len() as u32;
                // SAFETY: `count` registered resources start at `first`.
                unsafe {
                    self.driver.cuGraphicsMapResources(
                        count,
                        self.resources[first..].as_mut_ptr(),
                        stream,
                    )?
                };
                for index in batch {
                    let resource = self.resources[index];
                    let stamp = probe.stamp(frame, index);
                    // SAFETY: the resource is of this kind, and has just been mapped.
                    unsafe {
                        match self.case.kind {
                            Kind::Buffer => self.fill_buffer(resource, stamp)?,
                            Kind::Texture => self.fill_texture(resource, stamp)?,
                        }
                    }
                    if spent > 0
                        && let Some(surface) = self.surfaces.pop_front()
                    {
                        spent -= 1;
                        // SAFETY: the oldest object is from an earlier call, whose work has
                        // finished.
                        unsafe { self.driver.cuSurfObjectDestroy(surface)? };
                    }
                }
                // SAFETY: these are the resources mapped above, and nothing more is queued on their
                // memory.
                unsafe {
                    self.driver.cuGraphicsUnmapResources(
                        count,
                        self.resources[first..].as_mut_ptr(),
                        stream,
                    )?
                };
            }
            // SAFETY: the objects were made for the case, and have just been unmapped.
            unsafe { probe.draw(frame, &self.objects) };
        }
        Ok(())
    }

    /// Launches the kernel on a buffer.
    ///
    /// # Safety
    /// `resource` is a mapped buffer of the case.
    unsafe fn fill_buffer(&self, resource: Handle, mut stamp: u32) -> Fallible {
        let mut address = 0;
        let mut bytes = 0;
        // SAFETY: both pointers are to live integers.
        unsafe {
            self.driver
                .cuGraphicsResourceGetMappedPointer_v2(&mut address, &mut bytes, resource)?
        };
        let mut len = (bytes / size_of::<u32>()) as u32;
        let mut arguments = [
            (&raw mut address).cast(),
            (&raw mut len).cast(),
            (&raw mut stamp).cast(),
        ];
        // SAFETY: these are `fill`'s parameters, and `len` is the mapping's length.
        unsafe { self.launch(LaunchConfig::for_len(self.case.len), &mut arguments) }
    }

    /// Launches the kernel on a texture. A map may give another array each time, so the surface
    /// object cannot be kept for the next.
    ///
    /// # Safety
    /// `resource` is a mapped texture of the case.
    unsafe fn fill_texture(&mut self, resource: Handle, mut stamp: u32) -> Fallible {
        let mut array = null_mut();
        let mut surface = 0;
        // SAFETY: the pointers are to live values, and the texture was registered for surfaces.
        unsafe {
            self.driver
                .cuGraphicsSubResourceGetMappedArray(&mut array, resource, 0, 0)?;
            self.driver
                .cuSurfObjectCreate(&mut surface, &ArrayResource::new(array))?;
        }
        self.surfaces.push_back(surface);
        let [mut width, mut height] = UHD.map(|side| side as u32);
        let mut arguments = [
            (&raw mut surface).cast(),
            (&raw mut width).cast(),
            (&raw mut height).cast(),
            (&raw mut stamp).cast(),
        ];
        // SAFETY: these are `fill_surface`'s parameters, and the size is the texture's.
        unsafe { self.launch(LaunchConfig::for_size(UHD), &mut arguments) }
    }

    /// Launches the case's kernel.
    ///
    /// # Safety
    /// `arguments` point to values that are valid for the case's kernel.
    unsafe fn launch(&self, config: LaunchConfig, arguments: &mut [Handle]) -> Fallible {
        let [columns, rows, _] = config.grid().map(|side| side as u32);
        let [x, y, _] = config.block().map(|side| side as u32);
        let kernel = self.kernel.as_raw().cast();
        let stream = self.stream.as_raw().cast();
        let arguments = arguments.as_mut_ptr();
        // SAFETY: `self` keeps the kernel and the stream alive, and the caller vouches for the
        // arguments.
        unsafe {
            self.driver.cuLaunchKernel(
                kernel,
                columns,
                rows,
                1,
                x,
                y,
                1,
                0,
                stream,
                arguments,
                null_mut(),
            )
        }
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
            raw.stream.synchronize()?;
            for &surface in &raw.surfaces {
                // SAFETY: the stream's work has finished, and the object is not used again.
                unsafe { raw.driver.cuSurfObjectDestroy(surface)? };
            }
            for &resource in &raw.resources {
                // SAFETY: the resource is registered, and is not used again.
                unsafe { raw.driver.cuGraphicsUnregisterResource(resource)? };
            }
            Ok(())
        });
        if let Err(error) = result {
            log::warn!("{error}");
        }
    }
}
