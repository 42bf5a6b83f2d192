//! The `__constant__` and `__device__` variables of a module, as typed memory.

use super::{DeviceView, DeviceViewMut, RawView, Tracked, byte_count, check_alignment};
use crate::driver::{Module, Stream, Symbol, UseTracker};
use crate::error::{Error, Result};
use bytemuck::Pod;
use std::marker::PhantomData;

/// A `__constant__` or `__device__` variable. It keeps its module loaded.
///
/// Any kernel of the module may use it. So each copy, fill or launch that is given the variable runs
/// after the module's earlier launches and before its later ones, on whichever streams they are.
/// Launches are not ordered against each other for its sake, and the replays of a graph not at all.
///
/// ```no_run
/// # use cuda_interop::{Module, Stream, kernel::Float4};
/// # fn run(stream: &Stream, module: &Module, matrix: [Float4; 4]) -> cuda_interop::Result<()> {
/// let mut camera = module.variable::<[Float4; 4]>("camera")?; // __constant__ float4 camera[4];
/// let hits = module.variable::<u32>("hits")?; // __device__ unsigned hits;
///
/// camera.set(stream, &matrix)?;
/// // Launch the module's kernels here.
/// println!("{} rays have hit", hits.get(stream)?);
/// # Ok(()) }
/// ```
#[doc(alias = "cudaMemcpyToSymbol", alias = "cudaMemcpyFromSymbol")]
pub struct Variable<T> {
    tracked: Tracked,
    symbol: Symbol,
    len: usize,
    element: PhantomData<T>,
}

impl Module {
    /// Looks up a variable that is one `T`. In a namespace, its name is the one that C++ has mangled.
    ///
    /// # Errors
    /// - [`Error::InvalidArgument`] if the module has no such variable, if that has another size, or
    ///   if another [`Variable`] stands for it already.
    /// - [`Error::Misaligned`] if it is not aligned for `T`.
    #[doc(alias = "cuModuleGetGlobal")]
    pub fn variable<T: Pod>(&self, name: &str) -> Result<Variable<T>> {
        self.array_variable(name, 1)
    }

    /// Like [`variable`](Self::variable), for an array of `len` elements, which its views then have.
    ///
    /// # Errors
    /// As for `variable`.
    pub fn array_variable<T: Pod>(&self, name: &str, len: usize) -> Result<Variable<T>> {
        let bytes = byte_count(len, size_of::<T>())?;
        let symbol = Symbol::claim(self, name)?;
        if symbol.bytes != bytes {
            return Err(Error::invalid(format!(
                "the variable `{name}` has {} bytes, but {len} of `{}` have {bytes}. Give both sides \
                 the same fields and padding; a `float4` is a `Float4`, and an array needs \
                 `array_variable`",
                symbol.bytes,
                std::any::type_name::<T>(),
            )));
        }
        check_alignment("variable's address", symbol.address, align_of::<T>())?;
        Ok(Variable {
            tracked: Tracked::with_uses(UseTracker::of_variable(self.launches())),
            symbol,
            len,
            element: PhantomData,
        })
    }
}

impl<T: Pod> Variable<T> {
    /// Queues a change of its value, as [`upload`](DeviceViewMut::upload) does: without a wait.
    ///
    /// # Errors
    /// Those of `upload`. An array of several elements takes them through
    /// [`view_mut`](Self::view_mut).
    pub fn set(&mut self, stream: &Stream, value: &T) -> Result<()> {
        self.view_mut().upload(stream, std::slice::from_ref(value))
    }

    /// Waits for its value. A [`Readback`](super::Readback) of its view does not wait.
    ///
    /// # Errors
    /// Those of a [copy](crate::CopySource#errors). An array of several elements gives them through
    /// [`view`](Self::view).
    pub fn get(&self, stream: &Stream) -> Result<T> {
        let mut value = [T::zeroed()];
        self.view().copy_to(stream, &mut value)?;
        Ok(value[0])
    }

    /// Lends it for reading.
    pub fn view(&self) -> DeviceView<'_, T> {
        // SAFETY: the raw view covers the variable, which is aligned, and borrowed with `self`.
        unsafe { DeviceView::wrap(self.raw_view()) }
    }

    /// Lends it for writing.
    pub fn view_mut(&mut self) -> DeviceViewMut<'_, T> {
        self.tracked.trim_descriptors();
        // SAFETY: as in `view`. The borrow is exclusive, and the symbol's claim rules out another.
        unsafe { DeviceViewMut::wrap(self.raw_view()) }
    }

    fn raw_view(&self) -> RawView<'_, 1> {
        RawView::line::<T>(self.symbol.address, self.len, Some(&self.tracked))
    }
}

impl<T> std::fmt::Debug for Variable<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let element = std::any::type_name::<T>();
        let address = self.symbol.address;
        write!(f, "Variable<{element}>({} at {address:#x})", self.len)
    }
}
