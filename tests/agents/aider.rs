//! Tests of aider, whose state is detected from its screen alone.

use serde_json::json;

use crate::sandbox::{Release, create_sandbox};
use crate::scenarios::AgentScenario;
use crate::shared_directory::check_concurrent_agents;

#[test]
#[ignore = "run with `make test-agents`"]
fn completes_scenario() {
    AgentScenario {
        kind: "aider",
        release: Release::Latest,
        reply_suffixes: ["got 1 line(s).", "got 5 line(s)."],
        expected_tokens: json!({ "cost_usd": 0.0072, "cost_is_estimate": true }),
        expected_usage: json!({ "input_tokens": null, "cost_usd": 0.01, "model": "openai/mock-1" }),
        has_transcript: false,
        marker_file: "mock-tool-ran",
        approve_keys: &["y{Enter}"],
        denial: ("n{Enter}", "done"),
        interrupt_keys: "{Ctrl-c}",
        subagent: None,
        exit_command: "/exit",
    }
    .run_checks();
}

#[test]
#[ignore = "run with `make test-agents`"]
fn separates_concurrent_agents() {
    check_concurrent_agents(&create_sandbox(), "aider", None);
}
