//! The application's code that runs inside a call may release the GL context. The call must notice.

use crate::harness::prelude::*;

tests! {
    [Gl]
        a_loader_that_releases_the_context,
        a_name_that_releases_the_context;
}

fn a_loader_that_releases_the_context() -> Fallible {
    let context = HiddenContext::new(Api::Gl)?;
    let loader = |name: &std::ffi::CStr| {
        context.make_current();
        let address = context.proc_address(name);
        context.release();
        address
    };
    // SAFETY: the functions are the context's, and nothing is registered.
    let message = assert_fails!(
        unsafe { GlInterop::new(loader) },
        Error::InvalidArgument { .. }
    );
    assert!(message.contains("changed the current"), "{message}");
    Ok(())
}

fn a_name_that_releases_the_context() -> Fallible {
    struct Name<'a>(u32, &'a HiddenContext);
    impl From<Name<'_>> for u32 {
        fn from(Name(name, context): Name<'_>) -> u32 {
            context.release();
            name
        }
    }
    let gl = GlFixture::new()?;
    let (name, mut words) = gl.buffer(&[0; 4], Access::ReadWrite)?;
    let name = || {
        gl.context.make_current();
        Name(name, &gl.context)
    };
    let access = Access::ReadOnly;
    let uses = ImageUse::empty();
    let region = Region::new([0; 2], [1; 2]);
    assert_fails!(
        gl.interop.register_buffer::<u32>(name(), access),
        Error::NoGlContext
    );
    assert_fails!(
        gl.interop
            .register_image::<u32>(GlTarget::Texture2D, name(), access, uses),
        Error::NoGlContext
    );
    assert_fails!(
        gl.interop
            .read_framebuffer(name(), Attachment::Depth, region, &mut words),
        Error::NoGlContext
    );
    gl.context.make_current();
    Ok(())
}
