//! The plugin runtime: loads, sandboxes and supervises plugins, and implements the API in `wit/`.
//!
//! Each module imports only modules that are listed below it.
//!
//! | Module | Responsibility |
//! |---|---|
//! | `runtime` | The public entry point, which creates and connects the other modules |
//! | `lifecycle` | Starts, restarts and stops plugins, and applies their pane rules |
//! | `interfaces` | Implements each WIT interface. No other module uses WIT data types |
//! | `instance` | The state of one instance: capability checks, resource table and limits |
//! | `dispatch` | Delivers command lines and command calls to plugins' queues |
//! | `registry` | Selects the plugin for each name, command, service and key |
//! | `services` | State that plugins share, such as the audit log, stores and topics |
//! | `plugin` | One loaded plugin: its specification, status, log and queues |
//! | `client` | A client connection, and the caller context |
//! | `scheduler` | Wake-ups, deadlines and round-robin queues |
//! | `engine` | Compilation, the code cache and epoch interruption |
//! | `error`, `expiry`, `memory` | The API's error type, file expiry, and memory accounting |

mod client;
mod dispatch;
mod engine;
mod error;
mod expiry;
mod instance;
mod interfaces;
mod lifecycle;
mod memory;
mod plugin;
mod registry;
mod runtime;
mod scheduler;
mod services;

pub use engine::{COMPILE_MODE, compile_stdin};
pub use plugin::{Limits, LoadDecision, PluginSpec};
pub use runtime::{Runtime, RuntimeOptions};
pub use services::audit::{Audit, AuditLog, describe_caller};
pub use services::file_watcher::FileWatcher;
pub use services::path_sandbox::ProtectedPaths;
pub use services::preferences::{Preferences, PreferencesError};
pub use services::store::Notes;
