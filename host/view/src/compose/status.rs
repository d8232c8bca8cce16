//! The status text at the right of the tab bar, and key hints.

use witty_mux::{Axis, PaneId};
use witty_term::Line;

use crate::bindings::{Action, LayoutChange};
use crate::drawing::{ERROR_STYLE, MUTED_STYLE, NOTICE_STYLE, draw_padded_text};
use crate::modes::close_confirmation;
use crate::view::View;

/// The actions that are listed after the prefix key is pressed, with their labels.
const PREFIX_HELP_ENTRIES: [(Action, &str); 7] = [
    (Action::Detach, "detach"),
    (Action::LayoutChange(LayoutChange::NewTab), "tab"),
    (Action::CycleTab(1), "next"),
    (Action::LayoutChange(LayoutChange::Split(Axis::SideBySide)), "split"),
    (Action::LayoutChange(LayoutChange::ClosePane), "close"),
    (Action::Search, "search"),
    (Action::CopyMode, "copy"),
];

impl View {
    /// Returns the status text that has the highest priority.
    pub(super) fn draw_status(
        &self,
        session_name: &str,
        focused_pane: PaneId,
        warning: Option<&str>,
    ) -> Line {
        let cols = usize::from(self.pane_area.cols);
        let message_cols = cols - cols / 8;
        if self.is_prefixed {
            draw_padded_text(&self.format_prefix_help(), NOTICE_STYLE, cols)
        } else if self.confirmation.is_some() {
            draw_padded_text(close_confirmation::KEY_HINT, ERROR_STYLE, cols)
        } else if let Some((_, mode)) = &self.mode {
            draw_padded_text(&mode.format_prompt(), NOTICE_STYLE, cols)
        } else if let Some((message, style)) = &self.status_message {
            draw_padded_text(message, *style, message_cols)
        } else if let Some(warning) = warning {
            draw_padded_text(warning, ERROR_STYLE, message_cols)
        } else if self.scroll_positions.contains_key(&focused_pane) {
            let hint = self.format_key_hint(Action::ScrollPages(i32::MAX), "returns");
            draw_padded_text(&format!("history{hint}"), NOTICE_STYLE, cols / 2)
        } else if self.is_nested {
            let hint = self.format_key_hint(Action::Detach, "detaches");
            draw_padded_text(&format!("{session_name}{hint}"), MUTED_STYLE, cols / 2)
        } else {
            draw_padded_text(session_name, MUTED_STYLE, cols / 4)
        }
    }

    /// Returns a hint such as " · Ctrl+Shift+Q closes it", or "" if no key is bound to `action`.
    /// A binding after the prefix is preferred, if this viewer has a prefix key.
    pub(super) fn format_key_hint(&self, action: Action, description: &str) -> String {
        let mut prefix = self.bindings.find_chord(Action::Prefix, false);
        if prefix.is_none() && self.is_nested {
            prefix = self.bindings.find_chord(Action::AttachPrefix, false);
        }
        if let Some(prefix) = prefix
            && let Some(chord) = self.bindings.find_chord(action, true)
        {
            format!(" · {prefix} {chord} {description}")
        } else if let Some(chord) = self.bindings.find_chord(action, false) {
            format!(" · {chord} {description}")
        } else {
            String::new()
        }
    }

    fn format_prefix_help(&self) -> String {
        let mut entries = Vec::new();
        for (action, label) in PREFIX_HELP_ENTRIES {
            if let Some(chord) = self.bindings.find_chord(action, true) {
                entries.push(format!("{chord} {label}"));
            }
        }
        entries.join("  ")
    }
}
