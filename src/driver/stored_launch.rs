//! Launches that are checked at once, and run later, perhaps not by CUDA.

use super::arguments::{MAX_ARGUMENTS, USUAL_BYTES};
use super::kernel::attribute;
use super::{Encoder, Function, LaunchArgs, LaunchConfig, MemoryUse, Stream};
use crate::error::{Error, Result};
use crate::sys;
use crate::util::PRIVATE;
use smallvec::SmallVec;
use std::ffi::c_void;
use std::ops::Range;

/// The arguments of many launches, as their kernels will receive them. Clearing it keeps its
/// memory, so that a steady frame allocates nothing.
#[derive(Default)]
pub(crate) struct ArgumentStore {
    bytes: Vec<u8>,
    /// Where each parameter starts among the bytes.
    starts: Vec<usize>,
}

/// The parameters of one launch, among those of an [`ArgumentStore`].
#[derive(Clone)]
pub(crate) struct StoredArguments(Range<usize>);

/// The address of each argument of a launch. A slice may have become two.
type Pointers = SmallVec<[*mut c_void; 2 * MAX_ARGUMENTS]>;

impl ArgumentStore {
    /// Checks a launch as [`Function::launch`] does, and keeps its arguments if `accept` agrees to
    /// the memory that they use.
    pub fn check_and_keep<Forms>(
        &mut self,
        function: &Function,
        config: LaunchConfig,
        arguments: impl LaunchArgs<Forms>,
        accept: impl FnOnce(&[MemoryUse<'_>]) -> Result<()>,
    ) -> Result<StoredArguments> {
        let mut encoded = Encoder::new();
        arguments.encode_all(&mut encoded, PRIVATE);
        function.kernel.check(config, &mut encoded)?;
        if encoded.bytes.len() > USUAL_BYTES {
            return Err(Error::TooLarge {
                what: format!("the size of the arguments of kernel `{}`", function.name()),
                limit: USUAL_BYTES,
            });
        }
        accept(&encoded.uses)?;
        let first = self.starts.len();
        let base = self.bytes.len();
        let parameters = encoded.parameters.iter();
        self.starts
            .extend(parameters.map(|it| base + it.bytes.start));
        self.bytes.extend_from_slice(&encoded.bytes);
        Ok(StoredArguments(first..self.starts.len()))
    }

    /// The addresses of a launch's arguments, which are only for reading. They are valid until the
    /// store changes.
    pub fn pointers(&self, arguments: &StoredArguments) -> Pointers {
        let starts = self.starts[arguments.0.clone()].iter();
        let pointer = |&start: &usize| self.bytes[start..].as_ptr().cast_mut().cast();
        starts.map(pointer).collect()
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.starts.clear();
    }
}

impl Function {
    /// The dynamic shared memory that a launch may ask for. It is 48 KiB less the kernel's static
    /// shared memory, until a launch has raised it.
    pub(crate) fn shared_memory_limit(&self) -> Result<usize> {
        let _current = self.module.context().make_current()?;
        let which = sys::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        // SAFETY: `self` keeps the function alive.
        unsafe { attribute(self.as_raw(), which) }
    }

    /// Queues a launch that `store` has checked, after the earlier `uses` of its memory.
    ///
    /// # Safety
    /// `stream` is of the kernel's context. The launch has blocks, and stays within the limit on
    /// shared memory. The rest is as for [`launch`](Self::launch).
    pub(crate) unsafe fn launch_stored<'a>(
        &self,
        stream: &Stream,
        config: LaunchConfig,
        (store, arguments): (&ArgumentStore, &StoredArguments),
        uses: impl Iterator<Item = MemoryUse<'a>> + Clone,
    ) -> Result<()> {
        let _current = stream.context().make_current()?;
        let mut pointers = store.pointers(arguments);
        // SAFETY: the context is current, and the caller vouches for the rest.
        stream.submit(uses, || unsafe {
            self.kernel.queue(stream, config, &mut pointers)
        })
    }
}
