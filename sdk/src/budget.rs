//! A memory limit shared by all of a plugin's callers, so that together they cannot exhaust it.
//!
//! ```no_run
//! # fn example(chunk: &[u8]) -> witty_sdk::Result<()> {
//! use witty_sdk::budget::MemoryBudget;
//!
//! static UPLOAD_BUDGET: MemoryBudget = MemoryBudget::new(64 << 20);
//!
//! let mut reservation = UPLOAD_BUDGET.reserve();
//! reservation.grow(chunk.len())?;
//! # Ok(()) }
//! ```

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::{Error, ErrorKind, Result};

/// Only a reservation of up to this size may use the last quarter of a budget, so large requests
/// cannot starve small ones.
const MAX_SMALL_BYTES: usize = 64 << 10;

/// Counts the bytes that are buffered for callers. Store the budget in a `static`.
pub struct MemoryBudget {
    max_bytes: usize,
    used_bytes: AtomicUsize,
}

/// One request's share of a [`MemoryBudget`]. Dropping the reservation releases its bytes.
pub struct Reservation {
    budget: &'static MemoryBudget,
    bytes: usize,
}

impl MemoryBudget {
    /// Returns a budget of `max_bytes`.
    pub const fn new(max_bytes: usize) -> Self {
        Self { max_bytes, used_bytes: AtomicUsize::new(0) }
    }

    /// Returns an empty reservation, for [`Reservation::grow`].
    pub fn reserve(&'static self) -> Reservation {
        Reservation { budget: self, bytes: 0 }
    }
}

impl Reservation {
    /// Reserves `bytes` more, or fails with [`ErrorKind::Limit`] if that would exceed the budget.
    pub fn grow(&mut self, bytes: usize) -> Result<()> {
        let MemoryBudget { max_bytes, used_bytes } = self.budget;
        let is_small = self.bytes + bytes <= MAX_SMALL_BYTES;
        let limit = if is_small { *max_bytes } else { max_bytes / 4 * 3 };
        if used_bytes.load(Relaxed) + bytes > limit {
            let message = format!(
                "buffered input of all callers exceeds the limit of {} MB; \
                 try again after other requests finish",
                limit >> 20
            );
            return Err(Error::new(ErrorKind::Limit, message));
        }
        used_bytes.fetch_add(bytes, Relaxed);
        self.bytes += bytes;
        Ok(())
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.budget.used_bytes.fetch_sub(self.bytes, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_last_quarter_for_small_reservations() {
        static BUDGET: MemoryBudget = MemoryBudget::new(4 << 20);
        let mut large_reservation = BUDGET.reserve();
        large_reservation.grow(3 << 20).unwrap();
        assert!(large_reservation.grow(1).is_err());
        assert!(BUDGET.reserve().grow(MAX_SMALL_BYTES + 1).is_err());
        assert!(BUDGET.reserve().grow(MAX_SMALL_BYTES).is_ok());
        drop(large_reservation);
        assert!(BUDGET.reserve().grow(3 << 20).is_ok());
    }
}
