//! A Direct3D buffer or texture as the source of a resource, and the driver's restrictions on it.

use super::{D3dDevice, format, identity};
use crate::error::{Error, ErrorCode, Result};
use crate::format::TexelFormat;
use crate::graphics::{Access, Claim, Claims, GraphicsObject, ImageInfo, ObjectShape};
use crate::sys::{CUgraphicsResource, output};
use crate::texture::{ArrayKind, ArrayShape, ImageUse};
use crate::util::PRIVATE;
use std::fmt;
use std::sync::{Arc, LazyLock};
use windows::Win32::Graphics::Dxgi::Common::DXGI_FORMAT;
use windows::Win32::Graphics::Dxgi::{DXGI_USAGE_BACK_BUFFER, IDXGIResource};
use windows::core::Interface;

/// By COM identity, which also tells an object that is seen through both versions.
static CLAIMS: LazyLock<Arc<Claims>> = LazyLock::new(Arc::default);

/// What Direct3D says of a resource. None of it can change.
pub struct ResourceDescription {
    /// The identity of its device.
    pub(super) device: usize,
    pub(super) storage: D3dStorage,
    pub(super) is_immutable: bool,
    pub(super) is_staging: bool,
}

pub(super) enum D3dStorage {
    Buffer { bytes: usize },
    Texture(TextureDescription),
}

pub(super) struct TextureDescription {
    /// One length for each dimension.
    pub extent: Vec<usize>,
    pub layers: usize,
    pub levels: usize,
    pub samples: u32,
    pub format: DXGI_FORMAT,
    pub is_cube: bool,
    pub is_depth_target: bool,
}

/// What the caller takes the object for.
#[derive(Clone, Copy)]
pub(super) enum ExpectedKind {
    Buffer,
    Image(TexelFormat, ImageUse),
}

pub(super) struct D3dObject<D: D3dDevice> {
    // First, so that it ends while the object's address cannot yet be given to another.
    _claim: Claim,
    device: D,
    object: D::Resource,
    name: String,
    shape: ObjectShape,
    uses: ImageUse,
    is_immutable: bool,
}

impl<D: D3dDevice> D3dObject<D> {
    pub fn claim(device: &D, object: &D::Resource, wanted: ExpectedKind) -> Result<Self> {
        let description = D::describe(object, PRIVATE)?;
        let name = match &description.storage {
            D3dStorage::Buffer { .. } => format!("Direct3D buffer {:p}", object.as_raw()),
            D3dStorage::Texture(it) => format!(
                "Direct3D {}D texture {:p}",
                it.extent.len(),
                object.as_raw()
            ),
        };
        if description.device != identity(device) {
            return Err(Error::invalid(format!(
                "{name} belongs to another device. Register it with a connection to the device \
                 that created it"
            )));
        }
        if is_back_buffer(object) {
            return Err(Error::unsupported(format!(
                "{name} is a swap chain's back buffer, and CUDA cannot use the primary render \
                 target. Register a texture of your own, and `CopyResource` between the two"
            )));
        }
        if description.is_staging {
            return Err(Error::unsupported(format!(
                "{name} is a staging resource, which lives in host memory. Create it with \
                 USAGE_DEFAULT"
            )));
        }
        let (shape, uses) = match (&description.storage, wanted) {
            (&D3dStorage::Buffer { bytes }, ExpectedKind::Buffer) => {
                (ObjectShape::Buffer { bytes }, ImageUse::empty())
            }
            (D3dStorage::Texture(texture), ExpectedKind::Image(texel, uses)) => {
                (ObjectShape::Image(texture.info(&name, texel, uses)?), uses)
            }
            _ => {
                return Err(Error::invalid(format!(
                    "{name} is not a texture. Pass it to `register_buffer`"
                )));
            }
        };
        Ok(Self {
            _claim: CLAIMS.claim(0, identity(object), &name)?,
            device: device.clone(),
            object: object.clone(),
            name,
            shape,
            uses,
            is_immutable: description.is_immutable,
        })
    }
}

fn is_back_buffer(object: &impl Interface) -> bool {
    // SAFETY: the call takes no pointer.
    let usage = object
        .cast::<IDXGIResource>()
        .and_then(|resource| unsafe { resource.GetUsage() });
    usage.is_ok_and(|usage| usage.contains(DXGI_USAGE_BACK_BUFFER))
}

impl TextureDescription {
    fn info(&self, name: &str, asked: TexelFormat, uses: ImageUse) -> Result<ImageInfo> {
        if self.samples > 1 {
            return Err(Error::unsupported(format!(
                "{name} is multisampled, which CUDA cannot use. Resolve it into a plain one with \
                 `ResolveSubresource`"
            )));
        }
        let (object, format) = (name.into(), format::name(self.format));
        if self.is_depth_target {
            return Err(Error::UnsupportedFormat {
                object,
                format,
                cure: format::DEPTH_CURE,
            });
        }
        let actual = format::texel(self.format, name)?;
        if actual != asked {
            return Err(Error::TexelMismatch {
                object,
                format,
                actual,
                asked,
                padded: false,
            });
        }
        let kind = match self.layers {
            1 => ArrayKind::Plain,
            6 if self.is_cube => ArrayKind::Cube,
            layers if self.is_cube && layers % 6 == 0 => ArrayKind::CubeLayered,
            _ => ArrayKind::Layered,
        };
        let (mut size, axes) = ([1; 3], self.extent.len());
        size[..axes].copy_from_slice(&self.extent);
        if kind != ArrayKind::Plain {
            size[axes] = self.layers;
        }
        let shape = ArrayShape {
            size,
            dimensions: axes + usize::from(kind != ArrayKind::Plain),
            kind,
            format: actual,
            uses,
        };
        shape.check()?;
        Ok(ImageInfo {
            shape,
            levels: self.levels,
            base_level: 0,
            native_format: self.format.0 as u32,
        })
    }
}

impl<D: D3dDevice> fmt::Display for D3dObject<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl<D: D3dDevice> GraphicsObject for D3dObject<D> {
    fn shape(&self) -> Result<ObjectShape> {
        self.device
            .removed_reason(PRIVATE)
            .map(|()| self.shape)
            .map_err(|error| Error::Graphics {
                call: "GetDeviceRemovedReason",
                reason: format!("the device is lost ({error}). Create it and its resources again"),
            })
    }

    fn register(&self, access: Access) -> Result<CUgraphicsResource> {
        if self.is_immutable && access != Access::ReadOnly {
            return Err(Error::invalid(format!(
                "{self} is immutable. Use `Access::ReadOnly`, or create it with USAGE_DEFAULT"
            )));
        }
        // Direct3D's calls refuse the flags for an access; the map flags carry it.
        let (register, flags) = (D::calls(PRIVATE).register, self.uses.register_flags());
        // SAFETY: the pointer is to a live handle, the object is alive, and the gate holds the
        // device's lock.
        output(|raw| unsafe { register(raw, self.object.as_raw(), flags) }).map_err(|error| {
            match error.code() {
                Some(ErrorCode::INVALID_HANDLE) => error.advised(format!(
                    "Another library may have registered {self}. Unregister it there first"
                )),
                Some(ErrorCode::UNKNOWN | ErrorCode::INVALID_VALUE) => error.advised(format!(
                    "The driver cannot share {self}. Create it with USAGE_DEFAULT, and without \
                     CPU access or sharing flags"
                )),
                _ => error,
            }
        })
    }
}
