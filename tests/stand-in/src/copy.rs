//! Copies and fills. They take effect at once, and each is checked as a use of its memory.

use crate::abi::*;
use crate::memory::Access;
use crate::state::{State, violation};
use crate::timeline::Work;
use std::ptr::with_exposed_provenance_mut;

/// Where the bytes of a copy start. The host's own memory is not checked.
#[derive(Clone, Copy)]
struct Place {
    address: usize,
    on_host: bool,
}

fn host(address: usize) -> Place {
    Place {
        address,
        on_host: true,
    }
}

fn device(address: u64) -> Place {
    Place {
        address: address as usize,
        on_host: false,
    }
}

/// A copy of a box, laid out as `CUDA_MEMCPY3D`, whose two halves have the same layout.
#[repr(C)]
pub struct Copy3D {
    source: CopyHalf,
    target: CopyHalf,
    extent: [usize; 3],
}

// The values of `CUmemorytype`.
const HOST: u32 = 1;
const DEVICE: u32 = 2;
const ARRAY: u32 = 3;

/// The source or the target of a [`Copy3D`].
#[repr(C)]
struct CopyHalf {
    origin: [usize; 3],
    level: usize,
    memory_type: u32,
    host: usize,
    device: u64,
    array: usize,
    reserved: usize,
    pitch: usize,
    height: usize,
}

impl CopyHalf {
    /// Finds row `y` of slice `z` of the box.
    fn row(
        &self,
        state: &mut State,
        [width, height, depth]: [usize; 3],
        y: usize,
        z: usize,
    ) -> Outcome<Place> {
        let [x0, y0, z0] = self.origin;
        if self.memory_type == ARRAY {
            return Ok(device(
                state
                    .arrays
                    .get(self.array)?
                    .row([x0, y0 + y, z0 + z], width)? as u64,
            ));
        }
        require(
            height * depth == 1 || x0 + width <= self.pitch,
            INVALID_VALUE,
        )?;
        require(depth == 1 || y0 + height <= self.height, INVALID_VALUE)?;
        let offset = ((z0 + z) * self.height + y0 + y) * self.pitch + x0;
        match self.memory_type {
            HOST => Ok(host(self.host + offset)),
            DEVICE => Ok(device(self.device + offset as u64)),
            _ => Err(INVALID_VALUE),
        }
    }
}

impl State {
    /// Adds an operation to the stream that this handle means.
    pub fn queue(&mut self, stream: usize) -> Outcome<Work> {
        self.lane(stream).map(|lane| self.timeline.queue(lane))
    }

    /// # Safety
    /// A place on the host is valid for `bytes`.
    unsafe fn copy(&mut self, work: Work, target: Place, source: Place, bytes: usize) -> Outcome {
        if bytes == 0 {
            return Ok(());
        }
        for (place, access) in [(source, Access::Read), (target, Access::Write)] {
            if !place.on_host || self.block_at(place.address).is_some() {
                self.touch(work, place.address, bytes, access)?;
            }
        }
        if target.address.abs_diff(source.address) < bytes {
            violation("the source and the target overlap");
        }
        let [target, source] =
            [target, source].map(|place| with_exposed_provenance_mut::<u8>(place.address));
        // SAFETY: `touch` checked our memory, and the caller vouches for the host's.
        unsafe { target.copy_from(source, bytes) };
        Ok(())
    }

    fn fill<T: Copy>(&mut self, stream: usize, target: u64, value: T, count: usize) -> Outcome {
        let work = self.queue(stream)?;
        let start = with_exposed_provenance_mut::<T>(target as usize);
        require(start.is_aligned(), INVALID_VALUE)?;
        if count > 0 {
            self.touch(
                work,
                start.addr(),
                count.saturating_mul(size_of::<T>()),
                Access::Write,
            )?;
            // SAFETY: the range is aligned, and `touch` found it inside a block.
            unsafe { std::slice::from_raw_parts_mut(start, count) }.fill(value);
        }
        Ok(())
    }
}

exports! { state;
    Context fn cuMemcpyHtoDAsync_v2(target: u64, source: usize, bytes: usize, stream: usize) {
        let work = state.queue(stream)?;
        // SAFETY: the caller vouches for the source.
        unsafe { state.copy(work, device(target), host(source), bytes) }
    }
    Context fn cuMemcpyDtoHAsync_v2(target: usize, source: u64, bytes: usize, stream: usize) {
        let work = state.queue(stream)?;
        // SAFETY: the caller vouches for the target.
        unsafe { state.copy(work, host(target), device(source), bytes) }
    }
    Context fn cuMemcpyDtoDAsync_v2(target: u64, source: u64, bytes: usize, stream: usize) {
        let work = state.queue(stream)?;
        // SAFETY: neither place is on the host.
        unsafe { state.copy(work, device(target), device(source), bytes) }
    }
    Context fn cuMemcpy3DAsync_v2(copy: &Copy3D, stream: usize) {
        let work = state.queue(stream)?;
        let [width, height, depth] = copy.extent;
        for (y, z) in (0..depth).flat_map(|z| (0..height).map(move |y| (y, z))) {
            let target = copy.target.row(state, copy.extent, y, z)?;
            let source = copy.source.row(state, copy.extent, y, z)?;
            // SAFETY: the caller vouches for each row on the host.
            unsafe { state.copy(work, target, source, width)? };
        }
        Ok(())
    }
    Context fn cuMemsetD8Async(target: u64, value: u8, count: usize, stream: usize) {
        state.fill(stream, target, value, count)
    }
    Context fn cuMemsetD32Async(target: u64, value: u32, count: usize, stream: usize) {
        state.fill(stream, target, value, count)
    }
}
