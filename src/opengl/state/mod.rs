//! Guards that change GL state for a moment, and put the application's back.
//!
//! The crate makes its GL calls in the application's own context. Whatever state the application
//! has left there must not affect those calls, and must be the same after them. Each guard here
//! takes care of one kind of state, and restores it on drop:
//!
//! - [`Bound`] binds an object, and answers queries about it.
//! - [`TightPixels`] and [`Disabled`] override the settings that would change pixels in transit.
//! - [`ErrorScope`] keeps the crate's GL errors apart from the application's.
//! - [`ComputePass`] puts a shader of the crate's own in use, and [`PlainSampling`] gives it a
//!   texture's texels as they are.
//! - [`Temporary`] is an object that the crate needs for one operation.

mod attached;
mod bound;
mod compute;
mod errors;
mod sampling;
mod settings;
mod temporary;

pub(crate) use attached::{AttachedImage, attachment_parameter};
pub(crate) use bound::{Bound, active_unit};
pub(crate) use compute::{ComputePass, Programs};
pub(crate) use errors::ErrorScope;
pub(crate) use sampling::PlainSampling;
pub(crate) use settings::{Disabled, TightPixels};
pub(crate) use temporary::Temporary;
