//! The directory that a new pane starts in.

use std::fs;
use std::os::unix::fs::symlink;

use witty_testing::{Sandbox, find_program};

use super::run_script;
use crate::support::{assert_contains, attach_in_outer_pane, query_shell, wait_until};

/// The keys that open a pane after the prefix: a built-in binding, a command binding, the palette.
const NEW_PANE_KEYS: [&str; 3] = ["c", "u", "P"];

/// Returns a sandbox with the directory `real/inner` and the symbolic link `link%41 é` to `real`.
fn create_sandbox() -> Sandbox {
    let witty = Sandbox::new();
    fs::create_dir_all(witty.get_path("real/inner")).unwrap();
    symlink("real", witty.get_path("link%41 é")).unwrap();
    witty.write_config(r#"keys."prefix u" = "tab create --focus""#);
    witty
}

/// Runs `setup` in a new shell, opens a pane from it by `key`, and returns that pane's directory,
/// relative to the home.
fn open_pane_by_key(witty: &Sandbox, setup: &str, key: &str) -> String {
    let outer_sandbox = Sandbox::new();
    let pane = witty.ok(&["tab", "create", "--focus"]);
    witty.send_keys(&pane, &format!("{setup}{{Enter}}"));
    query_shell(witty, &pane, "true");
    let viewer = attach_in_outer_pane(&outer_sandbox, witty, "100x30", "attach");
    outer_sandbox.wait(&viewer, "^result==end");
    outer_sandbox.send_keys(&viewer, &format!(r"{{Ctrl-\}}{key}"));
    if key == "P" {
        outer_sandbox.wait(&viewer, "agent await");
        outer_sandbox.send_keys(&viewer, "splt vert{Enter}");
    }
    let new_pane = wait_until("a new pane has the focus", || {
        Some(witty.run_json(&["pane", "info"])["id"].to_string()).filter(|id| *id != pane)
    });
    let directory = query_shell(witty, &new_pane, "pwd");
    directory.replace(witty.get_path("").to_str().unwrap(), "~")
}

#[test]
fn uses_nearest_parent_for_command_in_deleted_directory() {
    let witty = create_sandbox();
    let script = "mkdir -p real/a/b; witty session create real/a/b deleted >/dev/null
        pane=$(witty tab create --cwd real/a/b --keep --cmd pwd); witty wait -p $pane --exit >/dev/null
        cd real/a/b; rm -r ~/real/a
        witty run --wait pwd; witty -s 1 run --wait pwd; witty pane respawn -p $pane --wait
        witty session create >/dev/null; witty tmux new-session -d";
    let expected = format!("{}\n", witty.get_path("real").display()).repeat(3);
    assert_eq!(run_script(&witty, script), expected);
    assert_contains(
        &witty.error(&["tab", "create", "--cwd", "real/a"]),
        "cannot use the directory",
    );
}

#[test]
fn uses_nearest_parent_for_key_in_deleted_directory() {
    let witty = create_sandbox();
    for key in NEW_PANE_KEYS {
        let setup = "mkdir -p ~/real/a/b; cd ~/real/a/b; rm -r ~/real/a";
        assert_eq!(open_pane_by_key(&witty, setup, key), "~/real", "{key}");
    }
}

#[test]
fn keeps_logical_path_for_command() {
    let witty = create_sandbox();
    let script = "cd link*; witty run --wait pwd; witty run --wait pwd --cwd inner
        PWD=~ witty run --wait pwd";
    let output = run_script(&witty, script).replace(witty.get_path("").to_str().unwrap(), "~");
    assert_eq!(output, "~/link%41 é\n~/link%41 é/inner\n~/real\n");

    // Pane names are scoped to the physical directory, whichever path was used to enter it.
    run_script(
        &witty,
        "cd link*; witty tab create --name named; cd -P .; witty pane info -p named",
    );
}

#[test]
fn keeps_logical_path_for_key() {
    let witty = create_sandbox();
    for key in NEW_PANE_KEYS {
        assert_eq!(open_pane_by_key(&witty, "cd ~/link*/inner", key), "~/link%41 é/inner", "{key}");
    }
}

#[test]
fn restores_logical_path_in_each_shell() {
    require_programs!("zsh", "fish");
    for shell in ["bash", "zsh", "fish"] {
        let witty = create_sandbox().with_env("SHELL", find_program(shell).unwrap());
        witty.write_file(".zshrc", "PROMPT='at %1d: '");
        witty.write_file(".bashrc", r"PS1='at \W: '");
        witty.write_file(
            ".config/fish/config.fish",
            "function fish_prompt; echo at (basename $PWD):; end",
        );
        let pane = witty.ok(&["tab", "create"]);
        witty.wait(&pane, "^at ");
        witty.send_keys(&pane, "cd link*{Enter}");
        witty.wait(&pane, "^at link");
        witty.ok(&["server", "stop", "--force"]);
        let witty = witty.with_env("SHELL", "/bin/bash");
        assert_eq!(query_shell(&witty, &pane, "basename \"$PWD\""), "link%41 é", "{shell}");
    }
}

#[test]
fn ignores_osc_7_for_unrelated_directory() {
    let witty = create_sandbox().with_env("SHELL", "/bin/sh");
    let setup = r"cd ~/real; printf '\033]7;file:///etc\a'";
    assert_eq!(open_pane_by_key(&witty, setup, "c"), "~/real");
}
