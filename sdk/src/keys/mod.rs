//! The key grammar: text, `{Named-keys}` and backslash escapes.
//!
//! ```
//! use witty_sdk::input::{Chord, InputEvent, Key, Modifiers};
//!
//! let enter = InputEvent::Chord(Chord { key: Key::Enter, modifiers: Modifiers::empty() });
//! assert_eq!(witty_sdk::keys::parse("ls{Enter}"), [InputEvent::Bytes(b"ls".into()), enter]);
//! ```

mod names;
pub mod tmux;

use self::names::Notation;
use crate::input::{Chord, InputEvent};
use crate::text::decode_os_string;

/// Limits the search for the closing `}`. Exceeds the longest key name with every modifier.
const MAX_NAME_BYTES: usize = 40;

/// Parses `text` into input events. Never fails: unrecognized syntax is literal text.
pub fn parse(mut text: &str) -> Vec<InputEvent> {
    let mut events = Vec::new();
    let mut bytes = Vec::new();
    while let Some(special_index) = text.find(['{', '\\']) {
        let (plain_text, remaining_text) = text.split_at(special_index);
        bytes.extend(decode_os_string(plain_text));
        if let Some((chord, remaining_text)) = parse_named_key(remaining_text)
            .filter(|_| !is_shell_variable(plain_text, remaining_text))
        {
            flush_bytes(&mut bytes, &mut events);
            InputEvent::push_with_delay(&mut events, InputEvent::Chord(chord));
            text = remaining_text;
        } else if let Some((byte, remaining_text)) = parse_escape(remaining_text) {
            bytes.push(byte);
            text = remaining_text;
        } else {
            // `\{` does not start a key name. Both characters are sent literally.
            let (literal, remaining_text) =
                remaining_text.split_at(if remaining_text.starts_with("\\{") { 2 } else { 1 });
            bytes.extend(literal.as_bytes());
            text = remaining_text;
        }
    }
    bytes.extend(decode_os_string(text));
    flush_bytes(&mut bytes, &mut events);
    events
}

fn flush_bytes(bytes: &mut Vec<u8>, events: &mut Vec<InputEvent>) {
    if !bytes.is_empty() {
        InputEvent::push_with_delay(events, InputEvent::Bytes(std::mem::take(bytes)));
    }
}

/// Returns whether `braced_text`, after `preceding_text`, is a shell variable such as `${HOME}` or
/// `${END}`, and not a key name.
fn is_shell_variable(preceding_text: &str, braced_text: &str) -> bool {
    preceding_text.ends_with('$')
        && braced_text[1..]
            .trim_start_matches(|letter: char| letter.is_ascii_uppercase())
            .starts_with('}')
}

fn parse_named_key(text: &str) -> Option<(Chord, &str)> {
    let text = text.strip_prefix('{')?;
    let name_length = text.bytes().take(MAX_NAME_BYTES).position(|byte| byte == b'}')?;
    let name = text[..name_length].to_lowercase();
    let (name, modifiers) = Notation::Witty.strip_modifiers(&name);
    let key = Notation::Witty.parse_key(name, modifiers)?;
    Some((Chord { key, modifiers }, &text[name_length + 1..]))
}

fn parse_escape(text: &str) -> Option<(u8, &str)> {
    let (letter, remaining_text) = text.strip_prefix('\\')?.split_at_checked(1)?;
    let byte = match letter {
        "n" => b'\n',
        "r" => b'\r',
        "t" => b'\t',
        "0" => 0,
        "a" => 0x07,
        "b" => 0x08,
        "e" => 0x1b,
        "\\" | "'" | "\"" => letter.as_bytes()[0],
        "x" => {
            let (digits, remaining_text) = remaining_text
                .split_at_checked(2)
                .filter(|(digits, _)| !digits.starts_with('+'))?;
            return Some((u8::from_str_radix(digits, 16).ok()?, remaining_text));
        }
        _ => return None,
    };
    Some((byte, remaining_text))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::input::{Key, Modifiers};

    fn create_bytes_event(text: impl AsRef<[u8]>) -> InputEvent {
        InputEvent::Bytes(text.as_ref().to_vec())
    }

    fn create_key_event(key: Key, modifiers: Modifiers) -> InputEvent {
        InputEvent::Chord(Chord { key, modifiers })
    }

    #[test]
    fn parses_key_names_in_any_case_with_modifiers() {
        let no_modifiers = Modifiers::empty();
        assert_eq!(
            parse("ls{ENTER}{f12}"),
            [
                create_bytes_event("ls"),
                create_key_event(Key::Enter, no_modifiers),
                create_key_event(Key::Function(12), no_modifiers)
            ]
        );
        assert_eq!(
            parse("{Shift-Ctrl-P}"),
            [create_key_event(Key::Character('p'), Modifiers::CTRL | Modifiers::SHIFT)]
        );
        assert_eq!(parse("{Alt--}"), [create_key_event(Key::Character('-'), Modifiers::ALT)]);
        assert_eq!(
            parse(":${Enter}"),
            [create_bytes_event(":$"), create_key_event(Key::Enter, no_modifiers)]
        );
        assert_eq!(
            parse("{{Tab}}"),
            [
                create_bytes_event("{"),
                create_key_event(Key::Tab, no_modifiers),
                create_bytes_event("}")
            ]
        );
    }

    #[test]
    fn passes_unrecognized_syntax_through() {
        for text in [
            "{foo}",
            "{a}",
            "{}",
            "${HOME}",
            "{F13}",
            "{Ctrl-}",
            "{",
            r"\{Enter}",
            r"\xZZ\x+1\é",
            "\\",
        ] {
            assert_eq!(parse(text), [create_bytes_event(text)]);
        }
    }

    #[test]
    fn parses_backslash_escapes_as_bytes() {
        assert_eq!(parse(r"\e[A\xff\\n\x7bEnter}"), [create_bytes_event(b"\x1b[A\xff\\n{Enter}")]);
    }

    #[test]
    fn inserts_pause_after_escape_key() {
        let escape = create_key_event(Key::Escape, Modifiers::empty());
        assert_eq!(
            parse("{Esc}:q{Esc}"),
            [escape.clone(), InputEvent::Pause(30), create_bytes_event(":q"), escape]
        );
    }
}
