//! The few calls in which Direct3D 10 and 11 differ.

use std::ptr::null_mut;
use windows::Win32::Graphics::Direct3D10::*;
use windows::Win32::Graphics::Direct3D11::*;
use windows::Win32::Graphics::Dxgi::Common::DXGI_FORMAT;
use windows::core::{Interface, Result};

// Direct3D 10's flags have the same values.
const CUBE: u32 = D3D11_RESOURCE_MISC_TEXTURECUBE.0 as u32;
const CPU_ACCESS: u32 = (D3D11_CPU_ACCESS_READ.0 | D3D11_CPU_ACCESS_WRITE.0) as u32;

/// The shape and the format of a resource of any kind.
#[derive(Default)]
pub struct Description {
    /// The length of each axis, which is 0 for one that it lacks. A buffer's width is in bytes.
    pub size: [u32; 3],
    /// The number of mip levels, which is 0 for a buffer.
    pub levels: u32,
    pub layers: u32,
    pub format: DXGI_FORMAT,
    pub is_cube: bool,
    pub is_multisampled: bool,
}

/// A mapped subresource: its bytes, and the distances between rows and between slices.
pub type Mapped = (*mut u8, [u32; 2]);

/// A resource of either API.
pub trait Api: Interface + Clone + Send + 'static {
    fn lock(&self) -> Result<ID3D10Multithread>;
    fn describe(&self) -> Result<Description>;
    /// A resource of the same shape that the CPU can read and write.
    fn staging(&self) -> Result<Self>;
    /// Copies the whole resource. It does nothing unless `target` has the same shape.
    fn copy_to(&self, target: &Self) -> Result<()>;
    /// Runs `visit` on a subresource of a staging resource.
    fn with_mapped(&self, subresource: u32, visit: impl FnOnce(Mapped)) -> Result<()>;
}

macro_rules! desc {
    ($resource:ident) => {{
        let mut desc = Default::default();
        // SAFETY: the pointer is to the one description that is written.
        unsafe { $resource.GetDesc(&mut desc) };
        desc
    }};
}

/// Direct3D 10's textures are returned, and the other resources are written through a pointer.
macro_rules! create {
    ($device:ident.$method:ident($desc:expr)) => {
        // SAFETY: the description is read during the call.
        unsafe { $device.$method(&$desc, None) }?.cast()
    };
    ($device:ident.$method:ident($desc:expr, out)) => {{
        let mut created = None;
        // SAFETY: both pointers are to locals.
        unsafe { $device.$method(&$desc, None, Some(&mut created)) }?;
        created.expect("a successful call gives a resource").cast()
    }};
}

/// The methods that differ only in their types.
macro_rules! common_methods {
    ($Buffer:ty, $Texture1D:ty, $Texture2D:ty, $Texture3D:ty, $staging:expr $(, $out:ident)?) => {
        fn lock(&self) -> Result<ID3D10Multithread> {
            // SAFETY: the call has no preconditions.
            unsafe { self.GetDevice() }?.cast()
        }

        fn describe(&self) -> Result<Description> {
            macro_rules! texture {
                ($desc:ident, $size:expr, $layers:expr) => {
                    Description {
                        size: $size,
                        levels: $desc.MipLevels,
                        layers: $layers,
                        format: $desc.Format,
                        is_cube: $desc.MiscFlags & CUBE != 0,
                        is_multisampled: false,
                    }
                };
            }
            Ok(if let Ok(buffer) = self.cast::<$Buffer>() {
                let size = [desc!(buffer).ByteWidth, 0, 0];
                Description { size, layers: 1, ..Description::default() }
            } else if let Ok(texture) = self.cast::<$Texture1D>() {
                let desc = desc!(texture);
                texture!(desc, [desc.Width, 0, 0], desc.ArraySize)
            } else if let Ok(texture) = self.cast::<$Texture2D>() {
                let desc = desc!(texture);
                let is_multisampled = desc.SampleDesc.Count > 1;
                let flat = texture!(desc, [desc.Width, desc.Height, 0], desc.ArraySize);
                Description { is_multisampled, ..flat }
            } else {
                let texture = self.cast::<$Texture3D>()?;
                let desc = desc!(texture);
                texture!(desc, [desc.Width, desc.Height, desc.Depth], 1)
            })
        }

        fn staging(&self) -> Result<Self> {
            macro_rules! staged {
                ($original:ident) => {{
                    let mut desc = desc!($original);
                    (desc.Usage, desc.CPUAccessFlags) = $staging;
                    (desc.BindFlags, desc.MiscFlags) = (0, desc.MiscFlags & CUBE);
                    desc
                }};
            }
            // SAFETY: the call has no preconditions.
            let device = unsafe { self.GetDevice() }?;
            if let Ok(buffer) = self.cast::<$Buffer>() {
                let desc = staged!(buffer);
                create!(device.CreateBuffer(desc, out))
            } else if let Ok(texture) = self.cast::<$Texture1D>() {
                let desc = staged!(texture);
                create!(device.CreateTexture1D(desc $(, $out)?))
            } else if let Ok(texture) = self.cast::<$Texture2D>() {
                let desc = staged!(texture);
                create!(device.CreateTexture2D(desc $(, $out)?))
            } else {
                let texture = self.cast::<$Texture3D>()?;
                let desc = staged!(texture);
                create!(device.CreateTexture3D(desc $(, $out)?))
            }
        }
    };
}

impl Api for ID3D10Resource {
    common_methods!(
        ID3D10Buffer,
        ID3D10Texture1D,
        ID3D10Texture2D,
        ID3D10Texture3D,
        (D3D10_USAGE_STAGING, CPU_ACCESS)
    );

    fn copy_to(&self, target: &Self) -> Result<()> {
        // SAFETY: both resources are alive, and Direct3D checks the rest.
        unsafe {
            self.GetDevice()
                .map(|device| device.CopyResource(target, self))
        }
    }

    fn with_mapped(&self, subresource: u32, visit: impl FnOnce(Mapped)) -> Result<()> {
        let access = D3D10_MAP_READ_WRITE;
        let mut bytes = null_mut();
        // SAFETY: the pointer is to a local, and only what was mapped is unmapped.
        unsafe {
            if let Ok(buffer) = self.cast::<ID3D10Buffer>() {
                buffer.Map(access, 0, &mut bytes)?;
                visit((bytes.cast(), [0, 0]));
                buffer.Unmap();
            } else if let Ok(texture) = self.cast::<ID3D10Texture1D>() {
                texture.Map(subresource, access, 0, &mut bytes)?;
                visit((bytes.cast(), [0, 0]));
                texture.Unmap(subresource);
            } else if let Ok(texture) = self.cast::<ID3D10Texture2D>() {
                let mapped = texture.Map(subresource, access, 0)?;
                visit((mapped.pData.cast(), [mapped.RowPitch, 0]));
                texture.Unmap(subresource);
            } else {
                let texture = self.cast::<ID3D10Texture3D>()?;
                let mapped = texture.Map(subresource, access, 0)?;
                visit((mapped.pData.cast(), [mapped.RowPitch, mapped.DepthPitch]));
                texture.Unmap(subresource);
            }
        }
        Ok(())
    }
}

impl Api for ID3D11Resource {
    common_methods!(
        ID3D11Buffer,
        ID3D11Texture1D,
        ID3D11Texture2D,
        ID3D11Texture3D,
        (D3D11_USAGE_STAGING, CPU_ACCESS),
        out
    );

    fn copy_to(&self, target: &Self) -> Result<()> {
        // SAFETY: both resources are alive, and Direct3D checks the rest. The driver's caller keeps
        // other threads off the immediate context.
        unsafe {
            self.GetDevice()?
                .GetImmediateContext()
                .map(|context| context.CopyResource(target, self))
        }
    }

    fn with_mapped(&self, subresource: u32, visit: impl FnOnce(Mapped)) -> Result<()> {
        let mut mapped = D3D11_MAPPED_SUBRESOURCE::default();
        // SAFETY: the pointer is to a local, and only what was mapped is unmapped. The driver's
        // caller keeps other threads off the immediate context.
        unsafe {
            let context = self.GetDevice()?.GetImmediateContext()?;
            context.Map(
                self,
                subresource,
                D3D11_MAP_READ_WRITE,
                0,
                Some(&mut mapped),
            )?;
            visit((mapped.pData.cast(), [mapped.RowPitch, mapped.DepthPitch]));
            context.Unmap(self, subresource);
        }
        Ok(())
    }
}
