//! Slow work on one side of a ring holds the other side back. Without the waits, a GPU would read a
//! wrong frame here, and the stand-in would report a race.

use crate::fixtures::renderer::{Producer, Renderer, publish};
use crate::harness::prelude::*;

tests_on_each_renderer! {
    [Gpu]
        a_slow_kernel_holds_the_draw_back;
    []
        a_slow_draw_holds_the_kernel_back;
}

const LEN: usize = 4;
/// The first round may be ordered by accident, while the drivers load their code.
const ROUNDS: u32 = 4;

/// Whether the ring promises that its hand-overs do not hold the host up.
fn waits_on_the_gpu(producer: &Producer) -> bool {
    producer.transport() == Transport::Shared && !producer.waits_on_host()
}

fn a_slow_kernel_holds_the_draw_back(renderer: &impl Renderer, stream: &Stream) -> Fallible {
    let kernels = Kernels::new(renderer.cuda())?;
    let ones = DeviceBuffer::from_slice(stream, &[1; LEN])?;
    let (mut producer, mut consumer) = renderer.buffer_ring(LEN, 1)?;
    let mut overlapped = false;
    for round in 1..=ROUNDS {
        let mut slot = producer.map(stream)?;
        // Long enough for the renderer to compile a shader.
        (0..3).try_for_each(|_| kernels.delay(stream))?;
        kernels.scale(stream, slot.view_mut()?, ones.view(), round)?;
        slot.unmap()?;
        let frame = consumer.take()?.ok_or("no frame")?;
        overlapped |= !stream.is_idle()?;
        same_bits(
            "the draw did not wait",
            &renderer.read_words(frame.object(), LEN)?,
            &[round; LEN],
        )?;
        frame.finish()?;
    }
    if waits_on_the_gpu(&producer) && !overlapped {
        Err("the kernel had always ended when the frame began".into())
    } else {
        Ok(())
    }
}

/// The draw copies from one ring to another. CUDA overwrites its source and reads its target as
/// early as it may.
fn a_slow_draw_holds_the_kernel_back(renderer: &impl Renderer, writer: &Stream) -> Fallible {
    let reader = renderer.cuda().new_stream()?;
    let (mut producer, mut consumer) = renderer.buffer_ring(LEN, 1)?;
    let (mut sender, mut receiver) = renderer.reverse_buffer_ring(LEN, 1)?;
    let mut overlapped = false;
    publish(&mut producer, writer, 1)?;
    for round in 1..=ROUNDS {
        writer.synchronize()?;
        let source = consumer.take()?.ok_or("no frame")?;
        let target = sender.begin()?;
        let clean_up = renderer.slow_copy(source.object(), target.object())?;
        source.finish()?;
        target.finish()?;
        publish(&mut producer, writer, round + 1)?;
        overlapped |= !writer.is_idle()?;
        let seen = receiver
            .map(&reader)?
            .ok_or("no frame")?
            .view()
            .to_vec(&reader)?[0];
        clean_up();
        if seen != round {
            let early = if seen > round {
                "overwrote the draw's source"
            } else {
                "read the draw's target"
            };
            return Err(format!("CUDA {early} too early: {seen}, not {round}").into());
        }
    }
    if waits_on_the_gpu(&producer) && !overlapped {
        Err("the kernel never had to wait".into())
    } else {
        Ok(())
    }
}
