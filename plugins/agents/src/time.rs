//! Clock readings and deadlines.

use std::time::Duration;

use witty_sdk::clock;

/// Returns the monotonic time, truncated to the millisecond resolution of a pane's idle time and
/// of the notes. A report and the screen sample that follows it thus compare as simultaneous.
pub fn get_detection_time() -> Duration {
    Duration::from_millis(to_millis(clock::get_monotonic_time()))
}

/// Returns the number of milliseconds since the Unix epoch.
pub fn get_unix_time_ms() -> u64 {
    to_millis(clock::now())
}

pub fn to_millis(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}

/// A timeout that several consecutive waits share.
#[derive(Clone, Copy)]
pub struct Deadline {
    start_time: Duration,
    timeout: Duration,
}

impl Deadline {
    /// Creates a deadline that expires `timeout` from now.
    pub fn new(timeout: Duration) -> Self {
        Self { start_time: clock::get_monotonic_time(), timeout }
    }

    pub fn get_elapsed(self) -> Duration {
        clock::get_monotonic_time() - self.start_time
    }

    pub fn get_remaining(self) -> Duration {
        self.timeout.saturating_sub(self.get_elapsed())
    }
}
