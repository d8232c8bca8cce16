//! Removes expired files from a cache directory.

use std::fs;
use std::path::Path;
use std::time::Duration;

/// Removes each file in `directory` that was last modified more than `ttl` ago, and logs failures.
pub fn remove_expired_files(directory: &Path, ttl: Duration) {
    let Ok(entries) = fs::read_dir(directory) else { return };
    for entry in entries.flatten() {
        let modification_time = entry.metadata().and_then(|metadata| metadata.modified());
        let is_expired =
            modification_time.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > ttl));
        if is_expired && let Err(error) = fs::remove_file(entry.path()) {
            tracing::debug!("cannot remove expired file {}: {error}", entry.path().display());
        }
    }
}
