//! The plugin's own log, which `witty plugin logs` shows.
//!
//! ```no_run
//! witty_sdk::log::warning("config file not found; using defaults");
//! ```

pub use crate::bindings::witty::plugin::log::{Level, write};

/// Logs `message` at the `Info` level.
pub fn info(message: impl AsRef<str>) {
    write(Level::Info, message.as_ref());
}

/// Logs `message` at the `Warning` level.
pub fn warning(message: impl AsRef<str>) {
    write(Level::Warning, message.as_ref());
}
