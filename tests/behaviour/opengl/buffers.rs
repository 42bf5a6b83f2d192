//! One registered GL buffer: its data, access, size and life.

use crate::harness::prelude::*;
use std::num::NonZeroU32;

tests_also_staged! {
    [Gl]
        copies_go_both_ways_on_gl,
        copies_go_both_ways_on_gl_33,
        a_ragged_buffer_is_refused,
        a_read_only_mapping_lends_nothing_writable,
        access_changes_later,
        a_forgotten_guard_is_made_up_for,
        a_resized_buffer_is_followed,
        a_missing_buffer_is_named,
        a_buffer_is_registered_once,
        a_map_does_not_spoil_a_capture,
        gl_state_is_left_alone,
        a_persistently_mapped_buffer_works,
        no_storage_is_not_out_of_memory;
    [Gl, Gpu]
        kernels_go_both_ways_on_gl,
        kernels_go_both_ways_on_gl_33;
    [Gles]
        copies_go_both_ways_on_gles_3,
        gles_state_is_left_alone;
    [Gles, Gpu]
        kernels_go_both_ways_on_gles_3;
    [Gl, StandIn, NotStaged]
        access_reaches_the_driver;
    // A thread cannot switch freely between EGL and GLX.
    [Display, Process(&[])]
        #[cfg(unix)] copies_go_both_ways_on_glx;
    [Display, Gpu, Process(&[])]
        #[cfg(unix)] kernels_go_both_ways_on_glx;
    // These look at the driver's registration, which a staged resource does not have.
    [Gl, NotStaged]
        a_mapping_has_the_exact_size,
        a_dropped_guard_unmaps,
        a_panic_unmaps;
}

const LEN: usize = 1001;

fn times(factor: u32) -> Vec<u32> {
    ramp(LEN).iter().map(|value| value * factor).collect()
}

fn copies_go_both_ways(context: HiddenContext) -> Fallible {
    let gl = GlFixture::on(context)?;
    let (name, mut resource) = gl.buffer(&[0; LEN], Access::ReadWrite)?;
    for frame in 1..4 {
        gl_overwrite(name, &times(frame));
        assert_eq!(gl.read(&mut resource)?, times(frame));
        gl.write(&mut resource, &times(frame + 10))?;
        assert_eq!(gl_draw(name, LEN)?, times(frame + 10));
    }
    Ok(resource.unregister()?)
}

fn kernels_go_both_ways(context: HiddenContext) -> Fallible {
    let gl = GlFixture::on(context)?;
    let kernels = Kernels::new(gl.stream.context())?;
    let (input, mut source) = gl.buffer(&[0; LEN], Access::ReadOnly)?;
    let (output, mut target) = gl.buffer(&[0; LEN], Access::WriteDiscard)?;
    for frame in 1..4 {
        gl_overwrite(input, &times(frame));
        {
            let source = source.map(&gl.stream)?;
            let mut target = target.map(&gl.stream)?;
            // The draw must wait for the kernel, however late that is.
            kernels.delay(&gl.stream)?;
            kernels.scale(&gl.stream, target.view_mut()?, source.view(), 7)?;
        }
        assert_eq!(gl_draw(output, LEN)?, times(frame * 7));
    }
    Ok(())
}

macro_rules! on_context {
    ($($(#[$attribute:meta])* $copies:ident, $kernels:ident: $context:expr;)*) => {$(
        $(#[$attribute])*
        fn $copies() -> Fallible {
            copies_go_both_ways($context?)
        }

        $(#[$attribute])*
        fn $kernels() -> Fallible {
            kernels_go_both_ways($context?)
        }
    )*};
}

on_context! {
    copies_go_both_ways_on_gl, kernels_go_both_ways_on_gl: HiddenContext::new(Api::Gl);
    copies_go_both_ways_on_gl_33, kernels_go_both_ways_on_gl_33: HiddenContext::new(Api::Gl33);
    copies_go_both_ways_on_gles_3, kernels_go_both_ways_on_gles_3: HiddenContext::new(Api::Gles3);
    #[cfg(unix)] copies_go_both_ways_on_glx, kernels_go_both_ways_on_glx: HiddenContext::glx();
}

fn a_mapping_has_the_exact_size() -> Fallible {
    let gl = GlFixture::new()?;
    let name = NonZeroU32::new(buffer_with(&[[1u8, 2, 3]; 333])).unwrap();
    let mut resource = gl
        .interop
        .register_buffer::<[u8; 3]>(name, Access::ReadWrite)?;
    assert!(resource.as_raw().is_some());
    let mapped = resource.map(&gl.stream)?;
    assert_eq!((mapped.len(), mapped.size_in_bytes()), (333, 999));
    assert!(mapped.as_ptr() != 0 && mapped.as_ptr() == mapped.view().as_ptr());
    assert_eq!(mapped.view().to_vec(&gl.stream)?, [[1, 2, 3]; 333]);
    Ok(())
}

fn a_ragged_buffer_is_refused() -> Fallible {
    let gl = GlFixture::new()?;
    let registered = gl
        .interop
        .register_buffer::<u32>(buffer_with(&[0u8; 1001]), Access::ReadWrite);
    assert_fails!(
        registered,
        Error::ElementSize {
            bytes: 1001,
            element_size: 4,
            ..
        }
    );
    Ok(())
}

fn a_read_only_mapping_lends_nothing_writable() -> Fallible {
    let gl = GlFixture::new()?;
    let (_, mut resource) = gl.buffer(&ramp(4), Access::ReadOnly)?;
    assert_fails!(resource.map(&gl.stream)?.view_mut(), Error::ReadOnly);
    assert_eq!(gl.read(&mut resource)?, ramp(4));
    Ok(())
}

fn access_changes_later() -> Fallible {
    let gl = GlFixture::new()?;
    for first in [Access::ReadOnly, Access::WriteDiscard, Access::ReadWrite] {
        let (name, mut resource) = gl.buffer(&ramp(4), first)?;
        assert_eq!(resource.access(), first);
        resource.set_access(Access::ReadWrite)?;
        assert_eq!(gl.read(&mut resource)?, ramp(4));
        resource.set_access(Access::WriteDiscard)?;
        gl.write(&mut resource, &[7; 4])?;
        assert_eq!(read_buffer::<u32>(name), [7; 4]);
        resource.set_access(Access::ReadOnly)?;
        assert_fails!(gl.write(&mut resource, &[8; 4]), Error::ReadOnly);
        assert_eq!(gl.read(&mut resource)?, [7; 4]);
    }
    Ok(())
}

/// The stand-in really discards, which makes the flag visible.
fn access_reaches_the_driver() -> Fallible {
    let gl = GlFixture::new()?;
    let (name, mut resource) = gl.buffer(&ramp(4), Access::WriteDiscard)?;
    assert_ne!(gl.read(&mut resource)?, ramp(4));
    for (access, len) in [(Access::ReadWrite, 5), (Access::WriteDiscard, 6)] {
        resource.set_access(access)?;
        // The second size takes a new registration, which must keep the access.
        for len in [read_buffer::<u32>(name).len(), len] {
            gl_reallocate(name, &ramp(len));
            assert_eq!(
                gl.read(&mut resource)? == ramp(len),
                access == Access::ReadWrite
            );
        }
    }
    Ok(())
}

fn a_dropped_guard_unmaps() -> Fallible {
    let gl = GlFixture::new()?;
    let (name, mut resource) = gl.buffer(&ramp(4), Access::ReadWrite)?;
    let log = record(|| resource.map(&gl.stream)?.view_mut()?.fill(&gl.stream, 7))?;
    assert_eq!(log.count("UnmapResources"), 1);
    assert_eq!(read_buffer::<u32>(name), [7; 4]);
    Ok(())
}

fn a_forgotten_guard_is_made_up_for() -> Fallible {
    let gl = GlFixture::new()?;
    let endings: [fn(&GlFixture, Words) -> Result<()>; 4] = [
        |gl, mut resource| {
            gl.read(&mut resource)
                .map(|words| assert_eq!(words, [7; 4]))
        },
        |_, mut resource| resource.set_access(Access::ReadOnly),
        |_, resource| resource.unregister(),
        |_, _dropped| Ok(()),
    ];
    for ending in endings {
        let (name, mut resource) = gl.buffer(&ramp(4), Access::ReadWrite)?;
        // The stream is gone by the time of the unmap.
        let stream = stream()?;
        let mut mapped = resource.map(&stream)?;
        mapped.view_mut()?.fill(&stream, 7)?;
        std::mem::forget(mapped);
        drop(stream);
        ending(&gl, resource)?;
        assert_eq!(read_buffer::<u32>(name), [7; 4]);
    }
    Ok(())
}

fn a_panic_unmaps() -> Fallible {
    let gl = GlFixture::new()?;
    let (_, mut resource) = gl.buffer(&ramp(4), Access::ReadWrite)?;
    let frame = std::panic::AssertUnwindSafe(|| {
        let _mapped = resource.map(&gl.stream).unwrap();
        std::panic::resume_unwind(Box::new(()))
    });
    let log = record(|| std::panic::catch_unwind(frame).unwrap_or(Ok(())))?;
    assert_eq!(log.count("UnmapResources"), 1);
    assert_eq!(gl.read(&mut resource)?, ramp(4));
    Ok(())
}

fn a_resized_buffer_is_followed() -> Fallible {
    let gl = GlFixture::new()?;
    let (name, mut resource) = gl.buffer(&vec![0; 1 << 20], Access::ReadWrite)?;
    for len in [4, 4, 5000] {
        gl_reallocate(name, &ramp(len));
        assert_eq!(gl.read(&mut resource)?, ramp(len));
        gl.write(&mut resource, &vec![7; len])?;
        assert_eq!(read_buffer::<u32>(name), vec![7; len]);
    }
    gl_reallocate(name, &[]);
    assert_fails!(resource.map(&gl.stream), Error::NoStorage { .. });
    gl_reallocate(name, &ramp(3));
    assert_eq!(gl.read(&mut resource)?, ramp(3));
    Ok(())
}

fn a_missing_buffer_is_named() -> Fallible {
    let gl = GlFixture::new()?;
    for name in [0u32, 4321] {
        assert_fails!(
            gl.interop.register_buffer::<u32>(name, Access::ReadWrite),
            Error::NoSuchObject { .. }
        );
    }
    assert_fails!(gl.buffer(&[], Access::ReadWrite), Error::NoStorage { .. });
    let (name, mut resource) = gl.buffer(&ramp(4), Access::ReadWrite)?;
    gl_delete(name);
    assert_fails!(resource.map(&gl.stream), Error::NoSuchObject { .. });
    Ok(resource.unregister()?)
}

fn a_buffer_is_registered_once() -> Fallible {
    let gl = GlFixture::new()?;
    let (name, resource) = gl.buffer(&ramp(4), Access::ReadWrite)?;
    let second = gl.context.interop()?;
    for interop in [&gl.interop, &second] {
        assert_fails!(
            interop.register_buffer::<u8>(name, Access::ReadOnly),
            Error::AlreadyRegistered { .. }
        );
    }
    drop(resource);
    assert_eq!(
        gl.read(&mut second.register_buffer(name, Access::ReadOnly)?)?,
        ramp(4)
    );
    Ok(())
}

fn a_map_does_not_spoil_a_capture() -> Fallible {
    let gl = GlFixture::new()?;
    let (_, mut resource) = gl.buffer(&ramp(4), Access::ReadWrite)?;
    while_capturing(&gl.stream, || {
        assert_fails!(resource.map(&gl.stream), Error::Capturing { .. })
    });
    assert_eq!(gl.read(&mut resource)?, ramp(4));
    Ok(())
}

fn state_is_left_alone(api: Api) -> Fallible {
    const TARGETS: [(u32, u32); 5] = [
        (gl::ARRAY_BUFFER, gl::ARRAY_BUFFER_BINDING),
        (gl::COPY_READ_BUFFER, gl::COPY_READ_BUFFER_BINDING),
        (gl::COPY_WRITE_BUFFER, gl::COPY_WRITE_BUFFER_BINDING),
        (gl::PIXEL_PACK_BUFFER, gl::PIXEL_PACK_BUFFER_BINDING),
        (gl::PIXEL_UNPACK_BUFFER, gl::PIXEL_UNPACK_BUFFER_BINDING),
    ];
    for pending in [gl::NO_ERROR, gl::INVALID_VALUE] {
        let context = HiddenContext::new(api)?;
        let name = buffer_with(&ramp(4));
        let bound = TARGETS.map(|_| buffer_with(&[0u8]));
        // SAFETY: a context is current, and no call takes a pointer.
        unsafe {
            TARGETS
                .iter()
                .zip(bound)
                .for_each(|((target, _), name)| gl::BindBuffer(*target, name));
            gl::LineWidth(if pending == gl::NO_ERROR { 1.0 } else { -1.0 });
        }
        let gl = GlFixture::on(context)?;
        assert_fails!(
            gl.interop
                .register_buffer::<u32>(4321u32, Access::ReadWrite),
            Error::NoSuchObject { .. }
        );
        let mut resource = gl.interop.register_buffer(name, Access::ReadWrite)?;
        assert_eq!(gl.read(&mut resource)?, ramp(4));
        resource.unregister()?;
        let mut now = [0; 5];
        // SAFETY: a context is current, and each query writes one integer.
        let errors = unsafe {
            TARGETS
                .iter()
                .zip(&mut now)
                .for_each(|((_, query), name)| gl::GetIntegerv(*query, name));
            [gl::GetError(), gl::GetError()]
        };
        assert_eq!(
            (now.map(|name| name as u32), errors),
            (bound, [pending, gl::NO_ERROR]),
            "{api:?}"
        );
    }
    Ok(())
}

fn gl_state_is_left_alone() -> Fallible {
    [Api::Gl, Api::Gl33]
        .into_iter()
        .try_for_each(state_is_left_alone)
}

fn gles_state_is_left_alone() -> Fallible {
    state_is_left_alone(Api::Gles3)
}

fn a_persistently_mapped_buffer_works() -> Fallible {
    let gl = GlFixture::new()?;
    let flags = gl::MAP_READ_BIT | gl::MAP_PERSISTENT_BIT | gl::MAP_COHERENT_BIT;
    let name = gl_immutable_buffer(&ramp(4), flags | gl::DYNAMIC_STORAGE_BIT);
    // SAFETY: the call takes no pointer.
    assert!(!unsafe { gl::MapBufferRange(gl::ARRAY_BUFFER, 0, 16, flags) }.is_null());
    let mut resource = gl.interop.register_buffer(name, Access::ReadWrite)?;
    assert_eq!(gl.read(&mut resource)?, ramp(4));
    gl.write(&mut resource, &[7; 4])?;
    assert_eq!(gl_draw(name, 4)?, [7; 4]);
    Ok(())
}

fn no_storage_is_not_out_of_memory() -> Fallible {
    let message = assert_fails!(
        GlFixture::new()?.buffer(&[], Access::ReadWrite),
        Error::NoStorage { .. }
    );
    assert!(
        message.contains("no storage") && !message.to_lowercase().contains("memory"),
        "{message}"
    );
    Ok(())
}
