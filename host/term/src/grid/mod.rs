//! The cells of a screen.

mod cell;
mod intern_tables;
mod pen;
mod row;

use std::collections::VecDeque;
use std::mem;
use std::ops::{Index, IndexMut, Range};

pub(crate) use cell::{Cell, Glyph};
pub(crate) use intern_tables::InternTables;
pub(crate) use pen::{Hyperlink, Pen, PenId};
pub(crate) use row::Row;
use serde::{Deserialize, Serialize};

use crate::Size;

/// The rows of a screen in a ring buffer, so that scrolling moves no cells.
pub(crate) struct Grid {
    rows: VecDeque<Row>,
    cols: usize,
}

/// A rectangle of cells.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Area {
    pub rows: Range<usize>,
    pub cols: Range<usize>,
}

impl Grid {
    pub fn new(size: Size) -> Self {
        Self::with_rows(Vec::new(), size)
    }

    /// Creates a grid that starts with `rows`, which must be no wider than `size`.
    pub fn with_rows(mut rows: Vec<Row>, size: Size) -> Self {
        rows.resize_with(size.rows.into(), Row::default);
        Self { rows: rows.into(), cols: size.cols.into() }
    }

    pub fn col_count(&self) -> usize {
        self.cols
    }

    pub fn row_count(&self) -> usize {
        self.rows.len()
    }

    pub fn get_size(&self) -> Size {
        Size { cols: self.col_count() as u16, rows: self.row_count() as u16 }
    }

    pub fn get_area(&self) -> Area {
        Area { rows: 0..self.row_count(), cols: 0..self.col_count() }
    }

    pub fn rows(&self) -> impl DoubleEndedIterator<Item = &Row> + ExactSizeIterator {
        self.rows.iter()
    }

    pub fn rows_mut(&mut self, rows: Range<usize>) -> impl Iterator<Item = &mut Row> {
        self.rows.range_mut(rows)
    }

    pub fn cells_mut(&mut self) -> impl Iterator<Item = &mut Cell> {
        self.rows.iter_mut().flat_map(Row::cells_mut)
    }

    /// Removes the row at `source_index`, clears it, and reinserts it at `destination_index`. The
    /// ring buffer shifts only the rows between each index and its nearer end, so a large region
    /// scrolls as fast as the full screen.
    #[inline]
    pub fn recycle_row(&mut self, source_index: usize, destination_index: usize, blank_cell: Cell) {
        if source_index == 0 && destination_index + 1 == self.row_count() {
            self.rows.rotate_left(1);
        } else if let Some(row) = self.rows.remove(source_index) {
            self.rows.insert(destination_index, row);
        }
        self.rows[destination_index].clear(self.cols, blank_cell);
    }

    pub fn fill_area(&mut self, area: &Area, cell: Cell) {
        // A fill that reaches the last column clears the row's wrap flag.
        let ends_lines = area.cols.end == self.cols;
        for row in self.rows_mut(area.rows.clone()) {
            if ends_lines {
                row.end_line();
            }
            row.fill(area.cols.clone(), cell);
        }
    }

    /// Copies `area` so that its top left is at `row` and `col`. The destination must fit in the
    /// grid.
    pub fn copy_area(&mut self, area: &Area, row: usize, col: usize) {
        let mut row_buffer = Row::default();
        for row_offset in 0..area.rows.len() {
            // If source and destination overlap, each row must be read before it is overwritten.
            let row_offset =
                if row > area.rows.start { area.rows.len() - 1 - row_offset } else { row_offset };
            let source_index = area.rows.start + row_offset;
            let destination_index = row + row_offset;
            if source_index == destination_index {
                row_buffer.write_from(0, &self[source_index], area.cols.clone());
                self[destination_index].write_from(col, &row_buffer, 0..area.cols.len());
            } else {
                let source_row = mem::take(&mut self[source_index]);
                self[destination_index].write_from(col, &source_row, area.cols.clone());
                self[source_index] = source_row;
            }
        }
    }

    /// Resizes the grid without reflow, and drops the first `skipped_rows` rows.
    pub fn crop(&mut self, size: Size, skipped_rows: usize) {
        self.rows.drain(..skipped_rows);
        self.rows.resize_with(size.rows.into(), Row::default);
        if self.cols != usize::from(size.cols) {
            self.cols = size.cols.into();
            self.rows.iter_mut().for_each(|row| row.truncate(self.cols));
        }
    }

    pub fn shrink_to_fit(&mut self) {
        self.rows.iter_mut().for_each(Row::shrink_to_fit);
    }
}

impl Index<usize> for Grid {
    type Output = Row;

    fn index(&self, row: usize) -> &Row {
        &self.rows[row]
    }
}

impl IndexMut<usize> for Grid {
    fn index_mut(&mut self, row: usize) -> &mut Row {
        &mut self.rows[row]
    }
}
