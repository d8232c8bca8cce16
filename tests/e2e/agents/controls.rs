//! `agent answer`, `agent interrupt`, and images in a prompt.

use std::fs;

use serde_json::json;
use witty_testing::{Sandbox, wait_for_output};

use super::capture::install_fullscreen_agent;
use super::mock_agent::MockAgent;
use super::turns::{read_submitted_prompts, send_prompt, start_composer};
use crate::support::assert_contains;

/// Returns the next `byte_count` bytes of input to the pane of `agent`.
fn read_keys(agent: &MockAgent, byte_count: usize) -> String {
    agent.run_script(&format!("stty -icrnl; head -c {byte_count} >~/keys"));
    fs::read_to_string(agent.witty.get_path("keys")).unwrap()
}

#[track_caller]
fn assert_no_keys(agent: &MockAgent) {
    agent.witty.send_keys(&agent.pane, "\\x01");
    assert_eq!(read_keys(agent, 1), "\x01");
}

fn show_dialog<'a>(witty: &'a Sandbox, kind: &'a str, screen: &str) -> MockAgent<'a> {
    let agent = MockAgent::new(witty, kind);
    agent.show_screen(screen, true);
    agent.send_osc("7501;state=blocked");
    agent.wait_for_state("input");
    agent
}

#[test]
fn sends_answer_keys_for_each_recorded_dialog() {
    let witty = Sandbox::new();
    for (kind, screen, answer, expected) in [
        ("claude", "permission", "approve", "1"),
        ("claude", "permission", "deny", "\x1b"),
        ("claude", "question", "2", "2"),
        ("claude", "trust", "deny", "\r"),
        ("codex", "permission", "approve", "1"),
        ("codex", "question", "3", "3"),
        ("codex", "hook-review", "deny", "\x1b"),
        ("gemini", "permission", "approve", "1"),
        ("gemini", "question", "2", "2"),
        ("gemini", "trust-dialog", "3", "3"),
        ("opencode", "permission", "deny", "\x1b"),
        ("opencode", "question", "2", "2"),
        ("pi", "permission", "approve", "\r"),
        ("aider", "permission", "deny", "n\r"),
    ] {
        let agent = show_dialog(&witty, kind, screen);
        agent.run_script("stty -icrnl");
        let answer_process = witty.spawn(&["agent", "answer", "-p", &agent.pane, answer]);
        assert_eq!(read_keys(&agent, expected.len()), expected, "{kind} {screen}");
        agent.send_osc("7501;state=working");
        assert_eq!(wait_for_output(answer_process).exit_code, 0, "{kind} {screen}");
        assert_no_keys(&agent);
    }
}

#[test]
fn moves_selection_before_sending_enter() {
    let witty = Sandbox::new();
    let agent = show_dialog(&witty, "claude", "trust");
    let answer_process = witty.spawn(&["agent", "answer", "-p", &agent.pane, "approve"]);
    assert_eq!(read_keys(&agent, 3), "\x1b[B");
    assert_no_keys(&agent);
    agent.write_output("\x1b7\x1b[3A\r  \x1b[B\r ❯\x1b8");
    assert_eq!(read_keys(&agent, 1), "\r");
    agent.send_osc("7501;state=working");
    assert_eq!(wait_for_output(answer_process).exit_code, 0);
}

#[test]
fn rejects_answer_that_dialog_lacks() {
    let witty = Sandbox::new();
    for (kind, screen, answer, expected) in [
        ("claude", "permission", "5", "4 (No)"),
        ("claude", "permission", "yes", "expected approve, deny or a number"),
        ("claude", "question", "approve", "deny, 1 (Red)"),
        // The recording has no colors, so the selected option may be "Allow always".
        ("opencode", "permission", "approve", "expected one of: deny"),
        ("claude", "quoted-dialog", "approve", "no dialog"),
        ("codex", "quoted-dialog", "approve", "no dialog"),
        ("gemini", "quoted-dialog", "approve", "no dialog"),
        ("opencode", "quoted-dialog", "approve", "no dialog"),
    ] {
        let agent = show_dialog(&witty, kind, screen);
        assert_contains(&witty.error(&["agent", "answer", "-p", &agent.pane, answer]), expected);
        assert_no_keys(&agent);
    }
    let agent = MockAgent::new(&witty, "claude");
    agent.show_screen("idle", true);
    agent.wait_for_state("idle");
    assert_contains(&witty.error(&["agent", "answer", "-p", &agent.pane, "1"]), "no dialog");
    witty.ok(&["agent", "interrupt", "-p", &agent.pane]);
    assert_no_keys(&agent);
}

#[test]
fn rejects_interrupt_at_dialog_outside_turn() {
    let witty = Sandbox::new();
    let agent = show_dialog(&witty, "claude", "trust");
    assert_contains(&witty.error(&["agent", "interrupt", "-p", &agent.pane]), "not in a turn");
    assert_no_keys(&agent);
}

#[test]
fn erases_restored_prompt_after_interrupt() {
    require_programs!("python3");
    let witty = Sandbox::new();
    let path = install_fullscreen_agent(&witty, "claude");
    let pane = witty.ok(&["agent", "start", &path, "--prompt", "hold"]);
    let result = witty.run_json(&["agent", "interrupt", "-p", &pane]);
    assert_eq!(json!([result["outcome"], result["was_in_turn"]]), json!(["interrupted", true]));
    assert_eq!(
        send_prompt(&witty, &pane, &["--capture", "next"]).1["output"],
        "reply to next\nline 0"
    );
}

#[test]
fn times_out_interrupt_when_turn_continues() {
    let witty = Sandbox::new();
    let agent = MockAgent::new(&witty, "opencode");
    agent.send_osc("7501;state=working");
    agent.wait_for_state("working");
    assert_eq!(
        witty.run(&["agent", "interrupt", "-p", &agent.pane, "--timeout", "1"]).exit_code,
        3
    );
    assert_eq!(read_keys(&agent, 2), "\x1b\x1b");
}

#[test]
fn submits_images_and_text_in_one_turn() {
    require_programs!("python3");
    let witty = Sandbox::new();
    let pane = witty.ok(&["agent", "start", &install_fullscreen_agent(&witty, "claude")]);
    witty.write_file("it's.png", "image");
    let get_reply = |arguments: &[&str]| {
        send_prompt(&witty, &pane, &[&["--capture"], arguments].concat()).1["output"].take()
    };
    let reply = get_reply(&["--image", "it's.png", "--image", "it's.png", "compare"]);
    assert_eq!(reply, "reply to [Image #1][Image #1] compare\nline 0");

    witty.ok(&["send-image", "-p", &pane, "it's.png"]);
    witty.wait(&pane, r"^❯ \[Image #1\]$");
    assert_eq!(get_reply(&["describe"]), "reply to [Image #1] describe\nline 0");

    witty.ok(&["send-image", "-p", &pane, "it's.png"]);
    witty.ok(&["send-keys", "-p", &pane, "draft", "--wait-stable"]);
    assert_eq!(send_prompt(&witty, &pane, &["more"]).1["reason"], "draft");
}

#[test]
fn rejects_invalid_image_before_typing() {
    require_programs!("python3");
    let witty = Sandbox::new();
    let pane = start_composer(&witty, "bot", &["bracketed"]);
    witty.write_file("notes.txt", "");
    for (path, expected) in
        [("missing.png", "no such file"), ("notes.txt", "expected the extension")]
    {
        assert_contains(
            &witty.error(&["agent", "send", "-p", &pane, "--image", path, "x"]),
            expected,
        );
    }
    send_prompt(&witty, &pane, &["--wait", "only"]);
    assert_eq!(read_submitted_prompts(&witty, "bot"), ["only"]);
}

#[test]
fn erases_images_after_refused_send() {
    require_programs!("python3");
    let witty = Sandbox::new();
    let pane = witty.ok(&["agent", "start", &install_fullscreen_agent(&witty, "claude")]);
    witty.write_file("valid.png", "image");
    witty.write_file("broken.png", "image");
    let (_, result) =
        send_prompt(&witty, &pane, &["--image", "valid.png", "--image", "broken.png", "x"]);
    assert_eq!(result["reason"], "image");
    assert_eq!(
        send_prompt(&witty, &pane, &["--capture", "next"]).1["output"],
        "reply to next\nline 0"
    );
}

#[test]
fn attaches_each_image_once_on_retry() {
    require_programs!("python3");
    let witty = Sandbox::new();
    let pane = witty.ok(&["agent", "start", &install_fullscreen_agent(&witty, "claude")]);
    witty.write_file("busy.png", "image");
    let arguments = ["--capture", "--image", "busy.png", "describe"];
    assert_eq!(send_prompt(&witty, &pane, &arguments).1["reason"], "working");
    witty.send_keys(&pane, "\\x01");
    witty.ok(&["agent", "await", "-p", &pane]);
    assert_eq!(
        send_prompt(&witty, &pane, &arguments).1["output"],
        "reply to [Image #1] describe\nline 0"
    );

    let send_process = witty.spawn(&[
        "agent",
        "send",
        "-p",
        &pane,
        "--queue",
        "--capture",
        "--image",
        "busy.png",
        "queued",
    ]);
    witty.wait(&pane, r"^❯ \[Image #1\]$");
    witty.send_keys(&pane, "\\x01");
    assert_contains(&wait_for_output(send_process).stdout, "reply to [Image #1] queued");
}
