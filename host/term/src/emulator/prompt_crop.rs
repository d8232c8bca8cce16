//! Keeps a shell's prompt on the same number of rows across a resize.
//!
//! On SIGWINCH a line editor moves up by the row count of its old layout, and redraws from there.
//! If those rows were reflowed, narrowing would leave a stale row and widening would erase output,
//! so they are cropped instead. The editor's text is indistinguishable from a background job's, so
//! cropping is provisional: the position of the next text identifies the rows that the editor
//! redraws, and every other row is restored.

use std::ops::Range;

use super::{CursorState, Emulator};
use crate::grid::{Cell, Row};
use crate::{Position, Size};

/// The rows that a resize has cropped, until the next text is printed.
pub(super) struct CroppedRows {
    original_rows: Vec<Row>,
    original_cursor: CursorState,
    /// The index of the first row: before the resize, and after [`Emulator::record_cropped_rows`].
    first_row: usize,
    /// The rows after the resize. A screen row that differs from its copy has been erased since.
    resized_rows: Vec<Row>,
    resized_cursor: CursorState,
}

impl CroppedRows {
    pub fn cells_mut(&mut self) -> impl Iterator<Item = &mut Cell> {
        self.original_rows.iter_mut().chain(&mut self.resized_rows).flat_map(Row::cells_mut)
    }
}

impl Emulator {
    /// Fits each row that the shell is expected to redraw to `size`. The caller must reflow the
    /// screen, and then pass the result to [`Self::record_cropped_rows`].
    pub(super) fn crop_prompt_rows(&mut self, size: Size) -> Option<CroppedRows> {
        self.uncrop_rows(self.row_count());
        self.move_prompt_to_own_line(size);
        let range = self.find_prompt_rows(size)?;
        // A line that begins in history is reflowed from there, so its rows cannot be kept.
        let start = self.get_row_start(range.start);
        if start.offset > 0 || start < self.prompt.get_start()? || !self.fits_screen(&range, size) {
            return None;
        }

        let cols = usize::from(size.cols);
        let rows = CroppedRows {
            original_rows: range.clone().map(|index| self.screen.grid[index].clone()).collect(),
            original_cursor: self.cursor,
            first_row: range.start,
            resized_rows: Vec::new(),
            resized_cursor: CursorState::default(),
        };
        // Reflow would drop a blank row that ends a wrapped line, but the shell counts it.
        let mut is_next_row_blank = true;
        for index in range.rev() {
            let row = &mut self.screen.grid[index];
            let has_continuation = row.is_wrapped() && !is_next_row_blank;
            row.truncate(cols.min(row.get_content().len()));
            is_next_row_blank = row.cells().iter().all(|&cell| cell == cell.to_blank());
            if has_continuation {
                row.mark_wrapped(cols);
            }
        }
        self.cursor.col = self.cursor.col.min(cols - 1);
        self.cursor.pending_wrap = false;
        Some(rows)
    }

    /// Records the position and content of `rows` after the reflow.
    pub(super) fn record_cropped_rows(&mut self, mut rows: CroppedRows) {
        rows.first_row = self.cursor.row.saturating_sub(rows.original_cursor.row - rows.first_row);
        let cropped_rows =
            self.screen.grid.rows().skip(rows.first_row).take(rows.original_rows.len());
        rows.resized_rows = cropped_rows.cloned().collect();
        rows.resized_cursor = self.cursor;
        self.cropped_rows = Some(Box::new(rows));
    }

    /// Returns whether [`Self::resolve_cropped_rows`] must precede each byte outside a sequence.
    #[inline]
    pub fn has_cropped_rows(&self) -> bool {
        self.cropped_rows.is_some()
    }

    /// Restores the cropped rows that the editor does not redraw, if `next_byte` identifies them.
    #[cold]
    pub fn resolve_cropped_rows(&mut self, next_byte: u8) {
        let Some(rows) = &self.cropped_rows else { return };
        let is_on_last_row = self.cursor.row + 1 >= rows.first_row + rows.resized_rows.len();
        match next_byte {
            b' '.. if self.cursor.col == 0 => self.restore_rows_above_cursor(),
            b' '.. => self.restore_cropped_rows(),
            // Readline moves down to its last row before it erases, but no further.
            b'\n' | 0x0b | 0x0c if is_on_last_row => {
                let col = self.cursor.col;
                self.uncrop_rows(self.row_count());
                // The line feed must move below all the rows that this row reflows into.
                self.cursor.col = self.screen.grid[self.cursor.row].get_content().len();
                self.cursor.pending_wrap = false;
                self.reflow_in_place(None);
                self.set_col(col);
            }
            _ => {}
        }
    }

    /// Restores and reflows every cropped row that has not been erased.
    pub fn restore_cropped_rows(&mut self) {
        if self.has_cropped_rows() {
            self.uncrop_rows(self.row_count());
            self.reflow_in_place(None);
        }
    }

    /// Restores the cropped rows above the cursor, when an editor redraws from the cursor's row.
    fn restore_rows_above_cursor(&mut self) {
        let row = self.cursor.row;
        if self.cropped_rows.take_if(|rows| rows.first_row >= row).is_some() {
            return;
        }
        self.uncrop_rows(row);
        self.screen.grid[row - 1].end_line();
        self.reflow_in_place(None);
        self.prompt.move_start(self.get_cursor_position());
    }

    /// Restores the originals of the unchanged rows above `end_row`, and discards the others. The
    /// originals have the old width, so a reflow or another crop must follow.
    fn uncrop_rows(&mut self, end_row: usize) {
        let Some(rows) = self.cropped_rows.take() else { return };
        let CroppedRows { original_rows, original_cursor, first_row, resized_rows, resized_cursor } =
            *rows;
        for (index, (original, cropped)) in
            (first_row..end_row).zip(original_rows.into_iter().zip(resized_rows))
        {
            if self.screen.grid[index].get_content() == cropped.get_content() {
                self.screen.grid[index] = original;
            }
        }
        let CursorState { row, col, .. } = self.cursor;
        if row < end_row && row == resized_cursor.row && col == resized_cursor.col {
            self.cursor = CursorState { row, ..original_cursor };
        }
    }

    /// Ends the line of output that the prompt continues. An editor assumes that its prompt starts
    /// in the first column, and would erase the output on that row.
    fn move_prompt_to_own_line(&mut self, size: Size) {
        let Some(start) = self.prompt.get_start() else { return };
        let Some(range) = self.find_prompt_rows(size) else { return };
        let cursor = self.get_cursor_position();
        if self.get_row_start(range.start) >= start || cursor < start {
            return;
        }
        self.reflow_in_place(Some(start));
        // Input that exactly fills its row leaves an editor's cursor on the next one.
        let next_row = self.screen.grid.rows().nth(self.cursor.row + 1);
        if self.cursor.pending_wrap && next_row.is_none_or(|row| row.get_content().is_empty()) {
            self.wrap_line();
        }
        if self.get_cursor_position().line > cursor.line {
            self.prompt.move_start(Position { line: start.line + 1, offset: 0 });
        }
    }

    /// Returns whether the rows in `range` stay on the screen at `size`. Rows in history cannot be
    /// restored.
    fn fits_screen(&self, range: &Range<usize>, size: Size) -> bool {
        let grid = &self.screen.grid;
        let end = grid
            .rows()
            .rposition(|row| !row.get_content().is_empty())
            .map_or(0, |last_row| last_row + 1);
        // A wide character may leave the last column of a row empty.
        let min_cols = usize::from(size.cols) - 1;
        let count_rows = |index: usize| grid[index].get_content().len().div_ceil(min_cols).max(1);
        range.len() + (range.end..end).map(count_rows).sum::<usize>() <= size.rows.into()
    }
}
