//! A tmux-compatible front-end, with the commands that coding agents use.
//!
//! A command [`command_line`] holds a sequence of [`commands`], which share a [`context`] and
//! resolve each [`target`] in a snapshot of the layout. [`state`] stores the tmux data that witty
//! does not have.

mod args;
mod command_line;
mod commands;
mod context;
mod format;
mod layout_snapshot;
mod options;
mod server;
mod state;
mod target;
mod variables;

use serde::Deserialize;
use witty_sdk::text::split_os_string;
use witty_sdk::{Call, Error, Report, Result, command, config, data};

use crate::command_line::CommandLine;
use crate::context::Context;

witty_sdk::plugin!(commands: [run_tmux], start: start_plugin);

/// The tmux release whose behaviour is emulated.
const TMUX_VERSION: &str = "3.3a";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    /// Read by the host, through `only-if` in the manifest.
    #[serde(default, rename = "shim")]
    _shim: bool,
}

async fn start_plugin() -> Result<()> {
    config::settings::<Settings>()?;
    server::accept_clients().await
}

#[data]
struct TmuxResult {
    /// 0, or 1 if a command failed
    exit_code: u8,
    stdout: String,
    stderr: String,
}

impl TmuxResult {
    fn new(stdout: String, outcome: Result<()>) -> Self {
        let stderr = outcome.err().map(|error| error.message + "\n");
        Self { exit_code: stderr.is_some().into(), stdout, stderr: stderr.unwrap_or_default() }
    }
}

impl Report for TmuxResult {
    fn text(self) -> String {
        self.stdout
    }

    fn format_note(&self) -> String {
        self.stderr.clone()
    }

    fn get_exit_code(&self) -> u8 {
        self.exit_code
    }
}

/// Run tmux commands on witty's panes, with tmux-compatible output and exit codes.
///
/// witty tmux [-V] [-L NAME | -S SOCKET] COMMAND [FLAGS] [\; COMMAND [FLAGS]]...
///
/// `witty tmux list-commands` lists the supported commands and flags. Any other fails with an error
/// that names it. A window is a tab, and %3 is pane 3. The kill commands close only panes that a
/// tmux command created.
///
/// -L and -S select a separate witty server, which stops when it has no panes.
///
/// With `shim = true` under [plugins.tmux], `tmux` in a new pane runs this command.
#[command("tmux", human, waits, effect = destroys)]
async fn run_tmux(
    call: &Call,
    /// The arguments for tmux
    #[param(trailing)]
    args: Vec<String>,
) -> Result<TmuxResult> {
    let mut context = Context::new(&call.caller, None);
    let outcome = async {
        let line = CommandLine::parse(&args)?;
        match line.resolve_other_socket(&call.caller)? {
            Some(_) => {
                Err(Error::invalid("-L and -S can select another server only on a command line"))
            }
            None => context.run_commands(&line).await,
        }
    };
    let outcome = outcome.await;
    Ok(TmuxResult::new(split_os_string(&context.take_output()).0, outcome))
}
