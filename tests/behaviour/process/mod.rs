//! What concerns the whole process, and therefore runs in a process of its own.

mod faults;
#[cfg(unix)]
mod forks;
