//! NVIDIA's extensions for kernels in a command buffer. No kernel runs, but each launch is checked
//! and traced.

use super::queue::Holder;
use super::{call, slice};
use crate::abi::write_text;
use crate::module::parameter_sizes;
use crate::state::{State, violation};
use ash::vk::{self, Handle};
use std::collections::{HashMap, HashSet};
use std::ffi::CStr;

/// The revision of `VK_NVX_binary_import` that driver 580 has.
const USUAL_REVISION: u32 = 2;
/// Handles start here, so that they are not taken for a kernel's small integers.
const FIRST_HANDLE: u64 = 0x4000_0000;

/// What the driver remembers of these extensions.
#[derive(Default)]
pub struct Kernels {
    /// The devices on which they are enabled.
    pub devices: HashSet<vk::Device>,
    /// The revision that a test has set.
    revision: Option<u32>,
    handles_made: u64,
    /// The PTX of each module.
    pub modules: HashMap<vk::CuModuleNVX, String>,
    pub functions: HashMap<vk::CuFunctionNVX, Function>,
    /// The image of each view.
    views: HashMap<vk::ImageView, vk::Image>,
    /// The view behind each handle that has been given to a kernel.
    pub view_handles: HashMap<u64, vk::ImageView>,
    /// The buffer at each address that has been given out.
    addresses: HashMap<u64, vk::Buffer>,
    pub recorded: HashMap<vk::CommandBuffer, Vec<Command>>,
    /// The names of the commands that have been submitted.
    trace: Vec<String>,
}

pub struct Function {
    name: String,
    parameter_sizes: Vec<usize>,
}

/// A command that the trace shows.
#[derive(Clone)]
pub enum Command {
    /// A launch, with those of its arguments that may be an address or a handle.
    Launch(vk::CuFunctionNVX, Vec<u64>),
    /// A barrier for all memory. It may lead to kernels, from them, or both.
    Barrier(&'static str),
}

impl Kernels {
    pub fn revision(&self) -> u32 {
        self.revision.unwrap_or(USUAL_REVISION)
    }

    fn new_handle(&mut self) -> u64 {
        self.handles_made += 1;
        FIRST_HANDLE + self.handles_made
    }

    /// Notes a barrier for all memory, if it has to do with kernels.
    pub fn note_barrier(
        &mut self,
        commands: vk::CommandBuffer,
        from: vk::PipelineStageFlags,
        to: vk::PipelineStageFlags,
    ) {
        const KERNELS: vk::PipelineStageFlags = vk::PipelineStageFlags::COMPUTE_SHADER;
        const ALL: vk::PipelineStageFlags = vk::PipelineStageFlags::ALL_COMMANDS;
        let name = match (from, to) {
            (ALL, KERNELS) => "[",
            (KERNELS, KERNELS) => "|",
            (KERNELS, ALL) => "]",
            _ => return,
        };
        let recorded = self.recorded.entry(commands).or_default();
        recorded.push(Command::Barrier(name));
    }
}

impl State {
    /// Checks and traces the commands of a command buffer that is being submitted.
    pub(super) fn submit_kernels(&mut self, commands: vk::CommandBuffer) {
        let recorded = self.vulkan.kernels.recorded.get(&commands).cloned();
        for command in recorded.unwrap_or_default() {
            let name = match command {
                Command::Barrier(name) => name.into(),
                Command::Launch(function, words) => {
                    words.into_iter().for_each(|it| self.check_argument(it));
                    let Some(function) = self.vulkan.kernels.functions.get(&function) else {
                        return violation("a kernel was destroyed before its launch was submitted");
                    };
                    function.name.clone()
                }
            };
            self.vulkan.kernels.trace.push(name);
        }
    }

    /// Checks that the queue can reach the memory behind an argument, if there is any.
    fn check_argument(&self, word: u64) {
        let kernels = &self.vulkan.kernels;
        if self.block_at(word as usize).is_some() || self.objects.0.contains_key(&(word as usize)) {
            return violation("a kernel in the queue is given CUDA's address or object");
        }
        let image = || kernels.views.get(kernels.view_handles.get(&word)?);
        let buffer = kernels.addresses.get(&word).map(|it| it.as_raw());
        let Some(object) = buffer.or_else(|| image().map(|it| it.as_raw())) else {
            if (FIRST_HANDLE..=FIRST_HANDLE + kernels.handles_made).contains(&word) {
                violation("a kernel in the queue is given a view that has been destroyed");
            }
            return;
        };
        let memory = self.vulkan.bindings.get(&object);
        let exported = memory.and_then(|it| self.vulkan.memory.get(it));
        if exported.is_some_and(|it| matches!(it.holder, Holder::Cuda { .. })) {
            violation("a kernel in the queue uses memory that CUDA holds");
        }
    }
}

/// Makes later devices offer this revision of `VK_NVX_binary_import`.
#[unsafe(no_mangle)]
extern "C" fn stand_in_set_binary_import_revision(revision: u32) {
    crate::state::lock().vulkan.kernels.revision = Some(revision);
}

/// Lists the kernels that have been submitted, and forgets them. `[` and `]` are the barriers around a
/// run of them, and `|` is one between two.
///
/// # Safety
/// `text` has room for `capacity` bytes.
#[unsafe(no_mangle)]
unsafe extern "C" fn stand_in_take_queue_trace(text: *mut u8, capacity: usize) {
    let trace = std::mem::take(&mut crate::state::lock().vulkan.kernels.trace);
    // SAFETY: the caller vouches for the room.
    unsafe { write_text(&trace.join(" "), text, capacity) };
}

/// # Safety
/// As Vulkan requires for this call.
pub unsafe extern "system" fn vkCreateCuModuleNVX(
    _device: vk::Device,
    info: *const vk::CuModuleCreateInfoNVX<'_>,
    _allocator: *const vk::AllocationCallbacks<'_>,
    module: *mut vk::CuModuleNVX,
) -> vk::Result {
    // SAFETY: the caller vouches for the pointers.
    call("vkCreateCuModuleNVX", |state| unsafe {
        let data = slice((*info).p_data.cast::<u8>(), (*info).data_size as u32);
        let ptx = CStr::from_bytes_with_nul(data).ok();
        let ptx = ptx.and_then(|it| it.to_str().ok().filter(|it| it.is_ascii()));
        let ptx = ptx.ok_or(vk::Result::ERROR_INITIALIZATION_FAILED)?;
        let kernels = &mut state.vulkan.kernels;
        *module = vk::CuModuleNVX::from_raw(kernels.new_handle());
        kernels.modules.insert(*module, ptx.into());
        Ok(())
    })
}

/// # Safety
/// As Vulkan requires for this call.
pub unsafe extern "system" fn vkCreateCuFunctionNVX(
    _device: vk::Device,
    info: *const vk::CuFunctionCreateInfoNVX<'_>,
    _allocator: *const vk::AllocationCallbacks<'_>,
    function: *mut vk::CuFunctionNVX,
) -> vk::Result {
    // SAFETY: the caller vouches for the pointers.
    call("vkCreateCuFunctionNVX", |state| unsafe {
        let name = CStr::from_ptr((*info).p_name);
        let kernels = &mut state.vulkan.kernels;
        let ptx = kernels.modules.get(&(*info).module);
        let sizes = ptx.and_then(|ptx| parameter_sizes(ptx, name));
        let found = Function {
            name: name.to_string_lossy().into(),
            parameter_sizes: sizes.ok_or(vk::Result::ERROR_INITIALIZATION_FAILED)?,
        };
        *function = vk::CuFunctionNVX::from_raw(kernels.new_handle());
        kernels.functions.insert(*function, found);
        Ok(())
    })
}

/// # Safety
/// As Vulkan requires for this call.
pub unsafe extern "system" fn vkDestroyCuModuleNVX(
    _device: vk::Device,
    module: vk::CuModuleNVX,
    _allocator: *const vk::AllocationCallbacks<'_>,
) {
    crate::state::lock().vulkan.kernels.modules.remove(&module);
}

/// # Safety
/// As Vulkan requires for this call.
pub unsafe extern "system" fn vkDestroyCuFunctionNVX(
    _device: vk::Device,
    function: vk::CuFunctionNVX,
    _allocator: *const vk::AllocationCallbacks<'_>,
) {
    let kernels = &mut crate::state::lock().vulkan.kernels;
    kernels.functions.remove(&function);
}

/// # Safety
/// As Vulkan requires for this call.
pub unsafe extern "system" fn vkCmdCuLaunchKernelNVX(
    commands: vk::CommandBuffer,
    info: *const vk::CuLaunchInfoNVX<'_>,
) {
    let kernels = &mut crate::state::lock_for("vkCmdCuLaunchKernelNVX")
        .vulkan
        .kernels;
    // SAFETY: the caller vouches for the structure and its array.
    let (info, pointers) = unsafe { (&*info, slice((*info).p_params, (*info).param_count as u32)) };
    let function = kernels.functions.get(&info.function);
    let Some(function) = function.filter(|it| it.parameter_sizes.len() == pointers.len()) else {
        return violation("the launch does not fit a live kernel");
    };
    let words = std::iter::zip(pointers, &function.parameter_sizes)
        .filter(|(_, size)| **size == size_of::<u64>())
        // SAFETY: each pointer leads to a value of its parameter's size.
        .map(|(pointer, _)| unsafe { pointer.cast::<u64>().read_unaligned() });
    let launch = Command::Launch(info.function, words.collect());
    kernels.recorded.entry(commands).or_default().push(launch);
}

/// # Safety
/// As Vulkan requires for this call.
pub unsafe extern "system" fn vkGetImageViewHandleNVX(
    _device: vk::Device,
    info: *const vk::ImageViewHandleInfoNVX<'_>,
) -> u32 {
    let kernels = &mut crate::state::lock().vulkan.kernels;
    let handle = kernels.new_handle();
    // SAFETY: the caller vouches for the pointer.
    let view = unsafe { (*info).image_view };
    kernels.view_handles.insert(handle, view);
    handle as u32
}

/// # Safety
/// As Vulkan requires for this call.
pub unsafe extern "system" fn vkCreateImageView(
    device: vk::Device,
    info: *const vk::ImageViewCreateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    view: *mut vk::ImageView,
) -> vk::Result {
    // SAFETY: the arguments are the caller's.
    call("vkCreateImageView", |state| unsafe {
        lavapipe!(PFN_vkCreateImageView)(device, info, allocator, view).result()?;
        state.vulkan.kernels.views.insert(*view, (*info).image);
        Ok(())
    })
}

/// # Safety
/// As Vulkan requires for this call.
pub unsafe extern "system" fn vkDestroyImageView(
    device: vk::Device,
    view: vk::ImageView,
    allocator: *const vk::AllocationCallbacks<'_>,
) {
    let kernels = &mut crate::state::lock().vulkan.kernels;
    kernels.views.remove(&view);
    kernels.view_handles.retain(|_, it| *it != view);
    // SAFETY: the arguments are the caller's.
    unsafe { lavapipe!(PFN_vkDestroyImageView)(device, view, allocator) };
}

/// # Safety
/// As Vulkan requires for this call.
pub unsafe extern "system" fn vkGetBufferDeviceAddress(
    device: vk::Device,
    info: *const vk::BufferDeviceAddressInfo<'_>,
) -> vk::DeviceAddress {
    // SAFETY: the arguments are the caller's.
    unsafe {
        let address = lavapipe!(PFN_vkGetBufferDeviceAddress)(device, info);
        let kernels = &mut crate::state::lock().vulkan.kernels;
        kernels.addresses.insert(address, (*info).buffer);
        address
    }
}
