//! The plugin's private key-value store, which persists across plugin and server restarts.
//!
//! ```no_run
//! # async fn example() -> witty_sdk::Result<()> {
//! use witty_sdk::store;
//!
//! let run_count: u32 = store::get("run-count")?.unwrap_or(0);
//! store::set("run-count", run_count + 1).await?;
//! # Ok(()) }
//! ```

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::bindings::witty::plugin::store as host;
pub use crate::bindings::witty::plugin::store::keys;
use crate::{Result, task};

/// Returns the value at `key`.
pub fn get<T: DeserializeOwned>(key: &str) -> Result<Option<T>> {
    Ok(host::get(key)?.map(|json| serde_json::from_str(&json)).transpose()?)
}

/// Sets the value at `key`, and waits until it is written to disk.
pub async fn set(key: &str, value: impl Serialize) -> Result<()> {
    task::await_pending(host::set(key, Some(&serde_json::to_string(&value)?))?).await
}

/// Removes the value at `key`, and waits until the removal is written to disk.
pub async fn remove(key: &str) -> Result<()> {
    task::await_pending(host::set(key, None)?).await
}

/// Sets a note, or removes it if `value` is `None`. A note is an in-memory value that survives a
/// plugin reload, but not a server stop.
pub fn set_note(key: &str, value: Option<&impl Serialize>) -> Result<()> {
    host::set_note(key, value.map(serde_json::to_string).transpose()?.as_deref())
}

/// Returns the note at `key`, if it deserializes as `T`.
pub fn get_note<T: DeserializeOwned>(key: &str) -> Result<Option<T>> {
    let note = host::notes()?.into_iter().find(|(note_key, _)| note_key == key);
    Ok(note.and_then(|(_, json)| serde_json::from_str(&json).ok()))
}

/// Returns the notes that deserialize as `T`, with their keys. Notes of other types, which another
/// version of the plugin may have written, are skipped.
pub fn list_notes<T: DeserializeOwned>() -> Result<Vec<(String, T)>> {
    let parse_note = |(key, json): (String, String)| Some((key, serde_json::from_str(&json).ok()?));
    Ok(host::notes()?.into_iter().filter_map(parse_note).collect())
}
