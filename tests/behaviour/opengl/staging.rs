//! The staged transport: when it is chosen, what it copies, and buffers.

use crate::harness::prelude::*;
use log::Level;
use support::gl_util::check_error;

tests! {
    [Gl]
        always_stages_and_says_so_once,
        a_fallback_shares_where_it_can,
        needless_copies_are_skipped,
        a_batch_mixes_buffers_and_images,
        immutable_buffers_take_writes,
        a_buffer_that_gl_has_mapped_is_explained,
        a_deferred_upload_spares_new_storage,
        a_resource_dropped_on_another_thread_uploads_later;
    [Gles]
        a_buffer_that_gles_has_mapped_is_explained;
    [Gl, StandIn]
        a_fallback_stages_and_says_why_once;
}

/// Connects, runs a few frames on two buffers, and asserts the transport.
fn run(staging: Staging, transport: Transport) -> Fallible<Vec<(Level, String)>> {
    let context = HiddenContext::new(Api::Gl)?;
    let log = record(|| {
        let gl = GlFixture::with_staging(context, staging)?;
        for _ in 0..2 {
            let (name, mut resource) = gl.buffer(&ramp(4), Access::ReadWrite)?;
            assert_eq!(
                [gl.interop.transport(), resource.transport()],
                [transport; 2]
            );
            assert_eq!(resource.as_raw().is_none(), transport == Transport::Staged);
            assert_eq!(gl.read(&mut resource)?, ramp(4));
            gl.write(&mut resource, &[7; 4])?;
            assert_eq!(read_buffer::<u32>(name), [7; 4]);
        }
        Ok(())
    })?;
    assert_eq!(log.count("cuGraphics") == 0, transport == Transport::Staged);
    Ok(log
        .messages
        .into_iter()
        .filter(|(level, _)| *level <= Level::Info)
        .collect())
}

fn always_stages_and_says_so_once() -> Fallible {
    let log = run(Staging::Always, Transport::Staged)?;
    assert!(
        matches!(&log[..], [(Level::Info, text)] if text.contains("host memory")),
        "{log:?}"
    );
    Ok(())
}

fn a_fallback_shares_where_it_can() -> Fallible {
    assert_eq!(run(Staging::Fallback, Transport::Registered)?, []);
    Ok(())
}

fn a_fallback_stages_and_says_why_once() -> Fallible {
    for code in [ErrorCode::UNKNOWN, ErrorCode::OPERATING_SYSTEM] {
        stand_in().unwrap().keep_failing("cuGLGetDevices_v2", code);
        let refused = GlFixture::with_staging(HiddenContext::new(Api::Gl)?, Staging::Never);
        let reason = assert_fails!(refused, Error::Driver { code: given, .. } if *given == code);
        assert!(reason.contains("Staging::Fallback"), "{reason}");
        let log = run(Staging::Fallback, Transport::Staged)?;
        let cause = reason
            .split(" or connect with")
            .next()
            .unwrap()
            .trim_end_matches([',', ';']);
        assert!(
            matches!(
                &log[..],
                [(Level::Warn, text)] if text.contains(cause) && !text.contains("Staging::")
            ),
            "{log:?}"
        );
    }
    Ok(())
}

/// The numbers of copies in a map and in its unmap, once the resource is in use.
fn copies<K>(stream: &Stream, resource: &mut GraphicsResource<K>) -> Result<[usize; 2]> {
    resource.map(stream)?.unmap()?;
    let mut mapped = None;
    let map = record(|| {
        // Moved into the closure, so that the guard may outlive it.
        let resource = resource;
        mapped = Some(resource.map(stream)?);
        Ok(())
    })?;
    let unmap = record(|| mapped.unwrap().unmap())?;
    Ok([map, unmap].map(|log| log.count("cuMemcpy")))
}

fn needless_copies_are_skipped() -> Fallible {
    let gl = GlFixture::staged(Api::Gl)?;
    for (access, expected) in [
        (Access::ReadWrite, [1, 1]),
        (Access::ReadOnly, [1, 0]),
        (Access::WriteDiscard, [0, 1]),
    ] {
        let (_, mut buffer) = gl.buffer(&ramp(4), access)?;
        let mut image =
            GlImage::flat(R32UI, [5, 3]).register::<u32>(&gl, access, ImageUse::empty())?;
        assert_eq!(
            [
                copies(&gl.stream, &mut buffer)?,
                copies(&gl.stream, &mut image)?
            ],
            [expected; 2],
            "{access:?}"
        );
    }
    Ok(())
}

fn a_batch_mixes_buffers_and_images() -> Fallible {
    let gl = GlFixture::staged(Api::Gl)?;
    let image = GlImage::flat(R32UI, [5, 3]);
    let (input, mut source) = gl.buffer(&[0; 15], Access::ReadOnly)?;
    let (output, mut target) = gl.buffer(&[0; 15], Access::WriteDiscard)?;
    let mut between = image.register::<u32>(&gl, Access::ReadWrite, ImageUse::empty())?;
    for frame in 1..4 {
        let levels = image.fill::<u32>(frame.into());
        gl_overwrite(input, &[frame; 15]);
        let mut batch = map_all(&gl.stream, (&mut source, &mut between, &mut target))?;
        let (source, mut between, mut target) = batch.members();
        target
            .view_mut()?
            .reshape([5, 3])?
            .copy_from(&gl.stream, between.array::<2>()?)?;
        between
            .array_mut::<2>()?
            .copy_from(&gl.stream, source.view().reshape([5, 3])?)?;
        batch.unmap()?;
        assert_eq!(
            (&read_buffer::<u32>(output), image.read::<u32>(0)),
            (&levels[0], vec![frame; 15])
        );
    }
    Ok(())
}

fn immutable_buffers_take_writes() -> Fallible {
    const PERSISTENT: u32 = gl::MAP_READ_BIT | gl::MAP_PERSISTENT_BIT | gl::MAP_COHERENT_BIT;
    for api in [Api::Gl, Api::Gl33] {
        let gl = GlFixture::staged(api)?;
        for flags in [0, gl::DYNAMIC_STORAGE_BIT, PERSISTENT] {
            let name = gl_immutable_buffer(&ramp(4), flags);
            if flags == PERSISTENT {
                // SAFETY: the call takes no pointer.
                assert!(!unsafe { gl::MapBufferRange(gl::ARRAY_BUFFER, 0, 16, flags) }.is_null());
            }
            let mut resource = gl.interop.register_buffer(name, Access::ReadWrite)?;
            assert_leaves_gl_alone(
                &[gl::COPY_READ_BUFFER_BINDING, gl::COPY_WRITE_BUFFER_BINDING],
                || resource.map(&gl.stream)?.unmap(),
            )?;
            assert_eq!(gl.read(&mut resource)?, ramp(4));
            gl.write(&mut resource, &[7; 4])?;
            assert_eq!(gl_draw(name, 4)?, [7; 4], "{api:?} {flags:#x}");
        }
    }
    Ok(())
}

fn a_mapped_buffer_is_explained(api: Api) -> Fallible {
    let gl = GlFixture::staged(api)?;
    let (name, mut resource) = gl.buffer(&ramp(4), Access::ReadWrite)?;
    // SAFETY: neither call takes a pointer.
    unsafe {
        gl::BindBuffer(gl::ARRAY_BUFFER, name);
        gl::MapBufferRange(gl::ARRAY_BUFFER, 0, 16, gl::MAP_READ_BIT);
    }
    let message = assert_fails!(resource.map(&gl.stream), Error::Unsupported { .. });
    assert!(message.contains("glMapBuffer"), "{message}");
    // SAFETY: the call takes no pointer.
    unsafe { gl::UnmapBuffer(gl::ARRAY_BUFFER) };
    assert_eq!(gl.read(&mut resource)?, ramp(4));
    check_error()?;
    Ok(())
}

fn a_buffer_that_gl_has_mapped_is_explained() -> Fallible {
    a_mapped_buffer_is_explained(Api::Gl)
}

fn a_buffer_that_gles_has_mapped_is_explained() -> Fallible {
    a_mapped_buffer_is_explained(Api::Gles3)
}

fn a_deferred_upload_spares_new_storage() -> Fallible {
    let gl = GlFixture::staged(Api::Gl)?;
    let (name, mut resource) = gl.buffer(&ramp(4), Access::ReadWrite)?;
    let mut mapped = resource.map(&gl.stream)?;
    mapped.view_mut()?.fill(&gl.stream, 7)?;
    gl.context.release();
    drop(mapped);
    gl.context.make_current();
    gl_reallocate(name, &ramp(9));
    assert_eq!(gl.read(&mut resource)?, ramp(9));
    Ok(())
}

fn a_resource_dropped_on_another_thread_uploads_later() -> Fallible {
    let gl = GlFixture::staged(Api::Gl)?;
    let (name, mut resource) = gl.buffer(&ramp(4), Access::ReadWrite)?;
    let mut mapped = resource.map(&gl.stream)?;
    mapped.view_mut()?.fill(&gl.stream, 7)?;
    std::mem::forget(mapped);
    on_another_thread(|| drop(resource));
    assert_eq!(
        gl.read(&mut gl.interop.register_buffer(name, Access::ReadOnly)?)?,
        [7; 4]
    );
    Ok(())
}
