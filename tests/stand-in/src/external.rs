//! Imported memory and semaphores. Any file will do for either; a mapped buffer starts as a copy of
//! its bytes.

use crate::abi::*;
use crate::memory::Kind;
use crate::state::violation;
use crate::timeline::Clock;
use std::ptr::with_exposed_provenance_mut;

const OPAQUE_FD: u32 = 1;
const TIMELINE_FD: u32 = 9;

/// The start of `CUDA_EXTERNAL_MEMORY_HANDLE_DESC`, and of the semaphore's up to `size`.
#[repr(C)]
pub struct HandleDesc {
    kind: u32,
    _padding: u32,
    fd: i32,
    _rest_of_union: [u32; 3],
    size: u64,
}

/// The start of `CUDA_EXTERNAL_MEMORY_BUFFER_DESC`.
#[repr(C)]
pub struct BufferDesc {
    offset: u64,
    size: u64,
}

pub struct Memory {
    fd: i32,
    size: u64,
    buffers: Vec<usize>,
}

pub struct Semaphore {
    fd: i32,
    is_timeline: bool,
    /// The last signal's value and the work before it, unless a wait has used it up.
    signal: Option<(u64, Clock)>,
}

unsafe extern "C" {
    fn close(fd: i32) -> i32;
    fn pread(fd: i32, target: *mut u8, bytes: usize, offset: i64) -> isize;
}

fn close_imported(fd: i32) -> Outcome {
    // SAFETY: a successful import gave the descriptor to the driver.
    if unsafe { close(fd) } != 0 {
        violation("the descriptor was closed by someone who had given it away");
    }
    Ok(())
}

exports! { state;
    Context fn cuImportExternalMemory(memory: Out<usize>, desc: &HandleDesc) {
        require(desc.kind == OPAQUE_FD && desc.fd >= 0 && desc.size > 0, INVALID_VALUE)?;
        memory.set(state.external_memory.add(Memory { fd: desc.fd, size: desc.size, buffers: Vec::new() }))
    }
    Context fn cuExternalMemoryGetMappedBuffer(address: Out<u64>, memory: usize, desc: &BufferDesc) {
        let &mut Memory { fd, size, .. } = state.external_memory.get(memory)?;
        require(desc.size > 0 && desc.offset.saturating_add(desc.size) <= size, INVALID_VALUE)?;
        let block = state.allocate(Kind::Device, desc.size as usize)?;
        // SAFETY: the block has this size.
        unsafe { pread(fd, with_exposed_provenance_mut(block), desc.size as usize, desc.offset as i64) };
        state.external_memory.get(memory)?.buffers.push(block);
        address.set(block as u64)
    }
    Release fn cuDestroyExternalMemory(memory: usize) {
        let memory = state.external_memory.remove(memory)?;
        if memory.buffers.iter().any(|address| state.blocks.0.contains_key(address)) {
            violation("a buffer is still mapped from the memory");
        }
        close_imported(memory.fd)
    }
    Context fn cuImportExternalSemaphore(semaphore: Out<usize>, desc: &HandleDesc) {
        require([OPAQUE_FD, TIMELINE_FD].contains(&desc.kind) && desc.fd >= 0, INVALID_VALUE)?;
        let imported = Semaphore { fd: desc.fd, is_timeline: desc.kind == TIMELINE_FD, signal: None };
        semaphore.set(state.semaphores.add(imported))
    }
    Release fn cuDestroyExternalSemaphore(semaphore: usize) { close_imported(state.semaphores.remove(semaphore)?.fd) }
    // The parameters of both calls start with the value.
    Context fn cuSignalExternalSemaphoresAsync(semaphore: &usize, value: &u64, count: u32, stream: usize) {
        require(count == 1, INVALID_VALUE)?;
        let lane = state.queue(stream)?.0;
        state.semaphores.get(*semaphore)?.signal = Some((*value, state.timeline.before(lane).clone()));
        Ok(())
    }
    Context fn cuWaitExternalSemaphoresAsync(semaphore: &usize, value: &u64, count: u32, stream: usize) {
        require(count == 1, INVALID_VALUE)?;
        let lane = state.queue(stream)?.0;
        let Semaphore { is_timeline, signal, .. } = state.semaphores.get(*semaphore)?;
        let met = if *is_timeline { signal.clone().filter(|(reached, _)| reached >= value) } else { signal.take() };
        match met {
            Some((_, before)) => state.timeline.before(lane).join(&before),
            None => violation("nothing has signalled the semaphore"),
        }
        Ok(())
    }
}
