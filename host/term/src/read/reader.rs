//! Reading any amount of text in bounded steps, without access to the terminal.

use std::collections::VecDeque;
use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use super::text::{TextFormat, TextWriter};
use crate::history::{self, Page, TextRow};
use crate::{Position, Terminal};

/// The number of history pages, of about 32 KB each, that one [`TextReader::read_chunk`] decodes.
const PAGES_PER_STEP: usize = 6;

/// A snapshot of some rows, which later output does not change. It shares history's pages with the
/// terminal, so it is cheap to make under a lock, and is then read without the lock.
pub struct TextReader {
    pages: VecDeque<Arc<Page>>,
    history_range: Range<Position>,
    screen_rows: Vec<ScreenRow>,
    /// The packed runs of all rows in `screen_rows`.
    screen_runs: Vec<u8>,
    is_alternate: bool,
    cols: usize,
    /// The start of the first row to read. While `seek` is set, the earliest row counted so far.
    start_position: Position,
    seek: Option<BackwardSeek>,
    /// Reading stops before this line, or after `max_rows` rows.
    end_line: u64,
    max_rows: usize,
    writer: TextWriter,
    row_count: usize,
    line_count: usize,
    is_finished: bool,
}

struct ScreenRow {
    start: Position,
    runs: Range<usize>,
    ends_line: bool,
}

/// A backward scan of history, which finds the first of the last `target_row_count` rows.
struct BackwardSeek {
    target_row_count: usize,
    counted_rows: usize,
    /// The number of final rows that are omitted from the text.
    skipped_rows: usize,
    /// The number of the reader's oldest pages that have not been counted yet.
    page_count: usize,
}

impl Terminal {
    /// Returns a reader of the last `rows` rows up to the bottom of the screen, or of the screen.
    pub fn read_rows(&self, rows: Option<usize>, format: TextFormat) -> TextReader {
        let rows = rows.unwrap_or(self.size().rows.into());
        TextReader::new(self, self.is_alternate(), format).select_last_rows(self, rows)
    }

    /// Returns a reader of the last `history_rows` of history and of the main screen, even while
    /// that is hidden, as whole lines with their styles.
    pub fn read_transcript(&self, history_rows: usize) -> TextReader {
        let format =
            TextFormat { joins_wrapped_rows: true, keeps_styles: true, hides_dim_text: false };
        let rows = history_rows.saturating_add(self.size().rows.into());
        TextReader::new(self, false, format).select_last_rows(self, rows)
    }

    /// Returns a reader of the last `max_count` of the lines numbered `lines`, with wrapped rows
    /// joined, and whether any of `lines` is missing from it in whole or in part.
    pub fn read_lines(
        &self,
        lines: Range<u64>,
        max_count: u64,
        keeps_styles: bool,
    ) -> (TextReader, bool) {
        let format = TextFormat { joins_wrapped_rows: true, keeps_styles, hides_dim_text: false };
        let mut reader = TextReader::new(self, self.is_alternate(), format);
        reader.end_line =
            lines.end.min(reader.screen_rows.last().map_or(0, |row| row.start.line + 1));
        let first_line = lines.start.max(reader.end_line.saturating_sub(max_count));
        reader.start_position = Position { line: first_line, offset: 0 };
        reader.pages = self.emulator.history.share_pages(reader.start_position, usize::MAX);
        let is_truncated =
            first_line > lines.start || reader.start_position < reader.history_range.start;
        (reader, is_truncated && !lines.is_empty())
    }
}

impl TextReader {
    /// Copies the screen. The reader has no pages yet.
    fn new(terminal: &Terminal, is_alternate: bool, format: TextFormat) -> Self {
        let mut screen = Vec::with_capacity(terminal.size().rows.into());
        let mut screen_runs = Vec::new();
        _ = terminal.visit_screen_rows::<()>(is_alternate, Position::default(), |row| {
            let offset = screen_runs.len();
            row.runs.iter().for_each(|run| run.pack_into(&mut screen_runs));
            let runs = offset..screen_runs.len();
            screen.push(ScreenRow { start: row.start, runs, ends_line: row.ends_line });
            ControlFlow::Continue(())
        });
        let history = &terminal.emulator.history;
        Self {
            pages: VecDeque::new(),
            history_range: history.start()..history.end(),
            screen_rows: screen,
            screen_runs,
            is_alternate,
            cols: terminal.size().cols.into(),
            start_position: history.end(),
            seek: None,
            end_line: u64::MAX,
            max_rows: usize::MAX,
            writer: TextWriter::new(format),
            row_count: 0,
            line_count: 0,
            is_finished: false,
        }
    }

    fn select_last_rows(mut self, terminal: &Terminal, rows: usize) -> Self {
        let screen_row_count = self.screen_rows.len();
        if rows < screen_row_count {
            self.start_position = self.screen_rows[screen_row_count - rows.max(1)].start;
        }
        // A closed page holds at least one row.
        let max_pages = rows.saturating_sub(screen_row_count);
        self.pages = terminal.emulator.history.share_pages(Position::default(), max_pages);
        let counted_rows = rows.min(screen_row_count);
        self.seek = Some(BackwardSeek {
            target_row_count: rows,
            counted_rows,
            skipped_rows: 0,
            page_count: self.pages.len(),
        });
        self
    }

    /// Omits the last `count` rows from a reader of rows. The first row is never omitted.
    pub fn skip_last_rows(mut self, count: usize) -> Self {
        if let Some(seek) = &mut self.seek {
            seek.skipped_rows = count;
        }
        self
    }

    /// Decodes at most `PAGES_PER_STEP` pages, and returns the text that it produced, which may be
    /// empty. All of the screen's text is in the last chunk.
    pub fn read_chunk(&mut self) -> String {
        let page_budget = self.seek_first_row(PAGES_PER_STEP);
        if self.seek.is_some() || self.is_finished {
            return String::new();
        }
        self.is_finished = self.write_pages(page_budget).is_break();
        if !self.is_finished && self.pages.is_empty() {
            self.write_screen();
            self.is_finished = true;
        }
        self.writer.take_text()
    }

    /// Returns all of the remaining text.
    pub fn read_to_end(&mut self) -> String {
        let mut text = self.read_chunk();
        while !self.is_finished {
            text += &self.read_chunk();
        }
        text
    }

    /// Returns whether the last chunk has been read.
    pub fn is_finished(&self) -> bool {
        self.is_finished
    }

    /// Returns the number of rows read so far, before joining.
    pub fn row_count(&self) -> usize {
        self.row_count
    }

    /// Returns the number of newlines read so far.
    pub fn line_count(&self) -> usize {
        self.line_count
    }

    /// Returns whether the terminal had rows before the first row read. Valid once reading has
    /// finished.
    pub fn has_earlier_rows(&self) -> bool {
        self.start_position > self.history_range.start
    }

    /// Continues `seek` through at most `page_budget` pages, and returns the unused budget.
    fn seek_first_row(&mut self, mut page_budget: usize) -> usize {
        let Some(seek) = &mut self.seek else { return page_budget };
        while seek.counted_rows < seek.target_row_count && seek.page_count > 0 {
            if page_budget == 0 {
                return 0;
            }
            page_budget -= 1;
            seek.page_count -= 1;
            let row_starts =
                self.pages[seek.page_count].list_row_starts(self.history_range.clone(), self.cols);
            let row_count = row_starts.len().min(seek.target_row_count - seek.counted_rows);
            self.start_position = row_starts
                .get(row_starts.len() - row_count)
                .copied()
                .unwrap_or(self.start_position);
            seek.counted_rows += row_count;
        }
        self.pages.drain(..seek.page_count);
        let first_row = seek.counted_rows.min(1);
        self.max_rows = seek.counted_rows.saturating_sub(seek.skipped_rows).max(first_row);
        self.seek = None;
        page_budget
    }

    fn write_pages(&mut self, page_budget: usize) -> ControlFlow<()> {
        let start_position = self.start_position.max(self.history_range.start);
        // A line in history can continue on the main screen, but never on the alternate screen.
        let line_end = self.is_alternate.then_some(self.history_range.end);
        for _ in 0..page_budget {
            let Some(page) = self.pages.pop_front() else { break };
            page.visit_rows(start_position, self.cols, &mut |row| {
                self.write_row(&row.with_line_end_at(line_end))
            })?;
        }
        ControlFlow::Continue(())
    }

    fn write_screen(&mut self) {
        let screen_runs = std::mem::take(&mut self.screen_runs);
        let mut runs = Vec::new();
        for ScreenRow { start, runs: range, ends_line } in std::mem::take(&mut self.screen_rows) {
            runs.clear();
            runs.extend(history::iter_runs(&screen_runs[range]));
            let row = TextRow { start, runs: &runs, ends_line };
            if start >= self.start_position && self.write_row(&row).is_break() {
                break;
            }
        }
    }

    fn write_row(&mut self, row: &TextRow) -> ControlFlow<()> {
        if row.start.line >= self.end_line || self.row_count == self.max_rows {
            return ControlFlow::Break(());
        }
        self.row_count += 1;
        let ends_line = row.ends_line || self.row_count == self.max_rows;
        self.line_count += usize::from(self.writer.write_row(&TextRow { ends_line, ..*row }));
        ControlFlow::Continue(())
    }
}
