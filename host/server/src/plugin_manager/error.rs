//! The errors of `witty plugin` commands.

use std::io;
use std::path::PathBuf;

use witty_config::{EditError, FileError};
use witty_package::ReadError;

use crate::plugins::UnknownPlugin;

/// A failure to change the set of plugins. Each message includes its cause.
#[derive(Debug, thiserror::Error)]
pub enum PluginChangeError {
    #[error(transparent)]
    UnknownPlugin(#[from] UnknownPlugin),
    /// The cause names the rejected and the expected capabilities.
    #[error("invalid capability: {0}")]
    UnknownCapability(serde::de::value::Error),
    #[error("cannot remove the bundled plugin `{0}`; run `witty plugin disable {0}` to disable it")]
    RemoveBundled(String),
    #[error("cannot write {}: the file contains another plugin", .0.display())]
    PathConflict(PathBuf),
    #[error("no plugin file has the reviewed digest {0}; the file has changed, so try again")]
    StaleDigest(String),
    /// The plugin did not start under the pending change. `action` is a past participle.
    #[error("{reason}; nothing was {action}")]
    NotStarted { reason: String, action: &'static str },
    #[error(transparent)]
    InvalidPackage(#[from] ReadError),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Edit(#[from] EditError),
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl PluginChangeError {
    pub fn from_start_failure(reason: Option<String>, action: &'static str) -> Self {
        Self::NotStarted { reason: reason.unwrap_or_default(), action }
    }
}
