//! The rules of a ring, on each transport that OpenGL has here.

use crate::fixtures::renderer::opengl::{gl_copy_words, gl_with};
use crate::fixtures::renderer::{PATIENCE, Producer, Renderer, Shape, publish};
use crate::harness::prelude::*;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::time::{Duration, Instant};

tests! {
    [Gl] frames_come_in_order, newest_skips_and_repeats, newest_keeps_nothing_with_one_slot, a_full_ring_refuses,
        slots_start_zeroed_and_keep_their_contents, frames_outlive_the_producer, a_dropped_consumer_closes_the_ring,
        an_abandoned_guard_publishes_nothing, an_abandoned_frame_goes_back, waits_time_out, a_drop_ends_a_wait,
        the_ends_work_on_two_threads, a_tuple_shares_a_slot, a_vec_shares_a_slot, frames_flow_to_cuda,
        an_abandoned_reverse_frame_publishes_nothing, a_reverse_ring_closes, the_gl_end_needs_its_context,
        bad_specs_are_refused, gl_state_is_left_alone, the_fallback_says_so;
    [Gl, Gpu] #[cfg(feature = "vulkan")] slots_are_shared_by_default;
}

type Consumer = FrameConsumer<GlObject>;
type Sender = FrameSender<GlObject>;
type Receiver = FrameReceiver<kind::Buffer<u32>>;

const LEN: usize = 5;
const SHORT: Duration = Duration::from_millis(10);

fn on_each_transport(body: impl Fn(&GlFixture) -> Fallible) -> Fallible {
    let fallback = || GlOptions::new().without_vulkan();
    let mut table = Table::default();
    let staged = fallback().with_staging(Staging::Always);
    for (name, options) in [
        ("default", GlOptions::new()),
        ("without Vulkan", fallback()),
        ("staged", staged),
    ] {
        let outcome = catch_unwind(AssertUnwindSafe(|| body(&gl_with(options)?)));
        table.case(name, outcome.unwrap_or_else(|_| Err("it panicked".into())));
    }
    table.finish()
}

fn ring(gl: &GlFixture, slots: usize) -> Result<(Producer, Consumer)> {
    gl.interop.ring(BufferSpec::<u32>::new(LEN), slots)
}

fn reverse_ring(gl: &GlFixture, slots: usize) -> Result<(Sender, Receiver)> {
    gl.interop.reverse_ring(BufferSpec::<u32>::new(LEN), slots)
}

fn send(sender: &mut Sender, value: u32) -> Result<()> {
    let frame = sender.begin()?;
    gl_overwrite(frame.object().name(), &[value; LEN]);
    frame.finish()
}

fn only_value(words: Vec<u32>) -> u32 {
    assert_eq!(words, [words[0]; LEN]);
    words[0]
}

/// A frame's index, and the value that fills it.
fn shown(frame: Option<Frame<'_, GlObject>>) -> Option<(u64, u32)> {
    frame.map(|frame| (frame.index(), only_value(words_of(frame.object(), LEN))))
}

/// GL cannot map a shared buffer, so this reads a copy.
fn words_of(object: &GlObject, len: usize) -> Vec<u32> {
    let copy = buffer_with(&vec![0u32; len]);
    gl_copy_words(object.name(), copy, 0, len);
    let words = read_buffer(copy);
    gl_delete(copy);
    words
}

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

fn frames_come_in_order() -> Fallible {
    on_each_transport(|gl| {
        for slots in 1..=4 {
            let (mut producer, mut consumer) = ring(gl, slots as usize)?;
            assert_eq!(consumer.slots(), slots as usize);
            assert!(consumer.slot_objects(slots as usize).is_none());
            for burst in (0..3).map(|round| round * slots..(round + 1) * slots) {
                assert_eq!(shown(consumer.take()?), None);
                burst
                    .clone()
                    .try_for_each(|index| publish(&mut producer, &gl.stream, 100 + index))?;
                for index in burst {
                    let frame = consumer.take()?.unwrap();
                    let (slot, name) = (frame.slot(), frame.object().name());
                    assert_eq!(shown(Some(frame)), Some((index.into(), 100 + index)));
                    assert_eq!(consumer.slot_objects(slot).unwrap()[0].name(), name);
                }
            }
        }
        Ok(())
    })
}

fn newest_skips_and_repeats() -> Fallible {
    on_each_transport(|gl| {
        let (mut producer, mut consumer) = ring(gl, 3)?;
        assert_eq!(shown(consumer.newest()?), None);
        publish(&mut producer, &gl.stream, 100)?;
        for index in (0..10).step_by(2) {
            assert_eq!(shown(consumer.newest()?), Some((index.into(), 100 + index)));
            assert_eq!(shown(consumer.newest()?), Some((index.into(), 100 + index)));
            (1..=2)
                .try_for_each(|ahead| publish(&mut producer, &gl.stream, 100 + index + ahead))?;
            assert_fails!(producer.map(&gl.stream), Error::RingFull);
        }
        drop(producer);
        assert_eq!(shown(consumer.newest()?), Some((10, 110)));
        assert_fails!(consumer.newest(), Error::RingClosed);
        Ok(())
    })
}

fn newest_keeps_nothing_with_one_slot() -> Fallible {
    on_each_transport(|gl| {
        let (mut producer, mut consumer) = ring(gl, 1)?;
        for index in 0..3 {
            publish(&mut producer, &gl.stream, 100 + index)?;
            assert_eq!(shown(consumer.newest()?), Some((index.into(), 100 + index)));
            assert_eq!(shown(consumer.newest()?), None);
        }
        Ok(())
    })
}

fn a_full_ring_refuses() -> Fallible {
    on_each_transport(|gl| {
        let (mut producer, mut consumer) = ring(gl, 2)?;
        [1, 2]
            .into_iter()
            .try_for_each(|value| publish(&mut producer, &gl.stream, value))?;
        let frame = consumer.take()?.unwrap();
        assert_fails!(producer.map(&gl.stream), Error::RingFull);
        frame.finish()?;
        publish(&mut producer, &gl.stream, 3)?;
        assert_eq!(shown(consumer.take()?), Some((1, 2)));
        assert_eq!(shown(consumer.take()?), Some((2, 3)));
        Ok(())
    })
}

fn slots_start_zeroed_and_keep_their_contents() -> Fallible {
    on_each_transport(|gl| {
        let (mut producer, mut consumer) = ring(gl, 1)?;
        drop(producer.map(&gl.stream)?);
        assert_eq!(shown(consumer.take()?), Some((0, 0)));
        publish(&mut producer, &gl.stream, 7)?;
        assert_eq!(shown(consumer.take()?), Some((1, 7)));
        assert_eq!(
            received(Some(producer.map(&gl.stream)?), &gl.stream)?,
            Some(7)
        );
        assert_eq!(shown(consumer.take()?), Some((2, 7)));
        Ok(())
    })
}

fn frames_outlive_the_producer() -> Fallible {
    on_each_transport(|gl| {
        let (mut producer, mut consumer) = ring(gl, 3)?;
        [1, 2]
            .into_iter()
            .try_for_each(|value| publish(&mut producer, &gl.stream, value))?;
        assert!(!consumer.is_closed());
        on_another_thread(move || drop(producer));
        assert!(consumer.wait(PATIENCE)?);
        assert_eq!(shown(consumer.take()?), Some((0, 1)));
        assert_eq!(shown(consumer.take()?), Some((1, 2)));
        assert!(consumer.is_closed());
        assert_fails!(consumer.take(), Error::RingClosed);
        assert_fails!(consumer.wait(PATIENCE), Error::RingClosed);
        Ok(())
    })
}

fn a_dropped_consumer_closes_the_ring() -> Fallible {
    on_each_transport(|gl| {
        let (mut producer, consumer) = ring(gl, 3)?;
        publish(&mut producer, &gl.stream, 1)?;
        assert!(!producer.is_closed());
        let mut slot = producer.map(&gl.stream)?;
        drop(consumer);
        slot.view_mut()?.fill(&gl.stream, 2)?;
        assert_eq!(received(Some(slot), &gl.stream)?, Some(2));
        assert!(producer.is_closed());
        assert_fails!(producer.map(&gl.stream), Error::RingClosed);
        assert_fails!(producer.wait(PATIENCE), Error::RingClosed);
        Ok(())
    })
}

fn an_abandoned_guard_publishes_nothing() -> Fallible {
    on_each_transport(|gl| {
        let (mut producer, mut consumer) = ring(gl, 1)?;
        for (index, by_panic) in (0..).zip([false, true, false, true]) {
            let mut slot = producer.map(&gl.stream)?;
            slot.view_mut()?.fill(&gl.stream, 99)?;
            abandon(slot, by_panic);
            assert_eq!(shown(consumer.take()?), None);
            publish(&mut producer, &gl.stream, index)?;
            assert_eq!(shown(consumer.take()?), Some((index.into(), index)));
        }
        abandon(producer.map(&gl.stream)?, false);
        drop(producer);
        assert_fails!(consumer.take(), Error::RingClosed);
        Ok(())
    })
}

fn an_abandoned_frame_goes_back() -> Fallible {
    on_each_transport(|gl| {
        let (mut producer, mut consumer) = ring(gl, 1)?;
        publish(&mut producer, &gl.stream, 1)?;
        abandon(consumer.take()?.unwrap(), true);
        publish(&mut producer, &gl.stream, 2)?;
        abandon(consumer.take()?.unwrap(), false);
        assert_fails!(producer.map(&gl.stream), Error::RingFull);
        assert_eq!(shown(consumer.take()?), None);
        publish(&mut producer, &gl.stream, 3)?;
        assert_eq!(shown(consumer.take()?), Some((2, 3)));
        Ok(())
    })
}

fn waits_time_out() -> Fallible {
    on_each_transport(|gl| {
        let ((mut producer, mut consumer), start) = (ring(gl, 1)?, Instant::now());
        assert_eq!(
            (producer.wait(Duration::MAX)?, consumer.wait(SHORT)?),
            (true, false)
        );
        publish(&mut producer, &gl.stream, 1)?;
        assert_eq!(
            (producer.wait(SHORT)?, consumer.wait(Duration::ZERO)?),
            (false, true)
        );
        assert!(start.elapsed() >= 2 * SHORT);
        Ok(())
    })
}

fn a_drop_ends_a_wait() -> Fallible {
    on_each_transport(|gl| {
        let (mut producer, consumer) = ring(gl, 1)?;
        publish(&mut producer, &gl.stream, 1)?;
        let (start, waiter) = (
            Instant::now(),
            std::thread::spawn(move || producer.wait(PATIENCE)),
        );
        std::thread::sleep(SHORT);
        drop(consumer);
        assert_fails!(waiter.join().unwrap(), Error::RingClosed);
        assert!(
            start.elapsed() < PATIENCE,
            "only the timeout ended the wait"
        );
        Ok(())
    })
}

fn the_ends_work_on_two_threads() -> Fallible {
    on_each_transport(|gl| {
        let ((mut producer, mut consumer), stream) = (ring(gl, 3)?, gl.stream.clone());
        let worker = std::thread::spawn(move || {
            (0..100).try_for_each(|value| {
                producer
                    .wait(PATIENCE)
                    .and_then(|_| publish(&mut producer, &stream, value))
            })
        });
        for index in 0..100 {
            assert!(consumer.wait(PATIENCE)?);
            assert_eq!(shown(consumer.take()?), Some((index.into(), index)));
        }
        Ok(worker.join().unwrap()?)
    })
}

fn a_tuple_shares_a_slot() -> Fallible {
    on_each_transport(|gl| {
        let spec = (
            BufferSpec::<u32>::new(LEN),
            ImageSpec::<[u8; 4]>::new([3, 2]),
        );
        let (mut producer, mut consumer) = gl.interop.ring(spec, 2)?;
        for index in 0..5 {
            let texels = RGBA8.noise::<[u8; 4]>(6, index.into());
            let mut slot = producer.map(&gl.stream)?;
            let (mut buffer, mut image) = slot.members();
            buffer.view_mut()?.fill(&gl.stream, index)?;
            image.array_mut::<2>()?.copy_from(&gl.stream, &texels[..])?;
            slot.unmap()?;
            let frame = consumer.take()?.unwrap();
            let [buffer, image] = frame.objects() else {
                panic!("not two objects")
            };
            assert_eq!(words_of(buffer, LEN), [index; LEN]);
            assert_eq!(
                gl.read_image(
                    image,
                    Shape {
                        size: [3, 2],
                        format: RGBA8,
                        bytes: 24
                    }
                )?,
                texels.as_flattened()
            );
        }
        Ok(())
    })
}

fn a_vec_shares_a_slot() -> Fallible {
    on_each_transport(|gl| {
        let (mut producer, mut consumer) = gl
            .interop
            .ring(Vec::from_iter((1..=16).map(BufferSpec::<u32>::new)), 2)?;
        for index in 0..5 {
            let mut slot = producer.map(&gl.stream)?;
            slot.members()
                .zip(index..)
                .try_for_each(|(mut part, value)| part.view_mut()?.fill(&gl.stream, value))?;
            slot.unmap()?;
            let frame = consumer.take()?.unwrap();
            let seen = frame
                .objects()
                .iter()
                .zip(1..)
                .map(|(object, len)| words_of(object, len));
            assert_eq!(
                Vec::from_iter(seen),
                Vec::from_iter((1..=16).zip(index..).map(|(len, value)| vec![value; len]))
            );
        }
        Ok(())
    })
}

fn frames_flow_to_cuda() -> Fallible {
    on_each_transport(|gl| {
        let ((mut sender, mut receiver), stream) = (reverse_ring(gl, 3)?, &gl.stream);
        for first in [10, 20, 30] {
            assert_eq!(received(receiver.map(stream)?, stream)?, None);
            (first..first + 3).try_for_each(|value| send(&mut sender, value))?;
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
    })
}

fn an_abandoned_reverse_frame_publishes_nothing() -> Fallible {
    on_each_transport(|gl| {
        let ((mut sender, mut receiver), stream) = (reverse_ring(gl, 1)?, &gl.stream);
        for by_panic in [false, true] {
            abandon(sender.begin()?, by_panic);
            assert_eq!(received(receiver.map(stream)?, stream)?, None);
            send(&mut sender, 1)?;
            abandon(receiver.map(stream)?.unwrap(), by_panic);
            assert_eq!(received(receiver.map(stream)?, stream)?, None);
            send(&mut sender, 2)?;
            assert_eq!(received(receiver.map(stream)?, stream)?, Some(2));
        }
        Ok(())
    })
}

fn a_reverse_ring_closes() -> Fallible {
    on_each_transport(|gl| {
        let (mut sender, mut receiver) = reverse_ring(gl, 2)?;
        send(&mut sender, 1)?;
        drop(sender);
        assert_eq!(received(receiver.map(&gl.stream)?, &gl.stream)?, Some(1));
        assert_fails!(receiver.map(&gl.stream), Error::RingClosed);
        let (mut sender, receiver) = reverse_ring(gl, 2)?;
        drop(receiver);
        assert_fails!(sender.begin(), Error::RingClosed);
        Ok(())
    })
}

fn the_gl_end_needs_its_context() -> Fallible {
    on_each_transport(|gl| {
        let ((mut producer, mut consumer), (mut sender, _receiver)) =
            (ring(gl, 2)?, reverse_ring(gl, 1)?);
        gl.context.release();
        publish(&mut producer, &gl.stream, 1)?;
        let refused = [
            consumer.take().err(),
            consumer.newest().err(),
            sender.begin().err(),
            ring(gl, 1).err(),
        ];
        gl.context.make_current();
        assert!(
            refused
                .iter()
                .all(|error| matches!(error, Some(Error::NoGlContext))),
            "{refused:?}"
        );
        assert_eq!(shown(consumer.take()?), Some((0, 1)));
        Ok(send(&mut sender, 1)?)
    })
}

fn bad_specs_are_refused() -> Fallible {
    on_each_transport(|gl| {
        assert!(ring(gl, 0).is_err() && reverse_ring(gl, 0).is_err());
        assert!(gl.interop.ring(Vec::<BufferSpec<u32>>::new(), 2).is_err());
        for len in [0, usize::MAX] {
            assert!(
                gl.interop
                    .ring((BufferSpec::<u32>::new(1), BufferSpec::<u32>::new(len)), 2)
                    .is_err(),
                "{len}"
            );
        }
        for size in [[0, 1], [1, 0], [1 << 24, 1], [usize::MAX; 2]] {
            assert!(
                gl.interop.ring(ImageSpec::<[u8; 4]>::new(size), 2).is_err(),
                "{size:?}"
            );
        }
        assert!(
            gl.interop
                .ring(
                    ImageSpec::<f32>::new([1, 1]).with_encoding(Encoding::Srgb),
                    2
                )
                .is_err()
        );
        support::gl_util::check_error()
    })
}

fn gl_state_is_left_alone() -> Fallible {
    let settings = [
        gl::ARRAY_BUFFER_BINDING,
        gl::COPY_READ_BUFFER,
        gl::COPY_WRITE_BUFFER,
        gl::PIXEL_PACK_BUFFER_BINDING,
        gl::PIXEL_UNPACK_BUFFER_BINDING,
        gl::TEXTURE_BINDING_2D,
        gl::READ_FRAMEBUFFER_BINDING,
        gl::PACK_ALIGNMENT,
        gl::UNPACK_ALIGNMENT,
    ];
    on_each_transport(|gl| {
        gl_framebuffer(&[(gl::COLOR_ATTACHMENT0, &GlImage::flat(RGBA8, [1, 1]))]);
        for target in [
            gl::ARRAY_BUFFER,
            gl::COPY_READ_BUFFER,
            gl::COPY_WRITE_BUFFER,
            gl::PIXEL_UNPACK_BUFFER,
        ] {
            // SAFETY: the call takes no pointer.
            unsafe { gl::BindBuffer(target, buffer_with(&[0u32])) };
        }
        let spec = || {
            (
                BufferSpec::<u32>::new(LEN),
                ImageSpec::<[u8; 4]>::new([3, 2]),
            )
        };
        Ok(assert_leaves_gl_alone(&settings, || {
            let (mut producer, mut consumer) = gl.interop.ring(spec(), 2)?;
            producer.map(&gl.stream)?.unmap()?;
            consumer.take()?.unwrap().finish()?;
            gl.interop.reverse_ring(spec(), 2)?.0.begin()?.finish()
        })?)
    })
}

fn the_fallback_says_so() -> Fallible {
    for (staging, transport) in [
        (Staging::Never, Transport::Registered),
        (Staging::Always, Transport::Staged),
    ] {
        let gl = gl_with(GlOptions::new().without_vulkan().with_staging(staging))?;
        let log = record(|| {
            let (producer, consumer) = ring(&gl, 2)?;
            assert_eq!([producer.transport(), consumer.transport()], [transport; 2]);
            Ok(())
        })?;
        assert!(
            log.messages
                .iter()
                .any(|(level, text)| *level == log::Level::Warn && text.contains("ring")),
            "{log:?}"
        );
    }
    Ok(())
}

#[cfg(feature = "vulkan")]
fn slots_are_shared_by_default() -> Fallible {
    let gl = gl_with(GlOptions::new())?;
    let ((producer, consumer), (sender, receiver)) = (ring(&gl, 2)?, reverse_ring(&gl, 2)?);
    let transports = [
        producer.transport(),
        consumer.transport(),
        sender.transport(),
        receiver.transport(),
    ];
    assert_eq!(transports, [Transport::Shared; 4]);
    assert!(!producer.waits_on_host() && !consumer.waits_on_host());
    Ok(())
}
