//! From FFmpeg's CUDA frames to images. Copy this file into your program.

use cuda_interop::convert::{YuvFrame, YuvMatrix, YuvOptions, YuvRange, yuv_to_image};
use cuda_interop::{ArrayViewMut, DeviceView, PitchLayout, Result, Stream, Texel};
use ffmpeg_next::color::{Range, Space};
use ffmpeg_next::format::Pixel;
use ffmpeg_next::{ffi, frame};
use std::error::Error;

/// What the frame says of its colours. Where it says nothing, this guesses as players do.
pub fn options_of(frame: &frame::Video) -> YuvOptions {
    let matrix = match frame.color_space() {
        Space::BT470BG | Space::SMPTE170M => YuvMatrix::Bt601,
        Space::BT2020NCL => YuvMatrix::Bt2020,
        Space::Unspecified if frame.height() <= 576 => YuvMatrix::Bt601,
        _ => YuvMatrix::Bt709,
    };
    let range = match frame.color_range() {
        Range::JPEG => YuvRange::Full,
        _ => YuvRange::Limited,
    };
    YuvOptions::new(matrix, range)
}

/// Queues the conversion of a decoded frame to an image of its size.
///
/// # Safety
/// `stream` is that of the CUDA device with which the frame was decoded. The caller keeps the frame
/// until the work that this queues has ended.
pub unsafe fn show(
    stream: &Stream,
    frame: &frame::Video,
    image: &mut ArrayViewMut<'_, [u8; 4], 2>,
    options: &YuvOptions,
) -> Result<(), Box<dyn Error + Send + Sync>> {
    if frame.format() != Pixel::CUDA {
        return Err("NVDEC cannot decode this video, so FFmpeg has done it on the host".into());
    }
    // SAFETY: a CUDA frame has a frames context. That tells the types of its planes, and the caller
    // vouches for the stream.
    unsafe {
        let frames = (*(*frame.as_ptr()).hw_frames_ctx).data;
        match Pixel::from((*frames.cast::<ffi::AVHWFramesContext>()).sw_format) {
            Pixel::NV12 => with_planes(stream, frame, |y, uv| {
                yuv_to_image(stream, YuvFrame::nv12(&y, &uv)?, image, options)
            })?,
            Pixel::P010LE => with_planes(stream, frame, |y, uv| {
                yuv_to_image(stream, YuvFrame::p010(&y, &uv)?, image, options)
            })?,
            other => return Err(format!("this example does not show {other:?}").into()),
        }
    }
    Ok(())
}

/// Lends the two planes of a frame in 4:2:0 to `body`.
///
/// # Safety
/// As for [`show`], and it is a CUDA frame whose planes hold these types.
unsafe fn with_planes<Y: Texel, Uv: Texel>(
    stream: &Stream,
    frame: &frame::Video,
    body: impl FnOnce(DeviceView<'_, Y, 2>, DeviceView<'_, Uv, 2>) -> Result<()>,
) -> Result<()> {
    let size = [frame.width(), frame.height()].map(|edge| edge as usize);
    let half = size.map(|edge| edge.div_ceil(2));
    let luma = PitchLayout::new(size, [size_of::<Y>(), frame.stride(0)])?;
    let chroma = PitchLayout::new(half, [size_of::<Uv>(), frame.stride(1)])?;
    // SAFETY: the frame's pointers are device addresses, and the caller vouches for the rest.
    unsafe {
        let [y, uv, ..] = (*frame.as_ptr()).data.map(|plane| plane as u64);
        DeviceView::with_raw_layout(stream, y, luma, |y| {
            DeviceView::with_raw_layout(stream, uv, chroma, |uv| body(y, uv))
        })
    }
}
