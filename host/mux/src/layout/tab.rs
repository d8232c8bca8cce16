//! A tab: a layout of panes, and the geometry that is computed from it.

use witty_term::{Point, Size};

use super::geometry::{Direction, Divider, Rect};
use super::popup::Popup;
use super::split::{Layout, LayoutGeometry};
use crate::id::{PaneId, SessionId, TabId};

/// A group of panes that are shown together. A tab is removed with its last pane.
pub struct Tab {
    /// The tab's id, which is unique within this server process.
    pub id: TabId,
    /// The session that contains the tab.
    pub session: SessionId,
    /// The most recently selected pane.
    pub focused_pane: PaneId,
    /// The size of the area that the panes share.
    pub size: Size,
    /// True if only `focused_pane` is shown.
    pub is_zoomed: bool,
    /// For a popup: its geometry, and a pane of the underlying tab. A popup becomes a normal tab
    /// when a second pane is added.
    pub popup: Option<(Popup, PaneId)>,
    pub(crate) name: Option<String>,
    pub(crate) layout: Layout,
    pub(super) geometry: LayoutGeometry,
}

impl Tab {
    /// Creates an unnamed tab in which `layout` fills `size`.
    pub(crate) fn new(
        id: TabId,
        session: SessionId,
        layout: Layout,
        focused_pane: PaneId,
        size: Size,
    ) -> Self {
        let geometry = layout.compute_geometry(size);
        Self {
            id,
            session,
            focused_pane,
            size,
            is_zoomed: false,
            popup: None,
            name: None,
            layout,
            geometry,
        }
    }

    /// Returns the rectangle that the panes occupy.
    pub fn get_content_rect(&self) -> Rect {
        let full_rect = Rect { origin: Point::default(), size: self.size };
        self.popup.map_or(full_rect, |(popup, _)| popup.get_content_rect(self.size))
    }

    /// Returns every pane with its rectangle, ignoring zoom.
    pub fn get_pane_rects(&self) -> &[(PaneId, Rect)] {
        &self.geometry.panes
    }

    /// Returns the visible panes with their rectangles.
    pub fn list_visible_panes(&self) -> Vec<(PaneId, Rect)> {
        if self.is_zoomed {
            vec![(self.focused_pane, self.get_content_rect())]
        } else {
            self.get_pane_rects().to_vec()
        }
    }

    /// Returns the dividers between the visible panes.
    pub fn get_dividers(&self) -> &[Divider] {
        if self.is_zoomed { &[] } else { &self.geometry.dividers }
    }

    /// Returns the rectangle of `pane`, if it is in this tab.
    pub fn get_pane_rect(&self, pane: PaneId) -> Option<Rect> {
        self.get_pane_rects().iter().find(|(id, _)| *id == pane).map(|(_, rect)| *rect)
    }

    /// Returns the pane adjacent to `pane` in `direction`.
    pub fn find_adjacent_pane(&self, pane: PaneId, direction: Direction) -> Option<PaneId> {
        let point = self.get_pane_rect(pane)?.get_adjacent_point(direction)?;
        // A point on the divider between two adjacent panes belongs to the first.
        let locate_with_divider = |Rect { origin, size }| {
            Rect { origin, size: Size { cols: size.cols + 1, rows: size.rows + 1 } }
                .to_relative_point(point)
        };
        self.get_pane_rects()
            .iter()
            .find(|(_, rect)| locate_with_divider(*rect).is_some())
            .map(|(id, _)| *id)
    }
}
