//! A registered buffer or texture. Its bytes pass through a staging copy, which any kind of
//! resource allows.

use super::api::{Api, Description};
use super::{UNKNOWN, cuda_device_under, format, identity, lock};
use crate::abi::*;
use crate::array::{self, Descriptor};
use crate::graphics::{Contents, Direction};
use crate::image::{Image, array_flags};
use crate::state::violation;
use windows::Win32::Graphics::Direct3D10::ID3D10Multithread;
use windows::Win32::Graphics::Dxgi::{DXGI_USAGE_BACK_BUFFER, IDXGIResource};
use windows::core::{Interface, Result};

type Transfer = dyn Fn(u32, &mut [u8], Direction) -> Result<()> + Send;

/// A Direct3D resource that is registered.
pub struct Registered {
    identity: usize,
    lock: ID3D10Multithread,
    /// Copies a level. The closure owns the one reference to the resource.
    transfer: Box<Transfer>,
}

impl Registered {
    pub(super) fn new(resource: &impl Api, flags: u32) -> Outcome<(Self, Contents)> {
        let description = resource.describe().map_err(|_| INVALID_HANDLE)?;
        let lock = resource.lock().map_err(|_| UNKNOWN)?;
        lock::check(&lock);
        require(
            cuda_device_under(&lock).is_ok()
                && !description.is_multisampled
                && !is_back_buffer(resource),
            UNKNOWN,
        )?;
        let (object, layout) = if description.levels == 0 {
            let size = description.size.map(|length| length as usize);
            (
                Contents::Buffer(size[0]),
                Descriptor {
                    size,
                    format: array::UINT8,
                    channels: 1,
                    flags: 0,
                },
            )
        } else {
            let layout = array_descriptor(&description, array_flags(flags))?;
            (
                Contents::Image(Image::of_d3d(layout, description.levels)),
                layout,
            )
        };
        let identity = identity(resource);
        let resource = resource.clone();
        let transfer = move |level, bytes: &mut [u8], direction| {
            let subresources =
                (0..description.layers).map(|layer| layer * description.levels + level);
            transfer(
                &resource,
                subresources,
                layout.level(level).extent(),
                bytes,
                direction,
            )
        };
        Ok((
            Self {
                identity,
                lock,
                transfer: Box::new(transfer),
            },
            object,
        ))
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.identity == other.identity
    }

    pub fn check_lock(&self) {
        lock::check(&self.lock);
    }

    /// Copies between a level and `bytes`.
    pub fn transfer(&self, level: u32, bytes: &mut [u8], direction: Direction) {
        if let Err(error) = (self.transfer)(level, bytes, direction) {
            violation(format_args!("Direct3D cannot copy the resource: {error}"));
        }
    }
}

fn is_back_buffer(resource: &impl Interface) -> bool {
    // SAFETY: the call has no preconditions.
    let usage = resource
        .cast()
        .and_then(|resource: IDXGIResource| unsafe { resource.GetUsage() });
    usage.is_ok_and(|usage| usage.contains(DXGI_USAGE_BACK_BUFFER))
}

fn array_descriptor(texture: &Description, mut flags: u32) -> Outcome<Descriptor> {
    let (format, channels) = format::of(texture.format).ok_or(UNKNOWN)?;
    let mut size = texture.size.map(|length| length as usize);
    require(
        flags & array::GATHER == 0 || (size[1] > 0 && size[2] == 0),
        INVALID_VALUE,
    )?;
    if texture.layers > 1 {
        size[2] = texture.layers as usize;
        flags |= match (texture.is_cube, texture.layers) {
            (true, 6) => array::CUBE,
            (true, _) => array::CUBE | array::LAYERED,
            (false, _) => array::LAYERED,
        };
    }
    Ok(Descriptor {
        size,
        format,
        channels,
        flags,
    })
}

/// `bytes` holds the subresources one after another, with packed rows.
fn transfer(
    resource: &impl Api,
    subresources: impl ExactSizeIterator<Item = u32>,
    [row_bytes, height, _]: [usize; 3],
    bytes: &mut [u8],
    direction: Direction,
) -> Result<()> {
    let staging = resource.staging()?;
    // Before a write too, so that the other levels keep their texels.
    resource.copy_to(&staging)?;
    for (bytes, subresource) in bytes
        .chunks_mut(bytes.len() / subresources.len())
        .zip(subresources)
    {
        staging.with_mapped(subresource, |(start, [row_pitch, slice_pitch])| {
            for (index, row) in bytes.chunks_mut(row_bytes).enumerate() {
                let offset =
                    index / height * slice_pitch as usize + index % height * row_pitch as usize;
                // SAFETY: `bytes` was sized from the resource's own description, so the mapping has
                // this row.
                let mapped =
                    unsafe { std::slice::from_raw_parts_mut(start.add(offset), row.len()) };
                if direction == Direction::ToObject {
                    mapped.copy_from_slice(row)
                } else {
                    row.copy_from_slice(mapped)
                }
            }
        })?;
    }
    if direction == Direction::ToObject {
        staging.copy_to(resource)
    } else {
        Ok(())
    }
}
