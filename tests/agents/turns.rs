//! First prompts, images, numbered answers, and replies that are read from the screen.

use witty_testing::Sandbox;

use crate::sandbox::{Agent, Release, create_sandbox, create_sandbox_for, run_program};

fn start_agent<'a>(witty: &'a Sandbox, kind: &str, arguments: &[&str]) -> Agent<'a> {
    let start_arguments = ["agent", "start", kind, "--cwd", "project", "--timeout", "120"];
    let output = witty.run(&[&start_arguments, arguments].concat());
    let agent = Agent { witty, pane: output.stdout.trim().into() };
    assert_eq!(output.exit_code, 0, "{kind}: {output:?}");
    agent
}

fn check_prompt_argument(release: Release, commands: &[(&str, &[&str])]) {
    let witty = create_sandbox_for(release);
    for (kind, options) in commands {
        let agent = start_agent(&witty, kind, &[&["--"], *options, &["SLOW 5"]].concat());
        assert_eq!(agent.get_record()["state"], "working", "{kind}");
        let (code, result) = agent.run_command("await", &["--capture", "--timeout", "120"]);
        assert_eq!(code, 0, "{kind}: {result}");
        assert!(result["output"].as_str().unwrap().contains("Slow reply"), "{kind}: {result}");
        agent.run_command("stop", &[]);
    }
}

#[test]
#[ignore = "run with `make test-agents`"]
fn submits_prompt_right_after_trust_dialog() {
    let witty = create_sandbox();
    for kind in ["claude", "codex"] {
        run_program(&witty, "git", &["init", "-q", kind]);
        let output = witty.run(&["agent", "start", kind, "--cwd", kind]);
        assert_eq!(output.exit_code, 2, "{output:?}");
        let agent = Agent { witty: &witty, pane: output.stdout.trim().into() };
        assert_eq!(agent.run_command("answer", &["approve"]).0, 0);
        assert_eq!(agent.run_command("await", &["--timeout", "55"]).1["outcome"], "done");
        assert_eq!(agent.run_turn("hello", "done")["output"], "Mock reply to: hello");
    }
}

#[test]
#[ignore = "run with `make test-agents`"]
fn awaits_turn_of_prompt_argument() {
    check_prompt_argument(
        Release::Latest,
        &[
            ("claude", &[]),
            ("codex", &[]),
            ("gemini", &["-i"]),
            ("pi", &[]),
            ("opencode", &["--prompt"]),
        ],
    );
}

#[test]
#[ignore = "run with `make test-agents`"]
fn awaits_turn_of_prompt_argument_on_earlier_releases() {
    check_prompt_argument(Release::Legacy, &[("claude", &[]), ("codex", &[])]);
    check_prompt_argument(Release::Opencode1, &[("opencode", &["--prompt"])]);
}

#[test]
#[ignore = "run with `make test-agents`"]
fn sends_image_and_text_in_one_turn() {
    let witty = create_sandbox();
    witty.ok(&["screenshot", "-p", &witty.create_shell_tab(), "-o", "it's a shot.png"]);
    for kind in ["claude", "codex"] {
        let agent = Agent::start(&witty, kind);
        let (_, result) =
            agent.run_command("send", &["--capture", "--image", "it's a shot.png", "IMAGES"]);
        assert_eq!(result["output"], "Images: 1", "{kind}: {result}");
        witty.ok(&["send-image", "-p", &agent.pane, "it's a shot.png"]);
        witty.ok(&["wait", "-p", &agent.pane, "--stable", "700"]);
        assert_eq!(agent.run_turn("IMAGES", "done")["output"], "Images: 2", "{kind}");
        agent.run_command("stop", &[]);
    }
}

#[test]
#[ignore = "run with `make test-agents`"]
fn selects_question_option_by_number() {
    let witty = create_sandbox();
    for kind in ["claude", "gemini", "opencode"] {
        let agent = Agent::start(&witty, kind);
        agent.run_turn("ASK", "needs_input");
        assert_eq!(agent.run_command("answer", &["approve"]).0, 1, "{kind}");
        assert_eq!(agent.run_command("answer", &["2"]).0, 0, "{kind}");
        assert_eq!(agent.run_command("await", &["--state", "any"]).0, 0, "{kind}");
        let screen = witty.get_screen_text(&agent.pane);
        assert!(screen.contains("Blue") && !screen.contains("Red"), "{kind}: {screen}");
        agent.run_command("stop", &[]);
    }
}

#[test]
#[ignore = "run with `make test-agents`"]
fn reads_reply_from_screen_without_transcript() {
    for release in [Release::Latest, Release::Legacy] {
        let witty = create_sandbox_for(release);
        for kind in ["claude", "codex"] {
            // A user's rule file describes the kind, and no adapter reads its transcripts.
            let rules = match kind {
                "claude" => include_str!("../../plugins/agent-claude/rules.toml"),
                _ => include_str!("../../plugins/agent-codex/rules.toml"),
            };
            witty.write_file(&format!(".config/witty/agents/{kind}.toml"), rules);
            witty.ok(&["plugin", "disable", &format!("agent-{kind}")]);
            let agent = Agent::start(&witty, kind);
            for prompt in ["first", "again", "again", "again", "again", "again"] {
                let result = agent.run_turn(prompt, "done");
                assert_eq!(result["output"], format!("Mock reply to: {prompt}"), "{kind}");
                assert_eq!(result["output_source"], "screen");
            }
            assert_eq!(agent.run_turn("SLOW 2", "done")["output"], "Slow reply.\ntick 1\ntick 2");
            agent.run_command("stop", &[]);
        }
    }
}
