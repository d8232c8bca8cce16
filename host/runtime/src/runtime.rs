//! The public entry point, which creates the runtime's components and delegates to them.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;
use tokio::io::AsyncRead;
use tokio::net::unix::OwnedWriteHalf;
use tokio::runtime::Handle;
use tokio::sync::Notify;
use witty_mux::Mux;
use witty_package::{Capabilities, Command, Manifest, Package, Permission};
use witty_protocol::{Alert, Appearance, CapabilityRequest, CommandLine, PluginInfo, PluginState};

use crate::dispatch::{self, Dispatcher};
use crate::engine::{self, Compiler};
use crate::lifecycle::{PaneRuleApplier, Reconciler};
use crate::plugin::{Plugin, PluginSpec, PluginStatus};
use crate::registry::SharedRegistry;
use crate::services::Services;
use crate::services::alerts::Alerts;
use crate::services::audit::Audit;
use crate::services::file_watcher::FileWatcher;
use crate::services::http_server::HttpServers;
use crate::services::path_sandbox::ProtectedPaths;
use crate::services::preferences::Preferences;
use crate::services::store::{Notes, Stores};

/// The settings with which a [`Runtime`] is created.
pub struct RuntimeOptions {
    /// The directory for compiled code.
    pub cache_directory: PathBuf,
    /// The directory for plugins' key-value stores.
    pub store_directory: PathBuf,
    /// The directory for the files that plugins provide to panes.
    pub pane_files_directory: PathBuf,
    /// The directory for copies of remote clients' files.
    pub upload_directory: PathBuf,
    /// Shows a desktop notification when no viewer is attached.
    pub show_alert: fn(Alert),
    /// The executable that calls [`compile_stdin`](crate::compile_stdin).
    pub compiler_executable: PathBuf,
    /// The executable's own commands, whose names are reserved.
    pub native_commands: Vec<Command>,
    /// The initial font and theme for screenshots.
    pub appearance: Appearance,
    /// Starts only the default service's provider, which prints help when no server runs.
    pub is_help_only: bool,
}

/// The plugin runtime of one server.
pub struct Runtime {
    /// The audit log of plugins' grants and actions.
    pub audit: Arc<Audit>,
    /// The file watcher, which the server shares with the plugins.
    pub watcher: Arc<FileWatcher>,
    /// The font and theme for screenshots.
    pub appearance: Arc<Mutex<Appearance>>,
    /// The server's configuration. Unset until a server is running.
    pub preferences: Arc<OnceLock<Weak<dyn Preferences>>>,
    /// Notified to request that the server stops.
    pub stop_signal: Arc<Notify>,
    services: Arc<Services>,
    registry: Arc<SharedRegistry>,
    dispatcher: Arc<Dispatcher>,
    reconciler: Arc<Reconciler>,
}

impl Runtime {
    /// Creates a runtime without plugins. Must be called within a tokio runtime.
    pub fn new(mux: Arc<Mux>, options: RuntimeOptions) -> wasmtime::Result<Arc<Self>> {
        let io_runtime = Handle::current();
        let engine = engine::create_engine()?;
        let compiler = Compiler::new(engine, options.cache_directory, options.compiler_executable);
        let services = Arc::new(Services {
            mux: mux.clone(),
            alerts: Arc::new(Alerts::new(mux.clone(), io_runtime.clone(), options.show_alert)),
            appearance: Arc::new(Mutex::new(options.appearance)),
            audit: Arc::new(Audit::new(mux.clone())),
            http_servers: HttpServers::default(),
            preferences: Arc::default(),
            protected_paths: Mutex::default(),
            stop_signal: Arc::default(),
            stores: Stores::new(options.store_directory),
            topics: Arc::default(),
            watcher: Arc::default(),
        });
        let registry = Arc::new(SharedRegistry::new(options.native_commands));
        let dispatcher = Arc::new(Dispatcher {
            registry: registry.clone(),
            audit: services.audit.clone(),
            compile_queue: compiler.queue.clone(),
            upload_directory: options.upload_directory,
            io_runtime,
        });
        let reconciler = Reconciler::new(
            services.clone(),
            dispatcher.clone(),
            compiler,
            PaneRuleApplier::new(mux, options.pane_files_directory),
            options.is_help_only,
        )?;
        Ok(Arc::new(Self {
            audit: services.audit.clone(),
            watcher: services.watcher.clone(),
            appearance: services.appearance.clone(),
            preferences: services.preferences.clone(),
            stop_signal: services.stop_signal.clone(),
            services,
            registry,
            dispatcher,
            reconciler,
        }))
    }

    /// Starts, replaces and stops plugins to match `candidates`, without waiting for them. Among
    /// candidates with the same name or key, the earliest is preferred.
    pub fn set_candidates(&self, candidates: Vec<PluginSpec>) {
        self.reconciler.set_candidates(candidates);
    }

    /// Restarts the plugin `name`, and resets its fault count.
    pub fn reload_plugin(&self, name: &str) {
        self.reconciler.reload_plugin(name);
    }

    /// Waits until no plugin is starting, and returns them sorted by name. Within a name, failed
    /// and replaced plugins come last.
    pub async fn wait_for_plugins(&self) -> Vec<PluginInfo> {
        let mut plugins = self.reconciler.wait_for_plugins().await;
        plugins.sort_by_cached_key(|plugin| {
            let is_unused =
                matches!(plugin.get_state(), PluginState::Failed | PluginState::Replaced);
            (plugin.name().to_owned(), is_unused)
        });
        plugins.iter().map(|plugin| self.describe_plugin(plugin)).collect()
    }

    /// Returns whether `package` is the current plugin for its name, and has started.
    pub fn is_running(&self, package: &Arc<Package>) -> bool {
        let registry = self.registry.get_snapshot();
        registry.plugins.get(&package.manifest.name).is_some_and(|plugin| {
            plugin.spec.package == *package && plugin.has_started() && plugin.is_alive()
        })
    }

    /// Returns the log that all versions of the plugin `name` share.
    pub fn get_log_lines(&self, name: &str) -> Option<Vec<String>> {
        Some(self.registry.get_snapshot().plugins.get(name)?.log.get_lines())
    }

    /// Describes each capability in `manifest`, and whether it is in `granted_capabilities`.
    pub fn list_capability_requests(
        &self,
        manifest: &Manifest,
        granted_capabilities: Option<&Capabilities>,
    ) -> Vec<CapabilityRequest> {
        let permissions = manifest.list_permissions(&self.services.topics.rules.read());
        let to_request =
            |Permission { capability, description, runs_programs }| CapabilityRequest {
                capability: capability.to_string(),
                meaning: description,
                runs_programs,
                granted: granted_capabilities
                    .is_some_and(|granted_capabilities| granted_capabilities.contains(capability)),
            };
        permissions.into_iter().map(to_request).collect()
    }

    /// Dispatches `line` to its plugin, then forwards the client's input until it disconnects.
    pub async fn serve_client(
        &self,
        line: CommandLine,
        caller: witty_mux::Caller,
        reader: impl AsyncRead + Unpin,
        socket: OwnedWriteHalf,
    ) {
        self.dispatcher.serve_client(line, caller, reader, socket).await;
    }

    /// Returns whether `line` is routed to a plugin other than the default service's provider.
    pub fn has_service_for(&self, line: &CommandLine) -> bool {
        dispatch::has_dedicated_service(&self.registry.get_snapshot(), line)
    }

    /// Returns the name of the command that `key` is assigned to.
    pub fn get_key_command(&self, key: char) -> Option<String> {
        Some(self.registry.get_snapshot().keys.get(&key)?.command.clone())
    }

    /// Reports the first key conflict in `server status`, or clears the report.
    pub fn report_key_conflict(&self) {
        self.reconciler.report_key_conflict();
    }

    /// Excludes `protected_paths`, the socket and the files named after it from every file grant.
    pub fn set_protected_paths(&self, mut protected_paths: ProtectedPaths) {
        let socket = &self.services.mux.paths.socket;
        protected_paths.private_paths.extend([socket.clone(), socket.with_added_extension("*")]);
        *self.services.protected_paths.lock() = protected_paths.into();
    }

    /// Rewrites the files and symlinks that plugins provide to panes.
    pub fn write_pane_files(&self) {
        self.reconciler.pane_rules.write_all_files(&self.registry.get_snapshot());
    }

    /// Returns whether the last attempt to write pane files failed, for example on a full disk.
    pub fn has_unwritten_pane_files(&self) -> bool {
        self.reconciler.pane_rules.has_unwritten_files()
    }

    /// Returns every plugin's notes, for the handover to a new executable.
    pub fn export_notes(&self) -> Notes {
        self.services.stores.export_notes()
    }

    /// Restores the `notes` that the previous executable exported.
    pub fn import_notes(&self, notes: Notes) {
        self.services.stores.import_notes(notes);
    }

    fn describe_plugin(&self, plugin: &Plugin) -> PluginInfo {
        let manifest = plugin.manifest();
        let PluginStatus { state, reason } = plugin.status.borrow().clone();
        let capabilities = manifest.capabilities.iter().map(|capability| capability.to_string());
        PluginInfo {
            name: manifest.name.clone(),
            version: manifest.version.clone(),
            state,
            reason: reason.or_else(|| self.reconciler.describe_key_conflict(plugin)),
            capabilities: capabilities.collect(),
            sha256: plugin.spec.package.sha256().into(),
            builtin: plugin.spec.path.is_none(),
            path: plugin.spec.path.as_ref().map(|path| path.display().to_string()),
            requests: self.list_capability_requests(manifest, plugin.get_grants()),
            description: manifest.description.clone(),
        }
    }
}
