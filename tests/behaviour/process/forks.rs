//! A forked child inherits the parent's objects, but must not reach the driver through them.

use crate::harness::prelude::*;

tests! {
    [Process(&[])]
        a_forked_child_makes_no_driver_call,
        a_forked_child_gets_no_pinned_slice;
}

fn a_forked_child_makes_no_driver_call() -> Fallible {
    let stream = stream()?;
    let buffer = DeviceBuffer::from_slice(&stream, &ramp(4))?;
    let mut inherited = Some((buffer, stream));
    in_a_forked_child(|| {
        let log = record(|| {
            let (buffer, stream) = inherited.take().unwrap();
            assert_fails!(buffer.to_vec(&stream), Error::Forked);
            assert_fails!(Device::all(), Error::Forked);
            Ok(())
        })?;
        assert!(log.calls.is_empty() && log.errors().is_empty(), "{log:?}");
        Ok(())
    });
    let (buffer, stream) = inherited.unwrap();
    assert_eq!(buffer.to_vec(&stream)?, ramp(4));
    Ok(())
}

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
