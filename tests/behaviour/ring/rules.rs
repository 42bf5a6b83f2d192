//! The rules of a ring, which are the same on every renderer and transport.

use crate::fixtures::renderer::{ImageShape, PATIENCE, Renderer, publish};
use crate::harness::prelude::*;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::time::{Duration, Instant};

tests_on_each_renderer! {
    []
        frames_come_in_order,
        newest_skips_and_repeats,
        newest_keeps_nothing_with_one_slot,
        a_full_ring_refuses,
        slots_start_zeroed_and_keep_their_contents,
        frames_outlive_the_producer,
        a_dropped_consumer_closes_the_ring,
        an_abandoned_guard_publishes_nothing,
        an_abandoned_frame_goes_back,
        waits_time_out,
        a_drop_ends_a_wait,
        the_ends_work_on_two_threads,
        a_tuple_shares_a_slot,
        a_vec_shares_a_slot,
        frames_flow_to_cuda,
        an_abandoned_reverse_frame_publishes_nothing,
        a_reverse_ring_closes,
        bad_specs_are_refused;
}

const LEN: usize = 5;
const SHORT: Duration = Duration::from_millis(10);

/// Publishes a frame that is filled with `value`, from the renderer to CUDA.
fn send<R: Renderer>(renderer: &R, sender: &mut FrameSender<R::Object>, value: u32) -> Fallible {
    let frame = sender.begin()?;
    renderer.upload_words(frame.object(), &[value; LEN])?;
    Ok(frame.finish()?)
}

/// Ends a frame, and returns its index and the value that fills it.
fn shown<R: Renderer>(renderer: &R, frame: Option<Frame<'_, R::Object>>) -> Option<(u64, u32)> {
    let frame = frame?;
    let words = renderer.download_words(frame.object(), LEN).unwrap();
    Some((frame.index(), only_value(words)))
}

/// Asserts that all the words are equal, and returns their value.
fn only_value(words: Vec<u32>) -> u32 {
    assert_eq!(words, [words[0]; LEN]);
    words[0]
}

/// Unmaps a slot, and returns the value that fills it.
fn received(
    slot: Option<MappedResource<'_, kind::Buffer<u32>>>,
    stream: &Stream,
) -> Result<Option<u32>> {
    slot.map(|slot| slot.view().to_vec(stream).map(only_value))
        .transpose()
}

/// Forgets `guard`, or panics while holding it.
fn abandon<G>(guard: G, by_panic: bool) {
    if !by_panic {
        return std::mem::forget(guard);
    }
    _ = catch_unwind(AssertUnwindSafe(move || {
        let _held = guard;
        resume_unwind(Box::new(()))
    }));
}

fn frames_come_in_order<R: Renderer>(renderer: &R, stream: &Stream) -> Fallible {
    for slots in 1..=4 {
        let (mut producer, mut consumer) = renderer.buffer_ring(LEN, slots as usize)?;
        assert_eq!(consumer.slots(), slots as usize);
        assert!(consumer.slot_objects(slots as usize).is_none());
        for burst in (0..3).map(|round| round * slots..(round + 1) * slots) {
            assert_eq!(shown(renderer, consumer.take()?), None);
            burst
                .clone()
                .try_for_each(|index| publish(&mut producer, stream, 100 + index))?;
            for index in burst {
                let frame = consumer.take()?.unwrap();
                let slot = frame.slot();
                let object = frame.object().clone();
                assert_eq!(
                    shown(renderer, Some(frame)),
                    Some((index.into(), 100 + index))
                );
                assert!(R::is_same_buffer(
                    &consumer.slot_objects(slot).unwrap()[0],
                    &object
                ));
            }
        }
    }
    Ok(())
}

fn newest_skips_and_repeats(renderer: &impl Renderer, stream: &Stream) -> Fallible {
    let (mut producer, mut consumer) = renderer.buffer_ring(LEN, 3)?;
    assert_eq!(shown(renderer, consumer.newest()?), None);
    publish(&mut producer, stream, 100)?;
    for index in (0..10).step_by(2) {
        assert_eq!(
            shown(renderer, consumer.newest()?),
            Some((index.into(), 100 + index))
        );
        assert_eq!(
            shown(renderer, consumer.newest()?),
            Some((index.into(), 100 + index))
        );
        (1..=2).try_for_each(|ahead| publish(&mut producer, stream, 100 + index + ahead))?;
        assert_fails!(producer.map(stream), Error::RingFull);
    }
    drop(producer);
    assert_eq!(shown(renderer, consumer.newest()?), Some((10, 110)));
    assert_fails!(consumer.newest(), Error::RingClosed);
    Ok(())
}

fn newest_keeps_nothing_with_one_slot(renderer: &impl Renderer, stream: &Stream) -> Fallible {
    let (mut producer, mut consumer) = renderer.buffer_ring(LEN, 1)?;
    for index in 0..3 {
        publish(&mut producer, stream, 100 + index)?;
        assert_eq!(
            shown(renderer, consumer.newest()?),
            Some((index.into(), 100 + index))
        );
        assert_eq!(shown(renderer, consumer.newest()?), None);
    }
    Ok(())
}

fn a_full_ring_refuses(renderer: &impl Renderer, stream: &Stream) -> Fallible {
    let (mut producer, mut consumer) = renderer.buffer_ring(LEN, 2)?;
    [1, 2]
        .into_iter()
        .try_for_each(|value| publish(&mut producer, stream, value))?;
    let frame = consumer.take()?.unwrap();
    assert_fails!(producer.map(stream), Error::RingFull);
    frame.finish()?;
    publish(&mut producer, stream, 3)?;
    assert_eq!(shown(renderer, consumer.take()?), Some((1, 2)));
    assert_eq!(shown(renderer, consumer.take()?), Some((2, 3)));
    Ok(())
}

fn slots_start_zeroed_and_keep_their_contents(
    renderer: &impl Renderer,
    stream: &Stream,
) -> Fallible {
    let (mut producer, mut consumer) = renderer.buffer_ring(LEN, 1)?;
    drop(producer.map(stream)?);
    assert_eq!(shown(renderer, consumer.take()?), Some((0, 0)));
    publish(&mut producer, stream, 7)?;
    assert_eq!(shown(renderer, consumer.take()?), Some((1, 7)));
    assert_eq!(received(Some(producer.map(stream)?), stream)?, Some(7));
    assert_eq!(shown(renderer, consumer.take()?), Some((2, 7)));
    Ok(())
}

fn frames_outlive_the_producer(renderer: &impl Renderer, stream: &Stream) -> Fallible {
    let (mut producer, mut consumer) = renderer.buffer_ring(LEN, 3)?;
    [1, 2]
        .into_iter()
        .try_for_each(|value| publish(&mut producer, stream, value))?;
    assert!(!consumer.is_closed());
    on_another_thread(move || drop(producer));
    assert!(consumer.wait(PATIENCE)?);
    assert_eq!(shown(renderer, consumer.take()?), Some((0, 1)));
    assert_eq!(shown(renderer, consumer.take()?), Some((1, 2)));
    assert!(consumer.is_closed());
    assert_fails!(consumer.take(), Error::RingClosed);
    assert_fails!(consumer.wait(PATIENCE), Error::RingClosed);
    Ok(())
}

fn a_dropped_consumer_closes_the_ring(renderer: &impl Renderer, stream: &Stream) -> Fallible {
    let (mut producer, consumer) = renderer.buffer_ring(LEN, 3)?;
    publish(&mut producer, stream, 1)?;
    assert!(!producer.is_closed());
    let mut slot = producer.map(stream)?;
    drop(consumer);
    slot.view_mut()?.fill(stream, 2)?;
    assert_eq!(received(Some(slot), stream)?, Some(2));
    assert!(producer.is_closed());
    assert_fails!(producer.map(stream), Error::RingClosed);
    assert_fails!(producer.wait(PATIENCE), Error::RingClosed);
    Ok(())
}

fn an_abandoned_guard_publishes_nothing(renderer: &impl Renderer, stream: &Stream) -> Fallible {
    let (mut producer, mut consumer) = renderer.buffer_ring(LEN, 1)?;
    for (index, by_panic) in (0..).zip([false, true, false, true]) {
        let mut slot = producer.map(stream)?;
        slot.view_mut()?.fill(stream, 99)?;
        abandon(slot, by_panic);
        assert_eq!(shown(renderer, consumer.take()?), None);
        publish(&mut producer, stream, index)?;
        assert_eq!(
            shown(renderer, consumer.take()?),
            Some((index.into(), index))
        );
    }
    abandon(producer.map(stream)?, false);
    drop(producer);
    assert_fails!(consumer.take(), Error::RingClosed);
    Ok(())
}

fn an_abandoned_frame_goes_back(renderer: &impl Renderer, stream: &Stream) -> Fallible {
    let (mut producer, mut consumer) = renderer.buffer_ring(LEN, 1)?;
    publish(&mut producer, stream, 1)?;
    abandon(consumer.take()?.unwrap(), true);
    publish(&mut producer, stream, 2)?;
    abandon(consumer.take()?.unwrap(), false);
    assert_fails!(producer.map(stream), Error::RingFull);
    assert_eq!(shown(renderer, consumer.take()?), None);
    publish(&mut producer, stream, 3)?;
    assert_eq!(shown(renderer, consumer.take()?), Some((2, 3)));
    Ok(())
}

fn waits_time_out(renderer: &impl Renderer, stream: &Stream) -> Fallible {
    let (mut producer, mut consumer) = renderer.buffer_ring(LEN, 1)?;
    let start = Instant::now();
    assert_eq!(
        (producer.wait(Duration::MAX)?, consumer.wait(SHORT)?),
        (true, false)
    );
    publish(&mut producer, stream, 1)?;
    assert_eq!(
        (producer.wait(SHORT)?, consumer.wait(Duration::ZERO)?),
        (false, true)
    );
    assert!(start.elapsed() >= 2 * SHORT);
    Ok(())
}

fn a_drop_ends_a_wait(renderer: &impl Renderer, stream: &Stream) -> Fallible {
    let (mut producer, consumer) = renderer.buffer_ring(LEN, 1)?;
    publish(&mut producer, stream, 1)?;
    let start = Instant::now();
    let waiter = std::thread::spawn(move || producer.wait(PATIENCE));
    std::thread::sleep(SHORT);
    drop(consumer);
    assert_fails!(waiter.join().unwrap(), Error::RingClosed);
    assert!(
        start.elapsed() < PATIENCE,
        "only the timeout ended the wait"
    );
    Ok(())
}

fn the_ends_work_on_two_threads(renderer: &impl Renderer, stream: &Stream) -> Fallible {
    let (mut producer, mut consumer) = renderer.buffer_ring(LEN, 3)?;
    let stream = stream.clone();
    let worker = std::thread::spawn(move || {
        (0..100).try_for_each(|value| {
            producer
                .wait(PATIENCE)
                .and_then(|_| publish(&mut producer, &stream, value))
        })
    });
    for index in 0..100 {
        assert!(consumer.wait(PATIENCE)?);
        assert_eq!(
            shown(renderer, consumer.take()?),
            Some((index.into(), index))
        );
    }
    Ok(worker.join().unwrap()?)
}

fn a_tuple_shares_a_slot(renderer: &impl Renderer, stream: &Stream) -> Fallible {
    let spec = (
        BufferSpec::<u32>::new(LEN),
        ImageSpec::<[u8; 4]>::new([3, 2]),
    );
    let (mut producer, mut consumer) = renderer.ring(spec, 2)?;
    for index in 0..5 {
        let texels = RGBA8.noise::<[u8; 4]>(6, index.into());
        let mut slot = producer.map(stream)?;
        let (mut buffer, mut image) = slot.members();
        buffer.view_mut()?.fill(stream, index)?;
        image.array_mut::<2>()?.copy_from(stream, &texels[..])?;
        slot.unmap()?;
        let frame = consumer.take()?.unwrap();
        let [buffer, image] = frame.objects() else {
            panic!("not two objects")
        };
        assert_eq!(renderer.download_words(buffer, LEN)?, [index; LEN]);
        assert_eq!(
            renderer.read_image(
                image,
                ImageShape {
                    size: [3, 2],
                    format: RGBA8,
                    bytes: 24
                }
            )?,
            texels.as_flattened()
        );
    }
    Ok(())
}

fn a_vec_shares_a_slot(renderer: &impl Renderer, stream: &Stream) -> Fallible {
    let (mut producer, mut consumer) =
        renderer.ring(Vec::from_iter((1..=16).map(BufferSpec::<u32>::new)), 2)?;
    for index in 0..5 {
        let mut slot = producer.map(stream)?;
        slot.members()
            .zip(index..)
            .try_for_each(|(mut part, value)| part.view_mut()?.fill(stream, value))?;
        slot.unmap()?;
        let frame = consumer.take()?.unwrap();
        let seen = frame
            .objects()
            .iter()
            .zip(1..)
            .map(|(object, len)| renderer.download_words(object, len).unwrap());
        assert_eq!(
            Vec::from_iter(seen),
            Vec::from_iter((1..=16).zip(index..).map(|(len, value)| vec![value; len]))
        );
    }
    Ok(())
}

fn frames_flow_to_cuda(renderer: &impl Renderer, stream: &Stream) -> Fallible {
    let (mut sender, mut receiver) = renderer.reverse_buffer_ring(LEN, 3)?;
    for first in [10, 20, 30] {
        assert_eq!(received(receiver.map(stream)?, stream)?, None);
        (first..first + 3).try_for_each(|value| send(renderer, &mut sender, value))?;
        assert_fails!(sender.begin(), Error::RingFull);
        assert_eq!(
            on_another_thread(|| received(receiver.map(stream)?, stream))?,
            Some(first)
        );
        assert_eq!(
            received(receiver.map_newest(stream)?, stream)?,
            Some(first + 2)
        );
        assert_eq!(received(receiver.map_newest(stream)?, stream)?, None);
    }
    Ok(())
}

fn an_abandoned_reverse_frame_publishes_nothing(
    renderer: &impl Renderer,
    stream: &Stream,
) -> Fallible {
    let (mut sender, mut receiver) = renderer.reverse_buffer_ring(LEN, 1)?;
    for by_panic in [false, true] {
        abandon(sender.begin()?, by_panic);
        assert_eq!(received(receiver.map(stream)?, stream)?, None);
        send(renderer, &mut sender, 1)?;
        abandon(receiver.map(stream)?.unwrap(), by_panic);
        assert_eq!(received(receiver.map(stream)?, stream)?, None);
        send(renderer, &mut sender, 2)?;
        assert_eq!(received(receiver.map(stream)?, stream)?, Some(2));
    }
    Ok(())
}

fn a_reverse_ring_closes(renderer: &impl Renderer, stream: &Stream) -> Fallible {
    let (mut sender, mut receiver) = renderer.reverse_buffer_ring(LEN, 2)?;
    send(renderer, &mut sender, 1)?;
    drop(sender);
    assert_eq!(received(receiver.map(stream)?, stream)?, Some(1));
    assert_fails!(receiver.map(stream), Error::RingClosed);
    let (mut sender, receiver) = renderer.reverse_buffer_ring(LEN, 2)?;
    drop(receiver);
    assert_fails!(sender.begin(), Error::RingClosed);
    Ok(())
}

fn bad_specs_are_refused(renderer: &impl Renderer, _stream: &Stream) -> Fallible {
    assert!(renderer.buffer_ring(LEN, 0).is_err() && renderer.reverse_buffer_ring(LEN, 0).is_err());
    assert!(renderer.ring(Vec::<BufferSpec<u32>>::new(), 2).is_err());
    for len in [0, usize::MAX] {
        assert!(
            renderer
                .ring((BufferSpec::<u32>::new(1), BufferSpec::<u32>::new(len)), 2)
                .is_err(),
            "{len}"
        );
    }
    for size in [[0, 1], [1, 0], [1 << 24, 1], [usize::MAX; 2]] {
        assert!(
            renderer.ring(ImageSpec::<[u8; 4]>::new(size), 2).is_err(),
            "{size:?}"
        );
    }
    assert!(
        renderer
            .ring(
                ImageSpec::<f32>::new([1, 1]).with_encoding(Encoding::Srgb),
                2
            )
            .is_err()
    );
    renderer.check_no_error_is_pending()
}
