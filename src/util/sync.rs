//! Locking, and the sharing of one value between all who ask for it.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

/// Locks a mutex, also if a thread has panicked while holding it.
///
/// The crate's mutexes guard state that is valid after every step, and a drop must not panic.
pub(crate) fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A table with at most one live value for each key. It keeps none of its values alive.
///
/// It lets two wrappers of one native object, such as a CUDA context, share their bookkeeping.
pub(crate) struct Registry<K, V>(Mutex<Vec<(K, Weak<V>)>>);

impl<K: PartialEq, V> Registry<K, V> {
    pub const fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    /// Returns the live value of `key`, or the one that `make` makes.
    ///
    /// `make` runs under the lock, so two threads cannot both make one.
    pub fn find_or_make<E>(
        &self,
        key: K,
        make: impl FnOnce() -> Result<Arc<V>, E>,
    ) -> Result<Arc<V>, E> {
        let mut entries = lock(&self.0);
        entries.retain(|(_, value)| value.strong_count() > 0);
        let known = entries
            .iter()
            .filter(|(other, _)| *other == key)
            .find_map(|(_, value)| value.upgrade());
        if let Some(known) = known {
            return Ok(known);
        }
        let made = make()?;
        entries.push((key, Arc::downgrade(&made)));
        Ok(made)
    }
}
