//! What the crate tells about a GPU, and which GPUs it runs on.

use crate::harness::prelude::*;

tests! {
    []
        #[cfg(unix)] linux_has_no_luid;
    [StandIn]
        #[cfg(windows)] the_luid_is_the_drivers,
        a_failure_is_not_taken_for_no_luid;
    [StandIn, Process(&[("STAND_IN_SM", "30")])]
        the_built_in_kernels_load_on_kepler;
}

#[cfg(unix)]
fn linux_has_no_luid() -> Fallible {
    assert_eq!(Device::get(0)?.luid()?, None);
    Ok(())
}

#[cfg(windows)]
fn the_luid_is_the_drivers() -> Fallible {
    assert_eq!(Device::get(0)?.luid()?, Some(*b"stand-in"));
    Ok(())
}

fn a_failure_is_not_taken_for_no_luid() -> Fallible {
    let device = Device::get(0)?;
    stand_in()
        .unwrap()
        .fail("cuDeviceGetLuid", ErrorCode::UNKNOWN);
    assert_fails!(
        device.luid(),
        Error::Driver {
            call: "cuDeviceGetLuid",
            ..
        }
    );
    Ok(())
}

fn the_built_in_kernels_load_on_kepler() -> Fallible {
    let stream = stream()?;
    let for_maxwell = ".version 7.4\n.target sm_50\n.address_size 64\n";
    assert_fails!(stream.context().load_ptx(for_maxwell), Error::Jit { .. });

    let source = PitchedBuffer::<u32, 2>::zeroed(&stream, [64, 64])?;
    let mut target = PitchedBuffer::<u32, 2>::zeroed(&stream, [64, 64])?;
    let log = record(|| target.copy_from(&stream, Flipped(&source)))?;
    assert!(
        log.calls.iter().any(|call| call == "cuLaunchKernel"),
        "{:?}",
        log.calls
    );
    Ok(())
}
