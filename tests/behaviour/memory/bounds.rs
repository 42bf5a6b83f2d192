//! Attempts at undefined behaviour from safe code: hostile callbacks, odd types, swaps, and drops
//! at bad times.

use crate::harness::prelude::*;
use bytemuck::{Pod, Zeroable};
use std::cell::Cell;
use std::ops::{Bound, RangeBounds};

tests! {
    [] a_panicking_logger_skips_no_wait, a_range_that_changes_its_bounds, over_aligned_elements, empty_layouts_stay_empty,
        swapped_views_keep_their_owners, texture_objects_are_capped, the_last_drop_of_a_context_races_with_a_lookup;
    [ENDS_A_BUSY_THREAD] #[cfg(unix)] a_drop_in_a_thread_local_destructor;
    [StandIn] a_panicking_logger_does_not_unwind_from_a_drop;
    [Process(&[])] #[cfg(unix)] a_forked_child_gets_no_pinned_slice;
    [Gl] a_panicking_logger_leaves_nothing_mapped, a_loader_that_releases_the_context, a_name_that_releases_the_context,
        swapped_guards_unmap_their_own, a_forgotten_batch_is_taken_apart, an_over_aligned_mapping;
}

fn a_panicking_logger_skips_no_wait() -> Fallible {
    let (stream, mut host) = (stream()?, [0; 4]);
    let buffer = DeviceBuffer::from_slice(&stream, &ramp(4))?;
    let current = current_context();
    let log = record(|| with_a_panicking_logger(|| buffer.copy_to(&stream, &mut host)))?;
    assert_eq!(
        (log.count("cuStreamSynchronize"), host, current_context()),
        (1, [1, 2, 3, 4], current)
    );
    Ok(())
}

fn a_panicking_logger_does_not_unwind_from_a_drop() -> Fallible {
    let (driver, stream) = (stand_in().unwrap(), stream()?);
    let event = stream.record_event()?;
    driver.fail("cuEventDestroy_v2", ErrorCode::UNKNOWN);
    let log = record(|| {
        with_a_panicking_logger(|| drop(event));
        Ok(())
    })?;
    assert_eq!(log.errors().len(), 1, "{log:?}");
    drop(stream);
    driver.reset();
    Ok(())
}

fn a_panicking_logger_leaves_nothing_mapped() -> Fallible {
    let gl = GlFixture::new()?;
    let name = with_a_panicking_logger(|| {
        let (name, mut words) = gl.buffer(&[0; 4], Access::ReadWrite)?;
        gl.write(&mut words, &ramp(4)).map(|()| name)
    })?;
    assert_eq!(read_buffer::<u32>(name), ramp(4));
    Ok(())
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
    let (access, uses, region) = (
        Access::ReadOnly,
        ImageUse::empty(),
        Region::new([0; 2], [1; 2]),
    );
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

fn a_range_that_changes_its_bounds() -> Fallible {
    /// Ends at 2 when it is first asked, and far away from then on.
    struct Fickle(Cell<bool>);
    impl RangeBounds<usize> for Fickle {
        fn start_bound(&self) -> Bound<&usize> {
            Bound::Unbounded
        }
        fn end_bound(&self) -> Bound<&usize> {
            Bound::Excluded(if self.0.replace(true) { &1_000_000 } else { &2 })
        }
    }
    let stream = stream()?;
    let buffer = DeviceBuffer::from_slice(&stream, &ramp(4))?;
    assert_eq!(
        buffer.slice(Fickle(Cell::new(false)))?.to_vec(&stream)?,
        [1, 2]
    );
    assert_eq!(
        HostView::new(&ramp(4))
            .slice(Fickle(Cell::new(false)))?
            .len(),
        2
    );
    Ok(())
}

/// More than any allocator of the driver's promises.
const ALIGNMENT: usize = 1 << 16;

#[derive(Clone, Copy)]
#[repr(C, align(65536))]
struct Aligned([u8; ALIGNMENT]);

// SAFETY: it is all bytes, with no padding.
unsafe impl Zeroable for Aligned {}
// SAFETY: as above.
unsafe impl Pod for Aligned {}

/// Which of the two it is depends on the address that the driver picks.
fn assert_aligned_or_refused(address: Result<usize>) {
    match address {
        Ok(address) => assert_eq!(address % ALIGNMENT, 0),
        Err(error) => assert!(matches!(error, Error::Misaligned { .. }), "{error}"),
    }
}

fn over_aligned_elements() -> Fallible {
    let stream = stream()?;
    for len in 0..4 {
        let pinned = PinnedBuffer::<Aligned>::zeroed(&stream, len);
        assert_aligned_or_refused(pinned.and_then(|pinned| Ok(pinned.as_slice()?.as_ptr().addr())));
        assert_aligned_or_refused(
            DeviceBuffer::<Aligned>::zeroed(&stream, len).map(|it| it.as_ptr() as usize),
        );
    }
    let blocks = vec![Aligned::zeroed(); 2];
    let bytes = HostView::new(&blocks).cast::<u8>()?;
    assert_fails!(
        bytes.slice(1..=ALIGNMENT)?.cast::<Aligned>(),
        Error::Misaligned { .. }
    );
    Ok(())
}

fn an_over_aligned_mapping() -> Fallible {
    let mut table = Table::default();
    for staging in [Staging::Never, Staging::Always] {
        table.check(format_args!("{staging:?}"), || {
            let gl = GlFixture::with_staging(HiddenContext::new(Api::Gl)?, staging)?;
            let mut blocks = gl
                .interop
                .register_buffer::<Aligned>(buffer_with(&[0u8; ALIGNMENT]), Access::ReadOnly)?;
            assert_aligned_or_refused(
                blocks
                    .map(&gl.stream)
                    .map(|mapped| mapped.as_ptr() as usize),
            );
            Ok(blocks.unregister()?)
        });
    }
    table.finish()
}

/// With one length of 0, the others need not fit in memory.
fn empty_layouts_stay_empty() -> Fallible {
    let (stream, huge) = (stream()?, usize::MAX);
    let mut buffer = DeviceBuffer::from_slice(&stream, &ramp(4))?;
    let view = buffer
        .view_mut()
        .with_layout(PitchLayout::new([0, huge, huge], [4, 0, 0])?)?;
    let (mut first, second) = view.split_at(2, huge - 1)?;
    first.fill(&stream, 7)?;
    first.copy_from(&stream, Flipped([0u32; 0]))?;
    assert_eq!(second.view().cast::<u8>()?.to_vec(&stream)?, []);
    assert_fails!(
        first.view().sub_view(Region::new([0; 3], [1; 3])),
        Error::OutOfBounds { .. }
    );
    assert_fails!(first.reshape([1]), Error::SizeMismatch { .. });
    assert_eq!(buffer.to_vec(&stream)?, ramp(4));
    Ok(())
}

fn swapped_views_keep_their_owners() -> Fallible {
    let (stream, other, kernels) = (stream()?, stream()?, Kernels::new(&context()?)?);
    let source = DeviceBuffer::from_slice(&stream, &ramp(4))?;
    let (mut pinned, mut plain) = (PinnedBuffer::<u32>::zeroed(&stream, 4)?, [0; 4]);
    let (mut first, mut second) = (HostViewMut::new(&mut plain), pinned.view_mut());
    std::mem::swap(&mut first, &mut second);
    kernels.delay(&other)?;
    assert_eq!(
        record(|| first.copy_from(&other, &source))?.count("Synchronize"),
        0
    );
    assert_eq!(
        record(|| second.copy_from(&stream, &source))?.count("Synchronize"),
        1
    );
    assert_eq!((pinned.as_slice()?, plain), (&ramp(4)[..], [1, 2, 3, 4]));
    Ok(())
}

fn swapped_guards_unmap_their_own() -> Fallible {
    let (gl, other) = (GlFixture::new()?, stream()?);
    let ((long, mut a), (short, mut b)) = (
        gl.buffer(&[0; 8], Access::ReadWrite)?,
        gl.buffer(&[1], Access::ReadOnly)?,
    );
    let (mut first, mut second) = (a.map(&gl.stream)?, b.map(&other)?);
    std::mem::swap(&mut first, &mut second);
    assert_fails!(first.view_mut(), Error::ReadOnly);
    first.unmap()?;
    second.view_mut()?.fill(&other, 7)?;
    second.unmap()?;
    assert_eq!(
        (read_buffer::<u32>(long), read_buffer::<u32>(short)),
        (vec![7; 8], vec![1])
    );
    Ok(())
}

/// The batch's stream stays with its first resource.
fn a_forgotten_batch_is_taken_apart() -> Fallible {
    let gl = GlFixture::new()?;
    let ((_, mut a), (name, mut b)) = (
        gl.buffer(&[1], Access::ReadWrite)?,
        gl.buffer(&[2], Access::ReadWrite)?,
    );
    let mut batch = map_all(&stream()?, (&mut a, &mut b))?;
    batch.members().1.view_mut()?.fill(&gl.stream, 7)?;
    std::mem::forget(batch);
    let mapped = b.map(&gl.stream)?;
    drop(a);
    assert_eq!(mapped.view().to_vec(&gl.stream)?, [7]);
    mapped.unmap()?;
    assert_eq!(read_buffer::<u32>(name), [7]);
    Ok(())
}

fn texture_objects_are_capped() -> Fallible {
    let mut array = CudaArray2D::<f32>::zeroed(&stream()?, [2, 2])?;
    let sampler = |index: u16| Sampler::new().with_border([index.into(); 4]);
    let first = array.texture(&sampler(0))?.as_raw();
    (1..4096).try_for_each(|index| array.texture(&sampler(index)).map(drop))?;
    let message = assert_fails!(array.texture(&sampler(4096)), Error::InvalidArgument { .. });
    assert!(
        message.contains("4096 different texture objects"),
        "{message}"
    );
    // None that may still be lent has made room.
    assert_eq!(array.texture(&sampler(0))?.as_raw(), first);
    assert!(stand_in().is_none_or(|driver| driver.live("texture") == 4096));

    array.view_mut().texture(&sampler(4096))?;
    array.context().synchronize()?;
    assert!(stand_in().is_none_or(|driver| driver.live("texture") == 1));
    Ok(())
}

/// On Windows the stand-in loses its own thread-local data first.
#[cfg(unix)]
fn a_drop_in_a_thread_local_destructor() -> Fallible {
    struct Late(
        PinnedBuffer<u32>,
        Stream,
        std::sync::mpsc::Sender<Result<Vec<u32>>>,
    );
    impl Drop for Late {
        fn drop(&mut self) {
            _ = self.2.send(
                self.0
                    .as_slice()
                    .map(Vec::from)
                    .and_then(|words| self.1.synchronize().map(|()| words)),
            );
        }
    }
    thread_local!(static KEPT: Cell<Option<Late>> = const { Cell::new(None) });

    let (stream, (sender, receiver)) = (context()?.per_thread_stream(), std::sync::mpsc::channel());
    let thread = std::thread::spawn(move || {
        let mut pinned = PinnedBuffer::zeroed(&stream, 4)?;
        let source = DeviceBuffer::from_slice(&stream, &ramp(4))?;
        Kernels::new(stream.context())?.delay(&stream)?;
        pinned
            .copy_from(&stream, &source)
            .map(|()| KEPT.set(Some(Late(pinned, stream, sender))))
    });
    thread.join().unwrap()?;
    assert_eq!(receiver.recv()??, ramp(4));
    Ok(())
}

fn the_last_drop_of_a_context_races_with_a_lookup() -> Fallible {
    let churn = || {
        (0..100).try_for_each(|round| {
            let stream = stream()?;
            let buffer = DeviceBuffer::from_slice(&stream, &[round])?;
            buffer
                .to_vec(&context()?.default_stream())
                .map(|words| assert_eq!(words, [round]))
        })
    };
    let results = std::thread::scope(|scope| {
        [(); 3]
            .map(|()| scope.spawn(churn))
            .map(|thread| thread.join().unwrap())
    });
    Ok(results.into_iter().collect::<Result<()>>()?)
}

#[cfg(unix)]
fn a_forked_child_gets_no_pinned_slice() -> Fallible {
    let mut pinned = PinnedBuffer::from_slice(&stream()?, &ramp(4))?;
    in_a_forked_child(|| {
        assert_fails!(pinned.as_slice(), Error::Forked);
        assert_fails!(pinned.as_mut_slice(), Error::Forked);
        assert_fails!(
            pinned.to_vec(&pinned.context().default_stream()),
            Error::Forked
        );
        Ok(())
    });
    assert_eq!(pinned.as_slice()?, ramp(4));
    Ok(())
}
