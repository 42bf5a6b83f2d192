//! Direct3D 10 and 11. These answers follow NVIDIA's headers: they were not measured on a real
//! driver.

mod api;
mod format;
mod lock;
mod resource;

pub use lock::wait_for_probes;
pub use resource::Registered;

use crate::abi::*;
use crate::context::Context;
use crate::device;
use crate::graphics::{Origin, Resource};
use crate::image::{REGISTER_GATHER, REGISTER_SURFACE};
use crate::state::State;
use api::Api;
use std::ffi::c_void;
use windows::Win32::Graphics::Direct3D10::{ID3D10Device, ID3D10Resource};
use windows::Win32::Graphics::Direct3D11::{ID3D11Device, ID3D11Resource};
use windows::Win32::Graphics::Dxgi::{IDXGIAdapter, IDXGIDevice};
use windows::core::{GUID, IUnknown, Interface, Ref};

const NO_DEVICE: u32 = 100;
const UNKNOWN: u32 = 999;

/// The device that a context was made for, and the interface by which it was given.
pub struct Device(IDXGIDevice, GUID);

/// Finds an adapter's CUDA device. It is device 0 for all but Microsoft's software adapters.
fn cuda_device(adapter: &IDXGIAdapter) -> Outcome<i32> {
    const MICROSOFT: u32 = 0x1414;
    // SAFETY: the call has no preconditions.
    let vendor = unsafe { adapter.GetDesc() }.map_err(|_| UNKNOWN)?.VendorId;
    require(vendor != MICROSOFT, NO_DEVICE).map(|()| 0)
}

fn cuda_device_under(device: &impl Interface) -> Outcome<i32> {
    // SAFETY: the call has no preconditions.
    let adapter = device
        .cast()
        .and_then(|device: IDXGIDevice| unsafe { device.GetAdapter() });
    cuda_device(&adapter.map_err(|_| INVALID_VALUE)?)
}

fn given<'a, I: Interface>(argument: &'a Ref<I>) -> Outcome<&'a I> {
    argument.as_ref().ok_or(INVALID_VALUE)
}

fn list_devices(
    count: Out<u32>,
    devices: Out<i32>,
    capacity: u32,
    device: &impl Interface,
    list: u32,
) -> Outcome {
    require((1..=3).contains(&list), INVALID_VALUE)?;
    let found = cuda_device_under(device)?;
    count.set(1)?;
    if capacity > 0 {
        devices.set(found)
    } else {
        Ok(())
    }
}

impl State {
    fn register_d3d<R: Api>(&mut self, resource: &R, flags: u32) -> Outcome<usize> {
        require(
            flags & !(REGISTER_SURFACE | REGISTER_GATHER) == 0,
            INVALID_VALUE,
        )?;
        let (registered, object) = Registered::new(resource, flags)?;
        let is_same = |other: &Resource| match &other.origin {
            Origin::D3d(other) => other.is_same(&registered),
            Origin::Gl { .. } => false,
        };
        require(!self.resources.0.values().any(is_same), INVALID_HANDLE)?;
        Ok(self
            .resources
            .add(Resource::new(Origin::D3d(registered), object, 0)))
    }

    fn create_d3d_context<D: Interface>(&mut self, d3d: &D, device: i32) -> Outcome<usize> {
        device::check(device)?;
        require(cuda_device_under(d3d)? == device, INVALID_VALUE)?;
        let d3d_device = Some(Device(d3d.cast().map_err(|_| INVALID_VALUE)?, D::IID));
        Ok(self.create_context(Context {
            d3d_device,
            ..Context::default()
        }))
    }

    /// Returns the current context's Direct3D device. The pointer is borrowed from the context: the
    /// headers promise the caller no reference.
    fn d3d_device<D: Interface>(&mut self) -> Outcome<*mut c_void> {
        let context = self.current_context()?;
        match &self.contexts.get(context)?.d3d_device {
            Some(Device(device, api)) if *api == D::IID => {
                Ok(device.cast::<D>().map_err(|_| UNKNOWN)?.as_raw())
            }
            _ => Err(INVALID_CONTEXT),
        }
    }
}

/// Returns an address that is the same for one object, whatever the interface.
fn identity(object: &impl Interface) -> usize {
    object
        .cast::<IUnknown>()
        .expect("every COM object is an IUnknown")
        .as_raw()
        .addr()
}

macro_rules! d3d_exports {
    (
        $Device:ty, $Resource:ty:
        $get:ident, $list:ident, $register:ident, $create:ident, $create_on:ident, $back:ident
    ) => {
        exports! { state;
            Init fn $get(device: Out<i32>, adapter: Ref<IDXGIAdapter>) {
                device.set(cuda_device(given(&adapter)?)?)
            }
            Init fn $list(
                count: Out<u32>, devices: Out<i32>, capacity: u32, d3d: Ref<$Device>, list: u32
            ) {
                list_devices(count, devices, capacity, given(&d3d)?, list)
            }
            Context fn $register(handle: Out<usize>, resource: Ref<$Resource>, flags: u32) {
                handle.set(state.register_d3d(resource.as_ref().ok_or(INVALID_HANDLE)?, flags)?)
            }
            Init fn $create(context: Out<usize>, device: Out<i32>, _flags: u32, d3d: Ref<$Device>) {
                let found = cuda_device_under(given(&d3d)?)?;
                // The caller may pass null.
                _ = device.set(found);
                context.set(state.create_d3d_context(given(&d3d)?, found)?)
            }
            Init fn $create_on(context: Out<usize>, _flags: u32, d3d: Ref<$Device>, device: i32) {
                context.set(state.create_d3d_context(given(&d3d)?, device)?)
            }
            Context fn $back(d3d: Out<*mut c_void>) { d3d.set(state.d3d_device::<$Device>()?) }
        }
    };
}

d3d_exports! { ID3D10Device, ID3D10Resource:
    cuD3D10GetDevice, cuD3D10GetDevices, cuGraphicsD3D10RegisterResource,
    cuD3D10CtxCreate_v2, cuD3D10CtxCreateOnDevice, cuD3D10GetDirect3DDevice
}
d3d_exports! { ID3D11Device, ID3D11Resource:
    cuD3D11GetDevice, cuD3D11GetDevices, cuGraphicsD3D11RegisterResource,
    cuD3D11CtxCreate_v2, cuD3D11CtxCreateOnDevice, cuD3D11GetDirect3DDevice
}
