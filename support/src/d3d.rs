//! Creates, fills and reads Direct3D 10 and 11 objects through one trait, so that a test is written
//! once for both versions.

use std::ffi::c_void;

use cuda_interop::{D3dDevice, D3dInterop};
use windows::Win32::Foundation::{HMODULE, HWND};
use windows::Win32::Graphics::Direct3D::D3D_DRIVER_TYPE_UNKNOWN;
use windows::Win32::Graphics::Direct3D10::*;
use windows::Win32::Graphics::Direct3D11::*;
use windows::Win32::Graphics::Dxgi::Common::*;
use windows::Win32::Graphics::Dxgi::*;
use windows::core::Interface;

use crate::{Fallible, Size};

/// All display adapters, in the order of DXGI.
pub fn adapters() -> Fallible<Vec<IDXGIAdapter>> {
    // SAFETY: no call takes a pointer.
    unsafe {
        let factory: IDXGIFactory1 = CreateDXGIFactory1()?;
        Ok((0..)
            .map_while(|index| factory.EnumAdapters(index).ok())
            .collect())
    }
}

/// The first adapter that CUDA runs on. A laptop lists its integrated GPU before it.
pub fn cuda_adapter<D: D3dDevice>() -> Fallible<IDXGIAdapter> {
    let mut failure = "there is no display adapter".into();
    for adapter in adapters()? {
        match D3dInterop::<D>::cuda_device(&adapter) {
            Ok(_) => return Ok(adapter),
            Err(error) => failure = error.into(),
        }
    }
    Err(failure)
}

/// Connects `device` to CUDA.
pub fn connect<D: D3dDevice>(device: &D) -> cuda_interop::Result<D3dInterop<D>> {
    // SAFETY: the programs built on this crate connect before they share the device with a thread,
    // and do not use a resource while CUDA has it mapped.
    unsafe { D3dInterop::new(device) }
}

/// An RGBA8 swap chain, which stretches to fit the window.
pub fn swap_chain(device: &impl D3dDevice, window: HWND, size: Size) -> Fallible<IDXGISwapChain> {
    let mode = DXGI_MODE_DESC {
        Width: size.width,
        Height: size.height,
        Format: DXGI_FORMAT_R8G8B8A8_UNORM,
        ..Default::default()
    };
    let description = DXGI_SWAP_CHAIN_DESC {
        BufferDesc: mode,
        SampleDesc: DXGI_SAMPLE_DESC {
            Count: 1,
            Quality: 0,
        },
        BufferUsage: DXGI_USAGE_RENDER_TARGET_OUTPUT,
        BufferCount: 1,
        OutputWindow: window,
        Windowed: true.into(),
        ..Default::default()
    };
    let mut chain = None;
    // SAFETY: both pointers are to live values, and DXGI checks the window.
    unsafe {
        let factory: IDXGIFactory = device.cast::<IDXGIDevice>()?.GetAdapter()?.GetParent()?;
        factory
            .CreateSwapChain(&device.cast::<IDXGIDevice>()?, &description, &mut chain)
            .ok()?;
    }
    Ok(chain.ok_or("DXGI made no swap chain")?)
}

/// Describes an object to make: a buffer if it has no dimensions, or else a texture. The flags have
/// the same values in both versions.
#[derive(Clone, Copy, Debug)]
pub struct Spec {
    pub dimensions: usize,
    pub extent: [u32; 3],
    pub layers: u32,
    pub levels: u32,
    pub samples: u32,
    pub format: DXGI_FORMAT,
    pub texel_bytes: usize,
    pub usage: D3D11_USAGE,
    pub bind: D3D11_BIND_FLAG,
    pub is_cube: bool,
}

impl Spec {
    /// A vertex buffer of `bytes` bytes.
    pub fn buffer(bytes: u32) -> Self {
        Self {
            dimensions: 0,
            texel_bytes: 1,
            bind: D3D11_BIND_VERTEX_BUFFER,
            ..Self::rgba8([bytes])
        }
    }

    /// An RGBA8 texture of `N` dimensions, with one level and one layer.
    pub fn rgba8<const N: usize>(extent: [u32; N]) -> Self {
        Self {
            dimensions: N,
            extent: std::array::from_fn(|axis| extent.get(axis).copied().unwrap_or(1)),
            layers: 1,
            levels: 1,
            samples: 1,
            format: DXGI_FORMAT_R8G8B8A8_UNORM,
            texel_bytes: 4,
            usage: D3D11_USAGE_DEFAULT,
            bind: D3D11_BIND_SHADER_RESOURCE,
            is_cube: false,
        }
    }

    /// The same shape as a staging resource, which the host can read.
    pub fn staging(self) -> Self {
        Self {
            usage: D3D11_USAGE_STAGING,
            bind: D3D11_BIND_FLAG(0),
            ..self
        }
    }

    fn cpu_access_flags(self) -> u32 {
        if self.usage == D3D11_USAGE_STAGING {
            D3D11_CPU_ACCESS_READ.0 as u32
        } else {
            0
        }
    }

    fn misc_flags(self) -> u32 {
        if self.is_cube {
            D3D11_RESOURCE_MISC_TEXTURECUBE.0 as u32
        } else {
            0
        }
    }

    /// The bytes of a row, the rows and the slices of each subresource: all levels of layer 0 come
    /// first.
    pub fn subresources(self) -> impl Iterator<Item = [usize; 3]> {
        (0..self.layers * self.levels).map(move |index| {
            let [width, height, depth] = self
                .extent
                .map(|length| (length >> (index % self.levels)).max(1) as usize);
            [width * self.texel_bytes, height, depth]
        })
    }
}

/// A device of either version, with the few operations that the tests and the example need.
pub trait Direct3d: D3dDevice {
    /// Opens a device on `adapter`. `flags` are those of `D3D11CreateDevice`.
    fn create(adapter: &IDXGIAdapter, flags: D3D11_CREATE_DEVICE_FLAG) -> Fallible<Self>;

    /// Makes an object. `contents` has the packed bytes of each subresource, or is empty.
    fn make(&self, spec: Spec, contents: &[Vec<u8>]) -> Fallible<Self::Resource>;

    /// Copies all of `source` to `target` on the GPU.
    fn copy(&self, target: &Self::Resource, source: &Self::Resource) -> Fallible;

    /// Maps a subresource of a staging resource, and lends its address, row pitch and slice pitch.
    fn peek(
        &self,
        staging: &Self::Resource,
        index: u32,
        read: &mut dyn FnMut(*const c_void, u32, u32),
    ) -> Fallible;

    /// The packed bytes of each subresource of an object that was made from `spec`.
    fn read(&self, object: &Self::Resource, spec: Spec) -> Fallible<Vec<Vec<u8>>> {
        let staging = self.make(spec.staging(), &[])?;
        self.copy(&staging, object)?;
        let mut subresources = Vec::new();
        for (index, [row_bytes, rows, slices]) in (0..).zip(spec.subresources()) {
            let mut bytes = Vec::new();
            self.peek(&staging, index, &mut |start, row_pitch, slice_pitch| {
                for slice in 0..slices {
                    for row in 0..rows {
                        let offset = slice * slice_pitch as usize + row * row_pitch as usize;
                        // SAFETY: the subresource is mapped, and has this row.
                        bytes.extend(unsafe {
                            std::slice::from_raw_parts(start.cast::<u8>().add(offset), row_bytes)
                        });
                    }
                }
            })?;
            subresources.push(bytes);
        }
        Ok(subresources)
    }
}

/// The body of `Direct3d::make`. The versions differ only in the names of their types, and in how
/// a call returns its object, which the macro `create!` at the place of use hides.
macro_rules! make {
    (
        $device:ident, $spec:ident, $contents:ident,
        data: $data:ident,
        usage: $usage:ident,
        buffer: $buffer:ident,
        texture_1d: $texture_1d:ident,
        texture_2d: $texture_2d:ident,
        texture_3d: $texture_3d:ident $(,)?
    ) => {{
        let mut data = Vec::new();
        for (bytes, [row_bytes, rows, slices]) in $contents.iter().zip($spec.subresources()) {
            assert_eq!(bytes.len(), row_bytes * rows * slices);
            data.push($data {
                pSysMem: bytes.as_ptr().cast(),
                SysMemPitch: row_bytes as u32,
                SysMemSlicePitch: (row_bytes * rows) as u32,
            });
        }
        assert!(data.is_empty() || data.len() == $spec.subresources().count());
        let data = (!data.is_empty()).then_some(data.as_ptr());

        let [width, height, depth] = $spec.extent;
        let usage = $usage($spec.usage.0);
        let bind_flags = $spec.bind.0 as u32;
        let cpu_access_flags = $spec.cpu_access_flags();
        let misc_flags = $spec.misc_flags();
        // SAFETY: the pointers are to live values, and `data` was checked against each subresource.
        unsafe {
            match $spec.dimensions {
                0 => {
                    // Only Direct3D 11 has a further field, the stride of a structured buffer.
                    #[allow(clippy::needless_update)]
                    let description = $buffer {
                        ByteWidth: width,
                        Usage: usage,
                        BindFlags: bind_flags,
                        CPUAccessFlags: cpu_access_flags,
                        MiscFlags: misc_flags,
                        ..Default::default()
                    };
                    create!($device.CreateBuffer(&description, data))
                }
                1 => {
                    let description = $texture_1d {
                        Width: width,
                        MipLevels: $spec.levels,
                        ArraySize: $spec.layers,
                        Format: $spec.format,
                        Usage: usage,
                        BindFlags: bind_flags,
                        CPUAccessFlags: cpu_access_flags,
                        MiscFlags: misc_flags,
                    };
                    create!($device.CreateTexture1D(&description, data))
                }
                2 => {
                    let description = $texture_2d {
                        Width: width,
                        Height: height,
                        MipLevels: $spec.levels,
                        ArraySize: $spec.layers,
                        Format: $spec.format,
                        SampleDesc: DXGI_SAMPLE_DESC {
                            Count: $spec.samples,
                            Quality: 0,
                        },
                        Usage: usage,
                        BindFlags: bind_flags,
                        CPUAccessFlags: cpu_access_flags,
                        MiscFlags: misc_flags,
                    };
                    create!($device.CreateTexture2D(&description, data))
                }
                _ => {
                    let description = $texture_3d {
                        Width: width,
                        Height: height,
                        Depth: depth,
                        MipLevels: $spec.levels,
                        Format: $spec.format,
                        Usage: usage,
                        BindFlags: bind_flags,
                        CPUAccessFlags: cpu_access_flags,
                        MiscFlags: misc_flags,
                    };
                    create!($device.CreateTexture3D(&description, data))
                }
            }
        }
    }};
}

/// Runs a call that returns its object through a pointer, and gives the object as a `U`.
fn made<T: Interface, U: Interface>(
    create: impl FnOnce(*mut Option<T>) -> windows::core::Result<()>,
) -> Fallible<U> {
    let mut object = None;
    create(&mut object)?;
    Ok(object.ok_or("Direct3D made nothing")?.cast()?)
}

#[cfg(feature = "d3d10")]
impl Direct3d for ID3D10Device {
    fn create(adapter: &IDXGIAdapter, flags: D3D11_CREATE_DEVICE_FLAG) -> Fallible<Self> {
        // The device is of version 10.1, which has arrays of cubes.
        const SDK_VERSION: u32 = 0x20;
        // SAFETY: the pointer is to a live value.
        made(|device| unsafe {
            D3D10CreateDevice1(
                adapter,
                D3D10_DRIVER_TYPE_HARDWARE,
                HMODULE::default(),
                flags.0,
                D3D10_FEATURE_LEVEL_10_1,
                SDK_VERSION,
                Some(device),
            )
        })
    }

    fn make(&self, spec: Spec, contents: &[Vec<u8>]) -> Fallible<ID3D10Resource> {
        // Direct3D 10 returns a buffer through a pointer, and a texture as the result.
        macro_rules! create {
            ($device:ident.CreateBuffer($($argument:expr),*)) => {
                made(|out| $device.CreateBuffer($($argument),*, Some(out)))
            };
            ($device:ident.$call:ident($($argument:expr),*)) => {
                Ok($device.$call($($argument),*)?.cast()?)
            };
        }
        make! {
            self, spec, contents,
            data: D3D10_SUBRESOURCE_DATA,
            usage: D3D10_USAGE,
            buffer: D3D10_BUFFER_DESC,
            texture_1d: D3D10_TEXTURE1D_DESC,
            texture_2d: D3D10_TEXTURE2D_DESC,
            texture_3d: D3D10_TEXTURE3D_DESC,
        }
    }

    fn copy(&self, target: &ID3D10Resource, source: &ID3D10Resource) -> Fallible {
        // SAFETY: both are alive, and Direct3D checks that they match.
        unsafe { self.CopyResource(target, source) };
        Ok(())
    }

    fn peek(
        &self,
        staging: &ID3D10Resource,
        index: u32,
        read: &mut dyn FnMut(*const c_void, u32, u32),
    ) -> Fallible {
        let mut start = std::ptr::null_mut();
        // SAFETY: the pointer is to a live value, and each map is followed by its unmap.
        unsafe {
            if let Ok(buffer) = staging.cast::<ID3D10Buffer>() {
                buffer.Map(D3D10_MAP_READ, 0, &mut start)?;
                read(start, 0, 0);
                buffer.Unmap();
            } else if let Ok(line) = staging.cast::<ID3D10Texture1D>() {
                line.Map(index, D3D10_MAP_READ, 0, &mut start)?;
                read(start, 0, 0);
                line.Unmap(index);
            } else if let Ok(image) = staging.cast::<ID3D10Texture2D>() {
                let mapped = image.Map(index, D3D10_MAP_READ, 0)?;
                read(mapped.pData, mapped.RowPitch, 0);
                image.Unmap(index);
            } else {
                let volume = staging.cast::<ID3D10Texture3D>()?;
                let mapped = volume.Map(index, D3D10_MAP_READ, 0)?;
                read(mapped.pData, mapped.RowPitch, mapped.DepthPitch);
                volume.Unmap(index);
            }
        }
        Ok(())
    }
}

#[cfg(feature = "d3d11")]
impl Direct3d for ID3D11Device {
    fn create(adapter: &IDXGIAdapter, flags: D3D11_CREATE_DEVICE_FLAG) -> Fallible<Self> {
        // SAFETY: the pointer is to a live value.
        made(|device| unsafe {
            D3D11CreateDevice(
                adapter,
                D3D_DRIVER_TYPE_UNKNOWN,
                HMODULE::default(),
                flags,
                None,
                D3D11_SDK_VERSION,
                Some(device),
                None,
                None,
            )
        })
    }

    fn make(&self, spec: Spec, contents: &[Vec<u8>]) -> Fallible<ID3D11Resource> {
        macro_rules! create {
            ($device:ident.$call:ident($($argument:expr),*)) => {
                made(|out| $device.$call($($argument),*, Some(out)))
            };
        }
        make! {
            self, spec, contents,
            data: D3D11_SUBRESOURCE_DATA,
            usage: D3D11_USAGE,
            buffer: D3D11_BUFFER_DESC,
            texture_1d: D3D11_TEXTURE1D_DESC,
            texture_2d: D3D11_TEXTURE2D_DESC,
            texture_3d: D3D11_TEXTURE3D_DESC,
        }
    }

    fn copy(&self, target: &ID3D11Resource, source: &ID3D11Resource) -> Fallible {
        // SAFETY: both are alive, and Direct3D checks that they match.
        unsafe { self.GetImmediateContext()?.CopyResource(target, source) };
        Ok(())
    }

    fn peek(
        &self,
        staging: &ID3D11Resource,
        index: u32,
        read: &mut dyn FnMut(*const c_void, u32, u32),
    ) -> Fallible {
        let mut mapped = D3D11_MAPPED_SUBRESOURCE::default();
        // SAFETY: the pointer is to a live value, and the map is followed by its unmap.
        unsafe {
            let context = self.GetImmediateContext()?;
            context.Map(staging, index, D3D11_MAP_READ, 0, Some(&mut mapped))?;
            read(mapped.pData, mapped.RowPitch, mapped.DepthPitch);
            context.Unmap(staging, index);
        }
        Ok(())
    }
}
