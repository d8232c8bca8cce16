//! Waits and reads that fail the test after [`TEST_TIMEOUT`] instead of blocking forever.

use std::io::{self, BufRead, BufReader, Lines, Read};
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};

/// The timeout for one step of a test, which is long enough for a loaded machine.
pub const TEST_TIMEOUT: Duration = Duration::from_secs(60);
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// Calls `poll` until it returns a value, and panics with `description` on timeout. Use it for
/// state that emits no event, such as pixels or a file in /proc.
#[track_caller]
pub fn wait_until<T>(description: &str, mut poll: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + TEST_TIMEOUT;
    loop {
        if let Some(value) = poll() {
            return value;
        }
        assert!(
            Instant::now() < deadline,
            "timed out after {TEST_TIMEOUT:?} waiting until {description}"
        );
        std::thread::sleep(POLL_INTERVAL);
    }
}

/// An unbuffered pipe or PTY reader that panics if no data arrives within [`TEST_TIMEOUT`].
pub struct TimeoutReader<R>(pub R);

impl<R: Read + AsFd> Read for TimeoutReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let timeout = Timespec::try_from(TEST_TIMEOUT).unwrap();
        let mut poll_fds = [PollFd::new(&self.0, PollFlags::IN)];
        let ready_count = rustix::event::poll(&mut poll_fds, Some(&timeout))?;
        assert!(ready_count > 0, "timed out after {TEST_TIMEOUT:?} waiting for output");
        self.0.read(buffer)
    }
}

/// The iterator that [`read_lines`] returns.
pub type TimeoutLines<R> = Lines<BufReader<TimeoutReader<R>>>;

/// Returns the lines of `reader`, read through a [`TimeoutReader`].
pub fn read_lines<R: Read + AsFd>(reader: R) -> TimeoutLines<R> {
    BufReader::new(TimeoutReader(reader)).lines()
}
