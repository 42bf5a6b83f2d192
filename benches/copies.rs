//! Measures what a vertical flip adds to the GPU time of copying a 4K RGBA8 image. Every kind of
//! copy is verified.

use cuda_interop::{
    Access, ArrayViewMut, CopySource, CudaArray2D, DeviceBuffer, DeviceViewMut, Flipped, GlTarget,
    ImageUse, PitchedBuffer, Result, Stream,
};
use support::bench::{BenchArgs, Bound, TargetTable, median};
use support::context::{Api, HiddenContext};
use support::{Fallible, gl_util};

type Pixel = [u8; 4];

const SIZE: [usize; 2] = [3840, 2160];
const RUNS: usize = 15;
const COPIES_PER_RUN: usize = 40;
/// The target for a flipped copy's time, divided by a plain one's.
const TARGET: Bound = Bound::AtMost(2.0);

/// What the library's writable views have in common, so that one function can time a copy to each.
trait Destination {
    fn write(&mut self, stream: &Stream, source: impl CopySource<Pixel>) -> Result<()>;
    fn read(&self, stream: &Stream) -> Result<Vec<Pixel>>;
}

macro_rules! destinations {
    ($($view:ident),*) => {$(
        impl Destination for $view<'_, Pixel, 2> {
            fn write(&mut self, stream: &Stream, source: impl CopySource<Pixel>) -> Result<()> {
                self.copy_from(stream, source)
            }

            fn read(&self, stream: &Stream) -> Result<Vec<Pixel>> {
                self.to_vec(stream)
            }
        }
    )*};
}
destinations!(DeviceViewMut, ArrayViewMut);

/// The result of one kind of copy.
struct Row {
    name: String,
    plain_us: f64,
    flipped_us: f64,
    /// The wrong pixels, in a plain and in a flipped copy together.
    wrong: usize,
}

/// The image that is copied, and the results so far.
struct Bench {
    stream: Stream,
    /// The pixels that every source holds. No two are equal, and none is zero.
    image: Vec<Pixel>,
    flipped: Vec<Pixel>,
    rows: Vec<Row>,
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
            rows: Vec::new(),
        }
    }

    /// Verifies and times a plain and a flipped copy from `source` to `destination`, and adds their
    /// row.
    fn compare(
        &mut self,
        name: &str,
        source: impl CopySource<Pixel> + Copy,
        mut destination: impl Destination,
    ) -> Fallible {
        // Verifying is the warm-up too. Each result differs from what the destination held before,
        // which is zero or the flipped image.
        self.time(&mut destination, source)?;
        let mut wrong = differences(&destination.read(&self.stream)?, &self.image);
        self.time(&mut destination, Flipped(source))?;
        wrong += differences(&destination.read(&self.stream)?, &self.flipped);

        let mut plain = Vec::new();
        let mut flipped = Vec::new();
        for _ in 0..RUNS {
            plain.push(self.time(&mut destination, source)?);
            flipped.push(self.time(&mut destination, Flipped(source))?);
        }
        let plain_us = median(plain);
        let flipped_us = median(flipped);
        eprintln!("{name:<28} {plain_us:>9.1} {flipped_us:>11.1} {wrong:>8}");
        self.rows.push(Row {
            name: name.to_owned(),
            plain_us,
            flipped_us,
            wrong,
        });
        Ok(())
    }

    /// The microseconds that one copy takes on the GPU.
    fn time(
        &self,
        destination: &mut impl Destination,
        source: impl CopySource<Pixel>,
    ) -> Result<f64> {
        // The first copy is not timed, so that the clock does not start on an idle GPU.
        destination.write(&self.stream, &source)?;
        let start = self.stream.record_event()?;
        for _ in 0..COPIES_PER_RUN {
            destination.write(&self.stream, &source)?;
        }
        let end = self.stream.record_event()?;
        end.synchronize()?;
        Ok(end.elapsed_since(&start)?.as_secs_f64() * 1e6 / COPIES_PER_RUN as f64)
    }
}

/// Counts the expected pixels that are wrong or missing.
fn differences(found: &[Pixel], expected: &[Pixel]) -> usize {
    let pairs = found.iter().zip(expected);
    let right = pairs.filter(|(found, expected)| found == expected).count();
    expected.len() - right
}

fn csv(rows: &[Row]) -> String {
    let mut table = String::from("copy,plain_us,flipped_us,wrong\n");
    for row in rows {
        table += &format!(
            "{},{:.2},{:.2},{}\n",
            row.name, row.plain_us, row.flipped_us, row.wrong
        );
    }
    table
}

/// Prints each target, and fails if a pixel was wrong.
fn judge(rows: &[Row]) -> Fallible {
    let mut table = TargetTable::start();
    for row in rows {
        let measure = format!("flipped / plain, {}", row.name);
        table.ratio(&measure, TARGET, row.flipped_us / row.plain_us);
    }
    table.must_be_zero("wrong pixels", rows.iter().map(|row| row.wrong).sum());
    table.finish()
}

fn main() -> std::process::ExitCode {
    support::logger::init();
    support::exit_code(run())
}

fn run() -> Fallible {
    let args: BenchArgs = support::cli::parse();
    let context = HiddenContext::new(Api::Gl)?;
    let gl = context.interop()?;
    let stream = &gl.cuda().new_stream()?;
    let mut bench = Bench::new(stream);
    eprintln!(
        "{}. Medians of {RUNS} interleaved runs.\n",
        gl.cuda().device().name()?
    );
    eprintln!("copy                          plain_us  flipped_us    wrong");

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

    args.write_csv(&csv(&bench.rows))?;
    judge(&bench.rows)
}
