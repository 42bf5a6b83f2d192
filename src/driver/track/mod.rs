//! The resource tracker.

pub(super) mod lane;
pub(super) mod release;
pub(super) mod usage;
