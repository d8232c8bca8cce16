//! The kitty keyboard protocol: <https://sw.kovidgoyal.net/kitty/keyboard-protocol/>.

use std::io::Write;

use serde::{Deserialize, Serialize};

use super::keys::KeyEncoding;
use super::{Key, KeyAction, KeyEvent, Modifiers};

bitflags::bitflags! {
    #[derive(Clone, Copy, Default, Serialize, Deserialize)]
    pub(crate) struct KittyFlags: u8 {
        const DISAMBIGUATE = 1;
        const EVENT_TYPES = 1 << 1;
        const ALTERNATE_KEYS = 1 << 2;
        const ALL_KEYS = 1 << 3;
        const TEXT = 1 << 4;
    }
}

/// The active flags, then the earlier entries, newest first. A push onto a full stack drops the
/// oldest entry.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct KittyStack([KittyFlags; 16]);

impl KittyStack {
    pub fn get_flags(&self) -> KittyFlags {
        self.0[0]
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(KittyFlags::is_empty)
    }

    pub fn push(&mut self, bits: u16) {
        self.0.rotate_right(1);
        self.update_flags(bits, 1);
    }

    pub fn pop(&mut self, count: usize) {
        let count = count.min(self.0.len());
        self.0[..count].fill(KittyFlags::empty());
        self.0.rotate_left(count);
    }

    pub fn update_flags(&mut self, bits: u16, update_mode: usize) {
        let flags = KittyFlags::from_bits_truncate(bits as u8);
        match update_mode {
            1 => self.0[0] = flags,
            2 => self.0[0].insert(flags),
            3 => self.0[0].remove(flags),
            _ => {}
        }
    }
}

/// Appends the kitty encoding of `event`. Returns false if `flags` select the legacy encoding.
pub(super) fn encode_key(event: KeyEvent, flags: KittyFlags, output: &mut Vec<u8>) -> bool {
    let action = match event.action {
        KeyAction::Repeat if flags.contains(KittyFlags::EVENT_TYPES) => ":2",
        KeyAction::Release if flags.contains(KittyFlags::EVENT_TYPES) => ":3",
        KeyAction::Release => return false,
        _ => "",
    };
    let text = event.get_text().filter(|_| {
        Modifiers::SHIFT.contains(event.modifiers) && event.action != KeyAction::Release
    });
    // These keys keep their legacy encoding, so that `reset` can be typed after a program crashes.
    let is_plain_text = text.is_some()
        || event.modifiers.is_empty()
            && matches!(event.key, Key::Enter | Key::Tab | Key::Backspace);
    let uses_kitty_encoding = flags.contains(KittyFlags::ALL_KEYS)
        || !is_plain_text && flags.intersects(KittyFlags::DISAMBIGUATE | KittyFlags::EVENT_TYPES);
    let Some(encoding) = KeyEncoding::from_key(event.key).filter(|_| uses_kitty_encoding) else {
        return false;
    };

    let (mut key, final_char) = match encoding {
        // `CSI R` is ambiguous with a cursor position report.
        KeyEncoding::Letter('R') => ("13".into(), '~'),
        KeyEncoding::Letter(letter) => ("1".into(), letter),
        KeyEncoding::Tilde(number) => (number.to_string(), '~'),
        KeyEncoding::Code(code) => (code.to_string(), 'u'),
    };
    if flags.contains(KittyFlags::ALTERNATE_KEYS)
        && let KeyEncoding::Code(code) = encoding
    {
        let to_alternate =
            |key: Option<char>| key.map(u32::from).filter(|&alternate_code| alternate_code != code);
        let shifted_key = event.get_text().filter(|_| event.modifiers.contains(Modifiers::SHIFT));
        match (to_alternate(shifted_key), to_alternate(event.base_layout_key)) {
            (Some(shifted_key), Some(base_key)) => key = format!("{key}:{shifted_key}:{base_key}"),
            (Some(shifted_key), None) => key = format!("{key}:{shifted_key}"),
            (None, Some(base_key)) => key = format!("{key}::{base_key}"),
            (None, None) => {}
        }
    }
    let modifiers = event.get_modifier_parameter();
    _ = match text.filter(|text| flags.contains(KittyFlags::TEXT) && !text.is_control()) {
        Some(text) => {
            write!(output, "\x1b[{key};{modifiers}{action};{}{final_char}", u32::from(text))
        }
        None if modifiers > 1 || !action.is_empty() => {
            write!(output, "\x1b[{key};{modifiers}{action}{final_char}")
        }
        None if final_char.is_ascii_uppercase() => write!(output, "\x1b[{final_char}"),
        None => write!(output, "\x1b[{key}{final_char}"),
    };
    true
}
