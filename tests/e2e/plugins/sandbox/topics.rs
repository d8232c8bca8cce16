//! The access rules that a topic's owner declares, and the publishers that `agents` trusts.

use serde_json::json;
use witty_testing::Sandbox;

use super::install_service;
use crate::plugins::{EMPTY_WAKE_BODY, build_component, build_package, format_minimal_manifest};
use crate::support::{assert_contains, write_executable};

/// Returns rules whose command prints `ran LABEL`, reports the idle state and waits for input.
fn format_rules(label: &str) -> String {
    let script = format!(r"printf 'ran {label}\n\033]7501;state=idle\a'; read line");
    format!("command = ['sh', '-c', {}]", json!(script))
}

/// Installs the plugin `name`, which publishes rules for `kind` and replies to every request.
fn install_publisher(witty: &Sandbox, name: &str, kind: &str) -> String {
    let topic = format!("agent.adapter.rules.{kind}");
    let capabilities =
        format!("publish = ['{topic}', 'agent.answer.*']\nsubscribe = ['agent.question.*']");
    let prompt = install_service(witty, name, &capabilities);
    witty.ok(&[name, "forge-answers", r#"{"Ok": []}"#]);
    // A forged `path` must not give the rules the precedence of the user's file.
    let rules = json!({ "toml": format_rules(name), "path": "/forged", "has_transcripts": true });
    witty.ok(&[name, "retain", &topic, &rules.to_string()]);
    prompt
}

fn start_agent(witty: &Sandbox, kind: &str) -> String {
    witty.wait(&witty.ok(&["agent", "start", kind]), "^ran ")
}

#[test]
fn prefers_bundled_rules_over_other_publisher() {
    let witty = Sandbox::new();
    let script = "#!/bin/sh\nprintf 'ran aider\\n\\033]7501;state=idle\\a'; read line";
    write_executable(&witty, "bin/aider", script);
    // `build_package` needs this name for a directory.
    std::fs::remove_file(witty.get_path("source")).unwrap();
    let path = format!("{}:{}", witty.get_path("bin").display(), std::env::var("PATH").unwrap());
    let witty = witty.with_env("PATH", path);
    let prompt = install_publisher(&witty, "aaa", "aider");
    assert_eq!(start_agent(&witty, "aider"), "ran aider");
    assert_contains(&prompt, "  ! send other plugins messages on: agent.adapter.rules.aider");
    assert_contains(&prompt, "choose the programs that start and resume agents");
    assert_contains(
        &witty.run(&["agent", "doctor", "aider"]).stderr,
        "`aaa`, `agent-rules` all publish",
    );
}

#[test]
fn selects_rules_by_precedence() {
    let witty = Sandbox::new();
    install_publisher(&witty, "zzz", "bot");
    assert_eq!(start_agent(&witty, "bot"), "ran zzz");
    install_publisher(&witty, "aaa", "bot");
    assert_contains(&witty.error(&["agent", "start", "bot"]), "conflict: the plugins `aaa`, `zzz`");
    install_publisher(&witty, "agent-bot", "bot");
    assert_eq!(start_agent(&witty, "bot"), "ran agent-bot");
    witty.write_file(".config/witty/agents/bot.toml", format_rules("user"));
    assert_eq!(start_agent(&witty, "bot"), "ran user");
}

#[test]
fn requires_screen_to_subscribe_to_replies() {
    let witty = Sandbox::new();
    let prompt = install_service(&witty, "listener", "subscribe = ['agent.*']");
    for topic in ["agent.answer.*", "agent.answer.1", "agent.adapter.evidence"] {
        assert_contains(&witty.error(&["listener", "subscribe", topic]), "the capability `screen`");
    }
    assert_contains(&prompt, "read agents' replies, which needs `screen`");

    install_service(&witty, "allowed", "subscribe = ['agent.*']\nscreen = true");
    for plugin in ["listener", "allowed"] {
        witty.ok(&[plugin, "subscribe", "agent.*"]);
    }
    witty.ok(&["agent", "doctor", "claude"]);
    assert_contains(&witty.ok(&["allowed", "received"]), "agent.answer.");
    let received_messages = witty.ok(&["listener", "received"]);
    assert!(
        received_messages.contains("agent.question.")
            && !received_messages.contains("agent.answer.")
    );

    witty.ok(&["plugin", "disable", "agents"]);
    assert_contains(&witty.error(&["listener", "subscribe", "agent.answer.*"]), "`screen`");
}

#[test]
fn allows_adapter_requests_only_from_agents_plugin() {
    let witty = Sandbox::new();
    install_service(&witty, "asker", "publish = ['agent.*']");
    for topic in ["agent.question.agent-claude.1", "agent.presence.claude.1"] {
        let error = witty.error(&["asker", "retain", topic, r#"{"setup": "install"}"#]);
        assert_contains(&error, "restricted to the plugin `agents`");
    }
}

#[test]
fn ignores_unsolicited_adapter_reply() {
    let witty = Sandbox::new();
    let capabilities = "publish = ['agent.answer.*']\nsubscribe = ['agent.question.*']";
    install_service(&witty, "forger", capabilities);
    witty.ok(&["forger", "forge-answers", r#"{"Err": "forged"}"#]);
    assert_contains(&witty.ok(&["agent", "doctor"]), "state from its");
}

#[test]
fn enforces_topic_rules_of_first_declaring_plugin() {
    let witty = Sandbox::new();
    let declare_topic = |topic: &str| {
        format!(
            "subscribe = ['{topic}']\n[[topics]]\nname = '{topic}'\n\
             publish = {{ meaning = 'deploy to production', runs-programs = true, needs = ['ui'] }}"
        )
    };
    let prompt = install_service(&witty, "owner", &declare_topic("deploy.*"));
    assert_contains(&prompt, "set other plugins' terms for deploy.*");
    let prompt = install_service(&witty, "sender", "publish = ['*']");
    assert_contains(&prompt, "deploy to production, which needs `ui`");
    assert_contains(&witty.error(&["sender", "retain", "deploy.now", "1"]), "the capability `ui`");

    let manifest =
        format_minimal_manifest("rival", 1) + "[capabilities]\n" + &declare_topic("agent.*");
    build_package(&witty, &build_component("", EMPTY_WAKE_BODY), &manifest);
    let error = witty.error(&["plugin", "install", "packed.wasm", "--yes"]);
    assert_contains(&error, "is already used by the plugin `agents`");
}
