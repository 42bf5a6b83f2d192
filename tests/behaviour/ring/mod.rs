//! Rings, on every renderer and transport.

mod capture;
mod gl_context;
mod gl_transports;
mod order;
mod rules;
mod trips;
