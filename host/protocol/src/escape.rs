//! Escapes text for printing, so that it cannot control a terminal or reorder the displayed text.

use std::fmt::Write;

use witty_sys::get_escaped_byte;

/// Escapes control characters, line separators and bidirectional controls as Rust does, such as
/// `\u{1b}`, and the non-UTF-8 bytes of an [encoded OS string](witty_sys::encode_os_string) as `\xe9`.
pub fn escape_line(text: &str) -> String {
    escape_unsafe_characters(text, |_| 0)
}

/// Like [`escape_line`], but keeps tabs and line ends and, if `keep_styles` is set, SGR sequences.
pub fn escape_text(text: &str, keep_styles: bool) -> String {
    escape_unsafe_characters(text, |remainder| match remainder.as_bytes() {
        [b'\t' | b'\n', ..] | [b'\r', b'\n', ..] => 1,
        [0x1b, b'[', parameters @ ..] if keep_styles => {
            let length = parameters.iter().take_while(|byte| matches!(byte, b'0'..=b';')).count();
            if parameters.get(length) == Some(&b'm') { "\x1b[m".len() + length } else { 0 }
        }
        _ => 0,
    })
}

/// Escapes `text`. At each unsafe character, `count_allowed` returns the number of bytes from that
/// position to copy unescaped.
fn escape_unsafe_characters(mut text: &str, count_allowed: impl Fn(&str) -> usize) -> String {
    let mut escaped_text = String::with_capacity(text.len());
    while let Some((index, character)) =
        text.char_indices().find(|(_, candidate)| is_unsafe(*candidate))
    {
        let allowed_length = count_allowed(&text[index..]);
        escaped_text += &text[..index + allowed_length];
        if allowed_length > 0 {
            text = &text[index + allowed_length..];
            continue;
        }
        match get_escaped_byte(character) {
            Some(byte) => _ = write!(escaped_text, "\\x{byte:02x}"),
            None => escaped_text.extend(character.escape_default()),
        }
        text = &text[index + character.len_utf8()..];
    }
    escaped_text + text
}

fn is_unsafe(character: char) -> bool {
    let changes_layout = matches!(
        character,
        '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}'
    );
    character.is_control() || changes_layout || get_escaped_byte(character).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_controls_and_keeps_printable_text() {
        let text = "é👩‍👧\\ \x1b]2;x\x07\u{9b}\u{202e}\u{10fee9}\t\n";
        assert_eq!(escape_line(text), r"é👩‍👧\ \u{1b}]2;x\u{7}\u{9b}\u{202e}\xe9\t\n");
    }

    #[test]
    fn keeps_line_ends_and_styles_on_request() {
        let text = "\x1b[1;38:5:2ma\x1b[m\tb\r\nc\rd\x1b[2J\x1b[>4m\n";
        let expected = "\x1b[1;38:5:2ma\x1b[m\tb\r\nc\\rd\\u{1b}[2J\\u{1b}[>4m\n";
        assert_eq!(escape_text(text, true), expected);
        assert_eq!(escape_text("\x1b[1ma\n", false), "\\u{1b}[1ma\n");
    }
}
