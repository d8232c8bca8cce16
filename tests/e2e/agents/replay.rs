//! Tests each adapter against the recorded output, hooks and transcripts of its real agent.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use witty_testing::Sandbox;

use super::mock_agent::{MockAgent, get_recordings_directory};
use crate::support::wait_until;

/// Returns each agent kind that has recordings of `category`, with their directory.
fn list_recordings(category: &str) -> Vec<(String, PathBuf)> {
    let kinds =
        fs::read_dir(get_recordings_directory().join("agents")).unwrap().map(Result::unwrap);
    let recordings =
        kinds.map(|kind| (kind.file_name().into_string().unwrap(), kind.path().join(category)));
    let recordings: Vec<_> = recordings.filter(|(_, directory)| directory.exists()).collect();
    assert!(!recordings.is_empty());
    recordings
}

fn copy_directory(witty: &Sandbox, source: &Path, prefix: &str) {
    for entry in fs::read_dir(source).into_iter().flatten().map(Result::unwrap) {
        let name = format!("{prefix}{}", entry.file_name().display());
        match fs::read(entry.path()) {
            Ok(bytes) => _ = witty.write_file(&name, bytes),
            Err(_) => copy_directory(witty, &entry.path(), &format!("{name}/")),
        }
    }
}

/// The screens include trust and resume dialogs, and replies that quote a whole dialog.
#[test]
fn matches_every_recorded_screen_with_rule() {
    let witty = Sandbox::new();
    for (kind, directory) in list_recordings("screens") {
        for line in fs::read_to_string(directory.join("states")).unwrap().lines() {
            let [screen, state, mode @ ..] = &line.split(' ').collect::<Vec<_>>()[..] else {
                panic!("{line}")
            };
            let agent = MockAgent::new(&witty, &kind);
            agent.show_screen(screen, mode.is_empty());
            witty.ok(&["wait", "-p", &agent.pane, "--stable", "20"]);
            wait_until(&format!("{kind} is {state} at {screen}"), || {
                let explanation = witty.run_json(&["agent", "explain", "-p", &agent.pane]);
                let rule_state = &explanation["evidence"].as_array()?.last()?["state"];
                (explanation["state"] == *state && rule_state == state).then_some(())
            });
            witty.ok(&["pane", "close", "-p", &agent.pane]);
        }
    }
}

#[test]
fn counts_recorded_conversation_once_across_reloads() {
    for (kind, directory) in list_recordings("conversation") {
        let witty = Sandbox::new();
        copy_directory(&witty, &directory.join("home"), "");
        let expected: Value =
            serde_json::from_slice(&fs::read(directory.join("expected.json")).unwrap()).unwrap();
        let agent = MockAgent::new(&witty, &kind);
        for hook in fs::read_to_string(directory.join("hooks.jsonl")).unwrap().lines() {
            agent.run_hook(hook);
        }
        let adapter = format!("agent-{kind}");
        for reloaded_plugins in [&[][..], &["agents"], &[&adapter], &[&adapter, "agents"]] {
            for plugin in reloaded_plugins {
                witty.ok(&["plugin", "reload", plugin]);
            }
            let read_result = witty.run_json(&["agent", "read", "-p", &agent.pane]);
            assert_eq!(
                [&read_result["message"], &read_result["total"]],
                [&expected["last"], &expected["total"]],
                "{kind}"
            );
            let mut usage = agent.get_record()["usage"].take();
            usage.as_object_mut().unwrap().remove("transcript_path");
            assert_eq!(usage, expected["usage"], "{kind}");
        }
    }
}

#[test]
fn reports_every_transition_of_replayed_session() {
    let sessions = [
        (
            "claude",
            "done input done input interrupted input interrupted interrupted input interrupted failed input done done done interrupted done",
        ),
        (
            "codex",
            "input done input done input interrupted interrupted failed done done done input done done",
        ),
        ("pi", "done input done"),
    ];
    let witty = Sandbox::new();
    for (kind, expected) in sessions {
        let agent = MockAgent::new(&witty, kind);
        let mut watch = agent.watch_records();
        agent.send_osc("7501;state=idle");
        watch.wait_for_value(|record| record["state"] == "idle");
        agent.write_output(
            fs::read(get_recordings_directory().join(format!("{kind}.100x30.raw"))).unwrap(),
        );
        let mut outcomes = Vec::new();
        let mut last_state = Value::Null;
        watch.wait_for_value(|record| {
            let outcome =
                record["outcome"].as_str().or((record["state"] == "input").then_some("input"));
            outcomes.extend(outcome.filter(|_| last_state != record["state"]).map(String::from));
            last_state = record["state"].clone();
            last_state == "none"
        });
        assert_eq!(outcomes.join(" "), expected, "{kind}");
    }
}

#[test]
fn reads_transcript_incrementally_and_after_truncation() {
    let witty = Sandbox::new();
    witty.write_config(
        "[plugins.agents.prices]\nmock-model = { input = 2, output = 10, cache-read = 1 }",
    );
    let directory = get_recordings_directory()
        .join("agents/codex/conversation/home/.codex/sessions/2027/01/02");
    let transcript =
        fs::read_to_string(fs::read_dir(directory).unwrap().next().unwrap().unwrap().path())
            .unwrap();
    // `suffix` begins in the middle of a line.
    let (prefix, suffix) = transcript.split_at(transcript.find("I will run a command.").unwrap());
    let file = witty.write_file(".codex/sessions/rollout-1.jsonl", prefix);
    let agent = MockAgent::new(&witty, "codex");
    let mut watch = agent.watch_records();
    agent.run_script(&format!("exec 9>>{}", file.display()));
    agent.send_osc("7501;state=working");
    let usage =
        watch.wait_for_value(|record| record["usage"]["input_tokens"] == 1000)["usage"].take();
    assert_eq!(
        (usage["cost_usd"].as_f64(), usage["cost_is_estimate"].as_bool()),
        (Some(0.0028), Some(true))
    );
    std::io::Write::write_all(
        &mut fs::File::options().append(true).open(&file).unwrap(),
        suffix.as_bytes(),
    )
    .unwrap();
    watch.wait_for_value(|record| record["usage"]["input_tokens"] == 10_000);
    fs::write(&file, prefix).unwrap();
    watch.wait_for_value(|record| record["usage"]["input_tokens"] == 1000);
}
