//! The state and I/O that plugins share. No service checks capabilities: `instance` does that.

pub mod alerts;
pub mod audit;
pub mod file_watcher;
pub mod http_server;
pub mod path_sandbox;
pub mod preferences;
pub mod sandboxed_files;
pub mod screenshot;
pub mod store;
pub mod topics;

use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;
use tokio::sync::Notify;
use witty_mux::Mux;
use witty_protocol::Appearance;

use self::alerts::Alerts;
use self::audit::Audit;
use self::file_watcher::FileWatcher;
use self::http_server::HttpServers;
use self::path_sandbox::ProtectedPaths;
use self::preferences::Preferences;
use self::store::Stores;
use self::topics::Topics;

/// The services of one runtime.
pub struct Services {
    pub mux: Arc<Mux>,
    pub alerts: Arc<Alerts>,
    pub appearance: Arc<Mutex<Appearance>>,
    pub audit: Arc<Audit>,
    pub http_servers: HttpServers,
    pub preferences: Arc<OnceLock<Weak<dyn Preferences>>>,
    pub protected_paths: Mutex<Arc<ProtectedPaths>>,
    pub stop_signal: Arc<Notify>,
    pub stores: Stores,
    pub topics: Arc<Topics>,
    pub watcher: Arc<FileWatcher>,
}

impl Services {
    /// Returns the server's configuration, or `None` before the server starts and after it stops.
    pub fn get_preferences(&self) -> Option<Arc<dyn Preferences>> {
        self.preferences.get()?.upgrade()
    }
}
