//! Operations that move, resize and rename panes, tabs and sessions.

use witty_term::{Point, Size};

use super::geometry::Axis;
use super::split::{Layout, LayoutNode};
use super::tab::Tab;
use super::tree::Tree;
use crate::error::{Error, LayoutError, Result};
use crate::id::{PaneId, SessionId, TabId};
use crate::name::validate_name;

/// The destination of a pane move.
pub enum MoveDestination {
    /// A new tab of this session.
    Tab(SessionId),
    /// To the right of, or below, another pane.
    Split(PaneId, Axis, f32),
}

impl Tree {
    /// Sets the name of `pane`'s tab. With `None`, the tab shows its focused pane's title.
    pub fn rename_tab(&mut self, pane: PaneId, name: Option<String>) -> Result<()> {
        if let Some(name) = &name {
            validate_name(name)?;
        }
        self.get_tab_mut(self.get_pane_tab(pane)?.id).name = name;
        Ok(())
    }

    /// Sets the name of `session`.
    pub fn rename_session(&mut self, session: SessionId, name: String) -> Result<()> {
        validate_name(&name)?;
        self.get_session(session)?;
        self.get_session_mut(session).name = name;
        Ok(())
    }

    /// Moves `pane`'s tab to `index` in its session, or to the end if `index` is out of range.
    pub fn move_tab(&mut self, pane: PaneId, index: usize) -> Result<()> {
        let &Tab { id: tab, session, .. } = self.get_pane_tab(pane)?;
        let tabs = &mut self.get_session_mut(session).tabs;
        tabs.retain(|other_tab| *other_tab != tab);
        tabs.insert(index.min(tabs.len()), tab);
        Ok(())
    }

    /// Zooms `pane` and makes it its tab's focused pane, or unzooms the tab.
    pub fn set_zoomed(&mut self, pane: PaneId, is_zoomed: bool) -> Result<()> {
        let tab = self.get_tab_mut(self.get_pane_tab(pane)?.id);
        tab.is_zoomed = is_zoomed;
        if is_zoomed {
            tab.focused_pane = pane;
        }
        let tab = tab.id;
        self.update_geometry(tab);
        Ok(())
    }

    /// Moves each pane in `pane`'s tab to the position of the next pane in layout order.
    pub fn rotate_panes(&mut self, pane: PaneId) -> Result<()> {
        let tab = self.get_tab_mut(self.get_pane_tab(pane)?.id);
        let mut pane_ids: Vec<_> = tab.get_pane_rects().iter().map(|(pane, _)| *pane).collect();
        let mut rotated_ids = pane_ids.pop().into_iter().chain(pane_ids);
        tab.layout.map_panes(&mut |pane| rotated_ids.next().unwrap_or(pane));
        let tab = tab.id;
        self.update_geometry(tab);
        Ok(())
    }

    /// Replaces the layout of `pane`'s tab by the pre-order `nodes`.
    pub fn set_layout(&mut self, pane: PaneId, nodes: &[LayoutNode]) -> Result<()> {
        let tab = self.get_tab_mut(self.get_pane_tab(pane)?.id);
        let is_in_layout =
            |pane| nodes.iter().any(|node| matches!(node, LayoutNode::Pane(id) if *id == pane));
        // A layout with 2n - 1 nodes has exactly n leaves.
        if nodes.len() != 2 * tab.get_pane_rects().len() - 1
            || !tab.get_pane_rects().iter().all(|&(id, _)| is_in_layout(id))
        {
            return Err(LayoutError::PaneMismatch.into());
        }
        tab.layout = Layout::from_nodes(nodes).ok_or(LayoutError::MalformedTree)?;
        tab.is_zoomed = false;
        let tab = tab.id;
        self.update_geometry(tab);
        Ok(())
    }

    /// Swaps the positions of two panes, in one tab or between two tabs.
    pub fn swap_panes(&mut self, first_pane: PaneId, second_pane: PaneId) -> Result<()> {
        let mut tabs = vec![self.get_pane_tab(first_pane)?.id, self.get_pane_tab(second_pane)?.id];
        let mut swap_id = |pane| {
            if pane == first_pane {
                second_pane
            } else if pane == second_pane {
                first_pane
            } else {
                pane
            }
        };
        self.panes.entry(first_pane).and_modify(|(_, tab)| *tab = tabs[1]);
        self.panes.entry(second_pane).and_modify(|(_, tab)| *tab = tabs[0]);
        tabs.dedup();
        for &id in &tabs {
            let tab = self.get_tab_mut(id);
            tab.layout.map_panes(&mut swap_id);
            if tabs.len() > 1 {
                tab.focused_pane = swap_id(tab.focused_pane);
                tab.popup = None;
            }
            self.update_geometry(id);
        }
        Ok(())
    }

    /// Resizes `pane` as close to `cols` and `rows` as the adjacent panes allow. On an axis without
    /// an adjacent pane, resizes the tab instead, unless a viewer sets the tab's size.
    pub fn resize_pane(
        &mut self,
        pane: PaneId,
        cols: Option<u16>,
        rows: Option<u16>,
    ) -> Result<()> {
        let id = self.get_pane_tab(pane)?.id;
        let mut layout = self[id].layout.clone();
        let mut size = self[id].size;
        let requested_size =
            Size { cols: cols.unwrap_or(size.cols), rows: rows.unwrap_or(size.rows) };
        if requested_size != requested_size.clamp_to_limits() {
            return Err(Error::InvalidSize(requested_size));
        }
        if cols.is_some_and(|cols| !layout.resize_pane(pane, Axis::SideBySide, cols, size.cols)) {
            size.cols = requested_size.cols;
        }
        if rows.is_some_and(|rows| !layout.resize_pane(pane, Axis::Stacked, rows, size.rows)) {
            size.rows = requested_size.rows;
        }
        if size != self[id].size && self.viewers.is_sizing_tab(id) {
            return Err(Error::SizedByViewer(pane));
        }
        let tab = self.get_tab_mut(id);
        tab.layout = layout;
        tab.size = size;
        tab.is_zoomed = false;
        self.update_geometry(id);
        Ok(())
    }

    /// Moves the [divider](Tab::get_dividers) at `index` in `pane`'s tab towards `position`.
    pub fn move_divider(&mut self, pane: PaneId, index: usize, position: Point) -> Result<()> {
        let tab = self.get_tab_mut(self.get_pane_tab(pane)?.id);
        tab.layout.move_divider(tab.get_content_rect(), &mut index.cast_signed(), position);
        let tab = tab.id;
        self.update_geometry(tab);
        Ok(())
    }

    /// Moves pane `id` without restarting its program. Removes a tab or session that becomes empty.
    pub fn move_pane(&mut self, id: PaneId, destination: MoveDestination) -> Result<()> {
        let source_tab = self.get_pane_tab(id)?.id;
        let pane = self[id].clone();
        match destination {
            MoveDestination::Tab(session) => {
                self.get_session(session)?;
                self.add_tab(session, pane);
                self.remove_from_tab(id, source_tab);
                Ok(())
            }
            MoveDestination::Split(target, ..) if target == id => Err(Error::MoveTargetIsSelf(id)),
            MoveDestination::Split(target, axis, ratio) => {
                self.compute_split_size(target, axis, ratio)?;
                self.remove_from_tab(id, source_tab);
                self.insert_split(target, axis, ratio, pane);
                Ok(())
            }
        }
    }

    /// Removes `pane` from the layout of tab `id`, or removes the tab if `pane` is its only pane.
    pub(super) fn remove_from_tab(&mut self, pane: PaneId, id: TabId) {
        let tab = self.get_tab_mut(id);
        let Some(successor_pane) = tab.layout.remove_pane(pane) else { return self.remove_tab(id) };
        if tab.focused_pane == pane {
            tab.focused_pane = successor_pane;
            tab.is_zoomed = false;
        }
        self.update_geometry(id);
    }
}
