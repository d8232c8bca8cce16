//! tmux key notation.
//!
//! ```
//! use witty_sdk::keys;
//!
//! let events = keys::tmux::parse_words(&["ls".into(), "C-m".into()]);
//! assert_eq!(events, keys::parse("ls{Ctrl-m}"));
//! ```

use super::names::Notation;
use crate::input::{Chord, InputEvent, Key, Modifiers};
use crate::text::decode_os_string;

/// Parses each of `words` as a key name or, failing that, as literal text.
pub fn parse_words(words: &[String]) -> Vec<InputEvent> {
    let mut events = Vec::new();
    for word in words {
        let event = match parse_chord(word) {
            Some(chord) => InputEvent::Chord(chord),
            None => InputEvent::Bytes(decode_os_string(word)),
        };
        InputEvent::push_with_delay(&mut events, event);
    }
    events
}

fn parse_chord(word: &str) -> Option<Chord> {
    let lowercase_word = word.to_ascii_lowercase();
    let (name, modifiers) = Notation::Tmux.strip_modifiers(&lowercase_word);
    if name == "btab" {
        return Some(Chord { key: Key::Tab, modifiers: modifiers | Modifiers::SHIFT });
    }
    let key = if modifiers == Modifiers::ALT && name.len() == 1 {
        // Case is significant with Alt: `M-A` differs from `M-a`.
        Key::Character(word.chars().last()?)
    } else {
        Notation::Tmux.parse_key(name, modifiers)?
    };
    Some(Chord { key, modifiers })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::keys;

    #[test]
    fn parses_tmux_key_names() {
        for (word, expected) in [
            ("BSpace", "{bs}"),
            ("C-M-PPage", "{Ctrl-Alt-PgUp}"),
            ("^C", "{Ctrl-c}"),
            ("BTab", "{Shift-Tab}"),
            ("F12", "{F12}"),
            ("Esc", "Esc"),
            ("a", "a"),
        ] {
            assert_eq!(parse_words(&[word.into()]), keys::parse(expected), "{word}");
        }
    }

    #[test]
    fn preserves_letter_case_with_alt() {
        assert_eq!(parse_chord("M-A").unwrap().key, Key::Character('A'));
    }
}
