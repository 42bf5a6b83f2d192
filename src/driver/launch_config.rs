//! The shape of a launch, and the limits on it that hold for every kernel.

use crate::error::{Error, Result};

// These limits are the same on every GPU since compute capability 3.0.
const MAX_GRID: [usize; 3] = [i32::MAX as usize, 65_535, 65_535];
const MAX_BLOCK: [usize; 3] = [1024, 1024, 64];

/// How many threads a launch runs, and how they are grouped.
///
/// A launch is a grid of blocks, each of which has the same number of threads. In CUDA C this is
/// what stands between `<<<` and `>>>`.
///
/// ```
/// use cuda_interop::LaunchConfig;
///
/// // One thread for each pixel, rounded up to whole blocks.
/// let config = LaunchConfig::for_size([1920, 1080]);
/// assert_eq!(config.block(), [32, 8, 1]);
/// assert_eq!(config.grid(), [60, 135, 1]);
///
/// // 64 blocks of 128 threads, with a float of shared memory for each thread.
/// let config = LaunchConfig::new([64, 1, 1], [128, 1, 1]).with_shared_memory(128 * 4);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LaunchConfig {
    grid: [usize; 3],
    block: [usize; 3],
    pub(crate) shared_bytes: usize,
}

impl LaunchConfig {
    /// `grid` blocks of `block` threads each, as x, y and z. A launch with no blocks does nothing.
    pub const fn new(grid: [usize; 3], block: [usize; 3]) -> Self {
        Self {
            grid,
            block,
            shared_bytes: 0,
        }
    }

    /// At least one thread for each of `len` elements. The kernel must skip the threads beyond
    /// `len`.
    pub fn for_len(len: usize) -> Self {
        Self::for_size([len])
    }

    /// At least one thread for each element of a line, image or volume. The kernel must skip the
    /// threads outside it.
    pub fn for_size<const D: usize>(size: [usize; D]) -> Self {
        const { assert!(D >= 1 && D <= 3, "a launch has 1 to 3 dimensions") };
        let block = match D {
            1 => [256, 1, 1],
            2 => [32, 8, 1],
            _ => [16, 4, 4],
        };
        let mut grid = [1; 3];
        for axis in 0..D {
            grid[axis] = size[axis].div_ceil(block[axis]);
        }
        Self::new(grid, block)
    }

    /// Gives each block this much dynamic shared memory.
    #[must_use]
    pub const fn with_shared_memory(mut self, bytes: usize) -> Self {
        self.shared_bytes = bytes;
        self
    }

    /// The number of blocks.
    pub const fn grid(&self) -> [usize; 3] {
        self.grid
    }

    /// The number of threads in a block.
    pub const fn block(&self) -> [usize; 3] {
        self.block
    }

    /// Checks the grid and the block against the limits of every GPU.
    pub(super) fn check_limits(&self) -> Result<()> {
        if self.block.contains(&0) {
            return Err(Error::invalid(format!(
                "the block {:?} has no threads. Use 1 for the dimensions that you do not need",
                self.block
            )));
        }
        for (name, size, limits) in [
            ("grid", self.grid, MAX_GRID),
            ("block", self.block, MAX_BLOCK),
        ] {
            if let Some(axis) = (0..3).find(|&axis| size[axis] > limits[axis]) {
                return Err(Error::TooLarge {
                    what: format!("axis {axis} of the {name} {size:?}"),
                    limit: limits[axis],
                });
            }
        }
        Ok(())
    }
}
