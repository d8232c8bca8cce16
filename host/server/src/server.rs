//! The state that a running server's connections and tasks share.

use std::path::PathBuf;
use std::time::Duration;

use tokio::net::unix::OwnedWriteHalf;
use tokio::sync::{mpsc, watch};

use crate::autosave::SessionSaver;
use crate::location::ServerLocation;
use crate::plugin_manager::PluginManager;
use crate::services::Services;
use crate::session_store::SessionStore;

/// The time that clients have to receive their last replies before a stop or a restart.
pub const CLIENT_DRAIN_TIMEOUT: Duration = Duration::from_millis(500);

pub struct Server {
    pub services: Services,
    pub plugin_manager: PluginManager,
    pub saver: SessionSaver,
    pub location: ServerLocation,
    /// The working directory at startup, which relative paths in the environment refer to.
    pub start_directory: PathBuf,
    /// Each connection other than a viewer holds a receiver, so that shutdown can wait for them.
    pub active_clients: watch::Sender<()>,
    /// Changes at each new connection, which makes failed background tasks retry.
    pub new_connections: watch::Sender<()>,
    /// Passes restart requests to the main loop, which owns the listener.
    pub restart_requests: mpsc::Sender<RestartRequest>,
}

pub struct RestartRequest {
    /// The path of the executable that replaces the running one.
    pub successor: PathBuf,
    /// The connection on which a failure is reported.
    pub writer: OwnedWriteHalf,
}

impl Server {
    pub fn new(
        services: Services,
        location: ServerLocation,
        start_directory: PathBuf,
        restart_requests: mpsc::Sender<RestartRequest>,
    ) -> Self {
        let store = SessionStore::new(&location.state_directory);
        Self {
            plugin_manager: PluginManager::new(services.clone()),
            saver: SessionSaver::new(store, services.clone()),
            services,
            location,
            start_directory,
            active_clients: watch::Sender::new(()),
            new_connections: watch::Sender::new(()),
            restart_requests,
        }
    }
}
