//! Tests of the real Gemini CLI against a mock model.

use serde_json::json;

use crate::sandbox::{Agent, Release, create_sandbox};
use crate::scenarios::AgentScenario;
use crate::shared_directory::check_concurrent_agents;

#[test]
#[ignore = "run with `make test-agents`"]
fn completes_scenario() {
    AgentScenario {
        kind: "gemini",
        release: Release::Latest,
        reply_suffixes: ["got 1 line(s).", "got 5 line(s)."],
        expected_tokens: json!({
            "input": 800, "output": 50, "cache_read": 200, "reasoning": 10,
            "cost_usd": 0.001605, "cost_is_estimate": true,
        }),
        expected_usage: json!({
            "input_tokens": 1600, "output_tokens": 100, "context_used": 1050,
            "context_max": 1_048_576, "cost_usd": 0.00321, "model": "gemini-2.5-pro",
        }),
        has_transcript: true,
        marker_file: "mock-tool-ran",
        approve_keys: &["{Enter}"],
        denial: ("{Escape}", "interrupted"),
        interrupt_keys: "{Escape}",
        subagent: Some(("CHILD", true, 3200)),
        exit_command: "/quit",
    }
    .run_checks();
}

#[test]
#[ignore = "run with `make test-agents`"]
fn resets_usage_in_new_session_and_restores_it_on_resume() {
    crate::scenarios::check_new_and_resumed_session("gemini", "/clear", "--resume");
}

#[test]
#[ignore = "run with `make test-agents`"]
fn reports_input_state_for_question() {
    let witty = create_sandbox();
    let agent = Agent::start(&witty, "gemini");
    agent.run_turn("ASK", "needs_input");
    assert_eq!(agent.get_record()["message"], "Which colour?");
    agent.answer_with_keys("{Enter}", "done");
}

#[test]
#[ignore = "run with `make test-agents`"]
fn stops_at_trust_dialog_in_untrusted_directory() {
    let witty = create_sandbox();
    witty.write_file("elsewhere/README", "");
    let output = witty.run(&["agent", "start", "gemini", "--cwd", "elsewhere"]);
    assert_eq!(output.exit_code, 2, "{output:?}");
    assert!(witty.get_screen_text(output.stdout.trim()).contains("Do you trust the files"));
}

#[test]
#[ignore = "run with `make test-agents`"]
fn reads_reply_from_screen_without_hooks() {
    let witty = create_sandbox();
    let agent = Agent::start(&witty, "gemini");
    for label in ["first", "second"] {
        let turn = agent.run_turn(&format!("ECHO {label}"), "done");
        assert_eq!(turn["output"], format!("Echo: {label}"));
        assert_eq!(turn["output_source"], "screen");
    }
    let doctor = witty.run(&["agent", "doctor", "gemini"]);
    assert!(doctor.stderr.contains("witty agent install gemini"), "{doctor:?}");
}

#[test]
#[ignore = "run with `make test-agents`"]
fn separates_concurrent_agents() {
    let witty = create_sandbox();
    witty.ok(&["agent", "install", "gemini"]);
    check_concurrent_agents(&witty, "gemini", Some("--resume"));
}
