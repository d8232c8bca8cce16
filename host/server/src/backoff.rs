//! A finite retry schedule, so that a persistent failure leaves no timer in an idle server.

use std::time::Duration;

/// The retry delays, which total about two minutes.
const DELAY_SECONDS: [u64; 8] = [1, 2, 4, 8, 16, 32, 32, 32];

#[derive(Default)]
pub struct Backoff {
    attempt_count: usize,
}

impl Backoff {
    /// Waits for the next delay of the schedule. Once the schedule is exhausted, the future never
    /// completes and sets no timer, so the caller also waits for an event.
    pub async fn wait_for_retry(&mut self) {
        match self.take_delay() {
            Some(delay) => tokio::time::sleep(delay).await,
            None => std::future::pending().await,
        }
    }

    fn take_delay(&mut self) -> Option<Duration> {
        let seconds = *DELAY_SECONDS.get(self.attempt_count)?;
        self.attempt_count += 1;
        Some(Duration::from_secs(seconds))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn yields_finite_schedule_over_90_seconds() {
        let mut backoff = Backoff::default();
        let delays = Vec::from_iter(std::iter::from_fn(|| backoff.take_delay()).take(100));
        assert!(delays.len() < 100 && delays.is_sorted());
        assert!(delays.iter().sum::<Duration>() > Duration::from_secs(90));
    }
}
