//! Ownership of one driver object.

use super::object::DriverObject;
use crate::driver::Context;
use crate::error::{ErrorCode, Result};
use std::sync::Arc;

/// The owner of a [`DriverObject`], which may be dropped while the GPU still uses the object.
///
/// Its drop hands the object to the context's backlog. Every buffer, array, module and import holds
/// one.
#[derive(Debug)]
pub(crate) struct Allocation {
    /// `None` for memory of size zero, which the driver refuses to allocate.
    object: Option<DriverObject>,
    /// How much memory releasing the object frees, which the backlog keeps within bounds.
    bytes: usize,
    /// The import that the object lies in. It joins the backlog after the object, and so is
    /// released after it.
    parent: Option<Arc<Allocation>>,
    context: Context,
}

impl Allocation {
    /// An allocation that owns nothing.
    pub fn empty(context: &Context) -> Self {
        Self {
            object: None,
            bytes: 0,
            parent: None,
            context: context.clone(),
        }
    }

    /// Owns the object that `create` makes, and passes on its second result.
    ///
    /// `create` runs with the context current. If it runs out of memory, the backlog is released
    /// and it runs once more.
    ///
    /// # Safety
    /// `create` returns a new object of the current context, which nothing else destroys.
    pub unsafe fn new<R>(
        context: &Context,
        bytes: usize,
        mut create: impl FnMut() -> Result<(DriverObject, R)>,
    ) -> Result<(Self, R)> {
        let _current = context.make_current()?;
        let backlog = context.backlog();
        backlog.release_if_idle();
        let (object, extra) = match create() {
            Err(error) if error.code() == Some(ErrorCode::OUT_OF_MEMORY) && !backlog.is_empty() => {
                backlog.wait_and_release()?;
                create()?
            }
            created => created?,
        };
        let allocation = Self {
            object: Some(object),
            bytes,
            parent: None,
            context: context.clone(),
        };
        Ok((allocation, extra))
    }

    /// Says that the object lies in the memory of `parent`, which it then keeps alive.
    pub fn inside(mut self, parent: &Arc<Allocation>) -> Self {
        self.parent = Some(parent.clone());
        self.bytes = 0;
        self
    }

    pub fn context(&self) -> &Context {
        &self.context
    }

    /// Leaves the release of the object to the caller.
    pub(in crate::driver) fn disown(mut self) {
        self.object = None;
    }

    /// Waits for the context, and releases the object now.
    pub fn destroy(mut self) -> Result<()> {
        let Some(object) = self.object.take() else {
            return Ok(());
        };
        self.context.backlog().add(object, self.bytes);
        self.context.synchronize()
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let Some(object) = self.object else { return };
        let backlog = self.context.backlog();
        // This is judged before the object joins, so that one large buffer alone causes no stall.
        let was_full = backlog.is_full();
        backlog.add(object, self.bytes);
        let Ok(_current) = self.context.make_current() else {
            return;
        };
        if was_full {
            backlog.release_unless_capturing();
        } else {
            backlog.release_if_idle();
        }
    }
}
