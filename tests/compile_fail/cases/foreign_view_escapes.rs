//! A view of another library's memory ends with its closure, where that library's stream is ordered
//! after it.

use cuda_interop::{DeviceView, DeviceViewMut, PitchLayout, Result, Stream};

/// # Safety
/// `address` holds four words.
unsafe fn returned(stream: &Stream, address: u64) -> Result<Vec<u32>> {
    // SAFETY: the caller vouches for the memory.
    let view =
        unsafe { DeviceView::<u32, 1>::with_raw_parts(stream, address, [4], |view| Ok(view))? };
    //~ lifetime
    view.to_vec(stream)
}

/// # Safety
/// `address` holds `layout`.
unsafe fn stored(stream: &Stream, address: u64, layout: PitchLayout<2>) -> Result<()> {
    let mut kept = Vec::new();
    // SAFETY: the caller vouches for the memory.
    unsafe {
        DeviceViewMut::<u32, 2>::with_raw_layout(stream, address, layout, |view| {
            Ok(kept.push(view)) //~ E0521
        })?
    };
    kept[0].fill(stream, 0)
}

fn main() {}
