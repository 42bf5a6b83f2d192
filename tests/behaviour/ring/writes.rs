//! `write` publishes a frame only if its closure succeeds, at both kinds of writing end.

use crate::fixtures::renderer::Renderer;
use crate::harness::prelude::*;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

tests_on_each_renderer! {
    []
        a_producer_publishes_only_on_success,
        a_failed_write_of_several_objects_publishes_none,
        a_sender_publishes_only_on_success;
}

const LEN: usize = 5;

/// How the closure of a write ends, once it has written the slot.
#[derive(Clone, Copy, PartialEq)]
enum Ending {
    Success,
    Error,
    Panic,
}

impl Ending {
    /// Each failure comes both first and after a frame, when the slot has a signal to wait for.
    const SEQUENCE: [Self; 6] = [
        Self::Error,
        Self::Panic,
        Self::Success,
        Self::Panic,
        Self::Error,
        Self::Success,
    ];

    fn reach(self) -> Fallible<&'static str> {
        match self {
            Self::Success => Ok("the closure's value"),
            Self::Error => Err("the closure's error".into()),
            Self::Panic => resume_unwind(Box::new(())),
        }
    }

    /// Runs a write whose closure ends so, and checks that the caller gets to see that.
    fn check(self, write: impl FnOnce() -> Fallible<&'static str>) {
        match (self, catch_unwind(AssertUnwindSafe(write))) {
            (Self::Success, Ok(Ok(value))) => assert_eq!(value, "the closure's value"),
            (Self::Error, Ok(Err(error))) => assert_eq!(error.to_string(), "the closure's error"),
            (Self::Panic, Err(_)) => {}
            (_, outcome) => panic!("the write ended with {outcome:?}"),
        }
    }
}

fn a_producer_publishes_only_on_success(renderer: &impl Renderer, stream: &Stream) -> Fallible {
    let (mut producer, mut consumer) = renderer.buffer_ring(LEN, 1)?;
    let mut published = 0;
    for (value, ending) in (1..).zip(Ending::SEQUENCE) {
        ending.check(|| {
            producer.write(stream, |mut slot| {
                slot.view_mut()?.fill(stream, value)?;
                ending.reach()
            })
        });
        let frame = consumer.take()?;
        assert_eq!(frame.is_some(), ending == Ending::Success);
        if let Some(frame) = frame {
            assert_eq!(frame.index(), published);
            assert_eq!(renderer.read_words(frame.object(), LEN)?, [value; LEN]);
            published += 1;
        }
    }
    producer.write(stream, |mut slot| slot.view_mut()?.fill(stream, 0))?;
    let refused: Result<()> = producer.write(stream, |_| panic!("there is no slot to lend"));
    assert_fails!(refused, Error::RingFull);
    Ok(())
}

fn a_failed_write_of_several_objects_publishes_none(
    renderer: &impl Renderer,
    stream: &Stream,
) -> Fallible {
    let spec = BufferSpec::<u32>::new(LEN);
    let (mut producer, mut consumer) = renderer.ring((spec, vec![spec; 2]), 2)?;
    let mut write = |words: &[u32]| {
        producer.write(stream, |(mut first, mut others)| {
            first.view_mut()?.fill(stream, words[0])?;
            others.try_for_each(|mut other| other.view_mut()?.copy_from(stream, words))
        })
    };
    assert_fails!(write(&[1; LEN + 1]), Error::SizeMismatch { .. });
    assert!(consumer.take()?.is_none());
    write(&[2; LEN])?;
    assert_fails!(write(&[3; LEN + 1]), Error::SizeMismatch { .. });
    drop(producer);
    let frame = consumer.take()?.ok_or("no frame")?;
    for object in frame.objects() {
        assert_eq!(renderer.read_words(object, LEN)?, [2; LEN]);
    }
    frame.finish()?;
    assert_fails!(consumer.take(), Error::RingClosed);
    Ok(())
}

fn a_sender_publishes_only_on_success(renderer: &impl Renderer, stream: &Stream) -> Fallible {
    let (mut sender, mut receiver) = renderer.reverse_buffer_ring(LEN, 1)?;
    for (value, ending) in (1..).zip(Ending::SEQUENCE) {
        ending.check(|| {
            sender.write(|frame| {
                renderer.write_words(frame.object(), &[value; LEN])?;
                ending.reach()
            })
        });
        let slot = receiver.map(stream)?;
        assert_eq!(slot.is_some(), ending == Ending::Success);
        if let Some(slot) = slot {
            assert_eq!(slot.view().to_vec(stream)?, [value; LEN]);
        }
    }
    assert!(sender.write(|_| Ending::Error.reach()).is_err());
    drop(sender);
    assert_fails!(receiver.map(stream), Error::RingClosed);
    Ok(())
}
