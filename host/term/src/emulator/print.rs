//! Writing text at the cursor.

use std::iter;

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::Emulator;
use crate::Size;
use crate::grid::Cell;
use crate::modes::Modes;
use crate::width::get_char_width;

/// The maximum size of a grapheme cluster, which fits the longest emoji sequence. Further combining
/// marks are dropped.
const MAX_CLUSTER_BYTES: usize = 48;
const ZERO_WIDTH_JOINER: char = '\u{200d}';

impl Emulator {
    /// Prints `text`, whose bytes must be printable ASCII (0x20 to 0x7e).
    #[inline]
    pub fn print_ascii(&mut self, mut text: &[u8]) {
        if self.modes.contains(Modes::INSERT) || !self.charsets.is_ascii() {
            return self.print_translated(text);
        }
        self.last_printed = text.last().map(|&byte| byte.into());
        while !text.is_empty() {
            if self.cursor.pending_wrap {
                self.wrap_line();
            }
            let pen_id = self.pen_id;
            let end = self.get_right_limit();
            let (chunk, remaining_text) = text.split_at(text.len().min(end - self.cursor.col));
            let cells = chunk.iter().map(|&byte| Cell::new(byte.into(), pen_id));
            self.screen.grid[self.cursor.row].write_cells(self.cursor.col, cells);
            self.advance_cursor(chunk.len(), end);
            text = remaining_text;
        }
    }

    #[cold]
    fn print_translated(&mut self, text: &[u8]) {
        for &byte in text {
            let character = self.charsets.translate_byte(byte);
            self.print_char(character);
        }
    }

    /// Prints characters that no character set translates.
    #[inline]
    pub fn print_chars(&mut self, mut characters: impl Iterator<Item = char>) {
        self.charsets.end_single_shift();
        while let Some(character) = self.print_batch(&mut characters) {
            self.print_char(character);
        }
    }

    /// Writes a batch of characters to the cursor's row, up to the first that may join a cluster or
    /// is near the right limit. Returns that character, which is consumed but not written.
    #[inline]
    fn print_batch(&mut self, characters: &mut impl Iterator<Item = char>) -> Option<char> {
        const BATCH_COLS: usize = 32;

        let is_batchable = !self.modes.contains(Modes::INSERT) && !self.cursor.pending_wrap;
        let available_cols =
            if is_batchable { BATCH_COLS.min(self.get_right_limit() - self.cursor.col) } else { 0 };
        let mut cells = [Cell::BLANK; BATCH_COLS];
        let mut len = 0;
        let unwritten_character = loop {
            let Some(character) = characters.next() else { break None };
            let width = get_char_width(character).unwrap_or(0);
            if width == 0 || len + 2 >= available_cols || self.may_continue_emoji(character) {
                break Some(character);
            }
            let cell = Cell::new(character, self.pen_id);
            let [head, tail] = cell.to_wide_pair();
            (cells[len], cells[len + 1]) = (if width == 1 { cell } else { head }, tail);
            len += width;
            self.last_printed = Some(character);
        };
        if len > 0 {
            self.screen.grid[self.cursor.row]
                .write_cells(self.cursor.col, cells[..len].iter().copied());
            self.cursor.col += len;
        }
        unwritten_character
    }

    fn print_char(&mut self, character: char) {
        // Only control characters have no width, and C1 controls are ignored in UTF-8.
        let Some(width) = get_char_width(character) else { return };
        if width == 0 || self.may_continue_emoji(character) {
            let is_joined = self.append_to_cluster(character, width);
            if is_joined || width == 0 {
                return;
            }
        }
        self.last_printed = Some(character);
        let cell = Cell::new(character, self.pen_id);
        if width == 1 { self.write_cells([cell]) } else { self.write_cells(cell.to_wide_pair()) }
    }

    /// Handles REP. `count` is limited to one row of cells, which bounds the cost and is all that
    /// programs use.
    pub(super) fn repeat_last_char(&mut self, count: usize) {
        let is_costly = self.has_side_margins() || self.modes.contains(Modes::INSERT);
        let cols = if is_costly { self.margins.cols.len() } else { Size::MAX.cols.into() };
        if let Some(character) = self.last_printed {
            let max_count = cols / get_char_width(character).unwrap_or(1).max(1);
            self.print_chars(iter::repeat_n(character, count.min(max_count)));
        }
    }

    #[inline(always)]
    fn write_cells<const WIDTH: usize>(&mut self, cells: [Cell; WIDTH]) {
        let mut end = self.get_right_limit();
        if self.cursor.pending_wrap || self.cursor.col + WIDTH > end {
            self.move_cursor_to_fit(WIDTH);
            end = self.get_right_limit();
        }
        let (row, col) = (&mut self.screen.grid[self.cursor.row], self.cursor.col);
        if self.modes.contains(Modes::INSERT) {
            row.shift_right(col..end, WIDTH, Cell::BLANK);
        }
        row.write_cells(col, cells.into_iter());
        self.advance_cursor(WIDTH, end);
    }

    /// Moves the cursor so that a character of `width` columns fits: to the next row, or back from
    /// the right limit if autowrap is off.
    #[cold]
    fn move_cursor_to_fit(&mut self, width: usize) {
        if !self.modes.contains(Modes::AUTOWRAP) {
            return self.set_col(self.get_right_limit() - width);
        }
        if !self.cursor.pending_wrap {
            let gap_cell = Cell::new_gap(self.pen_id);
            self.screen.grid[self.cursor.row].write_cells(self.cursor.col, [gap_cell].into_iter());
        }
        self.wrap_line();
    }

    #[inline]
    fn advance_cursor(&mut self, cols: usize, end: usize) {
        let col = self.cursor.col + cols;
        self.cursor.col = col.min(end - 1);
        self.cursor.pending_wrap = col >= end;
    }

    pub(super) fn wrap_line(&mut self) {
        self.cursor.pending_wrap = false;
        if !self.modes.contains(Modes::AUTOWRAP) {
            return;
        }
        let row = self.cursor.row;
        let width = self.col_count();
        let has_next_row = row + 1 < self.row_count() || row + 1 == self.margins.rows.end;
        // Rows that wrap between side margins are not marked as one logical line.
        if has_next_row && !self.has_side_margins() {
            self.screen.grid[row].mark_wrapped(width);
        }
        self.index_down();
        self.cursor.col = self.margins.cols.start;
    }

    /// Returns whether `character` may continue an emoji. This check skips grapheme segmentation
    /// for nearly every character.
    #[inline]
    fn may_continue_emoji(&self, character: char) -> bool {
        let is_flag_or_skin_tone =
            matches!(character, '\u{1f1e6}'..='\u{1f1ff}' | '\u{1f3fb}'..='\u{1f3ff}');
        is_flag_or_skin_tone || self.after_joiner && !character.is_ascii()
    }

    /// Returns the column and the cell of the character before the cursor.
    fn get_previous_cell(&self) -> Option<(usize, Cell)> {
        let row = &self.screen.grid[self.cursor.row];
        let col = self.cursor.get_next_col().checked_sub(1)?;
        let col = col - usize::from(row.get(col).is_tail());
        Some((col, row.get(col)))
    }

    /// Appends `character` to the cell before the cursor, and returns whether it is part of that
    /// grapheme cluster.
    fn append_to_cluster(&mut self, character: char, width: usize) -> bool {
        self.after_joiner = character == ZERO_WIDTH_JOINER;
        let Some((col, cell)) = self.get_previous_cell() else { return false };
        let mut text = String::with_capacity(MAX_CLUSTER_BYTES);
        text.push_str(self.tables.get_cell_text(cell, &mut [0; 4]));
        text.push(character);
        // Grapheme segmentation would also attach a skin tone modifier to a letter or a space.
        if width > 0
            && (text.starts_with(|first_char| first_char < '\u{2600}')
                || text.graphemes(true).nth(1).is_some())
        {
            return false;
        }
        if text.len() > MAX_CLUSTER_BYTES {
            return true;
        }

        let joined_cell = cell.with_cluster(self.tables.intern_cluster(&text));
        let row = &mut self.screen.grid[self.cursor.row];
        // Of the characters with no width, only a variation selector can widen a cell.
        let may_widen = width > 0 || matches!(character, '\u{fe00}'..='\u{fe0f}');
        if may_widen && !cell.is_wide() && text.width() > 1 {
            // The widened cell may no longer fit in this row, so it is written again.
            self.set_col(col);
            self.write_cells(joined_cell.to_wide_pair());
        } else {
            row.pad_to(col + 1);
            row.cells_mut()[col] = joined_cell;
        }
        self.collect_garbage_if_needed();
        true
    }
}
