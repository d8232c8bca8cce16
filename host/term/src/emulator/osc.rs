//! Operating System Commands (OSC): titles, hyperlinks, the clipboard and shell marks.

use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use super::Emulator;
use crate::grid::Hyperlink;
use crate::{Clipboard, Event, MAX_CLIPBOARD_BYTES};

const MAX_TITLE_BYTES: usize = 1024;
const MAX_SAVED_TITLES: usize = 10;
const MAX_LINK_BYTES: usize = 2048;

/// The terminator of an OSC query. The reply uses the same one.
#[derive(Clone, Copy)]
pub(crate) enum Terminator {
    Bell,
    StringTerminator,
}

impl fmt::Display for Terminator {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Bell => "\x07",
            Self::StringTerminator => "\x1b\\",
        })
    }
}

impl Emulator {
    pub fn dispatch_osc(&mut self, command: &str, terminator: Terminator) {
        if let Some(fixed_reply) =
            self.settings.fixed_replies.iter().find(|fixed_reply| fixed_reply.osc == command)
        {
            self.output_queue.push_reply(format_args!(
                "\x1b]{}{terminator}",
                sanitize_text(&fixed_reply.reply, usize::MAX)
            ));
        }
        let (number, payload) = split_field(command);
        let Ok(number) = number.parse() else { return };
        match number {
            4 | 5 => return self.handle_indexed_color_osc(number, payload, terminator),
            10..=19 => return self.handle_dynamic_color_osc(number, payload, terminator),
            104 | 105 | 110..=119 => return self.reset_colors(number, payload),
            8 => return self.set_link(split_field(payload).1),
            52 => return self.copy_to_clipboard(payload),
            0 | 2 => self.set_title(Some(sanitize_text(payload, MAX_TITLE_BYTES))),
            133 => self.handle_shell_mark(payload),
            _ => {}
        }
        self.output_queue.push_event(Event::Osc { number, payload: payload.to_owned() });
    }

    pub(super) fn push_title(&mut self) {
        if self.saved_titles.len() == MAX_SAVED_TITLES {
            self.saved_titles.remove(0);
        }
        self.saved_titles.push(self.title.clone());
    }

    pub(super) fn pop_title(&mut self) {
        if let Some(title) = self.saved_titles.pop() {
            self.set_title(title);
        }
    }

    fn set_title(&mut self, title: Option<String>) {
        let title = title.filter(|title| !title.is_empty());
        if self.title != title {
            self.title = title;
            self.output_queue.push_event(Event::Title);
        }
    }

    fn set_link(&mut self, uri: &str) {
        let is_valid = (1..=MAX_LINK_BYTES).contains(&uri.len()) && !uri.contains(char::is_control);
        self.pen.link = is_valid.then(|| Hyperlink(uri.into()));
        self.update_pen_id();
    }

    /// Handles OSC 52. A query (`?`) is not valid Base64, so it gets no reply.
    fn copy_to_clipboard(&mut self, payload: &str) {
        let (targets, base64) = split_field(payload);
        let Ok(bytes) = STANDARD_NO_PAD.decode(base64.trim_end_matches('=')) else { return };
        let text = String::from_utf8_lossy_owned(bytes);
        if text.len() > MAX_CLIPBOARD_BYTES {
            return;
        }
        if targets.contains(['p', 's']) {
            self.output_queue.push_clipboard_write(Clipboard::Primary, text.clone());
        }
        // tmux sends an empty target list for the main clipboard.
        if targets.is_empty() || targets.contains('c') {
            self.output_queue.push_clipboard_write(Clipboard::Main, text);
        }
    }

    /// Handles OSC 133: prompt start (A), prompt end (B), command start (C) and command end (D).
    fn handle_shell_mark(&mut self, payload: &str) {
        let (mark_kind, options) = split_field(payload);
        let position = self.get_cursor_position();
        match mark_kind {
            "A" => {
                self.record_mode_baseline();
                if !self.is_alternate {
                    self.record_prompt_line(position.line);
                    self.begin_prompt(position, options);
                }
            }
            "B" => self.extend_prompt_to_cursor(),
            "C" => {
                self.record_mode_baseline();
                self.prompt.end_editing();
            }
            "D" => {
                self.expire_command_modes();
                self.reset_prompt();
            }
            _ => {}
        }
        if matches!(mark_kind, "A" | "B" | "C" | "D") {
            self.output_queue.push_event(Event::Mark { position, is_end: mark_kind == "D" });
        }
    }

    /// Records a prompt at `line`, and removes those at or below it, which have been erased.
    fn record_prompt_line(&mut self, line: u64) {
        let first_line = self.history.start().line;
        self.prompts.truncate(self.prompts.partition_point(|&prompt| prompt < line));
        self.prompts.drain(..self.prompts.partition_point(|&prompt| prompt < first_line));
        self.prompts.push_back(line);
    }
}

/// Splits `text` at its first semicolon.
fn split_field(text: &str) -> (&str, &str) {
    text.split_once(';').unwrap_or((text, ""))
}

fn sanitize_text(text: &str, max_bytes: usize) -> String {
    text[..text.floor_char_boundary(max_bytes)].replace(char::is_control, "")
}
