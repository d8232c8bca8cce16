//! The metadata that callers attach to a pane. It persists across respawns; output cannot change
//! it.

use std::collections::BTreeMap;
use std::time::SystemTime;

use crate::error::{Error, Result};
use crate::id::PaneId;
use crate::name::validate_name;

const MAX_METADATA_BYTES: usize = 64 << 10;

/// A pane name, which is unique within its scope.
#[derive(Clone, Debug, PartialEq)]
pub struct ScopedName {
    /// The name's scope, from [`get_caller_scope`](crate::CallerResolver::get_caller_scope).
    pub scope: String,
    /// The name that callers in `scope` use.
    pub name: String,
}

/// One caller's exclusive right to send input to a pane.
#[derive(Clone)]
pub struct Lease {
    /// The holder, from [`get_caller_identity`](crate::CallerResolver::get_caller_identity).
    pub holder: String,
    /// The wall-clock time at which the lease expires.
    pub expires_at: SystemTime,
    /// True if a user has typed in the pane since this was last reported to the holder.
    pub has_user_input: bool,
}

/// A pane's name, owner, key-value entries and lease.
#[derive(Clone, Default)]
pub struct PaneMetadata {
    /// The pane's name and its scope, or `None` for an unnamed pane.
    pub name: Option<ScopedName>,
    /// The identity of the caller that created the pane. `None` if a user opened it in a viewer.
    pub owner: Option<String>,
    /// Arbitrary key-value pairs that callers set.
    pub entries: BTreeMap<String, String>,
    pub(crate) lease: Option<Lease>,
    /// The pane that a caller in this pane last focused.
    pub(crate) last_focused_pane: Option<PaneId>,
}

impl PaneMetadata {
    /// Sets `key` to `value`, or removes `key` if `value` is `None`.
    pub fn set_entry(&mut self, key: String, value: Option<String>) -> Result<()> {
        validate_name(&key)?;
        let other_entries_size: usize = self
            .entries
            .iter()
            .filter(|(other_key, _)| **other_key != key)
            .map(|(key, value)| key.len() + value.len())
            .sum();
        match value {
            Some(value) if other_entries_size + key.len() + value.len() > MAX_METADATA_BYTES => {
                return Err(Error::MetadataTooLarge(MAX_METADATA_BYTES));
            }
            Some(value) => self.entries.insert(key, value),
            None => self.entries.remove(&key),
        };
        Ok(())
    }

    /// Returns the lease, unless it has expired.
    pub fn get_active_lease(&mut self) -> Option<&mut Lease> {
        self.lease.as_mut().filter(|lease| lease.expires_at > SystemTime::now())
    }
}
