//! [`D3dInterop`], which connects a Direct3D device to CUDA and registers its resources.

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
/// context. NVIDIA describes the driver's side for [Direct3D 10] and [Direct3D 11].
///
/// ```no_run
/// # #[cfg(feature = "d3d11")] {
/// # use cuda_interop::{Access, D3dInterop, ImageUse};
/// # use windows::Win32::Graphics::Direct3D11::{ID3D11Device, ID3D11Texture2D};
/// # fn run(device: &ID3D11Device, texture: &ID3D11Texture2D) -> cuda_interop::Result<()> {
/// // SAFETY: no other thread uses the device yet, and the program does not use a resource
/// // while CUDA has it mapped.
/// let d3d = unsafe { D3dInterop::new(device)? };
/// let stream = d3d.cuda().new_stream()?;
/// let mut image =
///     d3d.register_image::<[u8; 4]>(texture, Access::WriteDiscard, ImageUse::SURFACE)?;
/// image.map(&stream)?.array_mut::<2>()?.fill(&stream, [255, 0, 0, 255])?;
/// # Ok(()) } }
/// ```
///
/// [Direct3D 10]: https://docs.nvidia.com/cuda/cuda-driver-api/group__CUDA__D3D10.html
/// [Direct3D 11]: https://docs.nvidia.com/cuda/cuda-driver-api/group__CUDA__D3D11.html
#[derive(Clone)]
pub struct D3dInterop<D> {
    device: D,
    gate: Arc<Gate>,
    cuda: Context,
}

impl<D: D3dDevice> D3dInterop<D> {
    /// Connects a device to the primary CUDA context of the GPU that runs it.
    ///
    /// # Errors
    /// - [`Error::DriverNotFound`] if NVIDIA's driver does not load.
    /// - [`Error::Unsupported`] if the device was created as single-threaded.
    /// - [`Error::Graphics`] if it has no multithread protection to turn on.
    /// - [`Error::Driver`] if the driver does not start, or CUDA does not run on the device's
    ///   adapter. [`cuda_device`](Self::cuda_device) tells on which adapters it does.
    ///
    /// # Safety
    /// - No other thread uses the device during this call, unless its multithread protection is
    ///   already on; and none turns that off during a later call.
    /// - The program does not use a Direct3D resource while CUDA has it mapped. After a forgotten
    ///   guard or a failed unmap, that lasts until the resource is next mapped, detached or
    ///   unregistered.
    /// - Its logger neither calls this crate nor changes the current CUDA context.
    pub unsafe fn new(device: &D) -> Result<Self> {
        Self::connect(device, |devices| Context::for_sharing(None, devices))
    }

    /// Like [`new`](Self::new), in a given CUDA context, such as the one that FFmpeg or GStreamer
    /// has made. The primary context is not started.
    ///
    /// # Errors
    /// As for `new`, and [`Error::InvalidArgument`] if `cuda` is on another GPU.
    ///
    /// # Safety
    /// As for `new`.
    pub unsafe fn in_context(device: &D, cuda: &Context) -> Result<Self> {
        Self::connect(device, |devices| Context::for_sharing(Some(cuda), devices))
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
            let functions = D::driver_functions(PRIVATE);
            // Without a chosen device, the driver writes its own choice here.
            let mut ordinal = cuda_device.map_or(0, Device::as_raw);
            // SAFETY: the pointers are to live values and a live device. Both calls leave the new
            // context current.
            unsafe {
                let raw = output(|raw| match cuda_device {
                    Some(_) => (functions.create_context_on)(raw, 0, device.as_raw(), ordinal),
                    None => (functions.create_context)(raw, &mut ordinal, 0, device.as_raw()),
                })?;
                Ok(Context::adopt_created(raw, Device(ordinal), device.clone()))
            }
        })
    }

    /// Connects `device` to the context that `choose_context` returns, given the CUDA devices that
    /// run it. There is at least one of those.
    fn connect(
        device: &D,
        choose_context: impl FnOnce(&[Device]) -> Result<Context>,
    ) -> Result<Self> {
        crate::driver::initialise()?;
        Gate::adopt_orphans();
        let gate = lock::gate_of(device)?;
        let cuda = {
            let _admitted = gate.admit()?;
            choose_context(&cuda_devices(device, DeviceList::All)?)?
        };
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
        let get_device = D::driver_functions(PRIVATE).get_device;
        // SAFETY: the pointer is to a live integer, and the adapter is alive.
        let ordinal = output(|ordinal| unsafe { get_device(ordinal, adapter.as_raw()) });
        ordinal
            .map(Device)
            .map_err(|error| explain_adapter(error, Some(adapter)))
    }

    /// The Direct3D device that [`with_own_context`](Self::with_own_context) made `context` for.
    #[deprecated = "NVIDIA deprecates it, and the primary context has no Direct3D device. Use \
                    `device`"]
    #[doc(alias = "cuD3D10GetDirect3DDevice", alias = "cuD3D11GetDirect3DDevice")]
    pub fn device_of_context(context: &Context) -> Result<D> {
        let _current = context.make_current()?;
        let no_such_device = || {
            Error::invalid(
                "the context was not made for such a Direct3D device. Keep the device yourself",
            )
        };
        let get_direct3d_device = D::driver_functions(PRIVATE).get_direct3d_device;
        // SAFETY: the pointer is to a live pointer.
        let raw = match output(|device| unsafe { get_direct3d_device(device) }) {
            Err(error) if error.code() == Some(ErrorCode::INVALID_CONTEXT) => {
                return Err(no_such_device());
            }
            result => result?,
        };
        // SAFETY: it is null or a COM object that lives as long as the context. It is only
        // borrowed, as the header does not say that the call adds a reference.
        unsafe { IUnknown::from_raw_borrowed(&raw) }
            .and_then(|device| device.cast().ok())
            .ok_or_else(no_such_device)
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
    ///
    /// # Errors
    /// - [`Error::InvalidArgument`] if the buffer belongs to another device, or is immutable while
    ///   `access` allows writes.
    /// - [`Error::Unsupported`] for a staging buffer, or if the device's multithread protection has
    ///   been turned off.
    /// - [`Error::AlreadyRegistered`] if the buffer has a resource already.
    /// - [`Error::ElementSize`] if its size is not a whole number of `T`.
    /// - [`Error::Graphics`] if the device is lost.
    /// - [`Error::Driver`] if the driver refuses the buffer.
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
    ///
    /// # Errors
    /// - [`Error::InvalidArgument`] if `texture` is a buffer, belongs to another device, or is
    ///   immutable while `access` allows writes; or if `uses` does not suit it.
    /// - [`Error::Unsupported`] for a multisampled texture, a staging texture or a back buffer, or
    ///   if the device's multithread protection has been turned off.
    /// - [`Error::UnsupportedFormat`] if CUDA cannot use its format or it is a depth target, and
    ///   [`Error::TexelMismatch`] if its texels are not `T`.
    /// - [`Error::AlreadyRegistered`] if the texture has a resource already.
    /// - [`Error::Graphics`] if the device is lost.
    /// - [`Error::Driver`] if the driver refuses the texture.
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
        let expected = ExpectedKind::Image {
            texel: T::FORMAT,
            uses,
        };
        self.register(texture, expected, kind::Image::<T>::REQUIREMENTS, access)
    }

    fn register<K>(
        &self,
        object: &D::Resource,
        expected: ExpectedKind,
        requirements: Requirements,
        access: Access,
    ) -> Result<GraphicsResource<K>> {
        let _admitted = self.gate.admit()?;
        let object = D3dObject::claim(&self.device, object, expected)?;
        let backing = Registered::new(&self.cuda, Arc::new(object), requirements);
        GraphicsResource::new(&self.cuda, &self.gate, backing, access)
    }
}

/// The CUDA devices that run a Direct3D device. There is at least one, or it fails.
fn cuda_devices<D: D3dDevice>(device: &D, list: DeviceList) -> Result<Vec<Device>> {
    let functions = D::driver_functions(PRIVATE);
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
        (functions.get_devices)(count, devices, capacity, device.as_raw(), list)
    };
    match sys::query::renderer_devices(functions.get_devices_name, get_devices) {
        Ok(ordinals) => Ok(ordinals.into_iter().map(Device).collect()),
        Err(error) => Err(explain_adapter(error, adapter_of(device).as_ref())),
    }
}

fn adapter_of(device: &impl Interface) -> Option<IDXGIAdapter> {
    let device = device.cast::<IDXGIDevice>().ok()?;
    // SAFETY: the call takes no pointer.
    unsafe { device.GetAdapter() }.ok()
}

/// If `error` is one with which the driver turns down an adapter, adds the adapter's name and the
/// cure to it.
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
        .map(|description| String::from_utf16_lossy(&description.Description))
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
