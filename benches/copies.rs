//! Measures what a vertical flip adds to the GPU time of copying a 4K RGBA8 image. Every kind of
//! copy is verified.

use std::fmt::Write;

use cuda_interop::{
    Access, ArrayViewMut, CopySource, CudaArray2D, DeviceBuffer, DeviceViewMut, Flipped, GlTarget,
    ImageUse, PitchedBuffer, Result, Stream,
};
use support::context::{Api, HiddenContext};
use support::bench::CsvTarget;
use support::{Fallible, gl_util};

type Pixel = [u8; 4];

const SIZE: [usize; 2] = [3840, 2160];
const RUNS: usize = 15;
const COPIES_PER_RUN: usize = 40;
const MOST_RATIO: f64 = 2.0;

/// What the crate's writable views have in common.
trait Target {
    fn write(&mut self, stream: &Stream, source: impl CopySource<Pixel>) -> Result<()>;
    fn read(&self, stream: &Stream) -> Result<Vec<Pixel>>;
}

macro_rules! targets {
    ($($view:ident),*) => {$(
        impl Target for $view<'_, Pixel, 2> {
            fn write(&mut self, stream: &Stream, source: impl CopySource<Pixel>) -> Result<()> {
                self.copy_from(stream, source)
            }

            fn read(&self, stream: &Stream) -> Result<Vec<Pixel>> {
                self.to_vec(stream)
            }
        }
    )*};
}
targets!(DeviceViewMut, ArrayViewMut);

struct Bench {
    stream: Stream,
    /// What every source holds. No two pixels are equal, and none is zero.
    image: Vec<Pixel>,
    flipped: Vec<Pixel>,
    csv: String,
    wrong: usize,
}

impl Bench {
    fn new(stream: &Stream) -> Self {
        let image: Vec<Pixel> = (1..=(SIZE[0] * SIZE[1]) as u32)
            .map(u32::to_le_bytes)
            .collect();
        let flipped = image.rchunks(SIZE[0]).flatten().copied().collect();
        Self {
            stream: stream.clone(),
            image,
            flipped,
            csv: "copy,plain_us,flipped_us,wrong\n".into(),
            wrong: 0,
        }
    }

    fn compare(
        &mut self,
        name: &str,
        source: impl CopySource<Pixel> + Copy,
        mut target: impl Target,
    ) -> Fallible {
        // Also the warm-up. Each result differs from what the target held before, which is zero or
        // flipped.
        self.time(&mut target, source)?;
        let mut wrong = differences(&target.read(&self.stream)?, &self.image);
        self.time(&mut target, Flipped(source))?;
        wrong += differences(&target.read(&self.stream)?, &self.flipped);

        let (mut plain, mut flipped) = (Vec::new(), Vec::new());
        for _ in 0..RUNS {
            plain.push(self.time(&mut target, source)?);
            flipped.push(self.time(&mut target, Flipped(source))?);
        }
        let (plain, flipped) = (median(plain), median(flipped));
        let ratio = flipped / plain;
        let verdict = if wrong == 0 && ratio <= MOST_RATIO {
            "met"
        } else {
            "MISSED"
        };
        eprintln!("{name:<28} {plain:>9.1} {flipped:>11.1} {wrong:>8} {ratio:>6.2}  {verdict}");
        self.wrong += wrong;
        Ok(writeln!(
            self.csv,
            "{name},{plain:.2},{flipped:.2},{wrong}"
        )?)
    }

    /// Microseconds on the GPU for one copy.
    fn time(&self, target: &mut impl Target, source: impl CopySource<Pixel>) -> Result<f64> {
        // Untimed, so that the clock does not start on an idle GPU.
        target.write(&self.stream, &source)?;
        let start = self.stream.record_event()?;
        for _ in 0..COPIES_PER_RUN {
            target.write(&self.stream, &source)?;
        }
        let end = self.stream.record_event()?;
        end.synchronize()?;
        Ok(end.elapsed_since(&start)?.as_secs_f64() * 1e6 / COPIES_PER_RUN as f64)
    }
}

fn differences(found: &[Pixel], expected: &[Pixel]) -> usize {
    expected.len()
        - found
            .iter()
            .zip(expected)
            .filter(|(found, expected)| found == expected)
            .count()
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

fn main() -> std::process::ExitCode {
    support::logger::init();
    support::exit_code(run())
}

fn run() -> Fallible {
    let Some(output) = CsvTarget::from_env("copies")? else {
        return Ok(());
    };
    let context = HiddenContext::new(Api::Gl)?;
    let gl = context.interop()?;
    let stream = &gl.cuda().new_stream()?;
    let mut bench = Bench::new(stream);
    eprintln!(
        "{}. Medians of {RUNS} interleaved runs; flipped / plain at most {MOST_RATIO}.\n",
        gl.cuda().device().name()?
    );
    eprintln!("copy                          plain_us  flipped_us    wrong  ratio");

    let linear = DeviceBuffer::from_slice(stream, &bench.image)?;
    let linear = linear.view().reshape(SIZE)?;
    let pitched = PitchedBuffer::from_slice(stream, SIZE, &bench.image)?;
    let array = CudaArray2D::from_slice(stream, SIZE, &bench.image)?;
    let new_linear = || DeviceBuffer::<Pixel>::zeroed(stream, linear.len());
    let new_array = || CudaArray2D::<Pixel>::zeroed(stream, SIZE);

    bench.compare(
        "linear->linear",
        linear,
        new_linear()?.view_mut().reshape(SIZE)?,
    )?;
    bench.compare(
        "pitched->pitched",
        &pitched,
        PitchedBuffer::zeroed(stream, SIZE)?.view_mut(),
    )?;
    bench.compare(
        "array->linear",
        &array,
        new_linear()?.view_mut().reshape(SIZE)?,
    )?;
    bench.compare("linear->array", linear, new_array()?.view_mut())?;
    bench.compare("array->array", &array, new_array()?.view_mut())?;
    for (name, uses) in [
        ("texture", ImageUse::empty()),
        ("surface-texture", ImageUse::SURFACE),
    ] {
        let texture = gl_util::rgba8_texture(SIZE);
        let mut texture =
            gl.register_image::<Pixel>(GlTarget::Texture2D, texture, Access::ReadWrite, uses)?;
        let mut mapped = texture.map(stream)?;
        mapped.array_mut::<2>()?.copy_from(stream, linear)?;
        bench.compare(
            &format!("{name}->linear"),
            mapped.array::<2>()?,
            new_linear()?.view_mut().reshape(SIZE)?,
        )?;
        mapped.array_mut::<2>()?.copy_from(stream, &bench.flipped)?;
        bench.compare(&format!("linear->{name}"), linear, mapped.array_mut::<2>()?)?;
        mapped.unmap()?;
    }

    output.write(&bench.csv)?;
    // A missed ratio is no failure, since it depends on the machine and its load.
    if bench.wrong > 0 {
        Err(format!("wrong pixels: {}", bench.wrong).into())
    } else {
        Ok(())
    }
}
