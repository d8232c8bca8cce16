//! The description and exit status of a process.

use std::collections::BTreeMap;
use std::ffi::OsString;

use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process_group};
use serde::{Deserialize, Serialize};

const SHELLS: &[&str] =
    &["ash", "bash", "csh", "dash", "elvish", "fish", "ksh", "mksh", "nu", "sh", "tcsh", "zsh"];
/// The shell options whose next argument is their value, and therefore not a script.
const OPTIONS_WITH_VALUES: &[&str] =
    &["--init-command", "--init-file", "--rcfile", "-C", "-O", "-o"];

/// Environment variables, by name.
pub type Environment = BTreeMap<OsString, OsString>;

/// The id, name and command line of a process.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Process {
    /// The process id.
    pub pid: u32,
    /// The short name (`comm`), without control characters.
    pub name: String,
    /// The command line, with each argument [encoded](crate::encode_os_string).
    pub argv: Vec<String>,
}

impl Process {
    /// Returns the working directory, or `None` if it is not readable.
    pub fn read_directory(&self) -> Option<std::path::PathBuf> {
        crate::read_working_directory(self.pid)
    }

    /// Returns whether the process is a shell that has neither a script nor a command argument.
    pub fn is_interactive_shell(&self) -> bool {
        SHELLS.contains(&&*self.name)
            && self.argv.array_windows().all(|[previous_argument, argument]| {
                argument.starts_with('-') || OPTIONS_WITH_VALUES.contains(&&**previous_argument)
            })
    }
}

/// The exit status of a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ExitStatus {
    /// The exit code or, as in a shell, 128 plus the number of the terminating signal.
    pub code: u8,
    /// The signal that terminated the program.
    pub signal: Option<u8>,
}

impl ExitStatus {
    pub(crate) fn from_code_and_signal(code: Option<i32>, signal: Option<i32>) -> Self {
        let signal = signal.map(|signal| signal as u8);
        Self { code: signal.map_or(code.unwrap_or_default() as u8, |signal| 128 + signal), signal }
    }
}

impl From<std::process::ExitStatus> for ExitStatus {
    fn from(status: std::process::ExitStatus) -> Self {
        Self::from_code_and_signal(
            status.code(),
            std::os::unix::process::ExitStatusExt::signal(&status),
        )
    }
}

/// Returns whether the process group `group_id` exists, even if it belongs to another user.
pub fn is_process_group_alive(group_id: u32) -> bool {
    let group = group_id.try_into().ok().and_then(Pid::from_raw);
    group.is_some_and(|group| test_kill_process_group(group) != Err(Errno::SRCH))
}

/// Returns the message in the standard error of a witty executable that failed, without its prefix.
pub fn parse_error_message(stderr: &str) -> &str {
    stderr.trim().trim_start_matches("error: ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn treats_shell_with_script_or_command_as_noninteractive() {
        let is_interactive = |name: &str, line: &str| {
            let argv = line.split(' ').map(String::from).collect();
            Process { pid: 1, name: name.into(), argv }.is_interactive_shell()
        };
        assert!(is_interactive("bash", "-bash"));
        assert!(is_interactive("bash", "/bin/bash --rcfile /tmp/rc -i"));
        assert!(!is_interactive("bash", "bash -lc make"));
        assert!(!is_interactive("sh", "sh build.sh"));
        assert!(!is_interactive("python3", "python3"));
    }
}
