//! Tests of the real Codex against a mock model.

use serde_json::json;

use crate::launchers::run_behind_launchers;
use crate::sandbox::{Agent, Release, create_sandbox, create_sandbox_for};
use crate::scenarios::{AgentScenario, check_100_prompts};

fn create_scenario(release: Release) -> AgentScenario {
    AgentScenario {
        kind: "codex",
        release,
        reply_suffixes: ["hello", "five"],
        // No price is known for the mock's model.
        expected_tokens: json!({ "input": 1000, "output": 50, "cache_read": 300, "cache_write": 0, "reasoning": 20 }),
        expected_usage: json!({
            "input_tokens": 2000, "output_tokens": 100, "context_used": 1350,
            "context_max": 258_400, "cost_usd": null, "model": "mock-model",
        }),
        has_transcript: true,
        marker_file: "mock-file",
        approve_keys: &["y"],
        denial: ("{Escape}", "interrupted"),
        interrupt_keys: "{Escape}",
        subagent: Some(("SPAWN", false, 3000)),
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
    scenario.expected_tokens.as_object_mut().unwrap().remove("cache_write");
    // This release ignores Escape while a reply is streaming.
    scenario.interrupt_keys = "{Ctrl-c}";
    scenario.run_checks();
}

#[test]
#[ignore = "run with `make test-agents`"]
fn drops_conversation_id_after_clear() {
    for release in [Release::Latest, Release::Legacy] {
        let witty = create_sandbox_for(release);
        let agent = Agent::start(&witty, "codex");
        agent.run_turn("first", "done");
        let mut watch = agent.watch_records();
        let first_conversation = agent.get_record()["conversation"].as_str().unwrap().to_owned();
        agent.run_command("send", &["--raw", "/clear"]);
        watch
            .wait_for_value(|record| record["conversation"].is_null() && record["state"] == "idle");
        assert!(
            !witty.ok(&["--json", "pane", "info", "-p", &agent.pane]).contains(&first_conversation)
        );
        assert_eq!(agent.run_turn("second", "done")["output"], "Mock reply to: second");
        assert!(
            agent.get_record()["conversation"].as_str().is_some_and(|id| id != first_conversation)
        );
    }
}

#[test]
#[ignore = "run with `make test-agents`"]
fn reports_dialog_command_and_api_error() {
    let witty = create_sandbox();
    let agent = Agent::start(&witty, "codex");
    assert_eq!(agent.run_turn("TOOL", "needs_input")["message"], "touch mock-file");
    agent.answer_with_keys("{Escape}", "interrupted");
    assert!(agent.run_turn("FAIL", "failed")["message"].as_str().unwrap().contains("mock failure"));
}

#[test]
#[ignore = "run with `make test-agents`"]
fn reads_own_configuration_directory_behind_launchers() {
    run_behind_launchers("codex", "CODEX_HOME", &[".codex/config.toml"]);
}

#[test]
#[ignore = "run with `make test-agents`"]
fn submits_each_of_100_prompts_once() {
    check_100_prompts("codex");
}

#[test]
#[ignore = "run with `make test-agents`"]
fn separates_state_usage_and_identity_of_two_panes() {
    let witty = create_sandbox();
    // This instance starts the shared daemon, as a Codex outside witty would.
    let daemon_pane = witty.ok(&[
        "tab",
        "create",
        "--cwd",
        "project",
        "--env",
        "CODEX_EXEC_SERVER_URL",
        "--",
        "codex",
    ]);
    witty.ok(&["agent", "await", "-p", &daemon_pane]);
    let [agent_a, agent_b] = [(); 2].map(|()| Agent::start(&witty, "codex"));

    assert_eq!(agent_a.run_command("send", &["SLOW 4"]).0, 0);
    assert_eq!(agent_b.run_turn("from b", "done")["output"], "Mock reply to: from b");
    assert_eq!(
        [&agent_a.get_record()["state"], &agent_b.get_record()["state"]],
        ["working", "idle"]
    );
    agent_b.run_turn("more from b", "done");
    assert_eq!(agent_a.run_command("await", &[]).0, 0);
    assert!(
        agent_a.run_command("read", &[]).1["message"].as_str().unwrap().starts_with("Slow reply.")
    );
    assert_eq!(
        [&agent_a, &agent_b].map(|agent| agent.get_record()["usage"]["input_tokens"].take()),
        [1000, 2000]
    );

    let daemon_agent = Agent { witty: &witty, pane: daemon_pane };
    for agent in [&agent_a, &agent_b, &daemon_agent] {
        agent.run_turn("RUN $WITTY_BIN pane info -p self --json > who 2>&1", "needs_input");
        agent.answer_with_keys("y", "done");
        let pane_info = std::fs::read_to_string(witty.get_path("project/who")).unwrap();
        let expected = if agent.pane == daemon_agent.pane {
            "cannot determine the caller's pane".into()
        } else {
            format!("\"id\":{},", agent.pane)
        };
        assert!(pane_info.contains(&expected), "{pane_info}");
    }

    let conversation_before = agent_b.get_record()["conversation"].take();
    agent_b.run_command("send", &["--raw", "/clear"]);
    assert_eq!(agent_b.run_turn("afresh", "done")["output"], "Mock reply to: afresh");
    assert_ne!(agent_b.get_record()["conversation"], conversation_before);
    assert_eq!(agent_b.get_record()["usage"]["input_tokens"], 1000);
}

#[test]
#[ignore = "run with `make test-agents`"]
fn requires_user_approval_of_hooks() {
    let witty = create_sandbox();
    witty.ok(&["agent", "install", "codex"]);
    let output = witty.run(&["agent", "start", "codex", "--cwd", "project"]);
    assert_eq!(output.exit_code, 2, "{output:?}");
    assert!(witty.run(&["agent", "doctor", "codex"]).stdout.contains("until you approve them"));
    let agent = Agent { witty: &witty, pane: output.stdout.trim().into() };
    witty.ok(&["send-keys", "-p", &agent.pane, "2", "--wait-stable"]);
    witty.send_keys(&agent.pane, "{Enter}");
    witty.ok(&["agent", "await", "-p", &agent.pane]);
    agent.run_turn("hello", "done");
    assert!(witty.ok(&["agent", "explain", "-p", &agent.pane]).contains("hook"));
    witty.ok(&["agent", "doctor", "codex"]);
}
