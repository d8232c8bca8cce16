//! pi, with a test extension that asks for approval before each tool call.

use serde_json::json;

use crate::sandbox::{Agent, Release, create_sandbox};
use crate::scenarios::AgentScenario;
use crate::shared_directory::check_concurrent_agents;

#[test]
#[ignore = "run with `make test-agents`"]
fn completes_scenario() {
    AgentScenario {
        kind: "pi",
        release: Release::Latest,
        reply_suffixes: ["got 1 line(s).", "got 5 line(s)."],
        expected_tokens: json!({
            "input": 800, "output": 50, "cache_read": 200, "cache_write": 0, "reasoning": 10,
            "cost_usd": 0.00321, "cost_is_estimate": false,
        }),
        expected_usage: json!({
            "input_tokens": 1600, "output_tokens": 100, "context_used": 1050,
            "context_max": 100_000, "cost_usd": 0.00642, "model": "mock-1",
        }),
        has_transcript: true,
        marker_file: "mock-tool-ran",
        approve_keys: &["{Enter}"],
        denial: ("{Escape}", "done"),
        interrupt_keys: "{Escape}",
        subagent: None,
        exit_command: "/quit",
    }
    .run_checks();
}

#[test]
#[ignore = "run with `make test-agents`"]
fn resets_usage_in_new_session_and_restores_it_on_resume() {
    crate::scenarios::check_new_and_resumed_session("pi", "/new", "--continue");
}

#[test]
#[ignore = "run with `make test-agents`"]
fn detects_unreported_picker_as_input_state() {
    let witty = create_sandbox();
    let agent = Agent::start(&witty, "pi");
    agent.run_turn("hello", "done");
    let mut watch = agent.watch_records();
    for picker in ["/model", "/settings", "/resume", "/tree", "/login"] {
        witty.send_keys(&agent.pane, &format!("{picker}{{Enter}}"));
        watch.wait_for_value(|record| record["state"] == "input");
        witty.send_keys(&agent.pane, "{Escape}");
        watch.wait_for_value(|record| record["state"] == "idle");
    }
}

#[test]
#[ignore = "run with `make test-agents`"]
fn detects_state_from_screen_without_osc_7501() {
    let witty = create_sandbox().with_env("PI_PROGRAM_STATUS", "0");
    let agent = Agent::start(&witty, "pi");
    assert_eq!(agent.run_turn("hello", "done")["tokens"]["input"], 800);
    assert_eq!(agent.get_record()["source"], "screen");
    agent.run_turn("TOOL", "needs_input");
    agent.answer_with_keys("{Enter}", "done");
    agent.run_turn("FAIL", "failed");
    agent.run_command("send", &["SLOW 30"]);
    witty.wait(&agent.pane, "tick2");
    agent.answer_with_keys("{Escape}", "interrupted");
}

#[test]
#[ignore = "run with `make test-agents`"]
fn needs_no_extension_after_first_prompt() {
    let witty = create_sandbox();
    let extension = witty.get_path(".pi/agent/extensions/witty.js");
    for is_allowed in [true, false] {
        let agent = Agent::start(&witty, "pi");
        assert_eq!(extension.exists(), is_allowed);
        let turn = agent.run_turn("ECHO own", "done");
        assert_eq!([&turn["output"], &turn["output_source"]], ["Echo: own", "transcript"]);
        assert_eq!(agent.get_record()["usage"]["context_max"], 100_000);
        assert!(!extension.exists());
        witty.ok(&["agent", "uninstall", "pi"]);
    }
}

#[test]
#[ignore = "run with `make test-agents`"]
fn separates_concurrent_agents() {
    check_concurrent_agents(&create_sandbox(), "pi", Some("--session"));
}
