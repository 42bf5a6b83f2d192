//! Rings, on every renderer and transport.

mod capture;
#[cfg(target_os = "linux")]
mod exhaustion;
mod faults;
mod finished;
mod gl_context;
#[cfg(all(target_os = "linux", feature = "vulkan"))]
mod gl_imports;
mod gl_transports;
mod order;
mod rules;
mod slot_memory;
mod trips;
mod writes;
