//! The plugin's own settings.
//!
//! ```no_run
//! # fn example() -> witty_sdk::Result<()> {
//! #[witty_sdk::data]
//! struct Settings {
//!     greeting: Option<String>,
//! }
//!
//! let settings: Settings = witty_sdk::config::settings()?;
//! # Ok(()) }
//! ```

use serde::de::DeserializeOwned;

use crate::bindings::witty::plugin::config as host;
use crate::{Error, Result};

/// Deserializes the `[plugins.NAME]` table of the user's configuration. The plugin is restarted
/// when that table changes.
pub fn settings<T: DeserializeOwned>() -> Result<T> {
    let table: serde_json::Value = serde_json::from_str(&host::settings())?;
    serde_path_to_error::deserialize(table)
        .map_err(|error| Error::invalid(format!("invalid settings in witty.toml: {error}")))
}
