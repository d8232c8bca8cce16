//! Builds a tree of clap commands from the command registry.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::rc::Rc;

use clap::builder::{PossibleValue, StringValueParser, TypedValueParser};
use clap::{Arg, ArgAction, ValueHint, value_parser};
use witty_sdk::Result;
use witty_sdk::invoke::{self, Command, Kind, Parameter, ParameterPosition};

const ABOUT: &str =
    "A terminal emulator and multiplexer for coding agents and the people who run them.

With no command, opens a window on the last session; with no display, attaches in this terminal.";

const USAGE: &str =
    "witty [--remote SSH_TARGET] [--size COLSxROWS] [--scrollback-lines N] [-e ARGV...]
       witty [--remote SSH_TARGET] [OPTIONS] <COMMAND>";

const EXIT_CODES: &str =
    "Exit codes: 0 done, 1 error, 2 needs input, 3 timed out, 4 ended, 5 failed.";

/// The command-line parser for one revision of the command registry.
pub struct Grammar {
    pub revision: u64,
    pub commands: BTreeMap<String, Rc<Command>>,
    pub parser: clap::Command,
}

impl Grammar {
    pub fn from_registry() -> Result<Self> {
        let revision = invoke::get_revision()?;
        Ok(Self::new(revision, invoke::list()?))
    }

    pub fn new(revision: u64, commands: Vec<Command>) -> Self {
        let commands: BTreeMap<_, _> =
            commands.into_iter().map(|command| (command.name.clone(), Rc::new(command))).collect();
        let parser = clap::Command::new("witty")
            .about(ABOUT)
            .override_usage(USAGE)
            .after_help(EXIT_CODES)
            .no_binary_name(true)
            .bin_name("witty")
            .subcommand_required(true)
            .args(build_global_options())
            .subcommands(build_subcommands("", &commands))
            .subcommands(crate::reference::list_builtin_commands());
        Self { revision, commands, parser }
    }
}

fn build_global_options() -> [Arg; 4] {
    let global_option =
        |name: &'static str| Arg::new(name).long(name).global(true).display_order(100);
    [
        global_option("session")
            .short('s')
            .value_name("ID")
            .value_parser(value_parser!(u32))
            .help("The id of the session to act on"),
        global_option("json").action(ArgAction::SetTrue).help("Print JSON"),
        global_option("color")
            .action(ArgAction::SetTrue)
            .help("Use colour even if not in a terminal"),
        global_option("no-color").action(ArgAction::SetTrue).help("Disable colour"),
    ]
}

/// Returns the commands and command groups whose names are `prefix` plus one word.
fn build_subcommands(prefix: &str, commands: &BTreeMap<String, Rc<Command>>) -> Vec<clap::Command> {
    let next_words =
        commands.keys().filter_map(|name| name.strip_prefix(prefix)?.split(' ').next());
    let words: std::collections::BTreeSet<_> = next_words.collect();
    let build_subcommand = |word: &str| {
        let name = format!("{prefix}{word}");
        let subcommands = build_subcommands(&format!("{name} "), commands);
        let node = clap::Command::new(word.to_owned()).disable_help_subcommand(true);
        let node = match commands.get(&name) {
            Some(command) => {
                add_command_details(node, command).subcommand_negates_reqs(!subcommands.is_empty())
            }
            None => {
                let words: Vec<_> = subcommands.iter().map(clap::Command::get_name).collect();
                node.about(words.join(", ")).subcommand_required(true)
            }
        };
        node.subcommands(subcommands)
    };
    words.into_iter().map(build_subcommand).collect()
}

fn add_command_details(node: clap::Command, command: &Command) -> clap::Command {
    let node =
        node.visible_aliases(&command.aliases).args(command.parameters.iter().map(build_argument));
    match command.help.split_once('\n') {
        Some((summary, details)) => node
            .about(summary.trim_end_matches('.').to_owned())
            .after_help(details.trim_start_matches('\n').to_owned()),
        None => node.about(command.help.trim_end_matches('.').to_owned()),
    }
}

/// Returns the long option name of `parameter`, without the leading `--`.
pub fn format_long_name(parameter: &Parameter) -> String {
    parameter.name.replace('_', "-")
}

fn build_argument(parameter: &Parameter) -> Arg {
    let mut help = parameter.help.clone();
    let choices: Vec<_> = parameter.choices.iter().map(|choice| choice.replace('_', "-")).collect();
    if !choices.is_empty() {
        help = format!("{help} [one of: {}]", choices.join(", ")).trim_start().to_owned();
    }
    if let Some(default) = &parameter.default {
        help += &format!(" [default: {}]", default.trim_matches('"'));
    }
    let argument = Arg::new(&parameter.name).help(help).required(parameter.required);
    let argument = match parameter.place {
        ParameterPosition::Named => {
            argument.long(format_long_name(parameter)).short(parameter.short)
        }
        ParameterPosition::Positional => argument,
        ParameterPosition::Trailing => argument.last(true),
    };
    if parameter.kind == Kind::Flag {
        return argument.action(ArgAction::SetTrue);
    }
    let argument = argument
        .value_name(parameter.value_name.clone().unwrap_or_else(|| parameter.name.to_uppercase()))
        .action(if parameter.many { ArgAction::Append } else { ArgAction::Set });
    let argument = match parameter.file {
        Some(_) => argument.value_hint(ValueHint::FilePath),
        None => argument.hide_possible_values(true).value_parser(ChoiceParser(choices)),
    };
    match (&parameter.implied, parameter.place) {
        (Some(implied), _) => argument
            .num_args(0..=1)
            .require_equals(true)
            .default_missing_value(implied.trim_matches('"').to_owned()),
        // The word after an option is its value, even if it starts with a hyphen.
        (None, ParameterPosition::Named) => argument.allow_hyphen_values(true),
        (None, _) => argument.allow_negative_numbers(true),
    }
}

/// Accepts any string, because choices may be abbreviated, and lists the full choices for shell
/// completion.
#[derive(Clone)]
struct ChoiceParser(Vec<String>);

impl TypedValueParser for ChoiceParser {
    type Value = String;

    fn parse_ref(
        &self,
        command: &clap::Command,
        argument: Option<&Arg>,
        word: &OsStr,
    ) -> Result<String, clap::Error> {
        StringValueParser::new().parse_ref(command, argument, word)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        (!self.0.is_empty()).then(|| Box::new(self.0.iter().cloned().map(PossibleValue::new)) as _)
    }
}
