//! Reads, validates, watches and edits `witty.toml` and the colour themes.
//!
//! A new configuration key is a field in `schema.rs` and a row in `docs/configuration.md`.

mod edit;
mod error;
mod loader;
mod number;
mod schema;
mod theme;
mod toml_file;
mod watched_file;

pub use edit::{EditError, set_plugin_enabled, set_theme};
pub use error::FileError;
pub use loader::ConfigLoader;
pub use number::BoundedU32;
pub use schema::{
    Config, HistoryConfig, LoopbackAddress, MAX_SCROLLBACK_LINES, PluginConfig, SessionsConfig,
};
pub use theme::{ThemeError, list_theme_names};
pub use toml_file::{find_similar_name, read_toml};
pub use watched_file::{DEBOUNCE_DELAY, EMPTY_FILE_DEBOUNCE_DELAY, WatchedFile};
