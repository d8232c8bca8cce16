//! `--capture` for an agent with no readable transcript, and adapters that load late.

use std::fs;

use serde_json::json;
use witty_testing::{Sandbox, wait_for_output};

use super::mock_agent::MockAgent;
use super::turns::{read_submitted_prompts, send_prompt, start_composer};
use crate::support::{assert_contains, write_executable};

/// Writes `fullscreen.py` as the program `bin/NAME`, and returns its path.
pub fn install_fullscreen_agent(witty: &Sandbox, name: &str) -> String {
    let source = format!("#!/usr/bin/env python3\n{}", include_str!("fullscreen.py"));
    write_executable(witty, &format!("bin/{name}"), &source)
}

fn start_fullscreen_agent(witty: &Sandbox, name: &str, screen: &str) -> String {
    let path = install_fullscreen_agent(witty, name);
    witty.ok(&["agent", "start", &path, "--", &format!("--screen={screen}")])
}

#[test]
fn extracts_each_reply_from_redrawn_screen() {
    require_programs!("python3");
    let witty = Sandbox::new();
    for screen in ["alternate", "primary"] {
        let pane = start_fullscreen_agent(&witty, "claude", screen);
        // The repeated turns fill the screen, so its text is identical after each.
        for prompt in ["a", "b", "b", "b", "b", "b", "b", "c"] {
            let (code, result) = send_prompt(&witty, &pane, &["--capture", prompt]);
            let expected = json!([0, format!("reply to {prompt}\nline 0"), "screen", false]);
            let actual =
                json!([code, result["output"], result["output_source"], result["truncated"]]);
            assert_eq!(actual, expected, "{screen}");
        }
        let (_, result) = send_prompt(&witty, &pane, &["--capture", "long"]);
        assert_contains(result["output"].as_str().unwrap(), "line 99");
        assert_eq!(result["truncated"], screen == "alternate");
    }
}

#[test]
fn captures_only_last_turn_for_unknown_kind() {
    require_programs!("python3");
    let witty = Sandbox::new();
    for screen in ["alternate", "primary"] {
        let pane = start_fullscreen_agent(&witty, "bot", screen);
        for number in 1..7 {
            let prompt = format!("prompt{number}");
            let send_output = witty.run(&["agent", "send", "-p", &pane, "--capture", &prompt]);
            let await_output = witty.run(&["agent", "await", "-p", &pane, "--capture"]);
            for output in [send_output, await_output] {
                assert_eq!(
                    (output.exit_code, output.stdout.matches("reply to").count()),
                    (0, 1),
                    "{output:?}"
                );
                assert_contains(&output.stdout, &format!("reply to {prompt}"));
                assert_contains(&output.stderr, "from the screen");
            }
        }
    }
}

#[test]
fn fails_capture_without_reply() {
    require_programs!("python3");
    let witty = Sandbox::new();
    let pane = start_fullscreen_agent(&witty, "bot", "none");
    let await_reply = || witty.run(&["agent", "await", "-p", &pane, "--capture"]);
    let before_turn = await_reply();
    assert_eq!(before_turn.exit_code, 4);
    assert_contains(&before_turn.stderr, "has not started a turn");

    let (code, result) = send_prompt(&witty, &pane, &["--capture", "hello"]);
    assert_eq!(json!([code, result["outcome"], result["sent"]]), json!([4, "no_reply", true]));
    let after_turn = await_reply();
    assert_eq!(after_turn.exit_code, 4);
    assert_contains(&after_turn.stderr, "found no reply");
}

#[test]
fn captures_reply_of_each_awaited_agent() {
    require_programs!("python3");
    let witty = Sandbox::new();
    let [first_pane, second_pane] =
        [(); 2].map(|()| start_fullscreen_agent(&witty, "claude", "alternate"));
    send_prompt(&witty, &first_pane, &["--wait", "earlier"]);
    send_prompt(&witty, &first_pane, &["--wait", "one"]);
    send_prompt(&witty, &second_pane, &["hold"]);
    let arguments =
        ["--json", "agent", "await", "-p", &first_pane, "-p", &second_pane, "--capture"];
    let await_process = witty.spawn(&arguments);
    witty.send_keys(&second_pane, "\\x01");
    let result: serde_json::Value =
        serde_json::from_str(&wait_for_output(await_process).stdout).unwrap();
    for (index, prompt) in ["one", "hold"].into_iter().enumerate() {
        assert_eq!(result["panes"][index]["output"], format!("reply to {prompt}\nline 0"));
        assert_eq!(result["panes"][index]["output_source"], "screen");
    }
    assert_eq!(result["output"], result["panes"][1]["output"]);
}

#[test]
fn escapes_control_sequences_when_reading_to_terminal() {
    let witty = Sandbox::new();
    let agent = MockAgent::new(&witty, "claude");
    let message = json!({
        "type": "assistant", "timestamp": "2026-01-01T00:00:00.000Z",
        "message": { "id": "a", "model": "m", "content": [{ "type": "text", "text": "a\x1b]2;x\x07b" }],
            "usage": { "input_tokens": 1, "output_tokens": 1 } },
    });
    let path = witty.write_file(".claude/projects/p/s.jsonl", format!("{message}\n"));
    let hook =
        json!({ "hook_event_name": "SessionStart", "session_id": "s", "transcript_path": path });
    agent.run_hook(&hook.to_string());
    let read_command = format!("agent read -p {}", agent.pane);
    assert_eq!(witty.ok(&Vec::from_iter(read_command.split(' '))), "a\x1b]2;x\x07b");
    let reader_pane = witty.tab(&format!(r#""$WITTY_BIN" {read_command}"#));
    assert_contains(&witty.wait(&reader_pane, "^a.*b$"), "]2;x");
}

#[test]
fn escapes_commands_with_backslash_for_unknown_kind() {
    require_programs!("python3");
    let witty = Sandbox::new();
    let pane = start_composer(&witty, "bot", &["bracketed"]);
    for prompt in ["/exit is broken", "!ls", "exit", "\x07!pwd", "\u{feff}/quit\r\n"] {
        assert_eq!(send_prompt(&witty, &pane, &["--wait", prompt]).0, 0);
    }
    let expected = [r"\/exit is broken", r"\!ls", r"\exit", r"\!pwd", r"\/quit "];
    assert_eq!(read_submitted_prompts(&witty, "bot"), expected);
}

#[test]
fn waits_for_adapter_compilation() {
    require_programs!("python3");
    let cached_sandbox = Sandbox::new();
    let plugins = cached_sandbox.run_json(&["plugin", "list"]);
    let adapter =
        plugins.as_array().unwrap().iter().find(|plugin| plugin["name"] == "agent-claude");
    let hash = adapter.unwrap()["sha256"].as_str().unwrap();
    let source_cache = wait_for_output(
        cached_sandbox.prepare_program("printenv").arg("XDG_CACHE_HOME").spawn().unwrap(),
    )
    .stdout;

    // A cache that lacks only this adapter, to keep the test short.
    let witty = Sandbox::new();
    let cache = witty.get_path("cache");
    fs::create_dir(&cache).unwrap();
    let copy_script = r#"cp -a "$0/witty" "$1" && find "$1" -name "$2-*" -delete -print"#;
    let arguments = ["-c", copy_script, source_cache.trim(), cache.to_str().unwrap(), hash];
    assert_contains(
        &wait_for_output(witty.prepare_program("sh").args(arguments).spawn().unwrap()).stdout,
        hash,
    );
    let witty = witty.with_env("XDG_CACHE_HOME", cache);

    let pane = witty.ok(&["tab", "create", "--", &install_fullscreen_agent(&witty, "claude")]);
    witty.wait(&pane, "Banner");
    let [list_process, explain_process, plugin_list_process] =
        [&["list", "agents"][..], &["agent", "explain", "-p", &pane], &["plugin", "list"]]
            .map(|command| witty.spawn(&[&["--json"], command].concat()));
    let (code, result) = send_prompt(&witty, &pane, &["--capture", "/exit is broken"]);
    assert_eq!((code, &result["output"]), (0, &json!("reply to \\/exit is broken\nline 0")));
    assert_contains(&wait_for_output(list_process).stdout, r#""agent":"claude""#);
    assert_contains(&wait_for_output(explain_process).stdout, "rule `input box`");
    assert!(!wait_for_output(plugin_list_process).stdout.contains(r#""starting""#));
}

/// Makes `agent` print `rows` and an input box in one turn, and returns the result of `--capture`.
fn capture_turn(agent: &MockAgent, rows: &str) -> serde_json::Value {
    agent.write_output("\x1b[?1049h\x1b[H\x1b[2J");
    agent.send_osc("7501;state=idle");
    agent.wait_for_state("idle");
    agent.send_osc("7501;state=working");
    agent.wait_for_state("working");
    agent.write_output(format!("{rows}────\n❯ \n────\x1b[A"));
    agent.send_osc("7501;state=done");
    let output = agent.witty.run(&["--json", "agent", "await", "-p", &agent.pane, "--capture"]);
    serde_json::from_str(&output.stdout).unwrap()
}

#[test]
fn excludes_echoed_prompt_from_reply_of_recorded_turn() {
    let witty = Sandbox::new();
    let agent = MockAgent::new(&witty, "claude");
    let path = witty.write_file(".claude/projects/p/s.jsonl", "{\"type\": \"user\"}\n");
    let hook =
        json!({ "hook_event_name": "SessionStart", "session_id": "s", "transcript_path": path });
    agent.run_hook(&hook.to_string());
    let result = capture_turn(&agent, "❯ hello\n\n✻ Finished\n\n");
    assert_eq!(result["outcome"], "no_reply", "{result}");
}

#[test]
fn strips_indented_hint_only_above_input_box() {
    let witty = Sandbox::new();
    let indent = " ".repeat(44);
    for status in ["", "✻ Finished\n\n"] {
        let agent = MockAgent::new(&witty, "claude");
        let rows = format!("● a\n  {indent}b\n  c\n  {indent}d\n\n{status}{indent}hint\n");
        assert_eq!(capture_turn(&agent, &rows)["output"], format!("a\n{indent}b\nc\n{indent}d"));
    }
}
