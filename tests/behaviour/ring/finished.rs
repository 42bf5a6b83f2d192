//! `newest_finished` gives only frames that CUDA has completed, and never waits for a later one.

use crate::fixtures::renderer::{ImageShape, Producer, Renderer, publish};
use crate::harness::prelude::*;

tests_on_each_renderer! {
    []
        an_unfinished_frame_is_left_for_later,
        a_frame_does_not_overtake_an_unfinished_one,
        the_last_frame_outlives_the_producer,
        one_slot_keeps_no_finished_frame,
        each_object_of_a_finished_frame_arrives,
        asking_for_a_frame_spoils_no_capture;
}

const LEN: usize = 5;

/// Returns the index of the newest finished frame, after checking that 100 more fills it.
fn shown<R: Renderer>(
    renderer: &R,
    consumer: &mut FrameConsumer<R::Object>,
) -> Fallible<Option<u64>> {
    let Some(frame) = consumer.newest_finished()? else {
        return Ok(None);
    };
    let words = renderer.read_words(frame.object(), LEN)?;
    assert_eq!(words, [100 + frame.index() as u32; LEN]);
    Ok(Some(frame.index()))
}

/// Publishes a frame that takes 300 ms on a GPU, and on the stand-in until it is waited for.
fn publish_slowly(
    producer: &mut Producer,
    stream: &Stream,
    kernels: &Kernels,
    value: u32,
) -> Result<()> {
    (0..6).try_for_each(|_| kernels.delay(stream))?;
    publish(producer, stream, value)
}

/// Whether a frame has always finished when it is published, as the producer waits for it.
fn publishes_finished_frames(producer: &Producer) -> bool {
    producer.transport() == Transport::Shared && producer.waits_on_host()
}

/// Passes frame 0 through, so that the drivers have loaded their code before any kernel is slow.
fn warm_up<R: Renderer>(
    renderer: &R,
    producer: &mut Producer,
    consumer: &mut FrameConsumer<R::Object>,
    stream: &Stream,
) -> Fallible<Kernels> {
    let kernels = Kernels::new(renderer.cuda())?;
    assert_eq!(shown(renderer, consumer)?, None);
    kernels.delay(stream)?;
    publish(producer, stream, 100)?;
    stream.synchronize()?;
    assert_eq!(shown(renderer, consumer)?, Some(0));
    Ok(kernels)
}

fn an_unfinished_frame_is_left_for_later(renderer: &impl Renderer, stream: &Stream) -> Fallible {
    let (mut producer, mut consumer) = renderer.buffer_ring(LEN, 4)?;
    let kernels = warm_up(renderer, &mut producer, &mut consumer, stream)?;
    publish(&mut producer, stream, 101)?;
    publish(&mut producer, stream, 102)?;
    stream.synchronize()?;
    publish_slowly(&mut producer, stream, &kernels, 103)?;
    if !publishes_finished_frames(&producer) {
        assert_eq!(shown(renderer, &mut consumer)?, Some(2));
        assert_eq!(shown(renderer, &mut consumer)?, Some(2));
        assert!(
            !stream.is_idle()?,
            "the renderer has waited for the slow frame"
        );
    }
    stream.synchronize()?;
    assert_eq!(shown(renderer, &mut consumer)?, Some(3));
    // All slots but the kept one are free again.
    (104..107).try_for_each(|value| publish(&mut producer, stream, value))?;
    assert_fails!(producer.map(stream), Error::RingFull);
    assert_eq!(consumer.take()?.ok_or("no frame")?.index(), 4);
    Ok(())
}

fn a_frame_does_not_overtake_an_unfinished_one(
    renderer: &impl Renderer,
    slow: &Stream,
) -> Fallible {
    let fast = renderer.cuda().new_stream()?;
    let (mut producer, mut consumer) = renderer.buffer_ring(LEN, 3)?;
    let kernels = warm_up(renderer, &mut producer, &mut consumer, slow)?;
    publish_slowly(&mut producer, slow, &kernels, 101)?;
    publish(&mut producer, &fast, 102)?;
    fast.synchronize()?;
    if !slow.is_idle()? {
        assert_eq!(shown(renderer, &mut consumer)?, Some(0));
    }
    slow.synchronize()?;
    assert_eq!(shown(renderer, &mut consumer)?, Some(2));
    Ok(())
}

fn the_last_frame_outlives_the_producer(renderer: &impl Renderer, stream: &Stream) -> Fallible {
    let (mut producer, mut consumer) = renderer.buffer_ring(LEN, 2)?;
    let kernels = Kernels::new(renderer.cuda())?;
    publish_slowly(&mut producer, stream, &kernels, 100)?;
    drop(producer);
    if !stream.is_idle()? {
        assert_eq!(shown(renderer, &mut consumer)?, None);
    }
    stream.synchronize()?;
    for _ in 0..3 {
        assert_eq!(shown(renderer, &mut consumer)?, Some(0));
        assert_fails!(consumer.newest(), Error::RingClosed);
    }

    let (producer, mut consumer) = renderer.buffer_ring(LEN, 2)?;
    drop(producer);
    assert_fails!(consumer.newest_finished(), Error::RingClosed);
    Ok(())
}

fn one_slot_keeps_no_finished_frame(renderer: &impl Renderer, stream: &Stream) -> Fallible {
    let (mut producer, mut consumer) = renderer.buffer_ring(LEN, 1)?;
    for index in 0..3 {
        publish(&mut producer, stream, 100 + index)?;
        stream.synchronize()?;
        assert_eq!(shown(renderer, &mut consumer)?, Some(index.into()));
        assert_eq!(shown(renderer, &mut consumer)?, None);
    }
    Ok(())
}

/// A GL ring that has fallen back copies these through one piece of host memory, which has to grow.
fn each_object_of_a_finished_frame_arrives(renderer: &impl Renderer, stream: &Stream) -> Fallible {
    let size = [13, 7];
    let shape = ImageShape {
        size,
        format: RGBA8,
        bytes: 4 * 13 * 7,
    };
    let buffer = BufferSpec::<u32>::new(LEN);
    let (mut producer, mut consumer) =
        renderer.ring((buffer, ImageSpec::<[u8; 4]>::new(size), buffer), 2)?;
    for index in 0..3 {
        let texels = RGBA8.noise::<[u8; 4]>(shape.bytes / 4, index.into());
        producer.write(stream, |(mut first, mut image, mut last)| {
            first.view_mut()?.fill(stream, index)?;
            image.array_mut::<2>()?.copy_from(stream, &texels[..])?;
            last.view_mut()?.fill(stream, 100 + index)
        })?;
        stream.synchronize()?;
        let frame = consumer.newest_finished()?.ok_or("no frame")?;
        let [first, image, last] = frame.objects() else {
            panic!("not three objects")
        };
        assert_eq!(renderer.read_words(first, LEN)?, [index; LEN]);
        assert_eq!(renderer.read_image(image, shape)?, texels.as_flattened());
        assert_eq!(renderer.read_words(last, LEN)?, [100 + index; LEN]);
    }
    Ok(())
}

/// The ends ask an event how far CUDA has come, which a capture forbids unless they opt out.
fn asking_for_a_frame_spoils_no_capture(renderer: &impl Renderer, stream: &Stream) -> Fallible {
    let (mut producer, mut consumer) = renderer.buffer_ring(LEN, 2)?;
    warm_up(renderer, &mut producer, &mut consumer, stream)?;
    let seen = while_capturing(stream, || {
        let kept = consumer.newest_finished()?.map(|frame| frame.index());
        consumer
            .wait(std::time::Duration::ZERO)
            .map(|is_new| (kept, is_new))
    });
    assert_eq!(seen?, (Some(0), false));
    Ok(())
}
