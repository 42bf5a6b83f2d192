//! The device's size limits, checked here because the driver only says "invalid value".

use super::{ArrayKind, ArrayShape, ImageUse};
use crate::driver::Device;
use crate::error::{Error, Result};
use crate::sys::*;

/// Checks the length of each axis in `size` against the device attribute at the same position. The
/// message calls the size `what`.
pub(super) fn check_lengths(
    device: Device,
    what: &str,
    size: &[usize],
    attributes: &[u32],
) -> Result<()> {
    for (axis, (&length, &attribute)) in size.iter().zip(attributes).enumerate() {
        let limit = device.attribute(attribute)?;
        if length > limit {
            return Err(Error::TooLarge {
                what: format!("axis {axis} of the {what} {size:?}"),
                limit,
            });
        }
    }
    Ok(())
}

/// Checks that `device` can have an array of this shape, with mip levels if `mipmapped` is set.
pub(crate) fn check_array(device: Device, shape: &ArrayShape, mipmapped: bool) -> Result<()> {
    shape.check()?;
    let within = |attributes: &[u32]| {
        check_lengths(
            device,
            "array size",
            &shape.size[..shape.dimensions],
            attributes,
        )
    };
    match (shape.kind, shape.dimensions) {
        (ArrayKind::Plain, 1) if mipmapped => {
            within(&[CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_MIPMAPPED_WIDTH])
        }
        (ArrayKind::Plain, 1) => within(&[CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_WIDTH]),
        (ArrayKind::Plain, 2) if shape.uses.contains(ImageUse::GATHER) => within(&[
            CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_GATHER_WIDTH,
            CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_GATHER_HEIGHT,
        ]),
        (ArrayKind::Plain, 2) if mipmapped => within(&[
            CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_MIPMAPPED_WIDTH,
            CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_MIPMAPPED_HEIGHT,
        ]),
        (ArrayKind::Plain, 2) => within(&[
            CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH,
            CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_HEIGHT,
        ]),
        // A volume has two sets of limits, and needs to meet only one.
        (ArrayKind::Plain, _) => within(&[
            CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH,
            CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT,
            CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH,
        ])
        .or_else(|error| match error {
            Error::TooLarge { .. } => within(&[
                CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH_ALTERNATE,
                CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT_ALTERNATE,
                CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH_ALTERNATE,
            ])
            .map_err(|_| error),
            _ => Err(error),
        }),
        (ArrayKind::Layered, 2) => within(&[
            CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LAYERED_WIDTH,
            CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LAYERED_LAYERS,
        ]),
        (ArrayKind::Layered, _) => within(&[
            CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_WIDTH,
            CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_HEIGHT,
            CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_LAYERS,
        ]),
        (ArrayKind::Cube, _) => within(&[CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURECUBEMAP_WIDTH]),
        (ArrayKind::CubeLayered, _) => within(&[
            CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURECUBEMAP_LAYERED_WIDTH,
            CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURECUBEMAP_LAYERED_WIDTH,
            CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURECUBEMAP_LAYERED_LAYERS,
        ]),
    }?;
    // For layers and cubes, surfaces have the limits of textures.
    match (shape.kind, shape.dimensions) {
        _ if !shape.uses.contains(ImageUse::SURFACE) => Ok(()),
        (ArrayKind::Plain, 1) => within(&[CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE1D_WIDTH]),
        (ArrayKind::Plain, 2) => within(&[
            CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_WIDTH,
            CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_HEIGHT,
        ]),
        (ArrayKind::Plain, _) => within(&[
            CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_WIDTH,
            CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_HEIGHT,
            CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_DEPTH,
        ]),
        _ => Ok(()),
    }
}
