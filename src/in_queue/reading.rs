//! Translates how a CUDA texture object reads into a Vulkan view and sampler.
//!
//! In CUDA the sampler says whether integers are normalised or decoded as sRGB. In Vulkan the view's
//! format does. What Vulkan cannot express is refused on both routes, so that a program which works on
//! one works on the other.

use super::renderer::ImageTraits;
use crate::error::{Error, Result};
use crate::format::{ChannelType, PixelFormat, TexelFormat};
use crate::sys::{self, CUDA_TEXTURE_DESC};
use crate::texture::ArrayShape;
use crate::vulkan::{stored_format, vulkan_format};
use ash::vk::{self, ComponentSwizzle, Format};

/// The `maxSamplerLodBias` of NVIDIA's Vulkan driver.
const MAX_MIP_BIAS: f32 = 15.0;

/// What a view of an image shows of each texel.
#[derive(Clone, Copy)]
pub(super) struct ViewFormat {
    pub format: Format,
    pub aspect: vk::ImageAspectFlags,
    pub components: vk::ComponentMapping,
}

impl ViewFormat {
    fn colour(format: Format) -> Self {
        Self {
            format,
            aspect: vk::ImageAspectFlags::COLOR,
            components: vk::ComponentMapping::default(),
        }
    }

    /// The view behind a surface. A surface moves bytes, so any format of the right size serves.
    pub fn of_surface(image: ImageTraits, texel: TexelFormat) -> Result<Self> {
        match image {
            ImageTraits::Shared => Ok(Self::colour(stored_format(texel))),
            ImageTraits::Own { for_surfaces, .. } => {
                require_usage(for_surfaces, "a surface").map(Self::colour)
            }
        }
    }

    /// The view behind a texture that reads as `desc` says.
    pub fn of_texture(
        image: ImageTraits,
        texel: TexelFormat,
        desc: &CUDA_TEXTURE_DESC,
    ) -> Result<Self> {
        let wanted = match desc.flags {
            flags if flags & sys::CU_TRSF_SRGB != 0 && texel.channels() != 4 => {
                return Err(refuse(
                    "sRGB needs four channels there. Leave `with_srgb` out",
                ));
            }
            flags if flags & sys::CU_TRSF_SRGB != 0 => Format::R8G8B8A8_SRGB,
            flags if flags & sys::CU_TRSF_READ_AS_INTEGER != 0 => stored_format(texel),
            _ => normalised_format(texel),
        };
        let ImageTraits::Own { for_textures, .. } = image else {
            return Ok(Self::colour(wanted));
        };
        let format = require_usage(for_textures, "a texture")?;
        let (reads_as, view) = Self::of_own(format);
        if reads_as == wanted {
            return Ok(view);
        }
        let cure = match reads_as {
            Format::R8G8B8A8_SRGB => "Give the sampler `with_normalized_values` and `with_srgb`",
            _ if reads_as == normalised_format(texel) && reads_as != stored_format(texel) => {
                "Give the sampler `with_normalized_values`, and not `with_srgb`"
            }
            _ if reads_as == stored_format(texel) => "Leave `with_normalized_values` out",
            _ => "Read it through a surface, or `map` it",
        };
        Err(Error::invalid(format!(
            "a pass samples your own image only as its format {format:?} says. {cure}; or use a \
             shared image, which takes any sampler"
        )))
    }

    /// The view of an image in its own format, and the plain colour format that reads the same.
    fn of_own(format: Format) -> (Format, Self) {
        let colour = Self::colour(format);
        let depth = Self {
            aspect: vk::ImageAspectFlags::DEPTH,
            ..colour
        };
        // A kernel sees the channels in the order in which they are stored.
        let unswapped = Self {
            components: vk::ComponentMapping::default()
                .r(ComponentSwizzle::B)
                .b(ComponentSwizzle::R),
            ..colour
        };
        match format {
            Format::B8G8R8A8_UNORM => (Format::R8G8B8A8_UNORM, unswapped),
            Format::B8G8R8A8_SRGB => (Format::R8G8B8A8_SRGB, unswapped),
            Format::D16_UNORM => (Format::R16_UNORM, depth),
            Format::D32_SFLOAT | Format::D32_SFLOAT_S8_UINT => (Format::R32_SFLOAT, depth),
            _ => (format, colour),
        }
    }
}

/// The format that gives a texel as floats, if it can be read so.
fn normalised_format(texel: TexelFormat) -> Format {
    match (texel.channel(), texel.channels()) {
        (ChannelType::I8, 1) => Format::R8_SNORM,
        (ChannelType::I8, 2) => Format::R8G8_SNORM,
        (ChannelType::I8, _) => Format::R8G8B8A8_SNORM,
        (ChannelType::I16, 1) => Format::R16_SNORM,
        (ChannelType::I16, 2) => Format::R16G16_SNORM,
        (ChannelType::I16, _) => Format::R16G16B16A16_SNORM,
        _ => vulkan_format(PixelFormat::new(texel, None).expect("each texel has a default format")),
    }
}

fn require_usage(format_or_lacking: Result<Format, &str>, purpose: &str) -> Result<Format> {
    format_or_lacking.map_err(|usage| {
        Error::invalid(format!(
            "the image lacks the usage `{usage}`, which {purpose} needs in a pass. Create it with \
             that usage, in a format that allows it, or use a shared image"
        ))
    })
}

fn refuse(reason: &str) -> Error {
    Error::invalid(format!("the sampler does not suit a pass: {reason}"))
}

/// The Vulkan sampler that filters and addresses an image of `shape` as `desc` says.
pub(super) fn sampler_info(
    shape: ArrayShape,
    desc: &CUDA_TEXTURE_DESC,
) -> Result<vk::SamplerCreateInfo<'static>> {
    // A kernel's `tex1D` reads only zeros from a Vulkan image of one dimension.
    if shape.dimensions == 1 {
        return Err(Error::invalid(
            "a pass cannot sample a 1D image. Read it through a surface, or use a 2D image of one \
             row",
        ));
    }
    let counts_texels = desc.flags & sys::CU_TRSF_NORMALIZED_COORDINATES == 0;
    if counts_texels && !shape.is_plain_2d() {
        return Err(refuse(
            "only a plain 2D image takes coordinates in texels there. Add \
             `with_normalized_coordinates`, or read it through a surface",
        ));
    }
    if desc.maxAnisotropy > 1 {
        return Err(refuse("there is no anisotropy there. Leave it out"));
    }
    if desc.mipmapLevelBias.abs() > MAX_MIP_BIAS {
        return Err(refuse("the mip bias is out of range. Use -15 to 15"));
    }
    let [u, v, w] = desc.addressMode.map(|mode| match mode {
        sys::CU_TR_ADDRESS_MODE_WRAP => vk::SamplerAddressMode::REPEAT,
        sys::CU_TR_ADDRESS_MODE_MIRROR => vk::SamplerAddressMode::MIRRORED_REPEAT,
        sys::CU_TR_ADDRESS_MODE_BORDER => vk::SamplerAddressMode::CLAMP_TO_BORDER,
        _ => vk::SamplerAddressMode::CLAMP_TO_EDGE,
    });
    let filter = match desc.filterMode {
        sys::CU_TR_FILTER_MODE_LINEAR => vk::Filter::LINEAR,
        _ => vk::Filter::NEAREST,
    };
    let mip_filter = match desc.mipmapFilterMode {
        sys::CU_TR_FILTER_MODE_LINEAR => vk::SamplerMipmapMode::LINEAR,
        _ => vk::SamplerMipmapMode::NEAREST,
    };
    Ok(vk::SamplerCreateInfo::default()
        .mag_filter(filter)
        .min_filter(filter)
        .mipmap_mode(mip_filter)
        .address_mode_u(u)
        .address_mode_v(v)
        .address_mode_w(w)
        .mip_lod_bias(desc.mipmapLevelBias)
        .min_lod(desc.minMipmapLevelClamp)
        .max_lod(desc.maxMipmapLevelClamp)
        .border_color(border_colour(desc)?)
        .unnormalized_coordinates(counts_texels))
}

/// One of Vulkan's three colours. Any other would need an extension.
fn border_colour(desc: &CUDA_TEXTURE_DESC) -> Result<vk::BorderColor> {
    use vk::BorderColor as Colour;
    let is_integer = desc.flags & sys::CU_TRSF_READ_AS_INTEGER != 0;
    let mut channels = [0.0; 4];
    if desc.addressMode.contains(&sys::CU_TR_ADDRESS_MODE_BORDER) {
        // For integer reads, the descriptor holds integers in the place of floats.
        let value = |it: f32| if is_integer { it.to_bits() as f32 } else { it };
        channels = desc.borderColor.map(value);
    }
    let (float, integer) = match channels {
        [0.0, 0.0, 0.0, 0.0] => (
            Colour::FLOAT_TRANSPARENT_BLACK,
            Colour::INT_TRANSPARENT_BLACK,
        ),
        [0.0, 0.0, 0.0, 1.0] => (Colour::FLOAT_OPAQUE_BLACK, Colour::INT_OPAQUE_BLACK),
        [1.0, 1.0, 1.0, 1.0] => (Colour::FLOAT_OPAQUE_WHITE, Colour::INT_OPAQUE_WHITE),
        _ => {
            return Err(refuse(
                "only three border colours exist there. Use [0, 0, 0, 0], [0, 0, 0, 1] or \
                 [1, 1, 1, 1]",
            ));
        }
    };
    Ok(if is_integer { integer } else { float })
}
