//! What differs between Direct3D 10 and 11: the names.

use super::object::{D3dStorage, ResourceDescription, TextureDescription};
use super::{failed, identity};
use crate::error::Result;
use crate::sys::{CUcontext, CUdevice, CUgraphicsResource, d3d};
use crate::util::Private;
use std::ffi::c_void;
use windows::core::Interface;

/// `ID3D10Device`, with the feature `d3d10`, or `ID3D11Device`, with `d3d11`. The trait is sealed.
pub trait D3dDevice: Interface + Clone + Send + Sync + 'static {
    /// `ID3D10Buffer` or `ID3D11Buffer`.
    type Buffer: Interface + std::ops::Deref<Target = Self::Resource>;
    /// `ID3D10Resource` or `ID3D11Resource`. A reference to any texture coerces to a reference to
    /// it.
    type Resource: Interface + Clone + Send + Sync + 'static;

    #[doc(hidden)]
    fn calls(_: Private) -> DriverFunctions;

    #[doc(hidden)]
    fn is_single_threaded(&self, _: Private) -> bool;

    #[doc(hidden)]
    fn removed_reason(&self, _: Private) -> windows::core::Result<()>;

    #[doc(hidden)]
    fn describe(resource: &Self::Resource, _: Private) -> Result<ResourceDescription>;
}

/// The driver's functions for one version.
pub struct DriverFunctions {
    pub(super) get_devices_name: &'static str,
    pub(super) get_device: unsafe fn(*mut CUdevice, *mut c_void) -> Result<()>,
    pub(super) get_devices: unsafe fn(*mut u32, *mut CUdevice, u32, *mut c_void, u32) -> Result<()>,
    pub(super) register: unsafe fn(*mut CUgraphicsResource, *mut c_void, u32) -> Result<()>,
    pub(super) create_context:
        unsafe fn(*mut CUcontext, *mut CUdevice, u32, *mut c_void) -> Result<()>,
    pub(super) create_context_on:
        unsafe fn(*mut CUcontext, u32, *mut c_void, CUdevice) -> Result<()>,
    pub(super) get_direct3d_device: unsafe fn(*mut *mut c_void) -> Result<()>,
}

macro_rules! version {
    (
        $module:ident: $device:ident $resource:ident $buffer:ident $line:ident $image:ident $volume:ident,
        $buffer_desc:ident $line_desc:ident $image_desc:ident $volume_desc:ident,
        $single_threaded:ident $immutable:ident $staging:ident $depth_stencil:ident $cube:ident,
        $get_device:ident $get_devices:ident $register:ident $create:ident $create_on:ident $get_direct3d_device:ident
    ) => {
        const _: () = {
            use windows::Win32::Graphics::$module::*;

            impl D3dDevice for $device {
                type Buffer = $buffer;
                type Resource = $resource;

                fn calls(_: Private) -> DriverFunctions {
                    DriverFunctions {
                        get_devices_name: stringify!($get_devices),
                        get_device: d3d::$get_device,
                        get_devices: d3d::$get_devices,
                        register: d3d::$register,
                        create_context: d3d::$create,
                        create_context_on: d3d::$create_on,
                        get_direct3d_device: d3d::$get_direct3d_device,
                    }
                }

                fn is_single_threaded(&self, _: Private) -> bool {
                    // SAFETY: the call takes no pointer.
                    u64::from(unsafe { self.GetCreationFlags() }) & $single_threaded.0 as u64 != 0
                }

                fn removed_reason(&self, _: Private) -> windows::core::Result<()> {
                    // SAFETY: the call takes no pointer.
                    unsafe { self.GetDeviceRemovedReason() }
                }

                fn describe(resource: &$resource, _: Private) -> Result<ResourceDescription> {
                    macro_rules! texture {
                        ($desc:ident, $extent:expr, $layers:expr, $samples:expr) => {{
                            let texture = TextureDescription {
                                extent: $extent.map(|length| length as usize).to_vec(),
                                layers: $layers as usize,
                                levels: $desc.MipLevels as usize,
                                samples: $samples,
                                format: $desc.Format,
                                is_cube: $desc.MiscFlags & $cube.0 as u32 != 0,
                                is_depth_target: $desc.BindFlags & $depth_stencil.0 as u32 != 0,
                            };
                            (D3dStorage::Texture(texture), $desc.Usage)
                        }};
                    }
                    // SAFETY: each pointer is to a live struct of the interface's own type.
                    let (device, (storage, usage)) = unsafe {
                        let device = resource.GetDevice().map_err(failed("GetDevice"))?;
                        let found = if let Ok(buffer) = resource.cast::<$buffer>() {
                            let desc: $buffer_desc = filled(|desc| buffer.GetDesc(desc));
                            (
                                D3dStorage::Buffer {
                                    bytes: desc.ByteWidth as usize,
                                },
                                desc.Usage,
                            )
                        } else if let Ok(line) = resource.cast::<$line>() {
                            let desc: $line_desc = filled(|desc| line.GetDesc(desc));
                            texture!(desc, [desc.Width], desc.ArraySize, 1)
                        } else if let Ok(image) = resource.cast::<$image>() {
                            let desc: $image_desc = filled(|desc| image.GetDesc(desc));
                            texture!(
                                desc,
                                [desc.Width, desc.Height],
                                desc.ArraySize,
                                desc.SampleDesc.Count
                            )
                        } else {
                            let volume = resource
                                .cast::<$volume>()
                                .map_err(failed("QueryInterface"))?;
                            let desc: $volume_desc = filled(|desc| volume.GetDesc(desc));
                            texture!(desc, [desc.Width, desc.Height, desc.Depth], 1, 1)
                        };
                        (device, found)
                    };
                    Ok(ResourceDescription {
                        device: identity(&device),
                        storage,
                        is_immutable: usage == $immutable,
                        is_staging: usage == $staging,
                    })
                }
            }
        };
    };
}

fn filled<T: Default>(fill: impl FnOnce(*mut T)) -> T {
    let mut value = T::default();
    fill(&mut value);
    value
}

#[cfg(feature = "d3d10")]
version! {
    Direct3D10: ID3D10Device ID3D10Resource ID3D10Buffer ID3D10Texture1D ID3D10Texture2D ID3D10Texture3D,
    D3D10_BUFFER_DESC D3D10_TEXTURE1D_DESC D3D10_TEXTURE2D_DESC D3D10_TEXTURE3D_DESC,
    D3D10_CREATE_DEVICE_SINGLETHREADED D3D10_USAGE_IMMUTABLE D3D10_USAGE_STAGING D3D10_BIND_DEPTH_STENCIL
    D3D10_RESOURCE_MISC_TEXTURECUBE,
    cuD3D10GetDevice cuD3D10GetDevices cuGraphicsD3D10RegisterResource cuD3D10CtxCreate_v2 cuD3D10CtxCreateOnDevice
    cuD3D10GetDirect3DDevice
}

#[cfg(feature = "d3d11")]
version! {
    Direct3D11: ID3D11Device ID3D11Resource ID3D11Buffer ID3D11Texture1D ID3D11Texture2D ID3D11Texture3D,
    D3D11_BUFFER_DESC D3D11_TEXTURE1D_DESC D3D11_TEXTURE2D_DESC D3D11_TEXTURE3D_DESC,
    D3D11_CREATE_DEVICE_SINGLETHREADED D3D11_USAGE_IMMUTABLE D3D11_USAGE_STAGING D3D11_BIND_DEPTH_STENCIL
    D3D11_RESOURCE_MISC_TEXTURECUBE,
    cuD3D11GetDevice cuD3D11GetDevices cuGraphicsD3D11RegisterResource cuD3D11CtxCreate_v2 cuD3D11CtxCreateOnDevice
    cuD3D11GetDirect3DDevice
}
