//! Slow work on one side of a ring holds the other side back. Without the semaphore waits, these
//! read a wrong frame.

use crate::fixtures::renderer::Renderer;
use crate::fixtures::renderer::opengl::gl_with;
use crate::fixtures::renderer::publish;
use crate::harness::prelude::*;
#[cfg(feature = "vulkan")]
use support::vulkan::Vulkan;
#[cfg(feature = "wgpu-31")]
use support::wgpu::Wgpu;

tests! {
    [Gl, Gpu] a_slow_kernel_holds_the_draw_back, a_slow_draw_holds_the_kernel_back;
}

const LEN: usize = 4;
/// The first round may be ordered by accident, while the drivers load their code.
const ROUNDS: u32 = 4;

/// Calls a generic function with each renderer, and with whether its rings must leave the host
/// free.
macro_rules! on_each_renderer {
    ($test:ident) => {{
        let mut table = Table::default();
        table.check("GL", || {
            $test(&gl_with(GlOptions::new())?, cfg!(feature = "vulkan"))
        });
        table.check("GL without Vulkan", || {
            $test(&gl_with(GlOptions::new().without_vulkan())?, false)
        });
        #[cfg(feature = "vulkan")]
        table.check("Vulkan", || $test(&Vulkan::new()?, true));
        #[cfg(feature = "wgpu-31")]
        table.check("wgpu", || $test(&Wgpu::new()?, true));
        #[cfg(feature = "wgpu-31")]
        table.check("wgpu without semaphores", || {
            $test(&Wgpu::without_semaphores()?, false)
        });
        table.finish()
    }};
}

fn a_slow_kernel_holds_the_draw_back() -> Fallible {
    on_each_renderer!(slow_kernel)
}

fn a_slow_draw_holds_the_kernel_back() -> Fallible {
    on_each_renderer!(slow_draw)
}

fn slow_kernel(renderer: &impl Renderer, on_gpu: bool) -> Fallible {
    let (stream, kernels) = (
        renderer.cuda().new_stream()?,
        Kernels::new(renderer.cuda())?,
    );
    let ones = DeviceBuffer::from_slice(&stream, &[1; LEN])?;
    let (mut producer, mut consumer) = renderer.buffer_ring(LEN, 1)?;
    let mut overlapped = false;
    for round in 1..=ROUNDS {
        let mut slot = producer.map(&stream)?;
        // Long enough for the renderer to compile a shader.
        (0..3).try_for_each(|_| kernels.delay(&stream))?;
        kernels.scale(&stream, slot.view_mut()?, ones.view(), round)?;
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
    if on_gpu && !overlapped {
        Err("the kernel had always ended when the frame began".into())
    } else {
        Ok(())
    }
}

/// The draw copies from one ring to another. CUDA overwrites its source and reads its target as
/// early as it may.
fn slow_draw(renderer: &impl Renderer, on_gpu: bool) -> Fallible {
    let (writer, reader) = (renderer.cuda().new_stream()?, renderer.cuda().new_stream()?);
    let (mut producer, mut consumer) = renderer.buffer_ring(LEN, 1)?;
    let (mut sender, mut receiver) = renderer.reverse_buffer_ring(LEN, 1)?;
    let mut overlapped = false;
    publish(&mut producer, &writer, 1)?;
    for round in 1..=ROUNDS {
        writer.synchronize()?;
        let (source, target) = (consumer.take()?.ok_or("no frame")?, sender.begin()?);
        let clean_up = renderer.slow_copy(source.object(), target.object())?;
        source.finish()?;
        target.finish()?;
        publish(&mut producer, &writer, round + 1)?;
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
    if on_gpu && !overlapped {
        Err("the kernel never had to wait".into())
    } else {
        Ok(())
    }
}
