//! Sending prompts, and waiting for turns.

use std::fs;

use serde_json::{Value, json};
use witty_testing::{Sandbox, wait_for_output};

use super::mock_agent::MockAgent;
use crate::support::{assert_contains, write_executable};

/// Starts `composer.py` as the program `name` in the directory `name`, and returns its pane.
pub fn start_composer(witty: &Sandbox, name: &str, options: &[&str]) -> String {
    let path = write_executable(
        witty,
        &format!("{name}/{name}"),
        &format!("#!/usr/bin/env python3\n{}", include_str!("composer.py")),
    );
    // A positional argument would be parsed as an initial prompt.
    let options = Vec::from_iter(options.iter().map(|option| format!("--option={option}")));
    let command = ["agent", "start", &path, "--cwd", name, "--"];
    witty.ok(&Vec::from_iter(command.into_iter().chain(options.iter().map(String::as_str))))
}

pub fn read_submitted_prompts(witty: &Sandbox, name: &str) -> Vec<String> {
    let log = fs::read_to_string(witty.get_path(name).join("submitted")).unwrap_or_default();
    log.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub fn send_prompt(witty: &Sandbox, pane: &str, arguments: &[&str]) -> (i32, Value) {
    let output = witty.run(&[&["--json", "agent", "send", "-p", pane], arguments].concat());
    (
        output.exit_code,
        serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("{output:?}")),
    )
}

#[test]
fn maps_each_outcome_to_exit_code() {
    require_programs!("python3");
    let witty = Sandbox::new();
    let pane = start_composer(&witty, "bot", &["bracketed"]);
    let get_outcome = |arguments: &[&str]| {
        let (code, result) = send_prompt(&witty, &pane, arguments);
        format!("{code} {}", result["outcome"].as_str().or(result["reason"].as_str()).unwrap())
    };
    let (_, first_result) = send_prompt(&witty, &pane, &["hello", "--capture"]);
    assert_contains(first_result["output"].as_str().unwrap(), "reply to hello");
    assert_eq!(
        send_prompt(&witty, &pane, &["again", "--tokens"]).1["tokens"],
        json!({ "input": 10 })
    );
    assert_eq!(get_outcome(&["fail", "--wait"]), "5 failed");

    assert_eq!(get_outcome(&["block", "--wait"]), "2 needs_input");
    assert_eq!([get_outcome(&["yes"]), get_outcome(&["yes", "--queue"])], ["1 input"; 2]);
    assert_contains(&witty.error(&["agent", "send", "-p", &pane, "yes"]), "send-keys");
    witty.send_keys(&pane, "n");
    assert_eq!(witty.run(&["agent", "await", "-p", &pane, "--state", "any"]).exit_code, 0);

    assert_eq!(get_outcome(&["hold", "--wait", "--timeout", "0.1"]), "3 timeout");
    assert_eq!(get_outcome(&["more"]), "1 working");
    assert_eq!(get_outcome(&["more", "--queue", "--timeout", "0.1"]), "3 timeout");
    assert_contains(&witty.error(&["agent", "send", "-p", &pane, " \n"]), "empty");
    witty.ok(&["agent", "stop", "-p", &pane]);
    assert_eq!(witty.run(&["agent", "await", "-p", &pane]).exit_code, 4);
    assert_eq!(
        read_submitted_prompts(&witty, "bot"),
        ["hello", "again", "fail", "block", "key n", "hold"]
    );
}

#[test]
fn runs_each_queued_prompt_in_separate_turn() {
    require_programs!("python3");
    let witty = Sandbox::new();
    let pane = start_composer(&witty, "bot", &["bracketed"]);
    send_prompt(&witty, &pane, &["hold"]);
    let prompts = ["a", "b", "c", "d"];
    let send_processes = prompts
        .map(|prompt| witty.spawn(&["agent", "send", "-p", &pane, "--queue", "--capture", prompt]));
    witty.send_keys(&pane, "\\x01");
    for (prompt, send_process) in prompts.iter().zip(send_processes) {
        let output = wait_for_output(send_process);
        assert_eq!(output.exit_code, 0, "{output:?}");
        assert_eq!(output.stdout.matches("reply to").count(), 1, "{output:?}");
        assert_contains(&output.stdout, &format!("reply to {prompt}"));
    }
    assert_eq!(read_submitted_prompts(&witty, "bot").len(), 6);
}

#[test]
fn submits_once_or_reports_no_turn_when_enter_is_dropped() {
    require_programs!("python3");
    let witty = Sandbox::new();
    let known_pane = start_composer(&witty, "codex", &["bracketed", "box", "swallow"]);
    assert_eq!(send_prompt(&witty, &known_pane, &["hello", "--wait"]).0, 0);
    assert_eq!(read_submitted_prompts(&witty, "codex"), ["hello"]);

    let unknown_pane = start_composer(&witty, "bot", &["bracketed", "swallow"]);
    let (code, result) = send_prompt(&witty, &unknown_pane, &["hello"]);
    assert_eq!(
        (code, &result["sent"], read_submitted_prompts(&witty, "bot").len()),
        (4, &json!(false), 0)
    );
    assert_contains(result["message"].as_str().unwrap(), "not accepted");
}

#[test]
fn delivers_hundred_prompts_despite_paste_burst_detection() {
    require_programs!("python3");
    let witty = Sandbox::new();
    let prompts: Vec<_> =
        (0..100).map(|number| format!("{number} é\t\"$x\" \\\n").repeat(160) + "end").collect();
    let names = ["a", "b", "c", "d"];
    let panes = names.map(|name| {
        start_composer(&witty, name, &["burst", if name < "c" { "bracketed" } else { "" }])
    });
    std::thread::scope(|scope| {
        for ((name, pane), prompts) in names.iter().zip(&panes).zip(prompts.chunks(25)) {
            let witty = &witty;
            scope.spawn(move || {
                for prompt in prompts {
                    assert_eq!(send_prompt(witty, pane, &["--wait", prompt]).0, 0);
                }
                assert_eq!(read_submitted_prompts(witty, name), prompts);
            });
        }
    });
}

#[test]
fn refuses_prompt_and_preserves_draft() {
    require_programs!("python3");
    let witty = Sandbox::new();
    for (name, options) in [("bot", &["bracketed"][..]), ("codex", &["bracketed", "box"])] {
        let pane = start_composer(&witty, name, options);
        witty.ok(&["send-keys", "-p", &pane, "draft", "--wait-stable", "50"]);
        let (code, result) = send_prompt(&witty, &pane, &["prompt"]);
        assert_eq!((code, &result["sent"], &result["reason"]), (1, &json!(false), &json!("draft")));
        witty.ok(&["send-keys", "-p", &pane, "{Enter}", "--wait-stable", "50"]);
        assert_eq!(send_prompt(&witty, &pane, &["prompt", "--wait"]).0, 0);
        assert_eq!(read_submitted_prompts(&witty, name), ["draft", "prompt"]);
    }
}

#[test]
fn sends_no_enter_to_dialog_opened_after_paste() {
    require_programs!("python3");
    let witty = Sandbox::new();
    let pane = start_composer(&witty, "bot", &["bracketed", "ask"]);
    let (code, result) = send_prompt(&witty, &pane, &["hello"]);
    assert_eq!(
        (code, &result["reason"], read_submitted_prompts(&witty, "bot").len()),
        (1, &json!("input"), 0)
    );
    assert_contains(result["message"].as_str().unwrap(), "pasted but not submitted");
}

#[test]
fn withholds_second_line_when_first_opens_dialog() {
    let witty = Sandbox::new();
    let script = r"r() { printf '\033]7501;state=%s\a' $1; }; while r idle; read a; do r working; r blocked; read b; echo [$a/$b]; done";
    let pane = witty.ok(&["agent", "start", "sh", "--", "-c", script]);
    for (prompt, code, answer) in [("first\n", 2, "no"), ("second\nyes", 1, "never")] {
        assert_eq!(send_prompt(&witty, &pane, &["--wait", prompt]).0, code);
        let line = witty.ok(&[
            "send-keys",
            "-p",
            &pane,
            &format!("{answer}{{Enter}}"),
            "--wait-for",
            r"\[.*]",
        ]);
        assert_eq!(line, format!("[{}/{answer}]", prompt.lines().next().unwrap()));
        witty.ok(&["agent", "await", "-p", &pane]);
    }
}

#[test]
fn refuses_prompt_after_agent_execs_shell() {
    let witty = Sandbox::new();
    let script = "witty agent report --state idle; read line; exec bash";
    let pane = witty.ok(&["agent", "start", "sh", "--", "-c", script]);
    witty.send_keys(&pane, "{Enter}");
    witty.wait(&pane, r"^\$ $");
    assert_contains(
        &witty.error(&["agent", "send", "-p", &pane, "touch ran"]),
        "not running an agent",
    );
}

#[test]
fn escapes_commands_and_control_characters_in_prompt() {
    require_programs!("python3");
    let witty = Sandbox::new();
    let pane = start_composer(&witty, "codex", &["bracketed", "box"]);
    for arguments in
        [&["!ls"][..], &["/quit"], &["--raw", "/quit"], &["use $skill"], &["a\x1b[201~\x03b"]]
    {
        assert_eq!(send_prompt(&witty, &pane, &[&["--wait"], arguments].concat()).0, 0);
    }
    assert_eq!(
        read_submitted_prompts(&witty, "codex"),
        [r"\!ls", r"\/quit ", "/quit ", "use $skill ", "a[201~b"]
    );
}

#[test]
fn refuses_prompt_for_suspended_agent() {
    let witty = Sandbox::new();
    let shell = witty.create_shell_tab();
    let codex = write_executable(
        &witty,
        "codex",
        "#!/bin/sh\nwitty agent report --state idle; kill -STOP $$\n",
    );
    witty.ok(&["plugin", "list"]);
    witty.send_keys(&shell, &format!("{codex}{{Enter}}"));
    witty.wait(&shell, "Stopped");
    assert_eq!(send_prompt(&witty, &shell, &["touch ran"]).1["reason"], "suspended");
}

#[test]
fn awaits_any_or_all_agents() {
    let witty = Sandbox::new();
    let [first_agent, second_agent] = [(); 2].map(|()| MockAgent::new(&witty, "bot"));
    for agent in [&first_agent, &second_agent] {
        agent.run_script("witty agent report --state working");
    }
    let await_arguments = ["agent", "await", "-p", &first_agent.pane, "-p", &second_agent.pane];
    let [await_any, await_all] =
        ["--any", "--all"].map(|mode| witty.spawn(&[&await_arguments[..], &[mode]].concat()));
    second_agent.send_osc("7501;state=done");
    let output = wait_for_output(await_any);
    assert!(
        output.exit_code == 0
            && output.stdout.starts_with("pane 2: done")
            && output.stdout.lines().count() == 1,
        "{output:?}"
    );
    assert_eq!(witty.run(&[&await_arguments[..], &["--timeout", "0"]].concat()).exit_code, 3);
    first_agent.send_osc("7501;state=error");
    let output = wait_for_output(await_all);
    assert_eq!(output.exit_code, 5);
    for line in ["pane 1: failed", "pane 2: done"] {
        assert_contains(&output.stdout, line);
    }
}

#[test]
fn prints_pane_id_for_every_start_outcome() {
    let witty = Sandbox::new();
    let start_agent = |script, timeout| {
        let output = witty.run(&["agent", "start", "sh", "--timeout", timeout, "--", "-c", script]);
        (output.exit_code, output.stdout)
    };
    assert_eq!(start_agent(r"printf '\033]7501;state=blocked\a'; cat", "60"), (2, "1\n".into()));
    assert_eq!(start_agent("cat", "0.1"), (3, "2\n".into()));
    assert_eq!(start_agent("exit 7", "60"), (4, "3\n".into()));
    assert_contains(&witty.error(&["agent", "start", "no-such-agent"]), "no-such-agent");
    assert_contains(&witty.error(&["agent", "stop", "-p", "2"]), "not running an agent");
}

#[test]
fn times_out_when_prompt_is_never_read() {
    let witty = Sandbox::new();
    let agent = MockAgent::new(&witty, "bot");
    agent.write_output("\x1b[?2004h");
    agent.send_osc("7501;state=idle");
    agent.wait_for_state("idle");
    let send_arguments = ["agent", "send", "-p", &agent.pane, "-", "--timeout", "0.1"];
    let output = witty.run_with_input(&send_arguments, &[b'x'; 200_000]);
    assert_eq!(output.exit_code, 3, "{output:?}");
    assert_contains(&output.stderr, "Enter was not pressed");
}
