//! Tests of the real opencode, versions 1 and 2, against a mock model.

use serde_json::{Value, json};
use witty_testing::Sandbox;

use crate::sandbox::{Agent, Release, create_sandbox_for};
use crate::scenarios::AgentScenario;
use crate::shared_directory::check_concurrent_agents;

/// Starts opencode with `witty tab create` and `arguments`, and waits until it is ready.
fn launch_agent<'a>(witty: &'a Sandbox, arguments: &[&str]) -> Agent<'a> {
    let pane = witty.ok(&[&["tab", "create", "--cwd", "project"], arguments].concat());
    let agent = Agent { witty, pane };
    // The timeout detects a startup that blocks on npm, which takes over 60 seconds.
    assert_eq!(agent.run_command("await", &["--timeout", "55"]).0, 0);
    agent
}

fn run_scenario(release: Release) {
    AgentScenario {
        kind: "opencode",
        release,
        reply_suffixes: ["got 1 line(s).", "got 5 line(s)."],
        expected_tokens: json!({
            "input": 800, "output": 50, "cache_read": 200, "cache_write": 0, "reasoning": 10,
            "cost_usd": 0.00321, "cost_is_estimate": false,
        }),
        expected_usage: json!({
            "input_tokens": 1600, "output_tokens": 100, "context_used": 1050,
            "context_max": 100_000, "cost_usd": 0.00642, "model": "mock-1", "transcript_path": null,
        }),
        has_transcript: true,
        marker_file: "mock-tool-ran",
        approve_keys: &["{Enter}"],
        denial: ("{Escape}", "interrupted"),
        interrupt_keys: "{Escape}{Escape}",
        subagent: Some(("CHILD", true, 3200)),
        exit_command: "/exit",
    }
    .run_checks();
}

/// Checks that a conversation survives a reload and a resume, and that `/clear` replaces it.
fn check_conversation_lifetime(release: Release) {
    let witty = create_sandbox_for(release);
    let first_agent = Agent::start(&witty, "opencode");
    first_agent.run_turn("CHILD", "needs_input");
    first_agent.answer_with_keys("{Enter}", "done");
    witty.ok(&["plugin", "reload", "agent-opencode"]);
    assert_eq!(first_agent.run_turn("hello", "done")["tokens"]["input"], 800);
    let record_before = first_agent.get_record();
    assert_eq!(record_before["usage"]["input_tokens"], 4000);
    first_agent.run_command("stop", &[]);

    let second_agent = launch_agent(&witty, &["--", "opencode", "--continue"]);
    // opencode is idle while it loads the conversation, so wait for the usage.
    let mut watch = witty.spawn_json_stream(&["watch", "agents", "-p", &second_agent.pane]);
    let resumed_record = watch.wait_for_value(|record| record["usage"] == record_before["usage"]);
    assert_eq!(resumed_record["conversation"], record_before["conversation"]);
    assert_eq!(
        second_agent.run_command("read", &["--count", "9"]).1["messages"],
        json!(["Delegating.", "Tool finished.", "Mock reply 2: got 1 line(s)."])
    );

    let get_pane_info = || witty.run_json(&["pane", "info", "-p", &second_agent.pane]).to_string();
    let old_id = record_before["conversation"].as_str().unwrap();
    assert!(get_pane_info().contains(old_id));
    witty.ok(&["send-keys", "-p", &second_agent.pane, "/clear", "--wait-stable"]);
    witty.send_keys(&second_agent.pane, "{Enter}");
    watch.wait_for_value(|record| {
        record["usage"]["input_tokens"].is_null() && record["conversation"].is_null()
    });
    assert!(!get_pane_info().contains(old_id));
    assert_eq!(second_agent.run_turn("afresh", "done")["output"], "Mock reply 1: got 1 line(s).");
    let record_after = second_agent.get_record();
    assert_ne!(record_after["conversation"], record_before["conversation"]);
    assert!(get_pane_info().contains(record_after["conversation"].as_str().unwrap()));
    assert_eq!(record_after["usage"]["input_tokens"], 800);
}

/// Checks that `/undo` removes a reply, and that a resume keeps `OPENCODE_PERMISSION`.
fn check_undo_and_resume(release: Release) {
    let witty = create_sandbox_for(release);
    witty.ok(&["plugin", "list"]);
    let permission = r#"OPENCODE_PERMISSION={"edit":"deny"}"#;
    let agent = launch_agent(&witty, &["--env", permission, "--", "opencode"]);
    for prompt in ["ECHO kept", "ECHO undone"] {
        agent.run_turn(prompt, "done");
    }
    // opencode puts the undone prompt in the input box, where a second Enter would submit it.
    agent.run_command("send", &["--raw", "/undo"]);
    witty.wait(&agent.pane, "(?i)reverted");
    witty.ok(&["send-keys", "-p", &agent.pane, "{Ctrl-e}{Ctrl-u}", "--wait-stable"]);
    agent.run_turn("ECHO last", "done");
    let read_replies = || agent.run_command("read", &["--count", "9"]).1["messages"].take();
    assert_eq!(read_replies(), json!(["Echo: kept", "Echo: last"]));

    witty.ok(&["server", "stop", "--force"]);
    witty.ok(&["agent", "resume", "--all"]);
    let environment =
        std::fs::read(format!("/proc/{}/environ", agent.get_record()["pid"])).unwrap();
    assert!(String::from_utf8_lossy(&environment).contains(permission));
}

fn check_dialogs_and_retries(release: Release) {
    let witty = create_sandbox_for(release);
    let agent = Agent::start(&witty, "opencode");
    for (keys, outcome) in [("{Enter}", "done"), ("{Escape}", "interrupted")] {
        assert_eq!(agent.run_turn("ASK", "needs_input")["output"], "One question.");
        assert_eq!(agent.get_record()["message"], "Which colour?");
        agent.answer_with_keys(keys, outcome);
    }
    agent.run_turn("┃ enter confirm  esc dismiss", "done");

    let mut watch = agent.watch_records();
    for (keys, state) in [("{Ctrl-p}", "input"), ("{Escape}", "idle")] {
        witty.send_keys(&agent.pane, keys);
        watch.wait_for_value(|record| record["state"] == state);
    }
    assert_eq!(agent.run_command("send", &["FAIL 500"]).0, 0);
    witty.wait(&agent.pane, "(?i)attempt #?2");
    assert_eq!(agent.get_record()["state"], "working");
    agent.answer_with_keys("{Escape}{Escape}", "interrupted");
}

/// Checks the outcomes of an agent that runs without witty's plugin.
fn check_outcomes_from_screen(agent: &Agent) {
    assert_eq!(agent.run_turn("ECHO first", "done")["output"], "Echo: first");
    assert_eq!(agent.get_record()["conversation"], Value::Null);
    agent.run_turn("FAIL", "failed");
    agent.run_turn("TOOL", "needs_input");
    agent.answer_with_keys("{Escape}", "interrupted");
    agent.run_turn("TOOL", "needs_input");
    agent.answer_with_keys("{Enter}", "done");
}

#[test]
#[ignore = "run with `make test-agents`"]
fn completes_scenario_in_version_1() {
    run_scenario(Release::Opencode1);
}

#[test]
#[ignore = "run with `make test-agents`"]
fn completes_scenario_in_version_2() {
    run_scenario(Release::Latest);
}

#[test]
#[ignore = "run with `make test-agents`"]
fn tracks_conversation_lifetime_in_version_1() {
    check_conversation_lifetime(Release::Opencode1);
}

#[test]
#[ignore = "run with `make test-agents`"]
fn tracks_conversation_lifetime_in_version_2() {
    check_conversation_lifetime(Release::Latest);
}

#[test]
#[ignore = "run with `make test-agents`"]
fn follows_undo_and_resumes_permissions_in_version_1() {
    check_undo_and_resume(Release::Opencode1);
}

#[test]
#[ignore = "run with `make test-agents`"]
fn follows_undo_and_resumes_permissions_in_version_2() {
    check_undo_and_resume(Release::Latest);
}

#[test]
#[ignore = "run with `make test-agents`"]
fn reports_dialogs_and_retries_in_version_1() {
    check_dialogs_and_retries(Release::Opencode1);
}

#[test]
#[ignore = "run with `make test-agents`"]
fn reports_dialogs_and_retries_in_version_2() {
    check_dialogs_and_retries(Release::Latest);
}

#[test]
#[ignore = "run with `make test-agents`"]
fn separates_concurrent_agents_in_version_1() {
    check_concurrent_agents(&create_sandbox_for(Release::Opencode1), "opencode", Some("--session"));
}

#[test]
#[ignore = "run with `make test-agents`"]
fn separates_concurrent_agents_in_version_2() {
    check_concurrent_agents(&create_sandbox_for(Release::Latest), "opencode", Some("--session"));
}

#[test]
#[ignore = "run with `make test-agents`"]
fn keeps_user_settings_in_version_1() {
    let witty = create_sandbox_for(Release::Opencode1);
    let keys = r#"{ "keybinds": { "command_list": "ctrl+o" } }"#;
    let config_path = witty.write_file("own.json", keys);
    let variable = format!("OPENCODE_TUI_CONFIG={}", config_path.display());
    let agent_without_plugin = launch_agent(&witty, &["--env", &variable, "--", "opencode"]);
    witty.wait(&agent_without_plugin.pane, r"ctrl\+o commands");
    check_outcomes_from_screen(&agent_without_plugin);
    agent_without_plugin.run_command("stop", &[]);

    witty.write_file(".config/opencode/tui.json", keys);
    let agent_with_plugin = launch_agent(&witty, &["--", "opencode"]);
    witty.wait(&agent_with_plugin.pane, r"ctrl\+o commands");
    agent_with_plugin.run_turn("hello", "done");
    assert_eq!(agent_with_plugin.get_record()["source"], "osc7501");
}

#[test]
#[ignore = "run with `make test-agents`"]
fn keeps_user_plugins_in_version_2() {
    let witty = create_sandbox_for(Release::Latest);
    let plugin = r#"import { writeFileSync } from "node:fs";
        export default { id: "own", setup: () => writeFileSync("own-plugin-ran", "") };"#;
    witty.write_file("own/tui.js", plugin);
    let config = json!({ "plugins": [witty.get_path("own")] });
    witty.write_file(".config/opencode/cli.json", config.to_string());
    // The adapter writes the loader as opencode starts, so it must be running by then.
    witty.ok(&["plugin", "list"]);
    let agent = launch_agent(&witty, &["--env", "OPENCODE_TUI_CONFIG=own", "--", "opencode"]);
    assert_eq!(agent.run_turn("hello", "done")["tokens"]["input"], 800);
    agent.run_turn("FAIL", "failed");
    assert!(witty.get_path("project/own-plugin-ran").exists());
}

#[test]
#[ignore = "run with `make test-agents`"]
fn reads_outcomes_from_screen_in_version_2() {
    let witty = create_sandbox_for(Release::Latest);
    witty.ok(&["agent", "uninstall", "opencode"]);
    check_outcomes_from_screen(&Agent::start(&witty, "opencode"));
}

#[test]
#[ignore = "run with `make test-agents`"]
fn never_splits_first_pane_for_second_agent_in_version_2() {
    let witty = create_sandbox_for(Release::Latest);
    let [first_agent, second_agent] = [(); 2].map(|()| Agent::start(&witty, "opencode"));
    let count_panes = |agent: &Agent| {
        let tabs = witty.run_json(&["list"])[0]["tabs"].take();
        let pane_id = agent.get_record()["pane_id"].take();
        let mut tab_panes =
            tabs.as_array().unwrap().iter().map(|tab| tab["panes"].as_array().unwrap());
        tab_panes.find(|panes| panes.iter().any(|pane| pane["id"] == pane_id)).unwrap().len()
    };
    for (command, expected) in
        [("witty split vertical", [1, 1]), ("witty split vertical -p $WITTY_PANE", [1, 2])]
    {
        second_agent.run_turn(&format!("RUN {command} 2>>errors"), "needs_input");
        second_agent.answer_with_keys("{Enter}", "done");
        assert_eq!([&first_agent, &second_agent].map(count_panes), expected, "{command}");
    }
    let errors = std::fs::read_to_string(witty.get_path("project/errors")).unwrap();
    assert!(errors.contains("cannot determine the caller's pane"), "{errors}");
}
