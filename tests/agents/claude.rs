//! Tests of the real Claude Code against a mock model.

use serde_json::json;

use crate::launchers::run_behind_launchers;
use crate::sandbox::{Agent, Release, create_sandbox, create_sandbox_for};
use crate::scenarios::{AgentScenario, check_100_prompts};

fn create_scenario(release: Release) -> AgentScenario {
    AgentScenario {
        kind: "claude",
        release,
        reply_suffixes: ["hello", "five"],
        // The expected cost is the one in Claude Code's own status line.
        expected_tokens: json!({
            "input": 1000, "output": 50, "cache_read": 300, "cache_write": 200, "reasoning": 0,
            "cost_usd": 0.00606, "cost_is_estimate": true,
        }),
        expected_usage: json!({
            "input_tokens": 2000, "output_tokens": 100, "context_used": 1550,
            "context_max": 1_000_000, "cost_usd": 0.01212, "model": "claude-opus-5-6",
        }),
        has_transcript: true,
        marker_file: "mock-file",
        approve_keys: &["{Enter}"],
        denial: ("{Escape}", "interrupted"),
        interrupt_keys: "{Escape}",
        subagent: Some(("SPAWN", false, 4000)),
        exit_command: "/exit",
    }
}

#[test]
#[ignore = "run with `make test-agents`"]
fn completes_scenario() {
    create_scenario(Release::Latest).run_checks();
}

#[test]
#[ignore = "run with `make test-agents`"]
fn completes_scenario_on_legacy_release() {
    let mut scenario = create_scenario(Release::Legacy);
    scenario.expected_tokens = json!({
        "input": 1000, "output": 50, "cache_read": 300, "cache_write": 200,
        "cost_usd": 0.00765, "cost_is_estimate": true,
    });
    scenario.expected_usage = json!({
        "input_tokens": 2000, "output_tokens": 100, "context_used": 1550,
        "cost_usd": 0.0153, "model": "claude-opus-4-8",
    });
    scenario.run_checks();
}

#[test]
#[ignore = "run with `make test-agents`"]
fn diagnoses_missing_hooks_on_legacy_release() {
    let witty = create_sandbox_for(Release::Legacy);
    let agent = Agent::start(&witty, "claude");
    assert_eq!(agent.run_command("send", &["--wait", "SLOW 1"]).0, 0);
    let doctor = witty.run(&["agent", "doctor", "claude"]);
    assert!(
        doctor.exit_code == 1 && doctor.stderr.contains("witty agent install claude"),
        "{doctor:?}"
    );
}

#[test]
#[ignore = "run with `make test-agents`"]
fn reads_transcript_after_install_when_settings_override_plugin_directories() {
    let witty = create_sandbox();
    witty.write_file(
        ".claude/settings.json",
        r#"{"env": {"CLAUDE_CODE_PLUGIN_DIRS": "/nonexistent"}}"#,
    );
    assert!(
        witty.run(&["agent", "doctor", "claude"]).stderr.contains("sets CLAUDE_CODE_PLUGIN_DIRS")
    );
    witty.ok(&["agent", "install", "claude"]);
    assert_eq!(Agent::start(&witty, "claude").run_turn("hello", "done")["tokens"]["input"], 1000);
    assert!(!witty.ok(&["agent", "doctor", "claude"]).contains("unverified"));
}

#[test]
#[ignore = "run with `make test-agents`"]
fn ends_turn_while_background_shell_runs() {
    let witty = create_sandbox();
    witty.write_file(
        ".claude/settings.json",
        r#"{"permissions": {"defaultMode": "default", "allow": ["Bash"]}}"#,
    );
    let agent = Agent::start(&witty, "claude");
    let call = json!({ "command": "sleep 600", "run_in_background": true });
    assert_eq!(agent.run_turn(&format!("CALL Bash {call}"), "done")["output"], "Tool finished.");
    assert_eq!(agent.run_turn("hello", "done")["output"], "Mock reply to: hello");
}

#[test]
#[ignore = "run with `make test-agents`"]
fn reads_own_configuration_directory_behind_launchers() {
    run_behind_launchers("claude", "CLAUDE_CONFIG_DIR", &[".claude.json", ".claude/settings.json"]);
}

#[test]
#[ignore = "run with `make test-agents`"]
fn submits_each_of_100_prompts_once() {
    check_100_prompts("claude");
}

#[test]
#[ignore = "run with `make test-agents`"]
fn ignores_hooks_of_nested_agent() {
    let witty = create_sandbox();
    witty.write_file(
        ".claude/settings.json",
        r#"{"permissions": {"defaultMode": "default", "allow": ["Bash"]}}"#,
    );
    let agent = Agent::start(&witty, "claude");
    agent.run_turn("hello", "done");
    let record_before = agent.get_record();
    let mut watch = agent.watch_records();
    agent.run_turn("RUN claude -p nested > nested.txt </dev/null; sleep 1", "done");
    assert_eq!(
        std::fs::read_to_string(witty.get_path("project/nested.txt")).unwrap(),
        "Mock reply to: nested\n"
    );
    agent.run_turn("again", "done");
    let mut states = vec![json!("idle")];
    watch.wait_for_value(|record| {
        assert_eq!(record["conversation"], record_before["conversation"]);
        states.push(record["state"].clone());
        record["state"] == "idle" && record["usage"]["input_tokens"] == 4000
    });
    states.dedup();
    assert_eq!(states, ["idle", "working", "idle", "working", "idle"]);
}

#[test]
#[ignore = "run with `make test-agents`"]
fn resumes_conversation_after_clear_and_server_stop() {
    let witty = create_sandbox();
    let agent = Agent::start(&witty, "claude");
    agent.run_turn("first", "done");
    let first_conversation = agent.get_record()["conversation"].take();
    let mut watch = agent.watch_records();
    agent.run_command("send", &["--raw", "/clear"]);
    watch.wait_for_value(|record| {
        record["conversation"] != first_conversation && record["state"] == "idle"
    });
    let reply = agent.run_turn("second", "done")["output"].take();
    let second_conversation = agent.get_record()["conversation"].take();

    witty.ok(&["server", "stop", "--force"]);
    witty.wait(
        &agent.pane,
        &format!(r"^\$ claude --resume {}", second_conversation.as_str().unwrap()),
    );
    assert_eq!(agent.run_command("resume", &[]).1["outcome"], "done");
    assert_eq!(agent.run_command("read", &[]).1["message"], reply);
    agent.run_turn("third", "done");
    assert_eq!(agent.get_record()["conversation"], second_conversation);
}

#[test]
#[ignore = "run with `make test-agents`"]
fn creates_teammate_panes_through_tmux_shim() {
    let witty = create_sandbox().with_env("CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS", "1");
    witty.write_config("[plugins.tmux]\nshim = true");
    let pane = witty.ok(&[
        "agent",
        "start",
        "claude",
        "--cwd",
        "project",
        "--",
        "--teammate-mode",
        "tmux",
    ]);
    witty.ok(&["pane", "resize", "-p", &pane, "--size", "200x50"]);
    let leader = Agent { witty: &witty, pane };
    let call = json!({ "description": "Greet", "prompt": "hello", "name": "mate", "subagent_type": "general-purpose" });
    leader.run_command("send", &[&format!("CALL Agent {call}")]);
    witty.wait(&leader.pane, "Tool finished");
    witty.wait(&witty.run_json(&["list", "panes"])[1]["id"].to_string(), "Mock reply to");
}

#[test]
#[ignore = "run with `make test-agents`"]
fn stops_at_trust_dialog_in_untrusted_directory() {
    let witty = create_sandbox();
    witty.write_file("elsewhere/README", "");
    let output = witty.run(&["agent", "start", "claude", "--cwd", "elsewhere"]);
    assert_eq!(output.exit_code, 2, "{output:?}");
    assert!(witty.get_screen_text(output.stdout.trim()).contains("Trust this folder?"));
}

#[test]
#[ignore = "run with `make test-agents`"]
fn detects_state_from_hooks_and_screen_without_osc_7501() {
    let witty = create_sandbox().with_env("CLAUDE_CODE_DISABLE_TERMINAL_TITLE", "1");
    witty.ok(&["agent", "install", "claude"]);
    let agent = Agent::start(&witty, "claude");
    assert_eq!(agent.run_turn("hello", "done")["tokens"]["input"], 1000);
    assert_ne!(agent.get_record()["source"], "osc7501");
    agent.run_turn("TOOL", "needs_input");
    agent.answer_with_keys("{Escape}", "interrupted");
    agent.run_turn("TOOL 1", "needs_input");
    agent.answer_with_keys("{Enter}", "done");
    agent.run_turn("FAIL", "failed");
    assert_eq!(agent.run_turn("SPAWN", "done")["tokens"]["input"], 4000);
}
