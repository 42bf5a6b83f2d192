//! The application's own images: copied for a map, and used as they are in the queue.

use crate::fixtures::levels::{Texels, exchange, noise};
use crate::fixtures::pass_images::{ImageChecks, SamplerCase};
use crate::fixtures::passes::{PASSES_PTX, kernel, on_each_route};
use crate::fixtures::renderer::{Renderer, Sharer};
use crate::harness::Need;
use crate::harness::prelude::*;
use ash::vk::{self, Format, ImageLayout, ImageType, ImageUsageFlags as Usage};
use bytemuck::cast_slice;
use cuda_interop::kernel::Indirect;
use support::vulkan::{Image, Vulkan};

tests! {
    [Need::Vulkan]
        each_shape_is_copied_both_ways,
        the_access_decides_what_is_copied,
        a_pass_leaves_each_layout_as_it_was,
        an_srgb_image_has_a_surface_in_another_format,
        an_unfit_image_is_refused;
    [Need::Vulkan, Gpu]
        a_pass_writes_and_samples_each_shape;
}

const COPIES: Usage = Usage::from_raw(Usage::TRANSFER_SRC.as_raw() | Usage::TRANSFER_DST.as_raw());
const GENERAL: ImageLayout = ImageLayout::GENERAL;
const LAYOUTS: [ImageLayout; 3] = [
    GENERAL,
    ImageLayout::SHADER_READ_ONLY_OPTIMAL,
    ImageLayout::TRANSFER_SRC_OPTIMAL,
];

fn describe(kind: ImageType, [width, height, depth]: [u32; 3]) -> vk::ImageCreateInfo<'static> {
    vk::ImageCreateInfo::default()
        .image_type(kind)
        .format(Format::R8G8B8A8_UNORM)
        .extent(vk::Extent3D {
            width,
            height,
            depth,
        })
        .mip_levels(1)
        .array_layers(1)
        .samples(vk::SampleCountFlags::TYPE_1)
        .usage(COPIES | Usage::SAMPLED | Usage::STORAGE)
}

fn flat() -> vk::ImageCreateInfo<'static> {
    describe(ImageType::TYPE_2D, [37, 21, 1])
}

fn shapes() -> [vk::ImageCreateInfo<'static>; 4] {
    [
        describe(ImageType::TYPE_1D, [37, 1, 1]),
        flat().mip_levels(3),
        flat().array_layers(3).mip_levels(2),
        describe(ImageType::TYPE_3D, [21, 13, 9]).mip_levels(2),
    ]
}

/// An image and its resource. The drop waits for the work on them.
struct Registered<'a, T> {
    resource: Texels<T>,
    image: Image,
    vulkan: &'a Vulkan,
}

impl<'a, T: Texel> Registered<'a, T> {
    fn new(
        vulkan: &'a Vulkan,
        info: vk::ImageCreateInfo<'_>,
        layout: ImageLayout,
        access: Access,
    ) -> Fallible<Self> {
        let image = vulkan.image(&info, layout)?;
        // SAFETY: the image is new and in this layout, and the drop waits before it is destroyed.
        let resource = unsafe {
            vulkan
                .interop
                .register_image(image.handle, &info, layout, access)?
        };
        Ok(Self {
            resource,
            image,
            vulkan,
        })
    }
}

impl<T> Drop for Registered<'_, T> {
    fn drop(&mut self) {
        self.vulkan.finish().unwrap();
    }
}

fn trip<T: Texel>(vulkan: &Vulkan, info: vk::ImageCreateInfo<'_>, layout: ImageLayout) -> Fallible {
    let stream = vulkan.cuda().new_stream()?;
    let mut own = Registered::<T>::new(vulkan, info, layout, Access::ReadWrite)?;
    assert_eq!(own.resource.transport(), Transport::Copied);
    assert_eq!(own.resource.vulkan_format(), Some(info.format));
    let (image, shape) = (own.image.handle, own.resource.info());
    let [first, second] = [1, 2].map(|seed| noise::<T>(shape, seed));
    // SAFETY: the image is in the layout that each call names. The validation layer would tell if the
    // crate had left it in another.
    unsafe {
        vulkan.change_layout(image, layout, GENERAL)?;
        vulkan.write_levels(&image, shape, cast_slice(&first))?;
        vulkan.change_layout(image, GENERAL, layout)?;
        exchange(&mut own.resource, &stream, &first, &second)?;
        vulkan.change_layout(image, layout, GENERAL)?;
    }
    same_bits(
        "Vulkan",
        &vulkan.read_levels(&image, shape)?,
        cast_slice(&second),
    )
}

fn each_shape_is_copied_both_ways() -> Fallible {
    let vulkan = Vulkan::new()?;
    let mut table = Table::default();
    for (info, layout) in shapes().into_iter().zip(LAYOUTS.into_iter().cycle()) {
        table.case(
            format_args!("{:?}", info.extent),
            trip::<[u8; 4]>(&vulkan, info, layout),
        );
    }
    let of = |format| flat().format(format).usage(COPIES);
    table.case(
        "BGRA",
        trip::<[u8; 4]>(&vulkan, of(Format::B8G8R8A8_SRGB), GENERAL),
    );
    table.case(
        "signed",
        trip::<[i16; 2]>(&vulkan, of(Format::R16G16_SNORM), GENERAL),
    );
    table.case(
        "packed",
        trip::<u32>(&vulkan, of(Format::A2B10G10R10_UNORM_PACK32), GENERAL),
    );
    table.finish()
}

fn the_access_decides_what_is_copied() -> Fallible {
    let vulkan = Vulkan::new()?;
    let stream = vulkan.cuda().new_stream()?;
    let info = describe(ImageType::TYPE_2D, [1, 1, 1]).format(Format::R32_UINT);
    let mut own = Registered::<u32>::new(&vulkan, info, GENERAL, Access::WriteDiscard)?;
    let (image, shape) = (own.image.handle, own.resource.info());
    own.resource
        .map(&stream)?
        .array_mut::<2>()?
        .fill(&stream, 1)?;
    assert_eq!(vulkan.read_levels(&image, shape)?, [1, 0, 0, 0]);

    own.resource.set_access(Access::ReadOnly)?;
    vulkan.write_levels(&image, shape, &[2, 0, 0, 0])?;
    let mapped = own.resource.map(&stream)?;
    assert_eq!(mapped.array::<2>()?.to_vec(&stream)?, [2]);
    vulkan.write_levels(&image, shape, &[3, 0, 0, 0])?;
    mapped.unmap()?;
    assert_eq!(vulkan.read_levels(&image, shape)?, [3, 0, 0, 0]);
    Ok(())
}

fn a_pass_leaves_each_layout_as_it_was() -> Fallible {
    let vulkan = Vulkan::new()?;
    on_each_route(&vulkan, |launcher| {
        let nothing = kernel(launcher, PASSES_PTX, "nothing")?;
        for layout in LAYOUTS {
            let mut own = Registered::<[u8; 4]>::new(&vulkan, flat(), layout, Access::ReadWrite)?;
            let (image, shape) = (own.image.handle, own.resource.info());
            let texels = noise::<[u8; 4]>(shape, 1);
            let stream = vulkan.cuda().new_stream()?;
            own.resource
                .map(&stream)?
                .array_mut::<2>()?
                .copy_from(&stream, &texels[..])?;
            for is_written in [false, true] {
                let mut pass = launcher.begin();
                let mut member = pass.add(&mut own.resource)?;
                // SAFETY: the kernel has no parameters, and touches nothing.
                unsafe {
                    if is_written {
                        pass.launch(&nothing, ONE_THREAD, (Indirect([member.surface()?]),))?;
                    }
                    let texture = member.texture(&Sampler::new().with_normalized_values())?;
                    pass.launch(&nothing, ONE_THREAD, (Indirect([texture]),))?;
                }
                pass.submit()?;
            }
            // SAFETY: the validation layer would tell if the image were in another layout.
            unsafe { vulkan.change_layout(image, layout, GENERAL)? };
            same_bits(
                "Vulkan",
                &vulkan.read_levels(&image, shape)?,
                cast_slice(&texels),
            )?;
        }
        Ok(())
    })
}

fn a_pass_writes_and_samples_each_shape() -> Fallible {
    let vulkan = Vulkan::new()?;
    let stream = vulkan.cuda().new_stream()?;
    on_each_route(&vulkan, |launcher| {
        let mut checks = ImageChecks::new(&vulkan, &stream, launcher)?;
        let mut table = Table::default();
        for (info, layout) in shapes().into_iter().zip(LAYOUTS.into_iter().cycle()) {
            let mut own = Registered::<[u8; 4]>::new(&vulkan, info, layout, Access::ReadWrite)?;
            let sampler = SamplerCase::PLAIN.normalised().levels(Filter::Nearest);
            table.check(format_args!("{:?}", info.extent), || {
                checks.surfaces(&mut own.resource)?;
                checks.texture(&mut own.resource, sampler)
            });
        }
        table.finish()
    })
}

/// The validation layer checks the view's format.
fn an_srgb_image_has_a_surface_in_another_format() -> Fallible {
    let vulkan = Vulkan::new()?;
    let flags = vk::ImageCreateFlags::MUTABLE_FORMAT | vk::ImageCreateFlags::EXTENDED_USAGE;
    let unlisted = flat().format(Format::R8G8B8A8_SRGB).flags(flags);
    let formats = [Format::R8G8B8A8_SRGB, Format::R8G8B8A8_UNORM];
    let mut list = vk::ImageFormatListCreateInfo::default().view_formats(&formats);
    let listed = unlisted.push_next(&mut list);
    on_each_route(&vulkan, |launcher| {
        for info in [unlisted, listed] {
            let mut own = Registered::<[u8; 4]>::new(&vulkan, info, GENERAL, Access::ReadWrite)?;
            let mut member = launcher.begin().add(&mut own.resource)?;
            assert_eq!(member.surface()?.as_raw(), member.surface()?.as_raw());
        }
        Ok(())
    })
}

fn an_unfit_image_is_refused() -> Fallible {
    let vulkan = Vulkan::new()?;
    let refusal = |info, layout| {
        let interop = &vulkan.interop;
        // SAFETY: each is refused before the handle is used.
        let refused = unsafe {
            interop.register_image::<[u8; 4]>(vk::Image::null(), &info, layout, Access::ReadWrite)
        };
        refused.expect_err("it was registered").to_string()
    };
    for (info, cause) in [
        (flat().samples(vk::SampleCountFlags::TYPE_4), "multisampled"),
        (flat().format(Format::D32_SFLOAT), "colour format"),
        (flat().format(Format::R32_SFLOAT), "Register it as `f32`"),
        (flat().usage(Usage::TRANSFER_SRC), "`TRANSFER_DST`"),
        (shapes()[0].array_layers(2), "1D images"),
    ] {
        assert_mentions(&refusal(info, GENERAL), &[cause]);
    }
    assert_mentions(&refusal(flat(), ImageLayout::UNDEFINED), &["`GENERAL`"]);

    on_each_route(&vulkan, |launcher| {
        let info = flat().usage(COPIES);
        let mut own = Registered::<[u8; 4]>::new(&vulkan, info, GENERAL, Access::ReadWrite)?;
        let mut member = launcher.begin().add(&mut own.resource)?;
        let message = assert_fails!(member.surface(), Error::InvalidArgument { .. });
        assert_mentions(&message, &["`STORAGE`"]);
        let message = assert_fails!(
            member.texture(&Sampler::new()),
            Error::InvalidArgument { .. }
        );
        assert_mentions(&message, &["`SAMPLED`"]);
        Ok(())
    })
}
