//! The state of one viewer.

mod clipboard;
mod focus;
mod viewport;

use std::collections::HashMap;
use std::sync::Arc;

use witty_mux::{
    Caller, Mux, Pane, PaneId, Placement, Program, Result, SessionId, SpawnOptions, ViewerId,
};
use witty_protocol::{AttachRequest, ToViewer};
use witty_term::{Position, Size, Style};

use crate::bindings::Bindings;
use crate::drawing::{ERROR_STYLE, TabLabel};
use crate::geometry::get_pane_area;
use crate::modes::InputMode;
use crate::modes::close_confirmation::CloseConfirmation;
use crate::modes::mouse::MouseState;
use crate::modes::selection::Selection;
use crate::settings::ShortcutLookup;

/// The state of an attached viewer. Dropping it detaches the viewer.
pub struct View {
    pub mux: Arc<Mux>,
    pub find_shortcut: ShortcutLookup,
    /// The bindings at the time of the last frame.
    pub bindings: Arc<Bindings>,
    /// The session that was last reported to the viewer.
    pub reported_session: Option<SessionId>,
    pub id: ViewerId,
    pub caller: Caller,
    pub pane_area: Size,
    pub is_read_only: bool,
    /// True if the viewer runs in another terminal (`witty attach`), not in a window.
    pub is_nested: bool,
    /// True if the prefix key was the last one pressed.
    pub is_prefixed: bool,
    /// The viewport top of each pane that is scrolled back.
    pub scroll_positions: HashMap<PaneId, Position>,
    /// The message shown in the tab bar until the next key.
    pub status_message: Option<(String, Style)>,
    /// The tab labels in the last frame.
    pub tab_labels: Vec<TabLabel>,
    /// The pane that received the last focus-in event.
    pub keyboard_focus: Option<Arc<Pane>>,
    /// True if the viewer's window or outer terminal has the keyboard focus.
    pub is_focused: bool,
    pub mouse: MouseState,
    pub selection: Option<Selection>,
    /// The active input mode and its pane.
    pub mode: Option<(PaneId, InputMode)>,
    /// The text that a nested viewer last copied to the main clipboard.
    pub clipboard_text: String,
    /// The primary selection of a nested viewer, which every copy sets.
    pub primary_selection_text: String,
    /// The dialog that is shown before a binding terminates programs.
    pub confirmation: Option<CloseConfirmation>,
    /// Messages to send to the viewer with the next frame.
    pub pending_messages: Vec<ToViewer>,
    /// The font size relative to the configured one, in zoom steps.
    pub font_zoom_steps: i8,
}

impl View {
    pub async fn attach(
        mux: Arc<Mux>,
        find_shortcut: ShortcutLookup,
        caller: Caller,
        request: AttachRequest,
    ) -> Result<Self> {
        let area = get_pane_area(request.size);
        let colors = Arc::new(request.colors);
        // The first program of a new session may query its colours before the viewer is attached.
        if !request.is_read_only {
            mux.update_tree(|tree| tree.viewers.set_fallback_colors(colors.clone()));
        }
        let get_last_session = || mux.lock_tree().get_focused_session().map(|session| session.id);
        let existing_session = request
            .session
            .map(SessionId)
            .or_else(get_last_session)
            .filter(|_| request.argv.is_empty());
        let session = match existing_session {
            Some(session) => session,
            None if request.is_read_only => return Err(witty_mux::Error::NoPanes),
            None => {
                let program = if request.argv.is_empty() {
                    Program::Shell
                } else {
                    Program::Argv(request.argv)
                };
                let options = SpawnOptions { program, size: Some(area), ..SpawnOptions::default() };
                mux.spawner
                    .spawn_pane(caller.clone(), options, Placement::Session(None))
                    .await?
                    .session
            }
        };
        let id = mux.update_tree(|tree| {
            // A new session's program may have exited already, which is not an error.
            if existing_session.is_some() {
                tree.get_session(session)?;
            }
            Ok::<_, witty_mux::Error>(tree.attach_viewer(
                session,
                area,
                request.is_read_only,
                colors,
            ))
        })?;
        if let Some(rows) = request.history_rows {
            mux.set_history_rows(session, rows);
        }
        Ok(Self {
            mux,
            find_shortcut,
            bindings: Arc::default(),
            reported_session: None,
            id,
            caller,
            pane_area: area,
            is_read_only: request.is_read_only,
            is_nested: request.is_nested,
            is_prefixed: false,
            scroll_positions: HashMap::new(),
            status_message: None,
            tab_labels: Vec::new(),
            keyboard_focus: None,
            is_focused: true,
            mouse: MouseState::default(),
            selection: None,
            mode: None,
            clipboard_text: String::new(),
            primary_selection_text: String::new(),
            confirmation: None,
            pending_messages: Vec::new(),
            font_zoom_steps: 0,
        })
    }

    pub fn resize(&mut self, frame_size: Size) {
        self.pane_area = get_pane_area(frame_size);
        self.mux.update_tree(|tree| tree.resize_viewer(self.id, self.pane_area));
    }

    /// Shows `message` in the tab bar until the next key.
    pub fn show_error(&mut self, message: String) {
        self.status_message = Some((message, ERROR_STYLE));
    }

    /// Returns whether the frame depends only on the tree and the panes.
    pub fn has_no_transient_state(&self) -> bool {
        let has_modal_state = self.is_prefixed
            || self.status_message.is_some()
            || self.mode.is_some()
            || self.confirmation.is_some()
            || self.selection.is_some();
        !has_modal_state
            && self.scroll_positions.is_empty()
            && self.pending_messages.is_empty()
            && self.font_zoom_steps == 0
    }
}

impl Drop for View {
    fn drop(&mut self) {
        self.is_focused = false;
        self.report_focus();
        self.mux.update_tree(|tree| tree.detach_viewer(self.id));
    }
}
