//! Delivers command lines and command calls to the queues of the plugins that handle them.

mod invoke;
mod route;
mod serve;

use std::path::PathBuf;
use std::sync::Arc;

pub use route::has_dedicated_service;
use tokio::runtime::Handle;

use crate::engine::CompileQueue;
use crate::registry::SharedRegistry;
use crate::services::audit::Audit;

/// Finds the plugin for a request, and enqueues the request with a reply deadline.
pub struct Dispatcher {
    pub registry: Arc<SharedRegistry>,
    pub audit: Arc<Audit>,
    /// A plugin with a pending request is moved ahead in this queue.
    pub compile_queue: Arc<CompileQueue>,
    /// The directory for copies of remote clients' files.
    pub upload_directory: PathBuf,
    pub io_runtime: Handle,
}
