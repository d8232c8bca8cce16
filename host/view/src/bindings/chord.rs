//! Key chords in the configuration's syntax, such as `ctrl+shift+t` or `prefix %`.

use std::fmt;

use serde::Deserialize;
use witty_term::{Key, KeyEvent, Modifiers};

const MODIFIER_NAMES: [(&str, Modifiers); 4] = [
    ("Ctrl", Modifiers::CTRL),
    ("Alt", Modifiers::ALT),
    ("Shift", Modifiers::SHIFT),
    ("Super", Modifiers::SUPER),
];

const KEY_NAMES: [(&str, Key); 15] = [
    ("Space", Key::Char(' ')),
    ("Enter", Key::Enter),
    ("Tab", Key::Tab),
    ("Backspace", Key::Backspace),
    ("Escape", Key::Escape),
    ("Up", Key::Up),
    ("Down", Key::Down),
    ("Left", Key::Left),
    ("Right", Key::Right),
    ("Home", Key::Home),
    ("End", Key::End),
    ("PageUp", Key::PageUp),
    ("PageDown", Key::PageDown),
    ("Insert", Key::Insert),
    ("Delete", Key::Delete),
];

/// Alternative names, as in the SDK's key notation. They are parsed but never displayed.
const KEY_ALIASES: [(&str, Key); 8] = [
    ("return", Key::Enter),
    ("cr", Key::Enter),
    ("bs", Key::Backspace),
    ("esc", Key::Escape),
    ("pgup", Key::PageUp),
    ("pgdn", Key::PageDown),
    ("ins", Key::Insert),
    ("del", Key::Delete),
];

const MAX_FUNCTION_KEY: u8 = 35;

/// A key with its modifiers, and whether it follows the prefix key.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq, Hash)]
#[serde(try_from = "String")]
pub struct Chord {
    pub is_prefixed: bool,
    pub modifiers: Modifiers,
    pub key: Key,
}

impl Chord {
    /// Returns the chords that match `event` by priority: in its own layout, then in the US one.
    pub fn list_candidates(event: KeyEvent, is_prefixed: bool) -> impl Iterator<Item = Self> {
        let latin_event = event.to_latin();
        let latin_event = (latin_event != event)
            .then(|| KeyEvent { typed_char: latin_event.get_text(), ..latin_event });
        // AZERTY and Czech layouts need Shift for digits.
        let digit = event.base_layout_key.filter(char::is_ascii_digit);
        let digit_candidate = digit.map(|digit| (event.modifiers, Key::Char(digit)));
        let candidates = [event]
            .into_iter()
            .chain(latin_event)
            .flat_map(list_key_candidates)
            .chain(digit_candidate);
        candidates.map(move |(modifiers, key)| Self { is_prefixed, modifiers, key })
    }
}

/// Returns `event` as its key, then as the symbol that Shift or AltGr produces from that key.
fn list_key_candidates(event: KeyEvent) -> impl Iterator<Item = (Modifiers, Key)> {
    let KeyEvent { key, modifiers, typed_char, .. } = event;
    let symbol =
        typed_char.filter(|&character| Key::Char(character) != key && !character.is_alphabetic());
    let symbol_candidate = symbol.map(|symbol| (modifiers - Modifiers::SHIFT, Key::Char(symbol)));
    [(modifiers, key)].into_iter().chain(symbol_candidate)
}

impl TryFrom<String> for Chord {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let lowercase_text = text.trim().to_lowercase();
        let after_prefix = lowercase_text.strip_prefix("prefix ");
        let is_prefixed = after_prefix.is_some();
        let mut key_name = after_prefix.map_or(&*lowercase_text, str::trim);
        let mut modifiers = Modifiers::empty();
        while let Some((modifier_name, remaining_text)) = key_name.split_once(['+', '-'])
            && let Some(modifier) = find_by_name(&MODIFIER_NAMES, modifier_name)
        {
            modifiers |= modifier;
            key_name = remaining_text;
        }
        // `prefix N` means `prefix shift+n`.
        let is_uppercase_letter =
            key_name.len() == 1 && text.trim_end().ends_with(char::is_uppercase);
        if is_prefixed && modifiers.is_empty() && is_uppercase_letter {
            modifiers = Modifiers::SHIFT;
        }

        let Some(key) = parse_key_name(key_name) else {
            return Err(format!(
                "invalid key {text:?}: expected a chord such as \"ctrl+shift+t\", \"alt+pageup\", \
                 \"f5\" or \"prefix %\""
            ));
        };
        let types_text = matches!(key, Key::Char(_)) && (modifiers - Modifiers::SHIFT).is_empty();
        if types_text && !is_prefixed {
            return Err(format!(
                "cannot bind {text:?}: this would prevent the character from being typed; \
                 add ctrl, alt or `prefix `"
            ));
        }
        Ok(Self { is_prefixed, modifiers, key })
    }
}

/// Formats the modifiers and the key, without the prefix.
impl fmt::Display for Chord {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (name, modifier) in MODIFIER_NAMES {
            if self.modifiers.contains(modifier) {
                write!(f, "{name}+")?;
            }
        }
        if let Some((name, _)) = KEY_NAMES.iter().find(|(_, key)| *key == self.key) {
            return f.write_str(name);
        }
        match self.key {
            Key::Char(letter) if self.modifiers.is_empty() => write!(f, "{letter}"),
            Key::Char(letter) => write!(f, "{}", letter.to_uppercase()),
            Key::Function(number) => write!(f, "F{number}"),
            key => write!(f, "{key:?}"),
        }
    }
}

/// Parses a lowercase key name, a single character, or a function key such as `f5`.
fn parse_key_name(name: &str) -> Option<Key> {
    if let Some(key) = find_by_name(&KEY_NAMES, name).or_else(|| find_by_name(&KEY_ALIASES, name)) {
        return Some(key);
    }
    if let Ok(character) = name.parse() {
        return Some(Key::Char(character));
    }
    let number = name.strip_prefix('f')?.parse().ok()?;
    (1..=MAX_FUNCTION_KEY).contains(&number).then_some(Key::Function(number))
}

fn find_by_name<T: Copy>(table: &[(&str, T)], requested_name: &str) -> Option<T> {
    table
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(requested_name))
        .map(|(_, value)| *value)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_chord(text: &str) -> Result<Chord, String> {
        text.to_owned().try_into()
    }

    #[test]
    fn parses_and_formats_chords() {
        for (text, is_prefixed, expected) in [
            (" Shift-CTRL+t ", false, "Ctrl+Shift+T"),
            ("ctrl++", false, "Ctrl++"),
            ("ctrl+-", false, "Ctrl+-"),
            ("alt+space", false, "Alt+Space"),
            ("f35", false, "F35"),
            ("prefix f", true, "f"),
            ("prefix N", true, "Shift+N"),
        ] {
            let chord = parse_chord(text).unwrap();
            assert_eq!((chord.is_prefixed, &*chord.to_string()), (is_prefixed, expected), "{text}");
        }
    }

    #[test]
    fn accepts_sdk_key_aliases() {
        for (alias, name) in [
            ("return", "enter"),
            ("cr", "enter"),
            ("bs", "backspace"),
            ("Esc", "escape"),
            ("pgup", "pageup"),
            ("pgdn", "pagedown"),
            ("ins", "insert"),
            ("del", "delete"),
        ] {
            assert_eq!(parse_chord(alias).unwrap(), parse_chord(name).unwrap());
        }
    }

    #[test]
    fn rejects_unknown_keys_and_text_keys() {
        for (text, expected) in [
            ("ctrl+banana", "invalid key"),
            ("ctrl+", "invalid key"),
            ("f0", "invalid key"),
            ("f36", "invalid key"),
            ("a", "cannot bind"),
            ("shift+space", "cannot bind"),
        ] {
            assert!(parse_chord(text).unwrap_err().starts_with(expected), "{text}");
        }
    }

    #[test]
    fn matches_events_by_symbol_and_base_layout() {
        let shift = Modifiers::SHIFT;
        for (key, modifiers, typed_char, base_layout_key, expected) in [
            ('5', shift, '%', None, "prefix %"),
            ('с', Modifiers::empty(), 'с', None, "prefix c"),
            ('&', Modifiers::empty(), '&', Some('1'), "prefix 1"),
        ] {
            let event = KeyEvent::new_press(Key::Char(key), modifiers);
            let event = KeyEvent { typed_char: Some(typed_char), base_layout_key, ..event };
            let candidates = Vec::from_iter(Chord::list_candidates(event, true));
            assert_eq!(candidates[0], Chord { is_prefixed: true, modifiers, key: event.key });
            assert!(candidates.contains(&parse_chord(expected).unwrap()), "{candidates:?}");
        }
    }
}
