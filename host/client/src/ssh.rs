//! Connections to a remote server through OpenSSH: the local tunnel and the remote relay.

use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::{Child, Command, Stdio};
use std::{fs, thread};

use witty_protocol::{
    ClientEnvironment, Handshake, Hello, START_MARKER, Version, skip_to_start_marker,
};
use witty_sys::{files, paths};

use crate::login::{load_login_environment, read_sshd_environment};
use crate::{connect, connect_or_start};

/// The argument that makes the client executable call [`run_relay`].
pub const RELAY_MODE: &str = "__relay";
/// Runs `witty` with the usual install directories on `PATH`, which a non-interactive login often
/// lacks.
const REMOTE_COMMAND_PREFIX: &str =
    r#"sh -c 'PATH=$PATH:$HOME/.local/bin:$HOME/.cargo/bin; exec witty "$@"' sh"#;

pub enum ConnectMode {
    Interactive,
    /// A viewer is using the terminal, so `ssh` must not prompt or print errors.
    Batch,
}

/// An `ssh` process that runs the relay. Dropping the tunnel kills it.
pub struct Tunnel(Child);

/// Returns an `ssh` command that runs `witty` on `target`. The remote shell parses any added
/// arguments, so they must need no quoting.
pub fn build_ssh_command(target: &str, options: &[&str]) -> Command {
    let mut ssh_command = Command::new("ssh");
    ssh_command.args(["-T", "-oRemoteCommand=none", "-oServerAliveInterval=5"]).args(options);
    ssh_command.args(["--", target, REMOTE_COMMAND_PREFIX]);
    ssh_command
}

impl Tunnel {
    /// Starts `ssh`, and returns once the user has logged in and the remote server is listening.
    pub fn open(target: &str, mode: ConnectMode) -> io::Result<(Self, UnixStream)> {
        let (options, stderr): (&[_], _) = match mode {
            ConnectMode::Interactive => (&[], Stdio::inherit()),
            ConnectMode::Batch => (&["-oBatchMode=yes", "-oConnectTimeout=5"], Stdio::null()),
        };
        let (local_stream, ssh_stream) = UnixStream::pair()?;
        let (stdin, stdout) = (OwnedFd::from(ssh_stream.try_clone()?), OwnedFd::from(ssh_stream));
        let spawn_result = build_ssh_command(target, options)
            .arg(RELAY_MODE)
            .stdin(stdin)
            .stdout(stdout)
            .stderr(stderr)
            .spawn();
        let mut tunnel =
            Self(spawn_result.map_err(files::with_path_context("run", "ssh".as_ref()))?);

        if skip_to_start_marker(&local_stream).is_err() {
            drop(local_stream);
            return Err(io::Error::other(match tunnel.0.wait()?.code() {
                Some(127) => {
                    format!("witty is not installed on {target}, or is not on the remote PATH")
                }
                Some(255) | None => format!("ssh could not log in to {target}"),
                Some(_) => format!("cannot start witty on {target}"),
            }));
        }
        Ok((tunnel, local_stream))
    }
}

impl Drop for Tunnel {
    fn drop(&mut self) {
        _ = self.0.kill().and(self.0.wait());
    }
}

/// Connects standard input and output to this machine's server, until either side closes.
///
/// # Safety
///
/// The process must have no other thread, since this changes its environment.
pub unsafe fn run_relay() -> io::Result<()> {
    let socket = paths::get_socket_path()?;
    // SAFETY: the caller guarantees that no other thread exists.
    let mut client_environment = unsafe { read_sshd_environment() };
    let server = match connect(&socket)? {
        Some(server) => server,
        None => {
            // SAFETY: the caller guarantees that no other thread exists.
            unsafe { load_login_environment(&mut client_environment) };
            connect_or_start(&socket)?
        }
    };
    let mut output = fs::File::from(io::stdout().as_fd().try_clone_to_owned()?);
    let request_stream = server.try_clone()?;
    thread::spawn(move || {
        _ = forward_requests(&request_stream, client_environment);
        request_stream.shutdown(Shutdown::Both)
    });
    output.write_all(START_MARKER)?;
    _ = copy_stream(&mut &server, &mut output);
    Ok(())
}

/// Copies standard input to `server`. Inserts `client_environment` into the [`Hello`] if the client
/// uses this build's protocol version.
fn forward_requests(
    mut server: &UnixStream,
    client_environment: ClientEnvironment,
) -> io::Result<u64> {
    let mut input = io::stdin();
    let handshake: Handshake = witty_protocol::read_message(&mut input)?;
    witty_protocol::write_message(server, &handshake)?;
    if matches!(handshake, Handshake::Connect(client_version) if client_version.protocol == Version::from_build().protocol)
    {
        let hello: Hello = witty_protocol::read_message(&mut input)?;
        witty_protocol::write_message(
            server,
            &Hello { client_environment: Some(client_environment), ..hello },
        )?;
    }
    copy_stream(&mut input, &mut server)
}

/// Copies `source` to `destination`. The trait objects keep `io::copy` from using `splice`, which
/// locks a pipe while it waits for data.
fn copy_stream(source: &mut dyn Read, destination: &mut dyn Write) -> io::Result<u64> {
    io::copy(&mut io::BufReader::with_capacity(64 << 10, source), destination)
}
