//! Memory that is lent to foreign code, or read back, cannot be changed meanwhile. A foreign array ends
//! with its closure.

use cuda_interop::kernel::{Readback, Variable};
use cuda_interop::raw::CUarray;
use cuda_interop::{ArrayView, CudaArray2D, DeviceBuffer, MappedResource, Result, Stream, kind};

fn written_while_lent(stream: &Stream, buffer: &mut DeviceBuffer<u32>) {
    let _ = buffer.view().lend(stream, |_| buffer.fill(stream, 0)); //~ E0500
}

fn read_while_lent_for_writing(stream: &Stream, array: &mut CudaArray2D<u32>) {
    let _ = array.view_mut().lend(stream, |_| array.to_vec(stream)); //~ E0502
}

fn unmapped_while_lent(stream: &Stream, mapped: MappedResource<kind::Buffer<u32>>) {
    let _ = mapped.view().lend(stream, |_| mapped.unmap()); //~ E0505
}

unsafe fn foreign_array_escapes(stream: &Stream, raw: CUarray) -> Result<Vec<u32>> {
    let view = unsafe { ArrayView::<u32, 2>::with_raw(stream, raw, |view| Ok(view))? }; //~ lifetime
    view.to_vec(stream)
}

fn values_outlive_a_restart(stream: &Stream, buffer: &DeviceBuffer<u32>) -> Result<u32> {
    let mut readback = Readback::new(stream, buffer)?;
    let values = readback.wait()?;
    readback.restart(stream, buffer)?; //~ E0502
    Ok(values[0])
}

fn view_outlives_its_variable(stream: &Stream, variable: Variable<u32>) -> Result<Vec<u32>> {
    let view = variable.view();
    drop(variable); //~ E0505
    view.to_vec(stream)
}

fn main() {}
