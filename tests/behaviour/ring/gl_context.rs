//! The OpenGL end of a ring needs its context to be current, and leaves that context's state alone.

use crate::fixtures::renderer::{Renderer, publish};
use crate::harness::prelude::*;

tests_on_each_gl_transport! {
    []
        the_gl_end_needs_its_context,
        gl_state_is_left_alone;
}

const LEN: usize = 5;

fn the_gl_end_needs_its_context(gl: &GlFixture, stream: &Stream) -> Fallible {
    let (mut producer, mut consumer) = gl.buffer_ring(LEN, 2)?;
    let (mut sender, _receiver) = gl.reverse_buffer_ring(LEN, 1)?;
    gl.context.release();
    publish(&mut producer, stream, 1)?;
    let refused = [
        consumer.take().err(),
        consumer.newest().err(),
        sender.begin().err(),
        gl.buffer_ring(LEN, 1).err(),
    ];
    gl.context.make_current();
    assert!(
        refused
            .iter()
            .all(|error| matches!(error, Some(Error::NoGlContext))),
        "{refused:?}"
    );
    let frame = consumer.take()?.ok_or("no frame")?;
    assert_eq!(frame.index(), 0);
    assert_eq!(gl.download_words(frame.object(), LEN)?, [1; LEN]);
    frame.finish()?;
    let frame = sender.begin()?;
    gl.upload_words(frame.object(), &[1; LEN])?;
    Ok(frame.finish()?)
}

fn gl_state_is_left_alone(gl: &GlFixture, stream: &Stream) -> Fallible {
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
        producer.map(stream)?.unmap()?;
        consumer.take()?.unwrap().finish()?;
        gl.interop.reverse_ring(spec(), 2)?.0.begin()?.finish()
    })?)
}
