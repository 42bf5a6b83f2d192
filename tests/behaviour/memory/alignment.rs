//! Elements that need more alignment than the driver's allocators give are aligned, or refused.

use crate::harness::prelude::*;
use bytemuck::{Pod, Zeroable};

tests! {
    []
        over_aligned_elements;
    [Gl]
        an_over_aligned_mapping;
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
