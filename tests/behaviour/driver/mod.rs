//! Contexts, streams, launches, and the tracking of work in flight.

mod capture;
mod contexts;
mod in_flight;
mod launches;
#[cfg(feature = "nvrtc")]
mod nvrtc;
