//! OSC 7577, by which a program announces its resume command.

use serde_json::{Value, json};
use witty_testing::Sandbox;

use super::resume_support::{create_sandbox, get_stored_conversation};
use crate::support::{assert_contains, wait_until, write_executable};

/// Reads lines of the form `AGE TOKEN ARGV…` and announces each. The token `own` is the pane's.
const ANNOUNCER_SCRIPT: &str = r#"#!/bin/bash
echo "$*" >>~/runs
[ "${0##*/}" = codex ] && printf '\e]7501;state=idle\a'
echo started
while read -r age token arguments && [ "$age" != quit ]; do
    [ "$token" = own ] && token=$OSC7577_TOKEN
    argv=
    for argument in $arguments; do argv+=,$(printf %s "$argument" | base64 -w0); done
    body="pid=$$:time=$((EPOCHSECONDS - age)):${argv:+argv=${argv#,}}"
    [ "$argv" ] || body+=clear=1
    mac=$(printf %s "$body:$token" | sha256sum | cut -c-64)
    printf '\e]7577;%s:mac=%s\e\\sent %s\n' "$body" "$mac" $((++count))
done
"#;

struct Announcer {
    witty: Sandbox,
    pane: String,
    report_count: u32,
}

impl Announcer {
    fn spawn_in_shell(name: &str, arguments: &str) -> Self {
        let witty = create_sandbox();
        write_executable(&witty, &format!("bin/{name}"), ANNOUNCER_SCRIPT);
        let pane = witty.create_shell_tab();
        witty.send_keys(&pane, &format!("{name} {arguments}{{Enter}}"));
        witty.wait(&pane, "started");
        Self { witty, pane, report_count: 0 }
    }

    /// Returns the agent's conversation id once the report in `line` has been handled.
    fn send_announcement(&mut self, line: &str) -> Value {
        self.witty.send_keys(&self.pane, &format!("{line}{{Enter}}"));
        self.report_count += 1;
        self.witty.wait(&self.pane, &format!("sent {}$", self.report_count));
        self.witty.run_json(&["list", "agents", "-p", &self.pane])[0]["conversation"].clone()
    }

    fn read_runs(&self) -> String {
        std::fs::read_to_string(self.witty.get_path("runs")).unwrap()
    }
}

#[test]
fn takes_only_validated_id_from_agent() {
    let mut codex = Announcer::spawn_in_shell("codex", "--sandbox read-only");
    assert_eq!(codex.send_announcement("0 own codex resume first"), "first");
    assert_eq!(codex.send_announcement("0 wrong-token codex resume forged"), "first");
    assert_eq!(codex.send_announcement("600 own codex resume replayed"), "first");
    assert_eq!(codex.send_announcement("0 own codex resume --yolo"), Value::Null);
    assert_eq!(codex.send_announcement("0 own /tmp/other resume second --yolo"), "second");
    codex.witty.ok(&["server", "stop", "--force"]);
    codex.witty.ok(&["agent", "resume", "--all"]);
    assert_eq!(codex.read_runs(), "--sandbox read-only\nresume second --sandbox read-only\n");
}

#[test]
fn removes_conversation_after_clear_report() {
    let mut codex = Announcer::spawn_in_shell("codex", "");
    assert_eq!(codex.send_announcement("0 own codex resume first"), "first");
    assert_eq!(codex.send_announcement("0 own"), Value::Null);
    codex.witty.ok(&["server", "stop", "--force"]);
    assert_contains(
        &codex.witty.error(&["agent", "resume", "-p", "1"]),
        "no conversation to resume",
    );
}

#[test]
fn types_non_agent_command_without_running_it() {
    let mut editor = Announcer::spawn_in_shell("editor", "first");
    editor.send_announcement("0 own editor -S a;b");
    let witty = &editor.witty;
    witty.ok(&["server", "stop", "--force"]);
    witty.wait("1", r"^\$ editor -S 'a;b'$");
    assert_contains(&witty.error(&["agent", "resume", "--all"]), "typed but not run");
    assert_eq!(witty.run_json(&["list", "agents", "--resumable"]), json!([]));
    assert_eq!(witty.run(&["agent", "resume", "-p", "1"]).exit_code, 2);
    assert_eq!(editor.read_runs(), "first\n");

    witty.send_keys("1", "{Enter}");
    wait_until("the resume command has run", || {
        (editor.read_runs() == "first\n-S a;b\n").then_some(())
    });
}

#[test]
fn removes_non_agent_command_when_program_exits() {
    let mut editor = Announcer::spawn_in_shell("editor", "");
    editor.send_announcement("0 own editor -S session");
    let Announcer { witty, pane, .. } = &editor;
    assert!(get_stored_conversation(witty, pane).is_string());
    witty.send_keys(pane, "quit{Enter}");
    wait_until("the stored conversation is removed", || {
        get_stored_conversation(witty, pane).is_null().then_some(())
    });
}

#[test]
fn generates_unique_token_per_pane() {
    let witty = Sandbox::new().with_env("OSC7577_TOKEN", "0".repeat(32));
    witty.ok(&["plugin", "list"]);
    let read_token = || witty.ok(&["run", "--wait", "--", "printenv", "OSC7577_TOKEN"]);
    let tokens = [read_token(), read_token(), "0".repeat(32)];
    assert!(tokens.iter().all(|token| token.len() == 32), "{tokens:?}");
    assert_eq!(std::collections::BTreeSet::from(tokens).len(), 3);
}
