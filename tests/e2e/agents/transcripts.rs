//! The association of transcripts with agents.

use std::fs::File;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};
use witty_testing::Sandbox;

use super::mock_agent::MockAgent;
use crate::support::{assert_contains, wait_until, write_executable};

const TIMESTAMP: &str = "2027-01-02T07:04:23.376Z";

/// Writes a Codex rollout with one reply and 1,000 input tokens, and returns its path.
pub fn write_rollout(witty: &Sandbox, home: &str, header: Value, reply: &str) -> String {
    let path = format!("{home}/sessions/rollout-{}.jsonl", header["id"].as_str().unwrap());
    let message = json!({ "type": "message", "role": "assistant", "content": [{ "text": reply }] });
    let usage = json!({ "response_id": reply, "usage": { "input_tokens": 1000 } });
    let records =
        [("session_meta", header), ("response_item", message), ("token_usage_record", usage)];
    let lines = records.map(|(kind, payload)| {
        format!("{}\n", json!({ "timestamp": TIMESTAMP, "type": kind, "payload": payload }))
    });
    witty.write_file(&path, lines.concat()).display().to_string()
}

/// Writes a Claude Code transcript with one reply, and returns the hook payload that names it.
pub fn write_claude_transcript(witty: &Sandbox, home: &str, id: &str, reply: &str) -> String {
    let message = json!({
        "id": id, "model": "model", "content": [{ "text": reply }], "usage": { "input_tokens": 1000 },
    });
    let line = json!({ "type": "assistant", "timestamp": TIMESTAMP, "message": message });
    let path =
        witty.write_file(&format!("{home}/projects/project/{id}.jsonl"), format!("{line}\n"));
    json!({ "hook_event_name": "Stop", "session_id": id, "transcript_path": path }).to_string()
}

fn set_age(path: impl AsRef<Path>, seconds: u64) {
    let modification_time = SystemTime::now() - Duration::from_secs(seconds);
    File::open(path).unwrap().set_modified(modification_time).unwrap();
}

#[track_caller]
fn read_reply(agent: &MockAgent) -> String {
    agent.witty.ok(&["agent", "read", "-p", &agent.pane])
}

/// Returns a sandbox whose server lacks the variable `name`, and whose panes have it.
fn create_sandbox_with_pane_variable(name: &'static str, directory: &str) -> Sandbox {
    let witty = Sandbox::new();
    witty.create_shell_tab();
    let path = witty.get_path(directory);
    witty.with_env(name, path)
}

#[test]
fn ignores_rollouts_that_codex_only_reads() {
    let witty = Sandbox::new();
    let own_rollout = write_rollout(&witty, ".codex", json!({ "id": "own" }), "own reply");
    let other_rollout = write_rollout(&witty, ".codex", json!({ "id": "other" }), "other reply");
    set_age(&own_rollout, 60);
    let agent = MockAgent::new(&witty, "codex");
    agent.run_script(&format!("exec 8<{other_rollout}"));
    agent.send_osc("7501;state=idle");
    let read_output = witty.run(&["agent", "read", "-p", &agent.pane]);
    assert!(!read_output.stdout.contains("other reply"), "{read_output:?}");
    assert_eq!(agent.get_record()["conversation"], Value::Null);

    agent.run_script(&format!("exec 9>>{own_rollout}"));
    assert_eq!(read_reply(&agent), "own reply");
    assert_eq!(agent.get_record()["conversation"], "own");
}

#[test]
fn resets_codex_conversation_after_clear() {
    let witty = Sandbox::new();
    let first_rollout = write_rollout(&witty, ".codex", json!({ "id": "first" }), "first reply");
    set_age(&first_rollout, 60);
    let agent = MockAgent::new(&witty, "codex");
    agent.run_script(&format!("exec 9>>{first_rollout}"));
    agent.send_osc("7501;state=idle");
    let mut watch = agent.watch_records();
    watch.wait_for_value(|record| record["conversation"] == "first");
    let open_lock = |creation_time: SystemTime| {
        let time = creation_time.duration_since(UNIX_EPOCH).unwrap().as_millis();
        let id = format!("{:08x}-{:04x}-7000-8000-000000000000", time >> 16, time & 0xffff);
        let lock = witty.write_file(&format!(".codex/thread-writer-locks/{id}.lock"), "");
        agent.run_script(&format!("exec 8<>{}", lock.display()));
        id
    };

    open_lock(SystemTime::now() - Duration::from_secs(3600));
    assert_eq!(
        read_reply(&agent),
        "first reply",
        "a lock on an old thread must not replace the conversation"
    );

    let second_id = open_lock(SystemTime::now());
    witty.send_keys(&agent.pane, "{Enter}");
    agent.write_output("cleared");
    let record = watch.wait_for_value(|record| record["conversation"].is_null());
    assert_eq!(record["usage"]["input_tokens"], Value::Null);
    let pane_info = witty.ok(&["pane", "info", "-p", &agent.pane, "--json"]);
    assert!(!pane_info.contains("first"), "{pane_info}");

    let second_rollout =
        write_rollout(&witty, ".codex", json!({ "id": second_id }), "second reply");
    agent.run_script(&format!("exec 7>>{second_rollout}"));
    assert_eq!(read_reply(&agent), "second reply");
    assert_eq!(agent.get_record()["conversation"], second_id);
}

#[test]
fn resets_codex_conversation_closed_on_screen() {
    let witty = Sandbox::new();
    let id = "01a2fdf2-a64d-7302-bd6b-08fd5ea73f83";
    let rollout = write_rollout(&witty, ".codex", json!({ "id": id }), "reply");
    let agent = MockAgent::new(&witty, "codex");
    agent.run_script(&format!("exec 9>>{rollout}"));
    agent.send_osc("7501;state=idle");
    let mut watch = agent.watch_records();
    watch.wait_for_value(|record| record["conversation"] == id);
    agent.show_screen("cleared-0.140", true);
    watch.wait_for_value(|record| record["conversation"].is_null());
}

#[test]
fn follows_main_conversation_when_subagent_header_has_no_session_id() {
    let witty = Sandbox::new();
    let write_subagent = |id: &str, parent_id: &str| {
        let source = json!({ "subagent": { "thread_spawn": { "parent_thread_id": parent_id } } });
        write_rollout(&witty, ".codex", json!({ "id": id, "source": source }), id)
    };
    let main_rollout =
        write_rollout(&witty, ".codex", json!({ "id": "main", "source": "cli" }), "main");
    set_age(&main_rollout, 60);
    let [child_rollout, grandchild_rollout, unrelated_rollout] =
        [("child", "main"), ("grandchild", "child"), ("unrelated", "earlier")]
            .map(|(id, parent_id)| write_subagent(id, parent_id));
    let agent = MockAgent::new(&witty, "codex");
    agent.run_script(&format!(
        "exec 6>>{grandchild_rollout} 7>>{child_rollout} 8>>{unrelated_rollout} 9>>{main_rollout}"
    ));
    assert_eq!(read_reply(&agent), "main");
    let record = agent.get_record();
    assert_eq!(record["conversation"], "main");
    assert_eq!(record["usage"]["input_tokens"], 3000);
}

#[test]
fn drops_transcript_when_hook_names_conversation_without_one() {
    let witty = Sandbox::new();
    let agent = MockAgent::new(&witty, "claude");
    agent.run_hook(&write_claude_transcript(&witty, ".claude", "first", "first reply"));
    assert_eq!(read_reply(&agent), "first reply");
    agent.run_hook(r#"{"hook_event_name": "SessionStart", "session_id": "second"}"#);
    let read_output = witty.run(&["agent", "read", "-p", &agent.pane]);
    assert!(!read_output.stdout.contains("first reply"), "{read_output:?}");
    assert_eq!(agent.get_record()["usage"]["input_tokens"], Value::Null);
}

#[test]
fn reads_codex_home_that_only_pane_has() {
    let witty = create_sandbox_with_pane_variable("CODEX_HOME", "account");
    let rollout = write_rollout(&witty, "account", json!({ "id": "own" }), "own reply");
    let agent = MockAgent::new(&witty, "codex");
    agent.run_script(&format!("exec 9>>{rollout}"));
    assert_eq!(read_reply(&agent), "own reply");
}

#[test]
fn reads_only_transcripts_in_claude_config_dir_that_only_pane_has() {
    let witty = create_sandbox_with_pane_variable("CLAUDE_CONFIG_DIR", "account");
    let agent = MockAgent::new(&witty, "claude");
    agent.run_hook(&write_claude_transcript(&witty, "account", "own", "own reply"));
    assert_eq!(read_reply(&agent), "own reply");

    let credentials = witty.write_file("account/.credentials.json", "{}\n");
    agent.run_hook(
        &json!({ "hook_event_name": "Stop", "transcript_path": credentials }).to_string(),
    );
    assert_contains(&witty.run(&["agent", "doctor", "claude"]).stderr, "outside the agent's own");
}

#[test]
fn ignores_gemini_session_with_same_file_suffix() {
    let witty = Sandbox::new();
    let chats = ".gemini/tmp/project/chats";
    for (id, age_seconds) in [("api-1", 60), ("web-1", 0)] {
        let header = json!({ "sessionId": id });
        let reply = json!({ "id": id, "timestamp": TIMESTAMP, "model": "model", "content": id });
        let path = format!("{chats}/session-2027-01-02T07-04-{id}.jsonl");
        set_age(witty.write_file(&path, format!("{header}\n{reply}\n")), age_seconds);
    }
    let gemini = MockAgent::new(&witty, "gemini");
    let path = witty.get_path(&format!("{chats}/session-2027-01-03T09-00-api-1.jsonl"));
    let hook = json!({ "hook_event_name": "SessionStart", "session_id": "api-1", "transcript_path": path });
    gemini.run_hook(&hook.to_string());
    assert_eq!(read_reply(&gemini), "api-1");
}

#[test]
fn installs_extension_in_directory_that_only_pane_has() {
    let witty = create_sandbox_with_pane_variable("PI_CODING_AGENT_DIR", "account");
    witty.write_file("account/settings.json", "{}");
    let _agent = MockAgent::new(&witty, "pi");
    let extension = witty.get_path("account/extensions/witty.js");
    wait_until("the extension is written", || extension.exists().then_some(()));
}

#[test]
fn accepts_hooks_from_child_of_same_named_wrapper() {
    let witty = Sandbox::new();
    let wrapper = MockAgent::new(&witty, "claude");
    let real_program = write_executable(&witty, "real/claude", "#!/bin/bash\n. \"$1\"; :\n");
    let hook = write_claude_transcript(&witty, "account", "own", "own reply");
    let commands =
        format!("{}\nwitty agent read -p self >~/reply 2>&1", wrapper.build_hook_command(&hook));
    let script = witty.write_file("commands", commands);

    // An agent's tools run in a separate session, whereas a wrapped program keeps the terminal.
    wrapper.run_script(&format!(
        "CLAUDE_CONFIG_DIR=~/account setsid -w {real_program} {}",
        script.display()
    ));
    assert_eq!(wrapper.get_record()["conversation"], Value::Null);

    wrapper.run_script(&format!("CLAUDE_CONFIG_DIR=~/account {real_program} {}", script.display()));
    assert_eq!(std::fs::read_to_string(witty.get_path("reply")).unwrap(), "own reply\n");
}
