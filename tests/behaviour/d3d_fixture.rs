//! A real Direct3D device, connected to CUDA.

use crate::harness::prelude::*;
use support::d3d::{Direct3d, Spec, connect, cuda_adapter};
use windows::core::{IUnknown, Interface};

/// Like `tests!`, for functions that are generic over the version. Each runs once for each.
macro_rules! d3d_tests {
    ($($list:tt)*) => {
        d3d_version_tests!(v10 "d3d10" windows::Win32::Graphics::Direct3D10::ID3D10Device; $($list)*);
        d3d_version_tests!(v11 "d3d11" windows::Win32::Graphics::Direct3D11::ID3D11Device; $($list)*);
    };
}

macro_rules! d3d_version_tests {
    ($module:ident $feature:literal $device:ty; $($needs:tt $($test:ident),+;)*) => {
        #[cfg(feature = $feature)]
        pub mod $module {
            use crate::harness::prelude::*;
            $($(fn $test() -> Fallible { super::$test::<$device>() })+)*
            tests! { $($needs $($test),+;)* }
        }
    };
}

pub struct Fixture<D: Direct3d> {
    pub device: D,
    pub interop: D3dInterop<D>,
    pub stream: Stream,
}

pub fn new_device<D: Direct3d>() -> Fallible<D> {
    D::create(&cuda_adapter::<D>()?, Default::default())
}

/// Fails where Direct3D has no adapter that CUDA runs on.
pub fn probe() -> Fallible {
    #[cfg(not(feature = "d3d11"))]
    use windows::Win32::Graphics::Direct3D10::ID3D10Device as Newest;
    #[cfg(feature = "d3d11")]
    use windows::Win32::Graphics::Direct3D11::ID3D11Device as Newest;
    cuda_adapter::<Newest>().map(drop)
}

impl<D: Direct3d> Fixture<D> {
    pub fn new() -> Fallible<Self> {
        Self::with(connect(&new_device::<D>()?)?)
    }

    pub fn with(interop: D3dInterop<D>) -> Fallible<Self> {
        Ok(Self {
            device: interop.device().clone(),
            stream: interop.cuda().new_stream()?,
            interop,
        })
    }

    /// A buffer that holds `words`.
    pub fn buffer(&self, words: &[u32]) -> Fallible<D::Buffer> {
        let bytes = bytemuck::cast_slice(words).to_vec();
        Ok(self
            .device
            .make(Spec::buffer(bytes.len() as u32), &[bytes])?
            .cast()?)
    }

    pub fn words(&self, buffer: &D::Buffer, len: usize) -> Fallible<Vec<u32>> {
        let bytes = self.device.read(buffer, Spec::buffer(4 * len as u32))?;
        Ok(bytes[0]
            .chunks(4)
            .map(bytemuck::pod_read_unaligned)
            .collect())
    }

    /// Makes a texture, and registers it as RGBA8.
    pub fn try_register(
        &self,
        spec: Spec,
    ) -> Fallible<Result<GraphicsResource<kind::Image<[u8; 4]>>>> {
        Ok(self.interop.register_image(
            &self.device.make(spec, &[])?,
            Access::ReadWrite,
            ImageUse::empty(),
        ))
    }
}

/// Bytes for each subresource, which differ from seed to seed.
pub fn noise(spec: Spec, seed: u64) -> Vec<Vec<u8>> {
    let mut random = fastrand::Rng::with_seed(seed);
    // No value is a NaN or the lowest of a signed format, which a copy need not keep.
    spec.subresources()
        .map(|size| {
            (0..size.iter().product())
                .map(|_| random.u8(8..0x70))
                .collect()
        })
        .collect()
}

/// As the driver's names spell it.
pub fn version<D>() -> &'static str {
    if std::any::type_name::<D>().contains("D3D10") {
        "D3D10"
    } else {
        "D3D11"
    }
}

pub fn references(object: &impl Interface) -> u32 {
    // The stand-in checks the device's lock from threads that hold a reference; a report waits for
    // them.
    stand_in().inspect(|stand_in| _ = stand_in.live("resource"));
    let unknown: IUnknown = object.cast().unwrap();
    // SAFETY: the object is alive, and the two calls cancel out.
    unsafe {
        (unknown.vtable().AddRef)(unknown.as_raw());
        (unknown.vtable().Release)(unknown.as_raw()) - 1
    }
}
