//! Handles text from an input method or a clipboard.

use witty_mux::InputEvent;
use witty_protocol::{Clipboard, ToViewer};
use witty_term::Terminal;

use crate::modes::InputMode;
use crate::view::View;

impl View {
    /// Handles text from an input method or, if `is_pasted`, from a clipboard.
    pub(super) fn handle_text(&mut self, text: String, is_pasted: bool) {
        let Some(pane) = self.get_focused_pane() else { return };
        if self.confirmation.take().is_some() {
            return;
        }
        if let Some(InputMode::Search(mut search)) = self.take_mode(pane.id()) {
            search.append_to_pattern(&text);
            self.restart_search(&mut search, &pane);
            self.mode = Some((pane.id(), InputMode::Search(search)));
            return;
        }
        if !is_pasted {
            self.send_user_input(InputEvent::Bytes(text.into()));
            return;
        }
        // Without bracketed paste, a shell would run each pasted line.
        let needs_confirmation = text.contains(['\n', '\r'])
            && !self.is_read_only
            && !pane.read_terminal(Terminal::is_bracketed_paste_enabled);
        if needs_confirmation {
            self.mode = Some((pane.id(), InputMode::ConfirmPaste(text)));
        } else {
            self.send_user_input(InputEvent::Paste(text));
        }
    }

    /// Requests the content of `clipboard` from the viewer. An outer terminal's clipboard cannot be
    /// read, so a nested viewer pastes the text that it last copied.
    pub(super) fn request_paste(&mut self, clipboard: Clipboard) {
        if !self.is_nested {
            self.pending_messages.push(ToViewer::Paste(clipboard));
            return;
        }
        let text = match clipboard {
            Clipboard::Main => &self.clipboard_text,
            Clipboard::Primary => &self.primary_selection_text,
        };
        if !text.is_empty() {
            self.handle_text(text.clone(), true);
        }
    }
}
