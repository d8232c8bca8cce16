//! A shutdown signals the panes' programs and the server, in any order.

use rustix::process::Signal;
use serde_json::Value;
use witty_protocol::Handshake;
use witty_testing::{ChildGuard, Sandbox, find_program};

use crate::release::install_agent;
use crate::support::{
    SOCKET_PATH, assert_contains, connect_to_server, is_running, list_pane_ids, read_saved_state,
    send_signal, wait_for_exit, wait_until, wait_until_saved, write_executable,
};

fn create_sandbox(shell: &str) -> Sandbox {
    let witty = Sandbox::new().with_env("SHELL", find_program(shell).unwrap());
    witty.write_file(".zshrc", "PS1='$ '\n");
    let fish_config = "set fish_greeting; function fish_prompt; printf '$ '; end\n";
    witty.write_file(".config/fish/config.fish", fish_config);
    // This directory stops fish from generating completions from every manual page.
    witty.write_file(".local/share/fish/generated_completions/none", "");
    witty
}

fn get_pane_pid(witty: &Sandbox, pane: &str) -> u32 {
    witty.run_json(&["pane", "info", "-p", pane])["pid"].as_u64().unwrap() as u32
}

fn stop_with_signal(witty: &Sandbox, stop_signal: Signal) {
    let pid = witty.get_server_pid();
    send_signal(pid, stop_signal);
    wait_for_exit(pid);
}

fn wait_for_pane_ids(witty: &Sandbox, expected: &[u64]) {
    wait_until("the panes have closed", || (list_pane_ids(witty) == expected).then_some(()));
}

/// Opens a session and waits until it is saved, along with all earlier changes.
fn wait_for_save(witty: &Sandbox) {
    witty.ok(&["session", "create", ".", "checkpoint"]);
    wait_until_saved(witty, "checkpoint");
}

fn check_restores_after_hang_up(shell: &str, stop_signal: Signal) {
    let witty = create_sandbox(shell);
    witty.write_file("work/deep/file", "");
    witty.ok(&["session", "create", "work", "project"]);
    witty.ok(&["split", "v", "-p", "1"]);
    witty.ok(&["split", "h", "-p", "2", "--ratio", "0.3", "--name", "logs"]);
    witty.ok(&["tab", "create"]);
    witty.ok(&["session", "create", "work", "other"]);
    let panes = ["1", "2", "3", "4", "5"];
    for pane in panes {
        witty.wait(pane, r"^\$ $");
    }
    witty.send_keys("1", "cd deep; echo marker; false{Enter}");
    witty.send_keys("2", "sh -c 'echo running; exec sleep 600'{Enter}");
    witty.wait("1", "^marker");
    witty.wait("2", "^running");
    wait_until_saved(&witty, "work/deep");
    let describe_pane = |pane| {
        let info = witty.run_json(&["pane", "info", "-p", pane]);
        ["session", "tab", "name", "cols", "rows", "cwd"].map(|key| info[key].clone())
    };
    let expected = panes.map(describe_pane);

    for pid in ["2", "4", "1", "5", "3"].map(|pane| get_pane_pid(&witty, pane)) {
        send_signal(pid, Signal::HUP);
    }
    wait_for_pane_ids(&witty, &[]);
    wait_for_save(&witty);
    stop_with_signal(&witty, stop_signal);

    assert_eq!(list_pane_ids(&witty), [1, 2, 3, 4, 5, 6]);
    assert_eq!(panes.map(describe_pane), expected);
    assert_contains(&witty.ok(&["get-text", "-p", "1", "--lines", "100"]), "\nmarker");
    assert_eq!(witty.run_json(&["server", "status"])["problem"], Value::Null);
}

#[test]
fn restores_bash_panes_hung_up_before_the_server() {
    check_restores_after_hang_up("bash", Signal::TERM);
    check_restores_after_hang_up("bash", Signal::KILL);
}

#[test]
fn restores_zsh_panes_hung_up_before_the_server() {
    require_programs!("zsh");
    check_restores_after_hang_up("zsh", Signal::TERM);
}

#[test]
fn restores_fish_panes_hung_up_before_the_server() {
    require_programs!("fish");
    check_restores_after_hang_up("fish", Signal::TERM);
}

#[test]
fn restores_a_fish_pane_whose_last_command_only_mentions_exit() {
    require_programs!("fish");
    let witty = create_sandbox("fish");
    let pane = witty.create_shell_tab();
    witty.send_keys(&pane, "echo exit code is $status{Enter}");
    witty.wait(&pane, "^exit code is 0");
    send_signal(get_pane_pid(&witty, &pane), Signal::HUP);
    wait_for_pane_ids(&witty, &[]);
    stop_with_signal(&witty, Signal::TERM);
    assert_eq!(list_pane_ids(&witty), [1]);
}

#[test]
fn restores_an_interactive_program_that_exits_successfully_on_sigterm() {
    let witty = Sandbox::new();
    let script = "trap 'exit 0' TERM; stty -icanon; echo ready; while :; do sleep 0.05; done";
    let editor = write_executable(&witty, "editor", &format!("#!/bin/sh\n{script}\n"));
    witty.ok(&["tab", "create", "--", &editor]);
    wait_until_saved(&witty, "ready");
    send_signal(get_pane_pid(&witty, "1"), Signal::TERM);
    wait_for_pane_ids(&witty, &[]);
    stop_with_signal(&witty, Signal::TERM);
    assert_eq!(list_pane_ids(&witty), [1]);
}

#[test]
fn restores_a_killed_pane_whose_tab_and_name_were_reused() {
    let witty = Sandbox::new();
    witty.create_shell_tab();
    witty.ok(&["split", "v", "-p", "1", "--name", "logs"]);
    send_signal(get_pane_pid(&witty, "2"), Signal::KILL);
    wait_for_pane_ids(&witty, &[1]);
    witty.ok(&["split", "h", "-p", "1", "--name", "logs"]);
    stop_with_signal(&witty, Signal::TERM);
    assert_eq!(list_pane_ids(&witty), [1, 2, 3]);
    let [first_info, killed_info, last_info] =
        ["1", "2", "3"].map(|id| witty.run_json(&["pane", "info", "-p", id]));
    assert!(first_info["tab"] == last_info["tab"] && first_info["tab"] != killed_info["tab"]);
    assert!(killed_info["name"].is_null() && last_info["name"] == "logs");
}

#[test]
fn offers_to_resume_an_agent_that_was_hung_up_with_its_shell() {
    let witty = Sandbox::new();
    witty.ok(&["plugin", "list"]);
    let pane = witty.create_shell_tab();
    let mut agent = witty.spawn_json_stream(&["watch", "agents"]);
    witty.send_keys(&pane, &format!("{}{{Enter}}", install_agent(&witty)));
    witty.wait(&pane, "reported SessionStart");
    witty.send_keys(&pane, "PreToolUse{Enter}");
    agent.wait_for_value(|agent| agent["state"] == "working");
    witty.send_keys(&pane, "Stop{Enter}");
    wait_until_saved(&witty, "conversation-1");
    send_signal(get_pane_pid(&witty, &pane), Signal::HUP);
    wait_for_pane_ids(&witty, &[]);
    stop_with_signal(&witty, Signal::TERM);
    witty.wait(&pane, "claude --resume conversation-1");
}

#[test]
fn does_not_restore_panes_that_were_exited_or_closed() {
    require_programs!("zsh", "fish");
    for shell in ["bash", "zsh", "fish"] {
        let witty = create_sandbox(shell);
        let panes = [(); 4].map(|()| witty.create_shell_tab());
        witty.ok(&["run", "--wait", "true"]);
        wait_for_save(&witty);
        witty.send_keys(&panes[0], "false; exit{Enter}");
        witty.send_keys(&panes[1], "{Ctrl-d}");
        witty.send_keys(&panes[2], "exit 129{Enter}");
        witty.ok(&["pane", "close", "-p", &panes[3]]);
        wait_for_pane_ids(&witty, &[6]);
        stop_with_signal(&witty, Signal::TERM);
        assert_eq!(list_pane_ids(&witty), [6], "{shell}");
    }
}

#[test]
fn saves_first_on_each_stop_signal() {
    for stop_signal in [Signal::TERM, Signal::HUP, Signal::INT] {
        let witty = Sandbox::new();
        let pane = witty.tab("trap '' HUP; read -r line; echo \"got $line\"; exec sleep 600");
        let pid = get_pane_pid(&witty, &pane);
        // The next periodic save is one second after the save that `wait_for_save` observes.
        wait_for_save(&witty);
        witty.send_keys(&pane, "unsaved{Enter}");
        witty.wait(&pane, "got unsaved");
        stop_with_signal(&witty, stop_signal);
        assert_contains(&read_saved_state(&witty), "got unsaved");
        assert!(!is_running(pid), "{stop_signal:?} left the pane's program running");
    }
}

#[test]
fn ignores_sighup_under_nohup() {
    let witty = Sandbox::new();
    let mut nohup = witty.prepare_program("nohup");
    let server =
        ChildGuard(nohup.arg(witty_testing::find_witty()).args(["server", "run"]).spawn().unwrap());
    wait_until("the server responds", || {
        (witty.run(&["server", "status"]).exit_code == 0).then_some(())
    });
    send_signal(server.0.id(), Signal::HUP);
    witty.create_shell_tab();
    assert_eq!(witty.get_server_pid(), server.0.id());
}

/// A script that sends SIGTERM to the server in mode `$SIGNAL_MODE`, then executes the successor.
const SIGNALLING_SUCCESSOR: &str = r#"#!/usr/bin/env python3
import os, signal, sys
if sys.argv[1] == os.environ["SIGNAL_MODE"]:
    os.kill(os.getppid() if sys.argv[1] == "__rehearse" else os.getpid(), signal.SIGTERM)
os.execv(os.environ["HOST_EXECUTABLE"], ["witty-host", *sys.argv[1:]])
"#;

#[test]
fn stops_cleanly_on_sigterm_during_a_restart() {
    require_programs!("python3");
    for mode in ["__rehearse", "__take_over"] {
        let host_executable = witty_testing::find_witty().with_file_name("witty-host");
        let witty = Sandbox::new()
            .with_env("HOST_EXECUTABLE", host_executable)
            .with_env("SIGNAL_MODE", mode);
        let pane = witty.tab("trap '' HUP; echo ready; exec sleep 600");
        witty.wait(&pane, "ready");
        let program_pid = get_pane_pid(&witty, &pane);
        let server_pid = witty.get_server_pid();
        let successor = write_executable(&witty, "successor", SIGNALLING_SUCCESSOR);
        let stream = connect_to_server(&witty);
        witty_protocol::write_message(&stream, &Handshake::Restart(successor.into())).unwrap();
        wait_for_exit(server_pid);
        assert!(!is_running(program_pid) && !witty.get_path(SOCKET_PATH).exists(), "{mode}");
        assert_contains(&witty.get_screen_text(&pane), "ready");
    }
}
