//! A Direct3D buffer or texture as the object behind a resource, and the driver's restrictions on
//! it.

use super::description::D3dStorage;
use super::{D3dDevice, identity};
use crate::error::{Error, ErrorCode, ErrorKind, Result};
use crate::format::TexelFormat;
use crate::graphics::{Access, Claim, Claims, GraphicsObject, ObjectShape, Registrable};
use crate::sys::{CUgraphicsResource, output};
use crate::texture::ImageUse;
use crate::util::PRIVATE;
use std::fmt;
use std::sync::{Arc, LazyLock};
use windows::Win32::Graphics::Dxgi::{DXGI_USAGE_BACK_BUFFER, IDXGIResource};
use windows::core::Interface;

/// The objects that have a resource, over all devices. The key is the COM identity, which is the
/// same whether an object is seen through Direct3D 10 or 11.
static CLAIMS: LazyLock<Arc<Claims>> = LazyLock::new(Arc::default);

/// What the application says that an object is, by the method and the texel type that it registers
/// it with.
#[derive(Clone, Copy)]
pub(super) enum ExpectedKind {
    Buffer,
    Image { texel: TexelFormat, uses: ImageUse },
}

/// One of the application's buffers or textures, which has passed the crate's checks. This keeps it
/// alive, and keeps a second resource from being made of it.
pub(super) struct D3dObject<D: D3dDevice> {
    /// This is declared before `object`, and so dropped before it. Otherwise a new object could get
    /// the same address while the claim on that still stood.
    _claim: Claim,
    device: D,
    object: D::Resource,
    /// What messages call it.
    name: String,
    shape: ObjectShape,
    uses: ImageUse,
    is_immutable: bool,
}

impl<D: D3dDevice> D3dObject<D> {
    /// Checks that CUDA can share `object` as the `expected` kind, and reserves it for one
    /// resource.
    pub fn claim(device: &D, object: &D::Resource, expected: ExpectedKind) -> Result<Self> {
        let description = D::describe(object, PRIVATE)?;
        let name = match &description.storage {
            D3dStorage::Buffer { .. } => format!("Direct3D buffer {:p}", object.as_raw()),
            D3dStorage::Texture(texture) => format!(
                "Direct3D {}D texture {:p}",
                texture.extent.len(),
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
        let (shape, uses) = match (&description.storage, expected) {
            (&D3dStorage::Buffer { bytes }, ExpectedKind::Buffer) => {
                (ObjectShape::Buffer { bytes }, ImageUse::empty())
            }
            (D3dStorage::Texture(texture), ExpectedKind::Image { texel, uses }) => {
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
    let Ok(resource) = object.cast::<IDXGIResource>() else {
        return false;
    };
    // SAFETY: the call takes no pointer.
    let usage = unsafe { resource.GetUsage() };
    usage.is_ok_and(|usage| usage.contains(DXGI_USAGE_BACK_BUFFER))
}

impl<D: D3dDevice> fmt::Display for D3dObject<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl<D: D3dDevice> GraphicsObject for D3dObject<D> {
    fn shape(&self) -> Result<ObjectShape> {
        // The shape cannot change. But each map asks for it, so a lost device is reported here.
        self.device
            .removed_reason(PRIVATE)
            .map(|()| self.shape)
            .map_err(|error| {
                Error::graphics(
                    "GetDeviceRemovedReason",
                    ErrorKind::DeviceLost,
                    format!("the device is lost ({error})"),
                )
            })
    }
}

impl<D: D3dDevice> Registrable for D3dObject<D> {
    fn register(&self, access: Access) -> Result<CUgraphicsResource> {
        if self.is_immutable && access != Access::ReadOnly {
            return Err(Error::invalid(format!(
                "{self} is immutable. Use `Access::ReadOnly`, or create it with USAGE_DEFAULT"
            )));
        }
        // The driver's Direct3D calls refuse the register flags for an access. It learns the access
        // from the map flags instead.
        let register = D::driver_functions(PRIVATE).register;
        let flags = self.uses.register_flags();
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
