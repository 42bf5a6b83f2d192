//! An OpenCL memory object is reached only through a live guard.

use cuda_interop::opencl::opencl3::{command_queue::CommandQueue, memory::Buffer};
use cuda_interop::opencl::{ClResource, acquire_all};
use cuda_interop::{Result, kind};

type Words = ClResource<kind::Buffer<u32>>;

fn launch(_: &Buffer<u32>) {}

fn without_guard(words: &mut Words) {
    launch(words.memory()); //~ E0599 `memory`
}

fn after_release(words: &mut Words, queue: &CommandQueue) -> Result<()> {
    let acquired = words.acquire(queue, &[])?;
    let memory = acquired.memory();
    acquired.release(&[])?; //~ E0505 `acquired`
    Ok(launch(memory))
}

fn member_after_release(a: &mut Words, b: &mut Words, queue: &CommandQueue) -> Result<()> {
    let mut batch = acquire_all(queue, (a, b), &[])?;
    let (a, _) = batch.members();
    batch.release(&[])?; //~ E0505 `batch`
    Ok(launch(a.memory()))
}

fn swapped_out(words: &mut Words, queue: &CommandQueue, mut own: Buffer<u32>) -> Result<()> {
    let mut acquired = words.acquire(queue, &[])?;
    Ok(std::mem::swap(acquired.memory_mut()?, &mut own)) //~ E0133 memory_mut
}

fn main() {}
