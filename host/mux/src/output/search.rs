//! Searches for a pattern in a pane's history, screen and future output.

use std::ops::ControlFlow;
use std::sync::LazyLock;

use tokio::sync::oneshot;
use unicode_width::UnicodeWidthStr;
use witty_term::{Position, Terminal, TextReader};

use super::echo_filter::{EchoFilter, MatchBounds};
use super::history_worker::spawn_chunk_read;
use super::pattern::Pattern;

/// The number of columns of a scrolled-off line that are searched again when the line grows.
/// Searching the whole line each time would take quadratic time on an endless line.
const RESCAN_COLUMNS: u32 = 4096;
/// The maximum number of extra searches within one read, which bounds the cost of frequent erasing.
const MAX_SEARCHES_PER_READ: usize = 16;

/// Returns the offsets in `output` at which text is about to be erased or overwritten. Searching at
/// these offsets too makes the result independent of read boundaries.
pub fn find_erasure_offsets(output: &[u8]) -> impl Iterator<Item = usize> {
    static ERASURE_REGEX: LazyLock<regex::bytes::Regex> = LazyLock::new(|| {
        regex::bytes::Regex::new(r"(?-u)\x1b(\[\??\d?J|\[2K|\[H|\[\?1049[hl]|c)|\r[^\r\n]")
            .expect("the constant pattern is valid")
    });
    ERASURE_REGEX.find_iter(output).map(|erasure| erasure.start()).take(MAX_SEARCHES_PER_READ)
}

/// The position at which a search starts.
pub enum SearchStart {
    /// At the top of the screen.
    Screen,
    /// At this line.
    Line(u64),
    /// At future output, excluding the echo of these texts, which are about to be typed.
    AfterInput(Vec<String>),
}

/// The part of a search that covers history. Runs on a snapshot, without the pane's lock.
pub struct HistorySearch {
    pattern: Pattern,
    reader: TextReader,
}

impl HistorySearch {
    /// Splits a search from `start` into a search of the lines above the screen, if any, and the
    /// start of the remainder.
    pub(crate) fn split_off(
        pattern: &Pattern,
        start: SearchStart,
        terminal: &Terminal,
    ) -> (Option<Self>, SearchStart) {
        let screen_line = terminal.get_screen_line();
        match start {
            SearchStart::Line(line) if line < screen_line => {
                let (reader, _) = terminal.read_lines(line..screen_line, u64::MAX, false);
                let search = Self { pattern: pattern.clone_with_new_cache(), reader };
                (Some(search), SearchStart::Line(screen_line))
            }
            start => (None, start),
        }
    }

    /// Returns the first line that matches.
    pub async fn find_line(self) -> Option<String> {
        let Self { pattern, mut reader } = self;
        let mut state = (pattern, String::new());
        while !reader.is_finished() {
            let (mut pattern, mut text) = state;
            let search_chunk = move |chunk: String| {
                let complete_length = chunk.rfind('\n').map_or(0, |end| text.len() + end + 1);
                text += &chunk;
                match text[..complete_length].lines().find(|line| pattern.is_match_at(line, 0)) {
                    Some(line) => ControlFlow::Break(line.to_owned()),
                    None => {
                        // The remainder is the start of a line that the next chunk continues.
                        text.drain(..complete_length);
                        ControlFlow::Continue((pattern, text))
                    }
                }
            };
            let (next_reader, search_result) = spawn_chunk_read(reader, search_chunk).await.ok()?;
            reader = next_reader;
            state = match search_result {
                ControlFlow::Break(line) => return Some(line),
                ControlFlow::Continue(state) => state,
            };
        }
        None
    }
}

/// A pending search for a pattern in one pane's screen and future output.
pub struct Search {
    pattern: Pattern,
    /// Text before this position has scrolled off the screen and has been searched.
    scan_position: Position,
    /// The first line that may match while the terminal is in `start_generation`.
    start_line: u64,
    start_generation: u64,
    echo_filter: Option<EchoFilter>,
    sender: Option<oneshot::Sender<String>>,
}

impl Search {
    pub fn new(
        pattern: Pattern,
        start: SearchStart,
        terminal: &Terminal,
    ) -> (Self, oneshot::Receiver<String>) {
        let (sender, receiver) = oneshot::channel();
        let (scan_position, echo_filter) = match start {
            SearchStart::Screen => (terminal.get_screen_start(), None),
            SearchStart::Line(line) => (Position { line, offset: 0 }, None),
            SearchStart::AfterInput(typed_texts) => {
                (terminal.get_screen_start(), Some(EchoFilter::new(terminal, &typed_texts)))
            }
        };
        let search = Self {
            pattern,
            scan_position,
            start_line: scan_position.line,
            start_generation: terminal.generation(),
            echo_filter,
            sender: Some(sender),
        };
        (search, receiver)
    }

    pub fn is_active(&self) -> bool {
        self.sender.as_ref().is_some_and(|sender| !sender.is_closed())
    }

    /// Searches the lines that may have changed. Returns whether the search is still active.
    pub fn scan_output(&mut self, terminal: &Terminal) -> bool {
        let cursor = terminal.get_cursor_position();
        let screen_start = terminal.get_screen_start();
        let Position { line, offset } =
            std::mem::replace(&mut self.scan_position, screen_start).min(screen_start);
        let lower_bound = Position {
            line: if self.start_generation == terminal.generation() { self.start_line } else { 0 },
            offset: 0,
        };
        let scan_start =
            Position { line, offset: offset.saturating_sub(RESCAN_COLUMNS) }.max(lower_bound);
        let line = terminal.visit_lines(scan_start, false, |start, line| {
            let has_cursor = start.line == cursor.line;
            let bounds = match &mut self.echo_filter {
                Some(echo_filter) => {
                    echo_filter.get_match_bounds(terminal, start.line, line, has_cursor)
                }
                None => Some(MatchBounds::default()),
            };
            let Some(MatchBounds { min_start, end_after_offset }) = bounds else {
                return ControlFlow::Continue(());
            };
            // Matching from the second character keeps `^` from matching in mid-line.
            let min_start =
                min_start.max(if start.offset > 0 { line.ceil_char_boundary(1) } else { 0 });
            let mut is_match = |line: &str| match end_after_offset {
                None => self.pattern.is_match_at(line, min_start),
                Some(offset) => self.pattern.has_match_ending_after(line, offset),
            };
            // Lines are trimmed, but a pattern may include the space that ends a prompt.
            let count_trailing_spaces = || {
                (cursor.offset.saturating_sub(start.offset) as usize).saturating_sub(line.width())
            };
            if is_match(line)
                || has_cursor && is_match(&(line.to_owned() + &" ".repeat(count_trailing_spaces())))
            {
                return ControlFlow::Break(line.to_owned());
            }
            ControlFlow::Continue(())
        });
        if let Some(line) = line
            && let Some(sender) = self.sender.take()
        {
            _ = sender.send(line);
        }
        self.is_active()
    }
}
