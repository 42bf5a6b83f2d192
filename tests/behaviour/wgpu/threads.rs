//! Another thread submits and maps buffers without pause, and so takes staged semaphores at every
//! point of a hand-over. Each frame must still be right in both directions.

use super::version::{Wgpu, wgpu};
use crate::harness::prelude::*;
use bytemuck::cast_slice;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc;
use wgpu::BufferUsages;

tests! {
    [Vulkan]
        no_long_lived_frame_is_wrong,
        no_frame_of_a_ring_is_wrong;
    [Vulkan, Gpu, Process(WITHOUT_VALIDATION)]
        no_frame_of_100_000_is_wrong;
}

const COPIES: BufferUsages = BufferUsages::COPY_SRC.union(BufferUsages::COPY_DST);

/// Uploads to one buffer after another, maps each, and checks those that have arrived, until told to
/// stop. Gives the number of uploads.
///
/// It never waits, but has work of its own between its calls. A loop of empty submissions would hold
/// wgpu's locks all the time, and the frames would get them only once a millisecond.
fn stream_buffers(wgpu: &Wgpu, is_done: &AtomicBool) -> Fallible<u32> {
    const WORDS: u32 = 1 << 15;
    const MAX_BUFFERS: usize = 64;
    let (sender, arrived) = mpsc::channel::<(wgpu::Buffer, u32)>();
    let mut buffers = 0;
    let mut uploads = 0;
    while !is_done.load(Relaxed) {
        let words = Vec::from_iter(uploads..uploads + WORDS);
        wgpu.queue.submit([]);
        let buffer = match arrived.try_recv() {
            Ok((buffer, first)) => {
                let expected = Vec::from_iter(first..first + WORDS);
                assert!(*buffer.get_mapped_range(..)? == *cast_slice::<_, u8>(&expected));
                buffer.unmap();
                buffer
            }
            Err(_) if buffers == MAX_BUFFERS => continue,
            Err(_) => {
                buffers += 1;
                wgpu.buffer(
                    4 * WORDS as usize,
                    BufferUsages::COPY_DST | BufferUsages::MAP_READ,
                )
            }
        };
        // With a write pending, `map_async` submits too.
        wgpu.queue.write_buffer(&buffer, 0, cast_slice(&words));
        let (sender, mapped) = (sender.clone(), buffer.clone());
        buffer.map_async(wgpu::MapMode::Read, .., move |_| {
            _ = sender.send((mapped, uploads))
        });
        uploads += 1;
    }
    wgpu.wait_idle()?;
    Ok(uploads)
}

/// Runs `body` beside a thread that uses the queue in each way that submits.
fn beside_a_busy_thread(wgpu: &Wgpu, body: impl FnOnce() -> Fallible) -> Fallible {
    struct StopOnDrop<'a>(&'a AtomicBool);
    impl Drop for StopOnDrop<'_> {
        fn drop(&mut self) {
            self.0.store(true, Relaxed);
        }
    }

    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let thread = scope.spawn(|| stream_buffers(wgpu, &is_done));
        let stop = StopOnDrop(&is_done);
        let outcome = body();
        drop(stop);
        assert!(thread.join().unwrap()? > 1, "the other thread hardly ran");
        outcome
    })
}

/// In frame n, CUDA notes the word that it finds and writes 2n + 1, and wgpu notes that and writes
/// 2n + 2. Nothing is read back until the end.
fn long_lived_frames(frames: usize) -> Fallible {
    let wgpu = Wgpu::new()?;
    let stream = wgpu.interop.cuda().new_stream()?;
    let (mut resource, word) = wgpu
        .interop
        .shared_buffer(BufferSpec::<u32>::new(1), Access::ReadWrite)?;
    let numbers = |first: u32| Vec::from_iter((first..).step_by(2).take(frames));
    let mut seen_by_cuda = DeviceBuffer::<u32>::zeroed(&stream, frames)?;
    let [seen_by_wgpu, answers] = [(); 2].map(|()| wgpu.buffer(4 * frames, COPIES));
    wgpu.queue
        .write_buffer(&answers, 0, cast_slice(&numbers(2)));
    beside_a_busy_thread(&wgpu, || {
        for frame in 0..frames {
            let mut mapped = resource.map(&stream)?;
            seen_by_cuda
                .view_mut()
                .slice(frame..frame + 1)?
                .copy_from(&stream, mapped.view())?;
            mapped.view_mut()?.fill(&stream, 2 * frame as u32 + 1)?;
            mapped.unmap()?;
            wgpu.submit(|encoder| {
                encoder.copy_buffer_to_buffer(&word, 0, &seen_by_wgpu, 4 * frame as u64, 4);
                encoder.copy_buffer_to_buffer(&answers, 4 * frame as u64, &word, 0, 4);
            });
            // A real program is held back by its window.
            if frame % 8 == 0 {
                stream.synchronize()?;
            }
        }
        Ok(())
    })?;
    same_bits("CUDA", &seen_by_cuda.to_vec(&stream)?, &numbers(0))?;
    same_bits("wgpu", &wgpu.read_buffer(&seen_by_wgpu)?, &numbers(1))
}

fn no_long_lived_frame_is_wrong() -> Fallible {
    long_lived_frames(500)
}

fn no_frame_of_100_000_is_wrong() -> Fallible {
    long_lived_frames(100_000)
}

fn no_frame_of_a_ring_is_wrong() -> Fallible {
    const FRAMES: usize = 500;
    let wgpu = Wgpu::new()?;
    let stream = wgpu.interop.cuda().new_stream()?;
    let (mut producer, mut consumer) = wgpu.interop.ring(BufferSpec::<u32>::new(1), 1)?;
    let seen = wgpu.buffer(4 * FRAMES, COPIES);
    beside_a_busy_thread(&wgpu, || {
        for value in ramp(FRAMES) {
            producer.write(&stream, |mut slot| slot.view_mut()?.fill(&stream, value))?;
            let frame = consumer.take()?.ok_or("no frame")?;
            let word = frame.object().buffer().ok_or("not a buffer")?;
            wgpu.submit(|encoder| {
                encoder.copy_buffer_to_buffer(word, 0, &seen, 4 * frame.index(), 4)
            });
            frame.finish()?;
        }
        Ok(())
    })?;
    same_bits("wgpu", &wgpu.read_buffer(&seen)?, &ramp(FRAMES))
}
