//! The serialized form of a terminal, from which another release can restore it.
//!
//! Text is stored as the output that draws it, so the grid and history formats are free to change.
//! Field names are part of the restart format, and must not change.

use std::fmt::Write;
use std::ops::ControlFlow;
use std::sync::Arc;

use lz4_flex::block::{compress_prepend_size, decompress_size_prepended};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::emulator::Registers;
use crate::history::{Run, TextRow};
use crate::{Position, Settings, Size, Style, Terminal};

/// Wraps a row that has at most one free column, and leaves the next row blank.
const WRAP_SEQUENCE: &str = "\u{3000}\r\x1b[2X";
const PAD_AND_WRAP_SEQUENCE: &str = "\x1b[9999C\u{3000}\r\x1b[2X";

/// The result of [`Terminal::create_snapshot`].
#[derive(Serialize, Deserialize)]
pub struct Snapshot {
    size: Size,
    /// The position of the first row.
    start: Position,
    /// The LZ4-compressed output that draws history and the main screen.
    main: ByteBuf,
    /// The LZ4-compressed output that draws the alternate screen, if that is active.
    alternate: Option<ByteBuf>,
    registers: Registers,
    /// The bytes of an incomplete escape sequence or UTF-8 character.
    unfinished: ByteBuf,
}

impl Terminal {
    /// Applies all buffered output and restores cropped rows. Call it before taking a snapshot,
    /// which includes neither.
    pub fn flush_pending_input(&mut self) {
        while self.has_unparsed_input() || self.get_pending_sync_update().is_some() {
            self.end_sync_update();
            self.feed(&[]);
        }
        self.emulator.restore_cropped_rows();
    }

    /// Returns a snapshot of the terminal's text, line numbers and modes.
    pub fn create_snapshot(&self) -> Snapshot {
        let oldest_position = self.emulator.history.start();
        let start = self
            .visit_rows_with_screen(false, oldest_position, |row| ControlFlow::Break(row.start));
        Snapshot {
            size: self.size(),
            start: start.break_value().unwrap_or(oldest_position),
            main: self.encode_screen(false, oldest_position),
            alternate: self
                .is_alternate()
                .then(|| self.encode_screen(true, self.get_screen_start())),
            registers: self.emulator.save_registers(),
            unfinished: self.parser.get_partial_sequence().into(),
        }
    }

    /// Restores a terminal from `snapshot`.
    pub fn from_snapshot(snapshot: Snapshot, settings: Arc<Settings>) -> Self {
        let mut terminal = Self::new(snapshot.size, settings);
        let decompress = |bytes: &[u8]| decompress_size_prepended(bytes).unwrap_or_default();
        terminal.emulator.history.reset_to(snapshot.start);
        terminal.feed(&decompress(&snapshot.main));
        if let Some(alternate_output) = snapshot.alternate {
            terminal.emulator.switch_screen(true);
            terminal.feed(b"\x1b[H");
            terminal.feed(&decompress(&alternate_output));
        }
        terminal.emulator.restore_registers(snapshot.registers);
        terminal.feed(&snapshot.unfinished);
        terminal.compact();
        terminal
    }

    fn encode_screen(&self, is_alternate: bool, start_position: Position) -> ByteBuf {
        let mut output = String::new();
        let mut separator = "";
        _ = self.visit_rows_with_screen::<()>(is_alternate, start_position, |row| {
            output.push_str(separator);
            row.runs.iter().for_each(|run| write_run(run, &mut output));
            separator = self.get_row_separator(row);
            ControlFlow::Continue(())
        });
        compress_prepend_size(output.as_bytes()).into()
    }

    fn get_row_separator(&self, row: &TextRow) -> &'static str {
        match row.runs.iter().map(Run::cols).sum::<usize>() + 1 {
            _ if row.ends_line => "\r\n",
            cols if cols >= self.size().cols.into() => WRAP_SEQUENCE,
            // The screen must start at a row boundary, even if that pads a line that starts in
            // history.
            _ if row.get_end() == self.emulator.history.end() => PAD_AND_WRAP_SEQUENCE,
            _ => "",
        }
    }
}

fn write_run(run: &Run, output: &mut String) {
    let style = run.decode_style();
    let text = run.text();
    _ = match run.decode_link() {
        Some(link) => {
            write!(output, "{}\x1b]8;;{link}\x07{text}\x1b]8;;\x07\x1b[m", style.to_sgr())
        }
        None if style != Style::default() => write!(output, "{}{text}\x1b[m", style.to_sgr()),
        None => output.write_str(text),
    };
}
