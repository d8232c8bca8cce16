//! Takes the snapshot of the tree from which a frame is composed.

use std::sync::Arc;

use witty_mux::{Border, Divider, Pane, Rect, SessionId, Surface, Tab, Tree, ViewerInbox};
use witty_protocol::ToViewer;
use witty_term::Line;

use crate::drawing::{NOTICE_STYLE, draw_tab_bar};
use crate::view::View;

/// A snapshot of a viewer's tab, which can be drawn without locking the tree.
pub struct Scene {
    /// In drawing order: a popup follows the tab that it covers.
    pub(super) layers: Vec<Layer>,
    pub overlay: Option<Arc<Surface>>,
    pub session: SessionId,
    pub(super) tab_bar: Line,
    pub(super) title: String,
}

/// The panes and dividers of one tab or popup.
pub(super) struct Layer {
    pub panes: Vec<(Arc<Pane>, Rect)>,
    pub dividers: Vec<Divider>,
    /// The index of the focused pane in `panes`.
    pub focus_index: usize,
    /// The rectangle and border of a popup. `None` for a tab.
    pub popup: Option<(Rect, Option<Border>)>,
}

impl Scene {
    pub fn iter_panes(&self) -> impl Iterator<Item = &Arc<Pane>> {
        self.layers.iter().flat_map(|layer| &layer.panes).map(|(pane, _)| pane)
    }
}

impl Layer {
    fn from_tab(tab: &Tab, tree: &Tree) -> Self {
        let pane_rects = tab.list_visible_panes();
        let focus_index = pane_rects.iter().position(|(id, _)| *id == tab.focused_pane);
        Self {
            panes: pane_rects.iter().map(|&(id, rect)| (tree[id].clone(), rect)).collect(),
            dividers: tab.get_dividers().to_vec(),
            focus_index: focus_index.unwrap_or_default(),
            popup: tab.popup.map(|(popup, _)| (tab.get_content_rect(), popup.border)),
        }
    }
}

impl View {
    /// Returns a snapshot of the viewer's tab, or `None` if its session has ended.
    pub fn build_scene(&mut self, warning: Option<&str>) -> Option<Scene> {
        let mux = self.mux.clone();
        let tree = mux.lock_tree();
        self.process_inbox(&tree);
        let tab = tree.get_viewer_tab(self.id)?;
        self.refresh_scroll_positions(&tree);
        // A mode or a confirmation ends when the focus leaves its pane.
        self.mode.take_if(|(pane_id, _)| *pane_id != tab.focused_pane);
        self.confirmation.take_if(|confirmation| confirmation.focused_pane != tab.focused_pane);

        let status = self.draw_status(&tree[tab.session].name, tab.focused_pane, warning);
        let (tab_bar, tab_labels) = draw_tab_bar(&tree, tab, &status, self.pane_area.cols.into());
        self.tab_labels = tab_labels;

        let visible_tabs = tree.get_underlying_tab(tab).into_iter().chain([tab]);
        Some(Scene {
            layers: visible_tabs.map(|tab| Layer::from_tab(tab, &tree)).collect(),
            session: tab.session,
            overlay: tree.viewers.get_overlay(self.id),
            tab_bar,
            title: tree.get_tab_title(tab),
        })
    }

    fn process_inbox(&mut self, tree: &Tree) {
        let ViewerInbox { alerts, clipboard_texts, notice, scroll_requests } =
            tree.viewers.take_inbox(self.id);
        for (pane_id, pages) in scroll_requests {
            if let Ok(pane) = tree.get_pane(pane_id) {
                self.scroll_pages(pane, pages);
            }
        }
        for (clipboard, text) in clipboard_texts {
            self.copy_to_clipboard(clipboard, text);
        }
        if let Some(notice) = notice {
            self.status_message = Some((notice, NOTICE_STYLE));
        }
        self.pending_messages.extend(alerts.into_iter().map(ToViewer::Alert));
    }
}
