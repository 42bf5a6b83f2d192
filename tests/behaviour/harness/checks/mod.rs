//! Tests of the harness: it catches the mistakes that the other tests rely on it to catch.

#[cfg(all(target_os = "linux", feature = "vulkan"))]
mod hand_overs;
mod staged_repeats;
mod stand_in;
#[cfg(all(target_os = "linux", feature = "vulkan"))]
mod validation;
