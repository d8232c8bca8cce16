//! The description of a plugin that the server passes to the runtime.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use witty_package::{Capabilities, Package};
use witty_protocol::PluginState;

/// A plugin package and its configuration. Any change restarts the plugin.
#[derive(Clone, PartialEq)]
pub struct PluginSpec {
    /// The component and its manifest.
    pub package: Arc<Package>,
    /// The path of the plugin file, or `None` for a bundled plugin.
    pub path: Option<PathBuf>,
    /// The decision of the grants and the policy on whether the plugin may run.
    pub load_decision: LoadDecision,
    /// The plugin's table in the configuration, as JSON.
    pub settings: String,
    /// The plugin's CPU time limit, reply timeout and memory limit.
    pub limits: Limits,
    /// The loopback address on which the plugin may serve HTTP.
    pub http_address: Option<SocketAddr>,
}

impl PluginSpec {
    pub(crate) fn name(&self) -> &str {
        &self.package.manifest.name
    }
}

/// The decision on whether a plugin may run.
#[derive(Clone, PartialEq)]
pub enum LoadDecision {
    /// The plugin may run, with this subset of its requested capabilities.
    Allowed(Capabilities),
    /// The plugin may not run. The text completes "the plugin is not running: ".
    Denied(PluginState, String),
}

/// The resource limits of a plugin.
#[derive(Clone, Copy, PartialEq)]
pub struct Limits {
    /// The maximum CPU time per wake-up.
    pub cpu_time: Duration,
    /// The maximum time to dequeue a request, and to answer a command that is not long-running.
    pub reply_timeout: Duration,
    /// The maximum size of linear memory, and separately of the host memory reserved for it.
    pub memory_bytes: usize,
}
