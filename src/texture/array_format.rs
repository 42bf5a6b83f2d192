//! The driver's constants for texel formats, in both directions.

use crate::format::{ChannelType, TexelFormat};
use crate::sys;

impl ChannelType {
    /// The driver's `CUarray_format` for this type.
    pub(crate) const fn as_raw(self) -> u32 {
        match self {
            Self::U8 => sys::CU_AD_FORMAT_UNSIGNED_INT8,
            Self::I8 => sys::CU_AD_FORMAT_SIGNED_INT8,
            Self::U16 => sys::CU_AD_FORMAT_UNSIGNED_INT16,
            Self::I16 => sys::CU_AD_FORMAT_SIGNED_INT16,
            Self::U32 => sys::CU_AD_FORMAT_UNSIGNED_INT32,
            Self::I32 => sys::CU_AD_FORMAT_SIGNED_INT32,
            Self::F16 => sys::CU_AD_FORMAT_HALF,
            Self::F32 => sys::CU_AD_FORMAT_FLOAT,
        }
    }
}

impl TexelFormat {
    /// The format that the driver describes by a `CUarray_format` and a number of channels, unless
    /// this crate does not know it.
    pub(crate) fn from_raw(format: u32, channels: u32) -> Option<Self> {
        let channel = match format {
            sys::CU_AD_FORMAT_UNSIGNED_INT8 => ChannelType::U8,
            sys::CU_AD_FORMAT_SIGNED_INT8 => ChannelType::I8,
            sys::CU_AD_FORMAT_UNSIGNED_INT16 => ChannelType::U16,
            sys::CU_AD_FORMAT_SIGNED_INT16 => ChannelType::I16,
            sys::CU_AD_FORMAT_UNSIGNED_INT32 => ChannelType::U32,
            sys::CU_AD_FORMAT_SIGNED_INT32 => ChannelType::I32,
            sys::CU_AD_FORMAT_HALF => ChannelType::F16,
            sys::CU_AD_FORMAT_FLOAT => ChannelType::F32,
            _ => return None,
        };
        Some(Self::new(channel, channels as usize))
    }
}
