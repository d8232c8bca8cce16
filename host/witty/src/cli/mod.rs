//! The native commands: the viewers, `witty server` and `witty plugin`.

mod admin_client;
mod arguments;
mod output;
mod plugin;
mod scaffold;
mod server;
mod viewer;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use witty_client::Address;
use witty_protocol::escape_text;
use witty_server::HostResources;

pub use self::arguments::list_native_commands;
use self::arguments::{Arguments, NativeCommand, ServerCommand};
use self::output::OutputFormat;

/// Parses and runs this process's command line. Only `server run` calls `create_resources`.
pub fn run_native_command(create_resources: fn() -> HostResources) -> Result<ExitCode> {
    match Arguments::try_parse() {
        Ok(arguments) => dispatch_command(arguments, create_resources)?,
        // clap would exit with 2, which witty uses for "needs input".
        Err(usage_error) if usage_error.use_stderr() => {
            eprint!("{}", escape_text(&usage_error.to_string(), false));
            return Ok(ExitCode::FAILURE);
        }
        Err(help) => help.print()?,
    }
    Ok(ExitCode::SUCCESS)
}

fn dispatch_command(arguments: Arguments, create_resources: fn() -> HostResources) -> Result<()> {
    let Arguments { window, session, remote, json, version, command } = arguments;
    let format = if json { OutputFormat::Json } else { OutputFormat::Text };
    if version {
        return print_version(format);
    }
    match command {
        None => viewer::open_window(Address::from_remote(remote)?, window, session),
        Some(NativeCommand::Attach { surface: Some(surface_id), .. }) => {
            viewer::show_surface(Address::from_remote(remote)?, surface_id)
        }
        Some(NativeCommand::Attach { read_only, .. }) => {
            viewer::attach_terminal(Address::from_remote(remote)?, window, session, read_only)
        }
        Some(NativeCommand::Server(command)) if let Some(target) = &remote => {
            server::exec_remote_command(target, command, format)
        }
        Some(NativeCommand::Server(ServerCommand::Run)) => {
            // SAFETY: this process has started no thread.
            Ok(unsafe { witty_server::run_in_foreground(create_resources()) }?)
        }
        Some(NativeCommand::Server(ServerCommand::Status)) => server::print_status(format),
        Some(NativeCommand::Server(ServerCommand::Restart)) => server::restart_server(format),
        Some(NativeCommand::Server(ServerCommand::Stop { force })) => {
            server::stop_server(force, format)
        }
        Some(NativeCommand::Plugin(command)) => {
            plugin::run_plugin_command(&Address::from_remote(remote)?, command, format)
        }
    }
}

fn print_version(format: OutputFormat) -> Result<()> {
    let version = env!("CARGO_PKG_VERSION");
    format.print_result(&serde_json::json!({ "version": version }), &format!("witty {version}\n"))
}
