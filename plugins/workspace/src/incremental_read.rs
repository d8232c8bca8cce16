//! Incremental reads (`--since`) and their cursors.

use witty_sdk::screen::{self, ReadCursor, TextStream};
use witty_sdk::{Error, PaneId, Result, data};

#[data]
pub struct IncrementalRead {
    /// The cursor to pass to --since in the next read
    pub cursor: String,
    /// True if the screen was cleared or switched, so the text may repeat earlier lines
    pub reset: bool,
    /// The incomplete last line, which a later read returns in full
    partial: String,
}

/// Parses a cursor of the form `g<generation>.l<line>`. Returns `None` if it is empty.
pub fn parse_cursor(cursor: &str) -> Result<Option<ReadCursor>> {
    let parse_fields = |cursor: &str| {
        let (generation, line) = cursor.strip_prefix('g')?.split_once(".l")?;
        Some(ReadCursor { generation: generation.parse().ok()?, line: line.parse().ok()? })
    };
    match cursor.trim() {
        "" => Ok(None),
        cursor => parse_fields(cursor).map(Some).ok_or_else(|| {
            Error::invalid(format!("invalid cursor {cursor:?}: expected a cursor from `get-text`; --since '' returns an initial one"))
        }),
    }
}

/// Opens a stream of the lines after `cursor`, limited to the last `max_lines`. The returned flag
/// is true if any lines are missing.
pub fn open_stream(
    pane: PaneId,
    cursor: &str,
    max_lines: Option<u32>,
    keeps_ansi: bool,
) -> Result<(TextStream, bool, IncrementalRead)> {
    let (stream, screen::Delta { partial, next: next_cursor, truncated: is_truncated, reset, .. }) =
        screen::stream_since(pane, parse_cursor(cursor)?, max_lines, keeps_ansi)?;
    let cursor = format!("g{}.l{}", next_cursor.generation, next_cursor.line);
    Ok((stream, is_truncated, IncrementalRead { cursor, reset, partial }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_cursor_and_rejects_other_text() {
        let cursor = parse_cursor("g3.l42\n").unwrap().unwrap();
        assert_eq!((cursor.generation, cursor.line), (3, 42));
        assert!(parse_cursor("").unwrap().is_none());
        for text in ["42", "g3", "g.l1", "g1.l-1"] {
            assert!(parse_cursor(text).is_err(), "{text}");
        }
    }
}
