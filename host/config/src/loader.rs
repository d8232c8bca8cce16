//! Reloads `witty.toml` for the server, and keeps the last valid configuration on error.

use std::path::{Path, PathBuf};
use std::time::Instant;

use crate::error::FileError;
use crate::schema::Config;
use crate::watched_file::WatchedFile;

/// Watches the configuration file, and keeps its last valid contents.
pub struct ConfigLoader {
    file: WatchedFile<Config>,
    last_valid_config: Option<Config>,
}

impl ConfigLoader {
    /// Reads the configuration at `path`.
    pub fn new(path: PathBuf) -> Self {
        let file = WatchedFile::new(path, Config::from_file);
        Self { last_valid_config: file.contents().ok().cloned(), file }
    }

    /// Returns the configuration file's path.
    pub fn get_path(&self) -> &Path {
        self.file.path()
    }

    /// Returns the last valid configuration, or `None` if the file has never been valid.
    pub fn last_valid_config(&self) -> Option<&Config> {
        self.last_valid_config.as_ref()
    }

    /// Returns the error in the file's current contents, if any.
    pub fn get_error(&self) -> Option<&FileError> {
        self.file.contents().err()
    }

    /// Returns whether a detected change has not been read yet.
    pub fn has_pending_change(&self) -> bool {
        self.file.has_pending_change()
    }

    /// Reloads the file as [`WatchedFile::reload_if_changed`] does, and returns whether it was
    /// reloaded.
    pub fn reload_if_changed(&mut self, now: Instant) -> bool {
        let was_reloaded = self.file.reload_if_changed(now);
        if was_reloaded {
            self.store_if_valid();
        }
        was_reloaded
    }

    /// Reloads the file immediately.
    pub fn reload(&mut self) {
        self.file.reload();
        self.store_if_valid();
    }

    fn store_if_valid(&mut self) {
        if let Ok(config) = self.file.contents() {
            self.last_valid_config = Some(config.clone());
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn keeps_last_valid_config_after_invalid_edit() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, "invalid").unwrap();
        let mut loader = ConfigLoader::new(file.path().to_owned());
        assert!(loader.last_valid_config().is_none());

        for text in ["history.save = false", "invalid"] {
            fs::write(&file, text).unwrap();
            loader.reload();
        }
        assert!(loader.get_error().is_some());
        assert!(!loader.last_valid_config().unwrap().history.save);
    }
}
