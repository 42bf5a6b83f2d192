//! Long runs, in which every frame is right and nothing grows. The stand-in gets fewer rounds.

use crate::fixtures::footprint::stays_flat;
use crate::fixtures::gl_object::{GlObject, Resource, connect};
use crate::harness::prelude::*;
use std::sync::Mutex;
use std::thread;
use support::gl_util::check_error;

tests! {
    // In a process of its own, a leak cannot hide in memory that earlier tests have freed.
    [Gl, Process(&[])]
        a_hundred_thousand_frames,
        a_thousand_resources_in_a_batch,
        two_thousand_resizes,
        staged_resizes,
        eight_threads_share_buffers;
    [Gl]
        asking_for_more_than_the_card_has_is_survivable;
}

fn rounds(on_a_gpu: usize) -> usize {
    if stand_in().is_some() {
        (on_a_gpu / 50).max(2)
    } else {
        on_a_gpu
    }
}

/// Queues a copy of `len` words between GL buffers, each given with an offset. The host does not
/// wait.
fn gl_copy((source, from): (u32, usize), (target, to): (u32, usize), len: usize) {
    let [from, to, bytes] = [from, to, len].map(|words| (words * size_of::<u32>()) as isize);
    // SAFETY: no call takes a pointer.
    unsafe {
        gl::BindBuffer(gl::COPY_READ_BUFFER, source);
        gl::BindBuffer(gl::COPY_WRITE_BUFFER, target);
        gl::CopyBufferSubData(gl::COPY_READ_BUFFER, gl::COPY_WRITE_BUFFER, from, to, bytes);
    }
}

/// Values that are not zero, and that no other round has.
fn stamps(round: usize, len: usize) -> Vec<u32> {
    ((round * len) as u32 + 1..).take(len).collect()
}

/// In each frame GL writes and CUDA logs what it reads, and then the other way round. Only a round
/// waits for the logs.
fn a_hundred_thousand_frames() -> Fallible {
    const FRAMES_PER_ROUND: usize = 1000;
    const LEN: usize = 1024;
    let gl = GlFixture::new()?;
    let (name, mut resource) = gl.buffer(&[0; LEN], Access::ReadWrite)?;
    let [gl_stamps, gl_log] = [(); 2].map(|()| buffer_with(&[0u32; FRAMES_PER_ROUND]));
    let mut cuda_log = DeviceBuffer::<u32>::zeroed(&gl.stream, FRAMES_PER_ROUND)?;
    stays_flat(gl.interop.cuda(), rounds(100), |round| {
        let [from_gl, from_cuda] = [0, 1].map(|side| stamps(2 * round + side, FRAMES_PER_ROUND));
        gl_overwrite(gl_stamps, &from_gl);
        for (frame, &stamp) in from_cuda.iter().enumerate() {
            gl_copy((gl_stamps, frame), (name, frame), 1);
            let mut mapped = resource.map(&gl.stream)?;
            cuda_log
                .slice_mut(frame..=frame)?
                .copy_from(&gl.stream, mapped.view().slice(frame..=frame)?)?;
            mapped.view_mut()?.fill(&gl.stream, stamp)?;
            mapped.unmap()?;
            gl_copy((name, LEN - 1 - frame), (gl_log, frame), 1);
        }
        same_bits("what CUDA read", &cuda_log.to_vec(&gl.stream)?, &from_gl)?;
        same_bits("what GL read", &read_buffer(gl_log), &from_cuda)?;
        check_error()
    })
}

fn a_thousand_resources_in_a_batch() -> Fallible {
    const COUNT: usize = 1000;
    const LEN: usize = 64;
    let gl = GlFixture::new()?;
    let buffers = (0..COUNT).map(|_| gl.buffer(&[0; LEN], Access::WriteDiscard));
    let (names, mut resources): (Vec<_>, Vec<_>) = buffers.collect::<Result<_>>()?;
    let log = buffer_with(&[0u32; COUNT]);
    stays_flat(gl.interop.cuda(), rounds(30), |round| {
        let stamps = stamps(round, COUNT);
        let mut batch = map_all(&gl.stream, &mut resources)?;
        for (mut mapped, &stamp) in batch.members().zip(&stamps) {
            mapped.view_mut()?.fill(&gl.stream, stamp)?;
        }
        batch.unmap()?;
        names
            .iter()
            .enumerate()
            .for_each(|(index, &name)| gl_copy((name, index % LEN), (log, index), 1));
        same_bits("what GL read", &read_buffer(log), &stamps)?;
        check_error()
    })
}

fn two_thousand_resizes() -> Fallible {
    resize(Staging::Never, rounds(2000))
}

fn staged_resizes() -> Fallible {
    resize(Staging::Always, rounds(1000))
}

/// Resizes a buffer and a texture in turn, to about 100 KiB: enough for a leak of either's storage
/// to show.
fn resize(staging: Staging, count: usize) -> Fallible {
    let context = HiddenContext::new(Api::Gl)?;
    let interop = connect(&context, staging)?;
    let stream = interop.cuda().new_stream()?;
    let mut objects = [false, true].map(|is_texture| GlObject::new(is_texture, [1, 1], &[0]));
    let resources = objects
        .iter()
        .map(|object| object.register(&interop, Access::ReadWrite));
    let mut resources = resources.collect::<Result<Vec<_>>>()?;
    stays_flat(interop.cuda(), count, |round| {
        let object = &mut objects[round % 2];
        let resource = &mut resources[round % 2];
        let size = [130 + round * 7 % 61, 130 + round * 11 % 59];
        let [from_gl, from_cuda] = [0, 1].map(|side| stamps(2 * round + side, size[0] * size[1]));
        if let Resource::Texture(texture) = resource {
            texture.detach()?;
        }
        object.reallocate(size, &from_gl);
        let mut guard = resource.map(&stream)?;
        same_bits("what CUDA read", &guard.read(&stream)?, &from_gl)?;
        guard.write(&stream, &from_cuda)?;
        guard.unmap()?;
        same_bits("what GL read", &object.read(), &from_cuda)?;
        // Dropped memory may collect up to a bound, which is far more than a leak would show here.
        interop.cuda().synchronize()?;
        check_error()
    })
}

/// A buffer that threads take turns to read and overwrite, with nothing but the crate to order
/// their streams.
struct Relay {
    baton: DeviceBuffer<u32>,
    /// What each turn found in the baton.
    log: DeviceBuffer<u32>,
    turns: usize,
}

impl Relay {
    fn take_turn(&mut self, stream: &Stream) -> Result<()> {
        let slot = self.turns % self.log.len();
        let last = self.baton.len() - 1;
        self.log
            .slice_mut(slot..=slot)?
            .copy_from(stream, self.baton.slice(last..)?)?;
        self.turns += 1;
        self.baton.fill(stream, self.turns as u32)
    }
}

/// Each thread copies its part of one mapped buffer to another, and takes turns in a relay.
fn eight_threads_share_buffers() -> Fallible {
    const THREADS: usize = 8;
    const TURNS: usize = 4;
    const PART: usize = 4096;
    let gl = GlFixture::new()?;
    let (source_name, mut source) = gl.buffer(&vec![0; THREADS * PART], Access::ReadOnly)?;
    let (target_name, mut target) = gl.buffer(&vec![0; THREADS * PART], Access::WriteDiscard)?;
    let streams = (0..THREADS)
        .map(|_| gl.interop.cuda().new_stream())
        .collect::<Result<Vec<_>>>()?;
    let zeroed = |len| DeviceBuffer::zeroed(&gl.stream, len);
    let relay = &Mutex::new(Relay {
        baton: zeroed(1 << 16)?,
        log: zeroed(THREADS * TURNS)?,
        turns: 0,
    });
    stays_flat(gl.interop.cuda(), rounds(300), |round| {
        let words = stamps(round, THREADS * PART);
        gl_overwrite(source_name, &words);
        let mut batch = map_all(&gl.stream, (&mut source, &mut target))?;
        let (source, mut target) = batch.members();
        let source = source.view();
        let mut rest = target.view_mut()?;
        thread::scope(|scope| {
            let mut threads = Vec::new();
            for (index, stream) in streams.iter().enumerate() {
                let mut part;
                (part, rest) = rest.split_at(0, PART)?;
                threads.push(scope.spawn(move || {
                    part.copy_from(stream, source.slice(index * PART..(index + 1) * PART)?)?;
                    (0..TURNS).try_for_each(|_| relay.lock().unwrap().take_turn(stream))
                }));
            }
            threads
                .into_iter()
                .try_for_each(|thread| thread.join().expect("a thread panicked"))
        })?;
        batch.unmap()?;
        same_bits("what GL read", &read_buffer(target_name), &words)?;
        let turns = Vec::from_iter(((round * THREADS * TURNS) as u32..).take(THREADS * TURNS));
        same_bits(
            "the relay",
            &relay.lock().unwrap().log.to_vec(&gl.stream)?,
            &turns,
        )?;
        check_error()
    })
}

fn asking_for_more_than_the_card_has_is_survivable() -> Fallible {
    const SIDE: usize = 4096;
    type Wide = [u32; 4];
    let gl = GlFixture::new()?;
    let (name, mut resource) = gl.buffer(&[0; 4], Access::ReadWrite)?;
    let slices = gl.interop.cuda().device().total_memory()? / (SIDE * SIDE * size_of::<Wide>()) + 4;
    let requests: [&dyn Fn() -> Result<()>; 2] = [
        &|| DeviceBuffer::<Wide>::zeroed(&gl.stream, SIDE * SIDE * slices).map(drop),
        &|| CudaArray3D::<Wide>::zeroed(&gl.stream, [SIDE, SIDE, slices]).map(drop),
    ];
    for (round, request) in requests.into_iter().enumerate() {
        assert_fails!(request(), error if error.code() == Some(ErrorCode::OUT_OF_MEMORY));
        let words = stamps(round, 4);
        let array = CudaArray2D::from_slice(&gl.stream, [2, 2], &words)?;
        resource
            .map(&gl.stream)?
            .view_mut()?
            .reshape([2, 2])?
            .copy_from(&gl.stream, &array)?;
        assert_eq!(read_buffer::<u32>(name), words);
    }
    Ok(())
}
