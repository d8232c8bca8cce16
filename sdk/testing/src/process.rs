//! Child processes, and waiting for them with a timeout.

use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

/// The default limit on a process's run time. It only detects a hang, so it allows for heavy load.
pub(crate) const PROCESS_TIMEOUT: Duration = Duration::from_mins(10);
/// The maximum wait for the output of a killed process, whose descendants may hold its pipes open.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(2);

/// The exit code and output of a finished process.
#[derive(Debug)]
pub struct CommandOutput {
    /// The exit code, or -1 if a signal terminated the process.
    pub exit_code: i32,
    /// Standard output, as lossy UTF-8.
    pub stdout: String,
    /// Standard error, as lossy UTF-8.
    pub stderr: String,
}

/// Waits for `child` to exit, and returns its output. After 10 minutes, kills it and panics.
#[track_caller]
pub fn wait_for_output(child: Child) -> CommandOutput {
    wait_for_output_within(child, PROCESS_TIMEOUT)
}

/// Like [`wait_for_output`], with a custom `timeout`.
#[track_caller]
pub fn wait_for_output_within(child: Child, timeout: Duration) -> CommandOutput {
    match try_wait_for_output(child, timeout) {
        Ok(output) => output,
        Err(message) => panic!("{message}"),
    }
}

/// Returns the output of `child`, or kills it after `timeout` and returns an error message.
pub(crate) fn try_wait_for_output(
    child: Child,
    timeout: Duration,
) -> Result<CommandOutput, String> {
    // A blocking wait on another thread adds no polling latency, which benchmarks would measure.
    let pid = child.id();
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || sender.send(collect_output(child)));
    if let Ok(output) = receiver.recv_timeout(timeout) {
        return Ok(output);
    }
    // The waiting thread owns the child and has not reaped it, so `pid` still identifies it.
    let mut kill_command = Command::new("/bin/sh");
    _ = kill_command.args(["-c", "kill -KILL $0", &pid.to_string()]).stderr(Stdio::null()).status();
    let details = match receiver.recv_timeout(DRAIN_TIMEOUT) {
        Ok(output) => format!("{output:#?}"),
        Err(_) => "a descendant keeps its output open".into(),
    };
    Err(format!("process {pid} timed out after {timeout:?}: {details}"))
}

fn collect_output(child: Child) -> CommandOutput {
    let output = child.wait_with_output().unwrap();
    CommandOutput {
        exit_code: output.status.code().unwrap_or(-1),
        stdout: String::from_utf8_lossy_owned(output.stdout),
        stderr: String::from_utf8_lossy_owned(output.stderr),
    }
}

/// A child process that is killed and reaped on drop.
pub struct ChildGuard(pub Child);

impl Drop for ChildGuard {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// Returns the path of `program` on PATH.
pub fn find_program(program: &str) -> Option<PathBuf> {
    std::env::split_paths(&std::env::var_os("PATH")?)
        .map(|directory| directory.join(program))
        .find(|file| file.is_file())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spawn_script(script: &str) -> Child {
        Command::new("/bin/sh").args(["-c", script]).stdout(Stdio::piped()).spawn().unwrap()
    }

    #[test]
    fn returns_exit_code_and_output() {
        let output = wait_for_output(spawn_script("echo done; exit 3"));
        assert_eq!((output.exit_code, output.stdout.as_str()), (3, "done\n"));
    }

    #[test]
    fn kills_process_after_timeout() {
        let child = spawn_script("exec sleep 60");
        let message = try_wait_for_output(child, Duration::from_millis(50)).unwrap_err();
        assert!(message.contains("timed out after 50ms"), "{message}");
        assert!(message.contains("exit_code: -1"), "{message}");
    }
}
