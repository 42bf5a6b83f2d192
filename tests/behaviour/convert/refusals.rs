//! What does not fit is refused with both sides in the message, before anything is written.

use crate::harness::prelude::*;
use cuda_interop::convert::*;

tests! {
    []
        shapes_and_strides_are_checked,
        a_written_tensor_must_not_overlap,
        a_batch_needs_a_choice,
        sizes_channels_and_options_are_checked,
        planes_are_checked,
        another_context_and_a_capture_are_refused,
        empty_images_convert;
}

const VIDEO: YuvOptions = YuvOptions::new(YuvMatrix::Bt709, YuvRange::Limited);

#[track_caller]
fn assert_refused<T>(result: Result<T>, words: &[&str]) {
    let error = result.err().expect("it was accepted");
    assert_eq!(error.kind(), ErrorKind::Misuse, "{error}");
    assert_mentions(&error.to_string(), words);
}

/// Fails if `body` queues any work.
fn assert_queues_nothing(body: impl FnOnce() -> Result<()>) -> Fallible {
    let recording = record(body)?;
    for part in ["Launch", "Memcpy", "Memset"] {
        assert_eq!(recording.count(part), 0, "{:?}", recording.calls);
    }
    Ok(())
}

fn shapes_and_strides_are_checked() -> Fallible {
    let memory = DeviceBuffer::<f32>::zeroed(&stream()?, 90)?;
    let packed = |axes, shape| Tensor::new(memory.view(), axes, shape);
    assert_refused(
        packed(Axes::Hwc, &[3, 5, 6]),
        &["[3, 5, 6]", "6 channels as HWC"],
    );
    assert_refused(packed(Axes::Chw, &[1, 3, 5, 6]), &["4 axes", "CHW has 3"]);
    assert_refused(packed(Axes::Chw, &[3, 5, 5]), &["75 elements", "memory 90"]);
    assert_refused(packed(Axes::Hw, &[usize::MAX, usize::MAX]), &["memory 90"]);

    let strided =
        |shape, strides: &[i128]| Tensor::with_strides(memory.view(), Axes::Hw, shape, strides);
    strided(&[9, 10], &[-10, 1])?;
    strided(&[1, 90], &[isize::MIN as i128, 1])?;
    assert_refused(
        strided(&[9, 10], &[40, 4]),
        &["[40, 4]", "357 elements", "memory has 90"],
    );
    assert_refused(strided(&[9, 11], &[-10, 1]), &["91 elements"]);
    assert_refused(strided(&[9, 10], &[1]), &["[1]", "[9, 10]"]);
    assert_refused(strided(&[9, 10], &[i128::MAX, 1]), &["do not fit"]);
    assert_refused(
        strided(&[usize::MAX; 2], &[isize::MIN as i128; 2]),
        &["memory has 90"],
    );
    assert_fails!(strided(&[1, 1 << 31], &[0, 0]), Error::TooLarge { .. });
    assert_refused(Tensor::from_pixels(&memory), &["[90]", "reshape"]);
    Ok(())
}

fn a_written_tensor_must_not_overlap() -> Fallible {
    let mut memory = DeviceBuffer::<u8>::zeroed(&stream()?, 100)?;
    for strides in [[0, 5, 1], [20, 4, 1], [19, -5, 1]] {
        let tensor = TensorMut::with_strides(memory.view_mut(), Axes::Chw, &[3, 4, 5], &strides);
        assert_refused(tensor, &["overlap", &format!("{strides:?}")]);
    }
    TensorMut::with_strides(memory.view_mut(), Axes::Chw, &[1, 4, 5], &[0, -5, 1])?;
    Ok(())
}

fn a_batch_needs_a_choice() -> Fallible {
    let stream = &stream()?;
    let memory = DeviceBuffer::<u8>::zeroed(stream, 12)?;
    let batch = Tensor::new(memory.view(), Axes::Nhw, &[2, 2, 3])?;
    assert_refused(batch.image(2), &["image 2", "[2]"]);
    assert_refused(batch.image(1)?.image(1), &["image 1", "[1]"]);
    assert_refused(
        tensor_to_image(stream, batch, &mut [0u8; 6], &ToImageOptions::new()),
        &["2 images", "`image`"],
    );
    Ok(())
}

fn sizes_channels_and_options_are_checked() -> Fallible {
    let stream = &stream()?;
    let map = ColorMap::new(stream, &[[0; 4]])?;
    assert_refused(ColorMap::new(stream, &[]), &["0 colours"]);
    let mut memory = DeviceBuffer::<f32>::zeroed(stream, 18)?;
    let mut image = CudaArray2D::<[u8; 4]>::zeroed(stream, [3, 2])?;
    assert_queues_nothing(|| {
        let plain = ToImageOptions::new();
        let colors = Tensor::new(memory.view(), Axes::Chw, &[3, 2, 3])?;
        let upended = Tensor::new(memory.view(), Axes::Chw, &[3, 3, 2])?;
        let grey = Tensor::new(memory.view().slice(..6)?, Axes::Hw, &[2, 3])?;
        let mut show = |tensor, options| tensor_to_image(stream, tensor, &mut image, &options);
        assert_refused(show(upended, plain), &["size [2, 3]", "target [3, 2]"]);
        assert_refused(
            show(colors, plain.with_color_map(&map)),
            &["1 channel", "has 3"],
        );
        assert_refused(
            show(colors, plain.with_scale_and_bias([1.0; 4], [0.0; 4])),
            &["4 channels", "has 3"],
        );
        assert_refused(
            show(grey, plain.with_scale_and_bias([1.0], [f32::NAN])),
            &["bias", "NaN"],
        );
        assert_refused(
            show(grey, plain.with_range(0.0, f32::INFINITY)),
            &["0 to inf"],
        );
        assert_refused(
            tensor_to_image(stream, colors, &mut [0u8; 6], &plain),
            &["1 channel", "tensor 3"],
        );
        assert_refused(
            tensor_to_image(stream, grey, &mut [0u8; 6], &plain.with_color_map(&map)),
            &["map gives 4"],
        );
        assert_refused(
            tensor_to_image(stream, grey, &mut [0u8; 7], &plain),
            &["[3, 2]", "[7]"],
        );

        let plain = ToTensorOptions::new();
        let mut read = |shape: &[usize], options| {
            let tensor = TensorMut::new(memory.view_mut(), Axes::Chw, shape)?;
            image_to_tensor(stream, &image, tensor, &options)
        };
        assert_refused(read(&[3, 3, 2], plain), &["size [3, 2]", "target [2, 3]"]);
        assert_refused(
            read(&[3, 2, 3], plain.with_normalization([0.5], [0.0])),
            &["deviation is 0"],
        );
        assert_refused(
            read(&[3, 2, 3], plain.with_linear_depth(1.0, 9.0)),
            &["1 channel", "has 4"],
        );
        for [near, far] in [[0.0, 9.0], [1.0, f32::NAN], [f32::INFINITY; 2]] {
            let tensor = TensorMut::new(memory.view_mut(), Axes::Hw, &[3, 6])?;
            let read = image_to_tensor(
                stream,
                [0f32; 18],
                tensor,
                &plain.with_linear_depth(near, far),
            );
            assert_refused(read, &[&format!("{near} and {far}")]);
        }
        Ok(())
    })
}

fn planes_are_checked() -> Fallible {
    let stream = &stream()?;
    let y = PitchedBuffer::<u8, 2>::zeroed(stream, [5, 3])?;
    let rounded_down = PitchedBuffer::<[u8; 2], 2>::zeroed(stream, [2, 1])?;
    assert_queues_nothing(|| {
        assert_refused(
            YuvFrame::nv12(&y, &rounded_down),
            &["[2, 1]", "[5, 3]", "needs [3, 2]"],
        );
        assert_refused(YuvFrame::yuv444(&y, &y, &[0; 6]), &["[6]", "needs [5, 3]"]);
        assert_refused(
            YuvFrame::nv12(&[0; 4], &[[0; 2]]),
            &["luma", "[4]", "reshape"],
        );
        let frame = YuvFrame::yuv444(&y, &y, &y)?;
        assert_refused(
            yuv_to_image(stream, frame, &mut [[0u8; 4]; 16], &VIDEO),
            &["[5, 3]", "[16]"],
        );
        assert_refused(
            yuv_to_image(stream, frame, &mut [0u8; 15], &VIDEO),
            &["1 channel"],
        );
        Ok(())
    })
}

fn another_context_and_a_capture_are_refused() -> Fallible {
    let stream = &stream()?;
    let image = CudaArray2D::<[u8; 4]>::zeroed(stream, [2, 2])?;
    let mut y = PitchedBuffer::<u8, 2>::zeroed(stream, [2, 2])?;
    let mut uv = DeviceBuffer::<[u8; 2]>::zeroed(stream, 1)?;
    let foreign = Foreign::new();
    // SAFETY: `foreign` outlives all that is made of it.
    let other = unsafe { foreign.lend()? };
    let mut foreign_uv = CudaArray2D::<[u8; 2]>::zeroed(&other, [1, 1])?;
    assert_queues_nothing(|| {
        let frame = YuvFrameMut::nv12(&mut y, &mut foreign_uv)?;
        assert_fails!(
            image_to_yuv(stream, &image, frame, &VIDEO),
            Error::WrongContext { .. }
        );
        let frame = YuvFrameMut::nv12(&mut y, &mut uv)?;
        let captured = while_capturing(stream, || image_to_yuv(stream, &image, frame, &VIDEO));
        assert_fails!(captured, Error::Capturing { .. });
        Ok(())
    })
}

fn empty_images_convert() -> Fallible {
    let stream = &stream()?;
    let mut memory = DeviceBuffer::<u8>::zeroed(stream, 0)?;
    let mut image = CudaArray2D::<[u8; 4]>::zeroed(stream, [0, 5])?;
    assert_queues_nothing(|| {
        let tensor = Tensor::new(memory.view(), Axes::Chw, &[3, 5, 0])?;
        tensor_to_image(
            stream,
            tensor,
            &mut image,
            &ToImageOptions::new().with_auto_range().with_flip(),
        )?;
        let tensor = TensorMut::new(memory.view_mut(), Axes::Hwc, &[5, 0, 3])?;
        image_to_tensor(stream, &image, tensor, &ToTensorOptions::new())?;
        let y = memory.view().reshape([0, 5])?;
        yuv_to_image(
            stream,
            YuvFrame::yuv420(&y, &memory, &memory)?,
            &mut image,
            &VIDEO,
        )
    })
}
