//! The resource tracker.

pub(super) mod backlog;
pub(super) mod stream_state;
pub(super) mod uses;
