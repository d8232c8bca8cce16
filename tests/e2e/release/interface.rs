//! Every released command, flag, result field and MCP tool still exists.

use std::collections::BTreeSet;

use regex::Regex;
use serde_json::{Map, Value, json};
use witty_testing::Sandbox;

use super::compatibility::BreakingChanges;
use super::read_fixture;
use crate::support::list_bundled_commands;

fn read_snapshot(name: &str) -> Map<String, Value> {
    let json = read_fixture(&format!("interface/{name}.json"));
    let snapshot: Map<_, _> = serde_json::from_str(&json).unwrap();
    assert!(!snapshot.is_empty(), "the snapshot {name} is empty");
    snapshot
}

fn index_by_name(records: &[Value]) -> Value {
    records.iter().map(|record| (record["name"].as_str().unwrap(), record.clone())).collect()
}

#[track_caller]
fn assert_no_breaking_changes(changes: BreakingChanges) {
    assert!(changes.0.is_empty(), "breaking changes:\n{}", changes.0.join("\n"));
}

#[test]
fn keeps_every_released_plugin_command() {
    let current_commands = index_by_name(&list_bundled_commands());
    let released_commands = read_snapshot("commands").into();
    let mut changes = BreakingChanges::default();
    changes.compare_members(
        "",
        &released_commands,
        &current_commands,
        BreakingChanges::compare_commands,
    );
    assert_no_breaking_changes(changes);
}

#[test]
fn keeps_every_released_mcp_tool() {
    let witty = Sandbox::new();
    witty.ok(&["plugin", "list"]);
    let mut changes = BreakingChanges::default();
    for toolset in ["witty", "tmux"] {
        let reply = witty.connect_mcp(&["--toolset", toolset]).call_method("tools/list", json!({}));
        let current_tools = index_by_name(reply["result"]["tools"].as_array().unwrap());
        let released_tools = read_snapshot(&format!("mcp-{toolset}")).into();
        changes.compare_members(
            toolset,
            &released_tools,
            &current_tools,
            BreakingChanges::compare_tools,
        );
    }
    assert_no_breaking_changes(changes);
}

/// Returns each flag in the usage and option lines of `help`, with whether it takes a value.
fn list_flags(help: &str) -> BTreeSet<(String, bool)> {
    let flag = Regex::new(r"(?m)(?:^ +|, |\[)(--?[a-zA-Z][a-z-]*)( [<A-Z])?").unwrap();
    let usage = &help[help.find("Usage:").unwrap()..];
    flag.captures_iter(usage)
        .map(|captures| (captures[1].to_owned(), captures.get(2).is_some()))
        .collect()
}

/// Counts the required and the optional arguments in the first usage line of `help`.
fn count_arguments(help: &str) -> (usize, usize) {
    let usage = help.lines().find(|line| line.starts_with("Usage:")).unwrap();
    (usage.matches('<').count(), usage.matches('[').count())
}

#[test]
fn keeps_every_released_flag_of_native_commands() {
    let witty = Sandbox::new();
    witty.ok(&["plugin", "list"]);
    let mut changes = BreakingChanges::default();
    for (name, released_help) in read_snapshot("native-help") {
        let released_help = released_help.as_str().unwrap();
        let current_help = witty.ok(&Vec::from_iter(name.split_whitespace().chain(["--help"])));
        for (flag, _) in list_flags(released_help).difference(&list_flags(&current_help)) {
            changes.require_condition(false, &name, &format!("{flag} was removed or retyped"));
        }
        let (old_required_count, old_optional_count) = count_arguments(released_help);
        let (new_required_count, new_optional_count) = count_arguments(&current_help);
        changes.require_condition(
            new_required_count <= old_required_count,
            &name,
            "an argument is newly required",
        );
        let has_all_arguments =
            new_required_count + new_optional_count >= old_required_count + old_optional_count;
        changes.require_condition(has_all_arguments, &name, "an argument was removed");
    }
    assert_no_breaking_changes(changes);
}

#[test]
fn keeps_every_released_result_field_of_native_commands() {
    let witty = Sandbox::new();
    let mut changes = BreakingChanges::default();
    for (line, released_result) in read_snapshot("native-results") {
        let current_result = witty.run_json(&Vec::from_iter(line.split(' ')));
        changes.compare_results(&line, &released_result, &current_result);
    }
    assert_no_breaking_changes(changes);
}
