//! Buffers of every usage hint and storage flag give the right values, by whichever transport.

use crate::fixtures::renderer::{Renderer, gl_copy_words};
use crate::harness::prelude::*;
use std::ffi::{c_char, c_void};
use std::sync::atomic::{AtomicUsize, Ordering};
use support::gl_util::check_error;

tests_also_staged! {
    [Gl]
        every_usage_hint_survives_new_storage,
        every_storage_flag_gives_the_right_values,
        a_persistent_pointer_and_cuda_see_each_other,
        buffers_and_rings_provoke_no_gl_error;
    [Gles]
        every_usage_hint_survives_new_storage_on_gles,
        buffers_and_rings_provoke_no_gl_error_on_gles;
    [Gl, Process(&[("MESA_NO_ERROR", "1")])]
        buffers_and_rings_work_where_gl_checks_nothing;
    [Gl, NotStaged]
        the_transport_follows_the_hint,
        a_batch_may_mix_transports,
        a_buffer_that_gl_has_mapped_cannot_be_staged;
    [Gl, StandIn, NotStaged]
        a_refusal_describes_the_buffer;
}

const ACCESSES: [Access; 3] = [Access::ReadWrite, Access::ReadOnly, Access::WriteDiscard];
const READ_HINTS: [u32; 3] = [gl::STREAM_READ, gl::STATIC_READ, gl::DYNAMIC_READ];
const OTHER_HINTS: [u32; 6] = [
    gl::STREAM_DRAW,
    gl::STATIC_DRAW,
    gl::DYNAMIC_DRAW,
    gl::STREAM_COPY,
    gl::STATIC_COPY,
    gl::DYNAMIC_COPY,
];
const LEN: usize = 4096;

/// Gives a buffer new storage, with a usage hint.
fn store(name: u32, words: &[u32], hint: u32) {
    let bytes = size_of_val(words) as isize;
    // SAFETY: the size is the slice's.
    unsafe {
        gl::BindBuffer(gl::ARRAY_BUFFER, name);
        gl::BufferData(gl::ARRAY_BUFFER, bytes, words.as_ptr().cast(), hint);
    }
}

/// Maps the first `len` words of a buffer for the host.
fn map_in_gl(name: u32, len: usize, access: u32) -> *mut u32 {
    // SAFETY: neither call takes a pointer.
    let start = unsafe {
        gl::BindBuffer(gl::ARRAY_BUFFER, name);
        gl::MapBufferRange(gl::ARRAY_BUFFER, 0, 4 * len as isize, access)
    };
    assert!(!start.is_null(), "GL cannot map the buffer");
    start.cast()
}

fn unmap_in_gl(name: u32) {
    // SAFETY: neither call takes a pointer.
    unsafe {
        gl::BindBuffer(gl::ARRAY_BUFFER, name);
        gl::UnmapBuffer(gl::ARRAY_BUFFER);
    }
}

/// Has CUDA check that the buffer holds `value` and write `value + 1`, as far as its access allows.
/// Returns what it should hold afterwards.
fn visit_with_cuda(gl: &GlFixture, words: &mut Words, value: u32) -> Fallible<Vec<u32>> {
    let access = words.access();
    let mut mapped = words.map(&gl.stream)?;
    let mut expected = vec![value; mapped.view().len()];
    if access != Access::WriteDiscard {
        same_bits("CUDA", &mapped.view().to_vec(&gl.stream)?, &expected)?;
    }
    if access != Access::ReadOnly {
        mapped.view_mut()?.fill(&gl.stream, value + 1)?;
        expected.fill(value + 1);
    }
    mapped.unmap()?;
    Ok(expected)
}

/// Like `visit_with_cuda`, and then checks what a GL copy from the buffer gives.
fn round_trip(gl: &GlFixture, words: &mut Words, value: u32) -> Fallible {
    let expected = visit_with_cuda(gl, words, value)?;
    let copy = buffer_with(&vec![0u32; expected.len()]);
    gl_copy_words(words.gl_name().unwrap(), copy, 0, expected.len());
    let seen = read_buffer(copy);
    gl_delete(copy);
    same_bits("GL", &seen, &expected)
}

fn assert_transport(gl: &GlFixture, words: &Words, must_be_staged: bool) {
    let expected = if must_be_staged {
        Transport::Staged
    } else {
        gl.interop.transport()
    };
    assert_eq!(words.transport(), expected);
    assert_eq!(words.as_raw().is_none(), expected == Transport::Staged);
}

fn sweep_usage_hints(gl: &GlFixture) -> Fallible {
    let mut table = Table::default();
    for hint in READ_HINTS.into_iter().chain(OTHER_HINTS) {
        for access in ACCESSES {
            table.check(format!("{hint:#x} {access:?}"), || {
                let name = buffer_with(&[0u32]);
                store(name, &[0; LEN], hint);
                let mut words = gl.interop.register_buffer(name, access)?;
                for (frame, len) in (1..).zip([LEN, LEN, LEN, LEN, 5, 5, 4 * LEN, 4 * LEN]) {
                    store(name, &vec![10 * frame; len], hint);
                    round_trip(gl, &mut words, 10 * frame)?;
                    assert_transport(gl, &words, READ_HINTS.contains(&hint));
                }
                for value in [100, 200, 300] {
                    copy_into(name, &[value; 4 * LEN]);
                    round_trip(gl, &mut words, value)?;
                }
                check_error()
            });
        }
    }
    table.finish()
}

fn every_usage_hint_survives_new_storage() -> Fallible {
    sweep_usage_hints(&GlFixture::new()?)
}

fn every_usage_hint_survives_new_storage_on_gles() -> Fallible {
    sweep_usage_hints(&GlFixture::on(HiddenContext::new(Api::Gles3)?)?)
}

fn the_transport_follows_the_hint() -> Fallible {
    let gl = GlFixture::new()?;
    for access in ACCESSES {
        let (name, mut words) = gl.buffer(&[0; LEN], access)?;
        let log = record(|| {
            for (frame, hint) in (1..).zip(READ_HINTS.into_iter().zip(OTHER_HINTS)) {
                for hint in <[u32; 2]>::from(hint) {
                    store(name, &[frame + hint; LEN], hint);
                    round_trip(&gl, &mut words, frame + hint).unwrap();
                    assert_transport(&gl, &words, READ_HINTS.contains(&hint));
                }
            }
            Ok(())
        })?;
        let mut messages = log.messages.iter();
        let is_warning = |(level, _): &&(log::Level, String)| *level == log::Level::Warn;
        let (_, warning) = messages.find(is_warning).ok_or("no warning")?;
        assert_mentions(warning, &["GL buffer", "READ usage hint", "GL_STREAM_COPY"]);
        assert_eq!(messages.find(is_warning), None);
    }
    Ok(())
}

fn a_batch_may_mix_transports() -> Fallible {
    let gl = GlFixture::new()?;
    let (source, mut first) = gl.buffer(&[0; 4], Access::ReadOnly)?;
    let (target, mut second) = gl.buffer(&[0; 4], Access::WriteDiscard)?;
    for (value, hints) in [
        (1, [gl::STREAM_READ, gl::STREAM_DRAW]),
        (2, [gl::STREAM_DRAW, gl::STREAM_READ]),
    ] {
        store(source, &[value; 4], hints[0]);
        store(target, &[0; 4], hints[1]);
        let mut batch = map_all(&gl.stream, (&mut first, &mut second))?;
        let (from, mut to) = batch.members();
        to.view_mut()?.copy_from(&gl.stream, from.view())?;
        batch.unmap()?;
        assert_ne!(first.transport(), second.transport());
        assert_eq!(read_buffer::<u32>(target), [value; 4]);
    }
    Ok(())
}

/// Every combination of flags that `glBufferStorage` accepts.
fn storage_flags() -> impl Iterator<Item = u32> {
    const MAPPABLE: u32 = gl::MAP_READ_BIT | gl::MAP_WRITE_BIT;
    const ALL: u32 = MAPPABLE
        | gl::MAP_PERSISTENT_BIT
        | gl::MAP_COHERENT_BIT
        | gl::DYNAMIC_STORAGE_BIT
        | gl::CLIENT_STORAGE_BIT;
    (0..=ALL).filter(|flags| {
        let has = |any: u32| flags & any != 0;
        !has(!ALL)
            && (has(gl::MAP_PERSISTENT_BIT) || !has(gl::MAP_COHERENT_BIT))
            && (has(MAPPABLE) || !has(gl::MAP_PERSISTENT_BIT))
    })
}

fn sweep_storage_flags(gl: &GlFixture) -> Fallible {
    let mut table = Table::default();
    for flags in storage_flags() {
        for access in ACCESSES {
            table.check(format!("{flags:#x} {access:?}"), || {
                let name = gl_immutable_buffer(&[0; LEN], flags);
                let mut words = gl.interop.register_buffer(name, access)?;
                for value in [10, 20, 30] {
                    copy_into(name, &[value; LEN]);
                    round_trip(gl, &mut words, value)?;
                }
                assert_transport(gl, &words, must_be_staged(flags));
                check_error()
            });
        }
    }
    table.finish()
}

fn must_be_staged(flags: u32) -> bool {
    let has = |flag| flags & flag != 0;
    has(gl::CLIENT_STORAGE_BIT) || (has(gl::MAP_PERSISTENT_BIT) && has(gl::MAP_READ_BIT))
}

fn every_storage_flag_gives_the_right_values() -> Fallible {
    sweep_storage_flags(&GlFixture::new()?)
}

fn a_persistent_pointer_and_cuda_see_each_other() -> Fallible {
    let gl = GlFixture::new()?;
    let mut table = Table::default();
    for flags in storage_flags().filter(|flags| flags & gl::MAP_PERSISTENT_BIT != 0) {
        for access in ACCESSES {
            table.check(format!("{flags:#x} {access:?}"), || {
                use_through_a_pointer(&gl, flags, access)
            });
        }
    }
    table.finish()
}

/// Maps a buffer persistently after it was registered, and has the host and CUDA take turns on it.
fn use_through_a_pointer(gl: &GlFixture, flags: u32, access: Access) -> Fallible {
    let name = gl_immutable_buffer(&[0; LEN], flags);
    let mut words = gl.interop.register_buffer(name, access)?;
    let is_written = flags & gl::MAP_WRITE_BIT != 0;
    let needs_flush = is_written && flags & gl::MAP_COHERENT_BIT == 0;
    let mut map_flags = flags & !(gl::DYNAMIC_STORAGE_BIT | gl::CLIENT_STORAGE_BIT);
    if needs_flush {
        map_flags |= gl::MAP_FLUSH_EXPLICIT_BIT;
    }
    let pointer = map_in_gl(name, LEN, map_flags);
    for value in [10, 20, 30] {
        if is_written {
            // SAFETY: the mapping has this length, and GL has finished with the buffer.
            unsafe {
                gl::Finish();
                std::slice::from_raw_parts_mut(pointer, LEN).fill(value);
                if needs_flush {
                    gl::BindBuffer(gl::ARRAY_BUFFER, name);
                    gl::FlushMappedBufferRange(gl::ARRAY_BUFFER, 0, 4 * LEN as isize);
                }
            }
        } else {
            copy_into(name, &[value; LEN]);
        }
        if flags & gl::MAP_READ_BIT == 0 {
            round_trip(gl, &mut words, value)?;
            continue;
        }
        let expected = visit_with_cuda(gl, &mut words, value)?;
        if access != Access::ReadOnly {
            // SAFETY: the mapping has this length, and the unmap has waited for GL.
            let seen = unsafe { std::slice::from_raw_parts(pointer, LEN) };
            same_bits("the pointer", seen, &expected)?;
        }
    }
    assert_transport(gl, &words, true);
    // This is an error if the application's mapping has been lost.
    unmap_in_gl(name);
    check_error()
}

fn a_refusal_describes_the_buffer() -> Fallible {
    let gl = GlFixture::new()?;
    let name = gl_immutable_buffer(&[1; 4], gl::MAP_WRITE_BIT);
    map_in_gl(name, 4, gl::MAP_WRITE_BIT);
    for code in [ErrorCode::INVALID_VALUE, ErrorCode::INVALID_HANDLE] {
        stand_in().unwrap().fail("cuGraphicsGLRegisterBuffer", code);
        let refused = gl.interop.register_buffer::<u32>(name, Access::ReadWrite);
        let message = assert_fails!(refused, Error::Driver { .. });
        assert_mentions(&message, &["flags 0x2", "glUnmapBuffer", "Staging::Always"]);
    }
    Ok(())
}

fn a_buffer_that_gl_has_mapped_cannot_be_staged() -> Fallible {
    let gl = GlFixture::staged(Api::Gl)?;
    for map_access in [gl::MAP_READ_BIT, gl::MAP_WRITE_BIT] {
        let (name, mut words) = gl.buffer(&[1; 4], Access::ReadWrite)?;
        map_in_gl(name, 4, map_access);
        let errors = count_gl_errors(|| {
            let message = assert_fails!(words.map(&gl.stream), Error::Unsupported { .. });
            assert_mentions(&message, &["is mapped", "glUnmapBuffer"]);
            Ok(())
        })?;
        assert_eq!(errors, 0);
        unmap_in_gl(name);
        round_trip(&gl, &mut words, 1)?;
    }
    Ok(())
}

/// Runs `body`, and counts the errors that GL sends to a debug callback meanwhile.
fn count_gl_errors(body: impl FnOnce() -> Fallible) -> Fallible<usize> {
    static ERRORS: AtomicUsize = AtomicUsize::new(0);
    extern "system" fn count(
        _source: u32,
        kind: u32,
        _id: u32,
        _severity: u32,
        _length: i32,
        _text: *const c_char,
        _user: *mut c_void,
    ) {
        if kind == gl::DEBUG_TYPE_ERROR {
            ERRORS.fetch_add(1, Ordering::Relaxed);
        }
    }
    ERRORS.store(0, Ordering::Relaxed);
    // SAFETY: the callback reads none of its pointers.
    unsafe {
        gl::Enable(gl::DEBUG_OUTPUT);
        gl::Enable(gl::DEBUG_OUTPUT_SYNCHRONOUS);
        gl::DebugMessageCallback(Some(count), std::ptr::null());
        // An error of the test's own shows that the callback works.
        gl::LineWidth(-1.0);
        gl::GetError();
    }
    assert_eq!(ERRORS.swap(0, Ordering::Relaxed), 1);
    body()?;
    Ok(ERRORS.swap(0, Ordering::Relaxed))
}

/// Sends a value through a ring of buffers in each direction.
fn use_rings(gl: &GlFixture) -> Fallible {
    let spec = (BufferSpec::<u32>::new(4), ImageSpec::<[u8; 4]>::new([3, 2]));
    let (mut producer, mut consumer) = gl.ring(spec, 1)?;
    let (mut sender, mut receiver) = gl.reverse_ring(spec, 1)?;
    for value in 1..=3 {
        let mut slot = producer.map(&gl.stream)?;
        slot.members().0.view_mut()?.fill(&gl.stream, value)?;
        slot.unmap()?;
        let from = consumer.take()?.ok_or("no frame")?;
        let to = sender.begin()?;
        gl_copy_words(from.object().name(), to.object().name(), 0, 4);
        to.finish()?;
        let mut slot = receiver.map(&gl.stream)?.ok_or("no frame")?;
        assert_eq!(slot.members().0.view().to_vec(&gl.stream)?, [value; 4]);
    }
    Ok(())
}

/// Connects, and uses every kind of buffer and both kinds of ring.
fn use_everything(context: HiddenContext, api: Api) -> Fallible {
    let gl = GlFixture::on(context)?;
    sweep_usage_hints(&gl)?;
    if api != Api::Gles3 {
        sweep_storage_flags(&gl)?;
    }
    use_rings(&gl)
}

fn assert_no_gl_error_on(api: Api) -> Fallible {
    let context = HiddenContext::new(api)?;
    assert_eq!(count_gl_errors(|| use_everything(context, api))?, 0);
    Ok(())
}

fn buffers_and_rings_provoke_no_gl_error() -> Fallible {
    assert_no_gl_error_on(Api::Gl)?;
    assert_no_gl_error_on(Api::Gl33)
}

fn buffers_and_rings_provoke_no_gl_error_on_gles() -> Fallible {
    assert_no_gl_error_on(Api::Gles3)
}

fn buffers_and_rings_work_where_gl_checks_nothing() -> Fallible {
    use_everything(HiddenContext::new(Api::Gl)?, Api::Gl)
}

/// Writes to a buffer with a GL copy, which every kind of storage takes.
fn copy_into(name: u32, words: &[u32]) {
    let source = buffer_with(words);
    gl_copy_words(source, name, 0, words.len());
    gl_delete(source);
}
