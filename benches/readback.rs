//! Measures how long `read_framebuffer` takes to bring 1080p depth of each format to CUDA as
//! floats. Every value is verified.

use cuda_interop::{Access, Attachment, GlInterop, GraphicsResource, Region, Result, Stream, kind};
use std::time::Instant;
use support::bench::{BenchArgs, Bound, TargetTable, median};
use support::context::{Api, HiddenContext};
use support::{Fallible, gl_util};

const SIZE: [usize; 2] = [1920, 1080];
const LEN: usize = SIZE[0] * SIZE[1];
const RUNS: usize = 15;
const FRAMES_PER_RUN: usize = 10;
/// The target for each format's time, divided by that of the first, which needs no conversion.
const TARGET: Bound = Bound::AtMost(1.5);

/// The name and the constant of each internal format.
const FORMATS: [(&str, u32); 5] = [
    ("DEPTH_COMPONENT32F", gl::DEPTH_COMPONENT32F),
    ("DEPTH_COMPONENT24", gl::DEPTH_COMPONENT24),
    ("DEPTH24_STENCIL8", gl::DEPTH24_STENCIL8),
    ("DEPTH32F_STENCIL8", gl::DEPTH32F_STENCIL8),
    ("DEPTH_COMPONENT16", gl::DEPTH_COMPONENT16),
];

/// A framebuffer with depth of one format, and what has been measured of it.
struct Case {
    name: &'static str,
    framebuffer: u32,
    depths: GraphicsResource<kind::Buffer<f32>>,
    times_ms: Vec<f64>,
    /// The values that differ from those of a `glReadPixels` into host memory.
    wrong: usize,
}

impl Case {
    /// Makes the framebuffer, and verifies one read of it, which is the warm-up too.
    fn new(gl: &GlInterop, stream: &Stream, name: &'static str, format: u32) -> Fallible<Self> {
        let buffer = gl_util::buffer_for::<f32>(LEN);
        let mut case = Self {
            name,
            framebuffer: random_depths(format),
            depths: gl.register_buffer(buffer, Access::ReadOnly)?,
            times_ms: Vec::new(),
            wrong: 0,
        };
        let expected = read_on_host();
        case.frame(gl, stream)?;
        let seen = case.depths.map(stream)?.view().to_vec(stream)?;
        case.wrong = (0..LEN).filter(|&i| seen[i] != expected[i]).count();
        gl_util::check_error()?;
        Ok(case)
    }

    /// Reads the depth, and waits until a kernel could have used it.
    fn frame(&mut self, gl: &GlInterop, stream: &Stream) -> Result<()> {
        let whole = Region::new([0, 0], SIZE);
        gl.read_framebuffer(self.framebuffer, Attachment::Depth, whole, &mut self.depths)?;
        self.depths.map(stream)?.unmap()?;
        stream.synchronize()
    }

    fn time(&mut self, gl: &GlInterop, stream: &Stream) -> Result<()> {
        let start = Instant::now();
        for _ in 0..FRAMES_PER_RUN {
            self.frame(gl, stream)?;
        }
        let total_ms = start.elapsed().as_secs_f64() * 1e3;
        self.times_ms.push(total_ms / FRAMES_PER_RUN as f64);
        Ok(())
    }

    fn median_ms(&self) -> f64 {
        median(self.times_ms.clone())
    }
}

/// Makes a framebuffer with random depths in `format`, and leaves it bound.
fn random_depths(format: u32) -> u32 {
    let mut random = fastrand::Rng::with_seed(1);
    let words = Vec::from_iter((0..LEN).map(|_| random.u32(..)));
    let (layout, scalar) = match format {
        gl::DEPTH24_STENCIL8 | gl::DEPTH32F_STENCIL8 => (gl::DEPTH_STENCIL, gl::UNSIGNED_INT_24_8),
        _ => (gl::DEPTH_COMPONENT, gl::UNSIGNED_INT),
    };
    let [width, height] = SIZE.map(|length| length as i32);
    let target = gl::TEXTURE_2D;
    let pixels = words.as_ptr().cast();
    let mut texture = 0;
    let mut framebuffer = 0;
    // SAFETY: there is room for each name, and `words` has one for each texel.
    unsafe {
        gl::GenTextures(1, &mut texture);
        gl::BindTexture(target, texture);
        gl::TexImage2D(
            target,
            0,
            format as i32,
            width,
            height,
            0,
            layout,
            scalar,
            pixels,
        );
        gl::GenFramebuffers(1, &mut framebuffer);
        gl::BindFramebuffer(gl::FRAMEBUFFER, framebuffer);
        gl::FramebufferTexture2D(gl::FRAMEBUFFER, gl::DEPTH_ATTACHMENT, target, texture, 0);
    }
    framebuffer
}

/// The depths of the bound framebuffer, as GL converts them on the host.
fn read_on_host() -> Vec<f32> {
    let mut depths = vec![0.0; LEN];
    let [width, height] = SIZE.map(|length| length as i32);
    let pixels = depths.as_mut_ptr().cast();
    // SAFETY: `depths` has a float for each pixel.
    unsafe { gl::ReadPixels(0, 0, width, height, gl::DEPTH_COMPONENT, gl::FLOAT, pixels) };
    depths
}

/// Prints each target, and fails if a value was wrong.
fn judge(cases: &[Case]) -> Fallible {
    let mut table = TargetTable::start();
    let plain = &cases[0];
    for case in &cases[1..] {
        let measure = format!("{} / {}", case.name, plain.name);
        table.ratio(&measure, TARGET, case.median_ms() / plain.median_ms());
    }
    table.must_be_zero("wrong depths", cases.iter().map(|case| case.wrong).sum());
    table.finish()
}

fn main() -> std::process::ExitCode {
    support::logger::init();
    support::exit_code(run())
}

fn run() -> Fallible {
    let args: BenchArgs = support::cli::parse();
    let context = HiddenContext::new(Api::Gl)?;
    let gl = &context.interop()?;
    let stream = &gl.cuda().new_stream()?;
    let new_case = |&(name, format)| Case::new(gl, stream, name, format);
    let mut cases = FORMATS.iter().map(new_case).collect::<Fallible<Vec<_>>>()?;
    for _ in 0..RUNS {
        for case in &mut cases {
            case.time(gl, stream)?;
        }
    }

    let device = gl.cuda().device().name()?;
    eprintln!("{device}. Medians of {RUNS} interleaved runs.\n");
    eprintln!("format                frame_ms    wrong");
    let mut csv = String::from("format,frame_ms,wrong\n");
    for case in &cases {
        let Case { name, wrong, .. } = case;
        let frame_ms = case.median_ms();
        eprintln!("{name:<20} {frame_ms:>9.3} {wrong:>8}");
        csv += &format!("{name},{frame_ms:.3},{wrong}\n");
    }
    args.write_csv(&csv)?;
    judge(&cases)
}
