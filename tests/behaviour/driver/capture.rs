//! Nothing can wait for a stream while it is captured into a graph, which cudarc lets safe code do.
//! The work from before the capture must still keep its memory.

use crate::harness::prelude::*;

tests! {
    []
        memory_last_used_by_a_capturing_stream,
        a_loan_that_ends_during_a_capture,
        a_loan_whose_owner_captures;
}

fn memory_last_used_by_a_capturing_stream() -> Fallible {
    let captured = stream()?;
    let stream = stream()?;
    let kernels = Kernels::new(&context()?)?;
    let mut buffer = DeviceBuffer::zeroed(&stream, 4)?;
    let mut pinned = PinnedBuffer::zeroed(&stream, 4)?;
    kernels.delay(&captured)?;
    buffer.fill(&captured, 7u32)?;
    pinned.copy_from(&captured, &buffer)?;
    while_capturing(&captured, || {
        assert_fails!(buffer.fill(&stream, 1), Error::Capturing { .. });
        assert_fails!(buffer.to_vec(&stream), Error::Capturing { .. });
        assert_fails!(pinned.as_slice(), Error::Capturing { .. });
    });
    assert_eq!(
        (pinned.as_slice()?, buffer.to_vec(&stream)?),
        (&[7; 4][..], vec![7; 4])
    );
    Ok(())
}

/// Lends `buffer` as if it were another library's, which uses it on `home`.
fn lend(
    buffer: &mut DeviceBuffer<u32>,
    home: &Stream,
    body: impl FnOnce(DeviceViewMut<'_, u32>) -> Result<()>,
) -> Result<()> {
    // SAFETY: the size is the buffer's, which is borrowed exclusively, and the tests otherwise use
    // it only on `home`.
    unsafe { DeviceViewMut::<u32, 1>::with_raw_parts(home, buffer.as_ptr(), [buffer.len()], body) }
}

fn a_loan_that_ends_during_a_capture() -> Fallible {
    let home = stream()?;
    let captured = stream()?;
    let kernels = Kernels::new(&context()?)?;
    let mut buffer = DeviceBuffer::zeroed(&home, 4)?;
    let mut capture = None;
    let lent = lend(&mut buffer, &home, |mut view| {
        kernels.delay(&captured)?;
        view.fill(&captured, 7)
            .map(|()| capture = Some(Capture::begin(&captured)))
    });
    drop(capture);
    assert_fails!(lent, Error::Capturing { .. });
    assert_eq!(buffer.to_vec(&home)?, [7; 4]);
    Ok(())
}

fn a_loan_whose_owner_captures() -> Fallible {
    let home = stream()?;
    let other = stream()?;
    let mut buffer = DeviceBuffer::zeroed(&home, 4)?;
    lend(&mut buffer, &home, |mut view| {
        view.fill(&other, 7)?;
        while_capturing(&home, || {
            assert_fails!(view.fill(&other, 8), Error::Capturing { .. })
        });
        Ok(())
    })?;
    assert_eq!(buffer.to_vec(&home)?, [7; 4]);
    Ok(())
}
