//! Small helpers with no better home.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

/// Locks a mutex. Ours guard state that is valid at every step, so a panic elsewhere does not
/// matter.
pub(crate) fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// At most one live value for each key. It keeps none of them alive.
pub(crate) struct Registry<K, V>(Mutex<Vec<(K, Weak<V>)>>);

impl<K: PartialEq, V> Registry<K, V> {
    pub const fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    /// `make` runs under the lock, so two threads cannot both make one.
    pub fn find_or_make<E>(
        &self,
        key: K,
        make: impl FnOnce() -> Result<Arc<V>, E>,
    ) -> Result<Arc<V>, E> {
        let mut entries = lock(&self.0);
        entries.retain(|(_, value)| value.strong_count() > 0);
        if let Some(known) = entries
            .iter()
            .filter(|(other, _)| *other == key)
            .find_map(|(_, value)| value.upgrade())
        {
            return Ok(known);
        }
        make().inspect(|made| entries.push((key, Arc::downgrade(made))))
    }
}

/// Logs through one of `log`'s macros. A logger's panic stops here: it would unwind between a
/// driver call and the wait or the bookkeeping that belongs to it, or out of a drop.
macro_rules! report {
    ($level:ident, $($arguments:tt)+) => {
        _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| log::$level!($($arguments)+)))
            .map_err($crate::util::discard_panic)
    };
}
pub(crate) use report;

/// Drops a panic's payload, which may itself panic.
#[cold]
pub(crate) fn discard_panic(payload: Box<dyn std::any::Any + Send>) {
    _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| drop(payload)))
        .map_err(std::mem::forget);
}

/// Keeps other crates from calling the methods of a sealed trait, which a generic bound brings into
/// scope.
#[derive(Clone, Copy, Debug)]
pub struct Private(());

pub(crate) const PRIVATE: Private = Private(());

/// Calls a macro once for each tuple length from 1 to 16, with the tokens in braces and then `Type
/// index` pairs.
macro_rules! for_tuples {
    ($apply:ident $({ $($first:tt)* })?) => {
        $crate::util::for_tuples!(
            $apply [$($($first)*)?] A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11 M 12 N 13 O 14 P 15
        );
    };
    ($apply:ident [$($done:tt)*]) => {};
    ($apply:ident [$($done:tt)*] $type:ident $index:tt $($rest:tt)*) => {
        $apply!($($done)* $type $index);
        $crate::util::for_tuples!($apply [$($done)* $type $index] $($rest)*);
    };
}
pub(crate) use for_tuples;
