//! Generates shell completions and the command reference from the clap command tree.

use std::fmt::Write;

use clap::{Arg, Command, value_parser};
use clap_complete::Shell;

const PREFACE: &str = "# Commands

`witty reference` generates this page from the registry. Every command also accepts `--json`, `-s ID` and `--help`.
[Scripting](scripting.md) describes the behaviour that they share.
";

/// Returns the commands that this plugin implements without the registry.
pub fn list_builtin_commands() -> [Command; 2] {
    let shell = Arg::new("shell")
        .value_name("SHELL")
        .required(true)
        .value_parser(value_parser!(Shell))
        .help("bash, zsh or fish");
    [
        Command::new("completions")
            .about("Print a shell completion script, as in `source <(witty completions bash)`")
            .arg(shell),
        Command::new("reference").about("Print the command reference as Markdown"),
    ]
}

pub fn generate_completions(shell: Shell, parser: &Command) -> String {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut parser.clone(), "witty", &mut script);
    String::from_utf8_lossy_owned(script)
}

pub fn generate_reference(parser: &Command) -> String {
    let mut page = PREFACE.to_owned();
    for command in parser.get_subcommands().filter(|command| command.get_name() != "help") {
        write_command_reference("", command, &mut page);
    }
    page
}

fn write_command_reference(prefix: &str, command: &Command, page: &mut String) {
    let name = format!("{prefix}{}", command.get_name());
    if !command.is_subcommand_required_set() {
        _ = write!(page, "\n## {name}\n\n{}.\n", command.get_about().unwrap_or_default());
        if let Some(details) = command.get_after_help() {
            _ = write!(page, "\n{details}\n");
        }
        for alias in command.get_visible_aliases() {
            _ = write!(page, "\nAlias: `{prefix}{alias}`.\n");
        }
        let arguments = command
            .get_arguments()
            .filter(|argument| !argument.is_global_set() && argument.get_id() != "help");
        let rows: String = arguments
            .map(|argument| {
                format!(
                    "| `{}` | {} |\n",
                    format_argument_syntax(argument),
                    argument.get_help().unwrap_or_default()
                )
            })
            .collect();
        if !rows.is_empty() {
            _ = write!(page, "\n| Argument | Description |\n|---|---|\n{rows}");
        }
    }
    for subcommand in command.get_subcommands() {
        write_command_reference(&format!("{name} "), subcommand, page);
    }
}

fn format_argument_syntax(argument: &Arg) -> String {
    let value_name = argument
        .get_value_names()
        .and_then(<[_]>::first)
        .filter(|_| argument.get_action().takes_values());
    let mut value_syntax = value_name.map_or_default(ToString::to_string);
    if matches!(argument.get_action(), clap::ArgAction::Append) {
        value_syntax += "…";
    }
    if argument.is_require_equals_set()
        || argument.is_positional() && !argument.is_required_set() && !argument.is_last_set()
    {
        value_syntax = format!("[{value_syntax}]");
    }
    let short_option = argument.get_short().map_or_default(|letter| format!("-{letter}, "));
    let name = argument
        .get_long()
        .or(argument.is_last_set().then_some(""))
        .map_or_default(|long_name| format!("--{long_name} "));
    format!("{short_option}{name}{value_syntax}").trim_end().to_owned()
}
