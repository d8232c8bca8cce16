//! Retains a pane in the saved sessions for a limited time after a signal has closed it.
//!
//! A system that shuts down may signal the panes' programs long before the server.

use std::collections::{BTreeMap, VecDeque};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::saved_sessions::{SavedNode, SavedPane, SavedSession, SavedSessions, SavedTab};
use super::tree_conversion::save_tree;
use crate::directory::DirectoryCache;
use crate::id::{PaneId, SessionId};
use crate::layout::tree::Tree;
use crate::pane::Pane;

/// The time for which an interrupted pane stays saved. Longer than the 90 s that systemd gives each
/// unit to stop.
pub const RETENTION_PERIOD: Duration = Duration::from_secs(120);

/// The saved state of panes whose programs have exited.
#[derive(Default)]
pub struct Recovery(Mutex<RecoveryState>);

#[derive(Default)]
struct RecoveryState {
    checkpoints: BTreeMap<PaneId, Checkpoint>,
    /// The retained panes in order of closing, oldest first.
    interrupted_panes: VecDeque<InterruptedPane>,
}

/// A pane's state while its program was last seen running.
#[derive(Default)]
struct Checkpoint {
    /// The foreground process's directory, as the kernel names it.
    physical_directory: Option<PathBuf>,
    directory: Option<PathBuf>,
    directory_cache: DirectoryCache,
    metadata_entries: BTreeMap<String, String>,
}

struct InterruptedPane {
    pane: Arc<Pane>,
    position: PanePosition,
}

/// The position of a pane directly before it closed.
struct PanePosition {
    id: PaneId,
    /// The pane's session, with an empty `tabs`.
    session: SavedSession,
    tab: SavedTab,
    tab_index: usize,
    focused_session: Option<SessionId>,
}

impl Recovery {
    /// Records the directory of `pane`'s foreground process, which is unreadable after its exit.
    pub fn record_directory(&self, pane: &Pane) {
        let Some(directory) = pane.read_directory() else { return };
        let mut state = self.0.lock();
        let checkpoint = state.checkpoints.entry(pane.id()).or_default();
        if checkpoint.physical_directory.as_ref() != Some(&directory) {
            checkpoint.physical_directory = Some(directory.clone());
            checkpoint.directory = Some(directory);
        }
    }

    /// Caches `pane`'s logical directory for [`Self::update_checkpoint`]. May block on a mount, so
    /// the tree must not be locked.
    pub fn resolve_directory(&self, pane: &Pane) {
        let Some(query) = pane.read_directory_query() else { return };
        let cache = self.0.lock().checkpoints.entry(pane.id()).or_default().directory_cache.clone();
        cache.resolve_query(&query);
    }

    /// Records the directory and metadata of `pane`, if its program is running. Reads process
    /// information, but resolves no path.
    pub fn update_checkpoint(&self, pane: &Pane) {
        let Some(query) = pane.read_directory_query() else { return };
        let metadata_entries = pane.lock_metadata().entries.clone();
        let mut state = self.0.lock();
        let checkpoint = state.checkpoints.entry(pane.id()).or_default();
        checkpoint.directory = Some(checkpoint.directory_cache.get_path(query));
        checkpoint.metadata_entries = metadata_entries;
    }

    /// Returns the saved form of `pane`, with the directory of its checkpoint. Performs no I/O.
    pub fn describe_pane(&self, pane: &Pane) -> SavedPane {
        let metadata = pane.lock_metadata().clone();
        let state = self.0.lock();
        let directory =
            state.checkpoints.get(&pane.id()).and_then(|checkpoint| checkpoint.directory.as_ref());
        SavedPane::new(directory.or(pane.spawn_options.directory.as_ref()), metadata)
    }

    /// Keeps `pane`, which is about to close, in the saved sessions. If this returns `true`, the
    /// caller must call [`Self::expire_oldest_pane`] after [`RETENTION_PERIOD`].
    pub fn retain_interrupted_pane(&self, tree: &Tree, pane: &Arc<Pane>) -> bool {
        let id = pane.id();
        // witty itself signals the program of a pane that it has closed.
        if tree.get_pane_tab(id).is_err() {
            return false;
        }
        let mut description = self.describe_pane(pane);
        // A plugin may have just removed a key, because the same signal terminated a child process.
        if let Some(checkpoint) = self.0.lock().checkpoints.get(&id) {
            for (key, value) in &checkpoint.metadata_entries {
                description.metadata_entries.entry(key.clone()).or_insert_with(|| value.clone());
            }
        }
        let saved_sessions = save_tree(tree, &|other_pane| {
            if other_pane.spawn_options.is_transient {
                return None;
            }
            // Of the other panes, only the ids are used.
            Some(if other_pane.id() == id { description.clone() } else { SavedPane::default() })
        });
        let Some(position) = PanePosition::find_in_saved(saved_sessions, id) else { return false };
        self.0.lock().interrupted_panes.push_back(InterruptedPane { pane: pane.clone(), position });
        true
    }

    /// Removes the oldest retained pane from the saved sessions.
    pub fn expire_oldest_pane(&self) {
        self.0.lock().interrupted_panes.pop_front();
    }

    /// Returns the retained pane with `id`.
    pub fn get_interrupted_pane(&self, id: PaneId) -> Option<Arc<Pane>> {
        let state = self.0.lock();
        let interrupted_pane =
            state.interrupted_panes.iter().find(|entry| entry.position.id == id)?;
        Some(interrupted_pane.pane.clone())
    }

    /// Adds the interrupted panes to `saved_sessions`. Drops checkpoints of panes not in `tree`.
    pub fn merge_into_saved(&self, tree: &Tree, saved_sessions: &mut SavedSessions) {
        let mut state = self.0.lock();
        state.checkpoints.retain(|&id, _| tree.get_pane_tab(id).is_ok());
        // Newest first, so that each step undoes one close.
        for interrupted_pane in state.interrupted_panes.iter().rev() {
            interrupted_pane.position.reinsert_pane(saved_sessions);
        }
    }
}

impl PanePosition {
    fn find_in_saved(saved_sessions: SavedSessions, id: PaneId) -> Option<Self> {
        saved_sessions.sessions.into_iter().find_map(|mut session| {
            let mut tabs = std::mem::take(&mut session.tabs).into_iter().enumerate();
            let (tab_index, tab) = tabs.find(|(_, tab)| tab.panes.contains_key(&id))?;
            Some(Self {
                id,
                session,
                tab,
                tab_index,
                focused_session: saved_sessions.focused_session,
            })
        })
    }

    /// Inserts the pane into its former tab, or into a new tab if that tab's panes have changed.
    fn reinsert_pane(&self, saved_sessions: &mut SavedSessions) {
        let mut tab = self.tab.clone();
        let mut pane = tab.panes.remove(&self.id).expect("the recorded tab contains the pane");
        let all_tabs = saved_sessions.sessions.iter().flat_map(|session| &session.tabs);
        if all_tabs
            .flat_map(|tab| tab.panes.values())
            .any(|other_pane| other_pane.name == pane.name)
        {
            pane.name = None;
        }

        let search_result =
            saved_sessions.sessions.binary_search_by_key(&self.session.id, |session| session.id);
        let session_index = search_result.unwrap_or_else(|index| {
            saved_sessions.sessions.insert(index, self.session.clone());
            saved_sessions.focused_session = self.focused_session;
            index
        });
        let tabs = &mut saved_sessions.sessions[session_index].tabs;
        let tab_index =
            tabs.iter().position(|other_tab| other_tab.panes.keys().eq(tab.panes.keys()));
        if let Some(index) = tab_index {
            let current_tab = tabs.remove(index);
            tab = SavedTab { layout: tab.layout, focused_pane: tab.focused_pane, ..current_tab };
        } else if !tab.panes.is_empty() {
            tab.panes.clear();
            tab = SavedTab {
                layout: vec![SavedNode::Pane(self.id)],
                is_zoomed: false,
                is_active: false,
                ..tab
            };
        }
        tab.panes.insert(self.id, pane);
        if tab.is_active {
            for other_tab in tabs.iter_mut() {
                other_tab.is_active = false;
            }
        }
        tabs.insert(tab_index.unwrap_or(self.tab_index).min(tabs.len()), tab);
    }
}
