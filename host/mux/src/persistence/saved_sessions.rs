//! The format of `sessions.json`, which is also part of the handover state.
//!
//! Any change to a serialized name or type, other than a new optional field, needs a new version
//! and a migration.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::error::{LayoutError, Result};
use crate::format_version::FormatVersion;
use crate::id::{MAX_ID, PaneId, SessionId};

/// The stored form of every session, without the text of its panes.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct SavedSessions {
    version: FormatVersion<1>,
    #[serde(rename = "focus")]
    pub(crate) focused_session: Option<SessionId>,
    pub(crate) sessions: Vec<SavedSession>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct SavedSession {
    pub id: SessionId,
    pub name: String,
    pub directory: String,
    /// Present if `directory` is lossy.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub directory_base64: Option<String>,
    /// The creation time, in seconds since the Unix epoch.
    #[serde(rename = "created")]
    pub created_at: u32,
    pub history_rows: Option<usize>,
    pub tabs: Vec<SavedTab>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct SavedTab {
    pub name: Option<String>,
    pub size: SavedSize,
    #[serde(rename = "active")]
    pub is_active: bool,
    #[serde(rename = "focus")]
    pub focused_pane: PaneId,
    #[serde(rename = "zoomed")]
    pub is_zoomed: bool,
    /// Set only in a handover, because popups are transient.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub popup: Option<(SavedPopup, PaneId)>,
    /// The nodes of the layout, in pre-order.
    pub layout: Vec<SavedNode>,
    pub panes: BTreeMap<PaneId, SavedPane>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct SavedPane {
    pub directory: String,
    /// Present if `directory` is lossy.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub directory_base64: Option<String>,
    pub name: Option<SavedName>,
    pub owner: Option<String>,
    #[serde(rename = "meta")]
    pub metadata_entries: BTreeMap<String, String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct SavedName {
    pub scope: String,
    pub name: String,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct SavedSize {
    pub cols: u16,
    pub rows: u16,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum SavedNode {
    Pane(PaneId),
    Split(SavedAxis, f32),
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum SavedAxis {
    SideBySide,
    Stacked,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct SavedPopup {
    pub width: u8,
    pub height: u8,
    pub border: Option<SavedBorder>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum SavedBorder {
    Single,
    Double,
    Rounded,
    Heavy,
}

impl SavedSessions {
    pub(crate) fn new(focused_session: Option<SessionId>, sessions: Vec<SavedSession>) -> Self {
        Self { version: FormatVersion, focused_session, sessions }
    }

    /// Returns the ids of all saved panes.
    pub fn iter_pane_ids(&self) -> impl Iterator<Item = PaneId> {
        self.sessions
            .iter()
            .flat_map(|session| &session.tabs)
            .flat_map(|tab| tab.panes.keys().copied())
    }

    /// Fails if a session id or a pane id is repeated or too high.
    pub(crate) fn validate(&self) -> Result<()> {
        validate_ids(self.sessions.iter().map(|session| session.id.0))?;
        validate_ids(self.iter_pane_ids().map(|pane| pane.0))
    }
}

/// Fails unless `ids` are unique and at most [`MAX_ID`].
fn validate_ids(ids: impl Iterator<Item = u32>) -> Result<()> {
    let mut seen_ids = BTreeSet::new();
    for id in ids {
        if id > MAX_ID || !seen_ids.insert(id) {
            return Err(LayoutError::InvalidId(id).into());
        }
    }
    Ok(())
}
