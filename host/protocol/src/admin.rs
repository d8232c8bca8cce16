//! Administrative requests, which the server handles without any plugin.

use serde::{Deserialize, Serialize};

/// An administrative request.
#[derive(Debug, Serialize, Deserialize)]
pub enum AdminRequest {
    /// Requests [`AdminReply::Status`].
    GetStatus,
    /// Stops the server. The reply is [`AdminReply::Done`], and the connection closes at its exit.
    Stop {
        /// Stops even if a pane runs a program other than a shell, or saving the sessions fails.
        force: bool,
    },
    /// Requests [`AdminReply::Plugins`], which is sent once no plugin is starting.
    ListPlugins,
    /// Requests [`AdminReply::Logs`] for the plugin with this name.
    GetLogs(String),
    /// Applies a change. The reply is [`AdminReply::Plugins`], once the change has taken effect.
    ChangePlugins(PluginChange),
    /// Requests [`AdminReply::CapabilityRequests`] for this manifest, which is encoded as JSON.
    ListCapabilityRequests(String),
}

/// A change to the set of plugins. Capabilities are identified by name.
#[derive(Debug, Serialize, Deserialize)]
#[expect(missing_docs, reason = "each variant is the subcommand of that name")]
pub enum PluginChange {
    Install {
        #[serde(with = "serde_bytes")]
        wasm: Vec<u8>,
        without: Vec<String>,
    },
    /// Identifies the plugin by digest, so that the grant covers the file that the user reviewed.
    Grant {
        sha256: String,
        without: Vec<String>,
    },
    /// An empty `capabilities` revokes the permission to run.
    Revoke {
        name: String,
        capabilities: Vec<String>,
    },
    Remove(String),
    SetEnabled(String, bool),
    Reload(String),
}

/// The reply to an [`AdminRequest`].
#[derive(Debug, Serialize, Deserialize)]
#[expect(missing_docs, reason = "each variant is the reply to an `AdminRequest`")]
pub enum AdminReply {
    Failed(String),
    Done,
    Status(ServerStatus),
    Plugins(Vec<PluginInfo>),
    Logs(Vec<String>),
    CapabilityRequests(Vec<CapabilityRequest>),
}

/// The status of a server. The field names are those of `witty server status --json`.
#[derive(Debug, Serialize, Deserialize)]
pub struct ServerStatus {
    /// The server's process id.
    pub pid: u32,
    /// The server's release version.
    pub version: String,
    /// The path of the listening socket.
    pub socket: String,
    /// The number of sessions.
    pub sessions: usize,
    /// The number of panes in all sessions.
    pub panes: usize,
    /// The configuration directory.
    pub config_directory: String,
    /// The directory that contains the log, the id counters and the saved sessions.
    pub state_directory: String,
    /// Every current problem, separated by semicolons.
    pub problem: Option<String>,
}

/// The status of a plugin. The field names are those of `witty plugin list --json`.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct PluginInfo {
    /// The name in the manifest.
    pub name: String,
    /// The version in the manifest.
    pub version: String,
    /// The lifecycle state.
    pub state: PluginState,
    /// The reason that the plugin is not running, or its most recent error.
    pub reason: Option<String>,
    /// The names of the requested capabilities.
    pub capabilities: Vec<String>,
    /// The SHA-256 digest of the plugin file.
    pub sha256: String,
    /// True if the plugin is bundled with witty.
    pub builtin: bool,
    /// The description in the manifest.
    pub description: String,
    /// The path of the plugin file, or `None` for a bundled plugin.
    pub path: Option<String>,
    /// The requested capabilities, with their descriptions.
    pub requests: Vec<CapabilityRequest>,
}

/// A capability that a plugin requests.
#[derive(Debug, Serialize, Deserialize)]
pub struct CapabilityRequest {
    /// The capability's name.
    pub capability: String,
    /// A description of the operations that the capability permits.
    pub meaning: String,
    /// True if the capability is equivalent to running arbitrary programs as the user.
    pub runs_programs: bool,
    /// True if the plugin currently has the capability.
    pub granted: bool,
}

/// The lifecycle state of a plugin.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PluginState {
    /// The plugin is being compiled or loaded. Calls are queued.
    Starting,
    /// The plugin is serving calls.
    Running,
    /// The plugin was stopped after a fault and restarts after a delay. Calls are queued.
    Restarting,
    /// The plugin cannot be read or loaded, or has never started successfully.
    #[default]
    Failed,
    /// The user disabled the plugin, or it exceeded the fault limit.
    Disabled,
    /// The user has not granted the requested capabilities.
    NeedsGrant,
    /// The policy forbids the plugin.
    Blocked,
    /// Another plugin with the same name runs instead.
    Replaced,
}

impl std::fmt::Display for PluginState {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(f)
    }
}
