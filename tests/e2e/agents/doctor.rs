//! `agent doctor` reports `ok` only for behavior that it has observed.

use witty_testing::Sandbox;

use super::mock_agent::MockAgent;
use super::transcripts::write_claude_transcript;
use crate::support::{assert_contains, wait_until};

/// Returns the distinct statuses in the first column of `agent doctor`, sorted.
fn list_statuses(witty: &Sandbox, kinds: &[&str]) -> Vec<String> {
    let output = witty.run(&[&["agent", "doctor"], kinds].concat()).stdout;
    let statuses = output.lines().map(|line| line.split(' ').next().unwrap().to_owned());
    statuses.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}

#[test]
fn reports_unverified_and_succeeds_until_agent_is_observed() {
    let witty = Sandbox::new();
    witty.write_file(".claude/settings.json", "{}");
    let diagnostics = witty.run_json(&["agent", "doctor"]);
    assert!(
        diagnostics.as_array().unwrap().iter().all(|diagnostic| diagnostic["ok"] == false),
        "{diagnostics}"
    );
    assert_eq!(list_statuses(&witty, &[]), ["unverified"]);

    let claude = MockAgent::new(&witty, "claude");
    claude.run_hook(&write_claude_transcript(&witty, ".claude", "own", "reply"));
    assert_eq!(list_statuses(&witty, &["claude"]), ["ok"]);
    assert_eq!(list_statuses(&witty, &["codex"]), ["unverified"]);

    let aider = MockAgent::new(&witty, "aider");
    aider.show_screen("idle", true);
    aider.wait_for_state("idle");
    assert_eq!(list_statuses(&witty, &["aider"]), ["ok"]);
}

#[test]
fn reports_cause_of_unknown_conversation_after_turn() {
    let witty = Sandbox::new();
    for (kind, cause) in [("claude", "witty agent install claude"), ("codex", "shared daemon")] {
        let agent = MockAgent::new(&witty, kind);
        for (report, state) in [("idle", "idle"), ("working", "working"), ("done", "idle")] {
            agent.send_osc(&format!("7501;state={report}"));
            agent.wait_for_state(state);
        }
        let doctor_output = witty.run(&["agent", "doctor", kind]);
        assert_eq!(doctor_output.exit_code, 1, "{doctor_output:?}");
        assert_contains(&doctor_output.stderr, cause);
    }
}

#[test]
fn reports_missing_transcript_after_turn() {
    let witty = Sandbox::new();
    let claude = MockAgent::new(&witty, "claude");
    let hook = write_claude_transcript(&witty, ".claude", "own", "reply");
    claude.run_hook(&hook.replace("own.jsonl", "missing.jsonl"));
    for (report, state) in [("working", "working"), ("done", "idle")] {
        claude.send_osc(&format!("7501;state={report}"));
        claude.wait_for_state(state);
    }
    let doctor_output = witty.run(&["agent", "doctor", "claude"]);
    assert_eq!(doctor_output.exit_code, 1, "{doctor_output:?}");
    assert_contains(&doctor_output.stderr, "missing.jsonl");
}

#[test]
fn reports_claude_settings_that_override_plugin_directories() {
    let witty = Sandbox::new();
    witty.write_file(".claude/settings.json", r#"{"env": {"CLAUDE_CODE_PLUGIN_DIRS": "/mine"}}"#);
    let doctor_output = witty.run(&["agent", "doctor", "claude"]);
    assert_eq!(doctor_output.exit_code, 1, "{doctor_output:?}");
    assert_contains(&doctor_output.stderr, "settings.json sets CLAUDE_CODE_PLUGIN_DIRS");
    witty.ok(&["agent", "install", "claude"]);
    witty.ok(&["agent", "doctor", "claude"]);
}

#[test]
fn reports_denied_read_files_capability() {
    let witty = Sandbox::new();
    for kind in ["claude", "codex", "gemini", "pi"] {
        witty.ok(&["plugin", "revoke", &format!("agent-{kind}"), "read-files"]);
        let doctor_output = witty.run(&["agent", "doctor", kind]);
        assert_eq!(doctor_output.exit_code, 1, "{doctor_output:?}");
        assert_contains(&doctor_output.stderr, "is missing the capability `read-files`");
    }
}

#[test]
fn reports_extension_write_failure() {
    let witty = Sandbox::new();
    witty.write_file(".pi/agent/extensions", "a file where a directory belongs");
    let _agent = MockAgent::new(&witty, "pi");
    wait_until("`agent doctor` reports the directory", || {
        witty.run(&["agent", "doctor", "pi"]).stderr.contains("extensions").then_some(())
    });
    assert_eq!(list_statuses(&witty, &["pi"]), ["problem", "unverified"]);
}
