//! The recovery socket: an abstract Unix socket, which has no file and so cannot be deleted.
//!
//! No data is exchanged. On a connection, the server rebinds its deleted socket file and closes the
//! connection.

use std::io::{self, Read};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::path::Path;
use std::time::Duration;

use rustix::net::{AddressFamily, SocketAddrUnix, SocketFlags, SocketType, socket_with};

use super::socket::PeerCredentials;
use crate::get_effective_uid;

const REBIND_TIMEOUT: Duration = Duration::from_secs(5);

fn get_abstract_name(socket: &Path) -> String {
    let digest = xxhash_rust::xxh3::xxh3_64(socket.as_os_str().as_encoded_bytes());
    format!("witty-{}-{digest:x}", get_effective_uid())
}

/// Binds the recovery socket of the server at `socket`. Any user can occupy an abstract name, so
/// the server must tolerate a failure.
pub fn bind_recovery_socket(socket: &Path) -> io::Result<UnixListener> {
    let listener =
        UnixListener::bind_addr(&SocketAddr::from_abstract_name(get_abstract_name(socket))?)?;
    listener.set_nonblocking(true).map(|()| listener)
}

/// Asks the server at `socket` to rebind it. Succeeds once a server owned by this user has closed
/// the connection.
pub fn request_socket_rebind(socket: &Path) -> io::Result<()> {
    let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
    let mut stream =
        UnixStream::from(socket_with(AddressFamily::UNIX, SocketType::STREAM, flags, None)?);
    rustix::net::connect(
        &stream,
        &SocketAddrUnix::new_abstract_name(get_abstract_name(socket).as_bytes())?,
    )?;
    if PeerCredentials::from_socket(&stream)?.uid != get_effective_uid() {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    stream.set_nonblocking(false)?;
    stream.set_read_timeout(Some(REBIND_TIMEOUT))?;
    stream.read(&mut [0]).map(drop)
}
