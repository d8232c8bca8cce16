//! Running a login shell, to read the environment that the user's profile sets.

use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

/// The argument that makes the client executable print its environment.
pub const PRINT_ENVIRONMENT_MODE: &str = "__origin";
/// Holds the client executable's path, which then needs no quoting in any shell's syntax.
pub const EXECUTABLE_VARIABLE: &str = "WITTY_RELAY";
/// The maximum total run time of a profile.
const PROFILE_TIMEOUT: Duration = Duration::from_secs(20);

/// Runs `shell` as a login shell, which then executes `client` in [`PRINT_ENVIRONMENT_MODE`], and
/// passes their output to `parse_output`. Kills the shell's process group if the profile times out.
pub fn query_login_shell<T>(
    shell: Command,
    client: &Path,
    parse_output: impl FnOnce(&mut dyn Read) -> io::Result<T>,
) -> io::Result<T> {
    run_login_shell(shell, client, parse_output).map_err(|error| {
        let cause = match error.kind() {
            io::ErrorKind::WouldBlock => {
                format!("the profile timed out after {} s", PROFILE_TIMEOUT.as_secs())
            }
            _ if is_disconnection(&error) => "the profile exited or consumed standard input".into(),
            _ => error.to_string(),
        };
        io::Error::other(format!("cannot read the remote login shell's environment: {cause}"))
    })
}

fn run_login_shell<T>(
    mut command: Command,
    client: &Path,
    parse_output: impl FnOnce(&mut dyn Read) -> io::Result<T>,
) -> io::Result<T> {
    let (stream, shell_stream) = UnixStream::pair()?;
    // On standard input, the command also works in csh, which allows no option beside -l, and
    // after a profile that execs another shell.
    writeln!(&stream, r#"exec "${EXECUTABLE_VARIABLE}" {PRINT_ENVIRONMENT_MODE}"#)?;
    stream.shutdown(Shutdown::Write)?;
    let mut shell = command
        .arg("-l")
        .env(EXECUTABLE_VARIABLE, client)
        .process_group(0)
        .stdin(OwnedFd::from(shell_stream.try_clone()?))
        .stdout(OwnedFd::from(shell_stream))
        .stderr(Stdio::null())
        .spawn()?;
    // `command` holds the shell's end of the stream open, which would prevent EOF.
    drop(command);
    let mut reader = DeadlineReader { stream, deadline: Instant::now() + PROFILE_TIMEOUT };
    let output = parse_output(&mut reader);
    // The background jobs of a profile that finished keep running, as after any login.
    if output.as_ref().is_err_and(|error| !is_disconnection(error)) {
        _ = kill_process_group(Pid::from_child(&shell), Signal::KILL);
    }
    shell.kill().and(shell.wait())?;
    output
}

fn is_disconnection(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::UnexpectedEof | io::ErrorKind::ConnectionReset)
}

/// Fails with [`io::ErrorKind::WouldBlock`] from `deadline` on, even if `stream` has data.
struct DeadlineReader {
    stream: UnixStream,
    deadline: Instant,
}

impl Read for DeadlineReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let timeout = self.deadline.saturating_duration_since(Instant::now());
        if timeout.is_zero() {
            return Err(io::ErrorKind::WouldBlock.into());
        }
        self.stream.set_read_timeout(Some(timeout))?;
        self.stream.read(buffer)
    }
}
