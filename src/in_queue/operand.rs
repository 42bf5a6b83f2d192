//! What a resource keeps for passes: the address or the handles by which a kernel reaches it, on
//! either route.

use super::Route;
use super::reading::{ViewFormat, sampler_info};
use super::renderer::{Connection, KernelDevice, Target, TargetImage};
use super::views::{ViewKey, ViewRequest, Views};
use crate::driver::UseTracker;
use crate::error::Result;
use crate::graphics::{LastingMemory, ObjectShape};
use crate::memory::Tracked;
use crate::sys::refuse_forked_child;
use crate::texture::{MipChain, ResourceDesc, ResourceKind, Sampler};
use crate::util::lock;
use std::sync::Mutex;

/// If an image has more views than this when a pass borrows it, they are all dropped.
const MAX_KEPT_VIEWS: usize = 64;

/// A resource, as an argument of launches.
///
/// A pass takes its arguments at once, and runs later. So what it lends must be valid without a
/// mapping, and from one mapping to the next.
pub(super) struct Operand {
    /// The tracker that each lent view, texture and surface points to. By it a launch finds an
    /// argument's resource, and a CUDA stream knows to refuse that argument.
    pub lent: Tracked,
    /// The owner of CUDA's texture and surface objects, on [`Route::HandOver`].
    pub descriptors: Tracked,
    /// The Vulkan views behind textures and surfaces on [`Route::InQueue`], if the device has that.
    views: Option<(KernelDevice, Mutex<Views>)>,
    pub shape: ObjectShape,
    target: Target,
    in_cuda: LastingMemory,
}

impl Operand {
    pub fn new(
        connection: &Connection,
        target: Target,
        shape: ObjectShape,
        in_cuda: LastingMemory,
    ) -> Self {
        let views =
            |device: &KernelDevice| (device.clone(), Mutex::new(Views::new(&device.vulkan)));
        Self {
            lent: Tracked::with_uses(UseTracker::of_a_pass(&connection.cuda)),
            descriptors: Tracked::new(&connection.cuda),
            views: connection.device.as_ref().map(views),
            shape,
            target,
            in_cuda,
        }
    }

    /// Drops its textures and surfaces if many have piled up, as under a sampler that changes every
    /// frame.
    pub fn trim(&mut self) {
        self.descriptors.trim_descriptors();
        self.retire_views_if_more_than(MAX_KEPT_VIEWS);
    }

    fn retire_views_if_more_than(&mut self, count: usize) {
        let Some((device, views)) = &self.views else {
            return;
        };
        let mut views = lock(views);
        if views.len() > count {
            device.retire(std::mem::replace(&mut *views, Views::new(&device.vulkan)));
        }
    }

    /// The address of a buffer.
    pub fn address(&self, route: Route) -> u64 {
        match (route, &self.target, self.in_cuda) {
            (Route::InQueue, &Target::Buffer(address), _) => address,
            (Route::HandOver, _, LastingMemory::Linear(address)) => address,
            _ => unreachable!("only a buffer is asked for its address"),
        }
    }

    /// The renderer's side of it, if it is an image.
    pub fn image(&self) -> Option<&dyn TargetImage> {
        match &self.target {
            Target::Image(image) => Some(&**image),
            Target::Buffer(_) => None,
        }
    }

    fn both_sides_of_image(&self) -> (&dyn TargetImage, MipChain) {
        match (self.image(), self.in_cuda) {
            (Some(image), LastingMemory::Image(chain)) => (image, chain),
            _ => unreachable!("only an image is asked for a texture or a surface"),
        }
    }

    /// The handle of a surface on one level of an image.
    pub fn surface(&self, route: Route, level: usize) -> Result<u64> {
        let (image, chain) = self.both_sides_of_image();
        let shape = chain.shape;
        self.shape.image().parts().level(shape.dimensions, level)?;
        let request = ViewRequest {
            key: ViewKey::Surface { level },
            shape,
            levels: level..level + 1,
            format: ViewFormat::of_surface(image.traits(), shape.format)?,
            sampler: None,
        };
        match route {
            Route::InQueue => self.view(image, &request),
            // SAFETY: the resource keeps the chain alive for as long as `self`, and made it to allow
            // surfaces.
            Route::HandOver => unsafe {
                let array = chain.level(self.descriptors.context(), level)?;
                self.descriptors.surface(array.0)
            },
        }
    }

    /// The handle of a texture on level 0 of an image, or on all levels if `sampler` has mip settings.
    pub fn texture(&self, route: Route, sampler: &Sampler) -> Result<u64> {
        let (image, chain) = self.both_sides_of_image();
        let shape = chain.shape;
        let has_all_levels = sampler.wants_mipmaps();
        let (kind, levels) = match has_all_levels {
            true => (ResourceKind::MipmappedArray, chain.levels),
            false => (ResourceKind::Array, 1),
        };
        let desc = sampler.to_raw(kind, shape.format, levels)?;
        let request = ViewRequest {
            key: ViewKey::Texture {
                desc: bytemuck::cast(desc),
                levels,
            },
            shape,
            levels: 0..levels,
            format: ViewFormat::of_texture(image.traits(), shape.format, &desc)?,
            sampler: Some(sampler_info(shape, &desc)?),
        };
        if route == Route::InQueue {
            return self.view(image, &request);
        }
        // SAFETY: the resource keeps the chain alive for as long as `self`, and none is empty.
        let memory = unsafe { ResourceDesc::of_chain(chain, has_all_levels, &self.descriptors)? };
        Ok(memory.texture(sampler)?.as_raw())
    }

    fn view(&self, image: &dyn TargetImage, request: &ViewRequest) -> Result<u64> {
        refuse_forked_child()?;
        let (_, views) = self.views.as_ref().expect("the device has this route");
        lock(views).handle(image, request)
    }
}

impl Drop for Operand {
    fn drop(&mut self) {
        self.retire_views_if_more_than(0);
    }
}
