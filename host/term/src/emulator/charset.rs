//! Character sets that map ASCII bytes to other characters, such as line-drawing glyphs.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
enum Charset {
    #[default]
    Ascii,
    British,
    Graphics,
}

/// DEC Special Graphics, from `_` to `~`.
const DEC_SPECIAL_GRAPHICS: [char; 32] = [
    ' ', '◆', '▒', '␉', '␌', '␍', '␊', '°', '±', '␤', '␋', '┘', '┐', '┌', '└', '┼', //
    '⎺', '⎻', '─', '⎼', '⎽', '├', '┤', '┴', '┬', '│', '≤', '≥', 'π', '≠', '£', '·',
];

/// The character sets designated as G0 to G3, and the shift state that selects one.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Charsets {
    slots: [Charset; 4],
    active: u8,
    /// The slot for the next character only.
    single_shift: Option<u8>,
}

impl Charsets {
    pub fn designate_charset(&mut self, slot: u8, final_byte: u8) {
        self.slots[usize::from(slot)] = match final_byte {
            b'0' => Charset::Graphics,
            b'A' => Charset::British,
            _ => Charset::Ascii,
        };
    }

    pub fn set_locking_shift(&mut self, slot: u8) {
        self.active = slot;
    }

    pub fn set_single_shift(&mut self, slot: u8) {
        self.single_shift = Some(slot);
    }

    pub fn end_single_shift(&mut self) {
        self.single_shift = None;
    }

    /// Returns whether [`Self::translate_byte`] would return the next byte unchanged.
    pub fn is_ascii(&self) -> bool {
        self.single_shift.is_none() && self.slots[usize::from(self.active)] == Charset::Ascii
    }

    pub fn translate_byte(&mut self, byte: u8) -> char {
        let slot = self.single_shift.take().unwrap_or(self.active);
        match (self.slots[usize::from(slot)], byte) {
            (Charset::Graphics, b'_'..=b'~') => DEC_SPECIAL_GRAPHICS[usize::from(byte - b'_')],
            (Charset::British, b'#') => '£',
            _ => byte.into(),
        }
    }
}
