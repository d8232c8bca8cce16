//! Incremental reads of a pane's completed lines, which return each line exactly once.

use std::ops::ControlFlow;

use witty_term::{Position, Terminal, TextReader};

/// The maximum width of the returned partial line, which is read under the pane's lock.
const MAX_PARTIAL_COLS: u32 = 1_000_000;

/// The position of an incremental reader.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ReadCursor {
    /// The pane's screen generation. Line numbers are comparable only within one generation.
    pub generation: u64,
    /// The first unread line.
    pub line: u64,
}

/// The output since a [`ReadCursor`].
pub struct IncrementalRead {
    /// The completed lines, each with its newline.
    pub lines: TextReader,
    /// The current text of the cursor's line.
    pub partial_line: String,
    /// The cursor for the next read.
    pub next_cursor: ReadCursor,
    /// True if unread lines were evicted from history, or exceeded the line limit.
    pub is_truncated: bool,
    /// True if the screen was cleared or switched, so `lines` may repeat earlier text.
    pub is_reset: bool,
}

/// Returns the text of the line that the cursor is on.
fn read_cursor_line(terminal: &Terminal, with_ansi: bool) -> String {
    let cursor = terminal.get_cursor_position();
    let start = Position { offset: cursor.offset.saturating_sub(MAX_PARTIAL_COLS), ..cursor };
    terminal
        .visit_lines(start, with_ansi, |_, line| ControlFlow::Break(line.to_owned()))
        .unwrap_or_default()
}

/// Reads the last `max_lines` completed lines after `read_cursor`, or from the top of the screen.
pub fn read_lines_since(
    terminal: &Terminal,
    generation: u64,
    read_cursor: Option<ReadCursor>,
    max_lines: u64,
    has_exited: bool,
    with_ansi: bool,
) -> IncrementalRead {
    let cursor = terminal.get_cursor_position();
    let top_line = terminal.get_screen_line();
    let bottom_line = top_line + u64::from(terminal.size().rows);
    let is_reset = read_cursor.is_some_and(|read_cursor| {
        read_cursor.generation != generation || read_cursor.line > bottom_line
    });
    let start_line = match read_cursor {
        Some(read_cursor) if !is_reset => read_cursor.line,
        // Include unread lines that scrolled off before the screen was cleared.
        Some(read_cursor) if read_cursor.generation >> 32 == generation >> 32 => {
            read_cursor.line.min(top_line)
        }
        // The pane was respawned, so all of its output is unread.
        Some(_) => 0,
        None => top_line,
    };
    let is_baseline = read_cursor.is_none() || is_reset;
    // A full-screen program completes no lines, and an exited program's last line is final.
    let end_line = if is_baseline && terminal.is_alternate() {
        bottom_line
    } else if has_exited && cursor.offset > 0 {
        cursor.line + 1
    } else {
        cursor.line
    };
    let (lines, is_read_truncated) =
        terminal.read_lines(start_line..end_line, max_lines, with_ansi);
    IncrementalRead {
        lines,
        partial_line: if end_line > cursor.line {
            String::new()
        } else {
            read_cursor_line(terminal, with_ansi)
        },
        next_cursor: ReadCursor { generation, line: end_line.max(start_line) },
        is_truncated: is_read_truncated
            && (read_cursor.is_some() || end_line - start_line > max_lines),
        is_reset,
    }
}

#[cfg(test)]
mod tests {
    use witty_term::Size;

    use super::*;

    fn create_terminal(output: &str) -> Terminal {
        let mut terminal = Terminal::new(Size { cols: 20, rows: 3 }, Default::default());
        terminal.feed(output.as_bytes());
        terminal
    }

    #[test]
    fn returns_each_completed_line_once() {
        let mut terminal = create_terminal("one\r\ntw");
        let mut first_read = read_lines_since(&terminal, 0, None, 10, false, false);
        assert_eq!([first_read.lines.read_chunk(), first_read.partial_line], ["one\n", "tw"]);

        terminal.feed(b"o\r\nthree");
        let mut second_read =
            read_lines_since(&terminal, 0, Some(first_read.next_cursor), 10, false, false);
        assert_eq!([second_read.lines.read_chunk(), second_read.partial_line], ["two\n", "three"]);

        let mut last_read =
            read_lines_since(&terminal, 0, Some(second_read.next_cursor), 10, true, false);
        assert_eq!([last_read.lines.read_chunk(), last_read.partial_line], ["three\n", ""]);
    }

    #[test]
    fn restarts_at_first_line_after_respawn() {
        let terminal = create_terminal("1\r\n2\r\n3\r\n4\r\n");
        let cursor = ReadCursor { generation: 0, line: 3 };
        let mut incremental_read =
            read_lines_since(&terminal, 1 << 32, Some(cursor), 10, false, false);
        assert!(incremental_read.is_reset);
        assert_eq!(incremental_read.lines.read_chunk(), "1\n2\n3\n4\n");
    }
}
