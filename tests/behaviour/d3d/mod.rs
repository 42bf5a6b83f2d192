//! Direct3D 10 and 11. Each test runs once for each version.

mod devices;
mod refusals;
mod trips;
