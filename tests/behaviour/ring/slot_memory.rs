//! CUDA's end tells where each slot lies, before any is mapped.

use crate::fixtures::renderer::Renderer;
use crate::harness::prelude::*;

tests_on_each_renderer! {
    []
        each_frame_lies_where_the_end_has_said;
}

fn each_frame_lies_where_the_end_has_said(renderer: &impl Renderer, stream: &Stream) -> Fallible {
    let spec = (BufferSpec::<u32>::new(5), ImageSpec::<[u8; 4]>::new([3, 2]));
    let (mut producer, mut consumer) = renderer.ring(spec, 3)?;
    let slots = Vec::from_iter(
        producer
            .slot_addresses(0)?
            .into_iter()
            .zip(producer.slot_arrays(1)?),
    );
    let mut seen = Vec::new();
    for _ in 0..2 {
        for _ in 0..3 {
            producer.write(stream, |(buffer, image)| {
                let address = buffer.view().lend(stream, |address| address)?;
                image
                    .array::<2>()?
                    .lend(stream, |array| seen.push((address, array)))
            })?;
        }
        while consumer.take()?.is_some() {}
    }
    assert_eq!(seen, slots.repeat(2));
    assert_ne!(slots[0], slots[1]);

    let message = assert_fails!(producer.slot_addresses(1), Error::InvalidArgument { .. });
    assert_mentions(&message, &["image", "slot_arrays"]);
    assert_fails!(producer.slot_arrays(0), Error::InvalidArgument { .. });
    assert_fails!(producer.slot_addresses(2), Error::OutOfBounds { .. });

    let (mut sender, mut receiver) = renderer.reverse_buffer_ring(5, 2)?;
    let first = receiver.slot_addresses(0)?[0];
    sender.begin()?.finish()?;
    assert_eq!(receiver.map(stream)?.ok_or("no frame")?.as_ptr(), first);
    Ok(())
}
