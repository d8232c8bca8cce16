//! Decodes terminal input into characters, sequences and pastes, regardless of read boundaries.

use std::collections::VecDeque;
use std::mem;
use std::time::Duration;

use memchr::memmem;
use witty_protocol::{FromViewer, MAX_CLIPBOARD_BYTES};
use witty_term::{ColorOverrides, KeyEvent, Modifiers};

use super::{Input, keys, mouse};

const BEL: u8 = 0x07;
const ESC: u8 = 0x1b;
const PASTE_END: &[u8] = b"\x1b[201~";
/// The maximum length of a key sequence, mouse report or colour reply.
const MAX_SEQUENCE_BYTES: usize = 256;
/// The timeout after bytes that are both a key and the start of a sequence, such as ESC.
const ESCAPE_TIMEOUT: Duration = Duration::from_millis(50);
/// The timeout for the remainder of an unambiguous partial sequence or character.
const SEQUENCE_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Decoder {
    /// A partial character or sequence, or a possible prefix of [`PASTE_END`].
    pending_bytes: Vec<u8>,
    /// The text of the paste that is in progress.
    paste_buffer: Option<Vec<u8>>,
    /// True if the terminal uses the kitty keyboard protocol, in which no key is a prefix of a
    /// sequence.
    has_unambiguous_keys: bool,
    /// The replies to colour queries since the last reply to DA1, which is sent after the colour
    /// replies.
    colors: ColorOverrides,
    inputs: VecDeque<Input>,
}

enum Token<'a> {
    Key(KeyEvent),
    /// The parameter bytes and the final byte.
    Csi(&'a [u8], u8),
    Osc(&'a [u8]),
    /// The three bytes of a mouse report from a terminal that lacks the SGR encoding.
    LegacyMouse([u8; 3]),
    Invalid,
}

impl Decoder {
    pub fn feed(&mut self, bytes: &[u8]) {
        self.pending_bytes.extend_from_slice(bytes);
        self.decode_pending(false);
    }

    /// Returns the time to wait for more bytes before [`Self::flush_incomplete`], or `None` to wait
    /// indefinitely.
    pub fn get_timeout(&self) -> Option<Duration> {
        match self.pending_bytes[..] {
            [] => None,
            _ if self.paste_buffer.is_some() || is_osc_reply(&self.pending_bytes) => None,
            [ESC] | [ESC, b'[' | b'O' | b']'] if !self.has_unambiguous_keys => Some(ESCAPE_TIMEOUT),
            _ => Some(SEQUENCE_TIMEOUT),
        }
    }

    /// Decodes a partial sequence that has timed out as individual keys.
    pub fn flush_incomplete(&mut self) {
        self.decode_pending(true);
    }

    pub fn pop_input(&mut self) -> Option<Input> {
        self.inputs.pop_front()
    }

    /// Removes the first complete set of colour replies from the queue of inputs.
    pub fn take_colors(&mut self) -> Option<ColorOverrides> {
        let is_colors = |input: &Input| matches!(input, Input::Message(FromViewer::Colors(_)));
        match self.inputs.remove(self.inputs.iter().position(is_colors)?)? {
            Input::Message(FromViewer::Colors(colors)) => Some(colors),
            _ => None,
        }
    }

    fn decode_pending(&mut self, has_timed_out: bool) {
        let pending_bytes = mem::take(&mut self.pending_bytes);
        let mut remaining_bytes = &pending_bytes[..];
        while !remaining_bytes.is_empty() {
            if self.paste_buffer.is_some() {
                remaining_bytes = self.read_paste(remaining_bytes);
                if self.paste_buffer.is_some() {
                    break;
                }
                continue;
            }
            let (token, length) = match parse_token(remaining_bytes) {
                Some(token_and_length) => token_and_length,
                None if has_timed_out => parse_incomplete(remaining_bytes),
                None => break,
            };
            self.handle_token(token);
            remaining_bytes = &remaining_bytes[length..];
        }
        self.pending_bytes.extend_from_slice(remaining_bytes);
    }

    /// Appends `bytes` to the paste in progress, and returns the bytes that are not known to be
    /// part of it.
    fn read_paste<'a>(&mut self, bytes: &'a [u8]) -> &'a [u8] {
        let mut text = self.paste_buffer.take().unwrap_or_default();
        let end = memmem::find(bytes, PASTE_END);
        let length = end.unwrap_or(bytes.len().saturating_sub(PASTE_END.len() - 1));
        // One byte over the limit is sufficient for the paste to be rejected.
        text.extend_from_slice(&bytes[..length.min(MAX_CLIPBOARD_BYTES + 1 - text.len())]);
        if end.is_none() {
            self.paste_buffer = Some(text);
            return &bytes[length..];
        }
        self.push_message(FromViewer::from_paste(String::from_utf8_lossy_owned(text)));
        &bytes[length + PASTE_END.len()..]
    }

    fn handle_token(&mut self, token: Token) {
        match token {
            Token::Key(event) => self.push_message(FromViewer::Key(event)),
            Token::Csi(parameters, final_byte) => {
                self.handle_csi(&String::from_utf8_lossy(parameters), final_byte);
            }
            Token::Osc(payload) => self.colors.record_reply(&String::from_utf8_lossy(payload)),
            Token::LegacyMouse(bytes) => {
                if let Some(event) = mouse::decode_legacy_report(bytes) {
                    self.push_message(FromViewer::Mouse(event));
                }
            }
            Token::Invalid => {}
        }
    }

    fn handle_csi(&mut self, parameters: &str, final_byte: u8) {
        if let Some(reply) = parameters.strip_prefix('?') {
            return self.handle_reply(reply, final_byte);
        }
        let message = match (parameters, final_byte) {
            ("200", b'~') => {
                self.paste_buffer = Some(Vec::new());
                None
            }
            ("", b'I' | b'O') => Some(FromViewer::Focus(final_byte == b'I')),
            (_, b'M' | b'm') => {
                mouse::decode_sgr_report(parameters, final_byte).map(FromViewer::Mouse)
            }
            _ => keys::decode_csi(parameters, final_byte).map(FromViewer::Key),
        };
        self.inputs.extend(message.map(Input::Message));
    }

    fn handle_reply(&mut self, parameters: &str, final_byte: u8) {
        match final_byte {
            b'c' => {
                let colors = mem::take(&mut self.colors);
                self.push_message(FromViewer::Colors(colors));
            }
            b'n' if parameters.starts_with("997;") => self.inputs.push_back(Input::ThemeChanged),
            b'u' => {
                self.has_unambiguous_keys =
                    parameters.parse().is_ok_and(|flags: u8| flags & 1 != 0);
            }
            _ => {}
        }
    }

    fn push_message(&mut self, message: FromViewer) {
        self.inputs.push_back(Input::Message(message));
    }
}

/// Returns the first token of `bytes` and its length, or `None` if more bytes may belong to it.
fn parse_token(bytes: &[u8]) -> Option<(Token<'_>, usize)> {
    match *bytes {
        [ESC] | [ESC, b'[' | b'O' | b']'] | [ESC, b'[', b'['] => None,
        [ESC, ESC, ..] => parse_character(bytes),
        [ESC, b'[', b'M', ref report @ ..] => Some((Token::LegacyMouse(*report.first_chunk()?), 6)),
        // The Linux console encodes F1 to F5 as `ESC [ [ A` to `ESC [ [ E`.
        [ESC, b'[', b'[', letter @ b'A'..=b'E', ..] => {
            let key = witty_term::Key::Function(letter - b'A' + 1);
            Some((Token::Key(KeyEvent::new_press(key, Modifiers::empty())), 4))
        }
        [ESC, b'[', ref body @ ..] => {
            let is_parameter = |byte: &&u8| matches!(**byte, b' '..=b'?');
            let length = body.iter().take(MAX_SEQUENCE_BYTES).take_while(is_parameter).count();
            match *body.get(length)? {
                final_byte @ b'@'..=b'~' => {
                    Some((Token::Csi(&body[..length], final_byte), length + 3))
                }
                _ => parse_alt_key(bytes),
            }
        }
        [ESC, b'O', letter, ..] if let Some(event) = keys::decode_ss3(letter) => {
            Some((Token::Key(event), 3))
        }
        [ESC, b']', b'0'..=b'9', ..] => {
            let body = &bytes[2..];
            let is_text = |byte: &&u8| !byte.is_ascii_control();
            let length = body.iter().take(MAX_SEQUENCE_BYTES).take_while(is_text).count();
            match body[length..] {
                [] | [ESC] => None,
                [BEL, ..] => Some((Token::Osc(&body[..length]), length + 3)),
                [ESC, b'\\', ..] => Some((Token::Osc(&body[..length]), length + 4)),
                _ if is_osc_reply(bytes) => Some((Token::Invalid, length + 2)),
                _ => parse_alt_key(bytes),
            }
        }
        [ESC, ..] => parse_alt_key(bytes),
        _ => parse_character(bytes),
    }
}

/// Returns whether `bytes` start with `ESC ] digits ;`. Such input is never decoded as keys,
/// however late its terminator arrives.
fn is_osc_reply(bytes: &[u8]) -> bool {
    let Some(body) = bytes.strip_prefix(b"\x1b]") else { return false };
    let digit_count = body.iter().take_while(|byte| byte.is_ascii_digit()).count();
    digit_count > 0 && body.get(digit_count) == Some(&b';')
}

/// Returns the first token of `bytes` and its length, given that no more bytes will follow.
fn parse_incomplete(bytes: &[u8]) -> (Token<'_>, usize) {
    let alt_key = if bytes[0] == ESC { parse_alt_key(bytes) } else { None };
    alt_key.or_else(|| parse_character(bytes)).unwrap_or((Token::Invalid, bytes.len()))
}

/// Parses ESC and the next character of `bytes` as a key with the Alt modifier.
fn parse_alt_key(bytes: &[u8]) -> Option<(Token<'_>, usize)> {
    let (mut token, length) = parse_character(&bytes[1..])?;
    if let Token::Key(event) = &mut token {
        event.modifiers |= Modifiers::ALT;
    }
    Some((token, length + 1))
}

fn parse_character(bytes: &[u8]) -> Option<(Token<'_>, usize)> {
    let start = &bytes[..bytes.len().min(4)];
    match start.utf8_chunks().next()?.valid().chars().next() {
        Some(character) => {
            Some((Token::Key(keys::decode_character(character)), character.len_utf8()))
        }
        None => Some((Token::Invalid, str::from_utf8(start).err()?.error_len()?)),
    }
}

#[cfg(test)]
mod tests {
    use witty_term::{Key, MouseAction, MouseButton, MouseEvent, Point, Size, Terminal};

    use super::*;

    fn decode_chunks(chunks: &[&[u8]]) -> Vec<Input> {
        let mut decoder = Decoder::default();
        chunks.iter().for_each(|chunk| decoder.feed(chunk));
        decoder.flush_incomplete();
        decoder.inputs.into()
    }

    /// Returns the bytes that the keys in `input` send to a program that has set `modes`.
    fn reencode_keys(modes: &str, input: &str) -> String {
        let mut terminal = Terminal::new(Size::default(), Default::default());
        terminal.feed(modes.as_bytes());
        let mut output = Vec::new();
        for input in decode_chunks(&[input.as_bytes()]) {
            let Input::Message(FromViewer::Key(event)) = input else { panic!("no key: {input:?}") };
            terminal.encode_key(event, &mut output);
        }
        String::from_utf8(output).unwrap()
    }

    #[test]
    fn decodes_identically_at_any_read_boundary() {
        let input = "a語\x1b[<35;10;10M\x1b\x1b[A\x1bé\x1bOP\x1b[1089::99;5u\x1b[I\x1b[M !!\
                     \x1b]11;rgb:ff/ff/ff\x1b\\\x1b[?64c\x1b[200~x\x1b[20y\x1b[201~\x1b[[A\x1b";
        let input = input.as_bytes();
        let expected = decode_chunks(&[input]);
        assert_eq!(expected.len(), 14, "{expected:#?}");
        assert_eq!(expected[11], Input::Message(FromViewer::Paste("x\x1b[20y".into())));
        for index in 0..input.len() {
            assert_eq!(
                decode_chunks(&[&input[..index], &input[index..]]),
                expected,
                "split at {index}"
            );
        }
        assert_eq!(decode_chunks(&Vec::from_iter(input.chunks(1))), expected);
    }

    #[test]
    fn round_trips_legacy_keys() {
        let ascii_characters =
            String::from_iter(('\0'..='\x7f').filter(|&character| character != '\x1b'));
        let sequences = [
            "\x1b",
            "\x1b\x1b",
            "\x1b[",
            "\x1bO",
            "\x1b]",
            "\x1bOx",
            "\x1b]x",
            "\x1b]1",
            "\x1b[1;",
            "\x1b[\r",
            "\x1bÉ",
            "İß",
            "\x1b[Z",
            "\x1b[1;5C",
            "\x1b[3;2~",
            "\x1b[24~",
            "\x1bOS",
        ];
        for input in sequences.into_iter().chain([&*ascii_characters]) {
            assert_eq!(reencode_keys("", input), input);
        }
        for character in ascii_characters.chars() {
            let input = format!("\x1b{character}");
            assert_eq!(reencode_keys("", &input), input);
        }
    }

    #[test]
    fn decodes_kitty_and_modify_other_keys_sequences() {
        for (input, expected) in [
            ("\x1b[1089::99;5u", "\x03"),
            ("\x1b[1089;5u", "\x03"),
            ("\x1b[99;133u", "\x03"),
            ("\x1b[106::99;5u", "\n"),
            ("\x1b[44:60;4u", "\x1b<"),
            ("\x1b[27u\x1b[57414u\x1b[57400u\x1b[57417u", "\x1b\r1\x1b[D"),
            ("\x1b[57441;2u\x1b[97;1:3u", ""),
            ("\x1b[27;5;99~", "\x03"),
            ("\x1b[13~", "\x1bOR"),
        ] {
            assert_eq!(reencode_keys("", input), expected, "{input:?}");
        }
        assert_eq!(reencode_keys("\x1b[>5u", "\x1b[1089::99;3u"), "\x1b[1089::99;3u");
        assert_eq!(reencode_keys("\x1b[>1u", "\x1b[57376u\x1b[52;5u"), "\x1b[57376u\x1b[52;5u");
    }

    #[test]
    fn decodes_mouse_reports() {
        for (input, final_byte, modifiers) in [
            ("\x1b[<35;3;2M", MouseAction::Move(None), Modifiers::empty()),
            ("\x1b[<34;3;2M", MouseAction::Move(Some(MouseButton::Right)), Modifiers::empty()),
            ("\x1b[<17;3;2m", MouseAction::Release(MouseButton::Middle), Modifiers::CTRL),
            ("\x1b[<69;3;2M", MouseAction::Press(MouseButton::WheelDown), Modifiers::SHIFT),
            ("\x1b[M##\"", MouseAction::Release(MouseButton::Left), Modifiers::empty()),
        ] {
            let event =
                MouseEvent { action: final_byte, position: Point { col: 2, row: 1 }, modifiers };
            assert_eq!(
                decode_chunks(&[input.as_bytes()]),
                [Input::Message(FromViewer::Mouse(event))]
            );
        }
        assert_eq!(decode_chunks(&[b"\x1b[<128;3;2M\x1b[<0;3M\x1b[<0;99999;1M"]), []);
    }

    #[test]
    fn discards_incomplete_color_reply() {
        let mut decoder = Decoder::default();
        decoder.feed(b"\x1b]4;147;rgb:aa");
        assert_eq!(decoder.get_timeout(), None);
        assert_eq!(reencode_keys("", "\x1b]4;147;rgb:aa\x1b[A\x1b]11;rgb:\rx"), "\x1b[A\rx");
    }

    #[test]
    fn skips_invalid_utf8() {
        let inputs = decode_chunks(&[b"\xff\xe8\r\xe8\xaa"]);
        let enter_event = KeyEvent::new_press(Key::Enter, Modifiers::empty());
        assert_eq!(inputs, [Input::Message(FromViewer::Key(enter_event))]);
    }

    #[test]
    fn uses_short_timeout_only_for_ambiguous_escape() {
        let get_timeout = |input: &str| {
            let mut decoder = Decoder::default();
            decoder.feed(input.as_bytes());
            decoder.get_timeout()
        };
        assert_eq!(get_timeout("\x1b"), Some(ESCAPE_TIMEOUT));
        assert_eq!(get_timeout("\x1b[<3"), Some(SEQUENCE_TIMEOUT));
        assert_eq!(get_timeout("\x1b[?5u\x1b"), Some(SEQUENCE_TIMEOUT));
        assert_eq!([get_timeout("a"), get_timeout("\x1b[200~\x1b")], [None; 2]);
    }
}
