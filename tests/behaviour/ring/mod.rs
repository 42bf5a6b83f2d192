//! Rings, on every renderer and transport.

mod capture;
mod order;
mod rules;
mod trips;
