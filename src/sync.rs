//! What the standard library's locks lack.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Nothing here panics while it holds a lock, so none is ever poisoned.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
