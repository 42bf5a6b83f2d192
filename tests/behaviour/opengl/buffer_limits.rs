//! Buffers that must never reach the driver. They are small ones in truth, of which GL is made to
//! say otherwise.

use crate::fixtures::gl_loader::connect_replacing;
use crate::harness::prelude::*;
use std::cell::Cell;

tests! {
    [Gl, StandIn]
        a_buffer_of_4_gib_is_refused_at_once,
        a_buffer_that_grows_to_4_gib_is_refused,
        the_largest_buffer_is_accepted,
        a_ring_of_4_gib_buffers_is_refused_at_once,
        a_sparse_buffer_is_staged;
}

const GIB_4: i64 = 1 << 32;

thread_local! {
    /// One parameter of every buffer, and the value that GL is made to give for it.
    static PRETENDED: Cell<Option<(u32, i64)>> = const { Cell::new(None) };
}

/// # Safety
/// As for `glGetBufferParameteri64v`.
unsafe extern "system" fn get_buffer_parameter(target: u32, name: u32, value: *mut i64) {
    // SAFETY: the caller's promises are those of the real function.
    unsafe {
        match PRETENDED.get() {
            Some((pretended, answer)) if pretended == name => *value = answer,
            _ => gl::GetBufferParameteri64v(target, name, value),
        }
    }
}

fn connect(staging: Staging) -> Fallible<GlFixture> {
    PRETENDED.set(None);
    let replacement = (c"glGetBufferParameteri64v", get_buffer_parameter as _);
    let context = HiddenContext::new(Api::Gl)?;
    let options = GlOptions::new().with_staging(staging);
    // SAFETY: the signatures are the same.
    Ok(unsafe { connect_replacing(context, options, &[replacement])? })
}

/// Asserts that `call` fails with the limit, before the driver is asked for any memory.
fn assert_too_large<T>(call: impl FnOnce() -> Result<T>) -> Result<()> {
    let log = record(|| {
        let message = assert_fails!(
            call(),
            Error::TooLarge {
                limit: 0xffff_ffff,
                ..
            }
        );
        assert_mentions(&message, &["4 GiB", "4294967295", "smaller"]);
        Ok(())
    })?;
    assert_eq!(log.count("cuGraphics") + log.count("cuMem"), 0, "{log:?}");
    Ok(())
}

fn a_buffer_of_4_gib_is_refused_at_once() -> Fallible {
    for staging in [Staging::Never, Staging::Always] {
        let gl = connect(staging)?;
        for bytes in [GIB_4, GIB_4 + 16, 3 * GIB_4] {
            PRETENDED.set(Some((gl::BUFFER_SIZE, bytes)));
            assert_too_large(|| gl.buffer(&ramp(4), Access::ReadWrite))?;
        }
    }
    Ok(())
}

fn a_buffer_that_grows_to_4_gib_is_refused() -> Fallible {
    for staging in [Staging::Never, Staging::Always] {
        let gl = connect(staging)?;
        let (_, mut words) = gl.buffer(&ramp(4), Access::ReadWrite)?;
        PRETENDED.set(Some((gl::BUFFER_SIZE, GIB_4 + 16)));
        assert_too_large(|| words.map(&gl.stream))?;
        PRETENDED.set(None);
        assert_eq!(gl.read(&mut words)?, ramp(4));
    }
    Ok(())
}

fn the_largest_buffer_is_accepted() -> Fallible {
    let gl = connect(Staging::Never)?;
    PRETENDED.set(Some((gl::BUFFER_SIZE, GIB_4 - 1)));
    let name = buffer_with(&ramp(4));
    let bytes = gl.interop.register_buffer::<u8>(name, Access::ReadWrite)?;
    assert_eq!(bytes.len(), 0xffff_ffff);
    Ok(())
}

fn a_ring_of_4_gib_buffers_is_refused_at_once() -> Fallible {
    for staging in [Staging::Never, Staging::Always] {
        let gl = connect(staging)?;
        let spec = (BufferSpec::<u32>::new(4), BufferSpec::<u32>::new(1 << 30));
        assert_too_large(|| gl.interop.ring(spec, 2))?;
        assert_too_large(|| gl.interop.reverse_ring(spec, 2))?;
    }
    Ok(())
}

fn a_sparse_buffer_is_staged() -> Fallible {
    const SPARSE_STORAGE_BIT_ARB: i64 = 0x400;
    let gl = connect(Staging::Never)?;
    let name = gl_immutable_buffer(&ramp(4), 0);
    PRETENDED.set(Some((gl::BUFFER_STORAGE_FLAGS, SPARSE_STORAGE_BIT_ARB)));
    let log = record(|| {
        let mut words = gl.interop.register_buffer(name, Access::ReadWrite)?;
        assert_eq!(words.transport(), Transport::Staged);
        assert_eq!(gl.read(&mut words)?, ramp(4));
        gl.write(&mut words, &[7; 4])
    })?;
    assert_eq!(gl_draw(name, 4)?, [7; 4]);
    assert_eq!(log.count("cuGraphics"), 0);
    assert_mentions(&format!("{:?}", log.messages), &["sparse"]);
    Ok(())
}
