//! The client side of a command: performs the stream, terminal and file I/O for the server.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read, Seek, Write};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::mpsc;

use tempfile::{SpooledTempFile, spooled_tempfile};
use witty_protocol::{CommandLine, FromClient, Service, ToClient, read_message, write_message};
use witty_sys::files::with_path_context;
use witty_sys::{decode_os_string, paths};

use crate::{Address, Connection, connect, connect_or_start};

/// The exit code that a shell reports for a process killed by SIGPIPE.
const BROKEN_PIPE_EXIT_CODE: u8 = 141;
/// A larger spool moves from memory to an unnamed temporary file.
const MAX_SPOOL_MEMORY_BYTES: usize = 64 << 20;

/// Runs the command `line` on the server at `address`, and returns its exit code.
pub fn run_command(
    line: &CommandLine,
    connection: &Connection,
    address: &Address,
) -> io::Result<u8> {
    run_protocol(line, line, connection, address, matches!(address, Address::Local(_)))
}

/// Sends the command line and handles replies until it exits. The server may load and save only
/// the files that are arguments of `trusted_line`.
fn run_protocol(
    line: &CommandLine,
    trusted_line: &CommandLine,
    connection: &Connection,
    address: &Address,
    may_redirect: bool,
) -> io::Result<u8> {
    connection.send_request(Service::Command(line.clone()))?;
    let stream = &connection.stream;
    let mut replies = BufReader::new(stream);
    let mut stdin_forwarder = None;
    let mut spools = BTreeMap::new();
    loop {
        let reply = read_message(&mut replies).map_err(|error| match error.kind() {
            ErrorKind::UnexpectedEof | ErrorKind::ConnectionReset => io::Error::other(
                "the server stopped, restarted or disconnected before the command finished",
            ),
            _ => error,
        });
        let result = match reply? {
            ToClient::Failed(message) => return Err(io::Error::other(message)),
            ToClient::Exit(code) => return Ok(code),
            ToClient::Stdout(bytes) => write_and_flush(io::stdout(), &bytes),
            ToClient::Stderr(bytes) => write_and_flush(io::stderr(), &bytes),
            ToClient::Spool(index, bytes) => {
                let spool =
                    spools.entry(index).or_insert_with(|| spooled_tempfile(MAX_SPOOL_MEMORY_BYTES));
                spool
                    .write_all(&bytes)
                    .map_err(with_path_context("write to", &std::env::temp_dir()))
            }
            ToClient::FlushSpool(index) => spools.remove(&index).map_or(Ok(()), print_spool),
            ToClient::ReadStdin => {
                let forwarder = match &stdin_forwarder {
                    Some(forwarder) => forwarder,
                    None => stdin_forwarder
                        .insert(spawn_stdin_forwarder(io::stdin(), stream.try_clone()?)),
                };
                forwarder.send(()).map_err(io::Error::other)
            }
            ToClient::LoadFile(path) => {
                let file = File::open(check_path_is_argument(trusted_line, &path)?)
                    .map_err(with_path_context("read", path.as_ref()))?;
                stdin_forwarder = Some(spawn_stdin_forwarder(file, stream.try_clone()?));
                Ok(())
            }
            ToClient::SaveFile(path, bytes) => {
                std::fs::write(check_path_is_argument(trusted_line, &path)?, bytes)
                    .map_err(with_path_context("write", path.as_ref()))
            }
            ToClient::ShowSurface(surface) => {
                let viewer_status = build_host_command(address)?
                    .args(["attach", "--surface", &surface.to_string()])
                    .status()?;
                if viewer_status.success() { Ok(()) } else { return Ok(1) }
            }
            ToClient::Attach(session) => Err(build_host_command(address)?
                .args(["attach", "-s", &session.to_string()])
                .exec()),
            ToClient::Redirect { socket, arguments, no_server_message, required_plugin }
                if may_redirect =>
            {
                let socket = std::path::absolute(decode_os_string(&socket))?;
                let stream = match (connect(&socket)?, no_server_message) {
                    (Some(stream), _) => stream,
                    (None, None) => connect_or_start(&socket)?,
                    (None, Some(no_server_message)) => {
                        return write_and_flush(io::stderr(), no_server_message.as_bytes())
                            .map(|()| 1);
                    }
                };
                check_is_witty(&stream, &socket)?;
                let redirected_line = CommandLine { arguments, required_plugin, ..line.clone() };
                // A plugin that cannot run programs must not add to the files that the user named.
                let trusted_line =
                    if redirected_line.required_plugin.is_some() { line } else { &redirected_line };
                return run_protocol(
                    &redirected_line,
                    trusted_line,
                    &stream.into(),
                    &Address::Local(socket),
                    false,
                );
            }
            ToClient::Redirect { .. } => Err(io::Error::other(
                "cannot redirect the command to another socket: only one redirect is allowed, and none with --remote",
            )),
        };
        match result {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => {
                return Ok(BROKEN_PIPE_EXIT_CODE);
            }
            result => result?,
        }
    }
}

/// Returns `path` if it is an argument of `line`, so that a plugin cannot access
/// any other file through the client.
fn check_path_is_argument(line: &CommandLine, path: &str) -> io::Result<PathBuf> {
    let is_path_argument = |argument: &String| match argument.strip_prefix("--") {
        Some(option) => option.split_once('=').is_some_and(|(_, value)| value == path),
        None if argument.starts_with('-') => argument.get(2..) == Some(path),
        None => argument == path,
    };
    if line.arguments.iter().skip(1).any(is_path_argument) {
        return Ok(decode_os_string(path).into());
    }
    Err(io::Error::other(format!(
        "a plugin requested the file {path:?}, which is not an argument of the command"
    )))
}

/// Fails if the peer of `stream` is not a witty process. Another program would receive the
/// environment, and might never reply.
fn check_is_witty(stream: &UnixStream, socket: &Path) -> io::Result<()> {
    let Some(pid) = witty_sys::PeerCredentials::from_socket(stream)?.pid else { return Ok(()) };
    match witty_sys::read_process_name(pid) {
        Some(name) if !name.starts_with("witty") => Err(io::Error::other(format!(
            "the server at {} is the process {:?}, not witty",
            socket.display(),
            name.trim()
        ))),
        _ => Ok(()),
    }
}

fn build_host_command(address: &Address) -> io::Result<Command> {
    let mut command = Command::new(paths::get_executable_path("witty-host")?);
    match address {
        Address::Local(socket) => command.arg0("witty").env("WITTY_SOCKET", socket),
        Address::Remote(target) => command.arg0("witty").arg(format!("--remote={target}")),
    };
    Ok(command)
}

fn print_spool(mut spool: SpooledTempFile) -> io::Result<()> {
    spool.rewind()?;
    io::copy(&mut BufReader::with_capacity(64 << 10, spool), &mut io::stdout())?;
    io::stdout().flush()
}

fn write_and_flush(mut output: impl Write, bytes: &[u8]) -> io::Result<()> {
    output.write_all(bytes)?;
    output.flush()
}

/// Starts a thread that sends one chunk of `source` to `stream` for each message on the returned
/// channel. The thread keeps a blocked read from delaying output.
fn spawn_stdin_forwarder(
    mut source: impl Read + Send + 'static,
    stream: UnixStream,
) -> mpsc::Sender<()> {
    let (sender, requests) = mpsc::channel();
    std::thread::spawn(move || {
        let mut buffer = vec![0; 64 << 10];
        for () in requests {
            let length = source.read(&mut buffer).unwrap_or_else(|error| {
                // Reporting the error as EOF would make the command act on truncated input.
                eprintln!("error: cannot read the input: {error}");
                std::process::exit(1)
            });
            _ = write_message(&stream, &FromClient::Stdin(buffer[..length].to_vec()));
        }
    });
    sender
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn allows_only_paths_that_are_arguments() {
        let line = CommandLine {
            program: "witty".into(),
            arguments: ["screenshot", "a.png", "--output=b.png", "-oc.png"]
                .map(String::from)
                .into(),
            terminal_size: None,
            required_plugin: None,
        };
        for path in ["a.png", "b.png", "c.png"] {
            assert_eq!(check_path_is_argument(&line, path).unwrap(), Path::new(path));
        }
        for path in ["screenshot", "output", "png", "./a.png"] {
            assert!(check_path_is_argument(&line, path).is_err(), "{path}");
        }
    }
}
