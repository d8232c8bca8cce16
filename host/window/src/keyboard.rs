//! Converts winit's key events to witty's.

use std::collections::HashMap;

use winit::event::ElementState;
use winit::keyboard::{Key as Logical, KeyCode, ModifiersState, NamedKey, PhysicalKey};
use winit::platform::modifier_supplement::KeyEventExtModifierSupplement;
use witty_protocol::FromViewer;
use witty_term::{Key, KeyAction, KeyEvent, Modifiers};

/// The relevant fields of winit's key event, which tests cannot construct.
pub struct RawKeyEvent<'a> {
    physical_key: PhysicalKey,
    logical_key: Logical,
    unmodified_key: Logical,
    /// The text that the key produces, ignoring Control.
    text: Option<&'a str>,
    /// The text that the key produces, with Control applied.
    control_text: Option<&'a str>,
    action: KeyAction,
}

impl<'a> From<&'a winit::event::KeyEvent> for RawKeyEvent<'a> {
    fn from(event: &'a winit::event::KeyEvent) -> Self {
        Self {
            physical_key: event.physical_key,
            logical_key: event.logical_key.clone(),
            unmodified_key: event.key_without_modifiers(),
            text: event.text.as_deref(),
            control_text: event.text_with_all_modifiers(),
            action: match event.state {
                ElementState::Released => KeyAction::Release,
                ElementState::Pressed if event.repeat => KeyAction::Repeat,
                ElementState::Pressed => KeyAction::Press,
            },
        }
    }
}

#[derive(Default)]
pub struct Keyboard {
    /// The presses that were sent. A release is sent only for these, and reports the same key.
    pressed_keys: HashMap<PhysicalKey, KeyEvent>,
    /// True after a dead key or Compose has started a character.
    is_composing: bool,
}

impl Keyboard {
    pub fn translate_event(
        &mut self,
        raw_event: &RawKeyEvent,
        modifiers: Modifiers,
    ) -> Option<FromViewer> {
        let action = raw_event.action;
        if action == KeyAction::Release {
            let press_event = self.pressed_keys.remove(&raw_event.physical_key)?;
            return Some(FromViewer::Key(KeyEvent { action, modifiers, ..press_event }));
        }
        let (key, typed_character) = match raw_event.logical_key {
            Logical::Dead(_) | Logical::Named(NamedKey::Compose) => {
                self.is_composing = true;
                return None;
            }
            Logical::Named(name) if name != NamedKey::Space => (convert_named_key(name)?, None),
            _ => {
                let text = raw_event.text?;
                let is_composed = std::mem::take(&mut self.is_composing)
                    && (modifiers - Modifiers::SHIFT).is_empty();
                match text.parse() {
                    Ok(typed_character) if !is_composed => (
                        Key::Char(raw_event.get_base_character(typed_character)),
                        Some(typed_character),
                    ),
                    _ => return Some(FromViewer::Text(text.to_owned())),
                }
            }
        };
        self.is_composing = false;
        let event = KeyEvent {
            key,
            modifiers,
            action,
            typed_char: typed_character,
            base_layout_key: raw_event.get_base_layout_key(),
        };
        self.pressed_keys.insert(raw_event.physical_key, event);
        Some(FromViewer::Key(event))
    }
}

impl RawKeyEvent<'_> {
    /// Returns the key's character without modifiers, or `typed_character` if it has none.
    fn get_base_character(&self, typed_character: char) -> char {
        match &self.unmodified_key {
            Logical::Character(text) => text.parse().unwrap_or(typed_character),
            // For example the keypad, whose 1 is End without Num Lock.
            _ => typed_character,
        }
    }

    fn get_base_layout_key(&self) -> Option<char> {
        let is_ascii = self.unmodified_key.to_text().is_none_or(str::is_ascii);
        match (self.control_text.map(str::as_bytes), self.physical_key) {
            // If the user also has a Latin layout, which may be Dvorak, xkb takes Ctrl+C from that.
            (Some(&[control_byte @ 1..=26]), _) if !is_ascii => {
                Some(char::from(b'a' + control_byte - 1))
            }
            (_, PhysicalKey::Code(code)) => get_us_character(code),
            (_, PhysicalKey::Unidentified(_)) => None,
        }
    }
}

fn get_us_character(code: KeyCode) -> Option<char> {
    use KeyCode::*;
    const CHARACTERS: &str = r"`1234567890-=qwertyuiop[]\asdfghjkl;'zxcvbnm,./";
    #[rustfmt::skip]
    const CODES: [KeyCode; CHARACTERS.len()] = [
        Backquote, Digit1, Digit2, Digit3, Digit4, Digit5, Digit6, Digit7, Digit8, Digit9, Digit0,
        Minus, Equal,
        KeyQ, KeyW, KeyE, KeyR, KeyT, KeyY, KeyU, KeyI, KeyO, KeyP, BracketLeft, BracketRight,
        Backslash,
        KeyA, KeyS, KeyD, KeyF, KeyG, KeyH, KeyJ, KeyK, KeyL, Semicolon, Quote,
        KeyZ, KeyX, KeyC, KeyV, KeyB, KeyN, KeyM, Comma, Period, Slash,
    ];
    CHARACTERS.chars().nth(CODES.iter().position(|&candidate| candidate == code)?)
}

/// Converts winit's modifier state. AltGr is excluded, because it only changes a key's text.
pub fn convert_modifiers(state: ModifiersState) -> Modifiers {
    let mut modifiers = Modifiers::empty();
    modifiers.set(Modifiers::SHIFT, state.shift_key());
    modifiers.set(Modifiers::ALT, state.alt_key());
    modifiers.set(Modifiers::CTRL, state.control_key());
    modifiers.set(Modifiers::SUPER, state.super_key());
    modifiers
}

fn convert_named_key(name: NamedKey) -> Option<Key> {
    use NamedKey::*;
    const FUNCTION_KEYS: [NamedKey; 35] = [
        F1, F2, F3, F4, F5, F6, F7, F8, F9, F10, F11, F12, F13, F14, F15, F16, F17, F18, F19, F20,
        F21, F22, F23, F24, F25, F26, F27, F28, F29, F30, F31, F32, F33, F34, F35,
    ];
    Some(match name {
        Enter => Key::Enter,
        Tab => Key::Tab,
        Backspace => Key::Backspace,
        Escape => Key::Escape,
        ArrowUp => Key::Up,
        ArrowDown => Key::Down,
        ArrowLeft => Key::Left,
        ArrowRight => Key::Right,
        Home => Key::Home,
        End => Key::End,
        PageUp => Key::PageUp,
        PageDown => Key::PageDown,
        Insert => Key::Insert,
        Delete => Key::Delete,
        _ => Key::Function(FUNCTION_KEYS.iter().position(|&key| key == name)? as u8 + 1),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const NONE: Modifiers = Modifiers::empty();

    fn create_press<'a>(unmodified_key: &str, text: &'a str) -> RawKeyEvent<'a> {
        RawKeyEvent {
            physical_key: KeyCode::KeyQ.into(),
            logical_key: Logical::Character(text.into()),
            unmodified_key: Logical::Character(unmodified_key.into()),
            text: Some(text),
            control_text: Some(text),
            action: KeyAction::Press,
        }
    }

    fn create_key_message(
        base_char: char,
        typed_character: char,
        modifiers: Modifiers,
        action: KeyAction,
    ) -> Option<FromViewer> {
        Some(FromViewer::Key(KeyEvent {
            key: Key::Char(base_char),
            modifiers,
            action,
            typed_char: Some(typed_character),
            base_layout_key: Some('q'),
        }))
    }

    #[test]
    fn reports_release_with_key_of_press() {
        let mut keyboard = Keyboard::default();
        let release_event = RawKeyEvent { action: KeyAction::Release, ..create_press("q", "q") };
        assert_eq!(
            keyboard.translate_event(&create_press("q", "@"), NONE),
            create_key_message('q', '@', NONE, KeyAction::Press)
        );
        assert_eq!(
            keyboard.translate_event(&release_event, NONE),
            create_key_message('q', '@', NONE, KeyAction::Release)
        );
        assert_eq!(keyboard.translate_event(&release_event, NONE), None);
    }

    #[test]
    fn sends_composed_character_as_text() {
        let mut keyboard = Keyboard::default();
        let dead_key = RawKeyEvent {
            logical_key: Logical::Dead(Some('´')),
            text: None,
            ..create_press("", "")
        };
        assert_eq!(keyboard.translate_event(&dead_key, NONE), None);
        assert_eq!(
            keyboard.translate_event(&create_press("e", "é"), NONE),
            Some(FromViewer::Text("é".into()))
        );
        assert_eq!(
            keyboard.translate_event(&create_press("e", "e"), NONE),
            create_key_message('e', 'e', NONE, KeyAction::Press)
        );
    }

    #[test]
    fn maps_control_letters_on_cyrillic_layout() {
        for (control_text, expected) in [("\x04", 'd'), ("в", 'q')] {
            let key_press =
                RawKeyEvent { control_text: Some(control_text), ..create_press("в", "в") };
            let message = Keyboard::default().translate_event(&key_press, Modifiers::CTRL);
            let Some(FromViewer::Key(event)) = message else {
                panic!("expected a key: {message:?}")
            };
            assert_eq!(event.to_latin().key, Key::Char(expected));
        }
    }
}
