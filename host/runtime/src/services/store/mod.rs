//! Per-plugin key-value stores. Each is one JSON file, read once and replaced atomically.

mod format;

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use serde_json::value::RawValue;
use witty_mux::FormatVersion;
use witty_sys::files;

pub use self::format::Notes;
use self::format::StoreFile;
use crate::error::{ApiError, ErrorKind};

const MAX_STORE_BYTES: usize = 4 << 20;

type Entries = BTreeMap<String, Box<RawValue>>;

/// The open stores. Two versions of a plugin share one store while the new version starts.
pub struct Stores {
    directory: PathBuf,
    open_stores: Mutex<HashMap<String, Weak<Store>>>,
    /// Each plugin's notes, which are kept in memory until the server exits.
    pub notes: Mutex<HashMap<String, StoreContents>>,
}

pub struct Store {
    path: PathBuf,
    pub contents: Mutex<StoreContents>,
    /// Held during a write, so that an older state never overwrites a newer state.
    write_lock: Mutex<()>,
}

#[derive(Default)]
pub struct StoreContents {
    pub entries: Entries,
    /// The approximate size of `entries` in the file.
    byte_count: usize,
    /// True if `entries` has changed since the last write.
    is_dirty: bool,
}

impl Stores {
    pub fn new(directory: PathBuf) -> Self {
        Self { directory, open_stores: Mutex::default(), notes: Mutex::default() }
    }

    pub fn open_store(&self, plugin: &str) -> io::Result<Arc<Store>> {
        let mut open_stores = self.open_stores.lock();
        if let Some(store) = open_stores.get(plugin).and_then(Weak::upgrade) {
            return Ok(store);
        }
        let path = self.directory.join(plugin).with_extension("json");
        let contents = Mutex::new(
            StoreContents::read_file(&path).map_err(files::with_path_context("read", &path))?,
        );
        let store = Arc::new(Store { path, contents, write_lock: Mutex::default() });
        open_stores.insert(plugin.to_owned(), Arc::downgrade(&store));
        Ok(store)
    }

    /// Returns every plugin's notes, for the handover to a new executable.
    pub fn export_notes(&self) -> Notes {
        let notes = self.notes.lock();
        notes.iter().map(|(plugin, contents)| (plugin.clone(), contents.list_entries())).collect()
    }

    /// Restores the `notes` that the previous executable exported.
    pub fn import_notes(&self, notes: Notes) {
        for (plugin, entries) in notes {
            let mut contents = StoreContents::default();
            for (key, json) in entries {
                if let Err(error) = contents.set_entry(key, RawValue::from_string(json).ok()) {
                    tracing::warn!("cannot restore a note of the plugin `{plugin}`: {error}");
                }
            }
            self.notes.lock().insert(plugin, contents);
        }
    }
}

impl Store {
    /// Blocks until every change so far is on disk. A burst of changes is written once.
    pub fn save_to_disk(&self) -> io::Result<()> {
        let _write_guard = self.write_lock.lock();
        let mut contents = self.contents.lock();
        if !std::mem::take(&mut contents.is_dirty) {
            return Ok(());
        }
        let file = StoreFile { version: FormatVersion, entries: &contents.entries };
        let json = serde_json::to_vec(&file)?;
        drop(contents);
        let result = files::write_atomically(&self.path, &json);
        if let Err(error) = &result {
            // The plugin may not be waiting for the result.
            tracing::debug!("cannot save a plugin's store: {error}");
            self.contents.lock().is_dirty = true;
        }
        result
    }
}

impl StoreContents {
    /// Reads the store at `path`. An unreadable file fails every time, so it is never overwritten.
    fn read_file(path: &Path) -> io::Result<Self> {
        let json = match std::fs::read(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Self::default()),
            result => result?,
        };
        let StoreFile::<Entries> { entries, .. } = serde_json::from_slice(&json)?;
        let byte_count =
            entries.iter().map(|(key, value)| estimate_entry_bytes(key, Some(value))).sum();
        Ok(Self { entries, byte_count, is_dirty: false })
    }

    pub fn list_entries(&self) -> Vec<(String, String)> {
        self.entries.iter().map(|(key, value)| (key.clone(), value.get().to_owned())).collect()
    }

    /// Sets or removes `key`. Fails, without a change, if the store would grow too large.
    pub fn set_entry(&mut self, key: String, value: Option<Box<RawValue>>) -> Result<(), ApiError> {
        let byte_count = self.byte_count
            - estimate_entry_bytes(&key, self.entries.get(&key).map(|old_value| &**old_value))
            + estimate_entry_bytes(&key, value.as_deref());
        if byte_count > MAX_STORE_BYTES.max(self.byte_count) {
            let message = format!(
                "the store would have {byte_count} bytes: expected at most {} MB",
                MAX_STORE_BYTES >> 20
            );
            return Err(ApiError::new(ErrorKind::Limit, message));
        }
        match value {
            Some(value) => self.entries.insert(key, value),
            None => self.entries.remove(&key),
        };
        self.byte_count = byte_count;
        self.is_dirty = true;
        Ok(())
    }
}

/// Returns the approximate size of an entry in the file.
fn estimate_entry_bytes(key: &str, value: Option<&RawValue>) -> usize {
    value.map_or(0, |value| key.len() + value.get().len() + 4)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_string_value(length: usize) -> Option<Box<RawValue>> {
        serde_json::value::to_raw_value(&"x".repeat(length)).ok()
    }

    #[test]
    fn writes_and_reads_version_1_format() {
        let directory = tempfile::tempdir().unwrap();
        let stores = Stores::new(directory.path().to_owned());
        let store = stores.open_store("demo").unwrap();
        store.contents.lock().set_entry("key".into(), create_string_value(1)).unwrap();
        store.save_to_disk().unwrap();
        let json = std::fs::read_to_string(&store.path).unwrap();
        assert_eq!(json, r#"{"version":1,"entries":{"key":"x"}}"#);
        let contents = StoreContents::read_file(&store.path).unwrap();
        assert_eq!(contents.list_entries(), [("key".into(), r#""x""#.into())]);
        assert_eq!(contents.byte_count, store.contents.lock().byte_count);
    }

    #[test]
    fn counts_replaced_entry_once_towards_limit() {
        let mut contents = StoreContents::default();
        let value = create_string_value(MAX_STORE_BYTES / 2);
        contents.set_entry("first".into(), value.clone()).unwrap();
        contents.set_entry("first".into(), value.clone()).unwrap();
        assert!(contents.set_entry("second".into(), value.clone()).is_err());
        contents.set_entry("first".into(), None).unwrap();
        contents.set_entry("second".into(), value).unwrap();
    }
}
