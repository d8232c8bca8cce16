//! A snapshot of all sessions, windows and panes.

use std::collections::{BTreeMap, BTreeSet};

use witty_sdk::layout::{self, Pane, Session, Tab};
use witty_sdk::{Error, PaneId, Result, TabId};

use crate::state;

/// The metadata key that marks a pane as created by a tmux command. Its value is the command.
pub const COMMAND_KEY: &str = "tmux.command";
/// The metadata key for the title that `select-pane -T` sets.
pub const TITLE_KEY: &str = "tmux.title";

/// The sessions sorted by name, each with its windows sorted by index.
pub struct LayoutSnapshot(Vec<Session>);

/// A pane with its window and session. A window or session is represented by its active pane.
#[derive(Clone, Copy)]
pub struct PaneLocation<'a> {
    pub session: &'a Session,
    pub window: &'a Tab,
    pub pane: &'a Pane,
}

impl LayoutSnapshot {
    pub fn from_server() -> Result<Self> {
        let mut sessions = layout::sessions()?;
        let indexes = state::read_state(|state| assign_indexes(&sessions, &state.indexes));
        for session in &mut sessions {
            session.tabs.sort_by_key(|tab| indexes[&tab.id]);
        }
        sessions.sort_by(|left, right| left.name.cmp(&right.name));
        if state::read_state(|state| state.indexes != indexes) {
            state::update_state(|state| state.indexes = indexes)?;
        }
        Ok(Self(sessions))
    }

    pub fn iter_sessions(&self) -> impl Iterator<Item = PaneLocation<'_>> + Clone {
        self.0.iter().map(|session| {
            let active_tab = session.tabs.iter().find(|tab| tab.id == session.active);
            PaneLocation::from_window(session, active_tab.unwrap_or(&session.tabs[0]))
        })
    }

    pub fn iter_windows(&self) -> impl Iterator<Item = PaneLocation<'_>> {
        self.iter_sessions().flat_map(PaneLocation::iter_windows)
    }

    pub fn iter_panes(&self) -> impl Iterator<Item = PaneLocation<'_>> {
        self.iter_windows().flat_map(PaneLocation::iter_panes)
    }

    pub fn find_pane(&self, id: PaneId) -> Result<PaneLocation<'_>> {
        let create_error = || Error::invalid(format!("can't find pane: %{id}"));
        self.iter_panes().find(|location| location.pane.id == id).ok_or_else(create_error)
    }
}

type WindowIndexes = BTreeMap<TabId, u32>;

/// Returns the index of every window. A window that is not in `existing_indexes` gets the lowest
/// free index.
fn assign_indexes(sessions: &[Session], existing_indexes: &WindowIndexes) -> WindowIndexes {
    let mut indexes = WindowIndexes::new();
    for session in sessions {
        let get_index = |tab: &Tab| existing_indexes.get(&tab.id).copied();
        let used_indexes: BTreeSet<_> = session.tabs.iter().filter_map(get_index).collect();
        let mut free_indexes = (0..).filter(|index| !used_indexes.contains(index));
        for tab in &session.tabs {
            let index = get_index(tab).or_else(|| free_indexes.next()).unwrap_or_default();
            indexes.insert(tab.id, index);
        }
    }
    indexes
}

impl<'a> PaneLocation<'a> {
    fn from_window(session: &'a Session, window: &'a Tab) -> Self {
        let active_pane = window.panes.iter().find(|pane| pane.id == window.focus);
        Self { session, window, pane: active_pane.unwrap_or(&window.panes[0]) }
    }

    /// Iterates over the windows of this session.
    pub fn iter_windows(self) -> impl Iterator<Item = Self> + Clone {
        self.session.tabs.iter().map(move |window| Self::from_window(self.session, window))
    }

    /// Iterates over the panes of this window.
    pub fn iter_panes(self) -> impl Iterator<Item = Self> + Clone {
        self.window.panes.iter().map(move |pane| Self { pane, ..self })
    }

    pub fn get_window_index(self) -> u32 {
        state::read_state(|state| state.indexes.get(&self.window.id).copied().unwrap_or_default())
    }

    pub fn get_pane_index(self) -> usize {
        self.iter_panes().take_while(|other_pane| other_pane.pane.id != self.pane.id).count()
    }

    pub fn get_metadata(self, key: &str) -> Option<String> {
        layout::describe_pane(self.pane.id).ok()?.get_metadata(key).map(String::from)
    }

    pub fn is_created_by_tmux(self) -> bool {
        self.get_metadata(COMMAND_KEY).is_some()
    }

    /// Fails unless a tmux command created the pane, and may therefore terminate it.
    pub fn check_created_by_tmux(self) -> Result<()> {
        let id = self.pane.id;
        self.is_created_by_tmux().ok_or_else(|| {
            Error::invalid(format!(
                "pane %{id} was not created by a tmux command; use `witty pane close -p {id}` to close it"
            ))
        })
    }
}

#[cfg(test)]
pub mod tests {
    use witty_sdk::Size;

    use super::*;

    const SIZE: Size = Size { cols: 80, rows: 24 };

    fn create_window(id: TabId, title: &str, pane_ids: &[PaneId]) -> Tab {
        let create_pane = |&id| Pane { id, title: String::new(), size: SIZE, exit: None };
        let panes = pane_ids.iter().map(create_pane).collect();
        Tab { id, title: title.into(), size: SIZE, zoomed: false, focus: pane_ids[0], panes }
    }

    fn create_session(id: u32, name: &str, tabs: Vec<Tab>) -> Session {
        Session {
            id,
            name: name.into(),
            directory: "/".into(),
            created: 0,
            viewers: 0,
            active: tabs[0].id,
            tabs,
        }
    }

    /// Returns session `$1` "build" with windows `@1` "edit" (panes `%1` and `%2`) and `@2` "logs"
    /// (index 5, pane `%3`), and session `$2` "builder" with window `@3` "shell" (pane `%4`).
    pub fn create_snapshot() -> LayoutSnapshot {
        let indexes = WindowIndexes::from([(1, 0), (2, 5), (3, 0)]);
        state::set_test_state(state::State { indexes, ..Default::default() });
        let windows = vec![create_window(1, "edit", &[1, 2]), create_window(2, "logs", &[3])];
        LayoutSnapshot(vec![
            create_session(1, "build", windows),
            create_session(2, "builder", vec![create_window(3, "shell", &[4])]),
        ])
    }

    #[test]
    fn assigns_lowest_free_index_per_session() {
        let existing_indexes = WindowIndexes::from([(2, 0), (9, 1)]);
        let indexes = assign_indexes(&create_snapshot().0, &existing_indexes);
        assert_eq!(indexes, WindowIndexes::from([(1, 1), (2, 0), (3, 0)]));
    }
}
