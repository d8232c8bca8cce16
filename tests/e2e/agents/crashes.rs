//! An agent that crashes stays visible until it is seen, and can be resumed.

use rustix::process::Signal;
use serde_json::{Value, json};
use witty_testing::Sandbox;

use super::mock_agent::MockAgent;
use super::resume_support::{
    create_sandbox, get_stored_conversation, read_last_run, start_under_shell, wait_for_state,
};
use crate::support::{
    SOCKET_PATH, assert_contains, send_signal, start_notification_monitor, wait_until,
};

fn kill_agent(witty: &Sandbox, record: &Value) -> Value {
    let mut watch =
        witty.spawn_json_stream(&["watch", "agents", "-p", &record["pane_id"].to_string()]);
    watch.wait_for_value(|_| true);
    send_signal(record["pid"].as_u64().unwrap() as u32, Signal::KILL);
    watch.wait_for_value(|record| record["state"] == "none" && record["outcome"] == "failed")
}

fn list_agents(witty: &Sandbox) -> Value {
    witty.run_json(&["list", "agents", "--all"])
}

/// Kills an agent during a turn, and asserts that it is listed as failed and can be resumed.
fn assert_resumes_after_kill(is_under_shell: bool) {
    let witty = create_sandbox();
    let command_line = "cd ~/project && ~/bin/claude --model opus";
    let pane = if is_under_shell {
        start_under_shell(&witty, &format!("({command_line})"))
    } else {
        witty.ok(&["tab", "create", "--", "bash", "-c", command_line])
    };
    wait_for_state(&witty, &pane, "idle");
    witty.send_keys(&pane, "work{Enter}draft");
    kill_agent(&witty, &wait_for_state(&witty, &pane, "working"));

    witty.ok(&["plugin", "reload", "agents"]);
    let record = list_agents(&witty)[0].take();
    for (key, expected) in [
        ("state", json!("none")),
        ("outcome", json!("failed")),
        ("unseen", json!(true)),
        ("resumable", json!(true)),
        ("was_in_turn", json!(true)),
    ] {
        assert_eq!(record[key], expected, "{record}");
    }
    let await_output = witty.run(&["agent", "await", "-p", &pane]);
    assert_eq!(await_output.exit_code, 4, "{await_output:?}");

    assert_eq!(witty.run_json(&["agent", "resume", "-p", &pane])["outcome"], "done");
    assert_eq!(read_last_run(&witty, &pane), "project||--resume|id1|--model|opus");
    let records = list_agents(&witty);
    assert_eq!([&records[0]["state"], &records[1]], [&json!("idle"), &Value::Null]);
}

#[test]
fn resumes_killed_agent_under_shell() {
    assert_resumes_after_kill(true);
}

#[test]
fn resumes_killed_agent_that_was_pane_program() {
    assert_resumes_after_kill(false);
}

#[test]
fn lists_crash_during_send_until_agent_stop() {
    let witty = create_sandbox();
    let pane = start_under_shell(&witty, "claude");
    assert_eq!(witty.run(&["agent", "send", "-p", &pane, "--capture", "crash"]).exit_code, 4);
    wait_until("the crash is listed", || (list_agents(&witty)[0]["unseen"] == true).then_some(()));
    witty.ok(&["agent", "stop", "-p", &pane]);
}

#[test]
fn removes_conversation_after_slow_exit() {
    let witty = create_sandbox();
    let pane = start_under_shell(&witty, "claude");
    let mut watch = witty.spawn_json_stream(&["watch", "agents", "-p", &pane]);
    watch.wait_for_value(|_| true);
    witty.send_keys(&pane, "clear{Enter}");
    watch.wait_for_value(|record| record["state"] == "none");
    watch.wait_for_value(|record| record["state"] != "none");
    witty.send_keys(&pane, "{Enter}");
    wait_until("the stored conversation is removed", || {
        get_stored_conversation(&witty, &pane).is_null().then_some(())
    });
}

#[test]
fn reports_crash_only_for_nonzero_exit_code() {
    let witty = create_sandbox();
    let pane = start_under_shell(&witty, "claude");
    witty.send_keys(&pane, "exit 0{Enter}");
    wait_until("the stored conversation is removed", || {
        get_stored_conversation(&witty, &pane).is_null().then_some(())
    });
    assert_eq!(list_agents(&witty), json!([]));

    let pane = witty.ok(&["tab", "create", "--", witty.get_path("bin/claude").to_str().unwrap()]);
    wait_for_state(&witty, &pane, "idle");
    witty.send_keys(&pane, "exit 3{Enter}");
    let record = wait_for_state(&witty, &pane, "none");
    let record = wait_until("the crash is listed", || {
        Some(list_agents(&witty)[0].take()).filter(|entry| entry["pid"] == record["pid"])
    });
    assert_eq!(record["message"], "exited with code 3");
    assert_eq!([&record["resumable"], &record["was_in_turn"]], [true, false]);
    witty.ok(&["pane", "close", "-p", &pane]);
    wait_until("no crash is listed", || (list_agents(&witty) == json!([])).then_some(()));
}

#[test]
fn notifies_of_crash_and_shows_badge_until_seen() {
    require_programs!("dbus-daemon", "dbus-monitor");
    let (witty, _desktop, mut read_notification) = start_notification_monitor(Sandbox::new());
    let outer_sandbox = Sandbox::new();
    witty.create_shell_tab();
    let agent = MockAgent::new(&witty, "bot");
    agent.send_osc("7501;state=working:app=bot");
    kill_agent(&witty, &agent.wait_for_state("working"));
    assert_contains(&read_notification(), r#"bot in pane 2 has crashed" "killed by signal 9"#);

    let socket = witty.get_path(SOCKET_PATH);
    let viewer = outer_sandbox.tab(&format!("WITTY_SOCKET={} witty attach", socket.display()));
    let has_badge = || {
        outer_sandbox.get_screen_text(&viewer).lines().next().is_some_and(|bar| bar.contains('✗'))
    };
    wait_until("the tab has the badge", || has_badge().then_some(()));
    outer_sandbox.send_keys(&viewer, r"{Ctrl-\}n");
    wait_until("the badge is removed", || (!has_badge()).then_some(()));
    assert_eq!(list_agents(&witty), json!([]));
}
