//! Incremental search in a pane's history.

use std::ops::{ControlFlow, Range};

use regex::{Regex, RegexBuilder};
use witty_mux::Pane;
use witty_term::{Position, Terminal};

/// A position after all text. A search for an older match from here finds the newest one.
pub const END_POSITION: Position = Position { line: u64::MAX, offset: 0 };

const MAX_PATTERN_BYTES: usize = 1024;
/// The number of lines searched under one acquisition of the pane's lock, which blocks its output.
const LINES_PER_BATCH: u64 = 2048;

#[derive(Default)]
pub struct SearchState {
    pattern: String,
    error_message: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SearchDirection {
    Older,
    Newer,
}

impl SearchState {
    pub fn format_prompt(&self) -> String {
        let status = self.error_message.unwrap_or("Enter older  Down newer  Escape stays");
        format!("search: {}▏ {status}", self.pattern)
    }

    /// Appends the first line of `text` to the pattern, up to `MAX_PATTERN_BYTES` in total.
    pub fn append_to_pattern(&mut self, text: &str) {
        self.pattern += text.lines().next().unwrap_or_default();
        self.pattern.truncate(self.pattern.floor_char_boundary(MAX_PATTERN_BYTES));
    }

    pub fn remove_last_char(&mut self) {
        self.pattern.pop();
    }

    /// Returns the nearest match in `pane` that starts before or after `origin`, according to
    /// `direction`. If a non-empty pattern has no match, records the reason for the prompt.
    pub fn find_next_match(
        &mut self,
        pane: &Pane,
        origin: Position,
        direction: SearchDirection,
    ) -> Option<Range<Position>> {
        self.error_message = None;
        if self.pattern.is_empty() {
            return None;
        }
        let Ok(regex) = compile_pattern(&self.pattern) else {
            self.error_message = Some("invalid regular expression");
            return None;
        };
        let range = find_match_in_pane(pane, &regex, origin, direction);
        if range.is_none() {
            let is_first_search = origin == END_POSITION;
            self.error_message = Some(if is_first_search { "no match" } else { "no more matches" });
        }
        range
    }
}

/// Compiles `pattern`, which is case-insensitive unless it contains an uppercase letter.
fn compile_pattern(pattern: &str) -> Result<Regex, regex::Error> {
    RegexBuilder::new(pattern).case_insensitive(!pattern.contains(char::is_uppercase)).build()
}

/// Searches the line of `origin`, then batches of `LINES_PER_BATCH` lines in `direction`.
fn find_match_in_pane(
    pane: &Pane,
    regex: &Regex,
    origin: Position,
    direction: SearchDirection,
) -> Option<Range<Position>> {
    let (first_line, last_line) = pane.read_terminal(|terminal| {
        (terminal.get_first_line(), terminal.get_screen_line() + u64::from(terminal.size().rows))
    });
    let origin_line = origin.line.clamp(first_line, last_line);
    let mut lines = origin_line..origin_line + 1;
    loop {
        let range = pane.read_terminal(|terminal| {
            find_match_in_lines(terminal, regex, lines.clone(), origin, direction)
        });
        if range.is_some() {
            return range;
        }
        lines = match direction {
            SearchDirection::Older if lines.start > first_line => {
                lines.start.saturating_sub(LINES_PER_BATCH).max(first_line)..lines.start
            }
            SearchDirection::Newer if lines.end < last_line => {
                lines.end..lines.end + LINES_PER_BATCH
            }
            _ => return None,
        };
    }
}

fn find_match_in_lines(
    terminal: &Terminal,
    regex: &Regex,
    lines: Range<u64>,
    origin: Position,
    direction: SearchDirection,
) -> Option<Range<Position>> {
    let mut matches = Vec::new();
    terminal.visit_lines(Position { line: lines.start, offset: 0 }, false, |line_start, text| {
        if line_start.line >= lines.end {
            return ControlFlow::Break(());
        }
        for regex_match in regex.find_iter(text).filter(|regex_match| !regex_match.is_empty()) {
            matches.push((line_start, regex_match.range()));
        }
        ControlFlow::Continue(())
    });
    // Mapping bytes to cells is slow, so a binary search maps only a few matches.
    let to_cell_range = |(line_start, bytes): &(Position, Range<usize>)| {
        terminal.map_bytes_to_cells(*line_start, bytes.clone())
    };
    let index = match direction {
        SearchDirection::Older => {
            matches.partition_point(|entry| to_cell_range(entry).start < origin).checked_sub(1)?
        }
        SearchDirection::Newer => {
            matches.partition_point(|entry| to_cell_range(entry).start <= origin)
        }
    };
    matches.get(index).map(to_cell_range)
}

#[cfg(test)]
mod tests {
    use SearchDirection::{Newer, Older};
    use witty_term::Size;

    use super::*;

    #[test]
    fn finds_nearest_match_in_each_direction() {
        let mut terminal = Terminal::new(Size { cols: 6, rows: 2 }, Default::default());
        terminal.feed("ab 世界 ab\r\nnone\r\nAB".as_bytes());
        for (pattern, (line, offset), direction, expected) in [
            ("ab", (u64::MAX, 0), Older, Some((2, 0))),
            ("ab", (2, 0), Older, Some((0, 8))),
            ("ab", (0, 0), Older, None),
            ("ab", (0, 0), Newer, Some((0, 8))),
            ("AB", (0, 0), Newer, Some((2, 0))),
            ("x*", (0, 0), Newer, None),
        ] {
            let regex = compile_pattern(pattern).unwrap();
            let origin = Position { line, offset };
            let range = find_match_in_lines(&terminal, &regex, 0..3, origin, direction);
            let actual = range.map(|range| (range.start.line, range.start.offset));
            assert_eq!(actual, expected, "{pattern} {direction:?} from {origin:?}");
        }
    }

    #[test]
    fn limits_pattern_to_first_line_and_max_bytes() {
        let mut search = SearchState::default();
        search.append_to_pattern("ab\ncd");
        assert_eq!(search.pattern, "ab");
        search.append_to_pattern(&"世".repeat(MAX_PATTERN_BYTES));
        assert_eq!(search.pattern.len(), MAX_PATTERN_BYTES - 2);
    }
}
