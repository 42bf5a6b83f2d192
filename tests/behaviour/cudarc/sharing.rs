//! Contexts, streams and memory pass between cudarc and this crate, in order, and each is freed by
//! its owner alone.

use crate::harness::prelude::*;
use cudarc::driver::{CudaContext, CudaStream, PushKernelArg};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

tests! {
    [Cudarc]
        contexts_are_shared_both_ways,
        a_stream_outlives_cudarcs_handle,
        a_context_that_is_not_primary,
        our_memory_survives_a_failed_or_panicking_loan,
        their_memory_is_written_and_still_theirs,
        memory_of_another_context_is_refused,
        empty_memory,
        their_other_streams_are_ordered;
    [Cudarc, Gl]
        their_copy_precedes_our_unmap,
        their_copy_follows_our_write,
        a_slice_is_copied_into_a_texture;
    [Cudarc, Gl, Gpu]
        their_launch_precedes_our_unmap;
}

/// Runs `body` with each kind of cudarc's stream, and with that as ours.
fn on_each_stream(body: impl Fn(&Arc<CudaStream>, &Stream) -> Fallible) -> Fallible {
    let context = context()?.to_cudarc()?;
    // The first two come while cudarc has one stream, and so tracks nothing.
    let streams: [&dyn Fn() -> _; 3] = [
        &|| Ok(context.default_stream()),
        &|| Ok(context.per_thread_stream()),
        &|| context.new_stream(),
    ];
    for make in streams {
        let theirs = make()?;
        body(&theirs, &Stream::from_cudarc(&theirs)?)?;
    }
    Ok(())
}

fn contexts_are_shared_both_ways() -> Fallible {
    let ours = context()?;
    let theirs = ours.to_cudarc()?;
    assert_eq!(theirs.cu_ctx().cast(), ours.as_raw());
    assert_eq!(Context::from_cudarc(&theirs)?, ours);
    assert!(current_context().is_null());

    let again = Context::from_cudarc(&theirs)?;
    drop((ours, theirs));
    assert_eq!(
        DeviceBuffer::from_slice(&again.default_stream(), &[7])?.to_vec(&again.default_stream())?,
        [7]
    );
    Ok(())
}

fn a_stream_outlives_cudarcs_handle() -> Fallible {
    let theirs = CudaContext::new(0)?.new_stream()?;
    let ours = Stream::from_cudarc(&theirs)?;
    let weak = Arc::downgrade(&theirs);
    assert_eq!(ours.as_raw(), theirs.cu_stream().cast());
    assert_eq!(
        record(|| Stream::from_cudarc(&theirs)?.destroy())?.count("cuStreamDestroy"),
        0
    );
    drop(theirs);

    let mut buffer = DeviceBuffer::zeroed(&ours, 4)?;
    Kernels::new(ours.context())?.delay(&ours)?;
    buffer.fill(&ours, 7u32)?;
    on_another_thread(|| {
        drop(ours);
        assert!(current_context().is_null());
    });
    assert_eq!(weak.strong_count(), 0);
    assert_eq!(buffer.to_vec(&stream()?)?, [7; 4]);
    Ok(())
}

fn a_context_that_is_not_primary() -> Fallible {
    let primary = context()?;
    let foreign = Foreign::new().into_context();
    // SAFETY: the context is on device 0, and is given away.
    let theirs =
        unsafe { CudaContext::from_raw_context(0, primary.device().as_raw(), foreign.cast())? };
    let ours = Context::from_cudarc(&theirs)?;
    let weak = Arc::downgrade(&theirs);
    drop(theirs);
    assert!(ours != primary);
    let message = assert_fails!(ours.to_cudarc(), Error::InvalidArgument { .. });
    assert!(message.contains("not primary"), "{message}");
    assert_eq!(
        DeviceBuffer::from_slice(&ours.default_stream(), &[7])?.to_vec(&ours.default_stream())?,
        [7]
    );

    let current = on_another_thread(|| {
        let _binds_the_primary = CudaContext::new(0).unwrap();
        drop(ours);
        current_context().addr()
    });
    assert_eq!((current, weak.strong_count()), (primary.as_raw().addr(), 0));
    Ok(())
}

fn our_memory_survives_a_failed_or_panicking_loan() -> Fallible {
    let stream = stream()?;
    let kernels = Kernels::new(&context()?)?;
    on_each_stream(|theirs, shared| {
        for panics in [false, true] {
            let mut buffer = DeviceBuffer::from_slice(&stream, &ramp(8))?;
            let loan = || {
                buffer.view_mut().lend_to_cudarc(theirs, |mut view| {
                    kernels.delay(shared)?;
                    theirs.memset_zeros(&mut view.slice_mut(..4))?;
                    if panics {
                        std::panic::resume_unwind(Box::new(()))
                    } else {
                        Err::<(), _>(Error::RingFull)
                    }
                })
            };
            let outcome = catch_unwind(AssertUnwindSafe(loan));
            assert!(matches!(
                (panics, outcome),
                (true, Err(_)) | (false, Ok(Err(Error::RingFull)))
            ));
            assert_eq!(buffer.to_vec(&stream)?, [0, 0, 0, 0, 5, 6, 7, 8]);
            buffer.destroy()?;
        }
        Ok(())
    })
}

fn their_memory_is_written_and_still_theirs() -> Fallible {
    let stream = stream()?;
    let kernels = Kernels::new(&context()?)?;
    on_each_stream(|theirs, _| {
        let mut slice = theirs.clone_htod(&ramp(8))?;
        let calls = record(|| {
            DeviceViewMut::with_cudarc(&mut slice.slice_mut(2..5), |mut view| {
                kernels.delay(&stream)?;
                view.fill(&stream, 0)
            })
        })?;
        assert_eq!(calls.count("cuMemFree") + calls.count("Synchronize"), 0);
        assert_eq!(theirs.clone_dtoh(&slice)?, [1, 2, 0, 0, 0, 6, 7, 8]);
        Ok(())
    })
}

fn their_other_streams_are_ordered() -> Fallible {
    let stream = stream()?;
    let kernels = Kernels::new(&context()?)?;
    let context = context()?.to_cudarc()?;
    let named = context.new_stream()?;
    let other = context.new_stream()?;
    let mut buffer = DeviceBuffer::zeroed(&stream, 4)?;
    let mut copy = other.alloc_zeros::<u32>(4)?;
    kernels.delay(&stream)?;
    buffer.fill(&stream, 7)?;
    buffer.view_mut().lend_to_cudarc(&named, |mut view| {
        other.memcpy_dtod(&view, &mut copy)?;
        kernels.delay(&Stream::from_cudarc(&other)?)?;
        Ok(other.memset_zeros(&mut view)?)
    })?;
    assert_eq!(
        (buffer.to_vec(&stream)?, other.clone_dtoh(&copy)?),
        (vec![0; 4], vec![7; 4])
    );
    Ok(())
}

fn memory_of_another_context_is_refused() -> Fallible {
    let theirs = context()?.to_cudarc()?.default_stream();
    let foreign = Foreign::new();
    // SAFETY: the context outlives everything made from it.
    let elsewhere = unsafe { foreign.lend()? };
    let mut buffer = DeviceBuffer::<u32>::zeroed(&elsewhere, 4)?;
    assert_fails!(
        buffer.view().lend_to_cudarc(&theirs, |_| Ok(())),
        Error::WrongContext { .. }
    );
    let slice = theirs.alloc_zeros::<u32>(4)?;
    let copied =
        DeviceView::with_cudarc(&slice.as_view(), |view| buffer.copy_from(&elsewhere, view));
    assert_fails!(copied, Error::WrongContext { .. });
    Ok(())
}

fn empty_memory() -> Fallible {
    on_each_stream(|theirs, shared| {
        assert_eq!(
            DeviceBuffer::<u32>::zeroed(shared, 0)?
                .view()
                .lend_to_cudarc(theirs, |view| Ok(view.len()))?,
            0
        );
        let slice = theirs.alloc_zeros::<u32>(4)?;
        assert_eq!(
            DeviceView::with_cudarc(&slice.slice(4..), |view| view.to_vec(shared))?,
            []
        );
        Ok(())
    })
}

fn their_copy_precedes_our_unmap() -> Fallible {
    let gl = GlFixture::new()?;
    let kernels = Kernels::new(gl.interop.cuda())?;
    on_each_stream(|theirs, shared| {
        let name = buffer_with(&[0u32; 256]);
        let source = theirs.clone_htod(&ramp(256))?;
        let mut resource = gl
            .interop
            .register_buffer::<u32>(name, Access::WriteDiscard)?;
        let mut mapped = resource.map(&gl.stream)?;
        kernels.delay(shared)?;
        mapped.view_mut()?.lend_to_cudarc(theirs, |mut view| {
            Ok(theirs.memcpy_dtod(&source, &mut view)?)
        })?;
        mapped.unmap()?;
        assert_eq!(read_buffer::<u32>(name), ramp(256));
        Ok(())
    })
}

fn their_copy_follows_our_write() -> Fallible {
    let gl = GlFixture::new()?;
    let kernels = Kernels::new(gl.interop.cuda())?;
    on_each_stream(|theirs, _| {
        let mut resource = gl
            .interop
            .register_buffer::<u32>(buffer_with(&[0u32; 256]), Access::ReadWrite)?;
        let mut mapped = resource.map(&gl.stream)?;
        kernels.delay(&gl.stream)?;
        mapped.view_mut()?.fill(&gl.stream, 7)?;
        assert_eq!(
            mapped
                .view()
                .lend_to_cudarc(theirs, |view| Ok(theirs.clone_dtoh(&view)?))?,
            [7; 256]
        );
        Ok(())
    })
}

fn a_slice_is_copied_into_a_texture() -> Fallible {
    let gl = GlFixture::new()?;
    let kernels = Kernels::new(gl.interop.cuda())?;
    on_each_stream(|theirs, shared| {
        let picture = support::gl_util::Framebuffer::new(support::Size::new(4, 2), gl::RGBA8)?;
        let target = GlTarget::Texture2D;
        let uses = ImageUse::empty();
        let mut image = gl.interop.register_image::<[u8; 4]>(
            target,
            picture.texture(),
            Access::WriteDiscard,
            uses,
        )?;
        let bytes = theirs.clone_htod(&Vec::from_iter(0..32u8))?;
        let mut slice = theirs.alloc_zeros::<u8>(32)?;
        kernels.delay(shared)?;
        theirs.memcpy_dtod(&bytes, &mut slice)?;

        let mut mapped = image.map(&gl.stream)?;
        DeviceView::with_cudarc(&slice.as_view(), |view| {
            kernels.delay(&gl.stream)?;
            mapped
                .array_mut::<2>()?
                .copy_from(&gl.stream, view.cast::<[u8; 4]>()?)
        })?;
        // Neither may overtake the copy.
        theirs.memset_zeros(&mut slice)?;
        drop(slice);
        mapped.unmap()?;
        assert_eq!(
            picture.read().pixels(),
            Vec::from_iter(
                [4, 5, 6, 7, 0, 1, 2, 3].map(|texel| [0, 1, 2].map(|byte| 4 * texel + byte))
            )
        );
        Ok(())
    })
}

fn their_launch_precedes_our_unmap() -> Fallible {
    let gl = GlFixture::new()?;
    let kernels = Kernels::new(gl.interop.cuda())?;
    on_each_stream(|theirs, shared| {
        let scale = theirs
            .context()
            .load_module(PTX.into())?
            .load_function("scale")?;
        let name = buffer_with(&[0u32; 256]);
        let source = theirs.clone_htod(&ramp(256))?;
        let mut resource = gl
            .interop
            .register_buffer::<u32>(name, Access::WriteDiscard)?;
        let mut mapped = resource.map(&gl.stream)?;
        kernels.delay(shared)?;
        mapped.view_mut()?.lend_to_cudarc(theirs, |mut view| {
            let mut launch = theirs.launch_builder(&scale);
            let config = cudarc::driver::LaunchConfig::for_num_elems(256);
            // SAFETY: the types are the kernel's, and both buffers have 256 elements.
            Ok(unsafe {
                launch
                    .arg(&mut view)
                    .arg(&source)
                    .arg(&256usize)
                    .arg(&3u32)
                    .launch(config)?
            })
        })?;
        mapped.unmap()?;
        assert_eq!(
            read_buffer::<u32>(name),
            Vec::from_iter(ramp(256).iter().map(|word| word * 3))
        );
        Ok(())
    })
}
