//! Clocks and timers. Use these instead of `std`'s clocks, which trap in a plugin.
//!
//! ```no_run
//! # async fn example(pane: u32) -> witty_sdk::Result<()> {
//! use std::time::Duration;
//! use witty_sdk::{clock, screen};
//!
//! let exit = clock::timeout(Duration::from_secs(30), screen::wait_for_exit(pane)).await;
//! let has_timed_out = exit.is_none();
//! # Ok(()) }
//! ```

use std::time::Duration;

use crate::bindings::witty::plugin::clock as host;
use crate::{Error, Result, task};

/// Returns the wall-clock time since the Unix epoch. The wall clock can move backwards.
pub fn now() -> Duration {
    Duration::from_millis(host::now())
}

/// Returns the time since an unspecified origin, from a clock that never moves backwards.
pub fn get_monotonic_time() -> Duration {
    Duration::from_micros(host::monotonic())
}

/// Converts a user-supplied timeout to a `Duration`. Fails if `seconds` is negative or not finite.
pub fn timeout_from_secs(seconds: f64) -> Result<Duration> {
    Duration::try_from_secs_f64(seconds).map_err(|_| {
        Error::invalid(format!("invalid timeout {seconds}: expected 0 or more seconds"))
    })
}

/// Suspends the current task for `duration`. Other tasks keep running.
pub async fn sleep(duration: Duration) {
    _ = task::await_pending(start_timer(duration)).await;
}

/// Returns the output of `future`, or drops `future` and returns `None` after `duration`.
pub async fn timeout<T>(duration: Duration, future: impl Future<Output = T>) -> Option<T> {
    task::run_until_cancelled(start_timer(duration), future).await
}

fn start_timer(duration: Duration) -> host::Pending {
    host::timer(duration.as_millis().try_into().unwrap_or(u64::MAX))
}
