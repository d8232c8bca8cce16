//! Conversion between the tree and its stored form.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use witty_sys::paths::{decode_path, encode_path};
use witty_term::Size;

use super::saved_sessions::{
    SavedAxis, SavedBorder, SavedName, SavedNode, SavedPane, SavedPopup, SavedSession,
    SavedSessions, SavedSize, SavedTab,
};
use crate::error::{LayoutError, Result};
use crate::id::TabId;
use crate::layout::geometry::Axis;
use crate::layout::popup::{Border, Popup};
use crate::layout::session::Session;
use crate::layout::split::{Layout, LayoutNode};
use crate::layout::tab::Tab;
use crate::layout::tree::Tree;
use crate::pane::Pane;
use crate::pane::metadata::{PaneMetadata, ScopedName};

/// Returns the stored form of `tree`, without the panes for which `describe_pane` returns `None`.
pub fn save_tree(
    tree: &Tree,
    describe_pane: &impl Fn(&Pane) -> Option<SavedPane>,
) -> SavedSessions {
    let mut sessions = Vec::new();
    for session in tree.sessions() {
        let tabs: Vec<_> = session
            .tabs
            .iter()
            .filter_map(|&tab| save_tab(tree, &tree[tab], describe_pane))
            .collect();
        if tabs.is_empty() {
            continue;
        }
        let (directory, directory_base64) = encode_path(&session.directory);
        let time_since_epoch = session.created_at.duration_since(UNIX_EPOCH).unwrap_or_default();
        sessions.push(SavedSession {
            id: session.id,
            name: session.name.clone(),
            directory,
            directory_base64,
            created_at: time_since_epoch.as_secs() as u32,
            history_rows: session.history_rows,
            tabs,
        });
    }
    SavedSessions::new(tree.get_focused_session().map(|session| session.id), sessions)
}

fn save_tab(
    tree: &Tree,
    tab: &Tab,
    describe_pane: impl Fn(&Pane) -> Option<SavedPane>,
) -> Option<SavedTab> {
    let mut layout = tab.layout.clone();
    let mut panes = BTreeMap::new();
    for &(id, _) in tab.get_pane_rects() {
        if let Some(pane) = describe_pane(&tree[id]) {
            panes.insert(id, pane);
        } else {
            layout.remove_pane(id);
        }
    }
    if panes.is_empty() {
        return None;
    }
    Some(SavedTab {
        name: tab.name.clone(),
        size: tab.size.into(),
        is_active: tree[tab.session].active_tab == tab.id,
        focused_pane: tab.focused_pane,
        is_zoomed: tab.is_zoomed,
        layout: layout.to_nodes().into_iter().map(SavedNode::from).collect(),
        popup: tab.popup.map(|(popup, underlying_pane)| (popup.into(), underlying_pane)),
        panes,
    })
}

/// Adds `saved_tab` to `session`, which is created if necessary. `panes` must be those of `layout`.
pub fn restore_tab(
    tree: &mut Tree,
    session: &SavedSession,
    saved_tab: &SavedTab,
    layout: Layout,
    panes: Vec<Arc<Pane>>,
) {
    let id = TabId(tree.allocate_id());
    let focused_pane = if saved_tab.panes.contains_key(&saved_tab.focused_pane) {
        saved_tab.focused_pane
    } else {
        panes[0].id()
    };
    let mut tab = Tab::new(id, session.id, layout, focused_pane, saved_tab.get_size());
    tab.name = saved_tab.name.clone();
    tab.is_zoomed = saved_tab.is_zoomed;
    tab.popup = saved_tab.popup.map(|(popup, underlying_pane)| (popup.into(), underlying_pane));
    tree.restore_tab(tab, panes, saved_tab.is_active, || Session {
        id: session.id,
        name: session.name.clone(),
        directory: decode_path(&session.directory, session.directory_base64.as_deref()),
        created_at: UNIX_EPOCH + Duration::from_secs(session.created_at.into()),
        tabs: Vec::new(),
        active_tab: id,
        history_rows: session.history_rows,
    });
}

impl SavedTab {
    /// Returns the tab's size, clamped to the limits of a terminal.
    pub fn get_size(&self) -> Size {
        Size::from(self.size).clamp_to_limits()
    }

    /// Returns the tab's layout. Fails unless it contains each of `panes` exactly once.
    pub fn build_layout(&self) -> Result<Layout> {
        let nodes: Vec<_> = self.layout.iter().copied().map(LayoutNode::from).collect();
        let layout = Layout::from_nodes(&nodes).ok_or(LayoutError::MalformedTree)?;
        let mut pane_ids: Vec<_> = self
            .layout
            .iter()
            .filter_map(|node| match node {
                SavedNode::Pane(id) => Some(id),
                SavedNode::Split(..) => None,
            })
            .collect();
        pane_ids.sort();
        if !pane_ids.into_iter().eq(self.panes.keys()) {
            return Err(LayoutError::PaneMismatch.into());
        }
        Ok(layout)
    }
}

impl SavedPane {
    pub fn new(directory: Option<&PathBuf>, metadata: PaneMetadata) -> Self {
        let (directory, directory_base64) = directory.map_or_default(|path| encode_path(path));
        Self {
            directory,
            directory_base64,
            name: metadata.name.map(SavedName::from),
            owner: metadata.owner,
            metadata_entries: metadata.entries,
        }
    }

    pub fn decode_directory(&self) -> PathBuf {
        decode_path(&self.directory, self.directory_base64.as_deref())
    }

    pub fn into_metadata(self) -> PaneMetadata {
        PaneMetadata {
            name: self.name.map(ScopedName::from),
            owner: self.owner,
            entries: self.metadata_entries,
            ..PaneMetadata::default()
        }
    }
}

impl From<ScopedName> for SavedName {
    fn from(ScopedName { scope, name }: ScopedName) -> Self {
        Self { scope, name }
    }
}

impl From<SavedName> for ScopedName {
    fn from(SavedName { scope, name }: SavedName) -> Self {
        Self { scope, name }
    }
}

impl From<Size> for SavedSize {
    fn from(Size { cols, rows }: Size) -> Self {
        Self { cols, rows }
    }
}

impl From<SavedSize> for Size {
    fn from(SavedSize { cols, rows }: SavedSize) -> Self {
        Self { cols, rows }
    }
}

impl From<LayoutNode> for SavedNode {
    fn from(node: LayoutNode) -> Self {
        match node {
            LayoutNode::Pane(id) => Self::Pane(id),
            LayoutNode::Split(axis, ratio) => Self::Split(axis.into(), ratio),
        }
    }
}

impl From<SavedNode> for LayoutNode {
    fn from(node: SavedNode) -> Self {
        match node {
            SavedNode::Pane(id) => Self::Pane(id),
            SavedNode::Split(axis, ratio) => Self::Split(axis.into(), ratio),
        }
    }
}

impl From<Axis> for SavedAxis {
    fn from(axis: Axis) -> Self {
        match axis {
            Axis::SideBySide => Self::SideBySide,
            Axis::Stacked => Self::Stacked,
        }
    }
}

impl From<SavedAxis> for Axis {
    fn from(axis: SavedAxis) -> Self {
        match axis {
            SavedAxis::SideBySide => Self::SideBySide,
            SavedAxis::Stacked => Self::Stacked,
        }
    }
}

impl From<Popup> for SavedPopup {
    fn from(Popup { width, height, border }: Popup) -> Self {
        Self { width, height, border: border.map(Into::into) }
    }
}

impl From<SavedPopup> for Popup {
    fn from(SavedPopup { width, height, border }: SavedPopup) -> Self {
        Self { width, height, border: border.map(Into::into) }
    }
}

impl From<Border> for SavedBorder {
    fn from(border: Border) -> Self {
        match border {
            Border::Single => Self::Single,
            Border::Double => Self::Double,
            Border::Rounded => Self::Rounded,
            Border::Heavy => Self::Heavy,
        }
    }
}

impl From<SavedBorder> for Border {
    fn from(border: SavedBorder) -> Self {
        match border {
            SavedBorder::Single => Self::Single,
            SavedBorder::Double => Self::Double,
            SavedBorder::Rounded => Self::Rounded,
            SavedBorder::Heavy => Self::Heavy,
        }
    }
}

#[cfg(test)]
mod tests {
    use witty_term::Terminal;

    use super::*;
    use crate::pane::spawn_options::SpawnOptions;

    const FIXTURE: &str =
        include_str!("../../../../tests/fixtures/0.1.0/state/saved/sessions.json");

    #[test]
    fn preserves_released_sessions_through_tree() {
        let saved_sessions: SavedSessions = serde_json::from_str(FIXTURE).unwrap();
        let create_pane = |(&id, pane): (_, &SavedPane)| {
            let terminal = Terminal::new(Size::default(), Default::default());
            let options = SpawnOptions {
                directory: Some(pane.decode_directory()),
                ..SpawnOptions::default()
            };
            Pane::new(id, terminal, None, 0, options, pane.clone().into_metadata().into())
        };
        let mut tree = Tree::default();
        for session in &saved_sessions.sessions {
            for tab in &session.tabs {
                let panes = tab.panes.iter().map(create_pane).collect();
                restore_tab(&mut tree, session, tab, tab.build_layout().unwrap(), panes);
            }
        }
        tree.restore_focus(saved_sessions.focused_session);

        let actual = save_tree(&tree, &|pane| {
            let metadata = pane.lock_metadata().clone();
            Some(SavedPane::new(pane.spawn_options.directory.as_ref(), metadata))
        });
        // The fixture has no active tab, so restoring activates the first one.
        let expected = FIXTURE.trim_end().replacen(r#""active":false"#, r#""active":true"#, 1);
        assert_eq!(serde_json::to_string(&actual).unwrap(), expected);
    }
}
