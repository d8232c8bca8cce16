//! The key names of every notation.

use crate::input::{Key, Modifiers};

/// A syntax for key names.
#[derive(Clone, Copy, PartialEq)]
pub enum Notation {
    /// `{Ctrl-Backspace}`, as in `witty send-keys`.
    Witty,
    /// `C-BSpace`, as in `tmux send-keys`.
    Tmux,
}

/// Each key's lowercase names: those of both notations, of witty's only, and of tmux's only.
const KEY_NAMES: [(Key, [&[&str]; 3]); 15] = [
    (Key::Enter, [&["enter"], &["return", "cr"], &[]]),
    (Key::Tab, [&["tab"], &[], &[]]),
    (Key::Character(' '), [&["space"], &[], &[]]),
    (Key::Backspace, [&[], &["backspace", "bs"], &["bspace"]]),
    (Key::Escape, [&["escape"], &["esc"], &[]]),
    (Key::Up, [&["up"], &[], &[]]),
    (Key::Down, [&["down"], &[], &[]]),
    (Key::Left, [&["left"], &[], &[]]),
    (Key::Right, [&["right"], &[], &[]]),
    (Key::Home, [&["home"], &[], &[]]),
    (Key::End, [&["end"], &[], &[]]),
    (Key::PageUp, [&["pgup", "pageup"], &[], &["ppage"]]),
    (Key::PageDown, [&["pgdn", "pagedown"], &[], &["npage"]]),
    (Key::Insert, [&["insert"], &["ins"], &["ic"]]),
    (Key::Delete, [&["delete"], &["del"], &["dc"]]),
];

impl Notation {
    fn get_modifier_prefixes(self) -> [(&'static str, Modifiers); 4] {
        match self {
            Self::Witty => [
                ("ctrl-", Modifiers::CTRL),
                ("shift-", Modifiers::SHIFT),
                ("alt-", Modifiers::ALT),
                ("super-", Modifiers::SUPER),
            ],
            Self::Tmux => [
                ("c-", Modifiers::CTRL),
                ("^", Modifiers::CTRL),
                ("m-", Modifiers::ALT),
                ("s-", Modifiers::SHIFT),
            ],
        }
    }

    /// Returns the lowercase `name` without its modifier prefixes, and those modifiers.
    pub fn strip_modifiers(self, mut name: &str) -> (&str, Modifiers) {
        let prefixes = self.get_modifier_prefixes();
        let mut modifiers = Modifiers::empty();
        while let Some((prefix, modifier)) =
            prefixes.iter().find(|(prefix, _)| name.starts_with(prefix))
        {
            name = &name[prefix.len()..];
            modifiers |= *modifier;
        }
        (name, modifiers)
    }

    /// Parses a lowercase key `name`. A single character is a key only if it has `modifiers`.
    pub fn parse_key(self, name: &str, modifiers: Modifiers) -> Option<Key> {
        for (key, [common_names, witty_names, tmux_names]) in KEY_NAMES {
            let aliases = if self == Self::Witty { witty_names } else { tmux_names };
            if common_names.contains(&name) || aliases.contains(&name) {
                return Some(key);
            }
        }
        match name.parse() {
            Ok(character) if !modifiers.is_empty() => Some(Key::Character(character)),
            _ => (1..=12).find(|number| name == format!("f{number}")).map(Key::Function),
        }
    }
}
