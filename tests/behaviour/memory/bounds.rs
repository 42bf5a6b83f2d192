//! A view stays within its memory, also when its range or its layout is an unusual one.

use crate::harness::prelude::*;
use std::cell::Cell;
use std::ops::{Bound, RangeBounds};

tests! {
    []
        a_range_that_changes_its_bounds,
        empty_layouts_stay_empty;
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

/// With one length of 0, the others need not fit in memory.
fn empty_layouts_stay_empty() -> Fallible {
    let stream = stream()?;
    let huge = usize::MAX;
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
