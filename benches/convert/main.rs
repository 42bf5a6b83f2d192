//! Measures the GPU time of conversions at 3840 x 2160, beside a plain copy of as many bytes, NPP and
//! the driver. Every result is verified.

#[allow(dead_code, reason = "it has more counts than this benchmark needs")]
#[path = "../frames/counters.rs"]
mod counters;
mod peers;
mod pictures;
mod timing;

use cuda_interop::convert::*;
use cuda_interop::{Access, ArrayViewMut, DeviceBuffer, GlTarget, ImageUse, Stream};
use half::f16;
use pictures::{HEIGHT, LEN, Nv12, SIZE, WIDTH, count_wrong, noise};
use support::bench::{BenchArgs, Bound};
use support::context::{Api, HiddenContext};
use support::{Fallible, gl_util};
use timing::Bench;

type Texture<'a> = ArrayViewMut<'a, [u8; 4], 2>;

const CHW: &[usize] = &[3, HEIGHT, WIDTH];
const VIDEO: YuvOptions = YuvOptions::new(YuvMatrix::Bt709, YuvRange::Limited);

/// The case, the two ways whose ratio has a target, and that target.
const TARGETS: [(&str, [&str; 2], Bound); 5] = [
    ("chw-f32-to-rgba8", ["convert", "copy"], Bound::AtMost(1.5)),
    ("rgba8-to-chw-f16", ["convert", "copy"], Bound::AtMost(1.5)),
    ("nv12-to-rgba8", ["convert", "copy"], Bound::AtMost(1.5)),
    ("nv12-to-rgb8", ["convert", "npp"], Bound::AtMost(1.0)),
    (
        "linear-to-surface",
        ["driver", "convert"],
        Bound::AtLeast(2.5),
    ),
];

/// Times a conversion beside a device copy that reads and writes `bytes` in all. Its row is left for
/// the caller to verify.
fn beside_a_copy(
    bench: &mut Bench,
    case: &'static str,
    bytes: usize,
    mut convert: impl FnMut() -> cuda_interop::Result<()>,
) -> Fallible {
    let stream = &bench.stream.clone();
    let data = noise(bytes / 2);
    let source = DeviceBuffer::from_slice(stream, &data)?;
    let mut target = DeviceBuffer::zeroed(stream, data.len())?;
    bench.time(case, &["convert", "copy"], |way| match way {
        "convert" => Ok(convert()?),
        _ => Ok(target.copy_from(stream, &source)?),
    })?;
    bench.verify(case, "copy", count_wrong(&target.to_vec(stream)?, &data, 0));
    Ok(())
}

fn tensor_to_texture(bench: &mut Bench, stream: &Stream, texture: &mut Texture<'_>) -> Fallible {
    const CASE: &str = "chw-f32-to-rgba8";
    let levels = noise(3 * LEN);
    let numbers = Vec::from_iter(levels.iter().map(|&it| f32::from(it) / 255.0));
    let numbers = DeviceBuffer::from_slice(stream, &numbers)?;
    beside_a_copy(bench, CASE, LEN * (12 + 4), || {
        let tensor = Tensor::new(numbers.view(), Axes::Chw, CHW)?;
        tensor_to_image(stream, tensor, texture, &ToImageOptions::new().with_flip())
    })?;
    let bottom_first = (0..HEIGHT).rev().flat_map(|y| y * WIDTH..(y + 1) * WIDTH);
    let pixel = |at: usize| [levels[at], levels[LEN + at], levels[2 * LEN + at], 255];
    let expected = Vec::from_iter(bottom_first.flat_map(pixel));
    let wrong = count_wrong(texture.to_vec(stream)?.as_flattened(), &expected, 0);
    bench.verify(CASE, "convert", wrong);
    Ok(())
}

fn texture_to_tensor(bench: &mut Bench, stream: &Stream, texture: &mut Texture<'_>) -> Fallible {
    const CASE: &str = "rgba8-to-chw-f16";
    const MEAN: [f32; 3] = [0.485, 0.456, 0.406];
    const DEVIATION: [f32; 3] = [0.229, 0.224, 0.225];
    let levels = noise(4 * LEN);
    texture.copy_from(stream, levels.as_chunks().0)?;
    let mut numbers = DeviceBuffer::<f16>::zeroed(stream, 3 * LEN)?;
    beside_a_copy(bench, CASE, LEN * (4 + 6), || {
        let tensor = TensorMut::new(numbers.view_mut(), Axes::Chw, CHW)?;
        let options = ToTensorOptions::new().with_normalization(MEAN, DEVIATION);
        image_to_tensor(stream, texture.view(), tensor, &options)
    })?;
    let is_right = |(at, number): &(usize, f16)| {
        let channel = at / LEN;
        let color = f32::from(levels[at % LEN * 4 + channel]) / 255.0;
        let expected = (color - MEAN[channel]) / DEVIATION[channel];
        (number.to_f32() - expected).abs() <= expected.abs() / 1024.0 + 1e-6
    };
    let right = numbers
        .to_vec(stream)?
        .into_iter()
        .enumerate()
        .filter(is_right);
    bench.verify(CASE, "convert", 3 * LEN - right.count());
    Ok(())
}

fn frame_to_texture(
    bench: &mut Bench,
    stream: &Stream,
    frame: &Nv12,
    texture: &mut Texture<'_>,
) -> Fallible {
    const CASE: &str = "nv12-to-rgba8";
    beside_a_copy(bench, CASE, LEN * 3 / 2 + LEN * 4, || {
        yuv_to_image(
            stream,
            YuvFrame::nv12(&frame.y, &frame.uv)?,
            texture,
            &VIDEO,
        )
    })?;
    let expected = Vec::from_iter(
        frame
            .rgb
            .iter()
            .flat_map(|&[red, green, blue]| [red, green, blue, 255]),
    );
    let wrong = count_wrong(texture.to_vec(stream)?.as_flattened(), &expected, 1);
    bench.verify(CASE, "convert", wrong);
    Ok(())
}

fn frame_to_linear(bench: &mut Bench, stream: &Stream, frame: &Nv12) -> Fallible {
    const CASE: &str = "nv12-to-rgb8";
    let npp = peers::Npp::load(stream)?;
    let ways: &[_] = if npp.is_some() {
        &["convert", "npp"]
    } else {
        &["convert"]
    };
    let mut ours = DeviceBuffer::<[u8; 3]>::zeroed(stream, LEN)?;
    let mut theirs = DeviceBuffer::<[u8; 3]>::zeroed(stream, LEN)?;
    bench.time(CASE, ways, |way| match &npp {
        Some(npp) if way == "npp" => npp.convert(frame, &mut theirs),
        _ => Ok(yuv_to_image(
            stream,
            YuvFrame::nv12(&frame.y, &frame.uv)?,
            &mut ours,
            &VIDEO,
        )?),
    })?;
    // NPP repeats each chroma sample, and truncates.
    for (way, (image, tolerance)) in ways.iter().zip([(ours, 1), (theirs, 3)]) {
        let image = image.to_vec(stream)?;
        let wrong = count_wrong(image.as_flattened(), frame.rgb.as_flattened(), tolerance);
        bench.verify(CASE, way, wrong);
    }
    Ok(())
}

fn linear_to_texture(bench: &mut Bench, stream: &Stream, texture: &mut Texture<'_>) -> Fallible {
    const CASE: &str = "linear-to-surface";
    const WAYS: [&str; 2] = ["convert", "driver"];
    let levels = noise(4 * LEN);
    let source = DeviceBuffer::from_slice(stream, levels.as_chunks().0)?;
    let copy = |texture: &mut Texture<'_>, way: &str| match way {
        "convert" => Ok(texture.copy_from(stream, &source)?),
        _ => peers::driver_copy(stream, texture, &source),
    };
    bench.time(CASE, &WAYS, |way| copy(texture, way))?;
    for way in WAYS {
        texture.fill(stream, [0; 4])?;
        copy(texture, way)?;
        let wrong = count_wrong(texture.to_vec(stream)?.as_flattened(), &levels, 0);
        bench.verify(CASE, way, wrong);
    }
    Ok(())
}

fn main() -> std::process::ExitCode {
    counters::install_logger();
    support::exit_code(run())
}

fn run() -> Fallible {
    let args: BenchArgs = support::cli::parse();
    let context = HiddenContext::new(Api::Gl)?;
    let gl = context.interop()?;
    let stream = &gl.cuda().new_stream()?;
    let bench = &mut Bench::new(stream)?;
    let frame = &Nv12::new(stream)?;
    let name = gl_util::rgba8_texture(SIZE);
    let mut resource = gl.register_image(
        GlTarget::Texture2D,
        name,
        Access::ReadWrite,
        ImageUse::SURFACE,
    )?;

    let mut mapped = resource.map(stream)?;
    let texture = &mut mapped.array_mut::<2>()?;
    tensor_to_texture(bench, stream, texture)?;
    texture_to_tensor(bench, stream, texture)?;
    frame_to_texture(bench, stream, frame, texture)?;
    frame_to_linear(bench, stream, frame)?;
    linear_to_texture(bench, stream, texture)?;
    mapped.unmap()?;

    args.write_csv(&bench.csv())?;
    bench.judge(&TARGETS)
}
