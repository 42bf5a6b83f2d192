use super::object::{D3dObject, ExpectedKind};
use super::{D3dDevice, lock};
use crate::driver::{Context, Device};
use crate::error::{Error, ErrorCode, Result};
use crate::format::Texel;
use crate::graphics::kind::Requirements;
use crate::graphics::{Access, DeviceList, Gate, GraphicsResource, Registered, kind};
use crate::sys::{self, d3d, output};
use crate::texture::ImageUse;
use crate::util::PRIVATE;
use bytemuck::Pod;
use std::sync::Arc;
use windows::Win32::Graphics::Dxgi::{IDXGIAdapter, IDXGIDevice};
use windows::core::{IUnknown, Interface};

/// The link between one Direct3D 10 or 11 device and CUDA. Clones are cheap.
///
/// Connecting turns the device's multithread protection on, and each register, map, unmap and
/// unregister holds its lock. So these may run on any thread, while another uses the immediate
/// context.
///
/// ```no_run
/// # #[cfg(feature = "d3d11")] {
/// # use cuda_interop::{Access, D3dInterop, ImageUse};
/// # use windows::Win32::Graphics::Direct3D11::{ID3D11Device, ID3D11Texture2D};
/// # fn run(device: &ID3D11Device, texture: &ID3D11Texture2D) -> cuda_interop::Result<()> {
/// // SAFETY: no other thread uses the device yet, and the program does not use a resource while CUDA has it mapped.
/// let d3d = unsafe { D3dInterop::new(device)? };
/// let stream = d3d.cuda().new_stream()?;
/// let mut image = d3d.register_image::<[u8; 4]>(texture, Access::WriteDiscard, ImageUse::SURFACE)?;
/// image.map(&stream)?.array_mut::<2>()?.fill(&stream, [255, 0, 0, 255])?;
/// # Ok(()) } }
/// ```
#[derive(Clone)]
pub struct D3dInterop<D> {
    device: D,
    gate: Arc<Gate>,
    cuda: Context,
}

impl<D: D3dDevice> D3dInterop<D> {
    /// Connects a device to the primary CUDA context of the GPU that runs it.
    ///
    /// # Safety
    /// - No other thread uses the device during this call, unless its multithread protection is
    ///   already on; and none turns that off during a later call.
    /// - The program does not use a Direct3D resource while CUDA has it mapped. After a forgotten
    ///   guard or a failed unmap, that lasts until the resource is next mapped, detached or
    ///   unregistered.
    /// - Its logger neither calls this crate nor changes the current CUDA context.
    pub unsafe fn new(device: &D) -> Result<Self> {
        Self::connect(device, |devices| devices[0].primary_context())
    }

    /// Like [`new`](Self::new), but makes a CUDA context for this device alone: on `cuda_device`,
    /// which must be one of [`devices`](Self::devices), or else on the driver's choice.
    ///
    /// # Safety
    /// As for `new`.
    #[deprecated = "NVIDIA deprecates it. Use `new`: the primary context is as fast, and other \
                    libraries share it"]
    #[doc(alias = "cuD3D10CtxCreate", alias = "cuD3D10CtxCreateOnDevice")]
    #[doc(alias = "cuD3D11CtxCreate", alias = "cuD3D11CtxCreateOnDevice")]
    pub unsafe fn with_own_context(device: &D, cuda_device: Option<Device>) -> Result<Self> {
        Self::connect(device, |devices| {
            if let Some(stranger) = cuda_device.filter(|chosen| !devices.contains(chosen)) {
                return Err(Error::invalid(format!(
                    "CUDA's {stranger:?} does not run this Direct3D device. Choose one of \
                     {devices:?}"
                )));
            }
            let (calls, mut ordinal) = (D::calls(PRIVATE), cuda_device.map_or(0, Device::as_raw));
            // SAFETY: the pointers are to live values and a live device. Both calls leave the new
            // context current.
            unsafe {
                let raw = output(|raw| match cuda_device {
                    Some(_) => (calls.create_context_on)(raw, 0, device.as_raw(), ordinal),
                    None => (calls.create_context)(raw, &mut ordinal, 0, device.as_raw()),
                })?;
                Ok(Context::adopt_created(raw, Device(ordinal), device.clone()))
            }
        })
    }

    fn connect(device: &D, context: impl FnOnce(&[Device]) -> Result<Context>) -> Result<Self> {
        crate::driver::initialise()?;
        Gate::adopt_orphans();
        let gate = lock::gate_of(device)?;
        let cuda = gate
            .admit()
            .and_then(|_admitted| context(&cuda_devices(device, DeviceList::All)?))?;
        Ok(Self {
            device: device.clone(),
            gate,
            cuda,
        })
    }

    /// The CUDA device of a display adapter. Where there are several adapters, create the Direct3D
    /// device on one for which this succeeds.
    #[doc(alias = "cuD3D10GetDevice", alias = "cuD3D11GetDevice")]
    pub fn cuda_device(adapter: &IDXGIAdapter) -> Result<Device> {
        crate::driver::initialise()?;
        // SAFETY: the pointer is to a live integer, and the adapter is alive.
        let device =
            output(|device| unsafe { (D::calls(PRIVATE).get_device)(device, adapter.as_raw()) });
        device
            .map(Device)
            .map_err(|error| explain_adapter(error, Some(adapter)))
    }

    /// The Direct3D device that [`with_own_context`](Self::with_own_context) made `context` for.
    #[deprecated = "NVIDIA deprecates it, and the primary context has no Direct3D device. Use \
                    `device`"]
    #[doc(alias = "cuD3D10GetDirect3DDevice", alias = "cuD3D11GetDirect3DDevice")]
    pub fn device_of_context(context: &Context) -> Result<D> {
        let _current = context.make_current()?;
        let none = || {
            Error::invalid(
                "the context was not made for such a Direct3D device. Keep the device yourself",
            )
        };
        // SAFETY: the pointer is to a live pointer.
        let raw = output(|device| unsafe { (D::calls(PRIVATE).get_direct3d_device)(device) })
            .map_err(|error| {
                if error.code() == Some(ErrorCode::INVALID_CONTEXT) {
                    none()
                } else {
                    error
                }
            })?;
        // SAFETY: it is null or a COM object that lives as long as the context. The header promises
        // us no reference.
        unsafe { IUnknown::from_raw_borrowed(&raw) }
            .and_then(|device| device.cast().ok())
            .ok_or_else(none)
    }

    /// The CUDA context that resources are registered with.
    pub fn cuda(&self) -> &Context {
        &self.cuda
    }

    /// The Direct3D device.
    pub fn device(&self) -> &D {
        &self.device
    }

    /// The CUDA devices that run the Direct3D device.
    #[doc(alias = "cuD3D10GetDevices", alias = "cuD3D11GetDevices")]
    pub fn devices(&self, list: DeviceList) -> Result<Vec<Device>> {
        let _admitted = self.gate.admit()?;
        cuda_devices(&self.device, list)
    }

    /// Registers a buffer whose size is a whole number of `T`. The resource keeps it alive.
    #[doc(
        alias = "cuGraphicsD3D10RegisterResource",
        alias = "cuGraphicsD3D11RegisterResource"
    )]
    pub fn register_buffer<T: Pod>(
        &self,
        buffer: &D::Buffer,
        access: Access,
    ) -> Result<GraphicsResource<kind::Buffer<T>>> {
        self.register(
            buffer,
            ExpectedKind::Buffer,
            kind::Buffer::<T>::REQUIREMENTS,
            access,
        )
    }

    /// Registers a 1D, 2D, 3D, array or cube texture whose texels are `T` in CUDA. The resource
    /// keeps it alive.
    ///
    /// `DXGI_FORMAT_R8G8B8A8_UNORM` is `[u8; 4]`, and so is `B8G8R8A8_UNORM`, with blue first.
    /// Typeless, depth, packed and compressed formats are refused, as are multisampled textures and
    /// a swap chain's back buffers.
    #[doc(
        alias = "cuGraphicsD3D10RegisterResource",
        alias = "cuGraphicsD3D11RegisterResource"
    )]
    #[doc(alias = "cuD3D10RegisterResource")]
    pub fn register_image<T: Texel>(
        &self,
        texture: &D::Resource,
        access: Access,
        uses: ImageUse,
    ) -> Result<GraphicsResource<kind::Image<T>>> {
        self.register(
            texture,
            ExpectedKind::Image(T::FORMAT, uses),
            kind::Image::<T>::REQUIREMENTS,
            access,
        )
    }

    fn register<K>(
        &self,
        object: &D::Resource,
        wanted: ExpectedKind,
        requirements: Requirements,
        access: Access,
    ) -> Result<GraphicsResource<K>> {
        let _admitted = self.gate.admit()?;
        let backing = Registered::new(
            &self.cuda,
            D3dObject::claim(&self.device, object, wanted)?,
            requirements,
        );
        GraphicsResource::new(&self.cuda, &self.gate, backing, access)
    }
}

fn cuda_devices<D: D3dDevice>(device: &D, list: DeviceList) -> Result<Vec<Device>> {
    let calls = D::calls(PRIVATE);
    // Direct3D 10 has constants of its own, with the same values.
    const {
        assert!(d3d::CU_D3D10_DEVICE_LIST_ALL == d3d::CU_D3D11_DEVICE_LIST_ALL);
        assert!(d3d::CU_D3D10_DEVICE_LIST_CURRENT_FRAME == d3d::CU_D3D11_DEVICE_LIST_CURRENT_FRAME);
        assert!(d3d::CU_D3D10_DEVICE_LIST_NEXT_FRAME == d3d::CU_D3D11_DEVICE_LIST_NEXT_FRAME);
    }
    let list = match list {
        DeviceList::All => d3d::CU_D3D11_DEVICE_LIST_ALL,
        DeviceList::CurrentFrame => d3d::CU_D3D11_DEVICE_LIST_CURRENT_FRAME,
        DeviceList::NextFrame => d3d::CU_D3D11_DEVICE_LIST_NEXT_FRAME,
    };
    // SAFETY: the arguments are a live integer and an array with its capacity, and the device is
    // alive.
    let get_devices = |count, devices, capacity| unsafe {
        (calls.get_devices)(count, devices, capacity, device.as_raw(), list)
    };
    let devices = sys::query::renderer_devices(calls.get_devices_name, get_devices);
    let devices = devices.map(|devices| devices.into_iter().map(Device).collect());
    devices.map_err(|error| {
        // SAFETY: the call takes no pointer.
        let adapter = device
            .cast::<IDXGIDevice>()
            .and_then(|device| unsafe { device.GetAdapter() });
        explain_adapter(error, adapter.as_ref().ok())
    })
}

fn explain_adapter(error: Error, adapter: Option<&IDXGIAdapter>) -> Error {
    if !matches!(
        error.code(),
        Some(ErrorCode::NO_DEVICE | ErrorCode::NOT_FOUND | ErrorCode::UNKNOWN)
    ) {
        return error;
    }
    // SAFETY: the call takes no pointer.
    let description = adapter.and_then(|adapter| unsafe { adapter.GetDesc() }.ok());
    let name = description
        .map(|it| String::from_utf16_lossy(&it.Description))
        .unwrap_or_default();
    error.advised(format!(
        "CUDA does not run on the adapter `{}`. Create the Direct3D device on one that \
         `cuda_device` accepts, and check CUDA_VISIBLE_DEVICES",
        name.split('\0').next().unwrap_or_default()
    ))
}

impl<D> std::fmt::Debug for D3dInterop<D> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("D3dInterop")
            .field("cuda", &self.cuda)
            .finish_non_exhaustive()
    }
}
