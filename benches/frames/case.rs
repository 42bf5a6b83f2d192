//! The loads that are measured.

/// A number of equal buffers of `u32`.
#[derive(Clone, Copy)]
pub struct Case {
    pub name: &'static str,
    pub buffers: usize,
    pub len: usize,
}

pub const CASES: &[Case] = &[
    Case { name: "1x1MiB", buffers: 1, len: (1 << 20) / 4 },
    Case { name: "16x64KiB", buffers: 16, len: (64 << 10) / 4 },
    Case { name: "1x4K", buffers: 1, len: 3840 * 2160 },
];
