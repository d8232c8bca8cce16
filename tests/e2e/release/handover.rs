//! This build takes over from the state that the released server hands over.
//!
//! That state names descriptors and child processes. A running server supplies live ones: it
//! restarts into a script, which executes this build with the fixture in place of its own state.

use std::fs;

use regex::Regex;
use rmpv::Value;
use serde_json::json;
use witty_protocol::Handshake;
use witty_testing::Sandbox;

use super::{get_fixture_path, relocate_home};
use crate::support::{
    assert_contains, connect_to_server, list_pane_ids, wait_until, write_executable,
};

const SUCCESSOR_SCRIPT: &str = r#"#!/bin/bash
if [ "$1" = __rehearse ]; then
    cat "/proc/self/fd/$2" >~/live.partial && mv ~/live.partial ~/live
    until [ -e ~/patched ]; do sleep 0.02; done
fi
exec 900<~/patched
exec "$HOST_EXECUTABLE" "$1" 900
"#;

fn get_member<'a>(map: &'a mut Value, key: &str) -> &'a mut Value {
    let Value::Map(members) = map else { panic!("expected a map with the key {key}") };
    &mut members.iter_mut().find(|(name, _)| name.as_str() == Some(key)).unwrap().1
}

fn get_items(array: &mut Value) -> &mut Vec<Value> {
    let Value::Array(items) = array else { panic!("expected an array") };
    items
}

/// Replaces every string in `value`, map keys included, with the result of `replace`.
fn replace_strings(value: &mut Value, replace: &dyn Fn(&str) -> String) {
    match value {
        Value::String(text) => *value = replace(text.as_str().unwrap()).into(),
        Value::Array(items) => {
            for item in items {
                replace_strings(item, replace);
            }
        }
        Value::Map(members) => {
            for (key, member) in members {
                replace_strings(key, replace);
                replace_strings(member, replace);
            }
        }
        _ => {}
    }
}

/// Returns the released state, with the descriptors and process ids of `live_state`.
fn patch_fixture(witty: &Sandbox, live_state: &Value) -> Value {
    let fixture = fs::read(get_fixture_path("handover.msgpack")).unwrap();
    let mut state = rmpv::decode::read_value(&mut &*fixture).unwrap();
    replace_strings(&mut state, &|text| relocate_home(witty, text));
    *get_member(&mut state, "listener") = live_state["listener"].clone();
    let legacy_state = get_member(&mut state, "legacy");
    let mut notes = legacy_state["notes"].clone();
    for pane in get_items(get_member(get_member(legacy_state, "panes"), "open")) {
        let [snapshot, process_state] = &mut get_items(pane)[..] else { panic!("expected a pair") };
        if process_state.is_nil() {
            continue;
        }
        let mut live_panes = live_state["legacy"]["panes"]["open"].as_array().unwrap().iter();
        let live_pane = live_panes.find(|pane| pane[0]["id"] == snapshot["id"]).unwrap();
        let live_pid = &live_pane[0]["pid"];
        let recorded_pid = Regex::new(&format!(r"\b{}\b", snapshot["pid"])).unwrap();
        let replace_pid = |text: &str| recorded_pid.replace_all(text, live_pid.to_string()).into();
        replace_strings(&mut notes, &replace_pid);
        *get_member(snapshot, "pid") = live_pid.clone();
        *get_member(process_state, "terminal") = live_pane[1]["terminal"].clone();
    }
    *get_member(legacy_state, "notes") = notes;
    state
}

fn restart_into_fixture(witty: &Sandbox) {
    let successor = write_executable(witty, "successor", SUCCESSOR_SCRIPT);
    let stream = connect_to_server(witty);
    witty_protocol::write_message(&stream, &Handshake::Restart(successor.into())).unwrap();
    let live_bytes = wait_until("the state is copied", || fs::read(witty.get_path("live")).ok());
    let patched_state = patch_fixture(witty, &rmpv::decode::read_value(&mut &*live_bytes).unwrap());
    let mut bytes = Vec::new();
    rmpv::encode::write_value(&mut bytes, &patched_state).unwrap();
    fs::rename(witty.write_file("patched.partial", bytes), witty.get_path("patched")).unwrap();
    let reply = witty_protocol::read_message::<witty_protocol::AdminReply>(&stream);
    assert!(reply.is_err(), "{reply:?}");
}

#[test]
fn takes_over_released_panes_and_notes() {
    let host_executable = witty_testing::find_witty().with_file_name("witty-host");
    let witty = Sandbox::new().with_env("HOST_EXECUTABLE", host_executable);
    witty.ok(&["plugin", "list"]);
    witty.write_file(".claude/projects/work/conversation-1.jsonl", "");
    // The agent reports nothing, so its state and conversation can come only from the notes.
    let silent_agent =
        write_executable(&witty, "bin/claude", "#!/bin/bash\nwhile read -r; do :; done\n");
    for id in 1..=7 {
        witty.ok(&["tab", "create", "--", if id == 5 { &silent_agent } else { "cat" }]);
    }
    for id in ["3", "4"] {
        witty.ok(&["pane", "close", "-p", id]);
    }
    restart_into_fixture(&witty);

    assert_eq!(witty.run_json(&["server", "status"])["problem"], json!(null));
    assert_eq!(list_pane_ids(&witty), [1, 2, 3, 5, 6, 7]);
    let text = witty.ok(&["get-text", "-p", "1", "--lines", "100", "--ansi"]);
    assert_contains(&text, "31mred é");
    assert_contains(&text, "\n39\n40\n");
    let logs = witty.run_json(&["pane", "info", "-p", "logs", "--scope", "team"]);
    assert_eq!([&logs["id"], &logs["meta"]], [&json!(2), &json!({"role": "tail"})]);
    assert_eq!(witty.run(&["wait", "-p", "3", "--exit"]).exit_code, 3);
    assert_eq!(witty.get_screen_text("4"), "closed");
    assert_eq!(witty.get_screen_text("7"), "floating");
    assert_eq!(witty.run_json(&["panel", "list"])[0]["pane"], 6);
    witty.send_keys("2", "still running{Enter}");
    witty.wait("2", "still running");

    assert_eq!(witty.ok(&["tmux", "show-buffer", "-b", "notes"]), "buffer text");
    witty.spawn_json_stream(&["watch", "agents", "-p", "5"]).wait_for_value(|agent| {
        agent["state"] == "working" && agent["conversation"] == "conversation-1"
    });
}
