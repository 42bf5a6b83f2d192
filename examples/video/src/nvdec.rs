//! Has FFmpeg decode a file with NVDEC, into frames in its own CUDA context.

use cuda_interop::{Context, Stream};
use ffmpeg_next::{self as ffmpeg, codec, ffi, format, frame, media};
use std::path::Path;
use std::ptr::{null, null_mut};
use support::Fallible;

/// FFmpeg's CUDA device. It is never released, so its context outlives all that is made in it.
pub struct CudaDevice {
    raw: *mut ffi::AVBufferRef,
    /// The stream on which FFmpeg writes and reuses its frames.
    pub stream: Stream,
}

impl CudaDevice {
    pub fn new() -> Fallible<Self> {
        let kind = ffi::AVHWDeviceType::AV_HWDEVICE_TYPE_CUDA;
        let mut raw = null_mut();
        // SAFETY: the pointer is to a live variable, and the others are optional.
        let status = unsafe { ffi::av_hwdevice_ctx_create(&mut raw, kind, null(), null_mut(), 0) };
        if status < 0 {
            let error = ffmpeg::Error::from(status);
            return Err(format!("FFmpeg cannot start CUDA: {error}").into());
        }
        // SAFETY: these are the types behind a CUDA device, which lives on with its two handles.
        let stream = unsafe {
            let device = &*(*raw).data.cast::<ffi::AVHWDeviceContext>();
            let cuda = &*device.hwctx.cast::<ffi::AVCUDADeviceContext>();
            let context = Context::borrow_raw(cuda.cuda_ctx.cast())?;
            Stream::borrow_raw(&context, cuda.stream.cast())?
        };
        Ok(Self { raw, stream })
    }
}

/// A video that starts again at its end.
pub struct Clip {
    input: format::context::Input,
    /// The number of the video among the file's tracks.
    track: usize,
    decoder: codec::decoder::Video,
}

impl Clip {
    pub fn open(path: &Path, device: &CudaDevice) -> Fallible<Self> {
        let input = format::input(path)
            .map_err(|error| format!("cannot open {}: {error}", path.display()))?;
        let track = input
            .streams()
            .best(media::Type::Video)
            .ok_or("the file has no video")?;
        let mut context = codec::Context::from_parameters(track.parameters())?;
        // SAFETY: both are live, and the decoder releases the reference that it is given.
        unsafe { (*context.as_mut_ptr()).hw_device_ctx = ffi::av_buffer_ref(device.raw) };
        Ok(Self {
            track: track.index(),
            decoder: context.decoder().video()?,
            input,
        })
    }

    pub fn size(&self) -> [u32; 2] {
        [self.decoder.width(), self.decoder.height()]
    }

    pub fn next_frame(&mut self) -> Fallible<frame::Video> {
        if let Some(frame) = self.decode()? {
            return Ok(frame);
        }
        self.input.seek(0, ..)?;
        self.decoder.flush();
        Ok(self.decode()?.ok_or("the video has no frame")?)
    }

    /// Gives the next frame, unless the video has ended.
    fn decode(&mut self) -> Fallible<Option<frame::Video>> {
        let mut frame = frame::Video::empty();
        loop {
            match self.decoder.receive_frame(&mut frame) {
                Ok(()) => return Ok(Some(frame)),
                Err(ffmpeg::Error::Eof) => return Ok(None),
                Err(ffmpeg::Error::Other {
                    errno: ffmpeg::error::EAGAIN,
                }) => {}
                Err(error) => return Err(error.into()),
            }
            match self
                .input
                .packets()
                .find(|(track, _)| track.index() == self.track)
            {
                Some((_, packet)) => self.decoder.send_packet(&packet)?,
                None => self.decoder.send_eof()?,
            }
        }
    }
}
