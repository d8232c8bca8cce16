//! A non-blocking pseudo-terminal.

use std::ffi::OsString;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::path::Path;
use std::process::Command;

use portable_pty::{PtySize, native_pty_system};
use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, ptsname};
use rustix::termios::{
    self, InputModes, LocalModes, OptionalActions, QueueSelector, SpecialCodeIndex, Winsize,
};
use tokio::io::unix::{AsyncFd, AsyncFdReadyGuard};

use crate::Child;
use crate::linux::spawn_helper;

/// A pseudo-terminal. Dropping it sends SIGHUP to the processes that still use it.
pub struct Pty {
    master: AsyncFd<OwnedFd>,
    /// Held open so that a program may close its terminal and open it again.
    slave: OwnedFd,
}

impl AsFd for Pty {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.master.as_fd()
    }
}

impl Pty {
    /// Opens a PTY of `cols` by `rows`. Must be called within the runtime that will read it.
    pub fn open(cols: u16, rows: u16) -> io::Result<Self> {
        let size = PtySize { cols, rows, ..PtySize::default() };
        let master_pty = native_pty_system()
            .openpty(size)
            .map_err(|error| {
                // The library returns only text, and the text for ENOSPC refers to disk space.
                match error.to_string() {
                    text if text.contains("StorageFull") => {
                        io::Error::other("system PTY limit reached; raise kernel.pty.max")
                    }
                    text => io::Error::other(text),
                }
            })?
            .master;
        let fd = master_pty.as_raw_fd().expect("a Unix PTY has a descriptor");
        // SAFETY: `master_pty` keeps the descriptor open until this function returns.
        let pty = Self::from_master(unsafe { BorrowedFd::borrow_raw(fd) }.try_clone_to_owned()?)?;

        // Without this, Backspace in canonical mode erases one byte of a character.
        let mut modes = termios::tcgetattr(&pty.slave)?;
        modes.input_modes |= InputModes::IUTF8;
        termios::tcsetattr(&pty.slave, OptionalActions::Now, &modes)?;
        Ok(pty)
    }

    /// Wraps the open descriptor `master`. Must be called within the runtime that will read it.
    pub fn from_master(master: OwnedFd) -> io::Result<Self> {
        rustix::io::ioctl_fionbio(&master, true)?;
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let slave = ioctl_tiocgptpeer(&master, flags)?;
        // SAFETY: an `OwnedFd` refers to the same open descriptor for its whole lifetime.
        Ok(Self { master: unsafe { AsyncFd::register(master) }?, slave })
    }

    /// Starts `argv` with this PTY as its controlling terminal, and as stdout and stderr unless
    /// `output_fds` is given. Blocks until the program is running.
    pub fn spawn_program(
        &self,
        helper: Command,
        argv: &[OsString],
        directory: &Path,
        output_fds: Option<[OwnedFd; 2]>,
    ) -> io::Result<Child> {
        let name = OsString::from_vec(ptsname(&self.master, [])?.into_bytes());
        let output_fds = match output_fds {
            Some(output_fds) => output_fds,
            None => [self.slave.try_clone()?, self.slave.try_clone()?],
        };
        let mut child =
            spawn_helper::spawn_through_helper(helper, name.as_ref(), output_fds, argv, directory)?;
        let result = Child::from_pid(child.id());
        if result.is_err() {
            _ = child.kill().and(child.wait());
        }
        result
    }

    /// Waits until output may be available. Clear the guard once a read returns `None`.
    pub async fn wait_until_readable(&self) -> AsyncFdReadyGuard<'_, OwnedFd> {
        self.master.readable().await.expect("the runtime outlives its tasks")
    }

    /// Waits until buffer space may have become available since the last call.
    pub async fn wait_until_writable(&self) {
        self.master.writable().await.expect("the runtime outlives its tasks").clear_ready();
    }

    /// Reads output into `buffer`. Returns `None` if none is available.
    pub fn read<'a>(&self, buffer: &'a mut [u8]) -> Option<&'a [u8]> {
        let length =
            rustix::io::retry_on_intr(|| rustix::io::read(&self.master, &mut *buffer)).ok()?;
        (length > 0).then(|| &buffer[..length])
    }

    /// Writes `bytes` and returns the number written, or `None` if the input buffer is full.
    pub fn write(&self, bytes: &[u8]) -> Option<usize> {
        rustix::io::retry_on_intr(|| rustix::io::write(&self.master, bytes))
            .ok()
            .filter(|&length| length > 0)
    }

    /// Sets the window size, which sends SIGWINCH to the foreground process group.
    pub fn resize(&self, cols: u16, rows: u16) {
        let size = Winsize { ws_col: cols, ws_row: rows, ws_xpixel: 0, ws_ypixel: 0 };
        if let Err(error) = termios::tcsetwinsize(&self.master, size) {
            tracing::warn!("cannot resize a terminal: {error}");
        }
    }

    /// Returns whether the terminal is in canonical (line-buffered) mode.
    pub fn is_canonical(&self) -> bool {
        termios::tcgetattr(&self.master)
            .is_ok_and(|modes| modes.local_modes.contains(LocalModes::ICANON))
    }

    /// Returns whether neither the kernel nor a line editor echoes input, as at a password prompt.
    pub fn is_echo_disabled(&self) -> bool {
        termios::tcgetattr(&self.master).is_ok_and(|modes| {
            modes.local_modes & (LocalModes::ICANON | LocalModes::ECHO) == LocalModes::ICANON
        })
    }

    /// Returns whether `bytes` is the `VINTR` character, and `ISIG` is enabled.
    pub fn is_interrupt(&self, bytes: &[u8]) -> bool {
        termios::tcgetattr(&self.master).is_ok_and(|modes| {
            modes.local_modes.contains(LocalModes::ISIG)
                && bytes == [modes.special_codes[SpecialCodeIndex::VINTR]]
        })
    }

    /// Discards the input that the program has not read.
    pub fn discard_input(&self) {
        _ = termios::tcflush(&self.slave, QueueSelector::IFlush);
    }

    /// Returns the id of the foreground process group.
    pub fn get_foreground_group(&self) -> Option<u32> {
        Some(termios::tcgetpgrp(&self.master).ok()?.as_raw_pid().unsigned_abs())
    }
}
