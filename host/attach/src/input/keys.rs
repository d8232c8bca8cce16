//! Decodes the key encodings of xterm and the kitty keyboard protocol.

use witty_term::{Key, KeyAction, KeyEvent, Modifiers};

/// The kitty protocol's code of F13.
const FIRST_FUNCTION_CODE: u32 = 57376;
/// The kitty protocol's code of the keypad's 0.
const FIRST_KEYPAD_CODE: u32 = 57399;
/// The main keyboard's equivalents of the keypad keys, in the order of their codes.
#[rustfmt::skip]
const KEYPAD_KEYS: [Key; 28] = {
    use Key::*;
    [
        Char('0'), Char('1'), Char('2'), Char('3'), Char('4'), Char('5'), Char('6'), Char('7'),
        Char('8'), Char('9'), Char('.'), Char('/'), Char('*'), Char('-'), Char('+'), Enter,
        Char('='), Char(','), Left, Right, Up, Down, PageUp, PageDown, Home, End, Insert, Delete,
    ]
};
/// The numbers of F1 to F20 in `CSI number ~`.
const FUNCTION_KEY_NUMBERS: [u32; 20] =
    [11, 12, 13, 14, 15, 17, 18, 19, 20, 21, 23, 24, 25, 26, 28, 29, 31, 32, 33, 34];
/// The kitty protocol's modifier bit for Meta.
const META_BIT: u32 = 32;

/// Returns the key press that sends `character` by itself.
pub fn decode_character(character: char) -> KeyEvent {
    let press_with_control = |character| KeyEvent::new_press(Key::Char(character), Modifiers::CTRL);
    match character {
        _ if let Some(key) = find_named_key(character) => {
            KeyEvent::new_press(key, Modifiers::empty())
        }
        '\0' => press_with_control(' '),
        '\x01'..='\x1f' => {
            press_with_control(char::from(character as u8 + 0x40).to_ascii_lowercase())
        }
        _ => build_text_key(character, Modifiers::empty()),
    }
}

/// Decodes `ESC O letter`.
pub fn decode_ss3(letter: u8) -> Option<KeyEvent> {
    find_letter_key(letter).map(|key| KeyEvent::new_press(key, Modifiers::empty()))
}

/// Decodes `CSI parameters action`. Returns `None` unless it encodes a supported key.
pub fn decode_csi(parameters: &str, action: u8) -> Option<KeyEvent> {
    if parameters.contains(|character: char| !matches!(character, '0'..='9' | ':' | ';')) {
        return None;
    }
    let get_number = |field: usize, subfield: usize| -> Option<u32> {
        parameters.split(';').nth(field)?.split(':').nth(subfield)?.parse().ok()
    };
    let modifier_bits = get_number(1, 0).unwrap_or(1).saturating_sub(1);
    let mut modifiers = Modifiers::from_bits_truncate(modifier_bits as u8);
    if modifier_bits & META_BIT != 0 {
        modifiers |= Modifiers::ALT;
    }

    let mut event = match (action, get_number(0, 0)) {
        (b'u', code) => {
            let event = decode_key_code(code?, modifiers)?;
            let shifted_char = get_number(0, 1).and_then(char::from_u32);
            let base_layout_key = get_number(0, 2).and_then(char::from_u32);
            KeyEvent { typed_char: shifted_char.or(event.typed_char), base_layout_key, ..event }
        }
        // xterm's modifyOtherKeys encoding is `CSI 27 ; modifiers ; code ~`.
        (b'~', Some(27)) => decode_key_code(get_number(2, 0)?, modifiers)?,
        (b'~', number) => KeyEvent::new_press(find_tilde_key(number?)?, modifiers),
        (b'Z', None | Some(1)) => KeyEvent::new_press(Key::Tab, modifiers | Modifiers::SHIFT),
        (letter, None | Some(1)) => KeyEvent::new_press(find_letter_key(letter)?, modifiers),
        _ => return None,
    };
    event.action = match get_number(1, 1) {
        Some(2) => KeyAction::Repeat,
        Some(3) => KeyAction::Release,
        _ => KeyAction::Press,
    };
    Some(event)
}

fn decode_key_code(code: u32, modifiers: Modifiers) -> Option<KeyEvent> {
    let character = char::from_u32(code)?;
    let key = match code {
        FIRST_FUNCTION_CODE..FIRST_KEYPAD_CODE => {
            Key::Function((code - FIRST_FUNCTION_CODE) as u8 + 13)
        }
        // The protocol names functional keys in this private use area.
        0xe000..=0xf8ff => *KEYPAD_KEYS.get(code.checked_sub(FIRST_KEYPAD_CODE)? as usize)?,
        _ if character.is_control() => find_named_key(character)?,
        _ => return Some(build_text_key(character, modifiers)),
    };
    Some(KeyEvent::new_press(key, modifiers))
}

fn build_text_key(character: char, mut modifiers: Modifiers) -> KeyEvent {
    let base_char = character.to_lowercase().next().unwrap_or(character);
    // Shift with a lowercase letter or a digit means that the shifted character was omitted.
    let typed_character =
        (base_char != character || !modifiers.contains(Modifiers::SHIFT)).then_some(character);
    if base_char != character {
        modifiers |= Modifiers::SHIFT;
    }
    KeyEvent { typed_char: typed_character, ..KeyEvent::new_press(Key::Char(base_char), modifiers) }
}

fn find_named_key(character: char) -> Option<Key> {
    Some(match character {
        '\t' => Key::Tab,
        '\r' => Key::Enter,
        '\x1b' => Key::Escape,
        '\x7f' => Key::Backspace,
        _ => return None,
    })
}

fn find_letter_key(letter: u8) -> Option<Key> {
    Some(match letter {
        b'A' => Key::Up,
        b'B' => Key::Down,
        b'C' => Key::Right,
        b'D' => Key::Left,
        b'F' => Key::End,
        b'H' => Key::Home,
        b'P'..=b'S' => Key::Function(letter - b'P' + 1),
        _ => return None,
    })
}

fn find_tilde_key(number: u32) -> Option<Key> {
    Some(match number {
        1 | 7 => Key::Home,
        2 => Key::Insert,
        3 => Key::Delete,
        4 | 8 => Key::End,
        5 => Key::PageUp,
        6 => Key::PageDown,
        _ => Key::Function(
            FUNCTION_KEY_NUMBERS.iter().position(|&candidate| candidate == number)? as u8 + 1,
        ),
    })
}
