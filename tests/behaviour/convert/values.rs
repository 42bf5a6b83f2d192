//! Values at the edges, which random tensors do not reach.

use crate::harness::prelude::*;
use cuda_interop::convert::*;

tests! {
    [Gpu]
        a_found_range_suits_any_numbers,
        a_range_is_found_anywhere_in_a_large_tensor,
        labels_get_exactly_their_colors,
        palettes_have_their_known_ends,
        integers_make_the_trip_unchanged,
        depth_may_be_reversed_and_infinite,
        a_stride_of_0_repeats_an_axis,
        pitched_planes_are_a_tensor,
        a_tensor_may_have_more_rows_than_a_grid;
}

const MAGENTA: [u8; 4] = [255, 0, 255, 255];

/// Shows `numbers` as one row.
fn show<T: Element>(numbers: &[T], options: &ToImageOptions<'_>) -> Result<Vec<[u8; 4]>> {
    let stream = stream()?;
    let memory = DeviceBuffer::from_slice(&stream, numbers)?;
    let tensor = Tensor::new(memory.view(), Axes::Hw, &[1, numbers.len()])?;
    let mut image = vec![[7; 4]; numbers.len()];
    tensor_to_image(&stream, tensor, &mut image, options)?;
    Ok(image)
}

fn grey(level: u8) -> [u8; 4] {
    [level, level, level, 255]
}

fn a_found_range_suits_any_numbers() -> Fallible {
    let auto = &ToImageOptions::new().with_auto_range();
    let tiny = f32::from_bits(1);
    for numbers in [
        [-5.0, -4.0, 0.0],
        [1e6, 1e6 + 0.25, 1e6 + 1.25],
        [f32::MIN, f32::MIN * 0.6, f32::MAX],
        [0.0, tiny, 5.0 * tiny],
    ] {
        assert_eq!(show(&numbers, auto)?, [0, 51, 255].map(grey), "{numbers:?}");
    }
    assert_eq!(show(&[3f32, 3.0], auto)?, [grey(0); 2]);
    assert_eq!(show(&[f32::NAN, f32::INFINITY], auto)?, [MAGENTA; 2]);
    let masked = [f32::NEG_INFINITY, 2.0, 4.0];
    assert_eq!(show(&masked, auto)?, [MAGENTA, grey(0), grey(255)]);
    Ok(())
}

fn a_range_is_found_anywhere_in_a_large_tensor() -> Fallible {
    let stream = stream()?;
    let [width, height] = [2051, 1703];
    let mut numbers = vec![1100u16; width * height];
    numbers[width * height - 1] = 1000;
    numbers[width * 900 + 1500] = 1500;
    let memory = DeviceBuffer::from_slice(&stream, &numbers)?;
    let tensor = Tensor::new(memory.view(), Axes::Hw, &[height, width])?;
    let mut image = vec![0u8; numbers.len()];
    tensor_to_image(
        &stream,
        tensor,
        &mut image,
        &ToImageOptions::new().with_auto_range(),
    )?;
    let expected = numbers
        .iter()
        .map(|&it| ((u32::from(it) - 1000) * 255 / 500) as u8);
    same_bits("the image", &image, &Vec::from_iter(expected))
}

fn labels_get_exactly_their_colors() -> Fallible {
    let mut rng = fastrand::Rng::with_seed(1);
    let colors = Vec::from_iter((0..1000).map(|_| rng.u32(..).to_ne_bytes()));
    let map = ColorMap::new(&stream()?, &colors)?;
    let options = ToImageOptions::new()
        .with_range(0.0, 999.0)
        .with_color_map(&map);
    same_bits(
        "the image",
        &show(&Vec::from_iter(0..1000u16), &options)?,
        &colors,
    )
}

fn palettes_have_their_known_ends() -> Fallible {
    for (palette, ends) in [
        (Palette::Viridis, [0x440154, 0xFDE725]),
        (Palette::Magma, [0x000004, 0xFCFDBF]),
        (Palette::Inferno, [0x000004, 0xFCFFA4]),
        (Palette::Plasma, [0x0D0887, 0xF0F921]),
        (Palette::Cividis, [0x002051, 0xFDE945]),
        (Palette::Turbo, [0x22171B, 0x900C00]),
        (Palette::RedBlue, [0x67001F, 0x042F60]),
    ] {
        let map = ColorMap::from_palette(&stream()?, palette)?;
        let image = show(&[0u8, 255], &ToImageOptions::new().with_color_map(&map))?;
        assert_eq!(
            image,
            ends.map(|rgb: u32| (rgb << 8 | 255).to_be_bytes()),
            "{palette:?}"
        );
    }
    Ok(())
}

fn integers_make_the_trip_unchanged() -> Fallible {
    let stream = &stream()?;
    let numbers = Vec::from_iter(0..=u16::MAX);
    let mut floats = DeviceBuffer::<f32>::zeroed(stream, numbers.len())?;
    let tensor = TensorMut::new(floats.view_mut(), Axes::Hw, &[256, 256])?;
    image_to_tensor(stream, &numbers, tensor, &ToTensorOptions::new())?;
    assert_eq!(floats.to_vec(stream)?.last(), Some(&1.0));
    let mut back = vec![0u16; numbers.len()];
    let tensor = Tensor::new(floats.view(), Axes::Hw, &[256, 256])?;
    tensor_to_image(stream, tensor, &mut back, &ToImageOptions::new())?;
    same_bits("the numbers", &back, &numbers)?;
    let bytes = Vec::from_iter(0..=u8::MAX);
    same_bits(
        "the bytes",
        &show(&bytes, &ToImageOptions::new())?,
        &Vec::from_iter((0..=255).map(grey)),
    )
}

fn depth_may_be_reversed_and_infinite() -> Fallible {
    let stream = &stream()?;
    let mut distances = DeviceBuffer::<f32>::zeroed(stream, 3)?;
    for ([at_zero, at_one], expected) in [
        ([1.0, 4.0], [1.0, 1.6, 4.0]),
        ([4.0, 1.0], [4.0, 1.6, 1.0]),
        ([f32::INFINITY, 0.25], [f32::INFINITY, 0.5, 0.25]),
        ([0.25, f32::INFINITY], [0.25, 0.5, f32::INFINITY]),
    ] {
        let tensor = TensorMut::new(distances.view_mut(), Axes::Hw, &[1, 3])?;
        let options = ToTensorOptions::new().with_linear_depth(at_zero, at_one);
        image_to_tensor(stream, [0f32, 0.5, 1.0], tensor, &options)?;
        assert_eq!(distances.to_vec(stream)?, expected);
    }
    Ok(())
}

fn a_stride_of_0_repeats_an_axis() -> Fallible {
    let stream = &stream()?;
    let color = DeviceBuffer::from_slice(stream, &[10u8, 20, 30])?;
    let tensor = Tensor::with_strides(color.view(), Axes::Chw, &[3, 2, 8], &[1, 0, 0])?;
    let mut image = [[0u8; 4]; 16];
    tensor_to_image(stream, tensor, &mut image, &ToImageOptions::new())?;
    same_bits("the image", &image, &[[10, 20, 30, 255]; 16])
}

fn pitched_planes_are_a_tensor() -> Fallible {
    let stream = &stream()?;
    let pixels = Vec::from_iter((0..10).map(|it| [it, 100 + it, 200 + it]));
    let mut planes = PitchedBuffer::<u8, 3>::zeroed(stream, [5, 2, 3])?;
    image_to_tensor(
        stream,
        &pixels,
        TensorMut::from_planes(planes.view_mut())?,
        &ToTensorOptions::new(),
    )?;
    let expected = Vec::from_iter((0..10).chain(100..110).chain(200..210));
    same_bits("the planes", &planes.to_vec(stream)?, &expected)?;
    let mut back = PitchedBuffer::<[u8; 3], 2>::zeroed(stream, [5, 2])?;
    tensor_to_image(
        stream,
        Tensor::from_planes(planes.view())?,
        &mut back,
        &ToImageOptions::new(),
    )?;
    same_bits("the image", &back.to_vec(stream)?, &pixels)?;
    back.fill(stream, [0; 3])?;
    image_to_tensor(
        stream,
        &pixels,
        TensorMut::from_pixels(&mut back)?,
        &ToTensorOptions::new(),
    )?;
    same_bits("the pixels", &back.to_vec(stream)?, &pixels)
}

fn a_tensor_may_have_more_rows_than_a_grid() -> Fallible {
    let stream = &stream()?;
    let mut numbers = Vec::from_iter((0..2_500_000).map(|it| (it % 251) as u8));
    let memory = DeviceBuffer::from_slice(stream, &numbers)?;
    let tensor = Tensor::new(memory.view(), Axes::Hw, &[numbers.len(), 1])?;
    let mut image = DeviceBuffer::<u8>::zeroed(stream, numbers.len())?;
    tensor_to_image(
        stream,
        tensor,
        &mut image,
        &ToImageOptions::new().with_flip(),
    )?;
    numbers.reverse();
    same_bits("the image", &image.to_vec(stream)?, &numbers)
}
