//! File descriptors that stay open across an `exec`.

use std::io;
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd, RawFd};

use rustix::io::{FdFlags, dup, fcntl_setfd};
use serde::{Deserialize, Serialize};

/// The descriptors that the next executable of this process inherits. Dropping this closes them.
#[derive(Default)]
pub struct InheritedFds(Vec<OwnedFd>);

/// The number of a descriptor in [`InheritedFds`], with which the next executable claims it.
#[derive(Serialize, Deserialize)]
pub struct InheritedFd(RawFd);

impl InheritedFds {
    /// Duplicates `file` without the close-on-exec flag, and returns the duplicate's number.
    pub fn export_fd(&mut self, file: impl AsFd) -> io::Result<InheritedFd> {
        Ok(InheritedFd(self.0.push_mut(dup(file)?).as_raw_fd()))
    }
}

impl InheritedFd {
    /// Takes ownership of the descriptor, and sets its close-on-exec flag.
    ///
    /// # Safety
    ///
    /// `self` must come from the previous executable's [`InheritedFds`], and be claimed only once.
    pub unsafe fn into_owned_fd(self) -> io::Result<OwnedFd> {
        // SAFETY: the caller guarantees that the descriptor is open and has no owner.
        let file = unsafe { OwnedFd::from_raw_fd(self.0) };
        fcntl_setfd(&file, FdFlags::CLOEXEC)?;
        Ok(file)
    }
}
