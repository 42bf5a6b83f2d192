//! A slot that a stream has used stays with CUDA for as long as that stream is captured into a
//! graph.

use crate::harness::prelude::*;

tests! {
    [Gl]
        a_ring_slot_waits_for_the_capture;
}

fn a_ring_slot_waits_for_the_capture() -> Fallible {
    let gl = GlFixture::new()?;
    let captured = stream()?;
    let spec = BufferSpec::<u32>::new(4);
    let (mut sender, mut receiver) = gl.interop.reverse_ring((spec, spec), 1)?;
    sender.begin()?.finish()?;
    let mut batch = receiver.map(&gl.stream)?.ok_or("no frame")?;
    batch.members().1.view_mut()?.fill(&captured, 7)?;
    std::mem::forget(batch);
    while_capturing(&captured, || {
        assert_fails!(receiver.map(&gl.stream), Error::Capturing { .. })
    });
    assert_fails!(sender.begin(), Error::RingFull);
    assert!(receiver.map(&gl.stream)?.is_none());
    Ok(sender.begin()?.finish()?)
}
