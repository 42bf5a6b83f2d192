//! Nothing can wait for a stream while it is captured into a graph, so a resource that such a
//! stream has used is released only after the capture.

use crate::harness::prelude::*;

tests! {
    [Gl]
        an_unregister_waits_for_the_capture,
        a_held_mapping_waits_for_the_capture;
}

/// Asserts that the resource of `name` is unregistered by the first call after the capture, and
/// holds sevens.
fn assert_unregistered_later(
    gl: &GlFixture,
    captured: &Stream,
    name: u32,
    words: Words,
) -> Fallible {
    let log = while_capturing(captured, || {
        record(|| {
            drop(words);
            assert_fails!(
                gl.interop.register_buffer::<u32>(name, Access::ReadOnly),
                Error::AlreadyRegistered { .. }
            );
            Ok(())
        })
    })?;
    assert!(
        log.count("cuGraphics") == 0 && log.errors().is_empty(),
        "{log:?}"
    );
    assert_eq!(
        gl.read(&mut gl.interop.register_buffer(name, Access::ReadOnly)?)?,
        [7; 4]
    );
    Ok(())
}

fn an_unregister_waits_for_the_capture() -> Fallible {
    let gl = GlFixture::new()?;
    let kernels = Kernels::new(&context()?)?;
    let (name, mut words) = gl.buffer(&[0; 4], Access::ReadWrite)?;
    let mut mapped = words.map(&gl.stream)?;
    kernels.delay(&gl.stream)?;
    mapped.view_mut()?.fill(&gl.stream, 7)?;
    mapped.unmap()?;
    while_capturing(&gl.stream, || {
        assert_fails!(words.detach(), Error::Capturing { .. })
    });
    assert_unregistered_later(&gl, &gl.stream, name, words)
}

fn a_held_mapping_waits_for_the_capture() -> Fallible {
    let captured = stream()?;
    let kernels = Kernels::new(&context()?)?;
    for staging in [Staging::Never, Staging::Always] {
        let gl = GlFixture::with_staging(HiddenContext::new(Api::Gl)?, staging)?;
        let (name, mut words) = gl.buffer(&[0; 4], Access::ReadWrite)?;
        let mut mapped = words.map(&gl.stream)?;
        kernels.delay(&captured)?;
        mapped.view_mut()?.fill(&captured, 7)?;
        while_capturing(&captured, || {
            assert_fails!(mapped.unmap(), Error::Capturing { .. })
        });
        assert_unregistered_later(&gl, &captured, name, words)?;
    }
    Ok(())
}
