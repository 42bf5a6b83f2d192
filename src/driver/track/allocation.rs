//! Ownership of one driver object.

use super::object::DriverObject;
use super::recipe::{Block, Recipe};
use super::uses::UseTracker;
use crate::driver::{Context, RelaxedCapture};
use crate::error::{ErrorCode, Result};
use std::sync::Arc;

/// The owner of a [`DriverObject`], which may be dropped while the GPU still uses the object. Its
/// drop hands the object to the context's recycler or backlog. Every buffer, array, module and
/// import holds one.
#[derive(Debug)]
pub(crate) struct Allocation {
    /// `None` for memory of size zero, which the driver refuses to allocate.
    object: Option<DriverObject>,
    /// How much memory releasing the object frees, which the backlog keeps within bounds.
    bytes: usize,
    /// How the object was made, if it is memory that the crate allocated.
    recipe: Option<Box<Recipe>>,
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
            recipe: None,
            parent: None,
            context: context.clone(),
        }
    }

    /// Owns the object that `create` makes, and passes on its second result.
    ///
    /// `create` runs with the context current. If it runs out of memory, all dropped objects are
    /// released and it runs once more.
    ///
    /// # Safety
    /// `create` returns a new object of the current context, which nothing else destroys.
    pub unsafe fn new<R>(
        context: &Context,
        bytes: usize,
        mut create: impl FnMut() -> Result<(DriverObject, R)>,
    ) -> Result<(Self, R)> {
        let _current = context.make_current()?;
        let _relaxed = RelaxedCapture::enter();
        let (object, extra) = match create() {
            Err(error) if error.code() == Some(ErrorCode::OUT_OF_MEMORY) => {
                context.recycler().empty_into(context.backlog());
                if context.backlog().is_empty() {
                    return Err(error);
                }
                context.backlog().wait_and_release()?;
                create()?
            }
            created => created?,
        };
        let allocation = Self {
            object: Some(object),
            bytes,
            recipe: None,
            parent: None,
            context: context.clone(),
        };
        Ok((allocation, extra))
    }

    /// Owns a block of memory that is new, or was dropped earlier. Its contents are unspecified.
    ///
    /// Also returns its address or handle, as a number whose provenance is exposed.
    pub fn of(context: &Context, recipe: Recipe) -> Result<(Self, u64)> {
        let obtain = || {
            let object = match context.recycler().make_room_for(recipe, context.backlog()) {
                Some(spare) => spare.object,
                None => recipe.allocate()?,
            };
            Ok((object, object.to_bits()))
        };
        // SAFETY: the block is new, or the recycler has given it up.
        let (mut allocation, bits) = unsafe { Self::new(context, recipe.bytes, obtain)? };
        allocation.recipe = Some(Box::new(recipe));
        Ok((allocation, bits))
    }

    /// Drops it, so that it is released as soon as the streams in `uses` have finished with it.
    ///
    /// A plain drop has to assume that any stream may still use it.
    ///
    /// # Safety
    /// `uses` has seen every use of the object, or has been told of an escape.
    pub unsafe fn drop_after(mut self, uses: &mut UseTracker) {
        if let Some(block) = self.take_block() {
            self.context
                .recycler()
                .add(&self.context, block, uses.take_fences());
        }
    }

    /// Gives up the object, if it is memory that the crate allocated.
    fn take_block(&mut self) -> Option<Block> {
        let recipe = *self.recipe.take()?;
        self.object.take().map(|object| Block { object, recipe })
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
        if let Some(block) = self.take_block() {
            return self.context.recycler().add(&self.context, block, None);
        }
        let Some(object) = self.object else { return };
        let backlog = self.context.backlog();
        let add = || backlog.add(object, self.bytes);
        match self.context.make_current() {
            Ok(_current) => backlog.keep_in_bounds_after(add),
            Err(_) => add(),
        }
    }
}
