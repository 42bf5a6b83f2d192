//! The driver itself, and the GPUs that it offers.

use super::Context;
use crate::diagnosis::explain;
use crate::error::{Error, ErrorCode, Result};
use crate::sys::{self, CUdevice, ContextFlags, output, query};

/// The newest CUDA version that the installed driver supports, as major and minor.
#[doc(alias = "cuDriverGetVersion")]
pub fn driver_version() -> Result<(u32, u32)> {
    query::driver_version().map_err(explain)
}

/// Loads and starts the driver, and explains a failure. Repeating it is harmless.
pub(crate) fn initialise() -> Result<()> {
    query::start_driver().map_err(explain)
}

/// A GPU that CUDA can use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[doc(alias = "CUdevice")]
pub struct Device(pub(crate) CUdevice);

impl Device {
    /// Every device that this process can see.
    ///
    /// # Errors
    /// [`Error::DriverNotFound`] if the driver does not load, and [`Error::Driver`] if it does not
    /// start, as on a machine with no GPU. Both quote what [`diagnose`](crate::diagnose) finds.
    #[doc(alias = "cuDeviceGetCount")]
    pub fn all() -> Result<Vec<Self>> {
        initialise()?;
        Ok(query::devices()?.into_iter().map(Self).collect())
    }

    /// The device at this position in [`Device::all`].
    ///
    /// # Errors
    /// Those of `all`, and [`Error::NoSuchDevice`] if there are fewer devices.
    #[doc(alias = "cuDeviceGet")]
    pub fn get(ordinal: usize) -> Result<Self> {
        let all = Self::all()?;
        all.get(ordinal).copied().ok_or(Error::NoSuchDevice {
            ordinal,
            count: all.len(),
        })
    }

    /// The context that this device shares with every CUDA library in the process.
    #[doc(alias = "cuDevicePrimaryCtxRetain")]
    pub fn primary_context(self) -> Result<Context> {
        Context::primary(self)
    }

    /// Sets the flags of the primary context, without starting it. Call this before any library does
    /// that. FFmpeg shares a running one only with [`ContextFlags::SCHED_BLOCKING_SYNC`].
    ///
    /// # Errors
    /// [`Error::InvalidArgument`] if `flags` has more than one way of scheduling, and
    /// [`Error::Driver`] if the driver refuses them.
    #[doc(alias = "cuDevicePrimaryCtxSetFlags", alias = "cudaSetDeviceFlags")]
    pub fn set_primary_context_flags(self, flags: ContextFlags) -> Result<()> {
        let scheduling = ContextFlags::SCHED_SPIN
            | ContextFlags::SCHED_YIELD
            | ContextFlags::SCHED_BLOCKING_SYNC;
        if (flags & scheduling).bits().count_ones() > 1 {
            return Err(Error::invalid(format!(
                "{flags:?} has several ways of scheduling. Choose one `SCHED` flag"
            )));
        }
        // SAFETY: the call takes no pointer.
        unsafe { sys::cuDevicePrimaryCtxSetFlags_v2(self.0, flags.bits()) }
    }

    /// Its position in [`Device::all`], by which CUDA's runtime, NPP and FFmpeg know it.
    pub fn ordinal(self) -> Result<usize> {
        let position = Self::all()?.iter().position(|&other| other == self);
        Ok(position.expect("each device came from the driver"))
    }

    /// The product name.
    #[doc(alias = "cuDeviceGetName")]
    pub fn name(self) -> Result<String> {
        query::device_name(self.0)
    }

    /// The identifier by which Vulkan and GL know the same GPU.
    #[doc(alias = "cuDeviceGetUuid")]
    pub fn uuid(self) -> Result<[u8; 16]> {
        query::device_uuid(self.0)
    }

    /// The identifier by which Windows knows the same GPU: the bytes of DXGI's `AdapterLuid`, and
    /// Vulkan's `deviceLUID`. It changes at a reboot.
    ///
    /// It is `None` where the GPU has none, as on Linux and in TCC mode.
    ///
    /// ```no_run
    /// # use cuda_interop::Device;
    /// # fn run(low_part: u32, high_part: i32) -> cuda_interop::Result<()> {
    /// let adapter = (i64::from(high_part) << 32 | i64::from(low_part)).to_le_bytes();
    /// for device in Device::all()? {
    ///     if device.luid()? == Some(adapter) {
    ///         println!("the adapter is {}", device.name()?);
    ///     }
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// [`Error::Driver`] if the driver fails for another reason than that.
    #[doc(alias = "cuDeviceGetLuid")]
    pub fn luid(self) -> Result<Option<[u8; 8]>> {
        let mut luid = [0u8; 8];
        // SAFETY: the pointers are to the eight bytes of a LUID, and to a live integer.
        let node_mask =
            output(|mask| unsafe { sys::cuDeviceGetLuid(luid.as_mut_ptr().cast(), mask, self.0) });
        match node_mask {
            Ok(_) => Ok((luid != [0; 8]).then_some(luid)),
            Err(error) if error.code() == Some(ErrorCode::NOT_SUPPORTED) => Ok(None),
            Err(Error::MissingSymbol { .. }) if cfg!(unix) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// The size of its memory in bytes.
    #[doc(alias = "cuDeviceTotalMem")]
    pub fn total_memory(self) -> Result<usize> {
        // SAFETY: the pointer is to a live integer.
        output(|bytes| unsafe { sys::cuDeviceTotalMem_v2(bytes, self.0) })
    }

    /// The architecture, as major and minor.
    #[doc(alias = "cuDeviceGetAttribute")]
    pub fn compute_capability(self) -> Result<(u32, u32)> {
        let major = self.attribute(sys::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        let minor = self.attribute(sys::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        Ok((major as u32, minor as u32))
    }

    /// The number of its multiprocessors.
    pub fn multiprocessors(self) -> Result<usize> {
        self.attribute(sys::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)
    }

    /// The number of threads that one multiprocessor can hold.
    pub fn max_threads_per_multiprocessor(self) -> Result<usize> {
        self.attribute(sys::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)
    }

    /// The number of threads in the largest block.
    pub fn max_threads_per_block(self) -> Result<usize> {
        self.attribute(sys::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)
    }

    /// The bytes of shared memory that a block can have without asking for more.
    pub fn shared_memory_per_block(self) -> Result<usize> {
        self.attribute(sys::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)
    }

    /// The driver's handle.
    pub fn as_raw(self) -> CUdevice {
        self.0
    }

    /// Reads a `CUdevice_attribute` that is a size or a count.
    pub(crate) fn attribute(self, attribute: u32) -> Result<usize> {
        // SAFETY: the pointer is to a live integer.
        output(|value| unsafe { sys::cuDeviceGetAttribute(value, attribute, self.0) })
            .map(|value| value.max(0) as usize)
    }
}
