//! Interprets the fuzzer input as terminal output, interleaved with user actions.
//!
//! `0xff`, which never occurs in UTF-8, starts a four-byte action, so any recording is a valid
//! seed.

#![no_main]

mod input;
#[path = "../tests/terminal/invariants.rs"]
mod invariants;

use std::sync::Arc;

use invariants::{assert_consistent, assert_view_consistent};
use witty_term::{Position, Settings, Size, Terminal, TextFormat};

const ACTION_MARKER: u8 = 0xff;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let mut terminals = TerminalPair::new();
    let mut rest = data;
    loop {
        let end = rest.iter().position(|&byte| byte == ACTION_MARKER).unwrap_or(rest.len());
        terminals.feed(&rest[..end]);
        let Some((&[_, action @ ..], remaining_data)) = rest[end..].split_first_chunk::<5>() else {
            break;
        };
        terminals.run_action(action);
        rest = remaining_data;
    }
    terminals.apply_to_both(end_sync_update);
    terminals.check_invariants();
});

/// Two terminals that must stay equal, although one is fed in chunks and compacted.
struct TerminalPair {
    whole: Terminal,
    chunked: Terminal,
    chunk_size: usize,
    /// A viewport top, which later output and resizes make stale.
    top: Option<Position>,
}

impl TerminalPair {
    fn new() -> Self {
        let [whole, chunked] =
            [(); 2].map(|()| Terminal::new(Size { cols: 12, rows: 5 }, create_settings(30)));
        Self { whole, chunked, chunk_size: 1, top: None }
    }

    fn apply_to_both(&mut self, change: impl Fn(&mut Terminal)) {
        change(&mut self.whole);
        change(&mut self.chunked);
    }

    fn feed(&mut self, bytes: &[u8]) {
        let generation = self.whole.generation();
        self.whole.feed(bytes);
        bytes.chunks(self.chunk_size).for_each(|chunk| self.chunked.feed(chunk));
        assert!(self.whole.generation() >= generation);
        // History is trimmed to its limit at the start of a feed.
        self.apply_to_both(|terminal| terminal.feed(b""));

        let replies = self.whole.take_replies();
        assert_eq!(replies, self.chunked.take_replies());
        assert!(replies.first().is_none_or(|&byte| byte == 0x1b));
        let is_safe_byte = |byte: &u8| matches!(byte, 0x07 | 0x1b | b' '..=b'~');
        assert!(
            replies.iter().all(is_safe_byte),
            "a reply contains a byte that a shell could execute"
        );
        assert_eq!(self.whole.take_events(), self.chunked.take_events());
    }

    fn run_action(&mut self, [kind, a, b, c]: [u8; 4]) {
        match kind % 10 {
            0 => self.resize(Size { cols: (a % 16).into(), rows: (b % 8).into() }),
            1 => self.resize(Size { cols: a.into(), rows: (b % 40).into() }),
            2 => self.chunk_size = usize::from(a) + 1,
            3 => self.chunked.compact(),
            4 => self.apply_to_both(end_sync_update),
            5 => {
                self.apply_to_both(|terminal| terminal.set_settings(create_settings(a.into())));
                self.apply_to_both(|terminal| drop(terminal.take_replies()));
            }
            6 => self.top = self.whole.scroll_viewport(self.top, a.cast_signed().into()),
            7 => self.check_reads(Position { line: a.into(), offset: b.into() }, c.into()),
            8 => input::check_input_encoding(&self.whole, [a, b, c]),
            _ => self.check_invariants(),
        }
    }

    fn resize(&mut self, size: Size) {
        self.apply_to_both(|terminal| terminal.resize(size));
        assert_eq!(self.whole.size(), size.clamp_to_limits());
    }

    fn check_reads(&self, position: Position, rows: usize) {
        assert_view_consistent(&self.whole, Some(position));
        assert!(
            self.whole.find_link_at(position).is_none_or(|link| !link.contains(char::is_control))
        );
        let text = self.whole.read_text(Some(rows), TextFormat::default());
        assert_eq!(text.text.lines().count(), text.row_count);
        assert!(text.row_count == rows || text.row_count < rows && !text.has_earlier_rows);
    }

    fn check_invariants(&self) {
        assert_consistent(&self.whole);
        assert_view_consistent(&self.whole, self.top);
        assert!(self.whole.title().is_none_or(|title| !title.contains(char::is_control)));
        let [whole_state, chunked_state] = [&self.whole, &self.chunked].map(|terminal| {
            let text = terminal.read_text(
                Some(usize::MAX),
                TextFormat { joins_wrapped_rows: true, keeps_styles: true, hides_dim_text: false },
            );
            let cursor = (terminal.get_cursor(), terminal.get_cursor_position());
            (
                text,
                terminal.get_viewport_rows(None),
                cursor,
                terminal.generation(),
                terminal.get_pending_sync_update(),
            )
        });
        assert_eq!(whole_state, chunked_state);
    }
}

fn create_settings(history_rows: usize) -> Arc<Settings> {
    Arc::new(Settings { history_rows, ..Settings::default() })
}

fn end_sync_update(terminal: &mut Terminal) {
    terminal.end_sync_update();
    terminal.feed(&[]);
}
