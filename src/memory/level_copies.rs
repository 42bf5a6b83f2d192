//! The arrays that hold a copy of one mip level each, for an image whose own levels the driver
//! samples wrongly. `texture/lone_level.rs` fills them.

use super::copy::ArrayHandle;
use crate::driver::Allocation;
use crate::error::Result;
use crate::util::lock;
use std::sync::Mutex;

/// The copies that have been made of the levels of one image. No two levels have the same size.
#[derive(Default)]
pub(crate) struct LevelCopies(Mutex<Vec<([usize; 3], ArrayHandle, Allocation)>>);

impl LevelCopies {
    pub fn is_empty(&self) -> bool {
        lock(&self.0).is_empty()
    }

    /// The array for the level of this size, which `make` allocates at the first request.
    pub fn find_or_make(
        &self,
        size: [usize; 3],
        make: impl FnOnce() -> Result<(Allocation, ArrayHandle)>,
    ) -> Result<ArrayHandle> {
        let mut copies = lock(&self.0);
        if let Some(&(_, known, _)) = copies.iter().find(|(other, ..)| *other == size) {
            return Ok(known);
        }
        let (allocation, array) = make()?;
        copies.push((size, array, allocation));
        Ok(array)
    }
}
