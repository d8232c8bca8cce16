//! State detection from an agent's hooks.

use std::fs;

use witty_testing::Sandbox;

use super::mock_agent::{MockAgent, get_recordings_directory};
use crate::support::{assert_contains, write_executable};

pub fn read_recorded_hooks(name: &str) -> Vec<String> {
    let file = get_recordings_directory().join(format!("agents/claude/hooks/{name}.jsonl"));
    fs::read_to_string(file).unwrap().lines().map(String::from).collect()
}

/// Runs each hook of the recording `name`, and returns the states after them, joined by spaces.
fn replay_hooks(agent: &MockAgent, name: &str) -> String {
    let states = read_recorded_hooks(name).into_iter().map(|hook| {
        agent.run_hook(&hook);
        agent.get_record()["state"].as_str().unwrap().to_owned()
    });
    states.collect::<Vec<_>>().join(" ")
}

#[test]
fn derives_states_from_recorded_hooks() {
    let witty = Sandbox::new();
    let agent = MockAgent::new(&witty, "claude");
    assert_eq!(replay_hooks(&agent, "approve"), "working working input input working working idle");
    assert_eq!(replay_hooks(&agent, "idle-60s"), "idle");
    // The first `Stop` hook arrives while the subagent is still running.
    assert_eq!(replay_hooks(&agent, "subagent"), "working ".repeat(8) + "idle");
    assert_eq!(replay_hooks(&agent, "api-failure"), "working idle");
    assert_eq!(agent.get_record()["outcome"], "failed");
    let previous_id = agent.get_record()["conversation"].take();
    replay_hooks(&agent, "clear");
    assert_ne!(
        agent.watch_records().wait_for_value(|record| record["conversation"] != previous_id)["conversation"],
        ""
    );
}

#[test]
fn ignores_hooks_from_nested_agent_and_external_process() {
    let witty = Sandbox::new();
    let agent = MockAgent::new(&witty, "claude");
    agent.run_hook(&read_recorded_hooks("approve")[0]);
    let record_before =
        agent.watch_records().wait_for_value(|record| record["conversation"].is_string());
    let nested_program = write_executable(&witty, "nested/claude", "#!/bin/bash\neval \"$1\"; :\n");
    for hook in read_recorded_hooks("headless") {
        let command = witty.write_file("command", agent.build_hook_command(&hook));
        agent.run_script(&format!("{nested_program} '. {}'", command.display()));
        assert_eq!(witty.run_with_input(&["agent-claude"], hook.as_bytes()).exit_code, 0);
    }
    let record_after = agent.get_record();
    assert_eq!(
        (&record_after["state"], &record_after["conversation"]),
        (&"working".into(), &record_before["conversation"])
    );
}

#[test]
fn rejects_external_transcript_and_tolerates_malformed_hook() {
    let witty = Sandbox::new();
    let agent = MockAgent::new(&witty, "claude");
    witty.write_file("private.jsonl", "{}\n");
    agent.run_hook(
        r#"{"hook_event_name": "Stop", "transcript_path": "/home/user/.claude/../private.jsonl"}"#,
    );
    assert_contains(
        &witty.error(&["agent", "read", "-p", &agent.pane]),
        "outside the agent's own directories",
    );
    assert_contains(
        &witty.run(&["agent", "doctor", "claude"]).stdout,
        "outside the agent's own directories",
    );
    agent.run_script(r#"echo not json | witty agent-claude; echo "gave $?""#);
    assert_eq!(witty.wait(&agent.pane, "gave"), "gave 0");
    assert_contains(&witty.ok(&["plugin", "logs", "agent-claude"]), "cannot handle hook payload");
}

#[test]
fn sets_adapter_variables_in_panes() {
    let witty = Sandbox::new()
        .with_env("CLAUDE_CODE_PLUGIN_DIRS", "/mine")
        .with_env("CODEX_EXEC_SERVER_URL", "ws://mine");
    let inner_command =
        r#"witty run --wait 'echo $CODEX_EXEC_SERVER_URL $CLAUDE_CODE_PLUGIN_DIRS'"#;
    let plugin_directory = witty.get_path(".local/state/witty/files/agent-claude");
    assert_eq!(
        witty.ok(&["run", "--wait", inner_command]),
        format!("ws://mine /mine:{}", plugin_directory.display())
    );
    assert_contains(
        &fs::read_to_string(plugin_directory.join("hooks/hooks.json")).unwrap(),
        "agent-claude",
    );
}

#[test]
fn resolves_no_pane_for_command_from_shared_daemon() {
    let witty = Sandbox::new();
    let build_command = |argument| {
        format!("setsid -w sh -c 'witty pane info -p self --json 2>&1; :' {argument}; :")
    };
    assert_contains(&witty.ok(&["run", "--wait", &build_command("tool")]), r#""id":1"#);
    assert_contains(
        &witty.ok(&["run", "--wait", &build_command("--managed-daemon")]),
        "cannot determine the caller's pane",
    );
}
