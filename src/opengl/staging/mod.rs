//! Copies GL objects to and from host memory, for the staged transport.
//!
//! Where CUDA cannot share with a GL context, `graphics` keeps a twin of each object in CUDA's
//! memory. It has the object downloaded at a map, and uploaded at an unmap. `buffer` and `image`
//! are the GL half of that.
//!
//! Desktop GL has a call for most of these copies. OpenGL ES, renderbuffers and immutable buffers
//! lack one, so their contents take a detour through a temporary object. Either way the copy works
//! whatever state the application has left, and leaves that state as it was.

mod buffer;
mod image;
mod relay;
mod sampled;
mod texels;

pub(super) use relay::UploadRelay;

use super::state::ErrorScope;
use crate::error::{Error, Result};
use std::fmt::Display;

/// Fails if GL has raised an error while it copied `object`. The message ends with `cure`.
fn check_copied(errors: &ErrorScope<'_>, object: impl Display, cure: &str) -> Result<()> {
    match errors.take() {
        None => Ok(()),
        Some(error) => Err(Error::unsupported(format!(
            "GL cannot copy {object} through host memory (error {error:#06x}). {cure}"
        ))),
    }
}
