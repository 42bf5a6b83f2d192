//! Neither library's view outlives its loan, and ours is not used while cudarc has it.

use cuda_interop::{DeviceBuffer, DeviceView, DeviceViewMut, Result, Stream};
use cudarc::driver::{CudaSlice, CudaStream};
use std::sync::Arc;

fn theirs_returned(ours: &DeviceBuffer<u32>, stream: &Arc<CudaStream>) -> Result<usize> {
    let kept = ours.view().lend_to_cudarc(stream, |it| Ok(it.slice(..)))?; //~ lifetime
    Ok(kept.len())
}

fn ours_returned(theirs: &CudaSlice<u32>) -> Result<usize> {
    Ok(DeviceView::with_cudarc(&theirs.as_view(), |view| Ok(view))?.len()) //~ lifetime
}

fn theirs_swapped(
    ours: &mut DeviceBuffer<u32>,
    theirs: &mut CudaSlice<u32>,
    stream: &Arc<CudaStream>,
) -> Result<()> {
    let mut kept = theirs.as_view_mut();
    ours.view_mut()
        .lend_to_cudarc(stream, |mut view| Ok(std::mem::swap(&mut view, &mut kept))) //~ E0521
}

fn ours_swapped(ours: &mut DeviceBuffer<u32>, theirs: &mut CudaSlice<u32>) -> Result<()> {
    let (mut kept, mut theirs) = (ours.view_mut(), theirs.as_view_mut());
    DeviceViewMut::with_cudarc(&mut theirs, |mut view| {
        Ok(std::mem::swap(&mut view, &mut kept)) //~ E0521
    })
}

fn used_meanwhile(
    ours: &mut DeviceBuffer<u32>,
    theirs: &Arc<CudaStream>,
    stream: &Stream,
) -> Result<()> {
    ours.view().lend_to_cudarc(theirs, |_| ours.fill(stream, 0)) //~ E0500
}

fn written_through_a_reader(ours: &DeviceBuffer<u32>, stream: &Arc<CudaStream>) -> Result<()> {
    ours.view()
        .lend_to_cudarc(stream, |mut view| Ok(stream.memset_zeros(&mut view)?))
    //~ E0277 DevicePtrMut
}

fn main() {}
