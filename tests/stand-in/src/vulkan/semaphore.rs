//! Semaphores that can be exported, which lavapipe lacks.
//!
//! Each is an ordinary semaphore of lavapipe's, together with a [`Payload`] that CUDA's import
//! shares. The payload says what has been signalled, and lavapipe's semaphore is kept in step.

use super::{ExportFile, call, find_in_chain};
use crate::external::FileId;
use crate::external::semaphore::Payload;
use ash::vk;
use std::fs::File;
use std::os::fd::FromRawFd;

/// A semaphore that can be exported.
pub struct ExportedSemaphore {
    pub payload: Payload,
    pub(super) file: ExportFile,
    device: vk::Device,
    handle: vk::Semaphore,
}

impl ExportedSemaphore {
    /// Brings lavapipe's semaphore to this value, if it is a timeline, so that Vulkan can see it.
    pub fn advance_timeline(&self, value: u64) {
        if !self.payload.is_timeline {
            return;
        }
        let info = vk::SemaphoreSignalInfo::default()
            .semaphore(self.handle)
            .value(value);
        // SAFETY: `self` is forgotten when the semaphore is destroyed, so both handles are alive.
        _ = unsafe { lavapipe!(PFN_vkSignalSemaphore)(self.device, &info) };
    }
}

/// # Safety
/// As Vulkan requires for this call.
pub unsafe extern "system" fn vkCreateSemaphore(
    device: vk::Device,
    info: *const vk::SemaphoreCreateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    semaphore: *mut vk::Semaphore,
) -> vk::Result {
    // SAFETY: the arguments are the caller's, with the request to export left out of the chain.
    call("vkCreateSemaphore", |state| unsafe {
        let create = lavapipe!(PFN_vkCreateSemaphore);
        let chain = (*info).p_next;
        if find_in_chain::<vk::ExportSemaphoreCreateInfo<'_>>(chain).is_none() {
            return create(device, info, allocator, semaphore).result();
        }

        let mut kind = match find_in_chain::<vk::SemaphoreTypeCreateInfo<'_>>(chain) {
            Some(kind) => *kind,
            None => vk::SemaphoreTypeCreateInfo::default(),
        };
        kind.p_next = std::ptr::null();
        let payload = Payload::new(kind.semaphore_type == vk::SemaphoreType::TIMELINE);
        if payload.is_timeline {
            payload.signal(kind.initial_value, Default::default());
        }
        let file = ExportFile::new()?;
        let ordinary = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
        create(device, &ordinary, allocator, semaphore).result()?;
        let exported = ExportedSemaphore {
            payload,
            file,
            device,
            handle: *semaphore,
        };
        state.vulkan.semaphores.insert(*semaphore, exported);
        Ok(())
    })
}

/// # Safety
/// As Vulkan requires for this call.
pub unsafe extern "system" fn vkDestroySemaphore(
    device: vk::Device,
    semaphore: vk::Semaphore,
    allocator: *const vk::AllocationCallbacks<'_>,
) {
    let vulkan = &mut crate::state::lock().vulkan;
    vulkan.semaphores.remove(&semaphore);
    vulkan.imported_semaphores.remove(&semaphore);
    // SAFETY: the arguments are the caller's.
    unsafe { lavapipe!(PFN_vkDestroySemaphore)(device, semaphore, allocator) };
}

/// # Safety
/// As Vulkan requires for this call.
pub unsafe extern "system" fn vkGetSemaphoreFd(
    _device: vk::Device,
    info: *const vk::SemaphoreGetFdInfoKHR<'_>,
    fd: *mut i32,
) -> vk::Result {
    // SAFETY: the caller vouches for both pointers.
    call("vkGetSemaphoreFdKHR", |state| unsafe {
        let exported = state.vulkan.semaphores.get(&(*info).semaphore);
        *fd = exported.ok_or(vk::Result::ERROR_UNKNOWN)?.file.export()?;
        Ok(())
    })
}

/// An imported semaphore serves only to end a [hang](super::hangs).
///
/// # Safety
/// As Vulkan requires for this call.
pub unsafe extern "system" fn vkImportSemaphoreFd(
    _device: vk::Device,
    info: *const vk::ImportSemaphoreFdInfoKHR<'_>,
) -> vk::Result {
    // SAFETY: the caller vouches for the pointer, and gives the descriptor up.
    call("vkImportSemaphoreFdKHR", |state| unsafe {
        let file = FileId::of(&File::from_raw_fd((*info).fd));
        let file = file.map_err(|_| vk::Result::ERROR_INVALID_EXTERNAL_HANDLE)?;
        state
            .vulkan
            .imported_semaphores
            .insert((*info).semaphore, file);
        Ok(())
    })
}

/// # Safety
/// As Vulkan requires for this call.
pub unsafe extern "system" fn vkSignalSemaphore(
    device: vk::Device,
    info: *const vk::SemaphoreSignalInfo<'_>,
) -> vk::Result {
    // SAFETY: the arguments are the caller's.
    call("vkSignalSemaphore", |state| unsafe {
        if let Some(exported) = state.vulkan.semaphores.get(&(*info).semaphore) {
            let after = state.timeline.finished.clone();
            exported.payload.signal((*info).value, after);
        }
        lavapipe!(PFN_vkSignalSemaphore)(device, info).result()
    })
}
