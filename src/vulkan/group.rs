//! Vulkan's side of the shared objects that change hands together.

use super::create::Users;
use super::device::VulkanDevice;
use super::semaphore::{ExportedPair, SemaphoreKind};
use super::{ExportedObject, VulkanObject};
use crate::driver::Context;
use crate::error::Result;
use crate::shared::{CudaSync, ObjectDesc, SharedGroup};
use std::sync::Arc;

/// Exported objects, and the semaphores that order their hand-overs. A ring has one for each slot.
///
/// Its holder drops it only when the device has finished with it.
pub(crate) struct ExportedGroup {
    pub objects: Vec<Arc<ExportedObject>>,
    /// `None` if the device cannot export semaphores.
    pub semaphores: Option<ExportedPair>,
}

impl ExportedGroup {
    /// Makes `count` groups of the same objects, with unspecified contents. `cuda` is on the same
    /// GPU.
    pub fn allocate(
        vulkan: &Arc<VulkanDevice>,
        cuda: &Context,
        descs: &[ObjectDesc],
        count: usize,
        semaphores: SemaphoreKind,
    ) -> Result<Vec<Self>> {
        vulkan.check_allocation_count(count.saturating_mul(descs.len()))?;
        (0..count)
            .map(|_| Self::new(vulkan, cuda, descs, semaphores))
            .collect()
    }

    fn new(
        vulkan: &Arc<VulkanDevice>,
        cuda: &Context,
        descs: &[ObjectDesc],
        semaphores: SemaphoreKind,
    ) -> Result<Self> {
        let objects = descs
            .iter()
            .map(|&desc| ExportedObject::new(vulkan, cuda, desc, Users::Renderer).map(Arc::new));
        let objects = objects.collect::<Result<_>>()?;
        Ok(Self {
            objects,
            semaphores: ExportedPair::new(vulkan, semaphores)?,
        })
    }

    pub fn handles(&self) -> Vec<VulkanObject> {
        self.objects
            .iter()
            .map(|exported| exported.object)
            .collect()
    }

    /// The semaphore that the renderer waits for, if there is one and CUDA has signalled it.
    pub fn semaphore_to_wait_for(&self, is_signalled: bool) -> Option<ash::vk::Semaphore> {
        let pair = self.semaphores.as_ref()?;
        is_signalled.then_some(pair.to_renderer.raw)
    }

    /// The semaphore that the renderer signals, if there is one.
    pub fn semaphore_to_signal(&self) -> Option<ash::vk::Semaphore> {
        Some(self.semaphores.as_ref()?.to_cuda.raw)
    }

    /// Makes CUDA's side of the group. `cuda` is on the same GPU.
    pub fn import(&self, cuda: &Context) -> Result<SharedGroup> {
        let sync = match &self.semaphores {
            Some(pair) => pair.import_into(cuda)?,
            None => CudaSync::Host,
        };
        let objects = self
            .objects
            .iter()
            .map(|exported| exported.import(cuda).map(Arc::new));
        Ok(SharedGroup {
            objects: objects.collect::<Result<_>>()?,
            sync,
        })
    }

    /// Does [`import`](Self::import) for each group.
    pub fn import_all(groups: &[Self], cuda: &Context) -> Result<Vec<SharedGroup>> {
        groups.iter().map(|group| group.import(cuda)).collect()
    }
}
