//! A page of history: the unit of reading, compression and eviction.

use std::borrow::Cow;
use std::ops::{ControlFlow, Range};

use super::run::{Run, iter_runs};
use crate::{Color, Position};

/// Packed runs. They record line ends but not wrap points, so they can be read at any width.
#[derive(Clone, Default)]
pub(crate) struct Page {
    pub start: Position,
    pub bytes: Vec<u8>,
    /// The length before compression, if `bytes` are compressed.
    uncompressed_len: Option<usize>,
}

/// One row of text, from history or the screen.
pub(crate) struct TextRow<'a> {
    pub start: Position,
    pub runs: &'a [Run<'a>],
    pub ends_line: bool,
}

impl TextRow<'_> {
    /// Returns the position at which the next row starts.
    pub fn get_end(&self) -> Position {
        self.start.advance_row(self.runs.iter().map(Run::cols).sum(), self.ends_line)
    }

    /// Returns this row, with `ends_line` set if the next row would start at `position`.
    pub fn with_line_end_at(&self, position: Option<Position>) -> Self {
        let ends_line =
            self.ends_line || position.is_some_and(|position| position == self.get_end());
        Self { ends_line, ..*self }
    }
}

impl Page {
    pub fn new(start: Position, mut buffer: Vec<u8>) -> Self {
        buffer.clear();
        Self { start, bytes: buffer, uncompressed_len: None }
    }

    pub fn is_compressed(&self) -> bool {
        self.uncompressed_len.is_some()
    }

    /// Returns a compressed copy of a page that is not compressed.
    pub fn compress(&self) -> Self {
        // An exact-size copy avoids the heap fragmentation that shrinking in place causes.
        let bytes = lz4_flex::block::compress(&self.bytes).as_slice().to_vec();
        Self { start: self.start, bytes, uncompressed_len: Some(self.bytes.len()) }
    }

    fn decompress(&self) -> Cow<'_, [u8]> {
        match self.uncompressed_len {
            None => Cow::Borrowed(&self.bytes),
            Some(len) => lz4_flex::block::decompress(&self.bytes, len).unwrap_or_default().into(),
        }
    }

    /// Wraps the page's text at `cols`, and visits the rows from the one that contains
    /// `start_position`.
    pub fn visit_rows<T>(
        &self,
        start_position: Position,
        cols: usize,
        visit: &mut impl FnMut(&TextRow) -> ControlFlow<T>,
    ) -> ControlFlow<T> {
        let bytes = self.decompress();
        let mut runs = iter_runs(&bytes);
        let mut start = self.start;
        while start.line < start_position.line && runs.any(|run| run.ends_line()) {
            start = start.advance_row(0, true);
        }

        let mut emit_row = |runs: &mut Vec<Run>, ends_line| {
            let row = TextRow { start, runs, ends_line };
            start = row.get_end();
            if start > start_position {
                visit(&row)?;
            }
            runs.clear();
            ControlFlow::Continue(())
        };
        let mut row = Vec::new();
        let mut remaining_cols = cols;
        'runs: for mut run in runs {
            while run.cols() > remaining_cols {
                let (head, tail) = run.split_at_col(remaining_cols);
                if head.cols() > 0 {
                    row.push(head);
                }
                // Trailing spaces with a background colour are truncated at the new width, not
                // wrapped.
                if tail.ends_line()
                    && tail.decode_style().background != Color::Default
                    && tail.text().bytes().all(|byte| byte == b' ')
                {
                    emit_row(&mut row, true)?;
                    remaining_cols = cols;
                    continue 'runs;
                }
                emit_row(&mut row, false)?;
                run = tail;
                remaining_cols = cols;
            }
            if run.cols() > 0 {
                row.push(run);
            }
            remaining_cols -= run.cols();
            if run.ends_line() {
                emit_row(&mut row, true)?;
                remaining_cols = cols;
            }
        }
        if row.is_empty() { ControlFlow::Continue(()) } else { emit_row(&mut row, false) }
    }

    /// Returns the start of each row, wrapped at `cols`, that ends within `range`.
    pub fn list_row_starts(&self, range: Range<Position>, cols: usize) -> Vec<Position> {
        let mut row_starts = Vec::new();
        _ = self.visit_rows(range.start, cols, &mut |row| {
            if row.get_end() > range.end {
                return ControlFlow::Break(());
            }
            row_starts.push(row.start);
            ControlFlow::Continue(())
        });
        row_starts
    }

    /// Returns an uncompressed page with this page's text before `end`.
    pub fn copy_prefix(&self, end: Position) -> Self {
        let mut page = Self::new(self.start, Vec::new());
        let mut run_start = self.start;
        for run in iter_runs(&self.decompress()) {
            let run_end = run_start.advance_row(run.cols(), run.ends_line());
            if run_end > end {
                if run_start < end {
                    run.split_at_col((end.offset - run_start.offset) as usize)
                        .0
                        .pack_into(&mut page.bytes);
                }
                break;
            }
            run.pack_into(&mut page.bytes);
            run_start = run_end;
        }
        page
    }
}
