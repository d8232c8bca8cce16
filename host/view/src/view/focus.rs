//! The pane that has a viewer's keyboard focus, and the delivery of input to panes.

use std::sync::Arc;

use witty_mux::{Error, InputEvent, Pane, PaneId, Tab, Tree};

use super::View;

impl View {
    /// Returns the pane that receives keys.
    pub fn get_focused_pane(&self) -> Option<Arc<Pane>> {
        let tree = self.mux.lock_tree();
        Some(tree[tree.get_viewer_tab(self.id)?.focused_pane].clone())
    }

    /// Focuses the pane that `select_pane` returns for the tab of `source_pane_id`. Does nothing if
    /// the source pane has closed.
    pub fn focus_pane(
        &self,
        source_pane_id: PaneId,
        select_pane: impl FnOnce(&Tree, &Tab) -> Option<PaneId>,
    ) {
        self.mux.update_tree(|tree| {
            if let Ok(tab) = tree.get_pane_tab(source_pane_id)
                && let Some(pane_id) = select_pane(tree, tab)
            {
                _ = tree.show_pane(self.id, pane_id);
            }
        });
    }

    /// Records whether the viewer's window or outer terminal has the keyboard focus.
    pub fn set_focused(&mut self, is_focused: bool) {
        self.is_focused = is_focused;
        self.mux.update_tree(|tree| tree.viewers.set_viewer_focused(self.id, is_focused));
    }

    /// Sends focus-out and focus-in events, if the keyboard focus has moved since the last call.
    pub fn report_focus(&mut self) {
        let focused_pane = self.get_focused_pane().filter(|_| self.is_focused);
        let focused_id = focused_pane.as_ref().map(|pane| pane.id());
        if focused_id == self.keyboard_focus.as_ref().map(|pane| pane.id()) {
            return;
        }
        if let Some(previous_pane) = self.keyboard_focus.take() {
            self.send_to_pane(&previous_pane, InputEvent::Focus(false));
        }
        if let Some(pane) = focused_pane {
            self.send_to_pane(&pane, InputEvent::Focus(true));
            self.keyboard_focus = Some(pane);
        }
    }

    /// Clears the status message, and marks this viewer as the most recently used.
    pub fn record_activity(&mut self) {
        self.status_message = None;
        if !self.is_read_only && !self.mux.lock_tree().is_viewer_active(self.id) {
            self.mux.update_tree(|tree| tree.activate_viewer(self.id));
        }
    }

    /// Sends `input` to the focused pane, and scrolls that pane to its live screen.
    pub fn send_user_input(&mut self, input: InputEvent) {
        self.record_activity();
        if let Some(pane) = self.get_focused_pane() {
            self.reset_scroll_and_selection(&pane);
            if !self.is_read_only {
                pane.mark_user_input();
            }
            self.send_to_pane(&pane, input);
        }
    }

    /// Sends `input` to `pane` unless the viewer is read-only, and shows any error in the tab bar.
    pub fn send_to_pane(&mut self, pane: &Pane, input: InputEvent) {
        if self.is_read_only {
            return;
        }
        match pane.send_input(&[input]) {
            // An exited pane already shows an exit notice.
            Ok(_) | Err(Error::PaneExited(_)) => {}
            Err(error) => self.show_error(error.to_string()),
        }
    }
}
