//! Key bindings and commands use the same names.
//!
//! A viewer implements tab, split, focus and scroll actions itself, so that they work without
//! plugins. The `workspace` plugin implements commands of the same names for scripts.

use serde_json::Value;
use witty_view::Bindings;

use crate::support::list_bundled_commands;

/// The actions with a default key that have no command.
const VIEWER_ONLY_ACTIONS: &[&str] = &[
    "attach-prefix",
    "copy",
    "copy-mode",
    "font larger",
    "font reset",
    "font smaller",
    "pane narrower",
    "pane shorter",
    "pane taller",
    "pane wider",
    "paste",
    "paste primary",
    "prompt next",
    "prompt prev",
    "search",
    "session next",
    "session prev",
];

/// The other spellings of actions, which no default binding uses.
const ACTION_ALIASES: &[&str] = &["pane close", "split h", "split kill", "split v", "tab kill"];

fn get_items(array: &Value) -> &[Value] {
    array.as_array().map_or(&[], Vec::as_slice)
}

/// Returns the name of `command`, and that name with each alias in place of its last word.
fn list_spellings(command: &Value) -> Vec<String> {
    let name = command["name"].as_str().unwrap();
    let group = &name[..name.rfind(' ').map_or(0, |index| index + 1)];
    let aliases = get_items(&command["aliases"]).iter();
    let mut spellings = vec![name.to_owned()];
    spellings.extend(aliases.map(|alias| format!("{group}{}", alias.as_str().unwrap())));
    spellings
}

/// Returns whether the first positional parameter of `command` accepts `argument`, as an integer
/// or as a prefix of one of its choices.
fn accepts_argument(command: &Value, argument: &str) -> bool {
    let mut parameters = get_items(&command["parameters"]).iter();
    let Some(parameter) = parameters.find(|parameter| parameter["place"] == "positional") else {
        return false;
    };
    if parameter["kind"] == "integer" {
        return argument.parse::<u32>().is_ok();
    }
    let prefix = argument.replace('-', "_");
    get_items(&parameter["choices"])
        .iter()
        .any(|choice| choice.as_str().unwrap().starts_with(&prefix))
}

/// Returns whether `line` is a spelling of `command`, optionally followed by one valid argument.
fn matches_command(command: &Value, line: &str) -> bool {
    list_spellings(command).iter().any(|spelling| {
        let argument = line.strip_prefix(&format!("{spelling} "));
        line == spelling || argument.is_some_and(|argument| accepts_argument(command, argument))
    })
}

#[test]
fn uses_command_names_for_key_binding_actions() {
    let commands = list_bundled_commands();
    let is_command = |line: &str| commands.iter().any(|command| matches_command(command, line));
    let bindings = Bindings::default().list_unprefixed_bindings();
    for (key, line) in &bindings {
        assert_eq!(
            is_command(line),
            !VIEWER_ONLY_ACTIONS.contains(&line.as_str()),
            "{key} runs `{line}`, which must be either a command or in VIEWER_ONLY_ACTIONS"
        );
    }
    for action in VIEWER_ONLY_ACTIONS {
        let is_bound = bindings.iter().any(|(_, line)| line == action);
        assert!(is_bound, "`{action}` is in VIEWER_ONLY_ACTIONS, but has no default key");
    }
    for alias in ACTION_ALIASES {
        assert!(is_command(alias), "the action alias `{alias}` is not a command");
    }
}
