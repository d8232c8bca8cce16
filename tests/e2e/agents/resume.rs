//! Resuming an agent's conversation after the server or the plugins restart.

use std::fs;

use rustix::process::Signal;
use serde_json::json;
use witty_testing::Sandbox;

use super::mock_agent::MockAgent;
use super::resume_support::{get_stored_conversation, kill_server};
use crate::support::{
    assert_contains, read_saved_state, wait_until, wait_until_saved, write_executable,
};

/// A mock Claude Code that logs its arguments. Each input line starts a conversation with that id.
const CLAUDE_SCRIPT: &str = r#"#!/bin/bash
echo "$#:$2" >>~/runs
report() { printf '{"hook_event_name": "SessionStart", "session_id": "%s"}' "$1" | witty agent-claude; }
report "${2:-first}"
[ -e ~/broken ] && echo 'No conversation found' && exit 1
printf '\e]7501;state=idle\a'
while read -r id && [ "$id" != quit ]; do report "$id"; done
"#;

/// Returns a sandbox in which a shell in pane 1 runs an agent whose conversation is `id`.
fn create_sandbox_with_conversation(id: &str) -> Sandbox {
    let witty = Sandbox::new();
    write_executable(&witty, "bin/claude", CLAUDE_SCRIPT);
    witty.write_file(".bashrc", "PS1='$ '; unset PROMPT_COMMAND HISTFILE; PATH=~/bin:$PATH\n");
    let pane = witty.create_shell_tab();
    let mut watch = witty.spawn_json_stream(&["watch", "agents"]);
    witty.send_keys(&pane, "claude{Enter}");
    watch.wait_for_value(|record| record["conversation"] == "first" && record["state"] == "idle");
    witty.send_keys(&pane, &format!("{id}{{Enter}}"));
    watch.wait_for_value(|record| record["conversation"] == id);
    witty
}

fn read_runs(witty: &Sandbox) -> String {
    fs::read_to_string(witty.get_path("runs")).unwrap()
}

/// Waits until `line` is the last line of pane 1. The restored scrollback may contain it too.
fn wait_for_last_line(witty: &Sandbox, line: &str) {
    wait_until(line, || (witty.get_screen_text("1").lines().last() == Some(line)).then_some(()));
}

fn stop_server(witty: &Sandbox) {
    witty.ok(&["server", "stop", "--force"]);
}

/// Waits for as long as the plugin would need to type a resume command in pane 1.
fn wait_for_idle_shell(witty: &Sandbox) {
    witty.ok(&["agent", "doctor", "claude"]);
    witty.ok(&["send-keys", "-p", "1", "", "--wait-stable=1000"]);
}

#[test]
fn types_latest_conversation_and_keeps_it_after_failed_resume() {
    let witty = create_sandbox_with_conversation("second");
    stop_server(&witty);
    wait_for_last_line(&witty, "$ claude --resume second");
    assert_eq!(read_runs(&witty), "0:\n");

    let failure_marker = witty.write_file("broken", "");
    assert_eq!(witty.run(&["agent", "resume", "-p", "1"]).exit_code, 4);
    wait_for_last_line(&witty, "$");
    stop_server(&witty);
    assert_contains(&read_saved_state(&witty), r#"\"id\":\"second\""#);

    fs::remove_file(failure_marker).unwrap();
    wait_for_last_line(&witty, "$ claude --resume second");
    witty.send_keys("1", "{Enter}");
    witty
        .spawn_json_stream(&["watch", "agents"])
        .wait_for_value(|record| record["conversation"] == "second");
    assert_eq!(read_runs(&witty), "0:\n2:second\n2:second\n");
}

fn assert_resumes_after_signal(signal: Signal) {
    let witty = create_sandbox_with_conversation("second");
    wait_until_saved(&witty, r#"\"id\":\"second\""#);
    kill_server(&witty, signal);
    assert_eq!(witty.run_json(&["agent", "resume", "-p", "1"])["outcome"], "done");
    assert_eq!(read_runs(&witty), "0:\n2:second\n");
}

#[test]
fn keeps_conversation_after_server_crash() {
    assert_resumes_after_signal(Signal::KILL);
}

#[test]
fn keeps_conversation_after_server_shutdown() {
    assert_resumes_after_signal(Signal::TERM);
}

#[test]
fn removes_conversation_when_agent_exits() {
    let witty = create_sandbox_with_conversation("second");
    assert_contains(&witty.error(&["agent", "resume", "-p", "1"]), "its agent is running");
    witty.send_keys("1", "quit{Enter}");
    wait_until("the stored conversation is removed", || {
        get_stored_conversation(&witty, "1").is_null().then_some(())
    });
    stop_server(&witty);
    assert_contains(&witty.error(&["agent", "resume", "-p", "1"]), "no conversation to resume");
}

#[test]
fn rejects_option_like_id_and_spoofed_kind() {
    let id = "ses_0a-B.1";
    let witty = create_sandbox_with_conversation(id);
    stop_server(&witty);
    witty.ok(&["agent", "resume", "-p", "1"]);
    assert_eq!(read_runs(&witty), format!("0:\n2:{id}\n"));

    witty.send_keys("1", "--yolo{Enter}");
    witty
        .spawn_json_stream(&["watch", "agents"])
        .wait_for_value(|record| record["conversation"] == "--yolo");
    let spoofing_agent = MockAgent::new(&witty, "spoofer");
    spoofing_agent.send_osc("7501;state=idle:app=aider");
    assert_eq!(spoofing_agent.wait_for_state("idle")["agent"], "aider");
    stop_server(&witty);
    for pane in ["1", &spoofing_agent.pane] {
        assert_contains(
            &witty.error(&["agent", "resume", "-p", pane]),
            "no conversation to resume",
        );
    }
}

#[test]
fn does_not_retype_erased_command_after_reload() {
    let witty = create_sandbox_with_conversation("second");
    stop_server(&witty);
    wait_for_last_line(&witty, "$ claude --resume second");
    witty.send_keys("1", "{Ctrl-u}");
    witty.ok(&["plugin", "reload", "agents"]);
    wait_for_idle_shell(&witty);
    witty.send_keys("1", "draft");
    wait_for_last_line(&witty, "$ draft");
    assert_contains(&witty.error(&["agent", "resume", "-p", "1"]), "has unsubmitted input");
}

#[test]
fn types_nothing_at_startup_file_question() {
    let witty = create_sandbox_with_conversation("second");
    stop_server(&witty);
    witty.write_file(".bashrc", "read -n 1 -p 'Update? '; echo \" got $REPLY\"; PS1='$ '\n");
    witty.wait("1", "Update");
    wait_for_idle_shell(&witty);
    witty.send_keys("1", "n");
    assert_eq!(witty.wait("1", "got"), "Update? n got n");
}

#[test]
fn keeps_running_agent_when_plugin_starts_before_adapter() {
    let witty = Sandbox::new();
    let agent = MockAgent::new(&witty, "claude");
    let transcript = witty.write_file(".claude/projects/p/one.jsonl", "");
    let hook = json!({"hook_event_name": "PreToolUse", "session_id": "one", "transcript_path": transcript});
    agent.run_hook(&hook.to_string());
    let record_before = agent
        .watch_records()
        .wait_for_value(|record| record["usage"]["transcript_path"].is_string());
    assert_eq!(record_before["state"], "working");
    for change in [["disable", "agents"], ["disable", "agent-claude"], ["enable", "agents"]] {
        witty.ok(&[&["plugin"], &change[..]].concat());
    }
    witty.ok(&["plugin", "enable", "agent-claude"]);
    let record_after = agent
        .watch_records()
        .wait_for_value(|record| record["usage"]["transcript_path"].is_string());
    assert_eq!(record_after, record_before);
    agent.run_script(r#"read -t 0; echo "waiting input: $?""#);
    assert_eq!(witty.wait(&agent.pane, "waiting input"), "waiting input: 1");
}
