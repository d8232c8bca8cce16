//! Saves the sessions, and restores them with new shells.

use std::collections::BTreeMap;
use std::sync::Arc;

use witty_term::{Settings, Size, Terminal};

use super::Mux;
use crate::caller::Caller;
use crate::directory::find_enterable_ancestor;
use crate::error::Result;
use crate::id::PaneId;
use crate::pane::Pane;
use crate::pane::io_task::IoFuture;
use crate::pane::spawn_options::SpawnOptions;
use crate::persistence::saved_sessions::{SavedPane, SavedSession, SavedSessions, SavedTab};
use crate::persistence::tree_conversion::{restore_tab, save_tree};

/// A pane that is not in a tab yet, and the I/O task to spawn after its insertion.
pub(super) type StartedPane = (Arc<Pane>, IoFuture);

impl Mux {
    /// Returns the sessions that the next server should restore.
    pub fn save_sessions(&self) -> SavedSessions {
        // Reading each pane's directory is too slow to do with the tree locked.
        let mut descriptions = BTreeMap::new();
        for pane in self.list_panes() {
            self.recovery.resolve_directory(&pane);
            self.recovery.update_checkpoint(&pane);
            descriptions.insert(pane.id(), self.recovery.describe_pane(&pane));
        }
        let tree = self.tree.lock();
        let mut saved_sessions = save_tree(&tree, &|pane| {
            if pane.spawn_options.is_transient {
                return None;
            }
            let description = descriptions.get(&pane.id()).cloned();
            Some(description.unwrap_or_else(|| self.recovery.describe_pane(pane)))
        });
        self.recovery.merge_into_saved(&tree, &mut saved_sessions);
        saved_sessions
    }

    /// Returns a pane that [`Mux::save_sessions`] lists, even if it has closed since.
    pub fn get_saved_pane(&self, id: PaneId) -> Option<Arc<Pane>> {
        self.get_pane(id).ok().or_else(|| self.recovery.get_interrupted_pane(id))
    }

    /// Restores as many tabs of `saved_sessions` as possible. Each pane shows its `get_text` result
    /// and starts a shell. Blocks, and must be called before any other pane is created.
    pub fn restore_sessions(
        &self,
        saved_sessions: &SavedSessions,
        get_text: impl Fn(PaneId) -> String,
    ) -> Result<()> {
        self.rebuild_sessions(saved_sessions, |id, pane, size, settings| {
            let directory = find_enterable_ancestor(&pane.decode_directory());
            let mut terminal = Terminal::new(size, settings);
            let text: String = get_text(id).lines().flat_map(|line| [line, "\r\n"]).collect();
            terminal.feed(text.as_bytes());
            terminal.feed(&[]);
            let respawn_state = pane.into_metadata().into();
            let options = SpawnOptions { is_restored: true, ..SpawnOptions::default() };
            let caller = Caller::server();
            self.spawner.start_pane(id, &caller, options, directory, terminal, respawn_state)
        })
    }

    /// Recreates `saved_sessions`, with the panes that `create_pane` returns. Skips each tab that
    /// fails, and returns the first error.
    pub(super) fn rebuild_sessions(
        &self,
        saved_sessions: &SavedSessions,
        mut create_pane: impl FnMut(PaneId, SavedPane, Size, Arc<Settings>) -> Result<StartedPane>,
    ) -> Result<()> {
        saved_sessions.validate()?;
        let max_pane_id = saved_sessions.iter_pane_ids().max();
        let max_session_id = saved_sessions.sessions.iter().map(|session| session.id).max();
        self.spawner.id_allocator.lock().reserve_through(max_pane_id, max_session_id);
        let mut result = Ok(());
        for session in &saved_sessions.sessions {
            for tab in &session.tabs {
                if let Err(error) = self.rebuild_tab(session, tab, &mut create_pane) {
                    tracing::warn!("cannot restore a tab of session {}: {error}", session.id);
                    result = result.and(Err(error));
                }
            }
        }
        self.tree.update(|tree| tree.restore_focus(saved_sessions.focused_session));
        result
    }

    fn rebuild_tab(
        &self,
        session: &SavedSession,
        tab: &SavedTab,
        create_pane: &mut impl FnMut(PaneId, SavedPane, Size, Arc<Settings>) -> Result<StartedPane>,
    ) -> Result<()> {
        let layout = tab.build_layout()?;
        let settings = self.settings.get_terminal_settings(session.history_rows);
        let mut panes = Vec::new();
        let mut io_tasks = Vec::new();
        let mut result = Ok(());
        for (id, rect) in layout.compute_geometry(tab.get_size()).panes {
            match create_pane(id, tab.panes[&id].clone(), rect.size, settings.clone()) {
                Ok((pane, io_task)) => {
                    panes.push(pane);
                    io_tasks.push(io_task);
                }
                Err(error) => {
                    result = Err(error);
                    break;
                }
            }
        }
        if result.is_ok() {
            self.tree.update(|tree| restore_tab(tree, session, tab, layout, panes));
        } else {
            for pane in panes {
                pane.hang_up();
            }
        }
        // After a failure, the tasks terminate the programs that did start.
        for io_task in io_tasks {
            self.spawner.reactor.spawn(io_task);
        }
        result
    }
}
