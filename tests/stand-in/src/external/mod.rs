//! CUDA's imports of memory and semaphores.
//!
//! What the stand-in's [Vulkan driver](crate::vulkan) has exported is really shared with it. Any
//! other file is accepted too, so that imports can be tested without Vulkan.

pub mod memory;
pub mod semaphore;

use crate::abi::*;
use crate::state::violation;
use std::fs::File;
use std::mem::ManuallyDrop;
use std::os::fd::{FromRawFd, RawFd};
use std::os::unix::fs::MetadataExt;

/// The handle type of an opaque file descriptor, for memory and semaphores alike.
const OPAQUE_FD: u32 = 1;

/// Identifies an open file, whichever duplicate of its descriptor is at hand.
#[derive(Clone, Copy, PartialEq)]
pub struct FileId {
    device: u64,
    inode: u64,
}

impl FileId {
    pub fn of(file: &File) -> Outcome<Self> {
        let metadata = file.metadata().map_err(|_| INVALID_VALUE)?;
        Ok(Self {
            device: metadata.dev(),
            inode: metadata.ino(),
        })
    }
}

/// A descriptor that was passed to an import. Whether the driver owns it depends on how the import
/// ends, so it is closed by [`close`](Self::close) and not by a drop.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct ImportedFd(RawFd);

impl ImportedFd {
    fn file(self) -> Outcome<ManuallyDrop<File>> {
        require(self.0 >= 0, INVALID_VALUE)?;
        // SAFETY: the importer vouches that the descriptor is open, and the result never closes it.
        Ok(ManuallyDrop::new(unsafe { File::from_raw_fd(self.0) }))
    }

    fn close(self) {
        // SAFETY: an import gave the descriptor to the driver.
        if unsafe { libc::close(self.0) } != 0 {
            violation("the descriptor was closed by someone who had given it away");
        }
    }
}

/// The start that the descriptions of a memory handle and of a semaphore handle have in common.
#[repr(C)]
struct Handle {
    kind: u32,
    _padding: u32,
    fd: ImportedFd,
    _rest_of_union: [u32; 3],
}
