//! What differs between Direct3D 10 and 11, which is only the names.
//!
//! Each version has a module at the end of this file. It names the driver's functions for that
//! version, and imports Direct3D's types and constants without their version, so that one piece of
//! code can query both.

use super::description::{D3dStorage, ResourceDescription, TextureDescription};
use super::{d3d_failure, identity};
use crate::error::Result;
use crate::sys::{CUcontext, CUdevice, CUgraphicsResource, d3d};
use crate::util::Private;
use std::ffi::c_void;
use windows::core::Interface;

/// A Direct3D device that CUDA can connect to: `ID3D10Device`, with the feature `d3d10`, or
/// `ID3D11Device`, with `d3d11`. The trait is sealed.
pub trait D3dDevice: Interface + Clone + Send + Sync + 'static {
    /// `ID3D10Buffer` or `ID3D11Buffer`.
    type Buffer: Interface + std::ops::Deref<Target = Self::Resource>;
    /// `ID3D10Resource` or `ID3D11Resource`. A reference to any texture coerces to a reference to
    /// it.
    type Resource: Interface + Clone + Send + Sync + 'static;

    /// The CUDA driver's functions for this version.
    #[doc(hidden)]
    fn driver_functions(_: Private) -> DriverFunctions;

    /// Whether the device was created without a lock.
    #[doc(hidden)]
    fn is_single_threaded(&self, _: Private) -> bool;

    /// Fails, with the reason, if the device is lost.
    #[doc(hidden)]
    fn removed_reason(&self, _: Private) -> windows::core::Result<()>;

    /// Asks Direct3D for a resource's device, size, format and usage.
    #[doc(hidden)]
    fn describe(resource: &Self::Resource, _: Private) -> Result<ResourceDescription>;
}

/// The CUDA driver's functions for one version of Direct3D.
///
/// It is `pub` because a hidden method of [`D3dDevice`] returns it, but it is not exported.
pub struct DriverFunctions {
    pub(super) get_device: unsafe fn(*mut CUdevice, *mut c_void) -> Result<()>,
    pub(super) get_devices: unsafe fn(*mut u32, *mut CUdevice, u32, *mut c_void, u32) -> Result<()>,
    /// The name of `get_devices`, for errors.
    pub(super) get_devices_name: &'static str,
    pub(super) register: unsafe fn(*mut CUgraphicsResource, *mut c_void, u32) -> Result<()>,
    pub(super) create_context:
        unsafe fn(*mut CUcontext, *mut CUdevice, u32, *mut c_void) -> Result<()>,
    pub(super) create_context_on:
        unsafe fn(*mut CUcontext, u32, *mut c_void, CUdevice) -> Result<()>,
    pub(super) get_direct3d_device: unsafe fn(*mut *mut c_void) -> Result<()>,
}

/// The methods of [`D3dDevice`] that query Direct3D.
///
/// Their code is the same for both versions, but the `windows` crate gives those no trait in
/// common. Names such as `Texture2D` and `USAGE_STAGING` are the calling module's imports.
macro_rules! direct3d_queries {
    () => {
        fn is_single_threaded(&self, _: Private) -> bool {
            // SAFETY: the call takes no pointer.
            let flags = unsafe { self.GetCreationFlags() };
            // The constant is an `i32` in one version and a `u32` in the other.
            u64::from(flags) & CREATE_DEVICE_SINGLETHREADED.0 as u64 != 0
        }

        fn removed_reason(&self, _: Private) -> windows::core::Result<()> {
            // SAFETY: the call takes no pointer.
            unsafe { self.GetDeviceRemovedReason() }
        }

        fn describe(resource: &Self::Resource, _: Private) -> Result<ResourceDescription> {
            // SAFETY: the call takes no pointer.
            let device = unsafe { resource.GetDevice() }.map_err(d3d_failure("GetDevice"))?;
            let description = |usage, storage| ResourceDescription {
                device: identity(&device),
                storage,
                is_immutable: usage == USAGE_IMMUTABLE,
                is_staging: usage == USAGE_STAGING,
            };
            let is_cube = |misc_flags: u32| misc_flags & RESOURCE_MISC_TEXTURECUBE.0 as u32 != 0;
            let is_depth_target = |bind_flags: u32| bind_flags & BIND_DEPTH_STENCIL.0 as u32 != 0;

            if let Ok(buffer) = resource.cast::<Self::Buffer>() {
                // SAFETY: the pointer is to a live struct.
                let desc = filled(|desc| unsafe { buffer.GetDesc(desc) });
                let bytes = desc.ByteWidth as usize;
                return Ok(description(desc.Usage, D3dStorage::Buffer { bytes }));
            }
            if let Ok(line) = resource.cast::<Texture1D>() {
                // SAFETY: the pointer is to a live struct.
                let desc = filled(|desc| unsafe { line.GetDesc(desc) });
                let texture = TextureDescription {
                    extent: vec![desc.Width as usize],
                    layers: desc.ArraySize as usize,
                    levels: desc.MipLevels as usize,
                    samples: 1,
                    format: desc.Format,
                    is_cube: is_cube(desc.MiscFlags),
                    is_depth_target: is_depth_target(desc.BindFlags),
                };
                return Ok(description(desc.Usage, D3dStorage::Texture(texture)));
            }
            if let Ok(image) = resource.cast::<Texture2D>() {
                // SAFETY: the pointer is to a live struct.
                let desc = filled(|desc| unsafe { image.GetDesc(desc) });
                let texture = TextureDescription {
                    extent: vec![desc.Width as usize, desc.Height as usize],
                    layers: desc.ArraySize as usize,
                    levels: desc.MipLevels as usize,
                    samples: desc.SampleDesc.Count,
                    format: desc.Format,
                    is_cube: is_cube(desc.MiscFlags),
                    is_depth_target: is_depth_target(desc.BindFlags),
                };
                return Ok(description(desc.Usage, D3dStorage::Texture(texture)));
            }
            let volume: Texture3D = resource.cast().map_err(d3d_failure("QueryInterface"))?;
            // SAFETY: the pointer is to a live struct.
            let desc = filled(|desc| unsafe { volume.GetDesc(desc) });
            let texture = TextureDescription {
                extent: vec![
                    desc.Width as usize,
                    desc.Height as usize,
                    desc.Depth as usize,
                ],
                layers: 1,
                levels: desc.MipLevels as usize,
                samples: 1,
                format: desc.Format,
                is_cube: is_cube(desc.MiscFlags),
                is_depth_target: is_depth_target(desc.BindFlags),
            };
            Ok(description(desc.Usage, D3dStorage::Texture(texture)))
        }
    };
}

/// Returns the struct that a call such as `GetDesc` writes through its pointer.
fn filled<T: Default>(fill: impl FnOnce(*mut T)) -> T {
    let mut value = T::default();
    fill(&mut value);
    value
}

#[cfg(feature = "d3d10")]
mod d3d10 {
    use super::*;
    use windows::Win32::Graphics::Direct3D10::{
        D3D10_BIND_DEPTH_STENCIL as BIND_DEPTH_STENCIL,
        D3D10_CREATE_DEVICE_SINGLETHREADED as CREATE_DEVICE_SINGLETHREADED,
        D3D10_RESOURCE_MISC_TEXTURECUBE as RESOURCE_MISC_TEXTURECUBE,
        D3D10_USAGE_IMMUTABLE as USAGE_IMMUTABLE, D3D10_USAGE_STAGING as USAGE_STAGING,
        ID3D10Buffer, ID3D10Device, ID3D10Resource, ID3D10Texture1D as Texture1D,
        ID3D10Texture2D as Texture2D, ID3D10Texture3D as Texture3D,
    };

    impl D3dDevice for ID3D10Device {
        type Buffer = ID3D10Buffer;
        type Resource = ID3D10Resource;

        fn driver_functions(_: Private) -> DriverFunctions {
            DriverFunctions {
                get_device: d3d::cuD3D10GetDevice,
                get_devices: d3d::cuD3D10GetDevices,
                get_devices_name: "cuD3D10GetDevices",
                register: d3d::cuGraphicsD3D10RegisterResource,
                create_context: d3d::cuD3D10CtxCreate_v2,
                create_context_on: d3d::cuD3D10CtxCreateOnDevice,
                get_direct3d_device: d3d::cuD3D10GetDirect3DDevice,
            }
        }

        direct3d_queries!();
    }
}

#[cfg(feature = "d3d11")]
mod d3d11 {
    use super::*;
    use windows::Win32::Graphics::Direct3D11::{
        D3D11_BIND_DEPTH_STENCIL as BIND_DEPTH_STENCIL,
        D3D11_CREATE_DEVICE_SINGLETHREADED as CREATE_DEVICE_SINGLETHREADED,
        D3D11_RESOURCE_MISC_TEXTURECUBE as RESOURCE_MISC_TEXTURECUBE,
        D3D11_USAGE_IMMUTABLE as USAGE_IMMUTABLE, D3D11_USAGE_STAGING as USAGE_STAGING,
        ID3D11Buffer, ID3D11Device, ID3D11Resource, ID3D11Texture1D as Texture1D,
        ID3D11Texture2D as Texture2D, ID3D11Texture3D as Texture3D,
    };

    impl D3dDevice for ID3D11Device {
        type Buffer = ID3D11Buffer;
        type Resource = ID3D11Resource;

        fn driver_functions(_: Private) -> DriverFunctions {
            DriverFunctions {
                get_device: d3d::cuD3D11GetDevice,
                get_devices: d3d::cuD3D11GetDevices,
                get_devices_name: "cuD3D11GetDevices",
                register: d3d::cuGraphicsD3D11RegisterResource,
                create_context: d3d::cuD3D11CtxCreate_v2,
                create_context_on: d3d::cuD3D11CtxCreateOnDevice,
                get_direct3d_device: d3d::cuD3D11GetDirect3DDevice,
            }
        }

        direct3d_queries!();
    }
}
