//! A line editor with Emacs-style key bindings.

use unicode_segmentation::UnicodeSegmentation;

use crate::input::{Chord, Key, Modifiers};

/// The text of an input field, split at the cursor. The cursor moves by grapheme cluster.
#[derive(Clone, Debug, Default)]
pub struct LineEditor {
    /// The text before the cursor.
    pub before_cursor: String,
    /// The text after the cursor.
    pub after_cursor: String,
}

impl LineEditor {
    /// Creates an editor that holds `text`, with the cursor at the end.
    pub fn new(text: String) -> Self {
        Self { before_cursor: text, after_cursor: String::new() }
    }

    /// Returns the whole text.
    pub fn to_text(&self) -> String {
        format!("{}{}", self.before_cursor, self.after_cursor)
    }

    /// Inserts `text` at the cursor. Normalizes line endings to `\n`, and drops control characters
    /// other than newline and tab.
    pub fn paste(&mut self, text: &str) {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let is_allowed =
            |character: &char| !character.is_control() || matches!(character, '\n' | '\t');
        self.before_cursor.extend(text.chars().filter(is_allowed));
    }

    /// Applies a key press, and returns whether the key is bound. Enter inserts a newline, so
    /// handle it first if it should submit the text.
    pub fn handle_key(&mut self, Chord { key, modifiers }: Chord) -> bool {
        let Self { before_cursor: before, after_cursor: after } = self;
        let previous_start =
            before.grapheme_indices(true).next_back().map_or(0, |(start, _)| start);
        let next_end = after.graphemes(true).next().map_or(0, str::len);
        let is_ctrl = modifiers == Modifiers::CTRL;
        match (key, is_ctrl) {
            (Key::Character(character), _) if (modifiers - Modifiers::SHIFT).is_empty() => {
                before.push(character);
            }
            (Key::Enter, _) | (Key::Character('j'), true) => before.push('\n'),
            (Key::Backspace, _) | (Key::Character('h'), true) => before.truncate(previous_start),
            (Key::Delete, _) => after.replace_range(..next_end, ""),
            (Key::Left, _) => after.insert_str(0, &before.split_off(previous_start)),
            (Key::Right, _) => before.extend(after.drain(..next_end)),
            (Key::Home, _) | (Key::Character('a'), true) => {
                after.insert_str(0, &before.split_off(0));
            }
            (Key::End, _) | (Key::Character('e'), true) => before.extend(after.drain(..)),
            (Key::Character('u'), true) => before.clear(),
            (Key::Character('k'), true) => after.clear(),
            (Key::Character('w'), true) => {
                let is_word_character = |character: char| !character.is_whitespace();
                let word_start = before.trim_end().trim_end_matches(is_word_character).len();
                before.truncate(word_start);
            }
            _ => return false,
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::input::InputEvent;

    #[test]
    fn applies_keys_at_cursor() {
        for (text, keys, expected) in [
            ("ae\u{301}", "{Backspace}", "a|"),
            ("ae\u{301}", "{Left}", "a|e\u{301}"),
            ("abc", "{Home}{Right}{Delete}", "a|c"),
            ("abc", "{Left}{Ctrl-u}", "|c"),
            ("abc", "{Ctrl-a}{Right}{Ctrl-k}", "a|"),
            ("one two  ", "{Ctrl-w}", "one |"),
            ("a", "{Home}{Space}{End}{Ctrl-j}{Alt-x}", " a\n|"),
            ("", "{Backspace}{Delete}{Left}{Right}", "|"),
        ] {
            let mut editor = LineEditor::new(text.into());
            for event in crate::keys::parse(keys) {
                let InputEvent::Chord(chord) = event else { panic!("invalid key in {keys}") };
                editor.handle_key(chord);
            }
            let actual = format!("{}|{}", editor.before_cursor, editor.after_cursor);
            assert_eq!(actual, expected, "{keys} on {text:?}");
        }
    }

    #[test]
    fn normalizes_pasted_text() {
        let mut editor = LineEditor::default();
        editor.paste("a\r\nb\rc\t\x1b[d");
        assert_eq!(editor.to_text(), "a\nb\nc\t[d");
    }
}
