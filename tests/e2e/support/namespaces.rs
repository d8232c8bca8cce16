//! Running witty in private user, mount and UTS namespaces.

use witty_testing::{CommandOutput, Sandbox, wait_for_output};

use super::skip::report_skip;

/// Runs the shell command `setup`, then witty, in new user, mount and UTS namespaces. A server
/// that this starts stays in them.
pub fn run_in_namespaces(witty: &Sandbox, setup: &str, arguments: &[&str]) -> CommandOutput {
    let mut command = witty.prepare_program("unshare");
    let script = format!(r#"{setup} && exec "$0" "$@""#);
    command.args(["--map-root-user", "--mount", "--uts", "sh", "-c", &script]);
    wait_for_output(command.arg(witty_testing::find_witty()).args(arguments).spawn().unwrap())
}

/// Returns whether `setup` is permitted in new namespaces, and reports a skip if it is not.
pub fn can_use_namespaces(witty: &Sandbox, setup: &str) -> bool {
    let result = run_in_namespaces(witty, setup, &["--version"]);
    if result.exit_code != 0 {
        report_skip(result.stderr.trim());
    }
    result.exit_code == 0
}
