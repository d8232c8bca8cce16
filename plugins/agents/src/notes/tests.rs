//! Pins the JSON of each note, which other releases read.

use witty_sdk::json::{self, Value, json};

use super::*;
use crate::agent::Agent;

fn create_record_json() -> Value {
    json!({
        "pane_id": 5, "tab_id": 5, "tab_name": "claude", "session": 1, "pid": 70,
        "state": "working", "message": "", "usage": {}, "agent": "claude", "source": "hook",
        "since": 1_799_420_242_691_u64, "unseen": false, "conversation": "first",
    })
}

/// Returns an agent's note with exactly the fields that 0.1.0 wrote.
fn create_released_agent_json() -> Value {
    let report = json!({ "state": "working", "ending": null, "message": "" });
    json!({
        "record": create_record_json(), "job": 69, "is_recognised": true, "is_shell": false,
        "name": "claude-code",
        "judge": {
            "reports": { "child": report },
            "claim": {
                "told": report, "source": "hook", "at": 319, "enters": 3, "interrupts": 1,
                "interrupted_at": 400,
            },
            "has_started": true, "ignored_interrupts": 2, "was_seen_busy": false,
            "shown": ["idle", 175], "idle_at": 318,
        },
        "reported": { "usage": { "model": "m" }, "last_output": 8 },
        "serial": 9, "in_turn": true, "kept": { "agent": "claude", "id": "first" },
        "enters": 4, "interrupts": 5, "unsent": 6, "answered": 7,
    })
}

/// Asserts that `actual` has every field of `expected`, recursively.
#[track_caller]
fn assert_has_fields(actual: &Value, expected: &Value) {
    let Some(fields) = expected.as_object() else {
        return assert_eq!(actual, expected);
    };
    for (name, value) in fields {
        assert_has_fields(
            actual.get(name).unwrap_or_else(|| panic!("no {name} in {actual}")),
            value,
        );
    }
}

#[track_caller]
fn assert_agent_round_trip(expected: Value) {
    let agent = Agent::from_note(json::from_value(expected.clone()).unwrap());
    assert_has_fields(&json::to_value(agent.to_note()).unwrap(), &expected);
}

#[track_caller]
fn assert_round_trip<T: Note>(expected: Value) {
    let note: T = json::from_value(expected.clone()).unwrap();
    assert_has_fields(&json::to_value(note).unwrap(), &expected);
}

#[test]
fn restores_agent_note_of_first_release() {
    assert_agent_round_trip(create_released_agent_json());
}

#[test]
fn restores_every_field_of_current_agent_note() {
    for initial_prompt in [
        json!("Unchecked"),
        json!("Absent"),
        json!({ "Pending": { "idle_since_ms": 10 } }),
        json!({ "Running": { "idle_since_ms": 11, "key_counts": [1, 2, 3] } }),
    ] {
        let mut note = create_released_agent_json();
        let Value::Object(added_fields) = json!({
            "is_remote": true, "is_in_tmux": true, "has_announced_id": true,
            "has_enabled_linger": true, "closed_conversation": "closed", "resumed_id": "resumed",
            "launch": { "directory": "/project", "arguments": ["--verbose"] },
            "turns": {
                "last": { "timestamp": 12 }, "next": { "timestamp": 13 }, "enter_count": 14,
                "has_initial_prompt": true, "has_initial_turn_timed_out": true,
                "initial_prompt": initial_prompt,
            },
        }) else {
            unreachable!()
        };
        note.as_object_mut().unwrap().extend(added_fields);
        assert_agent_round_trip(note);
    }
}

#[test]
fn preserves_json_of_other_notes() {
    let rule_file = json!({ "toml": "", "path": null, "has_transcripts": false });
    assert_round_trip::<RulesNote>(json!([["bot", "agent-rules"], rule_file]));
    assert_round_trip::<CrashNote>(
        json!({ "crash": create_record_json(), "key_counts": [1, 2, 3] }),
    );
    assert_round_trip::<AnnouncerNote>(json!({ "announcer_pane": 5, "pid": 70, "time": 1 }));
    assert_round_trip::<WorktreeNote>(json!({ "pane": 5, "worktree_path": "/worktree" }));
    assert_round_trip::<ResumePromptNote>(json!(5));
    assert_round_trip::<VersionNote>(json!({ "notes_version": 1 }));
}

#[test]
fn preserves_note_keys() {
    assert_eq!(AgentNote::format_key(5), "5");
    assert_eq!(CrashNote::format_key(5), "crash 5");
    assert_eq!(AnnouncerNote::format_key(5), "announcer 5");
    assert_eq!(WorktreeNote::format_key(5), "worktree 5");
    assert_eq!(ResumePromptNote::format_key(5), "offered 5");
    assert_eq!(RulesNote::format_key(("bot".into(), "plugin".into())), "rules bot plugin");
}
