//! Releases driver objects after the work that may use them.
//!
//! The driver's destroy calls promise no wait, and those that do wait stall the whole context. So a
//! dropped object joins a backlog, which is released when the context is idle anyway, or when it
//! has grown too large.
//!
//! Texture and surface objects are made anew for each mapping, and destroying them stalls nothing.
//! They go in batches, each behind a fence, so that a render loop never has to wait for them.

use super::stream_state::StreamState;
use crate::driver::Context;
use crate::driver::context::ContextInner;
use crate::error::{ErrorCode, Result, log_failure};
use crate::sys::{
    self, CUarray_st, CUdeviceptr, CUmipmappedArray_st, CUmod_st, CUsurfObject, CUtexObject, Handle,
};
use crate::util::lock;
use std::ffi::c_void;
use std::sync::Arc;

const MAX_BYTES: usize = 256 << 20;
const MAX_OBJECTS: usize = 1024;
const DESCRIPTOR_BATCH: usize = 64;
const MAX_DESCRIPTORS: usize = 4096;

/// Something that queued work may refer to.
#[derive(Clone, Copy, Debug)]
pub(crate) enum DriverObject {
    Memory(CUdeviceptr),
    PinnedMemory(Handle<c_void>),
    Module(Handle<CUmod_st>),
    Array(Handle<CUarray_st>),
    MipmappedArray(Handle<CUmipmappedArray_st>),
    ExternalMemory(Handle<sys::CUextMemory_st>),
    Semaphore(Handle<sys::CUextSemaphore_st>),
    Texture(CUtexObject),
    Surface(CUsurfObject),
}

impl DriverObject {
    /// # Safety
    /// The caller owns the object, no queued work uses it, and it is not used again.
    unsafe fn destroy(self) -> Result<()> {
        // SAFETY: each call matches the kind of handle; the caller vouches for the rest.
        unsafe {
            match self {
                Self::Memory(address) => sys::cuMemFree_v2(address),
                Self::PinnedMemory(address) => sys::cuMemFreeHost(address.0),
                Self::Module(module) => sys::cuModuleUnload(module.0),
                Self::Array(array) => sys::cuArrayDestroy(array.0),
                Self::MipmappedArray(array) => sys::cuMipmappedArrayDestroy(array.0),
                Self::ExternalMemory(memory) => sys::cuDestroyExternalMemory(memory.0),
                Self::Semaphore(semaphore) => sys::cuDestroyExternalSemaphore(semaphore.0),
                Self::Texture(texture) => sys::cuTexObjectDestroy(texture),
                Self::Surface(surface) => sys::cuSurfObjectDestroy(surface),
            }
        }
    }
}

/// Owns an [`DriverObject`], or nothing when its size is zero.
#[derive(Debug)]
pub(crate) struct Allocation {
    object: Option<DriverObject>,
    bytes: usize,
    /// What the object lies in. It joins the backlog after the object, and so is released after it.
    parent: Option<Arc<Allocation>>,
    context: Context,
}

impl Allocation {
    pub fn empty(context: &Context) -> Self {
        Self {
            object: None,
            bytes: 0,
            parent: None,
            context: context.clone(),
        }
    }

    /// Runs `create` with the context current, and once more if releasing the backlog may have made
    /// room.
    ///
    /// # Safety
    /// `create` returns a new object of the current context, which nothing else destroys.
    pub unsafe fn new<R>(
        context: &Context,
        bytes: usize,
        mut create: impl FnMut() -> Result<(DriverObject, R)>,
    ) -> Result<(Self, R)> {
        let _current = context.make_current()?;
        context.0.release_if_idle();
        let (object, extra) = match create() {
            Err(error)
                if error.code() == Some(ErrorCode::OUT_OF_MEMORY)
                    && !lock(&context.0.backlog).is_empty() =>
            {
                context.0.release_all()?;
                create()
            }
            created => created,
        }?;
        Ok((
            Self {
                object: Some(object),
                bytes,
                parent: None,
                context: context.clone(),
            },
            extra,
        ))
    }

    pub fn inside(mut self, parent: &Arc<Allocation>) -> Self {
        (self.parent, self.bytes) = (Some(parent.clone()), 0);
        self
    }

    pub fn context(&self) -> &Context {
        &self.context
    }

    /// Waits for the context, and releases the object now.
    pub fn destroy(mut self) -> Result<()> {
        let Some(object) = self.object.take() else {
            return Ok(());
        };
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
            let overfull = backlog.bytes > MAX_BYTES || backlog.objects.len() >= MAX_OBJECTS;
            backlog.push(object, self.bytes);
            overfull
        };
        let Ok(_current) = self.context.make_current() else {
            return;
        };
        if overfull {
            shared.release_unless_capturing()
        } else {
            shared.release_if_idle()
        }
    }
}

/// Objects that were dropped, and that queued work may still use.
#[derive(Default)]
pub(in crate::driver) struct Backlog {
    objects: Vec<DriverObject>,
    bytes: usize,
    open: Descriptors,
    fenced: Descriptors,
}

/// Texture and surface objects, and the streams that may use them.
#[derive(Default)]
struct Descriptors {
    objects: Vec<DriverObject>,
    queues: Vec<Arc<StreamState>>,
}

impl Descriptors {
    fn add_queue(&mut self, queue: &Arc<StreamState>) {
        if !self.queues.iter().any(|known| Arc::ptr_eq(known, queue)) {
            self.queues.push(queue.clone());
        }
    }
}

impl Backlog {
    pub fn is_empty(&self) -> bool {
        self.objects.is_empty() && self.open.objects.is_empty() && self.fenced.objects.is_empty()
    }

    fn push(&mut self, object: DriverObject, bytes: usize) {
        self.objects.push(object);
        self.bytes = self.bytes.saturating_add(bytes);
    }
}

/// These expect the context to be current.
impl ContextInner {
    fn any_queue(&self, test: impl Fn(&StreamState) -> bool) -> bool {
        let queues: Vec<Arc<StreamState>> = lock(&self.queues)
            .iter()
            .filter_map(|queue| queue.upgrade())
            .collect();
        queues.iter().any(|queue| test(queue))
    }

    pub fn retire_descriptors<'a>(
        &self,
        objects: impl Iterator<Item = DriverObject>,
        users: impl Iterator<Item = &'a Arc<StreamState>>,
        context_is_current: bool,
    ) {
        let mut backlog = lock(&self.backlog);
        let open = &mut backlog.open;
        // In full at once, so that no later frame allocates.
        open.objects
            .reserve(MAX_DESCRIPTORS.saturating_sub(open.objects.len()));
        open.objects.extend(objects);
        users.for_each(|queue| open.add_queue(queue));
        if context_is_current && open.objects.len() >= DESCRIPTOR_BATCH {
            log_failure(
                "release texture objects",
                self.advance_descriptors(&mut backlog),
            );
            if backlog.open.objects.len() >= MAX_DESCRIPTORS {
                drop(backlog);
                self.release_unless_capturing();
            }
        }
    }

    /// Destroys the fenced batch if the GPU is past it, and fences the open one in its place.
    fn advance_descriptors(&self, Backlog { open, fenced, .. }: &mut Backlog) -> Result<()> {
        // A handle may also have reached a kernel inside a struct, on any stream.
        lock(&self.queues)
            .iter()
            .filter_map(|queue| queue.upgrade())
            .for_each(|queue| open.add_queue(&queue));
        for queue in &open.queues {
            if queue.is_capturing()? {
                return Ok(());
            }
        }
        for queue in &fenced.queues {
            if !queue.has_passed_fence()? {
                return Ok(());
            }
        }
        fenced.queues.clear();
        // SAFETY: the backlog owned the objects, and every stream has passed its last use of them.
        let destroyed = unsafe { destroy_all(fenced.objects.drain(..)) };
        open.queues.iter().try_for_each(|queue| queue.set_fence())?;
        std::mem::swap(open, fenced);
        destroyed
    }

    /// Releases the backlog if that would not have to wait.
    pub fn release_if_idle(&self) {
        let is_busy = |queue: &StreamState| {
            queue.is_capturing().unwrap_or(false)
                || !queue
                    .is_idle()
                    .unwrap_or_else(|error| error.code().is_some_and(ErrorCode::is_kernel_fault))
        };
        if !lock(&self.backlog).objects.is_empty() && !self.any_queue(is_busy) {
            log_failure("release dropped objects", self.release_all());
        }
    }

    /// Waiting for a context spoils a graph capture, so the backlog may outgrow its bound during
    /// one.
    fn release_unless_capturing(&self) {
        if !self.any_queue(|queue| queue.is_capturing().unwrap_or(false)) {
            log_failure("release dropped objects", self.release_all());
        }
    }

    /// Waits for the whole context, other libraries' streams included, and releases the backlog.
    pub fn release_all(&self) -> Result<()> {
        let Backlog {
            mut objects,
            bytes,
            open,
            fenced,
        } = std::mem::take(&mut *lock(&self.backlog));
        objects.splice(..0, fenced.objects.into_iter().chain(open.objects));
        // SAFETY: the call has no arguments.
        let waited = unsafe { sys::cuCtxSynchronize() };
        // After a kernel fault nothing runs any more. After any other failure, work may.
        if waited
            .as_ref()
            .is_err_and(|error| !error.code().is_some_and(ErrorCode::is_kernel_fault))
        {
            let mut backlog = lock(&self.backlog);
            backlog.objects.splice(..0, objects);
            backlog.bytes = backlog.bytes.saturating_add(bytes);
            return waited;
        }
        // SAFETY: the backlog owned the objects, and all work queued before they were dropped has
        // ended.
        waited.and(unsafe { destroy_all(objects.into_iter()) })
    }
}

/// Goes on after a failure, and returns the first.
///
/// # Safety
/// As for [`DriverObject::destroy`].
unsafe fn destroy_all(objects: impl Iterator<Item = DriverObject>) -> Result<()> {
    let mut result = Ok(());
    for object in objects {
        // SAFETY: the caller vouches for each object.
        result = result.and(unsafe { object.destroy() });
    }
    result
}
