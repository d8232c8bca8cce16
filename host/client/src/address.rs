//! Server addresses, and connections to them.

use std::io::{self, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use witty_protocol::{ClientEnvironment, Handshake, Hello, Service, Version, encode_message};
use witty_sys::paths;

use crate::ssh::{ConnectMode, Tunnel};
use crate::{connect, connect_or_start};

/// The address of a server.
#[derive(Clone)]
pub enum Address {
    /// The path of a Unix socket on this machine.
    Local(PathBuf),
    /// An `ssh` destination.
    Remote(String),
}

/// An open connection to a server, before [`Connection::send_request`] selects its service.
pub struct Connection {
    /// The message stream. Local and tunnelled connections use the same protocol.
    pub stream: UnixStream,
    tunnel: Option<Tunnel>,
}

impl Address {
    /// Returns the address of the `ssh` destination `remote`, or of the local socket for `None`.
    pub fn from_remote(remote: Option<String>) -> io::Result<Self> {
        match remote {
            Some(target) => Ok(Self::Remote(target)),
            None => paths::get_socket_path().map(Self::Local),
        }
    }

    /// Connects to the server, and starts it if it is not running.
    pub fn open_connection(&self) -> io::Result<Connection> {
        match self {
            Self::Local(socket) => connect_or_start(socket).map(Connection::from),
            Self::Remote(target) => Connection::open_ssh_tunnel(target, ConnectMode::Interactive),
        }
    }

    /// Reconnects after a disconnection, without prompting the user or starting a local server.
    pub(crate) fn reopen_connection(&self) -> Option<Connection> {
        match self {
            Self::Local(socket) => connect(socket).ok()?.map(Connection::from),
            Self::Remote(target) => Connection::open_ssh_tunnel(target, ConnectMode::Batch).ok(),
        }
    }
}

impl From<UnixStream> for Connection {
    fn from(stream: UnixStream) -> Self {
        Self { stream, tunnel: None }
    }
}

impl Connection {
    fn open_ssh_tunnel(target: &str, mode: ConnectMode) -> io::Result<Self> {
        let (tunnel, stream) = Tunnel::open(target, mode)?;
        Ok(Self { stream, tunnel: Some(tunnel) })
    }

    /// Sends the handshake, and a [`Hello`] that requests `service` for this process.
    pub fn send_request(&self, service: Service) -> io::Result<()> {
        let hello = Hello {
            service,
            client_environment: self.tunnel.is_none().then(ClientEnvironment::from_process),
        };
        let mut bytes = Vec::with_capacity(8192);
        encode_message(&Handshake::Connect(Version::from_build()), &mut bytes);
        encode_message(&hello, &mut bytes);
        (&self.stream).write_all(&bytes)
    }
}
