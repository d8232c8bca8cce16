//! Builds the entries of the command palette and the session switcher.

use witty_sdk::invoke::{self, Command, Kind, Parameter, ParameterPosition};
use witty_sdk::json::{Map, Value};
use witty_sdk::{Caller, Result, layout};

use crate::prompt::ListItem;

/// A command, with its predetermined arguments.
pub struct Entry {
    label: String,
    description: String,
    pub command: Command,
    pub arguments: Map<String, Value>,
}

impl Entry {
    /// Returns the entry's list item. `bindings` holds pairs of a key and its command line.
    pub fn to_list_item(&self, bindings: &[(String, String)]) -> ListItem {
        let default_key =
            self.command.key.map(|key| format!("Ctrl+Shift+{}", key.to_ascii_uppercase()));
        let default_key =
            default_key.filter(|default_key| bindings.iter().all(|(key, _)| key != default_key));
        let bound_key = bindings
            .iter()
            .find(|(_, command_line)| *command_line == self.label)
            .map(|(key, _)| key.clone());
        ListItem {
            text: self.label.clone(),
            key: bound_key.or(default_key).unwrap_or_default(),
            description: self.description.clone(),
        }
    }
}

/// Returns whether the user is prompted for `parameter`: it is required, or is a positional name.
pub fn needs_prompt(parameter: &Parameter) -> bool {
    parameter.required && parameter.name != "pane"
        || parameter.place == ParameterPosition::Positional && parameter.name == "name"
}

const SWITCH_COMMAND: &str = "session switch";

pub fn list_session_entries() -> Result<Vec<Entry>> {
    let strip_command_name =
        |entry: Entry| Entry { label: entry.label[SWITCH_COMMAND.len()..].trim().into(), ..entry };
    Ok(list_entries(false, |command| command.name == SWITCH_COMMAND)?
        .into_iter()
        .map(strip_command_name)
        .collect())
}

pub fn list_command_entries(is_from_key: bool) -> Result<Vec<Entry>> {
    list_entries(is_from_key, |command| {
        command.is_for_models() || command.key.is_some() && command.name != "palette"
    })
}

fn list_entries(is_from_key: bool, is_included: impl Fn(&Command) -> bool) -> Result<Vec<Entry>> {
    let pane = layout::get_current_pane(&Caller::server())?;
    let mut entries = Vec::new();
    let directory = pane.and_then(|pane| layout::get_foreground_process(pane).ok()??.directory);
    for command in invoke::list()?.into_iter().filter(is_included) {
        let get_preset_argument = |parameter: &Parameter| {
            let value: Value = match (&*parameter.name, parameter.kind) {
                ("focus", Kind::Flag) => true.into(),
                // A key binding's caller has the pane's logical directory, which may no longer
                // exist.
                ("cwd", Kind::Text) if is_from_key => ".".into(),
                ("cwd", Kind::Text) => directory.clone()?.into(),
                ("pane", Kind::Text) if parameter.required && parameter.many => {
                    vec![pane?.to_string()].into()
                }
                ("pane", Kind::Text) if parameter.required => pane?.to_string().into(),
                _ => return None,
            };
            Some((parameter.name.clone(), value))
        };
        let arguments: Map<_, _> =
            command.parameters.iter().filter_map(get_preset_argument).collect();
        let create_entry = |word: &str, argument: Option<(String, Value)>| Entry {
            label: format!("{} {word}", command.name).trim_end().into(),
            description: command.help.lines().next().unwrap_or_default().into(),
            command: command.clone(),
            arguments: arguments.clone().into_iter().chain(argument).collect(),
        };
        match command.parameters.iter().find(|parameter| parameter.required) {
            Some(id_parameter) if command.name == SWITCH_COMMAND => {
                let to_id_value = |session: &layout::Session| {
                    if id_parameter.kind == Kind::Text {
                        session.id.to_string().into()
                    } else {
                        session.id.into()
                    }
                };
                entries.extend(layout::sessions()?.iter().map(|session| Entry {
                    description: format!("Session {}, in {}", session.id, session.directory),
                    ..create_entry(
                        &session.name,
                        Some((id_parameter.name.clone(), to_id_value(session))),
                    )
                }));
            }
            Some(Parameter { name, choices, .. }) if !choices.is_empty() => {
                entries.extend(choices.iter().map(|choice| {
                    create_entry(&choice.replace('_', "-"), Some((name.clone(), (**choice).into())))
                }));
            }
            _ => entries.push(create_entry("", None)),
        }
    }
    Ok(entries)
}
