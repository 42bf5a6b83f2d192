//! Conversions are ordered like any other use of memory, and a steady frame is only queued.

use crate::harness::prelude::*;
use cuda_interop::convert::*;

tests! {
    [Gpu]
        each_side_is_ordered_across_streams;
    []
        a_steady_frame_neither_waits_nor_allocates;
}

const VIDEO: YuvOptions = YuvOptions::new(YuvMatrix::Bt709, YuvRange::Full);

/// Each step is on a stream of its own, and would overtake the delay before the first.
fn each_side_is_ordered_across_streams() -> Fallible {
    let [first, second, third, last] = &[stream()?, stream()?, stream()?, stream()?];
    let kernels = Kernels::new(first.context())?;
    let mut numbers = DeviceBuffer::<u8>::zeroed(first, 16)?;
    let mut image = CudaArray2D::<[u8; 4]>::zeroed(first, [4, 4])?;
    let mut y = PitchedBuffer::<u8, 2>::zeroed(first, [4, 4])?;
    let mut uv = DeviceBuffer::<[u8; 2]>::zeroed(first, 4)?;
    // The first round loads the kernels, which may wait.
    for level in [50, 200] {
        kernels.delay(first)?;
        numbers.fill(first, level)?;
        let tensor = Tensor::new(numbers.view(), Axes::Hw, &[4, 4])?;
        tensor_to_image(second, tensor, &mut image, &ToImageOptions::new())?;
        image_to_yuv(third, &image, YuvFrameMut::nv12(&mut y, &mut uv)?, &VIDEO)?;
        assert_eq!(uv.to_vec(last)?, [[128; 2]; 4]);
        assert_eq!(y.to_vec(last)?, [level; 16]);
    }
    Ok(())
}

fn a_steady_frame_neither_waits_nor_allocates() -> Fallible {
    let stream = &stream()?;
    let map = ColorMap::from_palette(stream, Palette::Turbo)?;
    let mut numbers = DeviceBuffer::<f32>::zeroed(stream, 16)?;
    let mut image = CudaArray2D::<[u8; 4]>::zeroed(stream, [4, 4])?;
    // These two pass through scratch memory.
    let mut y = CudaArray2D::<u8>::zeroed(stream, [4, 4])?;
    let mut uv = PinnedBuffer::<[u8; 2]>::zeroed(stream, 4)?;
    let mut frame = || {
        let tensor = Tensor::new(numbers.view(), Axes::Hw, &[4, 4])?;
        tensor_to_image(
            stream,
            tensor,
            &mut image,
            &ToImageOptions::new().with_auto_range().with_color_map(&map),
        )?;
        image_to_yuv(stream, &image, YuvFrameMut::nv12(&mut y, &mut uv)?, &VIDEO)?;
        yuv_to_image(stream, YuvFrame::nv12(&y, &uv)?, &mut image, &VIDEO)?;
        let tensor = TensorMut::new(numbers.view_mut(), Axes::Hw, &[4, 4])?;
        image_to_tensor(stream, &image, tensor, &ToTensorOptions::new())
    };
    frame()?;
    let steady = record(frame)?;
    assert_eq!(steady.count("cuLaunchKernel"), 5);
    for part in ["Synchronize", "Alloc", "Create", "Module"] {
        assert_eq!(steady.count(part), 0, "{:?}", steady.calls);
    }
    Ok(())
}
