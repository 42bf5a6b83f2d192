//! wgpu's part in a long-lived object, which may be the twin of one of the application's.

use super::gpu::Gpu;
use super::ordinary::{LevelLayout, Ordinary, copy_levels};
use super::sharing::SharingQueue;
use super::{WgpuObject, forget_discards, wgpu};
use crate::driver::Context;
use crate::error::Result;
use crate::graphics::Access;
use crate::shared::{CudaSync, RendererQueue};
use crate::sys::refuse_forked_child;
use crate::util::contain_panic;
use crate::vulkan::{ExportedObject, ExportedPair};
use std::sync::Arc;
use wgpu::{BufferUsages, TextureAspect};

/// wgpu's side of a long-lived object.
pub(super) struct LongLivedObject {
    pub shared: WgpuObject,
    /// wgpu does not know that the crate's barriers use this, so it is held here too.
    pub exported: Arc<ExportedObject>,
    /// The application's object, if this one is only its twin.
    pub original: Option<Original>,
}

/// An object of the application's, and its copies to and from a shared twin.
pub(super) struct Original {
    ordinary: Ordinary,
    /// The buffer that the copies of a texture go through, if its twin has another format.
    relay: Option<wgpu::Buffer>,
}

impl Original {
    pub fn new(gpu: &Gpu, ordinary: Ordinary) -> Result<Self> {
        let mut relay = None;
        if ordinary.differs_from_its_twin() {
            let usage = BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
            relay = Some(ordinary.buffer_for_contents(gpu, usage)?);
        }
        Ok(Self { ordinary, relay })
    }

    fn copy_to_twin(&self, encoder: &mut wgpu::CommandEncoder, twin: &WgpuObject) {
        let original = (&self.ordinary.object, self.ordinary.aspect);
        self.copy(encoder, original, twin);
    }

    fn copy_from_twin(
        &self,
        gpu: &Gpu,
        encoder: &mut wgpu::CommandEncoder,
        twin: &WgpuObject,
    ) -> Result<()> {
        let original = &self.ordinary.object;
        match (
            self.ordinary.depth_writer(gpu)?,
            twin.texture().zip(original.texture()),
        ) {
            (Some(writer), Some((floats, depth))) => writer.write(gpu, encoder, floats, depth),
            _ => self.copy(encoder, (twin, TextureAspect::All), original),
        }
        Ok(())
    }

    /// Records a copy in either direction.
    fn copy(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        (source, aspect): (&WgpuObject, TextureAspect),
        target: &WgpuObject,
    ) {
        if let Some((source, target)) = source.buffer().zip(target.buffer()) {
            encoder.copy_buffer_to_buffer(source, 0, target, 0, source.size());
        }
        let (Some(source), Some(target), Some((_, image))) =
            (source.texture(), target.texture(), self.ordinary.image())
        else {
            return;
        };
        let Some(relay) = &self.relay else {
            return copy_levels(encoder, source, target, source.mip_level_count());
        };
        for level in LevelLayout::all_of(image) {
            let source = level.in_texture(source, aspect);
            let target = level.in_texture(target, TextureAspect::All);
            encoder.copy_texture_to_buffer(source, level.in_buffer(relay), level.size);
            encoder.copy_buffer_to_texture(level.in_buffer(relay), target, level.size);
        }
    }
}

impl RendererQueue for SharingQueue {
    type Object = LongLivedObject;
    type Semaphores = ExportedPair;

    fn new_semaphores(&self, cuda: &Context) -> Result<Option<(ExportedPair, CudaSync)>> {
        ExportedPair::shared_with(&self.vulkan, cuda)
    }

    fn check_access(&self, object: &LongLivedObject, access: Access) -> Result<()> {
        match &object.original {
            Some(original) => original.ordinary.check_access(access),
            None => Ok(()),
        }
    }

    unsafe fn release<'a>(
        &self,
        objects: impl Iterator<Item = (&'a LongLivedObject, Access)> + Clone,
        semaphores: Option<&ExportedPair>,
    ) -> Result<()> {
        let to_copy = objects.clone().filter_map(|(object, access)| {
            let original = object.original.as_ref()?;
            (access != Access::WriteDiscard).then_some((original, &object.shared))
        });
        let textures = objects
            .clone()
            .filter_map(|(object, _)| object.shared.texture());
        if to_copy.clone().next().is_some() {
            let copies = self.gpu.encode(|encoder| {
                to_copy.for_each(|(original, twin)| original.copy_to_twin(encoder, twin));
                Ok(())
            })?;
            self.gpu.submit_copies([copies])?;
        }
        let handles = objects.map(|(object, _)| object.exported.object);
        // SAFETY: objects and semaphores are retired and not dropped, and the caller vouches for the
        // semaphore's state.
        unsafe { self.release_objects(handles, textures, semaphores.map(|pair| pair.to_cuda.raw)) }
    }

    unsafe fn acquire<'a>(
        &self,
        objects: impl Iterator<Item = &'a LongLivedObject>,
        semaphores: Option<&ExportedPair>,
    ) -> Result<()> {
        let handles = objects.map(|object| {
            if let Some(texture) = object.shared.texture() {
                // SAFETY: the texture was zeroed when it was made.
                unsafe { forget_discards(texture) };
            }
            object.exported.object
        });
        // SAFETY: as in `release`, and the caller vouches for the signal.
        unsafe { self.acquire_objects(handles, semaphores.map(|pair| pair.to_renderer.raw)) }
    }

    fn publish<'a>(&self, objects: impl Iterator<Item = &'a LongLivedObject>) -> Result<()> {
        let twins = objects.filter_map(|object| Some((object.original.as_ref()?, &object.shared)));
        let mut twins = twins.peekable();
        if twins.peek().is_none() {
            return Ok(());
        }
        let copies = self.gpu.encode(|encoder| {
            twins.try_for_each(|(original, twin)| original.copy_from_twin(&self.gpu, encoder, twin))
        })?;
        self.gpu.submit_copies([copies])
    }

    fn retire(&self, garbage: impl Send + 'static) {
        if refuse_forked_child().is_err() {
            return std::mem::forget(garbage);
        }
        // wgpu runs this in a later submission or poll, or at the latest as its queue is dropped.
        contain_panic(|| self.gpu.queue.on_submitted_work_done(|| drop(garbage)));
    }
}
