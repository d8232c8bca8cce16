//! Qwen Code, a fork of Gemini CLI that has rules but no adapter.

use crate::sandbox::{Agent, create_sandbox};
use crate::shared_directory::check_concurrent_agents;

#[test]
#[ignore = "run with `make test-agents`"]
fn reports_kind_outcomes_and_replies() {
    let witty = create_sandbox();
    let agent = Agent::start(&witty, "qwen");
    assert_eq!(agent.get_record()["agent"], "qwen");
    assert_eq!(agent.run_turn("ECHO first", "done")["output"], "Echo: first");
    assert_eq!(agent.get_record()["usage"]["model"], "mock-1");
    agent.run_turn("TOOL", "needs_input");
    agent.answer_with_keys("{Enter}", "done");
    assert!(witty.get_path("project/mock-tool-ran").exists());

    // The replies fill the screen, so that Qwen Code displays its scrollbar.
    for prompt in ["!touch ran", "/help", "?", r"ends in \", "ends in @READ", "exit"] {
        let turn = agent.run_turn(prompt, "done");
        let output = turn["output"].as_str().unwrap();
        assert!(output.starts_with("Mock reply") && output.ends_with("line(s)."), "{turn}");
    }
    assert!(!witty.get_path("project/ran").exists());
    let words = "word ".repeat(50);
    let output = agent.run_turn(&format!("ECHO {words}end"), "done")["output"].take();
    assert_eq!(output.as_str().unwrap().replace('\n', " "), format!("Echo: {words}end"));

    assert_eq!(agent.run_command("send", &["SLOW 30"]).0, 0);
    witty.wait(&agent.pane, "tick1");
    agent.answer_with_keys("{Escape}", "interrupted");
    // Qwen Code restores the interrupted prompt to the input box.
    assert_eq!(agent.run_command("send", &["more"]).1["reason"], "draft");
    witty.ok(&["send-keys", "-p", &agent.pane, "{Ctrl-u}", "--wait-stable"]);
    agent.run_turn("FAIL", "failed");
}

#[test]
#[ignore = "run with `make test-agents`"]
fn separates_concurrent_agents() {
    check_concurrent_agents(&create_sandbox(), "qwen", None);
}
