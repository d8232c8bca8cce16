//! The parsed contents of a file, reloaded after debouncing when the file changes.

use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::error::FileError;

/// The time for which a file must be unchanged before it is reloaded. An editor or `cp` writes a
/// file in several steps.
pub const DEBOUNCE_DELAY: Duration = Duration::from_millis(50);
/// Replaces [`DEBOUNCE_DELAY`] for an empty or missing file. An editor starts a save by truncating
/// or renaming the file, and may be slow to write the new contents.
pub const EMPTY_FILE_DEBOUNCE_DELAY: Duration = Duration::from_secs(1);

type Parser<T> = fn(&Path) -> Result<T, FileError>;

/// A file's parsed contents. The owner polls for changes with [`WatchedFile::reload_if_changed`].
pub struct WatchedFile<T> {
    path: PathBuf,
    contents: Result<T, FileError>,
    /// The fingerprint at the last check, or `None` if the file was missing.
    fingerprint: Option<FileFingerprint>,
    /// The time at which a detected change is read. A further change postpones it.
    reload_deadline: Option<Instant>,
    parser: Parser<T>,
}

/// File metadata that differs after any write or replacement.
#[derive(Clone, Copy, PartialEq)]
struct FileFingerprint {
    inode: u64,
    size: u64,
    change_time: (i64, i64),
}

impl FileFingerprint {
    fn from_path(path: &Path) -> Option<Self> {
        let metadata = path.metadata().ok()?;
        let change_time = (metadata.ctime(), metadata.ctime_nsec());
        Some(Self { inode: metadata.ino(), size: metadata.size(), change_time })
    }
}

impl<T> WatchedFile<T> {
    /// Reads the file at `path` with `parser`.
    pub fn new(path: PathBuf, parser: Parser<T>) -> Self {
        let fingerprint = FileFingerprint::from_path(&path);
        let contents = parse_unless_fifo(&path, parser);
        Self { path, contents, fingerprint, reload_deadline: None, parser }
    }

    /// Returns the file's path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Returns the result of the last read.
    pub fn contents(&self) -> Result<&T, &FileError> {
        self.contents.as_ref()
    }

    /// Returns whether the file has changed since the last check.
    pub fn has_changed(&self) -> bool {
        FileFingerprint::from_path(&self.path) != self.fingerprint
    }

    /// Returns whether [`WatchedFile::reload_if_changed`] has detected a change that it has not
    /// read yet.
    pub fn has_pending_change(&self) -> bool {
        self.reload_deadline.is_some()
    }

    /// Checks for a change at the time `now`, and reloads the file if its debounce delay has
    /// passed. Returns whether it was reloaded.
    pub fn reload_if_changed(&mut self, now: Instant) -> bool {
        if self.reload_deadline.is_some_and(|deadline| deadline <= now) {
            let contents = parse_unless_fifo(&self.path, self.parser);
            // Check after the read, because another write may have overlapped it.
            if !self.has_changed() {
                match &contents {
                    Ok(_) => tracing::info!("reloaded {}", self.path.display()),
                    Err(error) => tracing::warn!("cannot reload a changed file: {error}"),
                }
                self.contents = contents;
                self.reload_deadline = None;
                return true;
            }
        }
        if self.has_changed() {
            self.fingerprint = FileFingerprint::from_path(&self.path);
            let is_empty = self.fingerprint.is_none_or(|fingerprint| fingerprint.size == 0);
            let delay = if is_empty { EMPTY_FILE_DEBOUNCE_DELAY } else { DEBOUNCE_DELAY };
            self.reload_deadline = Some(now + delay);
        }
        false
    }

    /// Reloads the file immediately, and returns the previous contents if they were valid.
    pub fn reload(&mut self) -> Option<T> {
        self.fingerprint = FileFingerprint::from_path(&self.path);
        self.reload_deadline = None;
        std::mem::replace(&mut self.contents, parse_unless_fifo(&self.path, self.parser)).ok()
    }
}

/// Calls `parser` unless `path` is a FIFO, which would block the server until it had a writer.
fn parse_unless_fifo<T>(path: &Path, parser: Parser<T>) -> Result<T, FileError> {
    if path.metadata().is_ok_and(|metadata| metadata.file_type().is_fifo()) {
        return Err(FileError::Fifo(path.to_owned()));
    }
    parser(path)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use tempfile::NamedTempFile;

    use super::*;
    use crate::toml_file::read_text;

    fn create_watched_file() -> (NamedTempFile, WatchedFile<Option<String>>) {
        let file = NamedTempFile::new().unwrap();
        fs::write(&file, "old").unwrap();
        let watched_file = WatchedFile::new(file.path().to_owned(), read_text);
        (file, watched_file)
    }

    #[test]
    fn postpones_reload_while_file_changes() {
        let (file, mut watched_file) = create_watched_file();
        let start = Instant::now();
        fs::write(&file, "first").unwrap();
        assert!(!watched_file.reload_if_changed(start));
        fs::write(&file, "second").unwrap();
        assert!(!watched_file.reload_if_changed(start + DEBOUNCE_DELAY));
        assert_eq!(watched_file.contents().unwrap().as_deref(), Some("old"));

        assert!(watched_file.reload_if_changed(start + 2 * DEBOUNCE_DELAY));
        assert_eq!(watched_file.contents().unwrap().as_deref(), Some("second"));
        assert!(!watched_file.has_pending_change());
    }

    #[test]
    fn uses_longer_delay_for_empty_file() {
        let (file, mut watched_file) = create_watched_file();
        let start = Instant::now();
        fs::write(&file, "").unwrap();
        assert!(!watched_file.reload_if_changed(start));
        assert!(!watched_file.reload_if_changed(start + DEBOUNCE_DELAY));
        assert!(watched_file.reload_if_changed(start + EMPTY_FILE_DEBOUNCE_DELAY));
    }
}
