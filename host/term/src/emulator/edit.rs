//! Scrolling, inserting, deleting and erasing.

use std::ops::Range;

use super::{Emulator, ProtectionMode};
use crate::grid::{Area, Cell, PenId};

impl Emulator {
    /// Scrolls the region up by `count` rows. Rows that leave the top of the main screen enter
    /// history, even if a bottom margin is set.
    #[inline]
    pub(super) fn scroll_up(&mut self, count: usize) {
        let Range { start: top_row, end } = self.margins.rows;
        if top_row > 0 || self.is_alternate || self.has_side_margins() {
            return self.delete_rows(top_row, count);
        }
        let blank_cell = self.get_blank_cell();
        for _ in 0..count.min(end) {
            let row = &self.screen.grid[0];
            self.history.push_row(row.get_content(), !row.is_wrapped(), &self.tables);
            self.screen.grid.recycle_row(0, end - 1, blank_cell);
        }
    }

    pub(super) fn scroll_down(&mut self, count: usize) {
        self.insert_rows(self.margins.rows.start, count);
    }

    /// Handles IL: inserts `count` blank rows at the cursor's row.
    pub(super) fn insert_lines(&mut self, count: usize) {
        if self.is_inside_margins() {
            self.insert_rows(self.cursor.row, count);
            self.move_to_line_start();
        }
    }

    /// Handles DL: deletes `count` rows, starting at the cursor's row.
    pub(super) fn delete_lines(&mut self, count: usize) {
        if self.is_inside_margins() {
            self.delete_rows(self.cursor.row, count);
            self.move_to_line_start();
        }
    }

    fn delete_rows(&mut self, top_row: usize, count: usize) {
        let end = self.margins.rows.end;
        let cols = self.margins.cols.clone();
        let blank_cell = self.get_blank_cell();
        let count = count.min(end - top_row);
        if self.has_side_margins() {
            self.screen.grid.copy_area(
                &Area { rows: top_row + count..end, cols: cols.clone() },
                top_row,
                cols.start,
            );
            self.screen.grid.fill_area(&Area { rows: end - count..end, cols }, blank_cell);
        } else {
            for _ in 0..count {
                self.screen.grid.recycle_row(top_row, end - 1, blank_cell);
            }
            self.end_line_above(top_row);
        }
    }

    fn insert_rows(&mut self, top_row: usize, count: usize) {
        let end = self.margins.rows.end;
        let cols = self.margins.cols.clone();
        let blank_cell = self.get_blank_cell();
        let count = count.min(end - top_row);
        if self.has_side_margins() {
            let moved_area = Area { rows: top_row..end - count, cols: cols.clone() };
            self.screen.grid.copy_area(&moved_area, top_row + count, cols.start);
            self.screen.grid.fill_area(&Area { rows: top_row..top_row + count, cols }, blank_cell);
        } else {
            for _ in 0..count {
                self.screen.grid.recycle_row(end - 1, top_row, blank_cell);
            }
            self.end_line_above(top_row);
            self.end_line_above(end);
        }
    }

    /// Clears the wrap flag of the row above `row`, after `row` has lost that line's continuation.
    fn end_line_above(&mut self, row: usize) {
        match row.checked_sub(1) {
            Some(previous_row) => self.screen.grid[previous_row].end_line(),
            None if self.is_alternate => {}
            None => self.history.end_line(&self.tables),
        }
    }

    /// Handles ICH: inserts `count` blank cells at the cursor.
    pub(super) fn insert_characters(&mut self, count: usize) {
        if self.is_between_side_margins() {
            let cols = self.cursor.col..self.margins.cols.end;
            let blank_cell = self.get_blank_cell();
            self.screen.grid[self.cursor.row].shift_right(cols, count, blank_cell);
            self.cursor.pending_wrap = false;
        }
    }

    /// Handles DCH: deletes `count` cells at the cursor.
    pub(super) fn delete_characters(&mut self, count: usize) {
        if self.is_between_side_margins() {
            let cols = self.cursor.col..self.margins.cols.end;
            let blank_cell = self.get_blank_cell();
            self.screen.grid[self.cursor.row].shift_left(cols, count, blank_cell);
            self.cursor.pending_wrap = false;
        }
    }

    pub(super) fn insert_columns(&mut self, col: usize, count: usize) {
        let blank_cell = self.get_blank_cell();
        for row in self.screen.grid.rows_mut(self.margins.rows.clone()) {
            row.shift_right(col..self.margins.cols.end, count, blank_cell);
        }
    }

    pub(super) fn delete_columns(&mut self, col: usize, count: usize) {
        let blank_cell = self.get_blank_cell();
        for row in self.screen.grid.rows_mut(self.margins.rows.clone()) {
            row.shift_left(col..self.margins.cols.end, count, blank_cell);
        }
    }

    /// Handles ECH: erases `count` cells, starting at the cursor.
    pub(super) fn erase_characters(&mut self, count: usize) {
        self.erase_in_row(self.cursor.col..self.col_count().min(self.cursor.col + count), false);
    }

    /// Handles EL, or DECSEL if `is_selective`.
    pub(super) fn erase_line(&mut self, erase_mode: u16, is_selective: bool) {
        match erase_mode {
            // xterm erases the last column here, and so loses a character of `grep --color`.
            0 if self.cursor.pending_wrap && self.cursor.get_next_col() == self.col_count() => {
                self.screen.grid[self.cursor.row].end_line();
            }
            // Line editors force a wrap by printing a space, and then erase it. The line stays
            // wrapped.
            0 if self.cursor.col > 0
                || self.screen.grid[self.cursor.row].cells() == [Cell::BLANK] =>
            {
                self.erase_in_row(self.cursor.col..self.col_count(), is_selective);
            }
            1 => self.erase_in_row(0..self.cursor.col + 1, is_selective),
            0 | 2 => {
                self.erase_in_row(0..self.col_count(), is_selective);
                self.end_line_above(self.cursor.row);
            }
            _ => {}
        }
    }

    /// Handles ED, or DECSED if `is_selective`.
    pub(super) fn erase_display(&mut self, erase_mode: u16, is_selective: bool) {
        let (row, col) = (self.cursor.row, self.cursor.col);
        let rows = match erase_mode {
            0 => row + 1..self.row_count(),
            1 => 0..row,
            2 => 0..self.row_count(),
            3 => {
                self.generation += 1;
                return self.history.clear();
            }
            _ => return,
        };
        self.erase_line(erase_mode, is_selective);
        self.erase_area(&Area { rows, cols: 0..self.col_count() }, is_selective);
        if erase_mode == 2 || (erase_mode, row, col) == (0, 0, 0) {
            self.generation += 1;
            self.end_line_above(0);
        } else if (erase_mode, col) == (0, 0) {
            self.end_line_above(row);
        }
    }

    /// Handles DECALN, which fills the screen with `E`.
    pub(super) fn fill_alignment_pattern(&mut self) {
        self.margins = self.screen.grid.get_area();
        self.screen.grid.fill_area(&self.margins, Cell::new('E', PenId::default()));
        self.move_cursor_to(0, 0);
    }

    fn erase_in_row(&mut self, cols: Range<usize>, is_selective: bool) {
        self.erase_area(&Area { rows: self.cursor.row..self.cursor.row + 1, cols }, is_selective);
        self.cursor.pending_wrap = false;
    }

    fn erase_area(&mut self, area: &Area, is_selective: bool) {
        if is_selective || self.protection == ProtectionMode::Iso {
            self.erase_unprotected(area);
        } else {
            let blank_cell = self.get_blank_cell();
            self.screen.grid.fill_area(area, blank_cell);
        }
    }

    pub(super) fn erase_unprotected(&mut self, area: &Area) {
        let blank_cell = self.get_blank_cell();
        for row in self.screen.grid.rows_mut(area.rows.clone()) {
            row.fill_unprotected(area.cols.clone(), blank_cell);
        }
    }
}
