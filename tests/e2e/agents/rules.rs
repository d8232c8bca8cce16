//! Rule files, and adapters that are replaced while their agent runs.

use std::fs;

use witty_testing::Sandbox;

use super::mock_agent::MockAgent;
use crate::support::{assert_contains, run_while_saving, write_executable};

const RULES_DIRECTORY: &str = ".config/witty/agents";

#[test]
fn drives_repl_with_documented_rule_file() {
    require_programs!("python3");
    let manual = include_str!("../../../docs/agents.md");
    let example = manual
        .split("```toml\n")
        .find(|block| block.starts_with("# ~/.config/witty/agents/python.toml"))
        .unwrap();
    let witty = Sandbox::new();
    witty.ok(&["list"]);
    // The file has a byte order mark, CRLF line endings and an upper-case extension, as from
    // Notepad.
    witty.write_file(
        &format!("{RULES_DIRECTORY}/python.TOML"),
        format!("\u{feff}{}", example.split("```").next().unwrap().replace('\n', "\r\n")),
    );
    let pane = witty.ok(&["agent", "start", "python"]);
    for (line, reply) in [("6 * 7", "42"), ("import time; time.sleep(0.5); 'late'", "'late'")] {
        assert_eq!(witty.ok(&["agent", "send", "-p", &pane, "--capture", line]), reply);
    }
    // The sleep exceeds the delay after which an unsubmitted prompt gets a second Enter.
    let slow_prompt = format!("{:<200}; print(repr(input('Sure? ')))", "time.sleep(2)");
    assert_eq!(witty.run(&["agent", "send", "-p", &pane, "--wait", &slow_prompt]).exit_code, 2);
    let answer_line = witty.ok(&["send-keys", "-p", &pane, "no{Enter}", "--wait-for", "^'.*'$"]);
    assert_eq!(answer_line, "'no'");
    witty.ok(&["agent", "await", "-p", &pane]);
    assert_eq!(witty.run(&["agent", "send", "-p", &pane, "--wait", "1 / 0"]).exit_code, 5);
    assert_eq!(
        witty.run(&["agent", "send", "-p", &pane, "--wait", "input('Name? ')"]).exit_code,
        2
    );
}

#[test]
fn sends_no_second_enter_after_wrapped_prompt() {
    require_programs!("python3");
    let witty = Sandbox::new();
    // These rules match the same text before and after submission, so only the cursor row differs.
    let rules = r"programs = ['python3']
        command = ['python3', '-q']
        rule = [{ state = 'idle', screen = '>>>' }]
        prompt.draft = '(?m)^>>>(.*)\z'";
    witty.write_file(&format!("{RULES_DIRECTORY}/python.toml"), rules);
    let pane = witty.ok(&["agent", "start", "python"]);
    let slow_prompt =
        format!("{:<200}; print(repr(input('Sure? ')))", "import time; time.sleep(2)");
    witty.ok(&["agent", "send", "-p", &pane, &slow_prompt]);
    witty.wait(&pane, r"^Sure\?");
    witty.send_keys(&pane, "no{Enter}");
    assert_eq!(witty.wait(&pane, "'(no)?'$"), "'no'");
}

#[test]
fn applies_saved_rule_file_and_keeps_last_valid_rules() {
    let witty = Sandbox::new();
    let agent = MockAgent::new(&witty, "bot");
    agent.write_output("what now?");
    let mut watch = agent.watch_records();
    let save_rules = |text: &str| witty.write_file(&format!("{RULES_DIRECTORY}/bot.toml"), text);
    for state in ["idle", "input"] {
        save_rules(&format!("[[rule]]\nstate = '{state}'\nline = 'now'"));
        watch.wait_for_value(|record| record["state"] == state && record["source"] == "screen");
    }
    run_while_saving(&witty.get_path(&format!("{RULES_DIRECTORY}/bot.toml")), "[a mistake", || {
        witty.run(&["agent", "doctor", "bot"]);
        assert_eq!(agent.get_record()["state"], "input");
    });
    for (text, cause) in [
        ("\n[[rule]]\nstat = 1", "line 3: unknown field `stat`"),
        ("except = '('", "unclosed group"),
        ("[[rule]]\nstate = 'idle'", "rule 1 has no condition"),
    ] {
        save_rules(text);
        let doctor_output = witty.run(&["agent", "doctor", "bot"]);
        assert_eq!(doctor_output.exit_code, 1);
        for part in ["bot.toml", cause] {
            assert_contains(&doctor_output.stderr, part);
        }
        assert_eq!(agent.get_record()["state"], "input");
    }
    fs::remove_file(save_rules("")).unwrap();
    watch.wait_for_value(|record| record["state"] == "none");
}

#[test]
fn applies_reinstalled_adapter_to_running_agent() {
    let witty = Sandbox::new();
    let agent = MockAgent::new(&witty, "codex");
    agent.write_output("\x1b[?2004hPress enter to confirm");
    let mut watch = agent.watch_records();
    let record_before = watch.wait_for_value(|record| record["state"] == "input");

    // The bundled adapter, with one of its rules changed in place.
    let target_directory = witty_testing::find_witty().ancestors().nth(2).unwrap().to_owned();
    let mut module = fs::read(
        target_directory
            .join("plugins/wasm32-unknown-unknown/plugin/witty_plugin_agent_codex.wasm"),
    )
    .unwrap();
    let old_bytes = b"\"dialog\"\nstate = \"input\"";
    let new_bytes = b"\"dialog\"\nstate =  \"idle\"";
    let offset = module.windows(old_bytes.len()).position(|bytes| bytes == old_bytes).unwrap();
    module[offset..offset + old_bytes.len()].copy_from_slice(new_bytes);
    witty.write_file(
        "changed/plugin.toml",
        include_str!("../../../plugins/agent-codex/plugin.toml"),
    );
    witty.write_file("module.wasm", module);
    witty.ok(&["plugin", "build", "changed", "--wasm", "module.wasm", "-o", "changed.wasm"]);
    witty.ok(&["plugin", "install", "--yes", "changed.wasm"]);
    let record_after = watch.wait_for_value(|_| true);
    assert_eq!(
        (&record_after["state"], &record_after["pid"]),
        (&"idle".into(), &record_before["pid"])
    );

    witty.ok(&["plugin", "remove", "agent-codex"]);
    watch.wait_for_value(|record| record["state"] == "input");
}

#[test]
fn distinguishes_prompt_from_subcommand_and_agent_from_script() {
    let witty = Sandbox::new();
    witty.ok(&["plugin", "list"]);
    let is_agent = |path, argument| {
        let program = write_executable(&witty, path, "#!/bin/sh\necho ready; read line");
        let pane = witty.ok(&["tab", "create", "--", &program, argument]);
        witty.wait(&pane, "ready");
        !witty.run(&["agent", "read", "-p", &pane]).stderr.contains("not running an agent")
    };
    assert!(is_agent("bin/claude", "update the README"));
    assert!(!is_agent("bin/claude", "update"));
    assert!(is_agent("bin/opencode", "web-app"));
    assert!(is_agent("bin/pi.js", "hello"));
    assert!(!is_agent("maths/pi.py", "hello"));
}

#[test]
fn reports_rule_file_symlinked_outside_directory() {
    let witty = Sandbox::new();
    let link = witty.write_file(&format!("{RULES_DIRECTORY}/bot.toml"), "");
    fs::remove_file(&link).unwrap();
    std::os::unix::fs::symlink(witty.write_file("dotfiles/bot.toml", ""), link).unwrap();
    assert_contains(&witty.run(&["agent", "doctor", "bot"]).stderr, "symlink the whole directory");
}

/// A mock agent that redraws its input box at the first Enter, and replies at the second.
const REDRAWING_AGENT: &str = r#"#!/bin/bash
stty -echo -icanon; printf '> '
read -r -n 5 prompt; printf %s "$prompt"
read -r; printf '\e[H\e[2J'; sleep 0.4; printf '> %s' "$prompt"
read -r; printf '\nreply to %s\n> ' "$prompt"; cat
"#;

#[test]
fn infers_no_turn_from_redraw_that_hides_input_box() {
    let witty = Sandbox::new();
    let rules = r"rule = [{ state = 'idle', line = '^>' }]
        prompt.draft = '(?m)^>(.*)\z'";
    witty.write_file(&format!("{RULES_DIRECTORY}/bot.toml"), rules);
    let pane = witty.ok(&["agent", "start", &write_executable(&witty, "bin/bot", REDRAWING_AGENT)]);
    witty.ok(&["agent", "send", "-p", &pane, "--wait", "hello"]);
    assert_contains(&witty.get_screen_text(&pane), "reply to hello");
}
