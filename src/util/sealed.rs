//! The token that seals the methods of public traits.

/// An argument that only this crate can make.
///
/// A generic bound brings the methods of a sealed trait into scope in other crates too. Taking this
/// token keeps them from being called there.
#[derive(Clone, Copy, Debug)]
pub struct Private(());

pub(crate) const PRIVATE: Private = Private(());
