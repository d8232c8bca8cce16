//! A mock Claude Code that logs its directory, environment and arguments.

use std::fs;

use rustix::process::Signal;
use serde_json::Value;
use witty_testing::Sandbox;

use crate::support::{send_signal, wait_until, write_executable};

/// Reports the conversation id `idPANE`, or the id that it resumes. Accepts the input lines `work`,
/// `crash`, `clear` and `exit CODE`.
const CLAUDE_SCRIPT: &str = r#"#!/bin/bash
(IFS='|'; echo "${PWD##*/}|${CLAUDE_CONFIG_DIR-}|$*") >~/"run$WITTY_PANE"
[ "$1" = --resume ] && id=$2
printf '{"hook_event_name": "SessionStart", "session_id": "%s"}' "${id:-id$WITTY_PANE}" | witty agent-claude
printf '\e]7501;state=idle\a'
while read -r word code; do
    case $word in
        work) printf '\e]7501;state=working\a' ;;
        crash) printf '\e]7501;state=working\a'; kill -9 $$ ;;
        clear) printf '\e]7501;state=clear\a'; read -r; exit 0 ;;
        exit) printf '\e]7501;state=clear\a'; exit "$code" ;;
    esac
done
"#;

pub fn create_sandbox() -> Sandbox {
    let witty = Sandbox::new();
    write_executable(&witty, "bin/claude", CLAUDE_SCRIPT);
    witty.write_file(".bashrc", "PS1='$ '; unset PROMPT_COMMAND HISTFILE; PATH=~/bin:$PATH\n");
    witty.write_file("project/README", "");
    // `plugin list` waits until every adapter has started.
    witty.ok(&["plugin", "list"]);
    witty
}

/// Types `command_line` at a new shell, and returns the pane once its agent is idle.
pub fn start_under_shell(witty: &Sandbox, command_line: &str) -> String {
    let pane = witty.create_shell_tab();
    witty.ok(&["send-keys", "-p", &pane, "--literal", command_line]);
    witty.send_keys(&pane, "{Enter}");
    wait_for_state(witty, &pane, "idle");
    pane
}

pub fn wait_for_state(witty: &Sandbox, pane: &str, state: &str) -> Value {
    let mut watch = witty.spawn_json_stream(&["watch", "agents", "-p", pane]);
    watch.wait_for_value(|record| record["state"] == state && record["conversation"].is_string())
}

/// Returns `DIRECTORY|CONFIG_DIRECTORY|ARGUMENTS…` for the last agent that started in `pane`.
pub fn read_last_run(witty: &Sandbox, pane: &str) -> String {
    fs::read_to_string(witty.get_path(&format!("run{pane}"))).unwrap().trim_end().to_owned()
}

pub fn get_stored_conversation(witty: &Sandbox, pane: &str) -> Value {
    witty.run_json(&["pane", "info", "-p", pane])["meta"]["agent-conversation"].take()
}

/// Sends `signal` to the server, and waits until it has exited.
pub fn kill_server(witty: &Sandbox, signal: Signal) {
    send_signal(witty.get_server_pid(), signal);
    wait_until("the server has exited", || {
        witty.run(&["server", "status"]).stderr.contains("no server").then_some(())
    });
}
