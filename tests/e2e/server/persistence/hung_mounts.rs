//! Saving, restarting and stopping while a mount does not respond.

use std::fs;
use std::os::unix::fs::symlink;

use rustix::process::Signal;
use witty_testing::Sandbox;

use crate::support::{
    assert_contains, can_use_namespaces, read_saved_state, run_in_namespaces, send_signal,
    wait_for_exit, wait_until_saved,
};

/// Returns a shell command that mounts a FUSE file system with no daemon on `directory`. Every
/// access blocks until the shell exits.
fn format_mount_command(directory: &str) -> String {
    let options = "fd=3,rootmode=40000,user_id=0,group_id=0";
    format!(
        "mkdir -p {directory} && exec 3<>/dev/fuse && mount -it fuse -o {options} x {directory}"
    )
}

/// Starts a server in a private mount namespace, or returns `None` if FUSE cannot be mounted.
fn start_server() -> Option<Sandbox> {
    let witty = Sandbox::new();
    if !can_use_namespaces(&witty, &format_mount_command("probe")) {
        return None;
    }
    assert_eq!(run_in_namespaces(&witty, "true", &["list"]).exit_code, 0);
    Some(witty)
}

/// Opens the session `session_name` and waits until it is saved, along with all earlier changes.
fn wait_for_save(witty: &Sandbox, session_name: &str) {
    witty.ok(&["session", "create", ".", session_name]);
    wait_until_saved(witty, session_name);
}

#[test]
fn saves_and_restarts_with_reported_directory_on_hung_mount() {
    let Some(witty) = start_server() else { return };
    let report = r"printf '\033]7;file://%s/hung/inner\a' $HOME";
    let pane =
        witty.tab(&format!("{} && {report} && echo ready; cat", format_mount_command("hung")));
    witty.wait(&pane, "^ready");
    wait_for_save(&witty, "checkpoint");
    witty.ok(&["server", "restart"]);
    witty.ok(&["server", "stop", "--force"]);
    assert_contains(&read_saved_state(&witty), "ready");
}

#[test]
fn stops_on_sigterm_while_save_is_blocked() {
    let Some(witty) = start_server() else { return };
    wait_for_save(&witty, "checkpoint");
    let mount = format_mount_command(".local/state/witty/saved");
    witty.wait(&witty.tab(&format!("{mount} && echo ready; cat")), "^ready");
    let pid = witty.get_server_pid();
    send_signal(pid, Signal::TERM);
    wait_for_exit(pid);
    assert_contains(&read_saved_state(&witty), "checkpoint");
}

/// Opens a pane in `real` that reports `link`, a symbolic link to it, as a directory on `host`.
fn report_linked_directory(witty: &Sandbox, host: &str) {
    fs::create_dir(witty.get_path("real")).unwrap();
    symlink("real", witty.get_path("link")).unwrap();
    let report = format!(r"printf '\033]7;file://{host}%s/link\a' $HOME");
    witty.wait(&witty.tab(&format!("cd real; {report}; echo ready; cat")), "^ready");
}

#[test]
fn does_not_resolve_unchanged_directory_again() {
    let witty = Sandbox::new();
    report_linked_directory(&witty, "localhost");
    wait_until_saved(&witty, "/link\"");
    fs::remove_file(witty.get_path("link")).unwrap();
    wait_for_save(&witty, "checkpoint");
    assert_contains(&read_saved_state(&witty), "/link\"");
}

#[test]
fn ignores_directory_on_another_host() {
    let witty = Sandbox::new();
    report_linked_directory(&witty, "other.invalid");
    wait_for_save(&witty, "checkpoint");
    assert_contains(&read_saved_state(&witty), "/real\"");
}
