//! This build loads all files that the released server stored.

use std::fs;

use serde_json::{Value, json};
use witty_testing::Sandbox;

use super::{get_fixture_path, install_agent, read_fixture, relocate_home};
use crate::support::{assert_contains, list_pane_ids};

fn copy_fixtures(witty: &Sandbox, source_directory: &str, destination: &str) {
    for entry in fs::read_dir(get_fixture_path(source_directory)).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        let source = format!("{source_directory}/{name}");
        let destination = format!("{destination}/{name}");
        if get_fixture_path(&source).is_dir() {
            copy_fixtures(witty, &source, &destination);
        } else {
            witty.write_file(&destination, relocate_home(witty, &read_fixture(&source)));
        }
    }
}

fn create_released_home() -> Sandbox {
    let witty = Sandbox::new();
    copy_fixtures(&witty, "state", ".local/state/witty");
    copy_fixtures(&witty, "data", ".local/share/witty");
    fs::create_dir_all(witty.get_path("work/api")).unwrap();
    witty
}

#[test]
fn restores_released_sessions_and_text() {
    let witty = create_released_home();
    assert_eq!(list_pane_ids(&witty), [1, 2, 3, 5]);
    assert_contains(&witty.ok(&["list"]), "\"project\"");
    assert_contains(&witty.ok(&["list"]), "second");
    assert_eq!(
        witty.run_json(&["pane", "info", "-p", "1"])["cwd"],
        json!(witty.get_path("work/api"))
    );
    let logs = witty.run_json(&["pane", "info", "-p", "logs", "--scope", "team"]);
    assert_eq!([&logs["id"], &logs["meta"]], [&json!(2), &json!({"role": "tail"})]);
    let text = witty.ok(&["get-text", "-p", "1", "--lines", "100", "--ansi"]);
    assert_contains(&text, "31mred é");
    assert_contains(&text, &String::from_iter((1..=40).map(|number| format!("\n{number}"))));
    assert_eq!(witty.run_json(&["server", "status"])["problem"], Value::Null);
}

#[test]
fn offers_to_resume_a_released_conversation() {
    let witty = create_released_home();
    install_agent(&witty);
    witty.wait("5", "claude --resume conversation-1");
}

#[test]
fn continues_after_released_ids() {
    let witty = create_released_home();
    let new_session = witty.run_json(&["session", "create"]);
    assert_eq!([&new_session["pane"], &new_session["session"]], [8, 2]);
}

#[test]
fn applies_released_grants() {
    let witty = create_released_home();
    assert_eq!(witty.run_json(&["plugin", "info", "notify"])["state"], "needs-grant");
    let skill = witty.run_json(&["plugin", "info", "skill"]);
    let requests = skill["requests"].as_array().unwrap().iter();
    let denied_requests = requests.filter(|request| request["granted"] == false);
    assert_eq!(
        Vec::from_iter(denied_requests.map(|request| &request["capability"])),
        ["write-files"]
    );
}

#[test]
fn reads_a_released_plugin_store() {
    let store: Value = serde_json::from_str(&read_fixture("state/stores/mcp.json")).unwrap();
    assert_eq!(create_released_home().ok(&["mcp", "token"]), store["entries"]["token"]);
}

#[test]
fn appends_to_a_released_audit_log() {
    let witty = create_released_home();
    let pane: u32 = witty.tab("cat").parse().unwrap();
    witty.ok(&["server", "stop", "--force"]);
    let log = fs::read_to_string(witty.get_path(".local/state/witty/audit.jsonl")).unwrap();
    let appended_text =
        log.strip_prefix(&relocate_home(&witty, &read_fixture("state/audit.jsonl")));
    let entries = appended_text.unwrap().lines().map(|line| serde_json::from_str(line).unwrap());
    let entries: Vec<Value> = entries.collect();
    assert!(entries.iter().any(|entry| entry["event"] == "spawn" && entry["pane"] == pane));
}
