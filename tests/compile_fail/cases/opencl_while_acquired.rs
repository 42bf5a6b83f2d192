//! An acquired resource cannot be acquired again or unregistered, and its guard stays on its
//! thread.

use cuda_interop::opencl::opencl3::command_queue::CommandQueue;
use cuda_interop::opencl::{ClInterop, ClResource, acquire_all};
use cuda_interop::{Result, kind};

type Words = ClResource<kind::Buffer<u32>>;

fn twice(words: &mut Words, queue: &CommandQueue) -> Result<()> {
    let _first = words.acquire(queue, &[])?;
    words.acquire(queue, &[]).map(drop) //~ E0499 `*words`
}

fn twice_in_a_batch(mut words: Words, queue: &CommandQueue) -> Result<()> {
    acquire_all(queue, (&mut words, &mut words), &[]).map(drop) //~ E0499 `words`
}

fn unregistered(mut words: Words, queue: &CommandQueue) -> Result<()> {
    let _acquired = words.acquire(queue, &[])?;
    words.unregister() //~ E0505 `words`
}

fn send(_: impl Send) {}

fn share(_: impl Send + Sync) {}

fn guard_is_sent(words: &mut Words, queue: &CommandQueue) -> Result<()> {
    Ok(send(words.acquire(queue, &[])?)) //~ E0277 cannot be sent
}

fn the_rest_is_shared(cl: ClInterop, words: Words) {
    share((cl, words));
}

fn main() {}
