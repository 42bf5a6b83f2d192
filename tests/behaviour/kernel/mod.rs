//! What passes between a program and its kernels: arguments, variables and parts of images.

mod arguments;
mod splits;
mod variables;

use crate::harness::prelude::*;

/// The kernels of `fixtures/kernels/arguments.cu`.
fn module(stream: &Stream) -> Result<Module> {
    let ptx = include_str!("../fixtures/kernels/arguments.ptx");
    stream.context().load_ptx(ptx)
}

/// Queues `write` on a new stream, behind a delay. Unless it is waited for, a GPU then shows the old
/// value.
fn write_late(context: &Context, write: impl FnOnce(&Stream) -> Result<()>) -> Result<()> {
    let stream = context.new_stream()?;
    Kernels::new(context)?.delay(&stream)?;
    write(&stream)
}
