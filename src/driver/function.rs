//! A kernel of the user's, together with the module that it lives in.

use super::kernel::Kernel;
use super::{LaunchArgs, LaunchConfig, Module, Stream};
#[cfg(doc)]
use crate::error::Error;
use crate::error::Result;
use crate::sys::CUfunction;

/// A kernel, from [`Module::function`]. It keeps its module loaded.
///
/// See NVIDIA's
/// [execution control](https://docs.nvidia.com/cuda/cuda-driver-api/group__CUDA__EXEC.html).
#[derive(Clone, Debug)]
#[doc(alias = "CUfunction")]
pub struct Function {
    pub(super) kernel: Kernel,
    pub(super) module: Module,
}

impl Module {
    /// Looks up a kernel. Unless it is declared `extern "C"`, which a template cannot be, its name
    /// is the one that C++ has mangled, such as `_Z4fillIfEvPT_`.
    ///
    /// # Errors
    /// [`Error::NoSuchKernel`] if the module has none of this name. It lists those that it has.
    #[doc(alias = "cuModuleGetFunction")]
    pub fn function(&self, name: &str) -> Result<Function> {
        let entries = self.entries.as_deref();
        // SAFETY: the module is loaded in this context, and the function keeps it so.
        let kernel = unsafe { Kernel::find(self.context(), self.as_raw(), name, entries)? };
        Ok(Function {
            kernel,
            module: self.clone(),
        })
    }
}

impl Function {
    /// Queues the kernel on `stream`, after the earlier uses of the memory among its arguments.
    ///
    /// [`KernelArg`](crate::KernelArg) lists what can be passed. Drivers for CUDA 12.4 and later
    /// let this check the number and the sizes of the arguments.
    ///
    /// ```no_run
    /// # use cuda_interop::{DeviceBuffer, Function, LaunchConfig, Stream};
    /// # fn run(stream: &Stream, scale: &Function, values: &mut DeviceBuffer<f32>) -> cuda_interop::Result<()> {
    /// let len = values.len();
    /// // SAFETY: `scale` takes (float*, size_t, float), and stays within `len`.
    /// unsafe { scale.launch(stream, LaunchConfig::for_len(len), (values, len, 0.5f32))? };
    /// # Ok(()) }
    /// ```
    ///
    /// # Errors
    /// - [`Error::ArgumentCount`] or [`Error::ArgumentSize`] if the arguments do not fit the
    ///   kernel.
    /// - [`Error::TooLarge`] or [`Error::InvalidArgument`] if `config` exceeds a limit of the GPU
    ///   or of the kernel.
    /// - [`Error::WrongContext`] if the kernel, the stream and the memory are not all of one
    ///   context.
    /// - [`Error::Capturing`] if memory is passed while the stream is being captured into a graph.
    ///
    /// A fault inside the kernel is reported by a later call, such as [`Stream::synchronize`].
    ///
    /// # Safety
    /// - The arguments match the kernel's parameters in number and type. A pointer to `float4` or the
    ///   like is aligned for it, as a view of [`Float4`](crate::kernel::Float4) is.
    /// - The kernel stays inside the memory that it is given, writes only what was passed as
    ///   mutable, and keeps no address for a later launch. It may also use its module's variables.
    /// - Memory passed as a bare address is valid until the kernel ends. Its uses are not ordered for
    ///   you, unless it is also passed as [`Indirect`](crate::kernel::Indirect).
    #[doc(alias = "cuLaunchKernel")]
    pub unsafe fn launch<Forms>(
        &self,
        stream: &Stream,
        config: LaunchConfig,
        arguments: impl LaunchArgs<Forms>,
    ) -> Result<()> {
        let Self { kernel, module } = self;
        let launches = module.may_have_variables.then(|| &**module.launches());
        // SAFETY: `self` keeps the module loaded in this context, and the caller vouches for the
        // rest.
        unsafe { kernel.launch(module.context(), launches, stream, config, arguments) }
    }

    /// The kernel's name.
    pub fn name(&self) -> &str {
        &self.kernel.name
    }

    /// The driver's handle, valid while this value lives.
    pub fn as_raw(&self) -> CUfunction {
        self.kernel.raw.0
    }
}
