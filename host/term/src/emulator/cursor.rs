//! Cursor movement and scroll margins.

use super::{CursorState, Emulator, SavedCursor};
use crate::grid::Area;
use crate::modes::Modes;

impl Emulator {
    /// Returns the area that cursor addresses refer to: the margins in origin mode, else the
    /// screen.
    pub(super) fn get_addressable_area(&self) -> Area {
        if self.modes.contains(Modes::ORIGIN) {
            self.margins.clone()
        } else {
            self.screen.grid.get_area()
        }
    }

    /// Returns the cursor's zero-based row and column within the addressable area.
    pub(super) fn get_cursor_address(&self) -> (usize, usize) {
        let Area { rows, cols } = self.get_addressable_area();
        (self.cursor.row.saturating_sub(rows.start), self.cursor.col.saturating_sub(cols.start))
    }

    pub(super) fn move_cursor_to(&mut self, row: usize, col: usize) {
        let Area { rows, cols } = self.get_addressable_area();
        self.cursor = CursorState {
            row: (rows.start + row).min(rows.end - 1),
            col: (cols.start + col).min(cols.end - 1),
            pending_wrap: false,
        };
    }

    pub(super) fn set_col(&mut self, col: usize) {
        self.cursor.col = col;
        self.cursor.pending_wrap = false;
    }

    fn set_row(&mut self, row: usize) {
        self.cursor.row = row;
        self.cursor.pending_wrap = false;
    }

    /// Returns the exclusive upper bound of the cursor's column. The right margin applies only
    /// while the cursor is left of it.
    #[inline]
    pub(super) fn get_right_limit(&self) -> usize {
        if self.cursor.col < self.margins.cols.end {
            self.margins.cols.end
        } else {
            self.col_count()
        }
    }

    fn get_left_limit(&self) -> usize {
        if self.cursor.col >= self.margins.cols.start { self.margins.cols.start } else { 0 }
    }

    pub(super) fn has_side_margins(&self) -> bool {
        self.margins.cols != (0..self.col_count())
    }

    pub(super) fn is_between_side_margins(&self) -> bool {
        self.margins.cols.contains(&self.cursor.col)
    }

    pub(super) fn is_inside_margins(&self) -> bool {
        self.is_between_side_margins() && self.margins.rows.contains(&self.cursor.row)
    }

    pub(super) fn move_up(&mut self, count: usize) {
        let row = self.cursor.row;
        let top = self.margins.rows.start;
        self.set_row(row.saturating_sub(count).max(if row >= top { top } else { 0 }));
    }

    pub(super) fn move_down(&mut self, count: usize) {
        let row = self.cursor.row;
        let end = self.margins.rows.end;
        self.set_row((row + count).min(if row < end { end } else { self.row_count() } - 1));
    }

    pub(super) fn move_right(&mut self, count: usize) {
        self.set_col((self.cursor.col + count).min(self.get_right_limit() - 1));
    }

    pub(super) fn move_left(&mut self, mut count: usize) {
        let wraps_anywhere = self.modes.contains(Modes::AUTOWRAP | Modes::REVERSE_WRAP_ANYWHERE);
        if wraps_anywhere || self.modes.contains(Modes::AUTOWRAP | Modes::REVERSE_WRAP) {
            count -= usize::from(self.cursor.pending_wrap);
            while let Some(remaining_count) =
                count.checked_sub(self.cursor.col - self.get_left_limit() + 1)
            {
                self.cursor.row = match self.cursor.row {
                    row if wraps_anywhere && row == self.margins.rows.start => {
                        self.margins.rows.end - 1
                    }
                    row @ 1.. if wraps_anywhere || self.screen.grid[row - 1].is_wrapped() => {
                        row - 1
                    }
                    _ => break,
                };
                self.cursor.col = self.margins.cols.end - 1;
                count = remaining_count;
            }
        }
        self.set_col(self.cursor.col.saturating_sub(count).max(self.get_left_limit()));
    }

    pub(super) fn move_to_line_start(&mut self) {
        let is_origin_mode = self.modes.contains(Modes::ORIGIN);
        self.set_col(if is_origin_mode { self.margins.cols.start } else { self.get_left_limit() });
    }

    /// Handles IND: moves down a row, or scrolls at the bottom margin.
    #[inline]
    pub(super) fn index_down(&mut self) {
        if self.cursor.row + 1 != self.margins.rows.end {
            return self.move_down(1);
        }
        self.cursor.pending_wrap = false;
        if self.is_between_side_margins() {
            self.scroll_up(1);
        }
    }

    pub(super) fn index_up(&mut self) {
        if self.cursor.row == self.margins.rows.start && self.is_between_side_margins() {
            self.scroll_down(1);
        }
        self.move_up(1);
    }

    /// Handles DECFI: moves right, or scrolls horizontally at the right margin.
    pub(super) fn index_right(&mut self) {
        if self.cursor.col + 1 == self.margins.cols.end && self.is_inside_margins() {
            self.delete_columns(self.margins.cols.start, 1);
        }
        self.move_right(1);
    }

    /// Handles DECBI: moves left, or scrolls horizontally at the left margin.
    pub(super) fn index_left(&mut self) {
        if self.cursor.col == self.margins.cols.start && self.is_inside_margins() {
            self.insert_columns(self.margins.cols.start, 1);
        }
        self.set_col(self.cursor.col.saturating_sub(1).max(self.get_left_limit()));
    }

    pub(super) fn move_to_next_tab_stop(&mut self, count: usize) {
        if self.cursor.pending_wrap && self.modes.contains(Modes::TAB_WRAPS) {
            self.wrap_line();
        }
        self.cursor.col =
            self.tabs.find_next_stop(self.cursor.col, count, self.get_right_limit() - 1);
    }

    pub(super) fn move_to_previous_tab_stop(&mut self, count: usize) {
        self.set_col(self.tabs.find_previous_stop(
            self.cursor.col,
            count,
            self.get_addressable_area().cols.start,
        ));
    }

    /// Handles DECSTBM. `top` and `bottom` are one-based.
    pub(super) fn set_vertical_margins(&mut self, top: usize, bottom: usize) {
        let bottom = bottom.min(self.row_count());
        if top < bottom {
            self.margins.rows = top - 1..bottom;
            self.move_cursor_to(0, 0);
        }
    }

    /// Handles DECSLRM. `left` and `right` are one-based.
    pub(super) fn set_side_margins(&mut self, left: usize, right: usize) {
        let right = right.min(self.col_count());
        if left < right {
            self.margins.cols = left - 1..right;
            self.move_cursor_to(0, 0);
        }
    }

    pub(super) fn save_cursor(&mut self) {
        self.screen.saved_cursor = SavedCursor {
            cursor: self.cursor,
            pen: self.pen.clone(),
            charsets: self.charsets,
            origin: self.modes.contains(Modes::ORIGIN),
        };
    }

    pub(super) fn restore_cursor(&mut self) {
        let SavedCursor { cursor, pen, charsets, origin } = self.screen.saved_cursor.clone();
        self.cursor = cursor;
        self.charsets = charsets;
        // DECRC does not restore the hyperlink, which stays open until OSC 8 closes it.
        self.pen.style = pen.style;
        self.pen.protected = pen.protected;
        self.modes.set(Modes::ORIGIN, origin);
        self.update_pen_id();
    }
}
