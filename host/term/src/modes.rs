//! Terminal modes and their numbers.

use serde::{Deserialize, Serialize};

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
    pub(crate) struct Modes: u32 {
        const INSERT = 1;
        const NEWLINE = 1 << 1;
        const APPLICATION_CURSOR = 1 << 2;
        const WIDE_COLUMNS = 1 << 3;
        const REVERSE_VIDEO = 1 << 4;
        const ORIGIN = 1 << 5;
        const AUTOWRAP = 1 << 6;
        const CURSOR_BLINK = 1 << 7;
        const CURSOR_VISIBLE = 1 << 8;
        const ALLOW_COLUMN_SWITCH = 1 << 9;
        const TAB_WRAPS = 1 << 10;
        /// Backspace moves to the previous row if that row is wrapped.
        const REVERSE_WRAP = 1 << 11;
        /// Backspace moves to the previous row whether or not it is wrapped.
        const REVERSE_WRAP_ANYWHERE = 1 << 12;
        const APPLICATION_KEYPAD = 1 << 13;
        const BACKSPACE_SENDS_BS = 1 << 14;
        const SIDE_MARGINS = 1 << 15;
        const KEEP_ON_COLUMN_SWITCH = 1 << 16;
        const MOUSE_PRESSES = 1 << 17;
        const MOUSE_CLICKS = 1 << 18;
        const MOUSE_DRAGS = 1 << 19;
        const MOUSE_MOTION = 1 << 20;
        const MOUSE_UTF8 = 1 << 21;
        const MOUSE_SGR = 1 << 22;
        const MOUSE_URXVT = 1 << 23;
        const FOCUS_EVENTS = 1 << 24;
        const ALTERNATE_SCROLL = 1 << 25;
        const BRACKETED_PASTE = 1 << 26;
        const SYNCHRONIZED = 1 << 27;
        const THEME_EVENTS = 1 << 28;
    }
}

impl Modes {
    pub const INITIAL: Self =
        Self::AUTOWRAP.union(Self::CURSOR_VISIBLE).union(Self::ALTERNATE_SCROLL);
    /// The mouse tracking modes, which are mutually exclusive.
    pub const MOUSE_TRACKING: Self = Self::MOUSE_PRESSES
        .union(Self::MOUSE_CLICKS)
        .union(Self::MOUSE_DRAGS)
        .union(Self::MOUSE_MOTION);
    /// The mouse encodings, which are mutually exclusive.
    pub const MOUSE_ENCODING: Self =
        Self::MOUSE_UTF8.union(Self::MOUSE_SGR).union(Self::MOUSE_URXVT);

    /// Returns the mode that `CSI number h` sets.
    pub fn from_ansi_number(number: u16) -> Option<Self> {
        match number {
            4 => Some(Self::INSERT),
            20 => Some(Self::NEWLINE),
            _ => None,
        }
    }

    /// Returns the mode that `CSI ? number h` sets.
    pub fn from_private_number(number: u16) -> Option<Self> {
        Some(match number {
            1 => Self::APPLICATION_CURSOR,
            3 => Self::WIDE_COLUMNS,
            5 => Self::REVERSE_VIDEO,
            6 => Self::ORIGIN,
            7 => Self::AUTOWRAP,
            9 => Self::MOUSE_PRESSES,
            12 => Self::CURSOR_BLINK,
            25 => Self::CURSOR_VISIBLE,
            40 => Self::ALLOW_COLUMN_SWITCH,
            41 => Self::TAB_WRAPS,
            45 => Self::REVERSE_WRAP,
            66 => Self::APPLICATION_KEYPAD,
            67 => Self::BACKSPACE_SENDS_BS,
            69 => Self::SIDE_MARGINS,
            95 => Self::KEEP_ON_COLUMN_SWITCH,
            1000 => Self::MOUSE_CLICKS,
            1002 => Self::MOUSE_DRAGS,
            1003 => Self::MOUSE_MOTION,
            1004 => Self::FOCUS_EVENTS,
            1005 => Self::MOUSE_UTF8,
            1006 => Self::MOUSE_SGR,
            1007 => Self::ALTERNATE_SCROLL,
            1015 => Self::MOUSE_URXVT,
            1045 => Self::REVERSE_WRAP_ANYWHERE,
            2004 => Self::BRACKETED_PASTE,
            2026 => Self::SYNCHRONIZED,
            2031 => Self::THEME_EVENTS,
            _ => return None,
        })
    }
}
