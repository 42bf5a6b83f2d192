use super::arguments::MAX_ARGUMENTS;
use super::module::c_string;
use super::{Argument, KernelArgs, Module, Stream};
use crate::error::{Error, ErrorCode, Result};
use crate::sys::{self, CUfunc_st, CUfunction, Handle, output};
use crate::util::{PRIVATE, lock};
use std::ptr::null_mut;
use std::sync::Mutex;

// The same on every GPU since compute capability 3.0.
const MAX_BLOCKS: [usize; 3] = [i32::MAX as usize, 65_535, 65_535];
const MAX_THREADS: [usize; 3] = [1024, 1024, 64];

/// How many threads a launch runs, and how they are grouped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LaunchConfig {
    grid: [usize; 3],
    block: [usize; 3],
    shared_bytes: usize,
}

impl LaunchConfig {
    /// `grid` blocks of `block` threads each, as x, y and z. A launch with no blocks does nothing.
    pub const fn new(grid: [usize; 3], block: [usize; 3]) -> Self {
        Self {
            grid,
            block,
            shared_bytes: 0,
        }
    }

    /// At least one thread for each of `len` elements. The kernel must skip the threads beyond
    /// `len`.
    pub fn for_len(len: usize) -> Self {
        Self::for_size([len])
    }

    /// At least one thread for each element of a line, image or volume. The kernel must skip the
    /// threads outside it.
    pub fn for_size<const D: usize>(size: [usize; D]) -> Self {
        const { assert!(D >= 1 && D <= 3, "a launch has 1 to 3 dimensions") };
        let block = [[256, 1, 1], [32, 8, 1], [16, 4, 4]][D - 1];
        Self::new(
            std::array::from_fn(|axis| size.get(axis).map_or(1, |size| size.div_ceil(block[axis]))),
            block,
        )
    }

    /// Gives each block this much dynamic shared memory.
    #[must_use]
    pub const fn with_shared_memory(mut self, bytes: usize) -> Self {
        self.shared_bytes = bytes;
        self
    }

    /// The number of blocks.
    pub const fn grid(&self) -> [usize; 3] {
        self.grid
    }

    /// The number of threads in a block.
    pub const fn block(&self) -> [usize; 3] {
        self.block
    }
}

/// A kernel. It keeps its module loaded.
#[derive(Clone, Debug)]
#[doc(alias = "CUfunction")]
pub struct Function {
    raw: Handle<CUfunc_st>,
    name: String,
    /// The size of each parameter, where the driver can tell.
    parameters: Option<Vec<usize>>,
    max_threads: usize,
    module: Module,
}

impl Module {
    /// Looks up a kernel.
    #[doc(alias = "cuModuleGetFunction")]
    pub fn function(&self, name: &str) -> Result<Function> {
        let c_name = c_string(name, "the kernel's name")?;
        let _current = self.context().make_current()?;
        // SAFETY: the module is alive, and the name ends in NUL.
        let raw = match output(|raw| unsafe {
            sys::cuModuleGetFunction(raw, self.as_raw(), c_name.as_ptr())
        }) {
            Err(error) if error.code() == Some(ErrorCode::NOT_FOUND) => {
                Err(Error::NoSuchKernel { name: name.into() })
            }
            found => found.map(Handle),
        }?;
        // SAFETY: the function is alive, and the pointer is to a live integer.
        let attribute =
            |which| output(|value| unsafe { sys::cuFuncGetAttribute(value, which, raw.0) });
        Ok(Function {
            raw,
            name: name.into(),
            max_threads: attribute(sys::CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)? as usize,
            parameters: parameter_sizes(raw)?,
            module: self.clone(),
        })
    }
}

fn parameter_sizes(function: Handle<CUfunc_st>) -> Result<Option<Vec<usize>>> {
    let mut sizes = Vec::new();
    loop {
        let mut offset = 0;
        // SAFETY: the caller's module keeps the function alive, and both pointers are to live
        // integers.
        match output(|size| unsafe {
            sys::cuFuncGetParamInfo(function.0, sizes.len(), &mut offset, size)
        }) {
            Ok(size) => sizes.push(size),
            Err(error) if error.code() == Some(ErrorCode::INVALID_VALUE) => return Ok(Some(sizes)),
            Err(Error::MissingSymbol { .. }) => return Ok(None),
            Err(error) => return Err(error),
        }
    }
}

impl Function {
    /// Queues the kernel on `stream`, after the earlier uses of the memory among its arguments.
    ///
    /// Drivers for CUDA 12.4 and later let this check the number and the sizes of the arguments.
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
    /// # Safety
    /// - The arguments match the kernel's parameters in number and type.
    /// - The kernel stays inside the memory that it is given, writes only what was passed as
    ///   mutable, and keeps no address for a later launch.
    /// - Memory passed as a bare address is valid until the kernel ends; its uses are not ordered
    ///   for you.
    #[doc(alias = "cuLaunchKernel")]
    pub unsafe fn launch(
        &self,
        stream: &Stream,
        config: LaunchConfig,
        arguments: impl KernelArgs,
    ) -> Result<()> {
        // SAFETY: the caller's promises are the same.
        arguments.with_arguments(PRIVATE, |arguments| unsafe {
            self.launch_with(stream, config, arguments)
        })
    }

    /// # Safety
    /// As for [`Self::launch`].
    unsafe fn launch_with(
        &self,
        stream: &Stream,
        config: LaunchConfig,
        arguments: &[Argument<'_>],
    ) -> Result<()> {
        self.check_arguments(arguments)?;
        self.check_shape(config)?;
        let _current = stream.make_current_for(self.module.context(), "kernel")?;
        if config.grid.contains(&0) {
            return Ok(());
        }
        self.allow_shared_memory(config.shared_bytes)?;
        let mut pointers = [null_mut(); MAX_ARGUMENTS];
        for (pointer, argument) in pointers.iter_mut().zip(arguments) {
            *pointer = argument.bytes.as_ptr().cast_mut().cast();
        }
        let ([gx, gy, gz], [bx, by, bz]) = (
            config.grid.map(|n| n as u32),
            config.block.map(|n| n as u32),
        );
        let (function, shared) = (self.as_raw(), config.shared_bytes as u32);
        // SAFETY: the handles are alive, and the driver only copies from the pointers. The caller
        // vouches for the kernel.
        stream.submit(
            arguments.iter().filter_map(|argument| argument.memory_use),
            || unsafe {
                sys::cuLaunchKernel(
                    function,
                    gx,
                    gy,
                    gz,
                    bx,
                    by,
                    bz,
                    shared,
                    stream.as_raw(),
                    pointers.as_mut_ptr(),
                    null_mut(),
                )
            },
        )
    }

    fn check_arguments(&self, arguments: &[Argument<'_>]) -> Result<()> {
        let Some(parameters) = &self.parameters else {
            return Ok(());
        };
        if parameters.len() != arguments.len() {
            return Err(Error::ArgumentCount {
                kernel: self.name.clone(),
                expected: parameters.len(),
                given: arguments.len(),
            });
        }
        for (index, (&expected, argument)) in parameters.iter().zip(arguments).enumerate() {
            let (given, type_name) = (argument.bytes.len(), argument.type_name);
            if given != expected {
                return Err(Error::ArgumentSize {
                    kernel: self.name.clone(),
                    index,
                    expected,
                    given,
                    type_name,
                });
            }
        }
        Ok(())
    }

    fn check_shape(&self, LaunchConfig { grid, block, .. }: LaunchConfig) -> Result<()> {
        if block.contains(&0) {
            return Err(Error::invalid(format!(
                "the block {block:?} has no threads. Use 1 for the dimensions that you do not need"
            )));
        }
        for (name, size, limits) in [("grid", grid, MAX_BLOCKS), ("block", block, MAX_THREADS)] {
            if let Some(axis) = (0..3).find(|&axis| size[axis] > limits[axis]) {
                return Err(Error::TooLarge {
                    what: format!("axis {axis} of the {name} {size:?}"),
                    limit: limits[axis],
                });
            }
        }
        if block.iter().product::<usize>() > self.max_threads {
            let what = format!(
                "the number of threads in the block {block:?} of kernel `{}`",
                self.name
            );
            return Err(Error::TooLarge {
                what,
                limit: self.max_threads,
            });
        }
        Ok(())
    }

    /// A kernel must opt in to more than 48 KiB.
    fn allow_shared_memory(&self, bytes: usize) -> Result<()> {
        // The limit belongs to the kernel, which other `Function`s may refer to, so it is only ever
        // raised.
        static RAISING: Mutex<()> = Mutex::new(());
        if bytes == 0 {
            return Ok(());
        }
        let _raising = lock(&RAISING);
        // SAFETY: `self` keeps the function alive, and the pointer is to a live integer.
        let allowed = output(|value| unsafe {
            sys::cuFuncGetAttribute(
                value,
                sys::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                self.as_raw(),
            )
        })?;
        if bytes <= allowed as usize {
            return Ok(());
        }
        let value = i32::try_from(bytes).unwrap_or(i32::MAX);
        // SAFETY: `self` keeps the function alive.
        match unsafe {
            sys::cuFuncSetAttribute(
                self.as_raw(),
                sys::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                value,
            )
        } {
            Err(error) if error.code() == Some(ErrorCode::INVALID_VALUE) => {
                Err(Error::invalid(format!(
                    "this GPU cannot give kernel `{}` {bytes} bytes of dynamic shared memory. Ask \
                     for less",
                    self.name
                )))
            }
            result => result,
        }
    }

    /// The kernel's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The driver's handle, valid while this value lives.
    pub fn as_raw(&self) -> CUfunction {
        self.raw.0
    }
}
