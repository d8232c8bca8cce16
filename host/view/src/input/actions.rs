//! Performs the viewer's built-in actions.

use std::ops::ControlFlow;

use witty_mux::{Axis, Pane, PaneId, Placement, Result, SpawnOptions, Tab, Tree};
use witty_protocol::Clipboard;
use witty_term::Terminal;

use crate::bindings::{Action, LayoutChange};
use crate::modes::InputMode;
use crate::modes::search::SearchState;
use crate::view::View;

const MIN_FONT_ZOOM_STEPS: i8 = -8;
const MAX_FONT_ZOOM_STEPS: i8 = 16;

impl View {
    /// Performs `action` on `pane`. Returns `Break` if the viewer must detach.
    pub(super) async fn perform_action(&mut self, action: Action, pane: &Pane) -> ControlFlow<()> {
        let pane_id = pane.id();
        match action {
            Action::PassThrough => {}
            Action::Prefix | Action::AttachPrefix => self.is_prefixed = true,
            Action::Detach => return ControlFlow::Break(()),
            Action::LayoutChange(_) if self.is_read_only => {}
            Action::LayoutChange(change) => match self.apply_layout_change(change, pane).await {
                Ok(()) => self.status_message = None,
                Err(error) => self.show_error(error.to_string()),
            },
            Action::Focus(direction) => {
                self.focus_pane(pane_id, |_, tab| tab.find_adjacent_pane(pane_id, direction))
            }
            Action::SelectTab(index) => self.focus_pane(pane_id, |tree, tab| {
                let tab_id = *tree[tab.session].tabs.get(index)?;
                Some(tree[tab_id].focused_pane)
            }),
            Action::CycleTab(step) => self.focus_pane(pane_id, |tree, tab| {
                Some(tree.get_tab_at_offset(tab, step).focused_pane)
            }),
            Action::CycleSession(step) => self
                .focus_pane(pane_id, |tree, tab| find_pane_in_session_at_offset(tree, tab, step)),
            Action::ScrollPages(pages) => self.scroll_pages(pane, pages),
            Action::ScrollToPrompt { is_above } => self.scroll_to_prompt(pane, is_above),
            Action::Copy => self.copy_selection(Clipboard::Main),
            Action::Paste(clipboard) => self.request_paste(clipboard),
            Action::Search => self.enter_mode(pane_id, InputMode::Search(SearchState::default())),
            Action::CopyMode => {
                let cursor = pane.read_terminal(Terminal::get_cursor).unwrap_or_default();
                self.enter_mode(pane_id, InputMode::Copy(cursor.position));
            }
            Action::ZoomFont(0) => self.font_zoom_steps = 0,
            Action::ZoomFont(steps) => {
                self.font_zoom_steps =
                    (self.font_zoom_steps + steps).clamp(MIN_FONT_ZOOM_STEPS, MAX_FONT_ZOOM_STEPS);
            }
        }
        ControlFlow::Continue(())
    }

    fn enter_mode(&mut self, pane_id: PaneId, mode: InputMode) {
        self.mode = Some((pane_id, mode));
        self.selection = None;
    }

    async fn apply_layout_change(&self, change: LayoutChange, pane: &Pane) -> Result<()> {
        let pane_id = pane.id();
        match change {
            LayoutChange::NewSession => self.open_shell(pane, Placement::Session(None)).await,
            LayoutChange::NewTab => self.open_shell(pane, Placement::Tab).await,
            LayoutChange::Split(axis) => {
                self.open_shell(pane, Placement::Split { target: pane_id, axis, ratio: 0.5 }).await
            }
            LayoutChange::ClosePane => self.mux.update_tree(|tree| tree.close_pane(pane_id)),
            LayoutChange::CloseTab => self.mux.update_tree(|tree| tree.close_pane_tab(pane_id)),
            LayoutChange::ToggleZoom => self.mux.update_tree(|tree| {
                tree.set_zoomed(pane_id, !tree.get_pane_tab(pane_id)?.is_zoomed)
            }),
            LayoutChange::ResizePane(axis, cells) => {
                let size = pane.get_size();
                let grow_extent = |extent: u16| Some(extent.saturating_add_signed(cells).max(2));
                let (cols, rows) = match axis {
                    Axis::SideBySide => (grow_extent(size.cols), None),
                    Axis::Stacked => (None, grow_extent(size.rows)),
                };
                self.mux.update_tree(|tree| tree.resize_pane(pane_id, cols, rows))
            }
        }
    }

    /// Opens a shell at `placement`, in the working directory of `source_pane`.
    async fn open_shell(&self, source_pane: &Pane, placement: Placement) -> Result<()> {
        let session = self.mux.lock_tree().get_pane_tab(source_pane.id())?.session;
        let caller = self.caller.with_session(session);
        let directory = source_pane.get_start_directory();
        let options = SpawnOptions { directory, should_focus: true, ..SpawnOptions::default() };
        self.mux.spawner.spawn_pane(caller, options, placement).await?;
        Ok(())
    }
}

/// Returns the focused pane of the session `offset` sessions after that of `tab`, with wraparound.
fn find_pane_in_session_at_offset(tree: &Tree, tab: &Tab, offset: isize) -> Option<PaneId> {
    let sessions = Vec::from_iter(tree.sessions());
    let index = sessions.iter().position(|session| session.id == tab.session)?;
    let next_index = (index as isize + offset).rem_euclid(sessions.len() as isize);
    Some(tree[sessions[next_index as usize].active_tab].focused_pane)
}
