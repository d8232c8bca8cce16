//! Connects to the local server, and starts it if necessary.

use std::io::{self, ErrorKind};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Command, Stdio};

use witty_sys::files::with_path_context;
use witty_sys::{files, paths, with_short_path};

/// The argument that makes `witty-host` run a server in the background. The server closes standard
/// error once it listens, and writes to it only if startup fails.
pub const SERVE_MODE: &str = "__serve";

/// The argument that makes `witty-host` handle a help request without a server.
pub const HELP_MODE: &str = "__help";

/// Connects to the server at `socket`, or returns `None` if none is running. If `socket` is another
/// machine's default socket, this machine's default socket is used instead.
pub fn connect(socket: &Path) -> io::Result<Option<UnixStream>> {
    let stream = connect_to_path(socket)?;
    if stream.is_none()
        && paths::is_default_socket(socket)
        && let machine_socket = paths::get_default_socket_path()?
        && machine_socket != socket
    {
        return connect_to_path(&machine_socket);
    }
    Ok(stream)
}

fn connect_to_path(socket: &Path) -> io::Result<Option<UnixStream>> {
    let try_connect = || with_short_path(socket, |path| UnixStream::connect(path));
    let stream = try_connect().or_else(|error| match error.kind() {
        ErrorKind::NotFound if witty_sys::request_socket_rebind(socket).is_ok() => try_connect(),
        _ => Err(error),
    });
    let stream = match stream {
        Err(error)
            if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused) =>
        {
            return Ok(None);
        }
        stream => stream.map_err(with_path_context("connect to", socket))?,
    };
    // Check the owner first, because the client's first message contains its environment.
    if witty_sys::PeerCredentials::from_socket(&stream)?.uid != witty_sys::get_effective_uid() {
        return Err(io::Error::other(format!(
            "cannot connect to {}: the server runs as another user; expected user id {}",
            socket.display(),
            witty_sys::get_effective_uid()
        )));
    }
    Ok(Some(stream))
}

/// Connects to the server, and starts it if necessary. A lock file ensures that only one of several
/// concurrent callers starts it.
pub fn connect_or_start(socket: &Path) -> io::Result<UnixStream> {
    if let Some(stream) = connect(socket)? {
        return Ok(stream);
    }
    socket.parent().map(files::create_private_directory).transpose()?;
    let start_lock = files::open_private_append(&socket.with_added_extension("start"))?;
    start_lock.lock()?;
    if let Some(stream) = connect(socket)? {
        return Ok(stream);
    }
    let error_message = spawn_server(socket)?;
    connect(socket)?.ok_or_else(|| match witty_sys::parse_error_message(&error_message) {
        "" => {
            io::Error::other("the server exited during startup; `witty server run` shows the cause")
        }
        error_message => io::Error::other(error_message.to_owned()),
    })
}

fn spawn_server(socket: &Path) -> io::Result<String> {
    let host_path = paths::get_executable_path("witty-host")?;
    let mut command = Command::new(&host_path);
    command.arg(SERVE_MODE).env("WITTY_SOCKET", socket).stdin(Stdio::null()).stdout(Stdio::null());
    let mut server =
        command.stderr(Stdio::piped()).spawn().map_err(with_path_context("run", &host_path))?;
    let error_message = io::read_to_string(server.stderr.take().expect("stderr is piped"));
    // Reap the server, which would otherwise remain a zombie of a window that outlives it.
    std::thread::spawn(move || server.wait());
    error_message
}
