//! The `message` field of a record for a dialog, an error or background work.

use witty_testing::Sandbox;

use super::hooks::read_recorded_hooks;
use super::mock_agent::MockAgent;

#[track_caller]
fn wait_for_message(agent: &MockAgent, expected: &str) {
    agent
        .watch_records()
        .wait_for_value(|record| record["message"].as_str().unwrap().contains(expected));
}

#[test]
fn reads_command_question_and_error_from_screen() {
    let witty = Sandbox::new();
    for (kind, screen, expected) in [
        ("claude", "permission", "touch mock-file && sleep 4"),
        ("claude", "permission-2.1.200", "touch mock-file && sleep 4"),
        ("claude", "question", "Which colour?"),
        ("claude", "api-failure", "400 mock failure"),
        ("claude", "api-failure-2.1.200", "400 mock failure"),
        ("codex", "permission", "touch mock-file && sleep 3"),
        ("codex", "question", "Which colour?"),
        ("codex", "api-failure", "mock failure"),
    ] {
        let agent = MockAgent::new(&witty, kind);
        agent.show_screen(screen, true);
        wait_for_message(&agent, expected);
    }
}

#[test]
fn adds_screen_message_to_report_that_has_none() {
    let witty = Sandbox::new();
    let agent = MockAgent::new(&witty, "codex");
    for (report, screen, expected) in [
        ("blocked:kind=permission", "permission", "touch mock-file && sleep 3"),
        ("blocked:kind=question", "question", "Which colour?"),
        ("error", "api-failure", "mock failure"),
    ] {
        agent.send_osc("7501;state=working");
        agent.send_osc(&format!("7501;state={report}"));
        agent.show_screen(screen, true);
        wait_for_message(&agent, expected);
    }
    assert_eq!(agent.get_record()["outcome"], "failed");
}

#[test]
fn reads_wrapped_interrupt_notice_as_interrupt() {
    let witty = Sandbox::new();
    let agent = MockAgent::new(&witty, "codex");
    for (screen, state) in [("idle", "idle"), ("working", "working"), ("denied-0.140", "idle")] {
        agent.show_screen(screen, true);
        agent.wait_for_state(state);
    }
    assert_eq!(agent.get_record()["outcome"], "interrupted");
}

#[test]
fn includes_command_in_permission_hook_message() {
    let witty = Sandbox::new();
    let agent = MockAgent::new(&witty, "claude");
    agent.run_hook(&read_recorded_hooks("approve")[2]);
    wait_for_message(&agent, "approve Bash: touch mock-file");
}

#[test]
fn ends_turn_when_only_background_shell_is_running() {
    let witty = Sandbox::new();
    let agent = MockAgent::new(&witty, "claude");
    let report_working = |message: &str| {
        let encoded_message = format!("$(printf %s '{message}' | base64)");
        agent.run_script(&format!(r"printf '\e]7501;state=working:msg=%s\a' {encoded_message}"));
        agent.watch_records().wait_for_value(|record| record["message"] == message)
    };
    agent.send_osc("7501;state=idle");
    assert_eq!(report_working("Nap")["state"], "working");
    agent.send_osc("7501;state=working:id=shell");
    for message in ["1 shell still running", "2 shells, 1 monitor still running"] {
        let record = report_working(message);
        assert_eq!([&record["state"], &record["outcome"]], ["idle", "done"]);
        assert_eq!(report_working("Checking what is still running")["state"], "working");
    }
}
