//! Keyboard and mouse event types.

use serde::{Deserialize, Serialize};

use crate::Point;

/// A key, without modifiers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names are self-explanatory")]
pub enum Key {
    /// A character key, identified by its unshifted character.
    Char(char),
    /// A function key, by its number: 1 is F1.
    Function(u8),
    Enter,
    Tab,
    Backspace,
    Escape,
    Up,
    Down,
    Left,
    Right,
    Home,
    End,
    PageUp,
    PageDown,
    Insert,
    Delete,
}

bitflags::bitflags! {
    /// Modifier keys. The bits equal xterm's modifier parameter minus 1.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
    pub struct Modifiers: u8 {
        /// The Shift modifier (bit 0).
        const SHIFT = 1;
        /// The Alt or Meta modifier (bit 1).
        const ALT = 1 << 1;
        /// The Control modifier (bit 2).
        const CTRL = 1 << 2;
        /// The Super modifier, also called Windows or Command (bit 3).
        const SUPER = 1 << 3;
    }
}

/// The kind of a key event.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names are self-explanatory")]
pub enum KeyAction {
    #[default]
    Press,
    Repeat,
    Release,
}

/// A press, repeat or release of one key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeyEvent {
    /// The key that was pressed or released, without modifiers.
    pub key: Key,
    /// The active modifiers.
    pub modifiers: Modifiers,
    /// Distinguishes a press, a repeat and a release.
    pub action: KeyAction,
    /// The character that the keyboard layout produces, with Shift and AltGr but without Control.
    /// If `None`, a US layout is assumed.
    pub typed_char: Option<char>,
    /// The character of the key in the same position of a US layout, if the viewer reports it.
    pub base_layout_key: Option<char>,
}

impl KeyEvent {
    /// Creates a press of `key` with `modifiers`.
    pub fn new_press(key: Key, modifiers: Modifiers) -> Self {
        Self { key, modifiers, action: KeyAction::Press, typed_char: None, base_layout_key: None }
    }
}

/// A mouse button, or a direction of the wheel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names are self-explanatory")]
pub enum MouseButton {
    Left,
    Middle,
    Right,
    WheelUp,
    WheelDown,
    WheelLeft,
    WheelRight,
}

/// The kind of a mouse event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum MouseAction {
    /// A button was pressed, or the wheel moved one step.
    Press(MouseButton),
    /// A button was released.
    Release(MouseButton),
    /// The pointer entered another cell, with the button that is held, if any.
    Move(Option<MouseButton>),
}

/// A mouse press, release or movement.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MouseEvent {
    /// The press, release or movement, with its button.
    pub action: MouseAction,
    /// The cell under the pointer.
    pub position: Point,
    /// The active modifiers.
    pub modifiers: Modifiers,
}
