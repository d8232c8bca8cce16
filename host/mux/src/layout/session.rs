//! A session: an ordered list of tabs.

use std::path::PathBuf;
use std::time::SystemTime;

use crate::id::{SessionId, TabId};

/// A group of tabs. A session is removed with its last tab.
pub struct Session {
    /// The session's id, which is never reused.
    pub id: SessionId,
    /// The display name.
    pub name: String,
    /// The default directory of new panes when a caller targets this session.
    pub directory: PathBuf,
    /// The wall-clock time at which the session was created.
    pub created_at: SystemTime,
    /// The tabs, from left to right.
    pub tabs: Vec<TabId>,
    /// The most recently selected tab.
    pub active_tab: TabId,
    /// Overrides the configured history limit for this session's panes.
    pub(crate) history_rows: Option<usize>,
}
