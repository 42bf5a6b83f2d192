//! The texture and surface objects that have been made of one piece of memory.
//!
//! The crate calls both kinds descriptors. A program asks for the same ones in every frame, so the
//! memory keeps them, and only the first request reaches the driver.

use crate::driver::DriverObject;
use crate::error::{Error, Result};
use crate::format::TexelFormat;
use crate::sys::{CUarray_st, CUmipmappedArray_st, Handle, TextureDescBits};
use std::collections::HashMap;

/// The number of descriptors that one piece of memory may have at a time.
const MAX_LENT: usize = 4096;

/// The memory that a texture object reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum TextureSource {
    Array(Handle<CUarray_st>),
    Mipmapped {
        raw: Handle<CUmipmappedArray_st>,
        levels: usize,
    },
    Linear {
        address: u64,
        len: usize,
    },
    Pitched {
        address: u64,
        size: [usize; 2],
        pitch: usize,
    },
}

/// Everything from which a descriptor is made. Two requests with equal keys can share one object.
#[derive(PartialEq, Eq, Hash)]
pub(crate) enum DescriptorKey {
    Texture {
        source: TextureSource,
        format: TexelFormat,
        sampler: TextureDescBits,
    },
    Surface(Handle<CUarray_st>),
}

/// The driver's handles of the descriptors of one piece of memory.
#[derive(Default)]
pub(super) struct DescriptorCache(HashMap<DescriptorKey, u64>);

impl DescriptorCache {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Returns the descriptor for `key`, which `create` makes if there is none yet.
    pub fn find_or_create(
        &mut self,
        key: DescriptorKey,
        create: impl FnOnce() -> Result<u64>,
    ) -> Result<u64> {
        if let Some(&handle) = self.0.get(&key) {
            return Ok(handle);
        }
        // No entry can be evicted to make room, since any of them may still be borrowed.
        if self.len() >= MAX_LENT {
            return Err(Error::invalid(format!(
                "this memory has lent {MAX_LENT} different texture objects. Pass a changing \
                 setting to the kernel, not to the sampler; or call `view_mut` or `level_mut` now \
                 and then, which releases them"
            )));
        }
        let handle = create()?;
        self.0.insert(key, handle);
        Ok(handle)
    }

    /// Empties the cache, and leaves it to the caller to have the objects destroyed.
    pub fn drain(&mut self) -> impl Iterator<Item = DriverObject> {
        self.0.drain().map(|(key, handle)| match key {
            DescriptorKey::Texture { .. } => DriverObject::Texture(handle),
            DescriptorKey::Surface(_) => DriverObject::Surface(handle),
        })
    }
}
