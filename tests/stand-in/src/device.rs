//! The driver itself, and its one device.

use crate::abi::*;

pub const TOTAL_MEMORY: usize = 1 << 30;

pub fn check(device: i32) -> Outcome {
    require(device == 0, INVALID_DEVICE)
}

exports! { state;
    Nothing fn cuInit(flags: u32) {
        require(flags == 0, INVALID_VALUE)?;
        state.initialised = true;
        Ok(())
    }
    Nothing fn cuDriverGetVersion(version: Out<i32>) { version.set(13_000) }
    Init fn cuDeviceGetCount(count: Out<i32>) { count.set(1) }
    Init fn cuDeviceGet(device: Out<i32>, ordinal: i32) { check(ordinal).and_then(|()| device.set(0)) }
    Init fn cuDeviceGetName(name: *mut u8, capacity: i32, device: i32) {
        // SAFETY: the caller vouches for the capacity.
        check(device).map(|()| unsafe { write_text("Stand-in GPU", name, capacity.max(0) as usize) })
    }
    Init fn cuDeviceGetUuid_v2(uuid: Out<[u8; 16]>, device: i32) {
        check(device).and_then(|()| uuid.set(*b"stand-in device0"))
    }
    Init fn cuDeviceTotalMem_v2(bytes: Out<usize>, device: i32) { check(device).and_then(|()| bytes.set(TOTAL_MEMORY)) }
    Init fn cuDeviceGetAttribute(value: Out<i32>, attribute: u32, device: i32) {
        check(device)?;
        value.set(match attribute {
            11 => i32::MAX, // MAX_PITCH
            75 => 9,        // COMPUTE_CAPABILITY_MAJOR
            76 => 0,        // COMPUTE_CAPABILITY_MINOR
            _ => return Err(INVALID_VALUE),
        })
    }
}
