//! A Vulkan device without a window, on a GPU that CUDA can use too.

use std::{ptr, slice};

use ash::vk;
use bytemuck::Pod;
use cuda_interop::VulkanInterop;

use crate::Fallible;

/// A Vulkan device and its link to CUDA. Drop each ring, and each object made on the device, before
/// this. The fields drop from the top, each before those that it needs.
pub struct Vulkan {
    pub interop: VulkanInterop,
    pub device: OwnedDevice,
    pub instance: OwnedInstance,
    pub physical_device: vk::PhysicalDevice,
    pub queue_family: u32,
    /// The one queue. The interop submits to it too, so use it and the Vulkan ends of rings from
    /// one thread at a time.
    pub queue: vk::Queue,
}

impl Vulkan {
    /// Opens a Vulkan 1.2 device with timeline semaphores and one graphics queue, which runs kernels if
    /// the GPU can.
    pub fn new() -> Fallible<Self> {
        Self::open(true)
    }

    /// Like `new`, without the extensions for kernels in the queue.
    pub fn without_kernels() -> Fallible<Self> {
        Self::open(false)
    }

    fn open(wants_kernels: bool) -> Fallible<Self> {
        let instance = OwnedInstance::new()?;
        let physical_device = instance.cuda_capable_device()?;
        // SAFETY: the physical device is this instance's.
        let families =
            unsafe { instance.get_physical_device_queue_family_properties(physical_device) };
        let graphics = families
            .iter()
            .position(|family| family.queue_flags.contains(vk::QueueFlags::GRAPHICS));
        let queue_family = graphics.ok_or("the GPU has no graphics queue")? as u32;

        let queues = [vk::DeviceQueueCreateInfo::default()
            .queue_family_index(queue_family)
            .queue_priorities(&[1.0])];
        let for_kernels = match wants_kernels {
            // SAFETY: the physical device is this instance's.
            true => unsafe { VulkanInterop::in_queue_extensions(&instance, physical_device) },
            false => &[],
        };
        let extensions: Vec<_> = VulkanInterop::DEVICE_EXTENSIONS
            .iter()
            .chain(for_kernels)
            .map(|name| name.as_ptr())
            .collect();
        let mut features = vk::PhysicalDeviceVulkan12Features::default()
            .timeline_semaphore(true)
            .buffer_device_address(!for_kernels.is_empty());
        let info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&extensions)
            .push_next(&mut features);
        // SAFETY: the names are static C strings, and the instance is dropped after the device.
        let device = unsafe { instance.create_device(physical_device, &info, None) }
            .map(OwnedDevice)
            .map_err(|error| format!("cannot open the Vulkan device: {error}"))?;
        // SAFETY: the device was made with this queue.
        let queue = unsafe { device.get_device_queue(queue_family, 0) };
        // SAFETY: the handles belong together, the extensions are enabled, and the interop is
        // dropped first.
        let interop = unsafe {
            VulkanInterop::new(&instance, physical_device, &device, queue_family, queue)?
        };
        Ok(Self {
            interop,
            device,
            instance,
            physical_device,
            queue_family,
            queue,
        })
    }

    /// Submits the commands that `record` records, and waits for them. The host can then read what
    /// they wrote.
    pub fn run(&self, record: impl FnOnce(vk::CommandBuffer)) -> Fallible {
        let device = &self.device;
        let info = vk::CommandPoolCreateInfo::default().queue_family_index(self.queue_family);
        // SAFETY: the family is the device's.
        let handle = unsafe { device.create_command_pool(&info, None)? };
        let pool = CommandPool { device, handle };
        let info = vk::CommandBufferAllocateInfo::default()
            .command_pool(pool.handle)
            .command_buffer_count(1);
        let to_host = vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
            .dst_access_mask(vk::AccessFlags::HOST_READ);
        // SAFETY: the command buffer is new, is used by this call alone, and has run before its
        // pool is destroyed.
        unsafe {
            let commands = device.allocate_command_buffers(&info)?[0];
            device.begin_command_buffer(commands, &vk::CommandBufferBeginInfo::default())?;
            record(commands);
            device.cmd_pipeline_barrier(
                commands,
                vk::PipelineStageFlags::ALL_COMMANDS,
                vk::PipelineStageFlags::HOST,
                vk::DependencyFlags::empty(),
                &[to_host],
                &[],
                &[],
            );
            device.end_command_buffer(commands)?;
            let submit = vk::SubmitInfo::default().command_buffers(slice::from_ref(&commands));
            device.queue_submit(self.queue, &[submit], vk::Fence::null())?;
            Ok(device.queue_wait_idle(self.queue)?)
        }
    }

    /// The first memory type that has its bit set in `allowed`, and has the `wanted` properties.
    pub fn memory_type(&self, allowed: u32, wanted: vk::MemoryPropertyFlags) -> Fallible<u32> {
        // SAFETY: the physical device is this instance's.
        let memory = unsafe {
            self.instance
                .get_physical_device_memory_properties(self.physical_device)
        };
        (0..memory.memory_type_count)
            .find(|&i| {
                allowed & (1 << i) != 0
                    && memory.memory_types[i as usize]
                        .property_flags
                        .contains(wanted)
            })
            .ok_or_else(|| format!("the GPU has no suitable memory that is {wanted:?}").into())
    }

    /// Makes an image in memory of its own, and brings it to `layout` with unspecified contents.
    pub fn image(
        &self,
        info: &vk::ImageCreateInfo<'_>,
        layout: vk::ImageLayout,
    ) -> Fallible<Image> {
        let device = &*self.device;
        // SAFETY: the memory meets the image's requirements, and `run` waits for the barrier.
        unsafe {
            let mut image = Image {
                device: device.clone(),
                handle: device.create_image(info, None)?,
                memory: vk::DeviceMemory::null(),
            };
            let needs = device.get_image_memory_requirements(image.handle);
            let local = vk::MemoryPropertyFlags::DEVICE_LOCAL;
            let info = vk::MemoryAllocateInfo::default()
                .allocation_size(needs.size)
                .memory_type_index(self.memory_type(needs.memory_type_bits, local)?);
            image.memory = device.allocate_memory(&info, None)?;
            device.bind_image_memory(image.handle, image.memory, 0)?;
            self.change_layout(image.handle, vk::ImageLayout::UNDEFINED, layout)?;
            Ok(image)
        }
    }

    /// Changes the layout of a whole colour image, and waits for that.
    ///
    /// # Safety
    /// The image is of this device, and `from` is its layout or `UNDEFINED`.
    pub unsafe fn change_layout(
        &self,
        image: vk::Image,
        from: vk::ImageLayout,
        to: vk::ImageLayout,
    ) -> Fallible {
        let all_of_it = vk::ImageSubresourceRange::default()
            .aspect_mask(vk::ImageAspectFlags::COLOR)
            .level_count(vk::REMAINING_MIP_LEVELS)
            .layer_count(vk::REMAINING_ARRAY_LAYERS);
        let barrier = [vk::ImageMemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
            .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE)
            .old_layout(from)
            .new_layout(to)
            .image(image)
            .subresource_range(all_of_it)];
        let all = vk::PipelineStageFlags::ALL_COMMANDS;
        // SAFETY: the caller vouches for the image.
        self.run(|commands| unsafe {
            let flags = vk::DependencyFlags::empty();
            self.device
                .cmd_pipeline_barrier(commands, all, all, flags, &[], &[], &barrier)
        })
    }

    /// A zeroed buffer to copy to or from.
    pub fn host_buffer(&self, bytes: usize) -> Fallible<HostBuffer<'_>> {
        assert!(bytes > 0, "Vulkan has no empty buffers");
        let device = &*self.device;
        let usage = vk::BufferUsageFlags::TRANSFER_SRC | vk::BufferUsageFlags::TRANSFER_DST;
        let info = vk::BufferCreateInfo::default()
            .size(bytes as u64)
            .usage(usage);
        let visible =
            vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
        // SAFETY: the memory meets the buffer's requirements, so its mapping holds at least
        // `bytes`.
        unsafe {
            let handle = device.create_buffer(&info, None)?;
            let mut buffer = HostBuffer {
                device,
                handle,
                memory: vk::DeviceMemory::null(),
                data: ptr::null_mut(),
                bytes,
            };
            let needs = device.get_buffer_memory_requirements(handle);
            // Uncached memory is very slow to read.
            let kind = self
                .memory_type(
                    needs.memory_type_bits,
                    visible | vk::MemoryPropertyFlags::HOST_CACHED,
                )
                .or_else(|_| self.memory_type(needs.memory_type_bits, visible))?;
            let info = vk::MemoryAllocateInfo::default()
                .allocation_size(needs.size)
                .memory_type_index(kind);
            buffer.memory = device.allocate_memory(&info, None)?;
            device.bind_buffer_memory(handle, buffer.memory, 0)?;
            buffer.data = device
                .map_memory(
                    buffer.memory,
                    0,
                    vk::WHOLE_SIZE,
                    vk::MemoryMapFlags::empty(),
                )?
                .cast();
            buffer.data.write_bytes(0, bytes);
            Ok(buffer)
        }
    }
}

/// The region of a copy between a whole 2D colour image and a buffer without padding.
pub fn whole_image([width, height]: [usize; 2]) -> vk::BufferImageCopy {
    let layers = vk::ImageSubresourceLayers::default()
        .aspect_mask(vk::ImageAspectFlags::COLOR)
        .layer_count(1);
    let extent = vk::Extent3D {
        width: width as u32,
        height: height as u32,
        depth: 1,
    };
    vk::BufferImageCopy::default()
        .image_subresource(layers)
        .image_extent(extent)
}

/// A buffer that the host can read and write while no command uses it, as between calls of
/// `Vulkan::run`.
pub struct HostBuffer<'a> {
    device: &'a ash::Device,
    handle: vk::Buffer,
    memory: vk::DeviceMemory,
    data: *mut u8,
    bytes: usize,
}

impl HostBuffer<'_> {
    pub fn handle(&self) -> vk::Buffer {
        self.handle
    }

    /// The whole values that the buffer holds.
    pub fn read<T: Pod>(&self) -> Vec<T> {
        let mut values = vec![T::zeroed(); self.bytes / size_of::<T>()];
        // SAFETY: the mapping is initialised, and at least as long as `values`.
        let source = unsafe { slice::from_raw_parts(self.data, size_of_val(values.as_slice())) };
        bytemuck::cast_slice_mut(&mut values).copy_from_slice(source);
        values
    }

    /// Overwrites the start of the buffer. Panics if `values` do not fit.
    pub fn write<T: Pod>(&mut self, values: &[T]) {
        // SAFETY: the mapping is initialised and `bytes` long, and `&mut self` excludes other uses
        // by the host.
        let target = unsafe { slice::from_raw_parts_mut(self.data, self.bytes) };
        target[..size_of_val(values)].copy_from_slice(bytemuck::cast_slice(values));
    }
}

impl Drop for HostBuffer<'_> {
    fn drop(&mut self) {
        // SAFETY: this owns both handles, and null memory is allowed.
        unsafe {
            self.device.destroy_buffer(self.handle, None);
            self.device.free_memory(self.memory, None);
        }
    }
}

/// An image and its memory. Drop it after the work on it, and before its device.
pub struct Image {
    device: ash::Device,
    pub handle: vk::Image,
    memory: vk::DeviceMemory,
}

impl Drop for Image {
    fn drop(&mut self) {
        // SAFETY: this owns both handles, and null memory is allowed.
        unsafe {
            self.device.destroy_image(self.handle, None);
            self.device.free_memory(self.memory, None);
        }
    }
}

/// A command pool that is destroyed on drop, also when a call fails early.
struct CommandPool<'a> {
    device: &'a ash::Device,
    handle: vk::CommandPool,
}

impl Drop for CommandPool<'_> {
    fn drop(&mut self) {
        // SAFETY: its commands have run, or were never submitted.
        unsafe { self.device.destroy_command_pool(self.handle, None) };
    }
}

/// An instance that is destroyed on drop.
pub struct OwnedInstance {
    instance: ash::Instance,
    /// The Vulkan loader, which stays loaded for as long as this lives.
    _entry: ash::Entry,
}

impl OwnedInstance {
    /// A Vulkan 1.2 instance without extensions.
    pub fn new() -> Fallible<Self> {
        // SAFETY: the system's Vulkan loader asks nothing of whoever loads it.
        let entry = unsafe { ash::Entry::load() }
            .map_err(|error| format!("cannot load Vulkan: {error}"))?;
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_2);
        let info = vk::InstanceCreateInfo::default().application_info(&application);
        // SAFETY: the entry is kept for as long as the instance.
        let instance = unsafe { entry.create_instance(&info, None) }
            .map_err(|error| format!("cannot start Vulkan: {error}"))?;
        Ok(Self {
            instance,
            _entry: entry,
        })
    }

    fn cuda_capable_device(&self) -> Fallible<vk::PhysicalDevice> {
        let mut why = "Vulkan lists no device".to_owned();
        // SAFETY: the instance is alive.
        let devices = unsafe { self.enumerate_physical_devices() };
        for device in devices.map_err(|error| format!("cannot list the Vulkan devices: {error}"))? {
            // SAFETY: the device is this instance's, whose version is above 1.1.
            match unsafe { VulkanInterop::cuda_device(self, device) } {
                Ok(_) => return Ok(device),
                Err(error) => why = error.to_string(),
            }
        }
        Err(format!("no GPU has both Vulkan and CUDA: {why}").into())
    }
}

impl std::ops::Deref for OwnedInstance {
    type Target = ash::Instance;

    fn deref(&self) -> &ash::Instance {
        &self.instance
    }
}

impl Drop for OwnedInstance {
    fn drop(&mut self) {
        // SAFETY: its devices are dropped before it.
        unsafe { self.instance.destroy_instance(None) };
    }
}

/// A device that is destroyed on drop, once it is idle.
pub struct OwnedDevice(ash::Device);

impl std::ops::Deref for OwnedDevice {
    type Target = ash::Device;

    fn deref(&self) -> &ash::Device {
        &self.0
    }
}

impl Drop for OwnedDevice {
    fn drop(&mut self) {
        // SAFETY: what was made on the device is dropped before it, and the wait ends its work.
        unsafe {
            if let Err(error) = self.0.device_wait_idle() {
                log::warn!("the Vulkan device did not finish its work: {error}");
            }
            self.0.destroy_device(None);
        }
    }
}
