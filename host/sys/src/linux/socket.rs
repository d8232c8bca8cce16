//! Unix sockets: peer credentials, and paths that exceed the address limit.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd};
use std::path::Path;

/// The capacity of `sockaddr_un.sun_path`, excluding the terminating NUL.
const MAX_SOCKET_PATH_BYTES: usize = 107;

/// The credentials of a socket's peer. rustix's type cannot represent the pid 0 that the kernel
/// reports across PID namespaces.
pub struct PeerCredentials {
    /// The effective user id.
    pub uid: u32,
    /// The process id, or `None` if the peer is outside this process's PID namespace.
    pub pid: Option<u32>,
}

impl PeerCredentials {
    /// Reads `SO_PEERCRED` of a connected `socket`.
    pub fn from_socket(socket: impl AsFd) -> io::Result<Self> {
        let mut credentials = libc::ucred { pid: 0, uid: 0, gid: 0 };
        let mut length = size_of_val(&credentials) as libc::socklen_t;
        // SAFETY: the kernel writes at most `length` bytes to `credentials`.
        let status = unsafe {
            libc::getsockopt(
                socket.as_fd().as_raw_fd(),
                libc::SOL_SOCKET,
                libc::SO_PEERCRED,
                (&raw mut credentials).cast(),
                &raw mut length,
            )
        };
        if status != 0 {
            return Err(io::Error::last_os_error());
        }
        Ok(Self {
            uid: credentials.uid,
            pid: u32::try_from(credentials.pid).ok().filter(|&pid| pid != 0),
        })
    }
}

/// Calls `open_socket` with a path to `socket` that fits in `sockaddr_un.sun_path`.
pub fn with_short_path<T>(
    socket: &Path,
    open_socket: impl FnOnce(&Path) -> io::Result<T>,
) -> io::Result<T> {
    match (socket.parent(), socket.file_name()) {
        (Some(directory), Some(name)) if socket.as_os_str().len() > MAX_SOCKET_PATH_BYTES => {
            let directory = File::open(directory)?;
            open_socket(
                &Path::new("/proc/self/fd").join(directory.as_raw_fd().to_string()).join(name),
            )
        }
        _ => open_socket(socket),
    }
}
