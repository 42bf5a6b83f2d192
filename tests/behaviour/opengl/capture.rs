//! A map or an unmap on a stream that is being captured is refused, and leaves the capture intact.

use crate::fixtures::rgba_texture::{mutable_texture, register};
use crate::harness::prelude::*;

tests_also_staged! {
    [Gl]
        a_capture_survives_a_batch_and_an_unmap;
}

fn a_capture_survives_a_batch_and_an_unmap() -> Fallible {
    let gl = GlFixture::new()?;
    let (_, mut buffer) = gl.buffer(&ramp(4), Access::ReadWrite)?;
    let mut image = register(&gl, &mutable_texture())?;
    while_capturing(&gl.stream, || {
        assert_fails!(
            map_all(&gl.stream, (&mut buffer, &mut image)),
            Error::Capturing { .. }
        )
    });
    let mut mapped = buffer.map(&gl.stream)?;
    mapped.view_mut()?.fill(&gl.stream, 7)?;
    while_capturing(&gl.stream, || {
        assert_fails!(mapped.unmap(), Error::Capturing { .. })
    });
    assert_eq!(gl.read(&mut buffer)?, [7; 4]);
    Ok(())
}
