//! Split parts can be written side by side, but their parent cannot be used meanwhile.

use cuda_interop::{DeviceViewMut, PitchedBuffer, Result, Stream};

fn borrowed(mut image: PitchedBuffer<u32, 2>, stream: &Stream) -> Result<()> {
    let (mut top, mut bottom) = image.view_mut().split_at(1, 2)?;
    top.copy_from(stream, bottom.view())?;
    image.fill(stream, 0)?; //~ E0499 `image`
    bottom.copy_from(stream, top.view())
}

fn consumed(mut view: DeviceViewMut<'_, u32>, stream: &Stream) -> Result<()> {
    let _parts = view.split_at(0, 2)?;
    view.fill(stream, 0) //~ E0382 `view`
}

fn main() {}
