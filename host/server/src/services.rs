//! The components that run a command line, which both a server and a help request need.

use std::io;
use std::path::Path;
use std::sync::Arc;

use tokio::io::AsyncRead;
use tokio::net::unix::OwnedWriteHalf;
use witty_config::Config;
use witty_mux::{Caller, Mux, ServerPaths};
use witty_package::{Command, Package};
use witty_protocol::{Alert, CommandLine, ToClient, write_message_async};
use witty_runtime::{Runtime, RuntimeOptions};
use witty_sys::paths;

use crate::error::ServerError;
use crate::location::{ServerLocation, describe_directory_mismatch};
use crate::settings::{SettingsService, SettingsState};

/// The resources that the executable provides to the server.
pub struct HostResources {
    /// The bytes and SHA-256 digest of each bundled plugin, in compilation order.
    pub bundled_plugins: &'static [(&'static [u8], &'static str)],
    /// The executable's own commands, which appear in help and whose names are reserved.
    pub native_commands: Vec<Command>,
    /// Shows a desktop notification when no viewer is attached.
    pub show_alert: fn(Alert),
}

#[derive(Clone, Copy, PartialEq)]
pub enum ServiceMode {
    Full,
    /// Starts only the plugin that parses command lines, and writes no audit log.
    HelpOnly,
}

#[derive(Clone)]
pub struct Services {
    pub mux: Arc<Mux>,
    pub runtime: Arc<Runtime>,
    pub settings: Arc<SettingsService>,
}

impl Services {
    /// Creates the components, without starting any plugin. Relative paths in the environment are
    /// resolved against `start_directory`.
    pub fn new(
        location: &ServerLocation,
        start_directory: &Path,
        resources: HostResources,
        mode: ServiceMode,
    ) -> Result<Self, ServerError> {
        let state_directory = &location.state_directory;
        let mux = Mux::start_with_paths(ServerPaths {
            socket: location.socket.clone(),
            helper: paths::get_executable_path("witty")?,
            bin_directory: location.get_bin_directory(),
            id_file: state_directory.join("ids.json"),
        })?;
        let options = RuntimeOptions {
            cache_directory: paths::get_cache_directory()?.join("compiled"),
            store_directory: state_directory.join("stores"),
            pane_files_directory: state_directory.join("files"),
            upload_directory: state_directory.join("uploads"),
            show_alert: resources.show_alert,
            // Compiled code must match the engine, even after an upgrade has replaced the file.
            compiler_executable: witty_sys::get_executable_link(),
            native_commands: resources.native_commands,
            appearance: Config::default().get_appearance(),
            is_help_only: mode == ServiceMode::HelpOnly,
        };
        let runtime = Runtime::new(mux.clone(), options)
            .map_err(|error| ServerError::PluginRuntime(format!("{error:#}")))?;

        let mut bundled_packages = Vec::new();
        for &plugin in resources.bundled_plugins {
            let package = Package::from_bundled(plugin).map_err(ServerError::BundledPlugin)?;
            bundled_packages.push(Arc::new(package));
        }
        let parent_caller =
            Caller::new(None, start_directory.to_owned(), std::env::vars_os().collect());
        let audit_log = (mode == ServiceMode::Full).then(|| state_directory.join("audit.jsonl"));
        let state = SettingsState::load(&parent_caller, bundled_packages, audit_log)?;
        let settings = SettingsService::new(mux.clone(), runtime.clone(), state);
        Ok(Self { mux, runtime, settings })
    }

    /// Sends the client any configuration warning, and then passes `command_line` to its plugin.
    /// Returns when the connection closes.
    pub async fn serve_command(
        &self,
        command_line: CommandLine,
        caller: Caller,
        reader: impl AsyncRead + Unpin,
        mut writer: OwnedWriteHalf,
    ) -> io::Result<()> {
        let warning = self.settings.lock().get_command_warning();
        if let Some(warning) = warning.or_else(|| describe_directory_mismatch(&caller)) {
            let message = ToClient::Stderr(format!("warning: {warning}\n").into());
            write_message_async(&mut writer, &message).await?;
        }
        self.runtime.serve_client(command_line, caller, reader, writer).await;
        Ok(())
    }
}

/// Returns a single-threaded tokio runtime with I/O and timers.
pub fn create_async_runtime() -> io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()
}
