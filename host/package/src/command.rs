//! Command declarations, from which every front-end derives its own interface.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::error::{ArgumentError, CommandError, abbreviate_value};
use crate::manifest::is_identifier;

/// The maximum length of a list argument. Each item may cost the plugin one host call.
pub(crate) const MAX_LIST_ITEMS: usize = 100_000;
const MAX_NAME_WORDS: usize = 3;

/// The long and short names of the parameters that every command line accepts.
const GLOBAL_PARAMETERS: [(&str, Option<char>); 5] = [
    ("help", Some('h')),
    ("session", Some('s')),
    ("json", None),
    ("color", None),
    ("no_color", None),
];

/// A command declaration. The fields are documented in `wit/invoke.wit`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[expect(missing_docs, reason = "see the WIT")]
pub struct Command {
    pub name: String,
    #[serde(default)]
    pub aliases: Vec<String>,
    pub help: String,
    #[serde(default)]
    pub parameters: Vec<Parameter>,
    #[serde(default)]
    pub result_schema: Map<String, Value>,
    #[serde(default)]
    pub effect: Effect,
    #[serde(default, rename = "waits")]
    pub is_long_running: bool,
    /// True if the command needs a user at a terminal. Such a command is not exposed as a tool.
    #[serde(default, rename = "human")]
    pub is_interactive: bool,
    /// The letter of the command's key binding. A default binding of that letter takes precedence.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<char>,
}

/// One parameter of a [`Command`]. The fields are documented in `wit/invoke.wit`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[expect(missing_docs, reason = "see the WIT")]
pub struct Parameter {
    pub name: String,
    pub help: String,
    pub kind: ParameterKind,
    pub choices: Vec<String>,
    #[serde(rename = "many")]
    pub is_list: bool,
    pub required: bool,
    pub default: Option<Value>,
    #[serde(rename = "place")]
    pub position: ParameterPosition,
    pub short: Option<char>,
    pub value_name: Option<String>,
    pub implied: Option<Value>,
    pub stdin: bool,
    pub file: Option<FileAccess>,
    /// True if the value may be any bytes, like a path or a program argument. Implied by `file`.
    pub os_string: bool,
}

/// The way in which a front-end accesses the file that a parameter names.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[expect(missing_docs, reason = "see the WIT")]
pub enum FileAccess {
    Read,
    Write,
    /// Like `Read`, for a file on the client's machine. The host copies it from a remote client.
    Upload,
}

/// The type of a parameter's value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[expect(missing_docs, reason = "see the WIT")]
pub enum ParameterKind {
    Flag,
    Integer,
    Number,
    #[default]
    Text,
}

/// The position of a parameter on a command line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[expect(missing_docs, reason = "see the WIT")]
pub enum ParameterPosition {
    #[default]
    Named,
    Positional,
    Trailing,
}

/// The side effects of a command.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[expect(missing_docs, reason = "see the WIT")]
pub enum Effect {
    Reads,
    #[default]
    Changes,
    Destroys,
}

impl Command {
    /// Returns the command's name, followed by that name with each alias as its last word.
    pub fn list_names(&self) -> impl Iterator<Item = String> {
        let group_prefix = self.name.trim_end_matches(|character| character != ' ');
        std::iter::once(self.name.clone())
            .chain(self.aliases.iter().map(move |alias| format!("{group_prefix}{alias}")))
    }

    /// Validates `arguments` against the parameters, and returns them with the defaults applied.
    pub fn resolve_arguments(
        &self,
        mut arguments: Map<String, Value>,
    ) -> Result<Map<String, Value>, ArgumentError> {
        let parameter_names = || self.parameters.iter().map(|parameter| parameter.name.as_str());
        if let Some(name) = arguments.keys().find(|key| !parameter_names().any(|name| name == *key))
        {
            return Err(ArgumentError::UnknownParameter {
                command: self.name.clone(),
                name: name.clone(),
                expected: Vec::from_iter(parameter_names()).join(", "),
            });
        }
        arguments.retain(|_, value| !value.is_null());
        for parameter in &self.parameters {
            if let Some(value) = arguments.get(&parameter.name) {
                parameter.validate_value(value)?;
            } else if let Some(default_value) = &parameter.default {
                arguments.insert(parameter.name.clone(), default_value.clone());
            } else if parameter.required {
                return Err(ArgumentError::MissingParameter {
                    command: self.name.clone(),
                    parameter: parameter.name.clone(),
                });
            }
        }
        Ok(arguments)
    }

    /// Rejects a declaration that a front-end could not represent as a command or a tool.
    pub(crate) fn validate(&self) -> Result<(), CommandError> {
        let words: Vec<_> = self.name.split(' ').collect();
        let mut words_and_aliases =
            words.iter().copied().chain(self.aliases.iter().map(String::as_str));
        if words.len() > MAX_NAME_WORDS
            || !words_and_aliases.all(|word| is_identifier(word, '-') && word != "help")
        {
            return Err(CommandError::InvalidName);
        }
        if let Some(key) = self.key
            && !key.is_ascii_lowercase()
        {
            return Err(CommandError::InvalidKey(key));
        }
        self.validate_parameters()?;
        let is_forbidden = |character: char| character.is_control() && character != '\n';
        let mut help_texts =
            self.parameters.iter().map(|parameter| &parameter.help).chain([&self.help]);
        if help_texts.any(|help| help.contains(is_forbidden)) {
            return Err(CommandError::UnprintableHelp);
        }
        Ok(())
    }

    /// Checks that the parameters are valid, have unique names, and are in an unambiguous order.
    fn validate_parameters(&self) -> Result<(), CommandError> {
        let mut names = BTreeSet::from(GLOBAL_PARAMETERS.map(|(name, _)| name));
        let mut short_names: BTreeSet<_> =
            GLOBAL_PARAMETERS.iter().filter_map(|(_, short_name)| *short_name).collect();
        for parameter @ Parameter { name, short, .. } in &self.parameters {
            if !names.insert(name)
                || short.is_some_and(|short_name| !short_names.insert(short_name))
            {
                return Err(CommandError::DuplicateParameter(name.clone()));
            }
            parameter.validate()?;
        }
        let positional_parameters: Vec<_> = self
            .parameters
            .iter()
            .filter(|parameter| parameter.position != ParameterPosition::Named)
            .collect();
        for [previous_parameter, next_parameter] in positional_parameters.array_windows() {
            if previous_parameter.position == ParameterPosition::Trailing
                || previous_parameter.is_list
                || next_parameter.required && !previous_parameter.required
            {
                return Err(CommandError::AmbiguousOrder {
                    previous: previous_parameter.name.clone(),
                    next: next_parameter.name.clone(),
                });
            }
        }
        Ok(())
    }
}

impl Parameter {
    fn validate_value(&self, value: &Value) -> Result<(), ArgumentError> {
        if let Some(items) = value.as_array()
            && items.len() > MAX_LIST_ITEMS
        {
            let parameter = self.name.clone();
            return Err(ArgumentError::TooManyItems { parameter, item_count: items.len() });
        }
        let is_valid_item = |value: &Value| match self.kind {
            ParameterKind::Flag => value.is_boolean(),
            ParameterKind::Integer => value.is_i64() || value.is_u64(),
            ParameterKind::Number => value.is_number(),
            ParameterKind::Text if self.choices.is_empty() => value.is_string(),
            ParameterKind::Text => self.choices.iter().any(|choice| value == choice),
        };
        let is_valid = if self.is_list {
            value.as_array().is_some_and(|items| items.iter().all(is_valid_item))
        } else {
            is_valid_item(value)
        };
        if !is_valid {
            return Err(ArgumentError::InvalidValue {
                parameter: self.name.clone(),
                value: abbreviate_value(value),
                expected: self.describe_type(),
            });
        }
        Ok(())
    }

    fn describe_type(&self) -> String {
        let item_type = match self.kind {
            ParameterKind::Flag => "true or false".into(),
            ParameterKind::Integer => "an integer".into(),
            ParameterKind::Number => "a number".into(),
            ParameterKind::Text if self.choices.is_empty() => "a string".into(),
            ParameterKind::Text => format!("one of {}", self.choices.join(", ")),
        };
        if self.is_list { format!("a list, each item {item_type}") } else { item_type }
    }

    fn validate(&self) -> Result<(), CommandError> {
        if !is_identifier(&self.name, '_') {
            return Err(CommandError::InvalidParameterName(self.name.clone()));
        }
        if let Some(short_name) = self.short
            && !short_name.is_ascii_alphabetic()
        {
            return Err(CommandError::InvalidShortName(short_name));
        }
        if self.position != ParameterPosition::Named
            && (self.kind == ParameterKind::Flag || self.short.is_some() || self.implied.is_some())
        {
            return Err(CommandError::ExpectedNamedParameter(self.name.clone()));
        }
        if self.is_list && self.kind == ParameterKind::Flag {
            return Err(CommandError::FlagList(self.name.clone()));
        }
        for value in self.default.iter().chain(&self.implied) {
            self.validate_value(value)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn create_command(parameters: Value) -> Command {
        serde_json::from_value(json!({"name": "demo run", "help": "", "parameters": parameters}))
            .unwrap()
    }

    #[test]
    fn validates_arguments_and_applies_defaults() {
        let command = create_command(json!([
            {"name": "axis", "choices": ["x", "y"], "required": true},
            {"name": "steps", "kind": "integer", "default": 3},
        ]));
        let resolve_json = |arguments| {
            command.resolve_arguments(serde_json::from_value(arguments).unwrap()).map(Value::from)
        };
        assert_eq!(
            resolve_json(json!({"axis": "x", "steps": null})),
            Ok(json!({"axis": "x", "steps": 3}))
        );
        for (arguments, expected) in [
            (json!({}), "`demo run` requires the parameter `axis`"),
            (json!({"axis": "z"}), r#"invalid value "z" for `axis`: expected one of x, y"#),
            (json!({"axis": "x", "steps": 1.5}), "1.5 for `steps`: expected an integer"),
            (json!({"axis": "x", "stpes": 1}), r#"no parameter "stpes""#),
            (json!({"axis": "é".repeat(99)}), "é... for `axis`"),
        ] {
            let message = resolve_json(arguments).unwrap_err().to_string();
            assert!(message.contains(expected), "{message}");
        }
    }

    #[test]
    fn rejects_ambiguous_parameter_declarations() {
        let misordered_parameters = json!([
            {"name": "a", "place": "positional"},
            {"name": "b", "place": "positional", "required": true},
        ]);
        for (parameters, expected) in [
            (json!([{"name": "json"}]), "already in use"),
            (json!([{"name": "a", "short": "x"}, {"name": "b", "short": "x"}]), "already in use"),
            (json!([{"name": "a", "kind": "integer", "default": "x"}]), "expected an integer"),
            (json!([{"name": "a", "kind": "flag", "many": true}]), "cannot be a list"),
            (misordered_parameters, "`b` cannot follow `a`"),
        ] {
            let message = create_command(parameters).validate().unwrap_err().to_string();
            assert!(message.contains(expected), "{message}");
        }
    }
}
