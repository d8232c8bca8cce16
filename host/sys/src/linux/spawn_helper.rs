//! Starts a pane's program without forking the server, whose size would make a fork slow.
//!
//! The server `posix_spawn`s a small executable as `HELPER __exec TERMINAL DIRECTORY PROGRAM ARGS…`,
//! with the program's stdout and stderr, and the write end of a pipe as stdin. The helper acquires
//! the controlling terminal and execs the program. On failure, it writes the `errno` to the pipe.
//!
//! A program with no pane starts as `HELPER __run PROGRAM ARG0 ARGS…`. In both modes, a variable
//! carries the caller's process attributes. Between an upgrade and a restart, the helper is of a
//! later release than the server, so neither argument list may change.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitCode};

use rustix::{process, stdio};

use crate::linux::process_state::{DEFAULT_ATTRIBUTES, apply_attributes};
use crate::linux::signals::reset_all_signals;
use crate::{Environment, ProcessAttributes};

/// The first argument that selects [`run_helper`].
pub const HELPER_MODE: &str = "__exec";
/// The first argument that selects [`run_program`].
pub const RUN_MODE: &str = "__run";
/// Holds [`ProcessAttributes`] as JSON. A server of release 0.1.0 does not set it.
const ATTRIBUTES_VARIABLE: &str = "WITTY_PROCESS_ATTRIBUTES";

/// Returns a command for `helper`, with no arguments yet.
pub fn build_helper_command(
    helper: &Path,
    environment: &Environment,
    attributes: &ProcessAttributes,
) -> Command {
    let attributes =
        serde_json::to_string(attributes).expect("`ProcessAttributes` serializes to JSON");
    let mut command = Command::new(helper);
    command.env_clear().envs(environment).env(ATTRIBUTES_VARIABLE, attributes);
    command
}

/// Spawns `command`, which is from [`build_helper_command`], and waits until it has execed `argv`.
pub fn spawn_through_helper(
    mut command: Command,
    terminal: &Path,
    [stdout, stderr]: [OwnedFd; 2],
    argv: &[OsString],
    directory: &Path,
) -> io::Result<Child> {
    let (errno_reader, errno_writer) = io::pipe()?;
    let helper = command.get_program().to_owned();
    command.arg(HELPER_MODE).args([terminal, directory]).args(argv);
    let spawn_result = command.stdin(errno_writer).stdout(stdout).stderr(stderr).spawn();
    // `command` owns a write end of the pipe, which would prevent end-of-file.
    drop(command);
    let mut child = spawn_result.map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => {
            io::Error::other(format!("{} does not exist; reinstall witty", helper.display()))
        }
        _ => error,
    })?;
    match io::read_to_string(errno_reader).unwrap_or_default().parse() {
        Ok(errno) => child.wait().and(Err(io::Error::from_raw_os_error(errno))),
        Err(_) => Ok(child),
    }
}

/// Execs a pane's program. `arguments` are those that follow [`HELPER_MODE`].
pub fn run_helper(arguments: impl Iterator<Item = OsString>) -> ExitCode {
    if let Ok(errno_writer) = io::stdin().as_fd().try_clone_to_owned() {
        let Err(error) = exec_in_terminal(arguments);
        _ = write!(File::from(errno_writer), "{}", error.raw_os_error().unwrap_or(libc::EINVAL));
    }
    ExitCode::from(127)
}

fn exec_in_terminal(mut arguments: impl Iterator<Item = OsString>) -> io::Result<!> {
    let [Some(terminal), Some(directory), Some(program)] = [(); 3].map(|()| arguments.next())
    else {
        return Err(io::ErrorKind::InvalidInput.into());
    };
    process::setsid()?;
    stdio::dup2_stdin(File::options().read(true).write(true).open(terminal)?)?;
    process::ioctl_tiocsctty(stdio::stdin())?;
    Err(exec_as_caller(Command::new(program).args(arguments).current_dir(directory)))
}

/// Execs a program that has no pane. `arguments` are those that follow [`RUN_MODE`].
pub fn run_program(mut arguments: impl Iterator<Item = OsString>) -> ExitCode {
    if let [Some(program), Some(arg0)] = [(); 2].map(|()| arguments.next()) {
        let error = exec_as_caller(Command::new(&program).arg0(arg0).args(arguments));
        eprintln!("error: cannot run {program:?}: {error}");
    }
    ExitCode::from(127)
}

/// Replaces the state that this process inherited from the server with the caller's, and execs.
fn exec_as_caller(command: &mut Command) -> io::Error {
    let json = std::env::var(ATTRIBUTES_VARIABLE).unwrap_or_default();
    let attributes = serde_json::from_str(&json).unwrap_or_else(|_| DEFAULT_ATTRIBUTES.clone());
    close_other_files(libc::CLOSE_RANGE_CLOEXEC);
    reset_all_signals();
    apply_attributes(&attributes);
    command.env_remove(ATTRIBUTES_VARIABLE).exec()
}

/// Starts a new session and closes all inherited descriptors above 2, such as a pipe on which a
/// shell waits for end-of-file.
///
/// # Safety
///
/// The process must not have opened any file yet.
pub unsafe fn detach_from_parent() {
    _ = process::setsid();
    close_other_files(0);
}

fn close_other_files(flags: libc::c_uint) {
    // SAFETY: with `CLOSE_RANGE_CLOEXEC` nothing closes before an exec. `detach_from_parent`, the
    // only caller without that flag, requires that no descriptor has an owner.
    unsafe { libc::syscall(libc::SYS_close_range, 3, libc::c_uint::MAX, flags) };
}
