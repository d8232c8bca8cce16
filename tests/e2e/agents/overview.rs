//! Agents that need attention, as shown by the tables, the tab bar and `agent next`.

use std::fs;

use rustix::process::Signal;
use witty_testing::Sandbox;

use super::mock_agent::MockAgent;
use super::resume_support::kill_server;
use crate::support::{
    assert_contains, attach_in_outer_pane, send_signal, wait_until, wait_until_saved,
    write_executable,
};

/// An OSC 7501 error report with the message `quota exceeded`.
const FAILURE_REPORT: &str = "7501;state=error:msg=cXVvdGEgZXhjZWVkZWQ=";

/// Starts a turn, ends it with the OSC `payload`, and waits until `agent` has `expected_state`.
fn end_turn(agent: &MockAgent, payload: &str, expected_state: &str) {
    agent.send_osc("7501;state=working");
    agent.wait_for_state("working");
    agent.send_osc(payload);
    agent.wait_for_state(expected_state);
}

/// Returns the field under `heading` in each row of `table`.
fn read_column<'a>(table: &'a str, heading: &str) -> Vec<&'a str> {
    let mut rows = table.lines().skip_while(|row| !row.contains("PANE"));
    let index = rows.next().unwrap().split_whitespace().position(|field| field == heading).unwrap();
    let rows = rows.take_while(|row| !row.starts_with("TOTAL"));
    rows.map(|row| row.split_whitespace().nth(index).unwrap()).collect()
}

fn run_in_terminal(witty: &Sandbox, size: &str, command: &str) -> String {
    witty.ok(&["tab", "create", "--size", size, "--cmd", &format!("{command}; exec cat")])
}

#[test]
fn sorts_failed_agent_first_until_it_is_seen() {
    let witty = Sandbox::new();
    let outer_sandbox = Sandbox::new();
    witty.create_shell_tab();
    let [working_agent, failed_agent] = ["bot", "bot"].map(|name| MockAgent::new(&witty, name));
    working_agent.send_osc("7501;state=working");
    end_turn(&failed_agent, FAILURE_REPORT, "idle");
    for command in [&["list", "agents"][..], &["dashboard", "--once"]] {
        let table = witty.ok(command);
        assert_eq!(read_column(&table, "STATE"), ["failed", "working"], "{table}");
        assert_contains(&table, "quota exceeded");
    }
    assert_eq!(witty.run_json(&["list", "agents"])[1]["state"], "idle");

    outer_sandbox.wait(&attach_in_outer_pane(&outer_sandbox, &witty, "100x30", "attach"), "✗");
    assert_eq!(witty.ok(&["agent", "next"]), failed_agent.pane);
    failed_agent.watch_records().wait_for_value(|record| record["unseen"] == false);
    for command in [&["list", "agents"][..], &["dashboard", "--once"]] {
        assert_eq!(read_column(&witty.ok(command), "STATE"), ["working", "failed"]);
    }
    assert_contains(&witty.error(&["agent", "next"]), "no agent needs input");
}

#[test]
fn lists_crashed_agent_as_failed() {
    let witty = Sandbox::new();
    let [working_agent, crashed_agent] = ["bot", "bot"].map(|name| MockAgent::new(&witty, name));
    for agent in [&working_agent, &crashed_agent] {
        agent.send_osc("7501;state=working");
    }
    let dashboard = run_in_terminal(&witty, "100x30", "witty dashboard");
    witty.wait(&dashboard, "2 working");
    send_signal(crashed_agent.get_record()["pid"].as_u64().unwrap() as u32, Signal::KILL);
    witty.wait(&dashboard, "1 failed");
    witty.wait(&dashboard, &format!("✗ .* {} +bot .*failed", crashed_agent.pane));
    assert_eq!(read_column(&witty.ok(&["list", "agents"]), "STATE"), ["failed", "working"]);
}

#[test]
fn shows_name_kind_and_message_at_100_columns() {
    let witty = Sandbox::new();
    witty.ok(&["session", "create", "a-long-session-name"]);
    let script = format!(
        r"printf '\e]7337;agent-status;opencode;idle\a'
        printf '\e]7337;agent-usage;opencode;in=1200000;out=80000;cost=12.5;ctx=182000;ctxmax=1000000;model=claude-sonnet-5-6-20261201\a'
        printf '\e]7501;state=working\a\e]{FAILURE_REPORT}\a'; cat"
    );
    let name = "fix-login-redirect";
    witty.run(&["agent", "start", "bash", "--name", name, "--", "-c", &script]);
    witty
        .spawn_json_stream(&["watch", "agents", "--all"])
        .wait_for_value(|record| record["outcome"] == "failed");
    for command in ["list agents --all", "watch agents --all", "dashboard", "dashboard --once"] {
        let pane = run_in_terminal(&witty, "100x30", &format!("witty {command}"));
        witty.wait(&pane, "failed .*quota exceeded");
        let screen = witty.get_screen_text(&pane);
        let row = screen.lines().find(|row| row.contains("quota exceeded")).unwrap();
        assert!(row.contains("opencode") && row.contains(&name[..15]), "{command}:\n{screen}");
    }
}

#[test]
fn previews_text_above_blank_rows_and_in_history() {
    let witty = Sandbox::new();
    let agent = MockAgent::new(&witty, "bot");
    agent.send_osc("7501;state=idle");
    let dashboard = run_in_terminal(&witty, "100x16", "witty dashboard");
    agent.write_output("\x1b[H\x1b[2Jtop of the screen\x1b[29H────────\x1b[30Hinput box");
    witty.wait(&dashboard, "│ top of the screen");
    witty.wait(&dashboard, "│ input box");
    agent.write_output(format!("\x1b[H\x1b[2Jabove the rules{}", "\r\n────────".repeat(25)));
    witty.wait(&dashboard, "│ above the rules");
    agent.write_output(format!("\x1b[H\x1b[2Jin the history{}", "\r\n".repeat(35)));
    witty.wait(&dashboard, "│ in the history");
}

#[test]
fn draws_badge_between_tab_number_and_title() {
    let witty = Sandbox::new();
    let outer_sandbox = Sandbox::new();
    let agents = ["refactor", "perf"].map(|title| {
        let agent = MockAgent::new(&witty, "bot");
        agent.send_osc(&format!("2;{title}"));
        agent
    });
    agents[0].send_osc("7501;state=blocked");
    outer_sandbox.wait(
        &attach_in_outer_pane(&outer_sandbox, &witty, "100x30", "attach"),
        "^ 1 ◆ refactor  2 perf ",
    );
}

#[test]
fn focuses_longest_waiting_agent_in_any_session() {
    let witty = Sandbox::new();
    let outer_sandbox = Sandbox::new();
    let shell = witty.create_shell_tab();
    let [working_agent, newer_agent] = ["bot", "bot"].map(|name| MockAgent::new(&witty, name));
    witty.ok(&["session", "create", "other"]);
    let older_agent = MockAgent::new(&witty, "bot");
    working_agent.send_osc("7501;state=working");
    for (agent, text) in [(&older_agent, "older dialog"), (&newer_agent, "newer dialog")] {
        agent.write_output(text);
        end_turn(agent, "7501;state=blocked", "input");
    }
    assert_ne!(older_agent.get_record()["session"], newer_agent.get_record()["session"]);

    witty.ok(&["pane", "focus", "-p", &shell]);
    let viewer = attach_in_outer_pane(&outer_sandbox, &witty, "100x30", "attach");
    outer_sandbox.wait(&viewer, r"^\$");
    let [ctrl_shift_j, prefix_j] = [r"\x1b[106;6u", r"{Ctrl-\}J"];
    for (keys, expected) in [(ctrl_shift_j, "older"), (prefix_j, "newer"), (prefix_j, "older")] {
        outer_sandbox.send_keys(&viewer, keys);
        outer_sandbox.wait(&viewer, &format!("^{expected} dialog"));
    }
}

/// A mock Claude Code. Logs a resumed conversation id, or else starts `$ID` in the state `$STATE`.
const CLAUDE_SCRIPT: &str = r#"#!/bin/bash
[ "$1" = --resume ] && ID=$2 && echo "$ID" >>~/resumed
printf '{"hook_event_name": "SessionStart", "session_id": "%s"}' "$ID" | witty agent-claude
printf '\e]7501;state=idle\a\e]7501;state=%s\a' "${STATE:-idle}"
read -r
"#;

#[test]
fn resumes_every_conversation_from_dashboard_after_server_crash() {
    let witty = Sandbox::new();
    write_executable(&witty, "bin/claude", CLAUDE_SCRIPT);
    witty.write_file(".bashrc", "PS1='$ '; unset PROMPT_COMMAND HISTFILE; PATH=~/bin:$PATH\n");
    let panes = [("first", "idle"), ("second", "working")].map(|(id, state)| {
        let pane = witty.create_shell_tab();
        let mut watch = witty.spawn_json_stream(&["watch", "agents"]);
        witty.send_keys(&pane, &format!("ID={id} STATE={state} claude{{Enter}}"));
        watch.wait_for_value(|record| record["conversation"] == id && record["state"] == state);
        wait_until_saved(&witty, &format!(r#"\"id\":\"{id}\""#));
        pane
    });
    assert_eq!(witty.ok(&["--json", "list", "agents", "--resumable"]), "[]");
    kill_server(&witty, Signal::KILL);

    let dashboard = run_in_terminal(&witty, "100x30", "witty dashboard");
    witty.wait(&dashboard, "R resumes all: 2 conversations can be resumed, 1 mid-turn");
    witty.wait(&dashboard, &format!("↻ .* {} +claude .*mid-turn", panes[1]));
    let table = witty.ok(&["list", "agents", "--resumable"]);
    assert_eq!(read_column(&table, "PANE"), panes);
    assert_eq!(read_column(&table, "STATE"), ["stopped", "mid-turn"]);
    let snapshot = witty.run_json(&["dashboard"]);
    assert_eq!(snapshot["agents"].as_array().unwrap().len(), 0);
    assert_eq!(snapshot["resumable"][0]["conversation"], "second");

    witty.send_keys(&dashboard, "R");
    witty.wait(&dashboard, "^ 2 agents · 0 working · 0 need input");
    let resumed_ids = fs::read_to_string(witty.get_path("resumed")).unwrap();
    assert!(matches!(&*resumed_ids, "first\nsecond\n" | "second\nfirst\n"), "{resumed_ids}");
    wait_until("the resume hint is removed", || {
        (!witty.get_screen_text(&dashboard).to_lowercase().contains("resumes all")).then_some(())
    });
}
