//! The driver itself, and its one device.

use crate::abi::*;
use std::sync::OnceLock;
use std::{env, process};

pub const UUID: [u8; 16] = *b"stand-in device0";
const LUID: [u8; 8] = *b"stand-in";
pub const TOTAL_MEMORY: usize = 1 << 30;
pub const TEXTURE_ALIGNMENT: usize = 512;
pub const PITCH_ALIGNMENT: usize = 32;

/// Fails unless this is the ordinal of the one device.
pub fn check(device: i32) -> Outcome {
    require(device == 0, INVALID_DEVICE)
}

/// The architecture, such as 90 for an H100. A test may choose another in `STAND_IN_SM`.
pub fn architecture() -> i32 {
    env::var("STAND_IN_SM").map_or(90, |number| number.parse().unwrap())
}

/// Returns the value that a `CUdevice_attribute` has on an H100.
fn value_of(attribute: u32) -> Option<i32> {
    Some(match attribute {
        1 => 1024,      // threads of a block
        8 => 48 << 10,  // shared memory of a block
        16 => 132,      // multiprocessors
        39 => 2048,     // threads of a multiprocessor
        11 => i32::MAX, // pitch of a copy
        14 | 30 => TEXTURE_ALIGNMENT as i32,
        51 => PITCH_ALIGNMENT as i32,
        21 | 22 | 56 | 70 => 131_072, // widths: 1D and 2D textures, 2D surfaces, pitched memory
        23 | 57 => 65_536,            // heights: 2D textures and surfaces
        24..=26 | 58..=60 => 16_384,  // 3D textures and surfaces
        47 | 48 => 8192,              // width and height of a deeper 3D texture
        49 => 32_768,                 // its depth
        27 | 28 | 42 | 61 | 63 | 64 => 32_768, // sides of a layer
        29 | 43 | 62 | 65 => 2048,    // layers
        52 | 53 | 66 | 67 => 32_768,  // side of a cube
        54 | 68 => 2046,              // layers of cubes
        45 | 46 | 55 | 73 | 74 | 77 => 32_768, // gather, 1D surfaces, mipmaps
        69 => 1 << 28,                // texels of linear memory
        71 => 65_000,                 // height of pitched memory
        72 => 2_097_120,              // its pitch
        75 => architecture() / 10,    // compute capability
        76 => architecture() % 10,
        115 => 1, // memory pools
        _ => return None,
    })
}

exports! { state;
    Nothing fn cuInit(flags: u32) {
        require(flags == 0, INVALID_VALUE)?;
        // The real driver refuses to start in a child of the process that started it.
        static STARTER: OnceLock<u32> = OnceLock::new();
        require(*STARTER.get_or_init(process::id) == process::id(), NOT_INITIALIZED)?;
        state.initialised = true;
        Ok(())
    }
    Nothing fn cuDriverGetVersion(version: Out<i32>) { version.set(13_000) }
    Init fn cuDeviceGetCount(count: Out<i32>) { count.set(1) }
    Init fn cuDeviceGet(device: Out<i32>, ordinal: i32) {
        check(ordinal)?;
        device.set(0)
    }
    Init fn cuDeviceGetName(name: *mut u8, capacity: i32, device: i32) {
        check(device)?;
        // SAFETY: the caller vouches for the capacity.
        unsafe { write_text("Stand-in GPU", name, capacity.max(0) as usize) };
        Ok(())
    }
    Init fn cuDeviceGetUuid_v2(uuid: Out<[u8; 16]>, device: i32) {
        check(device)?;
        uuid.set(UUID)
    }
    Init fn cuDeviceGetLuid(luid: Out<[u8; 8]>, node_mask: Out<u32>, device: i32) {
        check(device)?;
        require(cfg!(windows), NOT_SUPPORTED)?;
        luid.set(LUID)?;
        node_mask.set(1)
    }
    Init fn cuDeviceTotalMem_v2(bytes: Out<usize>, device: i32) {
        check(device)?;
        bytes.set(TOTAL_MEMORY)
    }
    Init fn cuDeviceGetAttribute(value: Out<i32>, attribute: u32, device: i32) {
        check(device)?;
        value.set(value_of(attribute).ok_or(INVALID_VALUE)?)
    }
}
