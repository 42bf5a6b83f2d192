//! A Vulkan ring when a call of Vulkan's fails, and when a fork leaves its device behind.

use crate::fixtures::renderer::{Renderer, publish};
use crate::harness::prelude::*;

tests! {
    [Gpu, Process(&[])] #[cfg(unix)] a_forked_child_leaves_a_vulkan_ring_alone;
}

#[cfg(unix)]
fn a_forked_child_leaves_a_vulkan_ring_alone() -> Fallible {
    let vulkan = support::vulkan::Vulkan::new()?;
    let (stream, (mut producer, consumer)) =
        (vulkan.cuda().new_stream()?, vulkan.buffer_ring(4, 2)?);
    publish(&mut producer, &stream, 7)?;
    let mut inherited = Some((producer, consumer));
    in_a_forked_child(|| {
        let log = record(|| {
            let (mut producer, mut consumer) = inherited.take().unwrap();
            assert_fails!(consumer.take(), Error::Forked);
            assert_fails!(producer.map(&stream), Error::Forked);
            assert_fails!(vulkan.buffer_ring(4, 2), Error::Forked);
            Ok(())
        })?;
        assert!(log.calls.is_empty() && log.errors().is_empty(), "{log:?}");
        Ok(())
    });
    let (_producer, mut consumer) = inherited.unwrap();
    assert_eq!(
        vulkan.read_words(consumer.take()?.ok_or("no frame")?.object(), 4)?,
        [7; 4]
    );
    Ok(())
}
