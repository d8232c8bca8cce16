//! Operations on file descriptors that the standard library lacks.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::OpenOptionsExt;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, retry_on_intr};

/// Blocks until `fd` is readable. Returns false if `timeout` expires first.
pub fn wait_until_readable(fd: impl AsFd, timeout: Option<Duration>) -> io::Result<bool> {
    wait_for_events(fd, PollFlags::IN, timeout)
}

/// Blocks until `fd` is writable. Returns false if `timeout` expires first.
pub fn wait_until_writable(fd: impl AsFd, timeout: Option<Duration>) -> io::Result<bool> {
    wait_for_events(fd, PollFlags::OUT, timeout)
}

fn wait_for_events(
    fd: impl AsFd,
    events: PollFlags,
    timeout: Option<Duration>,
) -> io::Result<bool> {
    let timeout = timeout.and_then(|timeout| Timespec::try_from(timeout).ok());
    let ready_count = retry_on_intr(|| poll(&mut [PollFd::new(&fd, events)], timeout.as_ref()))?;
    Ok(ready_count > 0)
}

/// Reads once from `fd`, bypassing any buffer of the standard library. Retries on `EINTR`.
pub fn read_unbuffered(fd: impl AsFd, buffer: &mut [u8]) -> io::Result<usize> {
    Ok(retry_on_intr(|| rustix::io::read(&fd, &mut *buffer))?)
}

/// Returns the number of bytes that are queued in `pipe`.
pub fn count_unread_bytes(pipe: impl AsFd) -> io::Result<usize> {
    Ok(rustix::io::ioctl_fionread(pipe)? as usize)
}

/// Makes `file` this process's standard error, and closes the previous one.
pub fn redirect_stderr(file: File) -> io::Result<()> {
    Ok(rustix::stdio::dup2_stderr(file)?)
}

/// Returns the columns and rows of `terminal`, or `None` if it is not a terminal.
pub fn get_terminal_size(terminal: impl AsFd) -> Option<(u16, u16)> {
    let size = rustix::termios::tcgetwinsize(terminal).ok()?;
    Some((size.ws_col, size.ws_row))
}

/// Returns options that open a FIFO or a device without blocking, and never make it the
/// controlling terminal.
pub fn create_nonblocking_options() -> OpenOptions {
    let mut options = File::options();
    options.custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY);
    options
}

/// Returns whether a nonblocking open for writing failed because the path is a FIFO with no
/// reader, or a socket.
pub fn is_missing_reader(error: &io::Error) -> bool {
    Errno::from_io_error(error) == Some(Errno::NXIO)
}
