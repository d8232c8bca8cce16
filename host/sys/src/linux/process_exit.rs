//! Asynchronous waiting for a process's exit, through a pidfd.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::time::Duration;

use rustix::io::Errno;
use rustix::process::{
    Pid, PidfdFlags, Signal, WaitId, WaitIdOptions, kill_process_group, pidfd_open, waitid,
};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use super::process_info::{ProcessStat, get_session_leader};
use crate::ExitStatus;

/// The substitute for a status that the kernel has discarded. It must never indicate success.
const UNKNOWN_EXIT: ExitStatus = ExitStatus { code: 255, signal: None };

/// A child process. It is not reaped until this value is dropped, so its pid cannot be reused and
/// its exit status can be read repeatedly.
pub struct Child {
    pid: Pid,
    pidfd: AsyncFd<OwnedFd>,
}

impl Child {
    /// Opens the child `pid`. Must be called within the runtime that will wait for it.
    pub fn from_pid(pid: u32) -> io::Result<Self> {
        let pid = to_pid(pid)?;
        Ok(Self { pid, pidfd: open_pidfd(pid)? })
    }

    /// Returns the process id.
    pub fn pid(&self) -> u32 {
        self.pid.as_raw_pid().unsigned_abs()
    }

    /// Sends `signal` to the child's process group, and to `foreground_group` if that is still in the
    /// child's session. Does nothing if the child has exited.
    pub fn send_signal(&self, signal: Signal, foreground_group: Option<u32>) {
        let foreground_group = foreground_group.filter(|&foreground_group| {
            foreground_group != self.pid()
                && get_session_leader(foreground_group) == Some(self.pid())
        });
        if self.try_wait(WaitIdOptions::NOWAIT).is_none() {
            for group in foreground_group.into_iter().flat_map(to_pid).chain([self.pid]) {
                _ = kill_process_group(group, signal);
            }
        }
    }

    /// Waits until the child has exited, without reaping it.
    pub async fn wait_for_exit(&self) -> ExitStatus {
        if let Some(exit_status) = self.try_wait(WaitIdOptions::NOWAIT) {
            return exit_status;
        }
        _ = self.pidfd.readable().await;
        self.try_wait(WaitIdOptions::NOWAIT).unwrap_or(UNKNOWN_EXIT)
    }

    fn try_wait(&self, options: WaitIdOptions) -> Option<ExitStatus> {
        let options = options | WaitIdOptions::EXITED | WaitIdOptions::NOHANG;
        let status = waitid(WaitId::Pid(self.pid), options).ok()??;
        Some(ExitStatus::from_code_and_signal(status.exit_status(), status.terminating_signal()))
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.try_wait(WaitIdOptions::empty());
    }
}

fn to_pid(pid: u32) -> io::Result<Pid> {
    Ok(pid.try_into().ok().and_then(Pid::from_raw).ok_or(Errno::INVAL)?)
}

/// Returns a future that completes when `pid` exits. Must be called within a Tokio runtime.
pub fn wait_for_process_exit(pid: u32) -> io::Result<impl Future<Output = ()> + use<>> {
    let process = ProcessHandle::open(pid)?;
    Ok(async move { process.wait_for_exit().await })
}

/// A reference to any process, which need not be a child.
pub struct ProcessHandle {
    pid: u32,
    /// `None` if the process was reaped before the handle was opened.
    pidfd: Option<AsyncFd<OwnedFd>>,
}

impl ProcessHandle {
    /// Opens the process `pid`. Must be called within the runtime that will wait for it.
    pub fn open(pid: u32) -> io::Result<Self> {
        let pidfd = match open_pidfd(to_pid(pid)?) {
            Err(error) if Errno::from_io_error(&error) == Some(Errno::SRCH) => None,
            result => Some(result?),
        };
        Ok(Self { pid, pidfd })
    }

    /// Waits until the process has exited.
    pub async fn wait_for_exit(&self) {
        if let Some(pidfd) = &self.pidfd {
            _ = pidfd.readable().await;
        }
    }

    /// Returns the exit status, if the process has exited. For a reaped process this needs Linux 6.15.
    pub fn get_exit_status(&self) -> Option<ExitStatus> {
        let pidfd = self.pidfd.as_ref()?;
        let zombie = ProcessStat::read(self.pid)
            .filter(|stat| stat.parse_field(ProcessStat::STATE) == Some('Z'));
        let zombie_status = zombie.and_then(|stat| stat.parse_field(ProcessStat::WAIT_STATUS));
        // Read the reaped status second, because the process may be reaped between the two reads.
        let wait_status = read_reaped_status(pidfd).or(zombie_status)?;
        Some(std::process::ExitStatus::from_raw(wait_status).into())
    }
}

/// A [`ProcessHandle`] for a caller that has no async runtime.
pub struct BlockingProcessHandle(OwnedFd);

impl BlockingProcessHandle {
    /// Opens the process that has `pid` now. A later process with that id is not affected.
    pub fn open(pid: u32) -> io::Result<Self> {
        Ok(Self(pidfd_open(to_pid(pid)?, PidfdFlags::empty())?))
    }

    /// Blocks until the process has exited. Returns false if `timeout` expires first.
    pub fn wait_for_exit(&self, timeout: Option<Duration>) -> io::Result<bool> {
        crate::fd::wait_until_readable(&self.0, timeout)
    }
}

fn read_reaped_status(pidfd: &AsyncFd<OwnedFd>) -> Option<i32> {
    // SAFETY: the structure has only integers, for which zero is valid.
    let mut info: libc::pidfd_info = unsafe { std::mem::zeroed() };
    info.mask = libc::PIDFD_INFO_EXIT.into();
    // SAFETY: the request encodes the size of `info`, and the kernel writes no more than that.
    let result = unsafe { libc::ioctl(pidfd.as_raw_fd(), libc::PIDFD_GET_INFO, &raw mut info) };
    (result == 0 && info.mask & u64::from(libc::PIDFD_INFO_EXIT) != 0).then_some(info.exit_code)
}

/// Returns a descriptor that becomes readable when `pid` exits.
fn open_pidfd(pid: Pid) -> io::Result<AsyncFd<OwnedFd>> {
    let pidfd = pidfd_open(pid, PidfdFlags::NONBLOCK)?;
    // SAFETY: an `OwnedFd` refers to the same open descriptor for its whole lifetime.
    Ok(unsafe { AsyncFd::register_with_interest(pidfd, Interest::READABLE) }?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn reports_unknown_status_as_failure() {
        let mut process = std::process::Command::new("true").spawn().unwrap();
        let child = Child::from_pid(process.id());
        process.wait().unwrap();
        assert_eq!(child.unwrap().wait_for_exit().await, UNKNOWN_EXIT);
    }
}
