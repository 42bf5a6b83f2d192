//! A ring's end holds one slot at a time, and nothing from a slot outlives its hand-over.

use cuda_interop::{FrameConsumer, FrameProducer, GlObject, Result, Stream, kind};

type Producer = FrameProducer<kind::Buffer<u32>>;

fn two_slots(producer: &mut Producer, stream: &Stream) -> Result<()> {
    let _first = producer.map(stream)?;
    let _second = producer.map(stream)?; //~ E0499 `*producer`
    Ok(())
}

fn write_after_publishing(producer: &mut Producer, stream: &Stream) -> Result<()> {
    let mut slot = producer.map(stream)?;
    let mut view = slot.view_mut()?;
    slot.unmap()?; //~ E0505 `slot`
    view.fill(stream, 0)
}

fn two_frames(consumer: &mut FrameConsumer<GlObject>) -> Result<()> {
    let _first = consumer.take()?;
    let _second = consumer.newest()?; //~ E0499 `*consumer`
    Ok(())
}

fn object_after_finishing(consumer: &mut FrameConsumer<GlObject>) -> Result<u32> {
    let frame = consumer.take()?.unwrap();
    let object = frame.object();
    frame.finish()?; //~ E0505 `frame`
    Ok(object.name())
}

fn end_dropped_under_its_frame(mut consumer: FrameConsumer<GlObject>) -> Result<()> {
    let _frame = consumer.take()?;
    drop(consumer); //~ E0505 `consumer`
    Ok(())
}

fn main() {}
