//! Paths that are not UTF-8 survive a restart and a restore.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use witty_testing::{Sandbox, wait_for_output};

use crate::support::{assert_contains, read_saved_state};

fn create_directory(witty: &Sandbox) -> PathBuf {
    let directory = witty.get_path("").join(OsStr::from_bytes(b"caf\xe9"));
    fs::create_dir(&directory).unwrap();
    directory
}

#[track_caller]
fn run_in_directory(witty: &Sandbox, directory: &Path, arguments: &[&str]) {
    let result =
        wait_for_output(witty.prepare_command(arguments).current_dir(directory).spawn().unwrap());
    assert_eq!(result.exit_code, 0, "{result:#?}");
}

fn get_pane_directory(witty: &Sandbox, pane: &str) -> PathBuf {
    let pid = witty.run_json(&["pane", "info", "-p", pane])["pid"].take();
    fs::read_link(format!("/proc/{pid}/cwd")).unwrap()
}

#[test]
fn keeps_panes_in_non_utf8_directory_across_restart() {
    let witty = Sandbox::new();
    let directory = create_directory(&witty);
    run_in_directory(&witty, &directory, &["tab", "create"]);
    run_in_directory(&witty, &directory, &["run", "--wait", "echo closed"]);
    witty.ok(&["server", "restart"]);
    assert_eq!(witty.get_screen_text("2"), "closed");
    witty.ok(&["pane", "respawn", "-p", "1", "--force"]);
    assert_eq!(get_pane_directory(&witty, "1"), directory);
    assert_eq!(get_pane_directory(&witty, &witty.ok(&["-s", "1", "tab", "create"])), directory);
}

#[test]
fn restores_non_utf8_directory() {
    let witty = Sandbox::new();
    let directory = create_directory(&witty);
    run_in_directory(&witty, &directory, &["tab", "create"]);
    witty.ok(&["server", "stop", "--force"]);
    assert_contains(&read_saved_state(&witty), "caf\u{fffd}\",\"directory_base64\":\"");
    assert_eq!(get_pane_directory(&witty, "1"), directory);
    assert_eq!(get_pane_directory(&witty, &witty.ok(&["-s", "1", "tab", "create"])), directory);
}

#[test]
fn restarts_and_restores_with_non_utf8_server_paths() {
    for variable in ["HOME", "WITTY_SOCKET", "XDG_STATE_HOME"] {
        let witty = Sandbox::new();
        let path = create_directory(&witty).join("inner");
        let witty = witty.with_env(variable, path);
        let pane = witty.tab("echo before; exec cat");
        witty.wait(&pane, "before");
        let status = witty.run_json(&["server", "status"]);
        assert_eq!(witty.run_json(&["server", "restart"]), status, "{variable}");
        witty.send_keys(&pane, "after{Enter}");
        witty.wait(&pane, "after");
        witty.ok(&["server", "stop", "--force"]);
        assert_contains(&witty.get_screen_text(&pane), "before\nafter");
    }
}
