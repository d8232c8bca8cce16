//! The server process: connects the multiplexer, the plugin runtime and the viewers to a socket.
//!
//! Each module imports only from the layers below its own:
//!
//! | Layer | Modules |
//! |---|---|
//! | Entry points | `startup`, `help` |
//! | Requests | `main_loop`, then `connection`, then `admin` and `restart` |
//! | Shared state | `server`, then `autosave` and `plugin_manager`, then `services` |
//! | Configuration | `settings`, then `plugins`, then `policy` |
//! | Files and the socket | `location`, then `listener`, `session_store` and `pane_files` |
//! | Support | `supervision`, then `backoff`, `logging` and `error` |

mod admin;
mod autosave;
mod backoff;
mod connection;
mod error;
mod help;
mod listener;
mod location;
mod logging;
mod main_loop;
mod pane_files;
mod plugin_manager;
mod plugins;
mod policy;
mod restart;
mod server;
mod services;
mod session_store;
mod settings;
mod startup;
mod supervision;

pub use error::ServerError;
pub use help::run_help_command;
pub use plugins::UnknownPlugin;
pub use restart::{HANDOVER_CHECK_MODE, TAKE_OVER_MODE, validate_handover};
pub use services::HostResources;
pub use startup::{run_after_restart, run_detached, run_in_foreground};
