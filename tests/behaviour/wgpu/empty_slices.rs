//! An empty slice of a shared buffer can be bound. wgpu 30 refuses that for any buffer.

use super::passes::render;
use super::version::{Wgpu, picture_target, wgpu};
use crate::fixtures::renderer::Renderer;
use crate::harness::prelude::*;
use support::Size;

tests! {
    [Vulkan]
        an_empty_slice_of_a_buffer_can_be_bound;
}

/// wgpu binds such a slice after the buffer's end. Without room there, the validation layer
/// objects.
fn an_empty_slice_of_a_buffer_can_be_bound() -> Fallible {
    let wgpu = Wgpu::new()?;
    let stream = wgpu.cuda().new_stream()?;
    let target = picture_target(&wgpu.device, Size::new(1, 1));
    for len in [5, 16, 4096] {
        let (mut producer, mut consumer) = wgpu.ring(BufferSpec::<u8>::new(len), 1)?;
        producer.write(&stream, |mut slot| slot.view_mut()?.fill(&stream, 7))?;
        let frame = consumer.take()?.ok_or("no frame")?;
        let buffer = frame.object().buffer().ok_or("not a buffer")?;
        assert_eq!(buffer.size(), len as u64);
        render(&wgpu, &target, wgpu::StoreOp::Store, |pass| {
            pass.set_vertex_buffer(0, buffer.slice(0..0));
            pass.set_index_buffer(buffer.slice(0..0), wgpu::IndexFormat::Uint32);
        });
        assert_eq!(wgpu.read_buffer::<u8>(buffer)?, vec![7; len / 4 * 4]);
    }
    Ok(())
}
