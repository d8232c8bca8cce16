//! State reports from any program, and their output in `list agents` and `watch agents`.

use rustix::process::Signal;
use serde_json::json;
use witty_testing::Sandbox;

use super::mock_agent::MockAgent;
use crate::support::{assert_contains, send_signal};

#[test]
fn lists_reporting_program_as_record_and_row() {
    let witty = Sandbox::new();
    let agent = MockAgent::new(&witty, "bot");
    assert_eq!(witty.run_json(&["list", "agents"]), json!([]));
    assert_contains(
        &witty.error(&["agent", "send", "-p", &agent.pane, "hello"]),
        "not running an agent",
    );
    let transcript_path = witty.write_file(".claude/projects/other.jsonl", "");
    agent.send_osc(&format!(
        "7337;agent-usage;bot;in=1234567;out=900;ctx=82000;ctxmax=200000;cost=0.4213;model=m;tx={}",
        transcript_path.display()
    ));
    agent.send_osc("7337;agent-usage;out=1100");
    agent.send_osc("7337;agent-usage;out=50");
    agent.send_osc("7337;agent-status;bot;input;Run it; now?");
    let record = agent.wait_for_state("input");
    let usage = json!({
        "input_tokens": 1_234_567, "output_tokens": 1150, "context_used": 82_000, "context_max": 200_000,
        "cost_usd": 0.4213, "cost_is_estimate": false, "model": "m",
    });
    assert_eq!(
        [&record["usage"], &record["agent"], &record["source"]],
        [&usage, &json!("bot"), &json!("osc7337")]
    );
    let table = witty.ok(&["list", "agents"]);
    let rows: Vec<_> =
        table.lines().map(|row| row.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    assert_eq!(
        rows,
        [
            "PANE SESSION STATE MODEL IN OUT CTX COST AGENT NAME MESSAGE",
            "1 1 input m 1.2M 1K 82K/200K $0.42 bot - Run it; now?"
        ]
    );
    assert_contains(&witty.ok(&["list", "agents", "--color"]), "\x1b[38;5;5m◆");
    assert_contains(&witty.error(&["agent", "read", "-p", &agent.pane]), "no transcript");

    witty.ok(&["session", "create", "other"]);
    let count_agents = |arguments: &[&str]| {
        witty.run_json(&[&["list", "agents"], arguments].concat()).as_array().unwrap().len()
    };
    assert_eq!(
        [
            count_agents(&[]),
            count_agents(&["--all"]),
            count_agents(&["-s", "1"]),
            count_agents(&["-p", "1"])
        ],
        [0, 1, 1, 1]
    );
}

#[test]
fn answers_status_query_in_order() {
    let witty = Sandbox::new();
    let pane = witty.tab(
        r#"stty -echo -icanon; printf '\e]7501;?\a\e[5n'; read -rd n all; echo "$all" | cat -v"#,
    );
    assert_eq!(witty.wait(&pane, "0$"), "^[]7501;?^G^[[0");
}

#[test]
fn reports_thousand_turns_from_one_write() {
    let witty = Sandbox::new();
    let agent = MockAgent::new(&witty, "bot");
    agent.send_osc("7501;state=idle");
    let mut watch = agent.watch_records();
    watch.wait_for_value(|_| true);
    agent.write_output("\x1b]7501;state=working\x07\x1b]7501;state=done\x07".repeat(1000));
    assert_eq!(watch.collect_changes("state", "idle", 2000), ["working", "idle"].repeat(1000));
}

#[test]
fn propagates_blocked_subtask_and_sanitizes_message() {
    let witty = Sandbox::new();
    let agent = MockAgent::new(&witty, "bot");
    agent.send_osc("7501;state=working");
    // The message is "a\e[2J\nb" in base64.
    agent.send_osc("7501;state=blocked:id=child:msg=YRtbMkoKYg==");
    assert_eq!(agent.wait_for_state("input")["message"], "a [2J b");
    agent.send_osc("7501;state=clear:id=child");
    agent.wait_for_state("working");
    let mut watch = agent.watch_records();
    watch.wait_for_value(|_| true);
    agent.send_osc("7501;state=clear");
    watch.wait_for_value(|record| record["state"] == "none");
}

#[test]
fn clears_only_child_ids() {
    let witty = Sandbox::new();
    let agent = MockAgent::new(&witty, "bot");
    agent.send_osc("7501;state=blocked:id=deploy/eu/west:kind=permission");
    agent.send_osc("7501;state=blocked:id=deployment:kind=question");
    agent.send_osc("7501;state=clear:id=deploy");
    agent.send_osc("7501;state=done");
    agent.watch_records().wait_for_value(|record| record["message"] == "question");
    agent.send_osc("7501;state=clear:id=deployment");
    agent.wait_for_state("idle");
}

#[test]
fn ignores_child_report_during_parent_turn() {
    let witty = Sandbox::new();
    let agent = MockAgent::new(&witty, "bot");
    agent.send_osc("7501;state=working:app=bot");
    let mut watch = agent.watch_records();
    watch.wait_for_value(|_| true);
    agent.write_output("\x1b]7501;state=done:app=child\x07\x1b]7501;state=clear:app=child\x07");
    agent.run_script("witty agent report --state idle --agent child");
    agent.send_osc("7501;state=blocked:app=bot");
    assert_eq!(watch.wait_for_value(|_| true)["state"], "input");
}

#[test]
fn reports_error_without_turn_and_ends_agent_after_last_clear() {
    let witty = Sandbox::new();
    let [failed_agent, subtask_agent] = [(); 2].map(|()| MockAgent::new(&witty, "bot"));
    failed_agent.write_output("\x1b]7501;state=idle\x07\x1b]7501;state=error\x07");
    failed_agent.watch_records().wait_for_value(|record| record["outcome"] == "failed");
    subtask_agent.send_osc("7501;state=working:id=a");
    let mut watch = subtask_agent.watch_records();
    watch.wait_for_value(|_| true);
    subtask_agent.send_osc("7501;state=clear:id=a");
    assert_eq!(watch.wait_for_value(|_| true)["state"], "none");
}

#[test]
fn tracks_reporting_script_until_process_exits() {
    let witty = Sandbox::new();
    let shell = witty.create_shell_tab();
    let mut watch = witty.spawn_json_stream(&["watch", "agents"]);
    witty.send_keys(
        &shell,
        "sh -c 'witty agent report --state working --message busy; read line'{Enter}",
    );
    let record = watch.wait_for_value(|record| record["state"] == "working");
    assert_eq!([&record["message"], &record["source"]], ["busy", "report"]);
    send_signal(record["pid"].as_u64().unwrap() as u32, Signal::KILL);
    watch.wait_for_value(|record| record["state"] == "none");
    assert_eq!(witty.run(&["agent", "await", "-p", &shell]).exit_code, 4);

    witty.send_keys(&shell, "witty agent report --state input{Enter}");
    let pid = watch.wait_for_value(|record| record["state"] == "input")["pid"].take();
    assert_eq!(pid, witty.run_json(&["pane", "info", "-p", &shell])["pid"]);
}

#[test]
fn corrects_stale_report_after_interrupt_or_kill() {
    let witty = Sandbox::new();
    for name in ["bot", "claude"] {
        let agent = MockAgent::new(&witty, name);
        let start_turn = || match name {
            "bot" => agent.send_osc("7337;agent-status;bot;working"),
            _ => agent.run_hook(r#"{"hook_event_name": "UserPromptSubmit"}"#),
        };
        start_turn();
        let mut watch = agent.watch_records();
        watch
            .wait_for_value(|record| record["state"] == "working" && record["source"] != "process");
        witty.send_keys(&agent.pane, "{Escape}");
        assert_eq!(
            watch.wait_for_value(|record| record["state"] == "idle")["outcome"],
            "interrupted"
        );
        start_turn();
        let pid =
            watch.wait_for_value(|record| record["state"] == "working")["pid"].as_u64().unwrap();
        send_signal(pid as u32, Signal::KILL);
        watch.wait_for_value(|record| record["state"] == "none");
    }
}

#[test]
fn never_reports_idle_for_unrecognized_screen() {
    let witty = Sandbox::new();
    let agent = MockAgent::new(&witty, "claude");
    let mut watch = agent.watch_records();
    assert_eq!(watch.wait_for_value(|_| true)["state"], "working");
    agent.write_output("\x1b[?2004hA new kind of dialog\n  Continue?");
    agent.run_hook(r#"{"hook_event_name": "SessionStart", "source": "resume"}"#);
    assert_eq!(watch.collect_changes("state", "working", 1), ["input"]);
    let explanation = witty.ok(&["agent", "explain", "-p", &agent.pane]);
    for part in ["no rule matches", "Continue?"] {
        assert_contains(&explanation, part);
    }
    assert_contains(&witty.ok(&["agent", "explain", "-p", &witty.create_shell_tab()]), "no agent");
}

#[test]
fn restores_states_and_replays_reports_after_reload() {
    let witty = Sandbox::new();
    let [failed_agent, reporting_agent, late_agent] =
        [(); 3].map(|()| MockAgent::new(&witty, "bot"));
    failed_agent.write_output("\x1b]7501;state=working\x07\x1b]7501;state=error:msg=b29wcw\x07");
    reporting_agent.run_script("witty agent report --state input --message why");
    let records_before = [failed_agent.wait_for_state("idle"), reporting_agent.get_record()];
    witty.ok(&["plugin", "disable", "agents"]);
    late_agent.send_osc("7501;state=blocked:kind=question");
    witty.ok(&["plugin", "enable", "agents"]);
    assert_eq!([failed_agent.get_record(), reporting_agent.get_record()], records_before);
    assert_eq!(late_agent.wait_for_state("input")["message"], "question");
    assert_eq!(witty.run(&["agent", "await", "-p", &failed_agent.pane]).exit_code, 5);
}
