//! `agent start`: first prompts, tab names, and the user's shell.

use std::fs;

use rustix::fs::{CWD, Mode, mkfifoat};
use serde_json::json;
use witty_testing::{Sandbox, find_program, wait_for_output};

use super::capture::install_fullscreen_agent;
use crate::support::{assert_contains, write_executable};

#[test]
fn returns_when_initial_turn_starts() {
    require_programs!("python3");
    let witty = Sandbox::new();
    let path = install_fullscreen_agent(&witty, "claude");
    let arguments = ["agent", "start", &path, "--name", "fixer", "--prompt", "-"];
    let output = witty.run_with_input(&arguments, b"hold\n");
    assert_eq!((output.exit_code, &*output.stdout), (0, "1\n"), "{output:?}");
    let record = witty.run_json(&["list", "agents"])[0].take();
    assert_eq!([&record["state"], &record["tab_name"]], ["working", "fixer"]);
    witty.send_keys("fixer", "\\x01");
    assert_eq!(witty.ok(&["agent", "await", "-p", "fixer", "--capture"]), "reply to hold\nline 0");
    assert_contains(&witty.error(&["agent", "start", &path, "--prompt", " "]), "empty");
}

#[test]
fn sends_no_prompt_into_dialog() {
    let witty = Sandbox::new();
    let script = r"printf '\033]7501;state=blocked\a'; cat";
    let output = witty.run(&["agent", "start", "sh", "--prompt", "yes", "--", "-c", script]);
    assert_eq!(output.exit_code, 2);
    assert_contains(&output.stderr, "the prompt was not sent");
    assert_eq!(witty.get_screen_text(output.stdout.trim()), "");
}

#[test]
fn defers_idle_until_prompt_argument_runs() {
    require_programs!("python3");
    let witty = Sandbox::new();
    let path = install_fullscreen_agent(&witty, "claude");
    mkfifoat(CWD, witty.get_path("go"), Mode::RWXU).unwrap();
    witty.create_shell_tab();
    let start_process = witty.spawn(&["agent", "start", &path, "--", "--model", "m", "hold"]);
    let mut watch = witty.spawn_json_stream(&["watch", "agents"]);
    let pane = watch.wait_for_value(|_| true)["pane_id"].to_string();
    witty.wait(&pane, "lines");
    assert_eq!(witty.run(&["agent", "await", "-p", &pane, "--timeout", "0"]).exit_code, 3);
    fs::write(witty.get_path("go"), "").unwrap();
    assert_eq!(wait_for_output(start_process).exit_code, 0);
    assert_eq!(witty.run(&["agent", "await", "-p", &pane, "--timeout", "0"]).exit_code, 3);
    witty.send_keys(&pane, "\\x01");
    assert_eq!(witty.ok(&["agent", "await", "-p", &pane, "--capture"]), "reply to hold\nline 0");
}

#[test]
fn reports_no_turn_for_ignored_prompt_argument() {
    let witty = Sandbox::new();
    let script = "#!/bin/sh\nprintf '\\033[?2004h\\033]7501;state=idle\\a'; read -r line\n\
        printf '\\033]7501;state=working\\a\\033]7501;state=done\\afinished\\n'; cat";
    let path = write_executable(&witty, "bin/claude", script);
    for command in [&["start", &path, "--", "hello"][..], &["await", "-p", "1"]] {
        let output = witty.run(&[&["--json", "agent"], command].concat());
        assert_eq!(output.exit_code, 4, "{output:?}");
        assert_contains(&output.stdout, r#""no_turn""#);
    }
    witty.send_keys("1", "{Enter}");
    witty.wait("1", "finished");
    witty.ok(&["agent", "await", "-p", "1"]);
}

#[test]
fn distinguishes_option_values_from_prompt() {
    require_programs!("python3");
    let witty = Sandbox::new();
    for (kind, options) in [
        ("claude", "--add-dir a b --model m --resume id"),
        ("codex", "-c a=b resume -m m id"),
        ("codex", "resume id -s read-only"),
    ] {
        let path = install_fullscreen_agent(&witty, kind);
        let options = Vec::from_iter(options.split(' '));
        let start_command = ["agent", "start", &path, "--timeout", "10", "--"];
        witty.ok(&[&start_command[..], &options, &["--screen=alternate"]].concat());
    }
}

/// Prints its directory, `$FROM_RC` and its arguments, then reads one line and exits with 7.
const BOT_SCRIPT: &str = r#"#!/bin/sh
printf '<%s>' "${PWD##*/}" "$FROM_RC" "$@"; printf '\n\033]7501;state=idle\a'; read line; exit 7
"#;

/// Asserts that `agent start` applies each kind of definition in the startup file `rc_path`.
fn assert_starts_through_shell(shell: &str, rc_path: &str) {
    let witty = Sandbox::new().with_env("SHELL", find_program(shell).unwrap());
    let search_path = format!("{}:/usr/bin:/bin", witty.get_path("bin").display());
    let witty = witty.with_env("PATH", search_path);
    for path in ["tools/bot", "bin/listed"] {
        write_executable(&witty, path, BOT_SCRIPT);
    }
    witty.write_file("project/README", "");
    let function = match shell {
        "fish" => "function listed; command listed wrapped $argv; end",
        _ => r#"listed() { command listed wrapped "$@"; }"#,
    };
    for (rc, name, expected) in [
        (r#"export PATH="$HOME/tools:$PATH"; cd /"#, "bot", "<>"),
        ("alias bot='~/tools/bot aliased'", "bot", "<><aliased>"),
        (function, "listed", "<><wrapped>"),
        ("export FROM_RC=set", "listed", "<set>"),
    ] {
        witty.write_file(rc_path, rc);
        let arguments = ["a b", "", "$(touch ran);'\"*", "-i"];
        let start_command = ["agent", "start", name, "--cwd", "project", "--"];
        let pane = witty.ok(&[&start_command[..], &arguments].concat());
        let expected = format!("<project>{expected}<{}>", arguments.join("><"));
        assert_eq!(witty.wait(&pane, "^<"), expected, "{shell}: {rc}");
        witty.send_keys(&pane, "{Enter}");
        assert_eq!(witty.run(&["wait", "--exit", "-p", &pane]).exit_code, 7, "{shell}: {rc}");
    }
}

#[test]
fn starts_agent_through_bash() {
    assert_starts_through_shell("bash", ".bashrc");
}

#[test]
fn starts_agent_through_zsh() {
    require_programs!("zsh");
    assert_starts_through_shell("zsh", ".zshrc");
}

#[test]
fn starts_agent_through_fish() {
    require_programs!("fish");
    assert_starts_through_shell("fish", ".config/fish/config.fish");
}

#[test]
fn starts_agent_directly_if_shell_changes_nothing() {
    let witty = Sandbox::new();
    witty.write_file(".bashrc", "echo printed by the startup file; alias other=true");
    let script = r"printf 'started\n\033]7501;state=idle\a'; cat";
    let pane = witty.ok(&["agent", "start", "sh", "--", "-c", script]);
    assert_eq!(witty.get_screen_text(&pane), "started");
}

#[test]
fn ignores_late_startup_report_during_first_turn() {
    let witty = Sandbox::new();
    let script = "#!/bin/sh\nexec 3<>go; printf '\\033[?2004h\\033]0;◐ spinner\\a'; read -r line <&3\n\
        printf '\\033]7501;state=idle\\areported\\n'; read -r line <&3\n\
        printf '\\033]7501;state=done\\a'; cat";
    let path = write_executable(&witty, "bin/claude", script);
    mkfifoat(CWD, witty.get_path("go"), Mode::RWXU).unwrap();
    let pane = witty.ok(&["agent", "start", &path, "--", "hello"]);
    fs::write(witty.get_path("go"), "\n").unwrap();
    witty.wait(&pane, "reported");
    assert_eq!(witty.run(&["agent", "await", "-p", &pane, "--timeout", "0"]).exit_code, 3);
    fs::write(witty.get_path("go"), "\n").unwrap();
    witty.ok(&["agent", "await", "-p", &pane]);
}

#[test]
fn checks_transcript_when_initial_turn_is_unobserved() {
    let witty = Sandbox::new();
    let script = "#!/bin/sh\n\"$WITTY_BIN\" agent-claude <~/\"$1.json\"\n\
        printf '\\033[?2004h\\033]7501;state=idle\\a'; cat";
    let path = write_executable(&witty, "bin/claude", script);
    let start_processes = [("ignored", 2000, 4), ("answered", 2999, 0)].map(|(id, year, exit_code)| {
        let line = json!({
            "type": "assistant", "timestamp": format!("{year}-01-01T00:00:00.000Z"),
            "message": { "id": id, "model": "m", "content": [{ "type": "text", "text": "reply" }],
                "usage": { "input_tokens": 1, "output_tokens": 1 } },
        });
        let transcript = witty.write_file(&format!(".claude/projects/p/{id}.jsonl"), format!("{line}\n"));
        let hook = json!({ "hook_event_name": "SessionStart", "session_id": id, "transcript_path": transcript });
        witty.write_file(&format!("{id}.json"), hook.to_string());
        witty.create_shell_tab();
        (witty.spawn(&["agent", "start", &path, "--", id]), exit_code)
    });
    for (start_process, exit_code) in start_processes {
        let output = wait_for_output(start_process);
        assert_eq!(output.exit_code, exit_code, "{output:?}");
        assert_eq!(output.stderr.contains("started no turn"), exit_code == 4, "{output:?}");
    }
}

/// Asserts that the caller's `[keep]` variables override those in the startup file `rc_path`.
fn assert_caller_variables_override(shell: &str, rc_path: &str) {
    let caller_value = "/a b/$(touch ran)'\"*";
    let witty = Sandbox::new().with_env("SHELL", find_program(shell).unwrap());
    let witty = witty.with_env("FROM_CALLER", caller_value);
    let script = BOT_SCRIPT.replace(r#""$@""#, r#""$FROM_CALLER" "$WITTY_KEEP_FROM_CALLER""#);
    write_executable(&witty, "tools/bot", &script);
    witty
        .write_file(".config/witty/agents/bot.toml", "keep.variables = ['FROM_CALLER', 'FROM_RC']");
    for definition in [r#"export PATH="$HOME/tools:$PATH""#, "alias bot='~/tools/bot'"] {
        witty.write_file(rc_path, format!("export FROM_RC=rc FROM_CALLER=rc; {definition}"));
        let pane = witty.ok(&["agent", "start", "bot"]);
        assert_contains(&witty.wait(&pane, "^<"), &format!("<rc><{caller_value}><>"));
    }
}

#[test]
fn overrides_bash_startup_file_with_caller_variables() {
    assert_caller_variables_override("bash", ".bashrc");
}

#[test]
fn overrides_zsh_startup_file_with_caller_variables() {
    require_programs!("zsh");
    assert_caller_variables_override("zsh", ".zshrc");
}

#[test]
fn overrides_fish_startup_file_with_caller_variables() {
    require_programs!("fish");
    assert_caller_variables_override("fish", ".config/fish/config.fish");
}

#[test]
fn infers_turn_from_done_report_alone() {
    let witty = Sandbox::new();
    let script = r"printf '\033]7501;state=idle\a'; read -r line; printf 'reply\n\033]7501;state=done\a'; cat";
    let pane = witty.ok(&["agent", "start", "sh", "--", "-c", script]);
    assert_eq!(
        witty.run_json(&["agent", "send", "-p", &pane, "hello", "--wait"])["outcome"],
        "done"
    );
}

#[test]
fn defers_early_idle_report_until_rule_matches() {
    let witty = Sandbox::new();
    let script = "#!/bin/sh\nprintf '\\033[?2004hLoading plugins\\n\\033]7501;state=idle\\areported\\n'; cat";
    witty.ok(&["plugin", "list"]);
    let pane =
        witty.ok(&["tab", "create", "--", &write_executable(&witty, "bin/opencode", script)]);
    witty.wait(&pane, "reported");
    assert_eq!(witty.run_json(&["agent", "explain", "-p", &pane])["state"], "working");
}
