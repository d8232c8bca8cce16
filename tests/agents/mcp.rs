//! The MCP server, with the real Claude Code and the official conformance suite.

use std::io::{BufRead, BufReader};

use serde_json::Value;
use witty_testing::{ChildGuard, Sandbox, wait_for_output};

use crate::sandbox::{Agent, create_sandbox};

const MANIFEST_DIRECTORY: &str = env!("CARGO_MANIFEST_DIR");

const TOOL_SCENARIOS: &[&str] = &[
    "dns-rebinding-protection",
    "server-sse-multiple-streams",
    "tools-call-audio",
    "tools-call-embedded-resource",
    "tools-call-error",
    "tools-call-image",
    "tools-call-mixed-content",
    "tools-call-simple-text",
    "tools-call-with-progress",
    "tools-list",
];
const HANDSHAKE_SCENARIOS: &[&str] = &["ping", "server-initialize", "server-session-lifecycle"];
const STATELESS_SCENARIOS: &[&str] = &["caching", "http-header-validation", "server-stateless"];

/// The checks that need features that witty does not offer, which docs/mcp.md lists.
const INAPPLICABLE_CHECKS: &[&str] = &[
    "sep-2549-prompts-list-caching-hints",
    "sep-2549-resources-list-caching-hints",
    "sep-2549-resources-templates-list-caching-hints",
    "sep-2575-missing-capability-http-400",
    "sep-2575-server-rejects-undeclared-capability",
    "sep-2575-server-sends-tools-list-changed-on-subscription",
];

#[test]
#[ignore = "run with `make test-agents`"]
fn splits_pane_from_claude_code() {
    let witty = create_sandbox();
    witty.write_file(
        ".claude/settings.json",
        r#"{"permissions": {"defaultMode": "default", "allow": ["mcp__witty"]}}"#,
    );
    let output = wait_for_output(
        witty
            .prepare_program("claude")
            .args(["mcp", "add", "--scope", "user", "witty", "--", "witty", "mcp"])
            .spawn()
            .unwrap(),
    );
    assert_eq!(output.exit_code, 0, "{output:?}");
    let agent = Agent::start(&witty, "claude");
    agent.run_turn(
        r#"CALL mcp__witty__split {"direction": "vertical", "command": "echo opened; cat"}"#,
        "done",
    );
    let new_pane = witty.run_json(&["list", "panes"])[1]["id"].to_string();
    witty.wait(&new_pane, "opened");
    let get_tab_id =
        |pane: &str| witty.run_json(&["pane", "info", "-p", pane])["tab"].as_u64().unwrap();
    assert_eq!(get_tab_id(&new_pane), get_tab_id(&agent.pane));
}

#[test]
#[ignore = "run with `make test-agents`"]
fn passes_conformance_suite() {
    // The agents' sandbox has no cargo on its PATH.
    let witty = create_sandbox();
    let builder = Sandbox::new();
    let plugin_path = builder.build_plugin(format!("{MANIFEST_DIRECTORY}/../mcp-conformance"));
    witty.write_config("[plugins.mcp]\nhttp = '127.0.0.1:7333'");
    witty.ok(&["plugin", "install", "--yes", plugin_path.to_str().unwrap()]);
    let mut proxy = witty.prepare_program("python3");
    proxy.args([
        &format!("{MANIFEST_DIRECTORY}/with_token.py"),
        "7333",
        &witty.ok(&["mcp", "token"]),
    ]);
    let mut proxy = ChildGuard(proxy.spawn().unwrap());
    let port = BufReader::new(proxy.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();

    let mut failed_checks = Vec::new();
    for (revision, revision_scenarios) in
        [("2025-11-25", HANDSHAKE_SCENARIOS), ("2026-07-28", STATELESS_SCENARIOS)]
    {
        for scenario in TOOL_SCENARIOS.iter().chain(revision_scenarios) {
            let checks = run_scenario(&witty, &port, revision, scenario);
            assert!(
                checks.iter().any(|check| check["status"] == "SUCCESS"),
                "{revision} {scenario}: {checks:#?}"
            );
            let has_failed = |check: &Value| {
                ["FAILURE", "WARNING"].iter().any(|status| check["status"] == *status)
            };
            failed_checks.extend(checks.into_iter().filter(has_failed));
        }
    }
    failed_checks.retain(|check| !INAPPLICABLE_CHECKS.contains(&check["id"].as_str().unwrap()));
    assert!(failed_checks.is_empty(), "{}", serde_json::to_string_pretty(&failed_checks).unwrap());
}

fn run_scenario(witty: &Sandbox, port: &str, revision: &str, scenario: &str) -> Vec<Value> {
    let url = format!("http://127.0.0.1:{port}/mcp");
    let results_directory = witty.get_path(&format!("{revision}-{scenario}"));
    let mut suite = witty.prepare_program("conformance");
    suite
        .args(["server", "--url", &url, "--spec-version", revision, "--scenario", scenario, "-o"])
        .arg(&results_directory);
    let output = wait_for_output(suite.spawn().unwrap());
    let run_directory = std::fs::read_dir(results_directory)
        .unwrap_or_else(|_| panic!("{output:#?}"))
        .next()
        .unwrap()
        .unwrap();
    serde_json::from_slice(&std::fs::read(run_directory.path().join("checks.json")).unwrap())
        .unwrap()
}
