//! Rings, on every renderer and transport.

mod capture;
#[cfg(target_os = "linux")]
mod exhaustion;
mod faults;
mod finished;
mod gl_context;
mod gl_transports;
mod order;
mod rules;
mod trips;
mod writes;
