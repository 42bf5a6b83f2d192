//! A long-lived image tells its Vulkan format, which a view of it needs.

use crate::harness::prelude::*;
use ash::vk::Format;
use support::vulkan::Vulkan;

tests! {
    [Vulkan]
        an_image_tells_its_format;
}

fn an_image_tells_its_format() -> Fallible {
    let vulkan = Vulkan::new()?;
    let plain = ImageSpec::<[u8; 4]>::new([2, 2]);
    for (spec, format) in [
        (plain, Format::R8G8B8A8_UNORM),
        (plain.with_bgra(), Format::B8G8R8A8_UNORM),
        (plain.with_srgb_view(), Format::R8G8B8A8_UNORM),
        (plain.with_encoding(Encoding::Srgb), Format::R8G8B8A8_SRGB),
    ] {
        let (resource, _) = vulkan.interop.shared_image(spec, Access::ReadWrite)?;
        assert_eq!(resource.vulkan_format(), Some(format));
    }
    Ok(())
}
