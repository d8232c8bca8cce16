//! The serialized forms of a store. Other releases read them, so their spelling must not change.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use witty_mux::FormatVersion;

/// Each plugin's notes in the handover state of a restart, as pairs of key and JSON value.
pub type Notes = BTreeMap<String, Vec<(String, String)>>;

/// The contents of `stores/NAME.json`. `Entries` is an owned map for reading, and a borrowed map
/// for writing.
#[derive(Serialize, Deserialize)]
pub struct StoreFile<Entries> {
    pub version: FormatVersion<1>,
    pub entries: Entries,
}
