//! Views of another library's memory, which that library uses on a stream of its own.
//!
//! A delay holds one stream back. Without the right wait, a GPU then gives wrong values, and the
//! stand-in a violation.

use crate::harness::prelude::*;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

tests! {
    []
        a_view_follows_the_owners_stream,
        the_owners_stream_follows_a_write,
        the_owners_stream_follows_a_read,
        the_owners_stream_follows_a_failed_closure,
        the_owners_stream_follows_a_panic,
        a_layout_is_kept,
        bad_parts_are_refused;
}

const LEN: usize = 12;

/// The buffer is only ever used directly on `theirs`, so its own tracking orders nothing.
struct Library {
    theirs: Stream,
    ours: Stream,
    kernels: Kernels,
    buffer: DeviceBuffer<u32>,
}

impl Library {
    fn new() -> Result<Self> {
        let theirs = stream()?;
        let ours = stream()?;
        let kernels = Kernels::new(theirs.context())?;
        let buffer = DeviceBuffer::from_slice(&theirs, &ramp(LEN))?;
        Ok(Self {
            theirs,
            ours,
            kernels,
            buffer,
        })
    }

    fn lend<R>(&self, body: impl FnOnce(DeviceView<'_, u32, 2>) -> Result<R>) -> Result<R> {
        // SAFETY: the size is the buffer's, and only `theirs` uses it otherwise.
        unsafe {
            DeviceView::<u32, 2>::with_raw_parts(&self.theirs, self.buffer.as_ptr(), [4, 3], body)
        }
    }

    /// Queues a late fill with sevens on our stream, and leaves the closure through `exit`.
    fn fill_late(&mut self, exit: impl FnOnce() -> Result<()>) -> Result<()> {
        let body = |mut view: DeviceViewMut<'_, u32>| {
            self.kernels.delay(&self.ours)?;
            view.fill(&self.ours, 7)?;
            exit()
        };
        // SAFETY: the size is the buffer's, which is borrowed exclusively, and only `theirs` uses
        // it otherwise.
        unsafe {
            DeviceViewMut::<u32, 1>::with_raw_parts(&self.theirs, self.buffer.as_ptr(), [LEN], body)
        }
    }

    fn assert_filled(&self) -> Fallible {
        assert_eq!(self.buffer.to_vec(&self.theirs)?, [7; LEN]);
        Ok(())
    }
}

fn a_view_follows_the_owners_stream() -> Fallible {
    let mut library = Library::new()?;
    library.kernels.delay(&library.theirs)?;
    library.buffer.fill(&library.theirs, 7)?;
    assert_eq!(library.lend(|view| view.to_vec(&library.ours))?, [7; LEN]);
    Ok(())
}

fn the_owners_stream_follows_a_write() -> Fallible {
    let mut library = Library::new()?;
    assert_eq!(
        record(|| library.fill_late(|| Ok(())))?.count("Synchronize"),
        0
    );
    library.assert_filled()
}

fn the_owners_stream_follows_a_read() -> Fallible {
    let mut library = Library::new()?;
    let mut copy = DeviceBuffer::zeroed(&library.ours, LEN)?;
    library.lend(|view| {
        library
            .kernels
            .delay(&library.ours)
            .and_then(|()| copy.copy_from(&library.ours, view))
    })?;
    library.buffer.fill(&library.theirs, 7)?;
    library.assert_filled()?;
    assert_eq!(copy.to_vec(&library.ours)?, ramp(LEN));
    Ok(())
}

fn the_owners_stream_follows_a_failed_closure() -> Fallible {
    let mut library = Library::new()?;
    assert_fails!(
        library.fill_late(|| Device::get(999).map(drop)),
        Error::NoSuchDevice { .. }
    );
    library.assert_filled()
}

fn the_owners_stream_follows_a_panic() -> Fallible {
    let mut library = Library::new()?;
    assert!(
        catch_unwind(AssertUnwindSafe(
            || library.fill_late(|| resume_unwind(Box::new(())))
        ))
        .is_err()
    );
    library.assert_filled()
}

fn a_layout_is_kept() -> Fallible {
    let Library {
        theirs,
        ours,
        kernels,
        mut buffer,
    } = Library::new()?;
    let address = buffer.as_ptr() + 4;
    let layout = PitchLayout::new([2, 3], [4, 16])?;
    kernels.delay(&theirs)?;
    buffer.slice_mut(..2)?.fill(&theirs, 50)?;
    // SAFETY: the layout ends inside the buffer, which only `theirs` uses otherwise.
    let seen = unsafe {
        DeviceView::<u32, 2>::with_raw_layout(&theirs, address, layout, |view| view.to_vec(&ours))?
    };
    assert_eq!(seen, [50, 3, 6, 7, 10, 11]);
    kernels.delay(&ours)?;
    // SAFETY: as above.
    unsafe {
        DeviceViewMut::<u32, 2>::with_raw_layout(&theirs, address, layout, |mut view| {
            view.fill(&ours, 0)
        })?
    };
    assert_eq!(
        buffer.to_vec(&theirs)?,
        [50, 0, 0, 4, 5, 0, 0, 8, 9, 0, 0, 12]
    );
    Ok(())
}

fn bad_parts_are_refused() -> Fallible {
    let Library { theirs, buffer, .. } = Library::new()?;
    let address = buffer.as_ptr();
    let unused = |_: DeviceView<'_, u32, 2>| Ok(());
    let odd_pitch = PitchLayout::new([2, 2], [4, 9])?;
    let halves = PitchLayout::packed::<u16>([2, 2])?;
    // SAFETY: the closure touches no memory.
    unsafe {
        assert_fails!(
            DeviceView::with_raw_parts(&theirs, address + 1, [2, 2], unused),
            Error::Misaligned { .. }
        );
        assert_fails!(
            DeviceView::with_raw_parts(&theirs, address, [2, usize::MAX], unused),
            Error::TooLarge { .. }
        );
        assert_fails!(
            DeviceView::with_raw_layout(&theirs, address, odd_pitch, unused),
            Error::Misaligned { .. }
        );
        assert_fails!(
            DeviceView::with_raw_layout(&theirs, address, halves, unused),
            Error::InvalidArgument { .. }
        );
    }
    Ok(())
}
