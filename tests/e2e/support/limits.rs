//! Testing a limit on a server whose memory is limited.

use witty_testing::{Sandbox, wait_for_output};

use super::assert_contains;

/// Starts the server with a 2 GB `RLIMIT_DATA`, and returns its pid. `RLIMIT_AS` is not set,
/// because wasmtime reserves far more address space than it uses.
pub fn start_memory_limited_server(witty: &Sandbox) -> u32 {
    let mut command = witty.prepare_program("timeout");
    command
        .args(["60", "prlimit", "--data=2147483648"])
        .arg(witty_testing::find_witty())
        .arg("list");
    let result = wait_for_output(command.spawn().unwrap());
    assert_eq!(result.exit_code, 0, "{result:#?}\n{}", read_server_log(witty));
    witty.get_server_pid()
}

pub fn read_server_log(witty: &Sandbox) -> String {
    std::fs::read_to_string(witty.get_path(".local/state/witty/server.log")).unwrap_or_default()
}

/// Runs a command, and returns its stdout or, for exit code 1, its stderr. Panics on any other
/// exit code or on timeout.
#[track_caller]
pub fn try_command(witty: &Sandbox, arguments: &[&str]) -> Result<String, String> {
    let mut command = witty.prepare_program("timeout");
    let result = wait_for_output(
        command.arg("60").arg(witty_testing::find_witty()).args(arguments).spawn().unwrap(),
    );
    match result.exit_code {
        0 => Ok(result.stdout),
        1 if !result.stderr.is_empty() => Err(result.stderr),
        _ => panic!("witty {:.300}: {result:#?}", arguments.join(" ")),
    }
}

/// Asserts that the server still has `pid`, and that neither it nor a plugin has crashed.
#[track_caller]
pub fn assert_no_crash(witty: &Sandbox, pid: u32) {
    let log = read_server_log(witty);
    assert!(!log.contains("panicked"), "{log}");
    assert_eq!(witty.get_server_pid(), pid, "{log}");
    for plugin in witty.run_json(&["plugin", "list"]).as_array().unwrap() {
        let logs = witty.ok(&["plugin", "logs", plugin["name"].as_str().unwrap()]);
        assert!(!logs.contains("panicked") && !logs.contains("stopped"), "{plugin}\n{logs}");
    }
}

/// Runs `test` on a memory-limited server configured with `settings`, and asserts that nothing
/// crashed.
pub fn run_on_memory_limited_server(settings: &str, test: impl FnOnce(&Sandbox)) {
    let witty = Sandbox::new();
    witty.write_config(settings);
    let pid = start_memory_limited_server(&witty);
    test(&witty);
    assert_no_crash(&witty, pid);
}

/// Asserts that `attempt` fails with `expected_error` at `limit + 1` and succeeds at `limit`. The
/// failing case runs first, so that state left by the successful one cannot cause the failure.
#[track_caller]
pub fn assert_limit(
    limit: usize,
    expected_error: &str,
    mut attempt: impl FnMut(usize) -> Result<String, String>,
) {
    let Err(error) = attempt(limit + 1) else {
        panic!("{} was accepted: expected the error {expected_error:?}", limit + 1)
    };
    assert_contains(&error, expected_error);
    attempt(limit).unwrap_or_else(|error| {
        panic!("{limit} is within the limit, but was rejected: {error:.300}")
    });
}

/// Asserts that `is_accepted` is true at `limit` and false above it, for a limit with no error.
#[track_caller]
pub fn assert_silent_limit(limit: usize, is_accepted: impl FnMut(usize) -> bool) {
    assert_eq!(
        [limit, limit + 1].map(is_accepted),
        [true, false],
        "expected {limit} to be accepted, and one more to be rejected"
    );
}
