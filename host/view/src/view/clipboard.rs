//! Copies text to a viewer's clipboards.

use witty_protocol::{Clipboard, MAX_CLIPBOARD_BYTES, ToViewer};

use super::View;

impl View {
    /// Copies the selected text, if there is any, to `clipboard`.
    pub fn copy_selection(&mut self, clipboard: Clipboard) {
        let Some(text) = self.get_selected_text().filter(|text| !text.is_empty()) else { return };
        if text.len() > MAX_CLIPBOARD_BYTES {
            let limit_mb = MAX_CLIPBOARD_BYTES >> 20;
            self.show_error(format!("selection too large: at most {limit_mb} MB can be copied"));
        } else if self.is_nested {
            // The outer terminal may intercept the copy key, and may have no primary selection.
            self.copy_to_clipboard(Clipboard::Main, text);
        } else {
            self.copy_to_clipboard(clipboard, text);
        }
    }

    pub fn copy_to_clipboard(&mut self, clipboard: Clipboard, text: String) {
        if self.is_nested {
            self.primary_selection_text.clone_from(&text);
            if clipboard == Clipboard::Main {
                self.clipboard_text.clone_from(&text);
            }
        }
        self.pending_messages.push(ToViewer::Copy(clipboard, text));
    }

    fn get_selected_text(&self) -> Option<String> {
        let selection = self.selection.as_ref()?;
        let pane = self.mux.get_pane(selection.pane).ok()?;
        pane.read_terminal(|terminal| selection.get_text(terminal))
    }
}
