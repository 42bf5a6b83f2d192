//! Which GL context is current, and on which thread.

use crate::fixtures::rgba_texture::{Rgba, agrees, mutable_texture, register};
use crate::harness::prelude::*;

tests_also_staged! {
    [Gl]
        the_context_lists_its_devices,
        calls_need_a_current_context,
        calls_refuse_another_context,
        a_sharing_context_cannot_register_it_again,
        unrelated_contexts_may_use_one_name,
        the_cuda_context_is_left_alone,
        an_image_guard_dropped_without_the_context_unmaps_later,
        an_image_dropped_on_another_thread_goes_later;
    // The registration is lost for good, which must not affect later tests.
    [Gl, Process(&[]), NotStaged]
        the_gl_context_may_be_destroyed_first,
        the_gl_context_may_be_destroyed_under_a_guard;
    // It connects by itself, without a fixture.
    [Gl, NotStaged]
        a_resource_outlives_its_interop;
    // These look at the driver's registration, which a staged resource does not have.
    [Gl, NotStaged]
        a_guard_dropped_without_the_context_unmaps_later,
        a_resource_dropped_without_the_context_goes_later,
        a_resource_dropped_on_another_thread_goes_later;
}

fn the_context_lists_its_devices() -> Fallible {
    let gl = GlFixture::new()?;
    let device = gl.interop.cuda().device();
    assert_eq!(*gl.interop.cuda(), device.primary_context()?);
    for list in [
        DeviceList::All,
        DeviceList::CurrentFrame,
        DeviceList::NextFrame,
    ] {
        assert_eq!(gl.interop.devices(list)?, [device]);
    }
    Ok(())
}

fn calls_need_a_current_context() -> Fallible {
    let gl = GlFixture::new()?;
    let spare = buffer_with(&ramp(4));
    let (_, mut resource) = gl.buffer(&ramp(4), Access::ReadWrite)?;
    on_another_thread(|| assert_fails!(resource.map(&gl.stream), Error::NoGlContext));
    gl.context.release();
    assert_fails!(gl.context.interop(), Error::NoGlContext);
    assert_fails!(gl.interop.devices(DeviceList::All), Error::NoGlContext);
    assert_fails!(
        gl.interop.register_buffer::<u32>(spare, Access::ReadWrite),
        Error::NoGlContext
    );
    assert_fails!(resource.map(&gl.stream), Error::NoGlContext);
    gl.context.make_current();
    assert_eq!(gl.read(&mut resource)?, ramp(4));
    Ok(())
}

fn calls_refuse_another_context() -> Fallible {
    let gl = GlFixture::new()?;
    let (_, mut resource) = gl.buffer(&ramp(4), Access::ReadWrite)?;
    let other = HiddenContext::new(Api::Gl)?;
    assert_fails!(
        gl.buffer(&ramp(4), Access::ReadWrite),
        Error::WrongGlContext
    );
    assert_fails!(resource.map(&gl.stream), Error::WrongGlContext);
    gl.context.make_current();
    let mapped = resource.map(&gl.stream)?;
    other.make_current();
    assert_fails!(mapped.unmap(), Error::WrongGlContext);
    gl.context.make_current();
    assert_eq!(gl.read(&mut resource)?, ramp(4));
    Ok(())
}

/// Runs `drop_it`, which must not reach the driver's graphics calls, and then the next call that
/// has the context.
fn calls_after(gl: &GlFixture, drop_it: impl FnOnce()) -> Result<[usize; 2]> {
    let log = record(|| {
        drop_it();
        Ok(())
    })?;
    assert_eq!(log.count("cuGraphics"), 0);
    gl.context.make_current();
    let mut spare = None;
    let log = record(|| {
        gl.buffer(&[0], Access::ReadWrite)
            .map(|buffer| spare = Some(buffer))
    })?;
    Ok([log.count("UnmapResources"), log.count("UnregisterResource")])
}

fn a_guard_dropped_without_the_context_unmaps_later() -> Fallible {
    let gl = GlFixture::new()?;
    let (name, mut resource) = gl.buffer(&ramp(4), Access::ReadWrite)?;
    let mut mapped = resource.map(&gl.stream)?;
    mapped.view_mut()?.fill(&gl.stream, 7)?;
    gl.context.release();
    assert_eq!(calls_after(&gl, || drop(mapped))?, [1, 0]);
    assert_eq!(read_buffer::<u32>(name), [7; 4]);
    assert_eq!(gl.read(&mut resource)?, [7; 4]);
    Ok(())
}

fn a_resource_dropped_without_the_context_goes_later() -> Fallible {
    let gl = GlFixture::new()?;
    let (name, resource) = gl.buffer(&ramp(4), Access::ReadWrite)?;
    gl.context.release();
    assert_eq!(calls_after(&gl, || drop(resource))?, [0, 1]);
    let resource = gl.interop.register_buffer::<u32>(name, Access::ReadWrite)?;
    gl.context.release();
    assert_eq!(
        calls_after(&gl, || _ =
            assert_fails!(resource.unregister(), Error::NoGlContext))?,
        [0, 1]
    );
    Ok(())
}

fn a_resource_dropped_on_another_thread_goes_later() -> Fallible {
    let gl = GlFixture::new()?;
    let (name, mut resource) = gl.buffer(&ramp(4), Access::ReadWrite)?;
    std::mem::forget(resource.map(&gl.stream)?);
    assert_eq!(
        calls_after(&gl, || on_another_thread(|| drop(resource)))?,
        [1, 1]
    );
    assert_eq!(
        gl.read(&mut gl.interop.register_buffer(name, Access::ReadOnly)?)?,
        ramp(4)
    );
    Ok(())
}

fn a_sharing_context_cannot_register_it_again() -> Fallible {
    let gl = GlFixture::new()?;
    let (name, resource) = gl.buffer(&ramp(4), Access::ReadWrite)?;
    let sharing = GlFixture::on(gl.context.sharing()?)?;
    assert_fails!(
        sharing
            .interop
            .register_buffer::<u32>(name, Access::ReadWrite),
        Error::AlreadyRegistered { .. }
    );
    gl.context.make_current();
    resource.unregister()?;
    sharing.context.make_current();
    assert_eq!(
        sharing.read(&mut sharing.interop.register_buffer(name, Access::ReadOnly)?)?,
        ramp(4)
    );
    Ok(())
}

fn unrelated_contexts_may_use_one_name() -> Fallible {
    let first = GlFixture::new()?;
    let (first_name, mut first_resource) = first.buffer(&[1], Access::ReadWrite)?;
    {
        let second = GlFixture::new()?;
        let (name, mut resource) = second.buffer(&[2], Access::ReadWrite)?;
        assert_eq!((name, second.read(&mut resource)?), (first_name, vec![2]));
    }
    first.context.make_current();
    assert_eq!(first.read(&mut first_resource)?, [1]);
    Ok(())
}

fn a_resource_outlives_its_interop() -> Fallible {
    let context = HiddenContext::new(Api::Gl)?;
    let mut resource = context
        .interop()?
        .register_buffer::<u32>(buffer_with(&ramp(4)), Access::ReadOnly)?;
    let stream = stream()?;
    assert_eq!(resource.map(&stream)?.view().to_vec(&stream)?, ramp(4));
    Ok(())
}

fn the_cuda_context_is_left_alone() -> Fallible {
    let foreign = Foreign::new();
    let gl = GlFixture::new()?;
    let (_, mut resource) = gl.buffer(&ramp(4), Access::ReadWrite)?;
    // SAFETY: the stream is dropped before `foreign`.
    let theirs = unsafe { foreign.lend()? };
    assert_fails!(resource.map(&theirs), Error::WrongContext { .. });
    drop(theirs);
    assert_eq!(gl.read(&mut resource)?, ramp(4));
    resource.unregister()?;
    assert_eq!(current_context(), foreign.context);
    Ok(())
}

fn the_gl_context_may_be_destroyed_first() -> Fallible {
    let gl = GlFixture::new()?;
    let (_, mut resource) = gl.buffer(&ramp(4), Access::ReadWrite)?;
    let GlFixture {
        stream,
        interop,
        context,
    } = gl;
    drop(context);
    assert_fails!(resource.map(&stream), Error::NoGlContext);
    // The new context may well get the old one's handle, and its buffer the old name.
    let _successor = HiddenContext::new(Api::Gl)?;
    buffer_with(&ramp(4));
    assert_fails!(resource.map(&stream), Error::WrongGlContext);
    let log = record(|| {
        drop((resource, interop, stream));
        Ok(())
    })?;
    assert_eq!(log.count("cuGraphics"), 0);
    if let Some(driver) = stand_in() {
        assert_eq!(driver.take_violations(), [""; 0]);
        driver.reset();
    }
    Ok(())
}

fn an_image_guard_dropped_without_the_context_unmaps_later() -> Fallible {
    let gl = GlFixture::new()?;
    let image = GlImage::new(GlTarget::Texture2DArray, RGBA8, [5, 3, 2], 1);
    let levels = image.fill::<Rgba>(1);
    let mut resource = register(&gl, &image)?;
    let mut mapped = resource.map(&gl.stream)?;
    mapped.layer_mut(1, 0)?.fill(&gl.stream, [7; 4])?;
    gl.context.release();
    drop(mapped);
    gl.context.make_current();
    // Any call that has the context finishes the unmap.
    gl.buffer(&[0], Access::ReadOnly)?;
    same_bits(
        "GL",
        &image.read(0),
        &[&levels[0][..15], &[[7; 4]; 15]].concat(),
    )?;
    Ok(resource.map(&gl.stream)?.unmap()?)
}

fn an_image_dropped_on_another_thread_goes_later() -> Fallible {
    let gl = GlFixture::new()?;
    let image = mutable_texture();
    let resource = register(&gl, &image)?;
    on_another_thread(|| drop(resource));
    agrees(&gl, &mut register(&gl, &image)?, &image, 0)
}

fn the_gl_context_may_be_destroyed_under_a_guard() -> Fallible {
    let gl = GlFixture::new()?;
    let mut resource = register(&gl, &mutable_texture())?;
    let mapped = resource.map(&gl.stream)?;
    let GlFixture {
        stream,
        interop,
        context,
    } = gl;
    drop(context);
    assert_fails!(mapped.unmap(), Error::NoGlContext);
    let log = record(|| {
        drop((resource, interop, stream));
        Ok(())
    })?;
    assert!(
        log.count("cuGraphics") == 0 && log.errors().is_empty(),
        "{log:?}"
    );
    if let Some(driver) = stand_in() {
        assert_eq!(driver.take_violations(), [""; 0]);
        driver.reset();
    }
    Ok(())
}
