//! Resources, guards and batches. Their rules are the same for every graphics API, and are tested
//! through OpenGL.

mod batches;
mod capture;
mod guards;
mod lifecycle;
