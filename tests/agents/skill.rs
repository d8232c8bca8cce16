//! Each agent discovers the skill exactly once, and accepts a prompt that invokes it.

use std::fs;

use witty_testing::{Sandbox, wait_for_output};

use crate::sandbox::{Agent, Release, create_sandbox, create_sandbox_for};

const SKILL_PROMPT: &str = "/witty open a split with htop";

fn install_skill(witty: Sandbox) -> Sandbox {
    witty.ok(&["skill", "install"]);
    witty
}

/// Runs `command_line`, asserts success, and returns its standard output and standard error.
fn run_shell_command(witty: &Sandbox, command_line: &str) -> String {
    // Redirect to a file, since opencode exits before it has flushed its output to a pipe.
    let script = format!("cd project; {command_line} >../output 2>&1");
    let result =
        wait_for_output(witty.prepare_program("sh").args(["-c", &script]).spawn().unwrap());
    let output = fs::read_to_string(witty.get_path("output")).unwrap();
    assert_eq!(result.exit_code, 0, "{output}");
    output
}

/// Runs a turn with `SKILL_PROMPT`, and returns the agent's transcript.
fn send_skill_prompt(agent: &Agent) -> String {
    let (_, result) =
        agent.run_command("send", &["--raw", "--capture", "--timeout", "60", SKILL_PROMPT]);
    assert_eq!(result["outcome"], "done", "{result}");
    fs::read_to_string(agent.get_record()["usage"]["transcript_path"].as_str().unwrap()).unwrap()
}

#[test]
#[ignore = "run with `make test-agents`"]
fn lists_and_invokes_skill_in_claude() {
    let witty = install_skill(create_sandbox());
    let agent = Agent::start(&witty, "claude");
    assert!(send_skill_prompt(&agent).contains("Stay in your own panes"));
    // The mock repeats the last line that it was sent.
    let reply = witty.ok(&["agent", "read", "-p", &agent.pane]);
    assert_eq!(reply, "Mock reply to: ARGUMENTS: open a split with htop");
    witty.send_keys(&agent.pane, "/witt");
    witty.wait(&agent.pane, "/witty +Control the witty");
}

#[test]
#[ignore = "run with `make test-agents`"]
fn lists_skill_in_codex() {
    let prompt = run_shell_command(&install_skill(create_sandbox()), "codex debug prompt-input");
    assert_eq!(prompt.matches("- witty: ").count(), 1, "{prompt}");
}

#[test]
#[ignore = "run with `make test-agents`"]
fn lists_skill_once_in_opencode_1() {
    for (disable_flag, directory) in [("1", ".config/opencode"), ("0", ".claude")] {
        let witty = create_sandbox_for(Release::Opencode1);
        let witty = install_skill(witty.with_env("OPENCODE_DISABLE_CLAUDE_CODE", disable_flag));
        let listing = run_shell_command(&witty, "opencode debug skill --print-logs");
        assert!(listing.contains(&format!("{directory}/skills/witty/SKILL.md")), "{listing}");
        assert!(!listing.contains("duplicate skill"), "{listing}");
    }
}

#[test]
#[ignore = "run with `make test-agents`"]
fn invokes_skill_in_opencode() {
    let witty = install_skill(create_sandbox());
    let agent = Agent::start(&witty, "opencode");
    let (_, result) =
        agent.run_command("send", &["--raw", "--wait", "--timeout", "60", SKILL_PROMPT]);
    assert_eq!(result["outcome"], "done", "{result}");
    witty.wait(&agent.pane, "Load the skill named witty");
}

#[test]
#[ignore = "run with `make test-agents`"]
fn lists_and_invokes_skill_in_pi() {
    let witty = install_skill(create_sandbox());
    let agent = Agent::start(&witty, "pi");
    // pi reports idle before it has listed its skills and extensions.
    witty.wait(&agent.pane, r"\[Extensions\]");
    let screen = witty.get_screen_text(&agent.pane);
    assert!(screen.contains("[Skills]\n  witty\n") && !screen.contains("conflict"), "{screen}");
    assert!(send_skill_prompt(&agent).contains("may be empty: open a split with htop"));
}
