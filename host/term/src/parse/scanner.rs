//! A state machine that passes only escape sequences to vte's parser, one at a time.
//!
//! Text and control strings bypass vte, which prints one character at a time, loses text after a
//! character that is split across calls, and buffers unbounded strings but only their first 16
//! fields.

use std::{iter, mem};

use super::{Params, text};
use crate::MAX_CLIPBOARD_BYTES;
use crate::emulator::{Emulator, Terminator};
use crate::modes::Modes;

const BEL: u8 = 0x07;
const CAN: u8 = 0x18;
const SUB: u8 = 0x1a;
const ESC: u8 = 0x1b;
const DEL: u8 = 0x7f;

/// The maximum length of a control string. A longer one is discarded entirely.
const MAX_STRING_BYTES: usize = 1 << 20;
/// The maximum length of an OSC 52 string: a full clipboard in Base64, plus line breaks.
const MAX_OSC_52_BYTES: usize = MAX_CLIPBOARD_BYTES / 2 * 3;

#[derive(Default)]
pub(super) struct Scanner {
    state: ScannerState,
    parser: vte::Parser,
    params: Params,
    /// The unfinished string, character or sequence.
    pending_bytes: Vec<u8>,
}

#[derive(Clone, Copy, Default)]
enum ScannerState {
    #[default]
    Ground,
    /// Inside a UTF-8 character.
    Character,
    /// After an ESC that has not been passed to vte.
    Escape,
    /// vte is parsing a sequence that ends at a byte from `min_final_byte` to `~`.
    Sequence {
        min_final_byte: u8,
    },
    String(StringKind),
}

#[derive(Clone, Copy, PartialEq)]
enum StringKind {
    Osc,
    Dcs,
    OverlongOsc,
    Ignored,
}

impl Scanner {
    /// Applies `bytes` up to the start of a synchronized update, and returns the remaining bytes.
    pub fn advance<'a>(&mut self, emulator: &mut Emulator, mut bytes: &'a [u8]) -> &'a [u8] {
        while let [byte, remaining_bytes @ ..] = bytes {
            bytes = match self.state {
                ScannerState::Ground if emulator.has_cropped_rows() => {
                    self.scan_after_crop(emulator, bytes)
                }
                ScannerState::Ground => self.scan_ground(emulator, bytes),
                ScannerState::Character => self.scan_utf8_continuation(emulator, bytes),
                ScannerState::String(kind) => self.scan_string(emulator, kind, bytes),
                ScannerState::Escape => {
                    self.scan_escape(emulator, *byte);
                    remaining_bytes
                }
                ScannerState::Sequence { min_final_byte } => {
                    let remaining_bytes = self.scan_sequence(emulator, min_final_byte, bytes);
                    if emulator.modes.contains(Modes::SYNCHRONIZED) {
                        return remaining_bytes;
                    }
                    remaining_bytes
                }
            };
        }
        bytes
    }

    /// Returns the bytes that bring a new scanner to this scanner's state.
    pub fn get_partial_sequence(&self) -> Vec<u8> {
        let introducer: &[u8] = match self.state {
            ScannerState::Ground | ScannerState::Character => b"",
            ScannerState::Escape | ScannerState::Sequence { .. } => b"\x1b",
            ScannerState::String(StringKind::Osc | StringKind::OverlongOsc) => b"\x1b]",
            ScannerState::String(StringKind::Dcs) => b"\x1bP",
            ScannerState::String(StringKind::Ignored) => b"\x1b_",
        };
        [introducer, &self.pending_bytes].concat()
    }

    pub fn compact(&mut self) {
        self.pending_bytes.shrink_to_fit();
    }

    /// Reads at most one control byte, which keeps the check for cropped rows out of the hot loop.
    #[cold]
    fn scan_after_crop<'a>(&mut self, emulator: &mut Emulator, bytes: &'a [u8]) -> &'a [u8] {
        emulator.resolve_cropped_rows(bytes[0]);
        match bytes[0] {
            b' '.. => return bytes,
            ESC => self.state = ScannerState::Escape,
            control_byte => emulator.execute_control(control_byte),
        }
        &bytes[1..]
    }

    /// Scans text, control characters and plain control sequences. This is the hot loop.
    fn scan_ground<'a>(&mut self, emulator: &mut Emulator, mut bytes: &'a [u8]) -> &'a [u8] {
        while let [byte, remaining_bytes @ ..] = bytes {
            bytes = match *byte {
                b' '..=b'~' => {
                    let (text, remaining_bytes) =
                        bytes.split_at(text::count_printable_ascii(bytes));
                    emulator.print_ascii(text);
                    remaining_bytes
                }
                ESC => {
                    if let [b'[', remaining_bytes @ ..] = remaining_bytes
                        && let Some((final_byte, remaining_bytes)) =
                            self.params.parse_plain_csi(remaining_bytes)
                    {
                        emulator.dispatch_plain_csi(&self.params, final_byte);
                        remaining_bytes
                    } else {
                        self.state = ScannerState::Escape;
                        return remaining_bytes;
                    }
                }
                0x80.. => {
                    let mut characters = text::NonAsciiChars(bytes);
                    emulator.print_chars(&mut characters);
                    if characters.0.first().is_some_and(|byte| !byte.is_ascii()) {
                        self.pending_bytes.extend_from_slice(characters.0);
                        self.state = ScannerState::Character;
                        return &[];
                    }
                    characters.0
                }
                control_byte => {
                    emulator.execute_control(control_byte);
                    remaining_bytes
                }
            };
        }
        bytes
    }

    fn scan_utf8_continuation<'a>(&mut self, emulator: &mut Emulator, bytes: &'a [u8]) -> &'a [u8] {
        self.pending_bytes.push(bytes[0]);
        let Some((character, unused_bytes)) = text::decode_utf8_char(&self.pending_bytes) else {
            return &bytes[1..];
        };
        // A byte that is not a continuation byte is scanned again in the ground state.
        let remaining_bytes = if unused_bytes.is_empty() { &bytes[1..] } else { bytes };
        emulator.print_chars(iter::once(character));
        self.pending_bytes.clear();
        self.state = ScannerState::Ground;
        remaining_bytes
    }

    fn scan_escape(&mut self, emulator: &mut Emulator, byte: u8) {
        self.state = match byte {
            b']' => ScannerState::String(StringKind::Osc),
            b'P' => ScannerState::String(StringKind::Dcs),
            // `ESC k` is how programs that expect GNU screen set a title.
            b'X' | b'^' | b'_' | b'k' => ScannerState::String(StringKind::Ignored),
            b' '..=b'~' => {
                self.parser.advance(&mut VteDispatcher(emulator), &[ESC, byte]);
                match byte {
                    b'[' => ScannerState::Sequence { min_final_byte: b'@' },
                    b' '..=b'/' => ScannerState::Sequence { min_final_byte: b'0' },
                    _ => ScannerState::Ground,
                }
            }
            CAN | SUB => ScannerState::Ground,
            ESC | DEL.. => ScannerState::Escape,
            control_byte => {
                emulator.execute_control(control_byte);
                ScannerState::Escape
            }
        };
        if let ScannerState::Sequence { .. } = self.state {
            self.pending_bytes.push(byte);
        }
    }

    fn scan_sequence<'a>(
        &mut self,
        emulator: &mut Emulator,
        min_final_byte: u8,
        bytes: &'a [u8],
    ) -> &'a [u8] {
        let end = bytes.iter().position(|byte| {
            (min_final_byte..DEL).contains(byte) || matches!(*byte, CAN | SUB | ESC)
        });
        let (sequence, remaining_bytes) = bytes.split_at(end.map_or(bytes.len(), |end| end + 1));
        self.parser.advance(&mut VteDispatcher(emulator), sequence);
        if let Some(end) = end {
            // vte resets its state at the next ESC that it receives, so an aborted sequence needs
            // no cleanup.
            self.state =
                if bytes[end] == ESC { ScannerState::Escape } else { ScannerState::Ground };
            self.pending_bytes.clear();
        } else if self.pending_bytes.len() < MAX_STRING_BYTES {
            self.pending_bytes.extend(sequence.iter().filter(|byte| !byte.is_ascii_control()));
        }
        remaining_bytes
    }

    fn scan_string<'a>(
        &mut self,
        emulator: &mut Emulator,
        mut kind: StringKind,
        bytes: &'a [u8],
    ) -> &'a [u8] {
        use StringKind::{Dcs, Ignored, Osc, OverlongOsc};

        let is_bel_terminator = matches!(kind, Osc | OverlongOsc);
        let end = bytes
            .iter()
            .position(|&byte| matches!(byte, CAN | SUB | ESC) || byte == BEL && is_bel_terminator);
        let body = &bytes[..end.unwrap_or(bytes.len())];
        let is_osc_52 = kind == Osc && self.pending_bytes.iter().chain(body).take(3).eq(b"52;");
        let max_bytes = if is_osc_52 { MAX_OSC_52_BYTES } else { MAX_STRING_BYTES };
        if self.pending_bytes.len() + body.len() > max_bytes {
            kind = if is_bel_terminator { OverlongOsc } else { Ignored };
            self.pending_bytes = Vec::new();
        }
        if matches!(kind, Osc | Dcs) {
            self.pending_bytes.extend_from_slice(body);
        }
        let Some(end) = end else {
            self.state = ScannerState::String(kind);
            return &[];
        };

        let mut payload = mem::take(&mut self.pending_bytes);
        payload.retain(|byte| !byte.is_ascii_control());
        match (kind, bytes[end]) {
            (Osc, BEL) => {
                emulator.dispatch_osc(&String::from_utf8_lossy(&payload), Terminator::Bell)
            }
            (Osc, ESC) => emulator
                .dispatch_osc(&String::from_utf8_lossy(&payload), Terminator::StringTerminator),
            (Dcs, ESC) => emulator.dispatch_dcs(&String::from_utf8_lossy(&payload)),
            _ => {}
        }
        // The backslash of ST is parsed as an escape sequence that has no effect.
        self.state = if bytes[end] == ESC { ScannerState::Escape } else { ScannerState::Ground };
        &bytes[end + 1..]
    }
}

struct VteDispatcher<'a>(&'a mut Emulator);

impl vte::Perform for VteDispatcher<'_> {
    fn execute(&mut self, byte: u8) {
        self.0.execute_control(byte);
    }

    fn csi_dispatch(
        &mut self,
        params: &vte::Params,
        intermediates: &[u8],
        has_overflowed: bool,
        final_byte: char,
    ) {
        if !has_overflowed {
            self.0.dispatch_csi(&params.into(), intermediates, final_byte as u8);
        }
    }

    fn esc_dispatch(&mut self, intermediates: &[u8], has_overflowed: bool, final_byte: u8) {
        if !has_overflowed {
            self.0.dispatch_escape(intermediates, final_byte);
        }
    }
}
