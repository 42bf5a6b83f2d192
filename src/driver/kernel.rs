//! Checks a launch against what the driver knows of its kernel, and queues it.

use super::arguments::MAX_ARGUMENTS;
use super::module::c_string;
use super::{Context, Encoder, Intent, LaunchArgs, LaunchConfig, Stream, UseTracker, kernel_names};
use crate::error::{Error, ErrorCode, Result};
use crate::sys::{self, CUfunc_st, CUfunction, CUmodule, Handle, output};
use crate::util::{PRIVATE, lock};
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Mutex;

/// A kernel's handle, with the facts that each launch is checked against.
///
/// It does not keep its module loaded. A `Function` does that for the user's kernels, and the
/// context for the crate's own.
#[derive(Clone, Debug)]
pub(super) struct Kernel {
    pub raw: Handle<CUfunc_st>,
    pub name: String,
    /// The size of each parameter, unless the driver is too old to tell.
    parameter_sizes: Option<Vec<usize>>,
    /// The largest block, which depends on how many registers the kernel needs.
    max_threads: usize,
}

impl Kernel {
    /// Looks up a kernel by its name. `entries` are those of the module's PTX, if they are known.
    ///
    /// # Safety
    /// `module` is loaded in `context`.
    pub unsafe fn find(
        context: &Context,
        module: CUmodule,
        name: &str,
        entries: Option<&[String]>,
    ) -> Result<Self> {
        let c_name = c_string(name, "the kernel's name")?;
        let _current = context.make_current()?;
        // SAFETY: the caller vouches for the module, and the name ends in NUL.
        let found = output(|raw| unsafe { sys::cuModuleGetFunction(raw, module, c_name.as_ptr()) });
        let raw = found.map_err(|error| match error.code() {
            Some(ErrorCode::NOT_FOUND) => Error::NoSuchKernel {
                name: name.into(),
                // SAFETY: the caller vouches for the module, and its context is current.
                kernels: unsafe { kernel_names::list(module, entries) },
            },
            _ => error,
        })?;
        // SAFETY: the module keeps the function alive.
        unsafe {
            Ok(Self {
                raw: Handle(raw),
                name: name.into(),
                max_threads: attribute(raw, sys::CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
                parameter_sizes: parameter_sizes(raw)?,
            })
        }
    }

    /// Queues the kernel on `stream`, after the earlier uses of the memory among its arguments.
    /// `launches` is the record of its module's launches, if that may have variables.
    ///
    /// # Safety
    /// The kernel's module is still loaded in `context`. The rest is as for `Function::launch`.
    pub unsafe fn launch<Forms>(
        &self,
        context: &Context,
        launches: Option<&UseTracker>,
        stream: &Stream,
        config: LaunchConfig,
        arguments: impl LaunchArgs<Forms>,
    ) -> Result<()> {
        let mut encoded = Encoder::new();
        arguments.encode_all(&mut encoded, PRIVATE);
        // SAFETY: the caller's promises are the same.
        unsafe { self.launch_encoded(context, launches, stream, config, &mut encoded) }
    }

    /// The body of `launch`, kept apart so that it is compiled once for all types of arguments.
    ///
    /// # Safety
    /// As for [`Self::launch`].
    unsafe fn launch_encoded(
        &self,
        context: &Context,
        launches: Option<&UseTracker>,
        stream: &Stream,
        config: LaunchConfig,
        arguments: &mut Encoder<'_>,
    ) -> Result<()> {
        self.check(config, arguments)?;
        let _current = stream.make_current_for(context, "kernel")?;
        if config.grid().contains(&0) {
            return Ok(());
        }
        // SAFETY: the caller keeps the module loaded.
        unsafe { self.allow_shared_memory(config.shared_bytes)? };
        // A slice may have become two parameters.
        let mut pointers = [null_mut(); 2 * MAX_ARGUMENTS];
        for (pointer, parameter) in pointers.iter_mut().zip(&arguments.parameters) {
            let bytes = &arguments.bytes[parameter.bytes.clone()];
            *pointer = bytes.as_ptr().cast_mut().cast();
        }
        // A launch with only bare addresses may be captured into a graph, whose replays are not seen.
        let of_module = match launches {
            Some(_) if arguments.uses.is_empty() && stream.state().is_capturing()? => None,
            launches => launches.map(|launches| launches.use_for(Intent::Read)),
        };
        let uses = arguments.uses.iter().copied().chain(of_module);
        // SAFETY: the launch has been checked, and the caller vouches for the kernel.
        stream.submit(uses, || unsafe {
            self.queue(stream, config, &mut pointers)
        })
    }

    /// Checks a launch's shape, and the number and sizes of its arguments.
    pub fn check(&self, config: LaunchConfig, arguments: &mut Encoder<'_>) -> Result<()> {
        self.match_arguments(arguments)?;
        config.check_limits()?;
        self.check_block(config.block())
    }

    /// Calls the driver's launch, and orders nothing.
    ///
    /// # Safety
    /// The launch has passed [`check`](Self::check), and `pointers` lead to its arguments. The
    /// kernel's context is current. The rest is as for `Function::launch`.
    pub unsafe fn queue(
        &self,
        stream: &Stream,
        config: LaunchConfig,
        pointers: &mut [*mut c_void],
    ) -> Result<()> {
        let [grid_x, grid_y, grid_z] = config.grid().map(|blocks| blocks as u32);
        let [block_x, block_y, block_z] = config.block().map(|threads| threads as u32);
        // SAFETY: the handles are alive, and the driver only copies from the pointers. The caller
        // vouches for the kernel.
        unsafe {
            sys::cuLaunchKernel(
                self.raw.0,
                grid_x,
                grid_y,
                grid_z,
                block_x,
                block_y,
                block_z,
                config.shared_bytes as u32,
                stream.as_raw(),
                pointers.as_mut_ptr(),
                null_mut(),
            )
        }
    }

    /// Splits the slices if the kernel takes them so, and checks the number and sizes of the arguments.
    fn match_arguments(&self, arguments: &mut Encoder<'_>) -> Result<()> {
        let first_slice = arguments.parameters.iter().position(|it| it.is_slice);
        let Some(sizes) = &self.parameter_sizes else {
            return first_slice.map_or(Ok(()), |_| {
                Err(Error::MissingSymbol {
                    symbol: "cuFuncGetParamInfo",
                    since: "12.4",
                })
            });
        };
        if first_slice.is_some_and(|index| sizes.get(index) == Some(&size_of::<u64>())) {
            arguments.split_slices();
        }
        if sizes.len() != arguments.parameters.len() {
            return Err(Error::ArgumentCount {
                kernel: self.name.clone(),
                expected: sizes.len(),
                given: arguments.parameters.len(),
            });
        }
        for (index, (&expected, argument)) in sizes.iter().zip(&arguments.parameters).enumerate() {
            let given = argument.bytes.len();
            if given != expected {
                return Err(Error::ArgumentSize {
                    kernel: self.name.clone(),
                    index,
                    expected,
                    given,
                    type_name: argument.type_name,
                });
            }
        }
        Ok(())
    }

    fn check_block(&self, block: [usize; 3]) -> Result<()> {
        if block.iter().product::<usize>() > self.max_threads {
            let name = &self.name;
            return Err(Error::TooLarge {
                what: format!("the number of threads in the block {block:?} of kernel `{name}`"),
                limit: self.max_threads,
            });
        }
        Ok(())
    }

    /// Raises the kernel's limit on dynamic shared memory, which starts at 48 KiB, to `bytes`.
    ///
    /// # Safety
    /// The kernel's module is loaded in the current context.
    unsafe fn allow_shared_memory(&self, bytes: usize) -> Result<()> {
        const LIMIT: u32 = sys::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        // Other threads may launch the same kernel, so the lock keeps one from lowering the limit
        // that another has just raised.
        static RAISING: Mutex<()> = Mutex::new(());
        if bytes == 0 {
            return Ok(());
        }
        let _raising = lock(&RAISING);
        // SAFETY: the caller keeps the function alive.
        if bytes <= unsafe { attribute(self.raw.0, LIMIT)? } {
            return Ok(());
        }
        let value = i32::try_from(bytes).unwrap_or(i32::MAX);
        // SAFETY: as above.
        match unsafe { sys::cuFuncSetAttribute(self.raw.0, LIMIT, value) } {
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
}

/// Reads a `CUfunction_attribute` that is a count.
///
/// # Safety
/// `function` is alive.
pub(super) unsafe fn attribute(function: CUfunction, which: u32) -> Result<usize> {
    // SAFETY: the caller vouches for the function, and the pointer is to a live integer.
    let value = output(|value| unsafe { sys::cuFuncGetAttribute(value, which, function) })?;
    Ok(value as usize)
}

/// The size of each parameter of a kernel, or `None` with a driver older than CUDA 12.4.
///
/// # Safety
/// `function` is alive.
unsafe fn parameter_sizes(function: CUfunction) -> Result<Option<Vec<usize>>> {
    let mut sizes = Vec::new();
    loop {
        let index = sizes.len();
        let mut offset = 0;
        // SAFETY: the caller vouches for the function, and both pointers are to live integers.
        match output(|size| unsafe { sys::cuFuncGetParamInfo(function, index, &mut offset, size) })
        {
            Ok(size) => sizes.push(size),
            // The driver tells the number of parameters only by refusing the index after the last.
            Err(error) if error.code() == Some(ErrorCode::INVALID_VALUE) => return Ok(Some(sizes)),
            Err(Error::MissingSymbol { .. }) => return Ok(None),
            Err(error) => return Err(error),
        }
    }
}
