//! Encodes keys, pastes, mouse events and focus changes as the bytes that a program reads.

mod events;
mod keys;
mod kitty;
mod layout;
mod mouse;

pub use events::{Key, KeyAction, KeyEvent, Modifiers, MouseAction, MouseButton, MouseEvent};
pub(crate) use kitty::KittyStack;

use crate::Terminal;
use crate::modes::Modes;

impl Terminal {
    /// Appends the encoding of `event` in the current modes to `output`. The encoding may be empty.
    pub fn encode_key(&self, event: KeyEvent, output: &mut Vec<u8>) {
        let emulator = &self.emulator;
        let event = event.normalize_shortcut();
        if !kitty::encode_key(event, emulator.screen.kitty_stack.get_flags(), output) {
            keys::encode_key(event, emulator.modes, emulator.modify_other_keys, output);
        }
    }

    /// Appends a paste of `text` to `output`. Line ends become LF in bracketed paste mode, else CR.
    ///
    /// Control characters other than tabs are dropped, so `text` cannot end the bracketed paste or
    /// inject key sequences.
    pub fn encode_paste(&self, text: &str, output: &mut Vec<u8>) {
        let (start_marker, newline, end_marker) = if self.is_bracketed_paste_enabled() {
            ("\x1b[200~", "\n", "\x1b[201~")
        } else {
            ("", "\r", "")
        };
        let mut text = text.replace("\r\n", "\n").replace(['\r', '\n'], newline);
        text.retain(|character| !character.is_control() || "\r\n\t".contains(character));
        for part in [start_marker, &text, end_marker] {
            output.extend_from_slice(part.as_bytes());
        }
    }

    /// Appends the encoding of `event` to `output`. On the alternate screen without mouse tracking,
    /// each wheel step is encoded as an arrow key.
    pub fn encode_mouse(&self, event: MouseEvent, output: &mut Vec<u8>) {
        let modes = self.emulator.modes;
        if self.is_mouse_tracking_enabled() {
            mouse::encode_mouse(event, modes, output);
        } else if self.is_alternate() && modes.contains(Modes::ALTERNATE_SCROLL) {
            let key = match event.action {
                MouseAction::Press(MouseButton::WheelUp) => Key::Up,
                MouseAction::Press(MouseButton::WheelDown) => Key::Down,
                _ => return,
            };
            self.encode_key(KeyEvent::new_press(key, Modifiers::empty()), output);
        }
    }

    /// Appends a focus-in or focus-out report to `output`, if the program has enabled mode 1004.
    pub fn encode_focus(&self, is_focused: bool, output: &mut Vec<u8>) {
        if self.emulator.modes.contains(Modes::FOCUS_EVENTS) {
            output.extend_from_slice(if is_focused { b"\x1b[I" } else { b"\x1b[O" });
        }
    }
}
