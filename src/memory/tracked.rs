//! The bookkeeping that belongs to one piece of memory, and that all of its views share.

use super::descriptor_cache::{DescriptorCache, DescriptorKey};
use super::level_copies::LevelCopies;
use crate::driver::{Allocation, Context, RelaxedCapture, UseTracker};
use crate::error::Result;
use crate::sys::{self, Blank, CUDA_RESOURCE_DESC, CUarray, Handle, ResourceArray, output};
use crate::util::lock;
use std::sync::{Mutex, PoisonError};

/// If memory has more descriptors than this at an exclusive borrow, they are all dropped.
const MAX_KEPT: usize = 64;

/// The record of one piece of memory: which streams use it, and which descriptors (texture and
/// surface objects) have been made of it. Whatever stands for the memory (a buffer, an array, a
/// graphics resource or a loan from another library) holds one `Tracked`, and gives each view a
/// reference to it. That is how a copy or a launch finds the earlier uses of a view's memory.
pub(crate) struct Tracked {
    pub uses: UseTracker,
    /// A descriptor is lent for as long as the memory is borrowed. So entries are added through
    /// `&self`, and removed only through `&mut self`.
    descriptors: Mutex<DescriptorCache>,
    /// The copies from which single mip levels are sampled. It is `None` unless the memory is an image
    /// with several levels.
    pub level_copies: Option<LevelCopies>,
    /// The memory of a buffer or an array. It is kept here so that its drop can tell which streams
    /// have used it.
    allocation: Option<Allocation>,
}

impl Tracked {
    /// The record of memory that no stream has used yet.
    pub fn new(context: &Context) -> Self {
        Self::with_uses(UseTracker::new(context))
    }

    /// The record of memory whose uses need a tracker of a special kind, as another library's do.
    pub fn with_uses(uses: UseTracker) -> Self {
        Self {
            uses,
            descriptors: Mutex::default(),
            level_copies: None,
            allocation: None,
        }
    }

    /// The record of new memory, which owns that memory.
    ///
    /// # Safety
    /// Every use of the memory is declared to this record, or follows a call of
    /// [`note_escape`](UseTracker::note_escape).
    pub unsafe fn owning(allocation: Allocation) -> Self {
        let mut tracked = Self::new(allocation.context());
        tracked.allocation = Some(allocation);
        tracked
    }

    /// Notes whether the memory is an image with several mip levels, when it is new or has a new shape.
    pub fn set_has_levels(&mut self, has_levels: bool) {
        self.drop_descriptors();
        self.level_copies = has_levels.then(LevelCopies::default);
    }

    /// Waits for the context, and releases the descriptors and the owned memory now.
    pub fn destroy(mut self) -> Result<()> {
        self.drop_descriptors();
        self.allocation.take().map_or(Ok(()), Allocation::destroy)
    }

    pub fn context(&self) -> &Context {
        self.uses.context()
    }

    /// Returns the descriptor for `key`. If there is none yet, `create` makes it, with the context
    /// current.
    ///
    /// # Safety
    /// `create` returns a new object that `key` describes, made of this memory. Nothing else
    /// destroys it.
    pub unsafe fn descriptor(
        &self,
        key: DescriptorKey,
        create: impl FnOnce() -> Result<u64>,
    ) -> Result<u64> {
        self.uses.refuse_if_of_a_pass()?;
        lock(&self.descriptors).find_or_create(key, || {
            let _current = self.context().make_current()?;
            let _relaxed = RelaxedCapture::enter();
            create()
        })
    }

    /// Returns the surface object of `array`, which is made at the first request.
    ///
    /// Texture objects are made in `texture/`. Surfaces are made here, because a flipped copy needs
    /// them too.
    ///
    /// # Safety
    /// `array` is part of this memory, and allows surfaces.
    pub unsafe fn surface(&self, array: CUarray) -> Result<u64> {
        let mut resource = CUDA_RESOURCE_DESC::blank();
        resource.resType = sys::CU_RESOURCE_TYPE_ARRAY;
        resource.res.array = ResourceArray { hArray: array };
        // SAFETY: the pointers are to live values, and the caller vouches for the array.
        let create = || output(|handle| unsafe { sys::cuSurfObjectCreate(handle, &resource) });
        // SAFETY: `create` returns a new surface of the array in the key.
        unsafe { self.descriptor(DescriptorKey::Surface(Handle(array)), create) }
    }

    /// Drops the descriptors if many have piled up, as under a sampler that changes every frame.
    pub fn trim_descriptors(&mut self) {
        self.drop_descriptors_if_more_than(MAX_KEPT);
    }

    /// Hands every descriptor to the context, which destroys it after the work that may use it.
    pub fn drop_descriptors(&mut self) {
        self.drop_descriptors_if_more_than(0);
    }

    fn drop_descriptors_if_more_than(&mut self, count: usize) {
        let descriptors = self
            .descriptors
            .get_mut()
            .unwrap_or_else(PoisonError::into_inner);
        if descriptors.len() > count {
            self.uses.destroy_after_uses(descriptors.drain());
        }
    }
}

impl Drop for Tracked {
    fn drop(&mut self) {
        self.drop_descriptors();
        if let Some(allocation) = self.allocation.take() {
            // SAFETY: the caller of `owning` has promised this.
            unsafe { allocation.drop_after(&mut self.uses) };
        }
    }
}
