//! Scrollback history: the rows that have scrolled off the main screen.

mod page;
mod run;

use std::collections::VecDeque;
use std::mem;
use std::ops::ControlFlow;
use std::sync::Arc;

pub(crate) use page::{Page, TextRow};
pub(crate) use run::{Run, iter_runs, pack_row};

use crate::Position;
use crate::grid::{Cell, InternTables};

/// A page is closed at the first line end after this many bytes.
const PAGE_BYTES: usize = 32 << 10;
/// A page is closed at this size even inside a line, which bounds the wrapping work of a read.
const MAX_PAGE_BYTES: usize = 128 << 10;
/// The number of pages left uncompressed during bulk output, which usually evicts them before
/// compression would save memory.
const MAX_UNCOMPRESSED_PAGES: usize = 128;
/// A page that took more feeds than this to fill is from slow output, and is compressed at once.
const MAX_BULK_FEEDS_PER_PAGE: usize = 32;
/// The number of pages that one feed may add before the row limit is enforced within that feed.
const MAX_UNTRIMMED_PAGES: usize = 2048;
/// The number of pages that one call of `compress_step` compresses.
const PAGES_PER_COMPACTION_STEP: usize = 4;
/// The row count above which `row_extents` is not shrunk, since moving it would take milliseconds.
const MAX_SHRUNK_ROWS: usize = 1 << 18;
const MAX_EPOCHS: usize = 1024;
/// A line is broken at this many columns, well before its offsets overflow.
const MAX_LINE_COLS: u32 = 1 << 31;

pub(crate) struct History {
    /// The full pages, oldest first. Compressed pages precede uncompressed ones. A
    /// [`TextReader`](crate::TextReader) may share them.
    closed_pages: VecDeque<Arc<Page>>,
    open_page: Page,
    /// The buffer of a dropped page, which the next page reuses.
    spare_buffer: Vec<u8>,
    untrimmed_page_count: usize,
    /// The number of feeds since `open_page` was created.
    feed_count: usize,
    /// The rows from `start` to `end`, with the widths they had when they left the screen. They
    /// allow an exact row limit without decompressing a page.
    row_extents: VecDeque<RowExtent>,
    max_rows: usize,
    start: Position,
    end: Position,
    /// The first line of each epoch. An epoch begins at creation and each time history is cleared.
    epoch_start_lines: VecDeque<u64>,
}

/// The column count of a row and its line-end flag, in two bytes.
#[derive(Clone, Copy)]
struct RowExtent(u16);

impl RowExtent {
    fn new(cols: usize, ends_line: bool) -> Self {
        Self((cols as u16) << 1 | u16::from(ends_line))
    }

    fn cols(self) -> usize {
        (self.0 >> 1).into()
    }

    fn ends_line(self) -> bool {
        self.0 & 1 != 0
    }
}

impl History {
    pub fn new(max_rows: usize) -> Self {
        Self {
            closed_pages: VecDeque::new(),
            open_page: Page::default(),
            spare_buffer: Vec::new(),
            untrimmed_page_count: 0,
            feed_count: 0,
            row_extents: VecDeque::new(),
            max_rows,
            start: Position::default(),
            end: Position::default(),
            epoch_start_lines: [0].into(),
        }
    }

    /// Empties the history, and numbers the next row from `start`.
    pub fn reset_to(&mut self, start: Position) {
        self.end = start;
        self.epoch_start_lines.clear();
        self.clear();
    }

    pub fn set_max_rows(&mut self, max_rows: usize) {
        self.max_rows = max_rows;
    }

    pub fn start(&self) -> Position {
        self.start
    }

    /// Returns the position at which the main screen's top row starts.
    pub fn end(&self) -> Position {
        self.end
    }

    pub fn push_row(&mut self, cells: &[Cell], ends_line: bool, tables: &InternTables) {
        let ends_line = ends_line || self.end.offset >= MAX_LINE_COLS;
        let page_limit = if self.end.offset == 0 { PAGE_BYTES } else { MAX_PAGE_BYTES };
        if self.open_page.bytes.len() >= page_limit {
            self.close_page();
        }
        pack_row(cells, ends_line, tables, &mut self.open_page.bytes);
        self.row_extents.push_back(RowExtent::new(cells.len(), ends_line));
        self.end = self.end.advance_row(cells.len(), ends_line);
    }

    /// Ends the last line, if it continues in the screen's top row.
    pub fn end_line(&mut self, tables: &InternTables) {
        if self.end.offset > 0 {
            self.push_row(&[], true, tables);
        }
    }

    #[cold]
    fn close_page(&mut self) {
        let mut next_page = Page::new(self.end, mem::take(&mut self.spare_buffer));
        // The extra capacity fits the row that crosses `PAGE_BYTES`, so that the buffer does not
        // double.
        next_page.bytes.reserve_exact(PAGE_BYTES + PAGE_BYTES / 16);
        self.closed_pages.push_back(Arc::new(mem::replace(&mut self.open_page, next_page)));

        // Up to two pages are compressed per page added, so that a backlog shrinks without a long
        // pause.
        let uncompressed_limit = if mem::take(&mut self.feed_count) > MAX_BULK_FEEDS_PER_PAGE {
            0
        } else {
            MAX_UNCOMPRESSED_PAGES
        };
        // This check avoids the binary search for uncompressed pages in a short history.
        if self.closed_pages.len() > uncompressed_limit {
            self.compress_pages(
                self.count_uncompressed_pages().saturating_sub(uncompressed_limit).min(2),
            );
        }

        self.untrimmed_page_count += 1;
        if self.untrimmed_page_count > MAX_UNTRIMMED_PAGES {
            self.trim_to_limit();
        }
    }

    fn count_uncompressed_pages(&self) -> usize {
        self.closed_pages.len() - self.closed_pages.partition_point(|page| page.is_compressed())
    }

    /// Compresses up to `count` of the oldest closed pages that are not compressed.
    fn compress_pages(&mut self, count: usize) {
        let first_uncompressed = self.closed_pages.len() - self.count_uncompressed_pages();
        for page in self.closed_pages.range_mut(first_uncompressed..).take(count) {
            let compressed_page = Arc::new(page.compress());
            if let Some(uncompressed_page) = Arc::into_inner(mem::replace(page, compressed_page)) {
                self.spare_buffer = uncompressed_page.bytes;
            }
        }
    }

    /// Drops the rows over the limit, which were retained until the end of the previous feed.
    pub fn begin_feed(&mut self) {
        self.feed_count += 1;
        self.trim_to_limit();
    }

    /// Drops the oldest rows until at most `max_rows` remain.
    fn trim_to_limit(&mut self) {
        self.untrimmed_page_count = 0;
        for row in self.row_extents.drain(..self.row_extents.len().saturating_sub(self.max_rows)) {
            self.start = self.start.advance_row(row.cols(), row.ends_line());
        }
        while self.closed_pages.get(1).map_or(self.open_page.start, |page| page.start) <= self.start
            && let Some(page) = self.closed_pages.pop_front()
        {
            if let Some(page) = Arc::into_inner(page).filter(|page| !page.is_compressed()) {
                self.spare_buffer = page.bytes;
            }
        }
    }

    /// Compresses up to `PAGES_PER_COMPACTION_STEP` pages, and returns whether any remain
    /// uncompressed.
    pub fn compress_step(&mut self) -> bool {
        self.compress_pages(PAGES_PER_COMPACTION_STEP);
        self.count_uncompressed_pages() > 0
    }

    pub fn compact(&mut self) {
        self.compress_pages(usize::MAX);
        self.spare_buffer = Vec::new();
        self.open_page.bytes.shrink_to_fit();
        if self.row_extents.len() <= MAX_SHRUNK_ROWS {
            self.row_extents.shrink_to_fit();
        }
    }

    /// Removes every row and starts an epoch. Line numbering continues.
    pub fn clear(&mut self) {
        self.closed_pages.clear();
        self.open_page = Page::new(self.end, mem::take(&mut self.open_page.bytes));
        self.row_extents.clear();
        self.start = self.end;
        if self.epoch_start_lines.back() != Some(&self.end.line) {
            if self.epoch_start_lines.len() == MAX_EPOCHS {
                self.epoch_start_lines.pop_front();
            }
            self.epoch_start_lines.push_back(self.end.line);
        }
    }

    /// Returns the current equivalent of `position`, or `None` if that is past the end of history.
    ///
    /// Programs redraw by clearing history and printing it again, so a position in an earlier epoch
    /// maps to the same line offset in the current epoch.
    pub fn resolve_position(&self, position: Position) -> Option<Position> {
        let epoch_start_line =
            self.epoch_start_lines.iter().rfind(|&&line| line <= position.line)?;
        let line = self.epoch_start_lines.back()?.saturating_add(position.line - epoch_start_line);
        Some(Position { line, ..position }.max(self.start))
            .filter(|&resolved_position| resolved_position < self.end)
    }

    /// Removes the text from `end` onwards. `end` must be the start of a row at some width.
    pub fn truncate(&mut self, end: Position) {
        while self.open_page.start > end
            && let Some(page) = self.closed_pages.pop_back()
        {
            self.open_page = Arc::unwrap_or_clone(page);
        }
        self.open_page = self.open_page.copy_prefix(end);
        self.start = self.start.min(end);

        let later_lines = (self.end.line - end.line) as usize;
        let line_ends = self.row_extents.iter().enumerate().filter(|(_, row)| row.ends_line());
        let (mut retained_row_count, mut offset) = match line_ends.rev().nth(later_lines) {
            Some((index, _)) => (index + 1, 0),
            None => (0, self.start.offset),
        };
        while offset < end.offset
            && let Some(row) = self.row_extents.get_mut(retained_row_count)
        {
            *row = RowExtent::new(row.cols().min((end.offset - offset) as usize), false);
            offset += row.cols() as u32;
            retained_row_count += 1;
        }
        self.row_extents.truncate(retained_row_count);
        self.end = end;
    }

    /// Visits the rows, wrapped at `cols`, from the one that contains `start_position`.
    pub fn visit_rows<T>(
        &self,
        start_position: Position,
        cols: usize,
        mut visit: impl FnMut(&TextRow) -> ControlFlow<T>,
    ) -> ControlFlow<T> {
        let start_position = start_position.max(self.start);
        if start_position >= self.end {
            return ControlFlow::Continue(());
        }
        self.iter_pages(self.find_page_index(start_position))
            .try_for_each(|page| page.visit_rows(start_position, cols, &mut visit))
    }

    /// Returns the pages from the one that contains `start_position`, but only the last `max_count`
    /// of those. Closed pages are shared, and the open one is copied.
    pub fn share_pages(&self, start_position: Position, max_count: usize) -> VecDeque<Arc<Page>> {
        let start_position = start_position.max(self.start);
        if start_position >= self.end || max_count == 0 {
            return VecDeque::new();
        }
        // The open page may be empty, so it does not count.
        let first_index = self
            .find_page_index(start_position)
            .max(self.closed_pages.len().saturating_sub(max_count));
        self.closed_pages
            .range(first_index..)
            .cloned()
            .chain([Arc::new(self.open_page.clone())])
            .collect()
    }

    fn iter_pages(&self, first_index: usize) -> impl DoubleEndedIterator<Item = &Page> {
        self.closed_pages.range(first_index..).map(Arc::as_ref).chain([&self.open_page])
    }

    /// Returns the start of the row `count` rows above the one that contains `start_position`, or
    /// of the first row if there are fewer.
    pub fn find_row_above(
        &self,
        start_position: Position,
        mut count: usize,
        cols: usize,
    ) -> Position {
        let mut row_start = start_position;
        for page in self
            .iter_pages(0)
            .rev()
            .skip(self.closed_pages.len() - self.find_page_index(start_position))
        {
            if count == 0 {
                break;
            }
            let row_starts = page.list_row_starts(self.start..start_position, cols);
            let row_count = count.min(row_starts.len());
            row_start = row_starts.get(row_starts.len() - row_count).copied().unwrap_or(row_start);
            count -= row_count;
        }
        row_start
    }

    /// Returns the index of the page that contains `position`. The open page has the last index.
    fn find_page_index(&self, position: Position) -> usize {
        if position >= self.open_page.start {
            return self.closed_pages.len();
        }
        self.closed_pages.partition_point(|page| page.start <= position).saturating_sub(1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Adds rows of 100 columns, and returns the number of uncompressed closed pages.
    fn feed_and_count_uncompressed(
        history: &mut History,
        feed_count: usize,
        rows_per_feed: usize,
    ) -> usize {
        for _ in 0..feed_count {
            history.begin_feed();
            (0..rows_per_feed).for_each(|_| {
                history.push_row(&[Cell::BLANK; 100], true, &InternTables::default())
            });
        }
        history.closed_pages.iter().filter(|page| !page.is_compressed()).count()
    }

    #[test]
    fn compresses_bulk_output_when_rate_drops() {
        let mut history = History::new(10_000);
        assert_eq!(feed_and_count_uncompressed(&mut history, 500, 40), history.closed_pages.len());
        assert_eq!(feed_and_count_uncompressed(&mut history, 12_000, 1), 0);
        assert!(feed_and_count_uncompressed(&mut history, 500, 40) > 0);
        history.compact();
        assert_eq!(feed_and_count_uncompressed(&mut history, 0, 0), 0);
    }

    #[test]
    fn limits_uncompressed_pages_in_long_history() {
        assert_eq!(
            feed_and_count_uncompressed(&mut History::new(100_000), 1500, 40),
            MAX_UNCOMPRESSED_PAGES
        );
    }

    #[test]
    fn drops_old_pages_of_unterminated_line() {
        let mut history = History::new(100);
        for _ in 0..20_000 {
            history.begin_feed();
            history.push_row(&[Cell::BLANK; 100], false, &InternTables::default());
            assert!(history.closed_pages.len() <= 1);
        }
    }
}
