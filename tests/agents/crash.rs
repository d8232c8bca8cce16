//! An agent that is killed during a turn is listed as failed, and resumes with its options.

use serde_json::Value;

use crate::concurrency::wait_until;
use crate::sandbox::{
    Agent, Release, create_sandbox, create_sandbox_for, install_required_hooks, run_program,
};

fn kill_and_resume(kind: &str, options: &[&str]) {
    let witty = create_sandbox();
    install_required_hooks(&witty, kind, Release::Latest);
    // pi overwrites its command line, so the adapter must be running before pi starts.
    witty.ok(&["plugin", "list"]);
    let agent = Agent { witty: &witty, pane: witty.create_shell_tab() };
    let mut watch = witty.spawn_json_stream(&["watch", "agents", "-p", &agent.pane]);
    witty.send_keys(&agent.pane, &format!("cd project; {kind} {}{{Enter}}", options.join(" ")));
    watch.wait_for_value(|record| record["state"] == "idle");
    agent.run_turn("hello", "done");
    assert_eq!(agent.run_command("send", &["SLOW 60"]).0, 0);
    let record_before = agent.get_record();
    // Kill the process group, as Codex and Gemini CLI each have two processes.
    run_program(&witty, "bash", &["-c", &format!("kill -9 -- -{}", record_before["pid"])]);
    let crash_record =
        watch.wait_for_value(|record| record["state"] == "none" && record["outcome"] == "failed");
    assert_eq!(
        [&crash_record["unseen"], &crash_record["resumable"], &crash_record["was_in_turn"]],
        [true; 3]
    );

    let (_, result) = agent.run_command("resume", &[]);
    assert_eq!(result["outcome"], "done", "{result}");
    agent.run_turn("again", "done");
    assert_eq!(agent.get_record()["conversation"], record_before["conversation"]);
    // After a turn, the pane's metadata holds the options of the resumed process.
    let info = witty.run_json(&["pane", "info", "-p", &agent.pane]);
    let stored_conversation: Value =
        serde_json::from_str(info["meta"]["agent-conversation"].as_str().unwrap()).unwrap();
    assert_eq!(stored_conversation["launch"]["arguments"], serde_json::json!(options));

    // A normal exit must not be recorded as a crash.
    agent.run_command("send", &["--raw", if kind == "claude" { "/exit" } else { "/quit" }]);
    wait_until(|| {
        witty.run_json(&["pane", "info", "-p", &agent.pane])["meta"]["agent-conversation"].is_null()
    });
}

#[test]
#[ignore = "run with `make test-agents`"]
fn resumes_claude_after_sigkill() {
    kill_and_resume("claude", &["--permission-mode", "plan"]);
}

#[test]
#[ignore = "run with `make test-agents`"]
fn resumes_codex_after_sigkill() {
    kill_and_resume("codex", &["-s", "read-only"]);
}

#[test]
#[ignore = "run with `make test-agents`"]
fn resumes_pi_after_sigkill() {
    kill_and_resume("pi", &["--tools", "read"]);
}

#[test]
#[ignore = "run with `make test-agents`"]
fn resumes_gemini_after_sigkill() {
    kill_and_resume("gemini", &["--approval-mode", "auto_edit"]);
}

#[test]
#[ignore = "run with `make test-agents`"]
fn submits_prompts_in_tmux_without_osc_7501() {
    let witty = create_sandbox_for(Release::Legacy);
    for kind in ["claude", "codex"] {
        let pane = witty.tab(&format!("cd ~/project; tmux -S ~/{kind}.socket new {kind}"));
        let agent = Agent { witty: &witty, pane };
        let mut watch = witty.spawn_json_stream(&["watch", "agents", "-p", &agent.pane]);
        assert_eq!(watch.wait_for_value(|record| record["state"] == "idle")["agent"], kind);
        let turn = agent.run_turn("hello", "done");
        assert!(turn["output"].as_str().unwrap().contains("Mock reply to: hello"), "{turn}");
    }
}
