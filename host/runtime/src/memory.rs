//! Accounts for the host memory that is used on behalf of a plugin.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Host memory that counts against a plugin's limit until the reservation is dropped.
pub struct MemoryReservation {
    total_bytes: Arc<AtomicUsize>,
    byte_count: usize,
}

/// A reservation would exceed the plugin's memory limit, which the field specifies in bytes. A
/// fallible host function returns this error to the plugin; an infallible one traps.
#[derive(Debug, thiserror::Error)]
#[error(
    "reserved host memory would exceed the plugin's memory limit of {} MB (`memory-limit-mb`)",
    .0 >> 20
)]
pub struct MemoryLimitError(pub usize);

impl MemoryReservation {
    /// Creates an empty reservation that counts towards `total_bytes`.
    pub fn new(total_bytes: &Arc<AtomicUsize>) -> Self {
        Self { total_bytes: total_bytes.clone(), byte_count: 0 }
    }

    /// Adds `byte_count` to `total_bytes`. Returns `None` if the total would exceed `limit`.
    pub fn try_new(
        total_bytes: &Arc<AtomicUsize>,
        byte_count: usize,
        limit: usize,
    ) -> Option<Self> {
        let mut reservation = Self::new(total_bytes);
        (reservation.resize(byte_count) <= limit).then_some(reservation)
    }

    /// Keeps the reservation until `future` completes or is dropped.
    pub async fn hold_during<T>(self, future: impl Future<Output = T>) -> T {
        future.await
    }

    /// Changes the reservation to `byte_count` bytes, and returns the new total.
    pub fn resize(&mut self, byte_count: usize) -> usize {
        let difference =
            byte_count.wrapping_sub(std::mem::replace(&mut self.byte_count, byte_count));
        self.total_bytes.fetch_add(difference, Ordering::Relaxed).wrapping_add(difference)
    }
}

impl Drop for MemoryReservation {
    fn drop(&mut self) {
        self.total_bytes.fetch_sub(self.byte_count, Ordering::Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn releases_rejected_and_dropped_reservations() {
        let total_bytes = Arc::default();
        let first_reservation = MemoryReservation::try_new(&total_bytes, 60, 100).unwrap();
        assert!(MemoryReservation::try_new(&total_bytes, 41, 100).is_none());
        let mut second_reservation = MemoryReservation::try_new(&total_bytes, 40, 100).unwrap();
        assert_eq!(second_reservation.resize(10), 70);
        drop(first_reservation);
        assert_eq!(total_bytes.load(Ordering::Relaxed), 10);
    }
}
