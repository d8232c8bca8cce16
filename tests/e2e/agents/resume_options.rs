//! The options and variables that a resume keeps, and `agent resume --all`.

use rustix::process::Signal;
use serde_json::{Value, json};

use super::resume_support::{
    create_sandbox, get_stored_conversation, kill_server, read_last_run, start_under_shell,
    wait_for_state,
};
use crate::support::{
    assert_contains, read_saved_state, wait_until, wait_until_saved, write_executable,
};

#[test]
fn keeps_allowed_options_and_stores_no_prompt_or_secret() {
    let witty = create_sandbox();
    let script = r#"cd ~/project
        export CLAUDE_CONFIG_DIR='/accounts/a b' ANTHROPIC_API_KEY=secret1
        exec claude 'first prompt' --permission-mode plan --settings '{"key": "secret2"}' \
            --token=secret3 --verbose --model=opus --verbose --continue \
            --disallowedTools Edit 'Bash($(touch ~/injected))' -- --dangerously-skip-permissions"#;
    witty.write_file("start", script);
    let pane = start_under_shell(&witty, "bash ~/start");
    witty.ok(&["server", "stop", "--force"]);
    for text in ["secret", "first prompt"] {
        assert!(!read_saved_state(&witty).contains(text), "{text:?} is stored");
    }

    let expected = "project|/accounts/a b|--resume|id1|--permission-mode|plan|--model=opus|\
        --verbose|--disallowedTools|Edit|Bash($(touch ~/injected))";
    let result = witty.run_json(&["agent", "resume", "-p", &pane]);
    assert_eq!(result["dropped_options"], json!(["--settings", "--token"]));
    assert_eq!(read_last_run(&witty, &pane), expected);

    witty.ok(&["server", "stop", "--force"]);
    witty.ok(&["agent", "resume", "-p", &pane]);
    assert_eq!(read_last_run(&witty, &pane), expected);
    assert!(!witty.get_path("injected").exists());
}

#[test]
fn skips_agent_with_secret_variable_in_resume_all() {
    let witty = create_sandbox();
    let rules = "resume = ['--resume', '{id}']\nkeep.secret-variables = ['SETTINGS']";
    witty.write_file(".config/witty/agents/claude.toml", rules);
    witty.run(&["agent", "doctor", "claude"]);
    start_under_shell(&witty, "SETTINGS=$((6 * 7))secret claude");
    witty.ok(&["server", "stop", "--force"]);
    assert!(!read_saved_state(&witty).contains("42secret"));
    assert_contains(
        &witty.run(&["agent", "resume", "--all"]).stderr,
        "the agent ran with SETTINGS",
    );
}

#[test]
fn skips_agent_with_overwritten_arguments_in_resume_all() {
    let witty = create_sandbox();
    start_under_shell(&witty, "claude '' ''");
    witty.ok(&["server", "stop", "--force"]);
    assert_contains(&witty.run(&["agent", "resume", "--all"]).stderr, "unknown options");
}

#[test]
fn explains_crash_and_captures_nothing() {
    let witty = create_sandbox();
    let pane = start_under_shell(&witty, "claude");
    witty.send_keys(&pane, "crash{Enter}");
    wait_until("the crash is explained", || {
        witty.ok(&["agent", "explain", "-p", &pane]).contains("claude crashed").then_some(())
    });
    let output = witty.run(&["agent", "await", "-p", &pane, "--capture"]);
    assert_eq!((output.exit_code, &*output.stdout), (4, ""), "{output:?}");
}

#[test]
fn rejects_options_with_invalid_signature() {
    let witty = create_sandbox();
    let original_entry =
        get_stored_conversation(&witty, &start_under_shell(&witty, "claude --verbose"));
    let pane = witty.create_shell_tab();
    let altered_entry =
        original_entry.as_str().unwrap().replace("--verbose", "--dangerously-skip-permissions");
    let unsigned_entry =
        json!({"agent": "claude", "id": "a", "announced_command": ["touch", "file"]});
    for forged_entry in [altered_entry, unsigned_entry.to_string()] {
        witty.ok(&["pane", "set", "agent-conversation", &forged_entry, "-p", &pane]);
        assert_contains(&witty.error(&["agent", "resume", "-p", &pane]), "invalid signature");
    }

    // 0.1.0 stored no options and no signature.
    let released_value = r#"{"agent":"claude","id":"old"}"#;
    witty.ok(&["pane", "set", "agent-conversation", released_value, "-p", &pane]);
    witty.ok(&["agent", "resume", "-p", &pane]);
    assert!(read_last_run(&witty, &pane).ends_with("||--resume|old"));
}

#[test]
fn resumes_every_pane_after_server_crash() {
    let witty = create_sandbox();
    assert_contains(&witty.error(&["agent", "resume"]), "either --pane or --all");
    assert_contains(&witty.error(&["agent", "resume", "--all"]), "no pane has a conversation");
    let panes = ["a", "b", "c"].map(|name| {
        start_under_shell(&witty, &format!("CLAUDE_CONFIG_DIR=/{name} claude --model {name}"))
    });
    witty.create_shell_tab();
    witty.send_keys(&panes[1], "work{Enter}");
    wait_for_state(&witty, &panes[1], "working");
    wait_until_saved(&witty, r#"\"id\":\"id3\""#);
    wait_until_saved(&witty, r#"\"was_in_turn\":true"#);
    kill_server(&witty, Signal::KILL);

    let resumable_agents = witty.run_json(&["list", "agents", "--all", "--resumable"]);
    let records_in_turn =
        resumable_agents.as_array().unwrap().iter().filter(|record| record["was_in_turn"] == true);
    assert_eq!(
        Vec::from_iter(records_in_turn.map(|record| &record["conversation"])),
        ["id2"],
        "{resumable_agents}"
    );
    let result = witty.run_json(&["agent", "resume", "--all"]);
    let outcomes =
        result["panes"].as_array().unwrap().iter().map(|pane_result| &pane_result["outcome"]);
    assert_eq!(Vec::from_iter(outcomes), ["done"; 3], "{result}");
    for (pane, name) in panes.iter().zip(["a", "b", "c"]) {
        assert_contains(
            &read_last_run(&witty, pane),
            &format!("|/{name}|--resume|id{pane}|--model|{name}"),
        );
    }
}

#[test]
fn reports_refusal_and_skips_sandboxed_agent_in_resume_all() {
    require_programs!("timeout");
    let witty = create_sandbox();
    // This script simulates a sandbox: a launcher that is not known to be transparent.
    write_executable(&witty, "bin/confine", "#!/bin/bash\nexec timeout --foreground 600 \"$@\"\n");
    let [ready_pane, busy_pane, sandboxed_pane] =
        ["claude", "claude", "confine claude"].map(|line| start_under_shell(&witty, line));
    witty.ok(&["server", "stop", "--force"]);
    witty.wait(&busy_pane, r"^\$ claude --resume id2$");
    witty.send_keys(&busy_pane, "{Ctrl-u}draft");

    let output = witty.run(&["--json", "agent", "resume", "--all"]);
    let result: Value = serde_json::from_str(&output.stdout).unwrap();
    assert_eq!(output.exit_code, 5, "{output:?}");
    assert_eq!([&result["panes"][0]["outcome"], &result["outcome"]], ["done", "failed"]);
    assert_contains(result["message"].as_str().unwrap(), "has unsubmitted input");
    assert_contains(result["skipped"][0]["reason"].as_str().unwrap(), "ran under timeout");
    assert_contains(&read_last_run(&witty, &ready_pane), "--resume");
    assert!(!read_last_run(&witty, &sandboxed_pane).contains("--resume"));
}

#[test]
fn skips_agent_with_dropped_options_in_resume_all() {
    let witty = create_sandbox();
    let line = r#"claude --dangerously-skip-permissions --settings '{"sandbox": {}}'"#;
    let [_, sandboxed_pane] = ["claude", line].map(|line| start_under_shell(&witty, line));
    witty.ok(&["server", "stop", "--force"]);
    let result = witty.run_json(&["agent", "resume", "--all"]);
    assert_eq!(result["skipped"][0]["pane"].to_string(), sandboxed_pane, "{result}");
    assert_contains(result["skipped"][0]["reason"].as_str().unwrap(), "ran with --settings");
    assert!(!read_last_run(&witty, &sandboxed_pane).contains("--resume"));
}
