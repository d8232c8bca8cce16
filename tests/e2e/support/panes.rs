//! Opening and querying panes.

use witty_testing::{Sandbox, find_witty};

/// Runs `witty ARGUMENTS` against the server of `inner_sandbox`, in a new pane of `outer_sandbox`
/// with the given `size`. Returns the pane's id.
pub fn attach_in_outer_pane(
    outer_sandbox: &Sandbox,
    inner_sandbox: &Sandbox,
    size: &str,
    arguments: &str,
) -> String {
    let home = format!("HOME={}", inner_sandbox.get_path("").display());
    let script = format!("{} {arguments}; echo returned $?; exec cat", find_witty().display());
    outer_sandbox.ok(&[
        "tab",
        "create",
        "--size",
        size,
        "--env",
        &home,
        "--env",
        "WITTY_SOCKET",
        "--cmd",
        &script,
    ])
}

/// Types `command` at `pane`'s shell, and returns the first line that it prints.
#[track_caller]
pub fn query_shell(sandbox: &Sandbox, pane: &str, command: &str) -> String {
    let keys = format!(r#"echo "result=$({command})=end"{{Enter}}"#);
    let pattern = "^result=.*=end$";
    let line =
        sandbox.ok(&["send-keys", "-p", pane, &keys, "--wait-for", pattern, "--timeout", "60"]);
    line["result=".len()..line.len() - "=end".len()].to_owned()
}

/// Prints `queries` in a new pane, and returns the terminal's replies with `^[` for each ESC.
pub fn query_terminal(witty: &Sandbox, queries: &str) -> String {
    // The device status report is requested last, so its reply marks the end of the replies.
    let script = format!(
        r#"stty -echo -icanon; printf '{queries}\e[5n'; IFS= read -rd n all; echo "got ${{all%???}}" | cat -v"#
    );
    witty.wait(&witty.tab(&script), "^got")
}

/// Returns the ids of the open panes, in ascending order.
pub fn list_pane_ids(witty: &Sandbox) -> Vec<u64> {
    let panes = witty.run_json(&["list", "panes", "--all"]);
    let ids = panes.as_array().unwrap().iter().map(|pane| pane["id"].as_u64().unwrap());
    let mut ids = Vec::from_iter(ids);
    ids.sort();
    ids
}
