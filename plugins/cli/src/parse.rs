//! Parses a command line into a command name and JSON arguments.

use std::rc::Rc;

use clap::ArgMatches;
use clap::error::ErrorKind;
use clap::parser::ValueSource;
use witty_sdk::SessionId;
use witty_sdk::invoke::{Command, FileUse, Kind, Parameter, ParameterPosition};
use witty_sdk::json::{Map, Number, Value};

use crate::grammar::{Grammar, format_long_name};
use crate::reference;

pub enum ParseResult {
    Request(Request),
    /// The output of a built-in command: `completions` or `reference`.
    Text(String),
}

pub struct Request {
    pub command: Rc<Command>,
    pub arguments: Map<String, Value>,
    /// The name of the parameter whose value is `-`, which is read from stdin.
    pub stdin_parameter: Option<String>,
    /// The file to which an attachment is saved.
    pub attachment_path: Option<String>,
    pub session: Option<SessionId>,
    pub json: bool,
    pub color: Option<bool>,
}

impl Grammar {
    /// Parses `words`. As in clap, `--help` is returned as an error.
    pub fn parse(&mut self, words: Vec<String>) -> Result<ParseResult, clap::Error> {
        let words = self.join_optional_values(words);
        let root = self.parser.try_get_matches_from_mut(words)?;
        let builtin_output = match root.subcommand() {
            Some(("completions", matches)) => matches
                .get_one("shell")
                .map(|&shell| reference::generate_completions(shell, &self.parser)),
            Some(("reference", _)) => Some(reference::generate_reference(&self.parser)),
            _ => None,
        };
        if let Some(text) = builtin_output {
            let text =
                if root.get_flag("json") { format!("{}\n", Value::from(text)) } else { text };
            return Ok(ParseResult::Text(text));
        }
        let mut path = Vec::new();
        let mut matches = &root;
        while let Some((word, subcommand_matches)) = matches.subcommand() {
            // In `split -p 3 close`, ignoring `-p` would close the wrong pane.
            if let Some(parameter) = self
                .commands
                .get(&path.join(" "))
                .and_then(|parent| list_explicit_parameters(parent, matches).next())
            {
                return Err(create_usage_error(format!(
                    "{} must be placed after the subcommand `{word}`",
                    format_parameter_name(parameter)
                )));
            }
            path.push(word);
            matches = subcommand_matches;
        }

        let command = &self.commands[&path.join(" ")];
        let mut request = Request {
            command: command.clone(),
            arguments: Map::new(),
            stdin_parameter: None,
            attachment_path: None,
            session: root.get_one("session").copied(),
            json: root.get_flag("json"),
            color: if root.get_flag("no-color") {
                Some(false)
            } else {
                root.get_flag("color").then_some(true)
            },
        };
        for parameter in list_explicit_parameters(command, matches) {
            let value = parse_parameter_value(parameter, matches)?;
            if parameter.stdin && value == "-" {
                request.stdin_parameter = Some(parameter.name.clone());
            }
            if parameter.file == Some(FileUse::Write) {
                request.attachment_path = value.as_str().map(Into::into);
            }
            request.arguments.insert(parameter.name.clone(), value);
        }
        Ok(ParseResult::Request(request))
    }

    /// Rewrites `--option value` to `--option=value` for options whose value is optional, if
    /// `value` parses as the option's type. clap would consume any next word, so it is set to
    /// require `=`.
    fn join_optional_values(&self, words: Vec<String>) -> Vec<String> {
        let find_optional_parameter = |word: &str| {
            let name = word.strip_prefix("--")?;
            let mut parameters = self.commands.values().flat_map(|command| &command.parameters);
            parameters.find(|parameter| {
                parameter.implied.is_some() && format_long_name(parameter) == name
            })
        };
        let mut joined_words = Vec::new();
        let mut words = words.into_iter().peekable();
        while let Some(word) = words.next_if(|word| word != "--") {
            let is_value = |parameter, next: &str| {
                !next.starts_with('-') && parse_word(parameter, next).is_ok()
            };
            let value = find_optional_parameter(&word)
                .and_then(|parameter| words.next_if(|next_word| is_value(parameter, next_word)));
            match value {
                Some(value) => joined_words.push(format!("{word}={value}")),
                None => joined_words.push(word),
            }
        }
        joined_words.extend(words);
        joined_words
    }
}

fn list_explicit_parameters<'a>(
    command: &'a Command,
    matches: &ArgMatches,
) -> impl Iterator<Item = &'a Parameter> {
    command
        .parameters
        .iter()
        .filter(|parameter| matches.value_source(&parameter.name) == Some(ValueSource::CommandLine))
}

fn parse_parameter_value(
    parameter: &Parameter,
    matches: &ArgMatches,
) -> Result<Value, clap::Error> {
    if parameter.kind == Kind::Flag {
        return Ok(true.into());
    }
    let mut values =
        matches.get_many::<String>(&parameter.name).into_iter().flatten().map(|word| {
            parse_word(parameter, word).map_err(|expected| {
                create_usage_error(format!(
                    "invalid value {word:?} for {}: expected {expected}",
                    format_parameter_name(parameter)
                ))
            })
        });
    if parameter.many { values.collect() } else { values.next().unwrap_or(Ok(Value::Null)) }
}

/// Parses `word` as the type of `parameter`. The error describes the expected value.
fn parse_word(parameter: &Parameter, word: &str) -> Result<Value, String> {
    match parameter.kind {
        Kind::Integer => word.parse::<i64>().map(Value::from).map_err(|_| "an integer".into()),
        Kind::Number => {
            word.parse().ok().and_then(Number::from_f64).map(Value::from).ok_or("a number".into())
        }
        Kind::Flag | Kind::Text if parameter.choices.is_empty() => Ok(word.into()),
        // A choice may be abbreviated to any unambiguous prefix.
        Kind::Flag | Kind::Text => {
            let word = word.replace('-', "_");
            let candidates: Vec<_> =
                parameter.choices.iter().filter(|choice| choice.starts_with(&word)).collect();
            match candidates[..] {
                _ if candidates.contains(&&word) => Ok(word.into()),
                [choice] => Ok(choice.as_str().into()),
                _ => Err(format!("one of {}", parameter.choices.join(", ").replace('_', "-"))),
            }
        }
    }
}

fn format_parameter_name(parameter: &Parameter) -> String {
    match parameter.place {
        ParameterPosition::Named => format!("--{}", format_long_name(parameter)),
        ParameterPosition::Positional | ParameterPosition::Trailing => {
            parameter.name.to_uppercase()
        }
    }
}

fn create_usage_error(message: String) -> clap::Error {
    clap::Error::raw(ErrorKind::InvalidValue, message + "\n")
}

#[cfg(test)]
mod tests {
    use witty_sdk::invoke::Effect;
    use witty_sdk::json::json;

    use super::*;

    fn create_option(name: &str, kind: Kind) -> Parameter {
        Parameter {
            name: name.into(),
            help: String::new(),
            kind,
            choices: Vec::new(),
            many: false,
            required: false,
            default: None,
            place: ParameterPosition::Named,
            short: None,
            value_name: None,
            implied: None,
            stdin: false,
            file: None,
        }
    }

    fn create_command(name: &str, parameters: Vec<Parameter>) -> Command {
        Command {
            name: name.into(),
            aliases: Vec::new(),
            help: String::new(),
            parameters,
            result_schema: "{}".into(),
            effect: Effect::Reads,
            waits: false,
            human: false,
            key: None,
            plugin: None,
        }
    }

    fn parse_line(line: &str) -> Result<Request, String> {
        let parameters = vec![
            Parameter {
                place: ParameterPosition::Positional,
                stdin: true,
                ..create_option("keys", Kind::Text)
            },
            Parameter {
                implied: Some("300".into()),
                ..create_option("wait_stable", Kind::Integer)
            },
            Parameter {
                choices: vec!["page_up".into(), "page_down".into()],
                ..create_option("to", Kind::Text)
            },
            Parameter { many: true, ..create_option("env", Kind::Text) },
        ];
        let commands =
            vec![create_command("send", parameters), create_command("send close", Vec::new())];
        match Grammar::new(0, commands).parse(line.split(' ').map(String::from).collect()) {
            Ok(ParseResult::Request(request)) => Ok(request),
            Ok(ParseResult::Text(text)) => panic!("expected a request, got {text:?}"),
            Err(error) => Err(error.to_string()),
        }
    }

    #[test]
    fn converts_arguments_to_json() {
        let cases = [
            ("send --wait-stable 50 ls", json!({ "wait_stable": 50, "keys": "ls" })),
            ("send --wait-stable ls", json!({ "wait_stable": 300, "keys": "ls" })),
            ("send --to page-u", json!({ "to": "page_up" })),
            ("send --env --a --env b", json!({ "env": ["--a", "b"] })),
            ("send -5", json!({ "keys": "-5" })),
        ];
        for (line, expected) in cases {
            assert_eq!(Value::from(parse_line(line).unwrap().arguments), expected, "{line}");
        }
    }

    #[test]
    fn parses_global_options_and_stdin_argument() {
        let request = parse_line("-s 2 send - --json --color --no-color").unwrap();
        assert_eq!((request.session, request.json, request.color), (Some(2), true, Some(false)));
        assert_eq!(request.stdin_parameter.as_deref(), Some("keys"));
    }

    #[test]
    fn rejects_invalid_values_and_misplaced_options() {
        let cases = [
            ("send --to page", "expected one of page-up, page-down"),
            ("send --wait-stable=soon", "for --wait-stable: expected an integer"),
            ("send --env a close", "--env must be placed after the subcommand `close`"),
        ];
        for (line, expected) in cases {
            let message = parse_line(line).err().unwrap();
            assert!(message.contains(expected), "{line}: {message}");
        }
    }
}
