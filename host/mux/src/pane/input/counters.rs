//! Counters of a pane's input. They detect a partially typed line without storing its text.

use witty_term::{Key, KeyAction, KeyEvent, Modifiers};

use super::event::InputEvent;

const CTRL_C: char = '\x03';
const CTRL_U: char = '\x15';
const ESCAPE: char = '\x1b';
const DELETE: char = '\x7f';

/// Counts a pane's input from all sources. The fields are documented in `wit/screen.wit`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs, reason = "documented in the WIT")]
pub struct InputCounters {
    pub pending_char_count: u32,
    pub enter_count: u32,
    pub interrupt_count: u32,
}

impl InputCounters {
    pub(crate) fn record_input(&mut self, input: &InputEvent) {
        match input {
            InputEvent::Key(event) => {
                if let Some(key) = to_legacy_char(&event.normalize_shortcut()) {
                    self.record_key(key);
                }
            }
            InputEvent::Paste(text) => {
                self.pending_char_count = self.pending_char_count.saturating_add(count_chars(text))
            }
            // Bytes that start with ESC are one key's escape sequence, not text.
            InputEvent::Bytes(bytes) if bytes.len() > 1 && bytes[0] == ESCAPE as u8 => {}
            InputEvent::Bytes(bytes) => {
                String::from_utf8_lossy(bytes).chars().for_each(|key| self.record_key(key))
            }
            InputEvent::Mouse(_) | InputEvent::Focus(_) | InputEvent::Pause(_) => {}
        }
    }

    fn record_key(&mut self, key: char) {
        match key {
            '\r' | '\n' => {
                self.pending_char_count = 0;
                self.enter_count = self.enter_count.wrapping_add(1);
            }
            CTRL_C => {
                self.pending_char_count = 0;
                self.interrupt_count = self.interrupt_count.wrapping_add(1);
            }
            ESCAPE => self.interrupt_count = self.interrupt_count.wrapping_add(1),
            CTRL_U => self.pending_char_count = 0,
            DELETE => self.pending_char_count = self.pending_char_count.saturating_sub(1),
            _ if key.is_control() => {}
            _ => self.pending_char_count = self.pending_char_count.saturating_add(1),
        }
    }
}

fn count_chars(text: &str) -> u32 {
    text.chars().count().try_into().unwrap_or(u32::MAX)
}

/// Returns the character that `event` sends in the legacy encoding, if it affects the counters.
fn to_legacy_char(event: &KeyEvent) -> Option<char> {
    let is_unmodified = event.modifiers.is_empty();
    match (event.key, event.modifiers - Modifiers::SHIFT) {
        _ if event.action == KeyAction::Release => None,
        (Key::Char('c'), Modifiers::CTRL) => Some(CTRL_C),
        (Key::Char('u'), Modifiers::CTRL) => Some(CTRL_U),
        (Key::Char(character), modifiers) => modifiers.is_empty().then_some(character),
        (Key::Enter, _) => is_unmodified.then_some('\r'),
        (Key::Escape, _) => is_unmodified.then_some(ESCAPE),
        (Key::Backspace, _) => Some(DELETE),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_pending_characters_enters_and_interrupts() {
        for (input, expected) in [
            ("é\tb", (2, 0, 0)),
            ("abc\x7f", (2, 0, 0)),
            ("abc\x15d", (1, 0, 0)),
            ("ls\rcd\nx", (1, 2, 0)),
            ("abc\x03", (0, 0, 1)),
            ("\x1b", (0, 0, 1)),
            ("\x1b[A", (0, 0, 0)),
        ] {
            let mut counters = InputCounters::default();
            counters.record_input(&InputEvent::Bytes(input.into()));
            let InputCounters { pending_char_count, enter_count, interrupt_count } = counters;
            assert_eq!((pending_char_count, enter_count, interrupt_count), expected, "{input:?}");
        }
    }
}
