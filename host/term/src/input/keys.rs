//! xterm's key encoding.

use std::io::Write;

use super::{Key, KeyAction, KeyEvent, Modifiers};
use crate::modes::Modes;

/// The form of a key's escape sequence.
#[derive(Clone, Copy)]
pub(super) enum KeyEncoding {
    /// `CSI 1 ; modifiers letter`
    Letter(char),
    /// `CSI number ; modifiers ~`
    Tilde(u8),
    /// `CSI code ; modifiers u`
    Code(u32),
}

impl KeyEncoding {
    pub fn from_key(key: Key) -> Option<Self> {
        Some(match key {
            Key::Char(character) => Self::Code(character.to_lowercase().next()?.into()),
            Key::Enter => Self::Code(13),
            Key::Tab => Self::Code(9),
            Key::Backspace => Self::Code(127),
            Key::Escape => Self::Code(27),
            Key::Up => Self::Letter('A'),
            Key::Down => Self::Letter('B'),
            Key::Right => Self::Letter('C'),
            Key::Left => Self::Letter('D'),
            Key::End => Self::Letter('F'),
            Key::Home => Self::Letter('H'),
            Key::Insert => Self::Tilde(2),
            Key::Delete => Self::Tilde(3),
            Key::PageUp => Self::Tilde(5),
            Key::PageDown => Self::Tilde(6),
            Key::Function(number @ 1..=4) => Self::Letter((b'P' + number - 1).into()),
            Key::Function(number @ 5..=12) => {
                Self::Tilde([15, 17, 18, 19, 20, 21, 23, 24][usize::from(number - 5)])
            }
            Key::Function(number @ 13..=35) => Self::Code(57376 + u32::from(number - 13)),
            Key::Function(_) => return None,
        })
    }
}

impl KeyEvent {
    /// Returns the character that the key types, ignoring Control.
    pub fn get_text(&self) -> Option<char> {
        let Key::Char(base_char) = self.key else { return None };
        let has_shift = self.modifiers.contains(Modifiers::SHIFT);
        Some(
            self.typed_char
                .unwrap_or_else(|| if has_shift { apply_us_shift(base_char) } else { base_char }),
        )
    }

    /// Returns the modifiers as an escape sequence parameter.
    pub(super) fn get_modifier_parameter(&self) -> u16 {
        1 + u16::from(self.modifiers.bits())
    }
}

pub(super) fn encode_key(
    mut event: KeyEvent,
    modes: Modes,
    modify_other_keys: u16,
    output: &mut Vec<u8>,
) {
    if event.action == KeyAction::Release {
        return;
    }
    // In terminfo, F13 to F24 are F1 to F12 with Shift.
    if let Key::Function(number @ 13..=24) = event.key {
        event.key = Key::Function(number - 12);
        event.modifiers |= Modifiers::SHIFT;
    }
    // A non-ASCII typed character is ignored with Ctrl, so that Ctrl+D works in every layout.
    if event.modifiers.contains(Modifiers::CTRL) {
        event.typed_char = event.typed_char.filter(char::is_ascii);
    }
    let Some(encoding) = KeyEncoding::from_key(event.key) else { return };
    let uses_ss3 =
        matches!(event.key, Key::Function(_)) || modes.contains(Modes::APPLICATION_CURSOR);
    _ = match (encoding, event.get_modifier_parameter()) {
        (KeyEncoding::Letter(letter), 1) if uses_ss3 => write!(output, "\x1bO{letter}"),
        (KeyEncoding::Letter(letter), 1) => write!(output, "\x1b[{letter}"),
        (KeyEncoding::Letter(letter), modifiers) => write!(output, "\x1b[1;{modifiers}{letter}"),
        (KeyEncoding::Tilde(number), 1) => write!(output, "\x1b[{number}~"),
        (KeyEncoding::Tilde(number), modifiers) => write!(output, "\x1b[{number};{modifiers}~"),
        (KeyEncoding::Code(code), modifiers) => {
            match encode_legacy_key(event, modes)
                .filter(|_| !uses_modify_other_keys(event, modify_other_keys))
            {
                Some(text) => output.write_all(text.as_bytes()),
                None if modify_other_keys == 0 => write!(output, "\x1b[{code};{modifiers}u"),
                None => {
                    write!(
                        output,
                        "\x1b[27;{modifiers};{}~",
                        event.get_text().map_or(code, u32::from)
                    )
                }
            }
        }
    };
}

/// Returns whether modifyOtherKeys at `level` replaces the legacy encoding of `event`.
fn uses_modify_other_keys(event: KeyEvent, level: u16) -> bool {
    match (event.key, level) {
        (_, 0) => false,
        (Key::Char(_) | Key::Tab, _) if event.modifiers == Modifiers::SHIFT => false,
        (Key::Enter | Key::Tab, 1) => {
            event.modifiers.intersects(Modifiers::SHIFT | Modifiers::CTRL)
        }
        (_, 1) => false,
        _ => !event.modifiers.is_empty(),
    }
}

/// Returns the legacy encoding of `event`, if one exists for its modifiers.
fn encode_legacy_key(event: KeyEvent, modes: Modes) -> Option<String> {
    let has_modifier = |modifier| event.modifiers.contains(modifier);
    let has_shift = has_modifier(Modifiers::SHIFT);
    let has_ctrl = has_modifier(Modifiers::CTRL);
    let mut buffer = [0; 4];
    let text = match event.key {
        _ if has_modifier(Modifiers::SUPER) => return None,
        // Line editors insert a newline on Alt+Enter, whereas many treat LF as Enter.
        Key::Enter if has_shift => return Some("\x1b\r".into()),
        Key::Enter if modes.contains(Modes::NEWLINE) => "\r\n",
        Key::Enter => "\r",
        Key::Tab if has_shift => "\x1b[Z",
        Key::Tab => "\t",
        Key::Backspace if has_ctrl != modes.contains(Modes::BACKSPACE_SENDS_BS) => "\x08",
        Key::Backspace => "\x7f",
        Key::Escape => "\x1b",
        Key::Char(base_char) if has_ctrl && has_shift && base_char.is_alphabetic() => return None,
        Key::Char(_) if has_ctrl => to_control_char(event.get_text()?)?.encode_utf8(&mut buffer),
        _ => event.get_text()?.encode_utf8(&mut buffer),
    };
    Some(if has_modifier(Modifiers::ALT) { format!("\x1b{text}") } else { text.into() })
}

/// Returns the control character that Ctrl and `character` produce.
fn to_control_char(character: char) -> Option<char> {
    Some(match character {
        '@'..='~' => (character as u8 & 0x1f).into(),
        ' ' | '2' => '\0',
        '3'..='7' => (character as u8 - b'3' + 0x1b).into(),
        '/' | '-' => '\x1f',
        '8' | '?' => '\x7f',
        _ => return None,
    })
}

/// Returns the character that Shift and `base_char` produce in a US layout.
fn apply_us_shift(base_char: char) -> char {
    let mut pairs = "`1234567890-=[]\\;',./".chars().zip("~!@#$%^&*()_+{}|:\"<>?".chars());
    match pairs.find(|&(unshifted_char, _)| unshifted_char == base_char) {
        Some((_, shifted_char)) => shifted_char,
        None => base_char.to_uppercase().next().unwrap_or(base_char),
    }
}
