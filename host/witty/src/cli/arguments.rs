//! The clap definition of the native commands. The doc comments are their help text.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, CommandFactory, Parser, Subcommand};
use witty_config::MAX_SCROLLBACK_LINES;
use witty_package::{Command, Parameter, ParameterKind, ParameterPosition};
use witty_term::Size;

#[derive(Parser)]
#[command(name = "witty", disable_help_subcommand = true)]
pub struct Arguments {
    #[command(flatten)]
    pub window: WindowOptions,
    /// Act on this session
    #[arg(short, long, global = true, value_name = "ID")]
    pub session: Option<u32>,
    /// Use the server of another machine, through ssh
    #[arg(long, value_name = "SSH_TARGET")]
    pub remote: Option<String>,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// Print the version
    #[arg(short = 'V', long)]
    pub version: bool,
    #[command(subcommand)]
    pub command: Option<NativeCommand>,
}

#[derive(Args)]
pub struct WindowOptions {
    /// The size of the window's pane area
    #[arg(long, value_name = "COLSxROWS")]
    pub size: Option<Size>,
    /// The number of scrollback rows in the session's panes
    #[arg(
        long,
        value_name = "N",
        value_parser = clap::value_parser!(u32).range(..=i64::from(MAX_SCROLLBACK_LINES))
    )]
    pub scrollback_lines: Option<u32>,
    /// Run this program in a new session, and close when it exits
    #[arg(short = 'e', value_name = "ARGV", num_args = 1.., allow_hyphen_values = true)]
    pub execute: Vec<OsString>,
}

#[derive(Subcommand)]
pub enum NativeCommand {
    /// Show a session in this terminal; Ctrl+\ and then d detaches
    Attach {
        /// Send no input to the session
        #[arg(long)]
        read_only: bool,
        /// Show the plugin surface with this id instead of a session
        #[arg(long, hide = true)]
        surface: Option<u32>,
    },
    /// Run, inspect, restart or stop the server
    #[command(subcommand)]
    Server(ServerCommand),
    /// Manage plugins
    #[command(subcommand)]
    Plugin(PluginCommand),
}

#[derive(Subcommand)]
pub enum ServerCommand {
    /// Run the server in the foreground
    Run,
    /// Print the server's status, or exit with 1 if it is not running
    Status,
    /// Restart the server as this version, with every pane still running
    Restart,
    /// Close every pane and stop the server
    Stop {
        /// Stop even if a pane is running more than a shell, or the sessions cannot be saved
        #[arg(long)]
        force: bool,
    },
}

#[derive(Subcommand)]
pub enum PluginCommand {
    /// List the plugins and their states
    List,
    /// Show a plugin's file, digest and capabilities
    Info {
        /// The plugin's name
        name: String,
    },
    /// Show the capabilities that a plugin requests and, if you confirm, install and start it
    Install {
        /// The plugin's file
        file: PathBuf,
        #[command(flatten)]
        options: GrantOptions,
    },
    /// Stop an installed plugin, and remove its file and its grant
    Remove {
        /// The plugin's name
        name: String,
    },
    /// Enable a plugin in your configuration
    Enable {
        /// The plugin's name
        name: String,
    },
    /// Disable a plugin in your configuration
    Disable {
        /// The plugin's name
        name: String,
    },
    /// Restart a plugin
    Reload {
        /// The plugin's name
        name: String,
    },
    /// Allow a plugin to run with the capabilities that it requests
    Grant {
        /// The plugin's name
        name: String,
        #[command(flatten)]
        options: GrantOptions,
    },
    /// Revoke capabilities of a plugin or, with none named, its permission to run
    Revoke {
        /// The plugin's name
        name: String,
        /// The capabilities to revoke
        capabilities: Vec<String>,
    },
    /// Show a plugin's latest messages, panics and denials
    Logs {
        /// The plugin's name
        name: String,
    },
    /// Create a directory with the source of a new plugin
    New {
        /// The plugin's name
        name: String,
    },
    /// Build the plugin in a directory
    Build {
        /// The directory that contains plugin.toml
        #[arg(value_name = "DIR", default_value = ".")]
        directory: PathBuf,
        /// The file to write; by default, NAME.wasm
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
        /// Use this component, built by another toolchain, instead of running cargo
        #[arg(long, value_name = "FILE")]
        wasm: Option<PathBuf>,
    },
}

#[derive(Args)]
pub struct GrantOptions {
    /// Skip the confirmation prompt
    #[arg(short, long)]
    pub yes: bool,
    /// Deny this capability
    #[arg(long, value_name = "CAPABILITY")]
    pub without: Vec<String>,
}

/// Returns the native commands in the plugin registry's format, for help and completions.
pub fn list_native_commands() -> Vec<Command> {
    let root = Arguments::command();
    root.get_subcommands().flat_map(|command| convert_command("", command)).collect()
}

/// Converts the leaves of `command`. `prefix` is the name of its parent and a space, or empty.
fn convert_command(prefix: &str, command: &clap::Command) -> Vec<Command> {
    let name = format!("{prefix}{}", command.get_name());
    if command.has_subcommands() {
        let prefix = format!("{name} ");
        return command
            .get_subcommands()
            .flat_map(|subcommand| convert_command(&prefix, subcommand))
            .collect();
    }
    let help = command.get_about().map_or_default(ToString::to_string);
    let visible_arguments = command.get_arguments().filter(|argument| !argument.is_hide_set());
    let parameters = visible_arguments.map(convert_argument).collect();
    vec![Command { name, help, parameters, ..Command::default() }]
}

fn convert_argument(argument: &clap::Arg) -> Parameter {
    let action = argument.get_action();
    Parameter {
        name: argument.get_id().to_string(),
        help: argument.get_help().map_or_default(ToString::to_string),
        kind: if action.takes_values() { ParameterKind::Text } else { ParameterKind::Flag },
        is_list: matches!(action, clap::ArgAction::Append),
        required: argument.is_required_set(),
        position: if argument.is_positional() {
            ParameterPosition::Positional
        } else {
            ParameterPosition::Named
        },
        short: argument.get_short(),
        value_name: argument.get_value_names().and_then(<[_]>::first).map(ToString::to_string),
        ..Parameter::default()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::native_words::NATIVE_WORDS;

    #[test]
    fn matches_native_words_of_client() {
        let root = Arguments::command();
        let mut expected: BTreeSet<_> =
            root.get_subcommands().map(|command| command.get_name().to_owned()).collect();
        // The client skips the global options, which plugins' commands accept too.
        for option in root.get_arguments().filter(|option| !option.is_global_set()) {
            expected.extend(option.get_short().map(|short| format!("-{short}")));
            expected.extend(option.get_long().map(|long| format!("--{long}")));
        }
        assert_eq!(BTreeSet::from(NATIVE_WORDS.map(String::from)), expected);
    }
}
