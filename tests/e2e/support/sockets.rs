//! Socket connections whose reads and writes time out.

use std::net::TcpStream;
use std::os::unix::net::UnixStream;

use witty_testing::Sandbox;

use super::timeout::TEST_TIMEOUT;

/// The server's default socket, relative to the home directory.
pub const SOCKET_PATH: &str = ".local/state/witty/run/socket";

/// Connects to the server of `witty` at [`SOCKET_PATH`], without a handshake.
#[track_caller]
pub fn connect_to_server(witty: &Sandbox) -> UnixStream {
    let stream = UnixStream::connect(witty.get_path(SOCKET_PATH)).unwrap();
    stream.set_read_timeout(Some(TEST_TIMEOUT)).unwrap();
    stream.set_write_timeout(Some(TEST_TIMEOUT)).unwrap();
    stream
}

#[track_caller]
pub fn connect_tcp(address: &str) -> TcpStream {
    let stream = TcpStream::connect(address).unwrap();
    stream.set_read_timeout(Some(TEST_TIMEOUT)).unwrap();
    stream.set_write_timeout(Some(TEST_TIMEOUT)).unwrap();
    stream
}
