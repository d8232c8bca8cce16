//! `witty-host`: the server, the viewers, and the commands that must work without any plugin.
//!
//! Only `witty` and the server start it.

mod cli;
#[cfg(test)]
mod native_words;

use std::process::ExitCode;

use anyhow::{Result, anyhow};
use witty_protocol::{CommandLine, escape_text};
use witty_server::HostResources;

fn main() -> ExitCode {
    witty_sys::reset_sigchld();
    dispatch_mode().unwrap_or_else(|error| {
        eprintln!("error: {}", escape_text(&format!("{error:#}"), false));
        ExitCode::FAILURE
    })
}

/// Runs the internal mode that the first argument selects, or else a native command.
fn dispatch_mode() -> Result<ExitCode> {
    let mode = std::env::args_os().nth(1).unwrap_or_default();
    match mode.to_str() {
        Some(witty_client::SERVE_MODE) => {
            // SAFETY: this process has started no thread and opened no file.
            unsafe { witty_server::run_detached(create_resources()) }?;
        }
        Some(witty_client::HELP_MODE) => {
            let mut command_line = CommandLine::from_process();
            command_line.arguments.remove(0);
            // SAFETY: this process has started no thread.
            let code = unsafe { witty_server::run_help_command(command_line, create_resources()) }?;
            return Ok(code.into());
        }
        Some(witty_server::HANDOVER_CHECK_MODE) => {
            // SAFETY: only a restarting server passes this mode, and it is handled once.
            unsafe { witty_server::validate_handover() }?;
        }
        Some(witty_server::TAKE_OVER_MODE) => {
            // SAFETY: only a restarting server passes this mode, and it is handled once.
            unsafe { witty_server::run_after_restart(create_resources()) }?;
        }
        Some(witty_runtime::COMPILE_MODE) => {
            witty_runtime::compile_stdin().map_err(|error| anyhow!("{error:#}"))?;
        }
        _ => return cli::run_native_command(create_resources),
    }
    Ok(ExitCode::SUCCESS)
}

fn create_resources() -> HostResources {
    HostResources {
        bundled_plugins: include!(concat!(env!("OUT_DIR"), "/bundled.rs")),
        native_commands: cli::list_native_commands(),
        show_alert: witty_window::show_alert,
    }
}
