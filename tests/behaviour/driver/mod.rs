//! Contexts, streams, launches, and the tracking of work in flight.

mod capture;
mod contexts;
mod devices;
mod drops;
mod in_flight;
mod kernel_names;
mod launches;
#[cfg(feature = "nvrtc")]
mod nvrtc;
mod other_libraries;
mod sources;
