//! The round trips of Vulkan.

use ash::vk::{self, ImageLayout};
use cuda_interop::in_queue::Route;
use cuda_interop::{Access, BufferSpec, ImageSpec};
use support::Fallible;
use support::vulkan::{Vulkan, whole_image};

use crate::trip::{LEN, SIZE, Trip};

const BYTES: usize = LEN * size_of::<u32>();

/// Sends a shared buffer and a shared image through a kernel. Gives the name of the CUDA device.
pub fn round_trips() -> Fallible<String> {
    let vulkan = Vulkan::new()?;
    let trip = Trip::new(vulkan.interop.cuda())?;
    trip.check(
        || buffer_trip(&vulkan, &trip),
        || image_trip(&vulkan, &trip),
    )
}

/// How a pass of launches would run.
pub fn route() -> Fallible<Route> {
    Ok(Vulkan::new()?.interop.launcher(Route::InQueue)?.route())
}

fn buffer_trip(vulkan: &Vulkan, trip: &Trip) -> Fallible<Vec<u32>> {
    let spec = BufferSpec::new(LEN);
    let (mut resource, buffer) = vulkan.interop.shared_buffer(spec, Access::ReadWrite)?;
    let mut host = vulkan.host_buffer(BYTES)?;
    host.write(&trip.sent);
    let whole = [vk::BufferCopy::default().size(BYTES as u64)];
    let copy = |from, to| {
        // SAFETY: both buffers are of this device and this size, and the resource is not mapped.
        vulkan.run(|commands| unsafe { vulkan.device.cmd_copy_buffer(commands, from, to, &whole) })
    };
    copy(host.handle(), buffer)?;
    trip.scramble_buffer(&mut resource)?;
    copy(buffer, host.handle())?;
    Ok(host.read())
}

fn image_trip(vulkan: &Vulkan, trip: &Trip) -> Fallible<Vec<u32>> {
    let spec = ImageSpec::new(SIZE);
    let (mut resource, image) = vulkan.interop.shared_image(spec, Access::ReadWrite)?;
    let mut host = vulkan.host_buffer(BYTES)?;
    host.write(&trip.sent);
    let (device, buffer) = (&vulkan.device, host.handle());
    let whole = [whole_image(SIZE)];
    // SAFETY: the buffer holds the whole image, which is in this layout and is not mapped.
    vulkan.run(|commands| unsafe {
        device.cmd_copy_buffer_to_image(commands, buffer, image, ImageLayout::GENERAL, &whole)
    })?;
    trip.scramble_texture(&mut resource)?;
    // SAFETY: as above.
    vulkan.run(|commands| unsafe {
        device.cmd_copy_image_to_buffer(commands, image, ImageLayout::GENERAL, buffer, &whole)
    })?;
    Ok(host.read())
}
