//! Loans of the crate's memory to foreign code, and of foreign arrays to the crate.

use crate::harness::prelude::*;

tests! {
    []
        a_loan_is_ordered_on_entry_and_exit,
        a_loan_for_reading_is_ordered_too,
        a_panic_ends_a_loan_in_order,
        a_wrong_stream_runs_nothing,
        an_array_is_lent_in_order,
        a_foreign_array_is_borrowed_in_order,
        a_foreign_array_keeps_its_shape,
        a_foreign_array_of_another_type_is_refused;
    [Gl]
        an_unmap_follows_a_loan;
}

/// Each kind of stream that foreign code may work on.
fn their_streams(context: &Context) -> Result<[Stream; 3]> {
    Ok([
        context.default_stream(),
        context.per_thread_stream(),
        context.new_stream()?,
    ])
}

/// Foreign work that copies the first word at `address` to the second, after a delay if one is given.
/// It counts on the loan for the current context.
fn copy_word(theirs: &Stream, delay: Option<&Kernels>, address: u64) -> Result<()> {
    delay.map_or(Ok(()), |kernels| kernels.delay(theirs))?;
    // SAFETY: each caller lends two words.
    unsafe { bare_copy(theirs, address + 4, address, 4) };
    Ok(())
}

fn a_loan_is_ordered_on_entry_and_exit() -> Fallible {
    let ours = stream()?;
    let kernels = Kernels::new(ours.context())?;
    for theirs in their_streams(ours.context())? {
        let mut buffer = DeviceBuffer::<u32>::zeroed(&ours, 2)?;
        kernels.delay(&ours)?;
        buffer.slice_mut(..1)?.fill(&ours, 42)?;
        buffer
            .view_mut()
            .lend(&theirs, |address| copy_word(&theirs, None, address))??;
        assert_eq!(buffer.to_vec(&theirs)?, [42, 42], "entry, {theirs:?}");

        buffer.copy_from(&ours, [7, 0])?;
        buffer.view_mut().lend(&theirs, |address| {
            copy_word(&theirs, Some(&kernels), address)
        })??;
        assert_eq!(buffer.to_vec(&ours)?, [7, 7], "exit, {theirs:?}");
    }
    assert!(current_context().is_null());
    Ok(())
}

fn a_loan_for_reading_is_ordered_too() -> Fallible {
    let ours = stream()?;
    let theirs = ours.context().default_stream();
    let kernels = Kernels::new(ours.context())?;
    let mut source = DeviceBuffer::<u32>::zeroed(&ours, 1)?;
    let mut target = DeviceBuffer::<u32>::zeroed(&theirs, 1)?;
    kernels.delay(&ours)?;
    source.fill(&ours, 42)?;
    source.view().lend(&theirs, |from| {
        target.view_mut().lend(&theirs, |to| {
            // SAFETY: each has one word.
            kernels
                .delay(&theirs)
                .map(|()| unsafe { bare_copy(&theirs, to, from, 4) })
        })
    })???;
    source.fill(&ours, 0)?;
    assert_eq!(target.to_vec(&ours)?, [42]);
    Ok(())
}

fn a_panic_ends_a_loan_in_order() -> Fallible {
    let (ours, theirs) = (stream()?, stream()?);
    let kernels = Kernels::new(ours.context())?;
    let mut buffer = DeviceBuffer::from_slice(&ours, &[7u32, 0, 0])?;
    let (mut lent, mut rest) = buffer.view_mut().split_at(0, 2)?;
    let panicked = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        lent.lend(&theirs, |address| {
            // This write takes the place of all uses of the buffer so far, the loan's included.
            let filled = rest.fill(&ours, 9);
            let copied = filled.and(copy_word(&theirs, Some(&kernels), address));
            std::panic::resume_unwind(Box::new(copied))
        })
    }));
    assert!(panicked.is_err() && current_context().is_null());
    assert_eq!(buffer.to_vec(&ours)?, [7, 7, 9]);
    Ok(())
}

fn a_wrong_stream_runs_nothing() -> Fallible {
    let ours = stream()?;
    let buffer = DeviceBuffer::<u32>::zeroed(&ours, 1)?;
    let lend = |stream| {
        buffer
            .view()
            .lend(stream, |_| panic!("the closure has run"))
    };
    assert_fails!(
        while_capturing(&ours, || lend(&ours)),
        Error::Capturing { .. }
    );
    let foreign = Foreign::new();
    // SAFETY: the stream is dropped first.
    let theirs = unsafe { foreign.lend()? };
    let message = assert_fails!(lend(&theirs), Error::WrongContext { .. });
    assert_mentions(&message, &["in_context"]);
    Ok(())
}

fn an_unmap_follows_a_loan() -> Fallible {
    let gl = GlFixture::new()?;
    let kernels = Kernels::new(gl.stream.context())?;
    let theirs = gl.stream.context().default_stream();
    let (name, mut resource) = gl.buffer(&[42, 0], Access::ReadWrite)?;
    let mut mapped = resource.map(&gl.stream)?;
    mapped.view_mut()?.lend(&theirs, |address| {
        copy_word(&theirs, Some(&kernels), address)
    })??;
    mapped.unmap()?;
    assert_eq!(read_buffer::<u32>(name), [42, 42]);
    Ok(())
}

/// The foreign code here is the crate itself, which knows nothing of the array's own record.
fn an_array_is_lent_in_order() -> Fallible {
    let (ours, theirs) = (stream()?, stream()?);
    let kernels = Kernels::new(ours.context())?;
    let mut array = CudaArray2D::<u32>::zeroed(&ours, [2, 1])?;
    kernels.delay(&ours)?;
    array.upload(&ours, [1, 2])?;
    // SAFETY: the loan orders the array with this stream, and keeps others from writing it.
    let read =
        |raw| unsafe { ArrayView::<u32, 2>::with_raw(&theirs, raw, |it| it.to_vec(&theirs)) };
    assert_eq!(array.view().lend(&theirs, read)??, [1, 2]);

    array.view_mut().lend(&theirs, |raw| {
        kernels.delay(&theirs)?;
        // SAFETY: as above, and the loan is exclusive.
        unsafe {
            ArrayViewMut::<u32, 2>::with_raw(&theirs, raw, |mut it| it.upload(&theirs, [3, 4]))
        }
    })??;
    assert_eq!(array.to_vec(&ours)?, [3, 4]);

    let chain =
        MipmappedArray::<u32, 2>::new(&ours, [2, 2], ArrayKind::Plain, ImageUse::empty(), 2)?;
    let log = record(|| {
        chain
            .view()
            .lend(&theirs, |raw| assert_eq!(raw, chain.as_raw()))
    })?;
    assert_eq!(log.count("cuStreamWaitEvent"), 1);
    Ok(())
}

fn a_foreign_array_is_borrowed_in_order() -> Fallible {
    let (ours, theirs) = (stream()?, stream()?);
    let kernels = Kernels::new(ours.context())?;
    let mut array = CudaArray2D::<u32>::zeroed(&theirs, [2, 1])?;
    kernels.delay(&theirs)?;
    array.upload(&theirs, [1, 2])?;
    let body = |mut view: ArrayViewMut<u32, 2>| {
        assert_eq!(view.to_vec(&ours)?, [1, 2]);
        view.view_mut().surface()?;
        kernels.delay(&ours)?;
        view.upload(&ours, [3, 4])
    };
    // SAFETY: the array's owner uses it on this stream alone, and not during the call.
    unsafe { ArrayViewMut::with_raw(&theirs, array.as_raw(), body)? };
    assert_eq!(array.to_vec(&theirs)?, [3, 4]);
    Ok(())
}

fn a_foreign_array_keeps_its_shape() -> Fallible {
    fn check<const D: usize>(size: [usize; D], kind: ArrayKind) -> Result<()> {
        let stream = stream()?;
        let texels = ramp(size.iter().product());
        let mut array = CudaArray::<u32, D>::new(&stream, size, kind, ImageUse::empty())?;
        array.copy_from(&stream, &texels)?;
        let describe =
            |view: ArrayView<u32, D>| Ok((view.size(), view.kind(), view.to_vec(&stream)?));
        // SAFETY: the array is used on this stream alone.
        let seen = unsafe { ArrayView::with_raw(&stream, array.as_raw(), describe)? };
        assert_eq!(seen, (size, kind, texels));
        Ok(())
    }
    check([5], ArrayKind::Plain)?;
    check([5, 1], ArrayKind::Plain)?;
    check([5, 3], ArrayKind::Layered)?;
    check([5, 3, 2], ArrayKind::Plain)?;
    check([5, 3, 1], ArrayKind::Layered)?;
    check([3, 3, 6], ArrayKind::Cube)?;
    Ok(check([3, 3, 12], ArrayKind::CubeLayered)?)
}

fn a_foreign_array_of_another_type_is_refused() -> Fallible {
    let stream = stream()?;
    let array = CudaArray2D::<u32>::zeroed(&stream, [2, 2])?;
    // SAFETY: the array is used on this stream alone, and null is allowed.
    unsafe {
        let floats = ArrayView::<f32, 2>::with_raw(&stream, array.as_raw(), |_| Ok(()));
        assert_mentions(
            &assert_fails!(floats, Error::InvalidArgument { .. }),
            &["u32", "f32"],
        );
        let volume = ArrayView::<u32, 3>::with_raw(&stream, array.as_raw(), |_| Ok(()));
        assert_fails!(volume, Error::DimensionMismatch { .. });
        let null = ArrayView::<u32, 2>::with_raw(&stream, std::ptr::null_mut(), |_| Ok(()));
        assert_fails!(null, Error::InvalidArgument { .. });
    }
    Ok(())
}
