//! Keeps the focus, the tab sizes and the viewers consistent with each other.
//!
//! A tab has the size of the most recently used interactive viewer that shows it. A passive viewer
//! never resizes a tab.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use witty_term::{Clipboard, ColorOverrides, Size};

use super::tab::Tab;
use super::tree::Tree;
use crate::error::Result;
use crate::events::PaneEvent;
use crate::id::{PaneId, SessionId, TabId, ViewerId};
use crate::surface::Surface;

impl Tree {
    /// Adds a viewer of `session`, with `area` for its panes.
    pub fn attach_viewer(
        &mut self,
        session: SessionId,
        area: Size,
        is_passive: bool,
        colors: Arc<ColorOverrides>,
    ) -> ViewerId {
        let id = ViewerId(self.allocate_id());
        let tab = self.get_session(session).ok().map(|session| session.active_tab);
        let is_only_interactive_viewer = !is_passive && self.viewers.get_active_viewer().is_none();
        self.viewers.insert(id, tab, area, is_passive, colors);
        if is_only_interactive_viewer {
            self.activate_viewer(id);
        }
        self.resize_tabs_to_viewers();
        id
    }

    /// Removes viewer `id` and closes its overlay. The panes keep running.
    pub fn detach_viewer(&mut self, id: ViewerId) {
        self.viewers.remove(id);
        self.resize_tabs_to_viewers();
    }

    /// Records that viewer `id` now has `area` for its panes.
    pub fn resize_viewer(&mut self, id: ViewerId, area: Size) {
        if let Some(viewer) = self.viewers.get_mut(id) {
            viewer.area = area;
        }
        self.resize_tabs_to_viewers();
    }

    /// Makes viewer `id` the active viewer, which determines the focus and its tab's size.
    pub fn activate_viewer(&mut self, id: ViewerId) {
        self.viewers.mark_used(id);
        if let Some(tab) = self.get_viewer_tab(id) {
            self.focus_tab(tab.id);
        }
    }

    /// Returns whether [`Tree::activate_viewer`] would change nothing.
    pub fn is_viewer_active(&self, id: ViewerId) -> bool {
        let focused_tab = self.get_focused_session().map(|session| session.active_tab);
        self.viewers.is_last_used(id, focused_tab)
    }

    /// Switches viewer `id` to `pane`'s tab. An interactive viewer also moves the user's focus.
    pub fn show_pane(&mut self, id: ViewerId, pane: PaneId) -> Result<()> {
        let tab = self.get_pane_tab(pane)?.id;
        let Some(viewer) = self.viewers.get_mut(id) else { return Ok(()) };
        viewer.tab = Some(tab);
        if viewer.is_passive {
            return Ok(());
        }
        self.activate_viewer(id);
        self.focus_pane(pane)
    }

    /// Returns the tab that viewer `id` shows, or `None` if its session has been removed.
    pub fn get_viewer_tab(&self, id: ViewerId) -> Option<&Tab> {
        self.viewers.get(id)?.tab.map(|tab| &self[tab])
    }

    /// Returns the number of viewers that show `session`.
    pub fn count_viewers(&self, session: SessionId) -> usize {
        let shown_tabs = self.viewers.iter().filter_map(|viewer| viewer.tab);
        shown_tabs.filter(|&tab| self[tab].session == session).count()
    }

    /// Returns whether `pane` is visible in an interactive viewer that has keyboard focus.
    pub fn is_pane_visible(&self, pane: PaneId) -> bool {
        self.visible_panes.contains(&pane)
    }

    /// Scrolls `pane` by `page_count` in each viewer that shows it. Returns the number of viewers.
    pub fn scroll_pane(&mut self, pane: PaneId, page_count: i32) -> Result<usize> {
        let tab = self.get_pane_tab(pane)?.id;
        Ok(self.viewers.request_scroll(tab, pane, page_count))
    }

    /// Registers `surface` for a dedicated viewer, and returns the id for
    /// [`claim_surface`](crate::Viewers::claim_surface).
    pub fn register_surface(&mut self, surface: &Arc<Surface>) -> u32 {
        let surface_id = self.allocate_id();
        self.viewers.add_pending_surface(surface_id, surface);
        surface_id
    }

    /// Queues `text` for the active viewer's `clipboard`, if `pane` is focused in that viewer.
    pub(crate) fn set_clipboard(&mut self, pane: PaneId, clipboard: Clipboard, text: String) {
        let shown_tab = self.viewers.get_active_viewer().and_then(|viewer| viewer.tab);
        if shown_tab.is_some_and(|tab| self[tab].focused_pane == pane) {
            self.viewers.set_clipboard(clipboard, text);
        }
    }

    /// Returns the colors that `pane` reports to its program.
    pub(crate) fn get_viewer_colors(&self, pane: PaneId) -> Arc<ColorOverrides> {
        let session = self.get_pane_tab(pane).ok().map(|tab| tab.session);
        self.viewers.colors.get(session)
    }

    /// Emits [`PaneEvent::BecameVisible`] for each pane that became visible since the last call.
    pub(super) fn emit_visibility_events(&mut self) {
        let focused_viewers = self.viewers.iter_interactive().filter(|viewer| viewer.is_focused);
        let tabs = focused_viewers.filter_map(|viewer| viewer.tab);
        let visible_panes: Vec<_> =
            tabs.flat_map(|tab| self[tab].list_visible_panes()).map(|(pane, _)| pane).collect();
        for &pane in &visible_panes {
            if !self.is_pane_visible(pane) {
                self.events.emit_pane_event(pane, PaneEvent::BecameVisible);
            }
        }
        self.visible_panes = visible_panes;
    }

    /// Assigns each session the colors of the most recently used interactive viewer that shows it.
    pub(super) fn update_session_colors(&mut self) {
        let mut session_colors = BTreeMap::new();
        for viewer in self.viewers.iter_interactive() {
            if let Some(tab) = viewer.tab {
                session_colors.insert(self[tab].session, viewer.colors.clone());
            }
        }
        self.viewers.colors.set_session_colors(session_colors);
    }

    pub(super) fn focus_tab(&mut self, tab: TabId) {
        let session = self[tab].session;
        self.get_session_mut(session).active_tab = tab;
        self.focused_session = Some(session);
        if let Some(viewer) = self.viewers.get_active_viewer_mut() {
            viewer.tab = Some(tab);
        }
        self.resize_tabs_to_viewers();
    }

    pub(super) fn resize_tabs_to_viewers(&mut self) {
        // A more recently used viewer overwrites the size from a less recently used viewer.
        let sizes: HashMap<TabId, Size> = self
            .viewers
            .iter_interactive()
            .filter_map(|viewer| Some((viewer.tab?, viewer.area)))
            .collect();
        for (tab, size) in sizes {
            if self[tab].size != size {
                self.get_tab_mut(tab).size = size;
                self.update_geometry(tab);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use witty_term::Terminal;

    use super::*;
    use crate::pane::Pane;
    use crate::pane::metadata::PaneMetadata;

    #[test]
    fn sizes_tab_by_last_used_interactive_viewer() {
        let terminal = Terminal::new(Size::default(), Default::default());
        let respawn_state = PaneMetadata::default().into();
        let pane = Pane::new(PaneId(1), terminal, None, 0, Default::default(), respawn_state);
        let mut tree = Tree::default();
        tree.add_session(SessionId(1), "main".into(), "/".into(), pane.clone());
        let [_, _, last_viewer] =
            [(30, true), (40, false), (50, false)].map(|(cols, is_passive)| {
                tree.attach_viewer(
                    SessionId(1),
                    Size { cols, rows: 10 },
                    is_passive,
                    Arc::default(),
                )
            });
        assert_eq!(pane.get_size().cols, 40);
        tree.activate_viewer(last_viewer);
        assert_eq!(pane.get_size().cols, 50);
        tree.detach_viewer(last_viewer);
        assert_eq!(pane.get_size().cols, 40);
    }
}
