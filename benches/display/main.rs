//! Measures the frame rate of a 60 Hz display that shows a worker's frames, each of which takes
//! 50 ms. Every frame that is shown is verified.

mod worker;

use std::thread;
use std::time::{Duration, Instant};

use ash::vk;
use cuda_interop::{
    BufferSpec, Frame, FrameConsumer, FrameProducer, GlObject, GlOptions, Staging, Transport,
    VulkanObject, WgpuObject, kind,
};
use support::bench::{BenchArgs, Bound, TargetTable};
use support::context::{Api, HiddenContext};
use support::vulkan::Vulkan;
use support::wgpu::Wgpu;
use support::{Fallible, gl_util};
use worker::Worker;

/// The words in a frame, as in a picture of 1080p.
const LEN: usize = 1920 * 1080;
const SPEC: BufferSpec<u32> = BufferSpec::new(LEN);
const LAST_WORD_OFFSET: u64 = 4 * (LEN as u64 - 1);
const REFRESH: Duration = Duration::from_nanos(1_000_000_000 / 60);
/// The number of refreshes that are timed.
const REFRESHES: u32 = 60;
const TARGET: Bound = Bound::AtLeast(59.0);

type Ring<G> = (FrameProducer<kind::Buffer<u32>>, FrameConsumer<G>);

/// How the display asks for a frame.
#[derive(Clone, Copy, PartialEq)]
enum Call {
    NewestFinished,
    /// This is for comparison, and has no target.
    Newest,
}

impl Call {
    fn name(self) -> &'static str {
        match self {
            Self::NewestFinished => "newest_finished",
            Self::Newest => "newest",
        }
    }

    fn frame<G>(
        self,
        consumer: &mut FrameConsumer<G>,
    ) -> cuda_interop::Result<Option<Frame<'_, G>>> {
        match self {
            Self::NewestFinished => consumer.newest_finished(),
            Self::Newest => consumer.newest(),
        }
    }
}

/// What one run has measured.
struct Row {
    renderer: &'static str,
    call: Call,
    slots: usize,
    frames_per_second: f64,
    /// The longest time from asking for a frame until the renderer had read it.
    worst: Duration,
    /// The number of the worker's frames that arrived during the run.
    arrived: u64,
    wrong: usize,
}

/// Shows frames for a second. `read` has the renderer read a frame's last word, and waits for that
/// as a buffer swap would.
fn run_display<G>(
    renderer: &'static str,
    call: Call,
    mut consumer: FrameConsumer<G>,
    read: &impl Fn(&G) -> Fallible<u32>,
) -> Fallible<Row> {
    let slots = consumer.slots();
    let mut wrong = 0;
    let mut show = || -> Fallible<Option<u64>> {
        let Some(frame) = call.frame(&mut consumer)? else {
            return Ok(None);
        };
        let index = frame.index();
        wrong += usize::from(u64::from(read(frame.object())?) != index + 1);
        frame.finish()?;
        Ok(Some(index))
    };
    let first = loop {
        match show()? {
            Some(index) => break index,
            None => thread::sleep(Duration::from_millis(1)),
        }
    };

    let start = Instant::now();
    let mut last = first;
    let mut shown = 0;
    let mut worst = Duration::ZERO;
    let mut refreshes = 0;
    while refreshes < REFRESHES {
        let asked = Instant::now();
        last = show()?.ok_or("the frame was not kept")?;
        worst = worst.max(asked.elapsed());
        shown += 1;
        // A frame that is late has to wait for the next refresh.
        refreshes = start.elapsed().div_duration_f64(REFRESH) as u32 + 1;
        thread::sleep((REFRESH * refreshes).saturating_sub(start.elapsed()));
    }
    Ok(Row {
        renderer,
        call,
        slots,
        frames_per_second: f64::from(shown) / (REFRESH * refreshes).as_secs_f64(),
        worst,
        arrived: last - first,
        wrong,
    })
}

/// Runs a worker and a display on rings of 3 and of 8 slots.
fn measure<G>(
    renderer: &'static str,
    call: Call,
    worker: &Worker,
    ring: impl Fn(usize) -> cuda_interop::Result<Ring<G>>,
    read: impl Fn(&G) -> Fallible<u32>,
) -> Fallible<Vec<Row>> {
    let run = |slots| {
        let (producer, consumer) = ring(slots)?;
        thread::scope(|scope| {
            let producing = scope.spawn(|| worker.produce(producer));
            // This drops the consumer, which ends the worker.
            let row = run_display(renderer, call, consumer, &read);
            producing.join().map_err(|_| "the worker panicked")??;
            row
        })
    };
    [3, 8].into_iter().map(run).collect()
}

fn on_gl(worker: &Worker) -> Fallible<Vec<Row>> {
    let context = HiddenContext::new(Api::Gl)?;
    let word = gl_util::buffer_for::<u32>(1);
    let read = |object: &GlObject| {
        let offset = LAST_WORD_OFFSET as isize;
        // SAFETY: no call takes a pointer.
        unsafe {
            gl::BindBuffer(gl::COPY_READ_BUFFER, object.name());
            gl::BindBuffer(gl::COPY_WRITE_BUFFER, word);
            gl::CopyBufferSubData(gl::COPY_READ_BUFFER, gl::COPY_WRITE_BUFFER, offset, 0, 4);
        }
        let seen = gl_util::read_buffer::<u32>(word)[0];
        gl_util::check_error().map(|()| seen)
    };
    let fallback = GlOptions::new().without_vulkan();
    let staged = fallback.with_staging(Staging::Always);
    let mut rows = Vec::new();
    for (name, transport, options, call) in [
        ("gl", Transport::Shared, GlOptions::new(), Call::Newest),
        (
            "gl",
            Transport::Shared,
            GlOptions::new(),
            Call::NewestFinished,
        ),
        (
            "gl_registered",
            Transport::Registered,
            fallback,
            Call::NewestFinished,
        ),
        ("gl_staged", Transport::Staged, staged, Call::NewestFinished),
    ] {
        let gl = context.interop_with(options)?;
        let actual = gl.ring(BufferSpec::<u32>::new(1), 1)?.0.transport();
        if actual != transport {
            return Err(format!("the ring's transport is {actual:?}, not {transport:?}").into());
        }
        rows.extend(measure(
            name,
            call,
            worker,
            |slots| gl.ring(SPEC, slots),
            read,
        )?);
    }
    Ok(rows)
}

fn on_vulkan(worker: &Worker) -> Fallible<Vec<Row>> {
    let vulkan = Vulkan::new()?;
    let word = vulkan.host_buffer(4)?;
    let last_word = [vk::BufferCopy::default()
        .src_offset(LAST_WORD_OFFSET)
        .size(4)];
    let read = |object: &VulkanObject| {
        let buffer = object.buffer().ok_or("not a buffer")?;
        // SAFETY: the word lies within both buffers, which outlive the run.
        vulkan.run(|commands| unsafe {
            vulkan
                .device
                .cmd_copy_buffer(commands, buffer, word.handle(), &last_word)
        })?;
        Ok(word.read()[0])
    };
    let ring = |slots| vulkan.interop.ring(SPEC, slots);
    measure("vulkan", Call::NewestFinished, worker, ring, read)
}

fn on_wgpu(name: &'static str, wgpu: Wgpu, worker: &Worker) -> Fallible<Vec<Row>> {
    let word = wgpu.device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: 4,
        usage: wgpu::BufferUsages::COPY_SRC | wgpu::BufferUsages::COPY_DST,
        mapped_at_creation: false,
    });
    let read = |object: &WgpuObject| {
        let buffer = object.buffer().ok_or("not a buffer")?;
        wgpu.submit(|encoder| encoder.copy_buffer_to_buffer(buffer, LAST_WORD_OFFSET, &word, 0, 4));
        Ok(wgpu.read_buffer(&word)?[0])
    };
    let ring = |slots| wgpu.interop.ring(SPEC, slots);
    measure(name, Call::NewestFinished, worker, ring, read)
}

fn main() -> std::process::ExitCode {
    support::logger::init();
    support::exit_code(run())
}

fn run() -> Fallible {
    let args: BenchArgs = support::cli::parse();
    let gpu = cuda_interop::Device::get(0)?;
    let worker = Worker::new(&gpu.primary_context()?)?;
    let mut rows = on_gl(&worker)?;
    rows.extend(on_vulkan(&worker)?);
    rows.extend(on_wgpu("wgpu", Wgpu::new()?, &worker)?);
    rows.extend(on_wgpu(
        "wgpu_host_waits",
        Wgpu::without_semaphores()?,
        &worker,
    )?);

    eprintln!(
        "{}. One second of each.
",
        gpu.name()?
    );
    eprintln!("renderer         call             slots    fps  worst_ms  arrived  wrong");
    let mut csv = String::from("renderer,call,slots,fps,worst_ms,arrived,wrong\n");
    for row in &rows {
        let Row {
            renderer,
            slots,
            arrived,
            wrong,
            ..
        } = row;
        let call = row.call.name();
        let fps = row.frames_per_second;
        let worst = row.worst.as_secs_f64() * 1e3;
        eprintln!(
            "{renderer:<16} {call:<16} {slots:>5} {fps:>6.1} {worst:>9.1} {arrived:>8} {wrong:>6}"
        );
        csv += &format!("{renderer},{call},{slots},{fps:.1},{worst:.2},{arrived},{wrong}\n");
    }
    args.write_csv(&csv)?;

    let mut table = TargetTable::start();
    for row in rows.iter().filter(|row| row.call == Call::NewestFinished) {
        let measure = format!("frames a second, {}, {} slots", row.renderer, row.slots);
        table.ratio(&measure, TARGET, row.frames_per_second);
    }
    table.must_be_zero("wrong values", rows.iter().map(|row| row.wrong).sum());
    let frozen = rows.iter().filter(|row| row.arrived == 0).count();
    table.must_be_zero("runs in which no new frame arrived", frozen);
    table.finish()
}
