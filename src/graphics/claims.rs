//! Keeps one graphics object from being registered twice.

use crate::error::{Error, Result};
use crate::util::lock;
use std::collections::HashSet;
use std::sync::{Arc, Mutex};

/// The graphics objects that have a resource, each known by a namespace and its name in that.
///
/// The driver lets one object be registered and mapped twice. The two guards would then each lend
/// the same memory mutably.
#[derive(Default)]
pub(crate) struct Claims(Mutex<HashSet<(u32, usize)>>);

/// An entry in [`Claims`], removed on drop.
pub(crate) struct Claim {
    claims: Arc<Claims>,
    key: (u32, usize),
}

impl Claims {
    /// Enters an object, unless it is there already. `object` names it in the error.
    pub fn claim(
        self: &Arc<Self>,
        namespace: u32,
        name: usize,
        object: impl std::fmt::Display,
    ) -> Result<Claim> {
        let key = (namespace, name);
        if !lock(&self.0).insert(key) {
            return Err(Error::AlreadyRegistered {
                object: object.to_string(),
            });
        }
        Ok(Claim {
            claims: self.clone(),
            key,
        })
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        lock(&self.claims.0).remove(&self.key);
    }
}
