//! Running, signalling and inspecting processes. Every wait has a timeout.

use std::fs;
use std::io::Read;
use std::os::fd::AsFd;
use std::process::{Child, Command, ExitStatus, Output};

use rustix::process::{Pid, Signal, kill_process};
use witty_testing::{ChildGuard, wait_for_output};

use super::timeout::{TimeoutReader, wait_until};

/// Runs `command`, asserts that it succeeds, and returns its stdout.
#[track_caller]
pub fn run_checked(command: &mut Command) -> String {
    let output = wait_for_output(command.spawn().unwrap());
    assert_eq!(output.exit_code, 0, "{command:?} failed: {output:#?}");
    output.stdout
}

/// Runs `command`, whose stdout and stderr must be piped, and returns its output as bytes.
#[track_caller]
pub fn capture_bytes(command: &mut Command) -> Output {
    let mut child = ChildGuard(command.spawn().unwrap());
    let stdout_pipe = child.0.stdout.take().unwrap();
    let stderr_pipe = child.0.stderr.take().unwrap();
    let stderr_reader = std::thread::spawn(move || read_to_end(stderr_pipe));
    let stdout = read_to_end(stdout_pipe);
    let stderr = stderr_reader.join().unwrap();
    Output { status: wait_for_status(&mut child.0), stdout, stderr }
}

fn read_to_end(pipe: impl Read + AsFd) -> Vec<u8> {
    let mut bytes = Vec::new();
    TimeoutReader(pipe).read_to_end(&mut bytes).unwrap();
    bytes
}

/// Waits until `child` exits, without reading its output.
#[track_caller]
pub fn wait_for_status(child: &mut Child) -> ExitStatus {
    wait_until("the child process exits", || child.try_wait().unwrap())
}

pub fn send_signal(pid: u32, signal: Signal) {
    kill_process(Pid::from_raw(pid as i32).unwrap(), signal).unwrap();
}

/// Returns whether process `pid` exists and is not a zombie.
pub fn is_running(pid: impl std::fmt::Display) -> bool {
    fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

/// Waits until all threads of process `pid` have exited.
#[track_caller]
pub fn wait_for_exit(pid: u32) {
    // The socket stays open until the last thread exits, which may be after the main thread.
    let count_threads = || fs::read_dir(format!("/proc/{pid}/task")).map_or(0, Iterator::count);
    wait_until("the process has exited", || {
        (!is_running(pid) && count_threads() <= 1).then_some(())
    });
}
