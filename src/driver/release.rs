//! Releases driver objects after the work that may use them.
//!
//! The driver's destroy calls promise no wait, and those that do wait stall the whole context. So a dropped object
//! joins a backlog, which is released when the context is idle anyway, or when it has grown too large.

use super::context::Shared;
use super::lane::Queue;
use crate::error::log_failure;
use crate::sys::{self, CUdeviceptr, CUmod_st, Handle};
use crate::util::lock;
use crate::{Context, ErrorCode, Result};
use std::ffi::c_void;
use std::sync::Arc;

const MOST_BYTES: usize = 256 << 20;
const MOST_OBJECTS: usize = 1024;

/// Something that queued work may refer to.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Object {
    Memory(CUdeviceptr),
    PinnedMemory(Handle<c_void>),
    Module(Handle<CUmod_st>),
}

impl Object {
    /// # Safety
    /// The caller owns the object, no queued work uses it, and it is not used again.
    unsafe fn destroy(self) -> Result<()> {
        // SAFETY: each call matches the kind of handle; the caller vouches for the rest.
        unsafe {
            match self {
                Self::Memory(address) => sys::cuMemFree_v2(address),
                Self::PinnedMemory(address) => sys::cuMemFreeHost(address.0),
                Self::Module(module) => sys::cuModuleUnload(module.0),
            }
        }
    }
}

/// Owns an [`Object`], or nothing when its size is zero.
#[derive(Debug)]
pub(crate) struct Allocation {
    object: Option<Object>,
    bytes: usize,
    context: Context,
}

impl Allocation {
    pub fn empty(context: &Context) -> Self {
        Self { object: None, bytes: 0, context: context.clone() }
    }

    /// Runs `create` with the context current, and once more if releasing the backlog may have made room.
    ///
    /// # Safety
    /// `create` returns a new object of the current context, which nothing else destroys.
    pub unsafe fn new<R>(
        context: &Context,
        bytes: usize,
        mut create: impl FnMut() -> Result<(Object, R)>,
    ) -> Result<(Self, R)> {
        let _current = context.enter()?;
        context.0.release_if_idle();
        let (object, extra) = match create() {
            Err(error) if error.code() == Some(ErrorCode::OUT_OF_MEMORY) && !lock(&context.0.backlog).is_empty() => {
                context.0.release_all()?;
                create()
            }
            created => created,
        }?;
        Ok((Self { object: Some(object), bytes, context: context.clone() }, extra))
    }

    pub fn context(&self) -> &Context {
        &self.context
    }

    /// Waits for the context, and releases the object now.
    pub fn destroy(mut self) -> Result<()> {
        let Some(object) = self.object.take() else { return Ok(()) };
        lock(&self.context.0.backlog).push(object, self.bytes);
        self.context.synchronize()
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let Some(object) = self.object else { return };
        let shared = &self.context.0;
        let overfull = {
            let mut backlog = lock(&shared.backlog);
            // Judged before this object joins, so that one large buffer alone causes no stall.
            let overfull = backlog.bytes > MOST_BYTES || backlog.objects.len() >= MOST_OBJECTS;
            backlog.push(object, self.bytes);
            overfull
        };
        let Ok(_current) = self.context.enter() else { return };
        if overfull { shared.release_unless_capturing() } else { shared.release_if_idle() }
    }
}

/// Objects that were dropped, and that queued work may still use.
#[derive(Default)]
pub(super) struct Backlog {
    objects: Vec<Object>,
    bytes: usize,
}

impl Backlog {
    pub fn is_empty(&self) -> bool {
        self.objects.is_empty()
    }

    fn push(&mut self, object: Object, bytes: usize) {
        self.objects.push(object);
        self.bytes = self.bytes.saturating_add(bytes);
    }
}

/// These expect the context to be current.
impl Shared {
    fn any_queue(&self, test: impl Fn(&Queue) -> bool) -> bool {
        let queues: Vec<Arc<Queue>> = lock(&self.queues).iter().filter_map(|queue| queue.upgrade()).collect();
        queues.iter().any(|queue| test(queue))
    }

    /// Releases the backlog if that would not have to wait.
    pub fn release_if_idle(&self) {
        let is_busy = |queue: &Queue| queue.is_capturing().unwrap_or(false) || !queue.is_idle().unwrap_or(true);
        if !lock(&self.backlog).is_empty() && !self.any_queue(is_busy) {
            log_failure("release dropped objects", self.release_all());
        }
    }

    /// Waiting for a context spoils a graph capture, so the backlog may outgrow its bound during one.
    fn release_unless_capturing(&self) {
        if !self.any_queue(|queue| queue.is_capturing().unwrap_or(false)) {
            log_failure("release dropped objects", self.release_all());
        }
    }

    /// Waits for the whole context, other libraries' streams included, and releases the backlog.
    pub fn release_all(&self) -> Result<()> {
        let taken = std::mem::take(&mut *lock(&self.backlog));
        // SAFETY: the call has no arguments.
        let mut result = unsafe { sys::cuCtxSynchronize() };
        // After a kernel fault nothing runs any more. After any other failure, work may.
        if result.as_ref().is_err_and(|error| !error.code().is_some_and(ErrorCode::is_kernel_fault)) {
            let mut backlog = lock(&self.backlog);
            backlog.objects.splice(..0, taken.objects);
            backlog.bytes = backlog.bytes.saturating_add(taken.bytes);
            return result;
        }
        for object in taken.objects {
            // SAFETY: the backlog owned the object, and all work queued before it was dropped has ended.
            result = result.and(unsafe { object.destroy() });
        }
        result
    }
}
