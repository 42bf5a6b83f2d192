//! A Vulkan driver for the stand-in's GPU: Mesa's lavapipe, plus what sharing with CUDA needs.
//!
//! The Vulkan loader takes this library for a driver when it is given `vulkan_driver.json`. Being a
//! driver, it sits below the validation layer, which therefore checks the program as it would on a
//! real GPU. Most calls go straight to lavapipe, and those in [`entry`] come here first:
//!
//! - [`device`] claims the stand-in's UUID, and semaphores that can be exported.
//! - [`memory`] keeps exportable memory in a file, which CUDA's import maps too.
//! - [`semaphore`] shares a semaphore's state with CUDA's import of it.
//! - [`queue`] makes each queue a lane of the [timeline](crate::timeline), so that a hand-over with
//!   a wait missing is a violation every time, however the threads happen to run.
//! - [`kernels`] takes launches in a command buffer, as NVIDIA's driver does.
//! - [`hangs`] blocks the host behind a signal that a kernel fault has swallowed.

#[macro_use]
mod lavapipe;

mod device;
mod entry;
mod hangs;
mod kernels;
mod memory;
mod queue;
mod semaphore;

pub use memory::ImageShape;

use crate::external::FileId;
use crate::state::{self, State};
use ash::prelude::VkResult;
use ash::vk;
use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::os::fd::{FromRawFd, IntoRawFd};

/// What the driver remembers, beyond what lavapipe does.
#[derive(Default)]
pub struct Vulkan {
    /// The devices on which `VK_KHR_external_semaphore_fd` is enabled.
    devices_with_semaphores: HashSet<vk::Device>,
    pub memory: HashMap<vk::DeviceMemory, memory::ExportedMemory>,
    pub semaphores: HashMap<vk::Semaphore, semaphore::ExportedSemaphore>,
    /// The exported semaphore that each imported one is another name for.
    imported_semaphores: HashMap<vk::Semaphore, FileId>,
    pub hangs: hangs::Hangs,
    pub kernels: kernels::Kernels,
    /// The limits on allocations that a test has set, in place of lavapipe's.
    limits: Option<device::AllocationLimits>,
    /// The shape of each image that CUDA could map.
    image_shapes: HashMap<vk::Image, ImageShape>,
    /// The memory that each buffer and image is bound to, by the object's raw handle.
    bindings: HashMap<u64, vk::DeviceMemory>,
    /// The transfers to and from CUDA that each command buffer holds, in order.
    transfers: HashMap<vk::CommandBuffer, Vec<queue::Transfer>>,
}

impl Vulkan {
    pub fn exported_memory(&self, file: FileId) -> Option<&memory::ExportedMemory> {
        self.memory.values().find(|memory| memory.file.id == file)
    }

    pub fn exported_semaphore(&self, file: FileId) -> Option<&semaphore::ExportedSemaphore> {
        let mut semaphores = self.semaphores.values();
        semaphores.find(|semaphore| semaphore.file.id == file)
    }
}

/// Runs the body of a Vulkan call on the locked state, unless a test has planned its failure.
fn call(name: &'static str, body: impl FnOnce(&mut State) -> VkResult<()>) -> vk::Result {
    let state = &mut *state::lock_for(name);
    // A failure of "any call" counts CUDA's calls alone, as only those are in the crate's log.
    if crate::control::is_failure_planned_for(state, name)
        && let Some(code) = crate::control::injected_failure(state, name)
    {
        return vk::Result::from_raw(code as i32);
    }
    body(state).err().unwrap_or(vk::Result::SUCCESS)
}

/// The file in memory whose descriptors stand for one exported object.
struct ExportFile {
    file: File,
    id: FileId,
}

impl ExportFile {
    fn new() -> VkResult<Self> {
        // SAFETY: the name ends in NUL.
        let fd = unsafe { libc::memfd_create(c"stand-in export".as_ptr(), libc::MFD_CLOEXEC) };
        if fd < 0 {
            return Err(vk::Result::ERROR_TOO_MANY_OBJECTS);
        }
        // SAFETY: the descriptor is new, so nothing else owns it.
        let file = unsafe { File::from_raw_fd(fd) };
        let id = FileId::of(&file).map_err(|_| vk::Result::ERROR_UNKNOWN)?;
        Ok(Self { file, id })
    }

    /// Returns a new descriptor, which the caller must close.
    fn export(&self) -> VkResult<i32> {
        let duplicate = self.file.try_clone();
        let duplicate = duplicate.map_err(|_| vk::Result::ERROR_TOO_MANY_OBJECTS)?;
        Ok(duplicate.into_raw_fd())
    }
}

/// Finds the structure of type `T` in a `pNext` chain.
///
/// # Safety
/// `next` is null or the start of a valid chain.
unsafe fn find_in_chain<T: vk::TaggedStructure>(next: *const std::ffi::c_void) -> Option<*mut T> {
    let mut link = next.cast::<vk::BaseOutStructure<'_>>();
    // SAFETY: each structure of a chain starts with its type and the address of the next.
    while let Some(base) = unsafe { link.as_ref() } {
        if base.s_type == T::STRUCTURE_TYPE {
            return Some(link.cast_mut().cast());
        }
        link = base.p_next;
    }
    None
}

/// Makes a slice of one of Vulkan's arrays, whose pointer may be null if it is empty.
///
/// # Safety
/// `start` points to `count` values, which outlive the result.
unsafe fn slice<'a, T>(start: *const T, count: u32) -> &'a [T] {
    if count == 0 {
        return &[];
    }
    // SAFETY: the caller vouches for the values.
    unsafe { std::slice::from_raw_parts(start, count as usize) }
}
