//! One row of a screen.

use std::ops::Range;

use super::Cell;

/// Stores cells up to the last written column; later columns are implicitly blank. No edit leaves
/// half of a wide character.
#[derive(Clone, Default)]
pub(crate) struct Row {
    cells: Vec<Cell>,
    /// True if the line continues in the next row. A wrapped row stores a cell for every column.
    is_wrapped: bool,
}

impl Row {
    pub fn get(&self, col: usize) -> Cell {
        self.cells.get(col).copied().unwrap_or(Cell::BLANK)
    }

    pub fn cells(&self) -> &[Cell] {
        &self.cells
    }

    /// Returns the cells for modification. The caller must preserve each cell's width.
    pub fn cells_mut(&mut self) -> &mut [Cell] {
        &mut self.cells
    }

    /// Returns the cells that are part of the line, without trailing blanks or trailing gaps.
    pub fn get_content(&self) -> &[Cell] {
        let reversed_cells = self.cells.iter().rev();
        let trailing_count = if self.is_wrapped {
            // Edits can fill a row with gaps. One cell is kept, so that each row has a distinct
            // start position.
            reversed_cells.take(self.cells.len() - 1).take_while(|cell| cell.is_gap()).count()
        } else {
            reversed_cells.take_while(|&&cell| cell == Cell::BLANK).count()
        };
        &self.cells[..self.cells.len() - trailing_count]
    }

    pub fn is_wrapped(&self) -> bool {
        self.is_wrapped
    }

    pub fn mark_wrapped(&mut self, cols: usize) {
        self.pad_to(cols);
        self.is_wrapped = true;
    }

    pub fn end_line(&mut self) {
        self.is_wrapped = false;
    }

    /// Appends blank cells until at least `len` are stored.
    pub fn pad_to(&mut self, len: usize) {
        if self.cells.len() < len {
            self.cells.resize(len, Cell::BLANK);
        }
    }

    #[inline(always)]
    pub fn write_cells(&mut self, col: usize, cells: impl ExactSizeIterator<Item = Cell>) {
        if col == self.cells.len() {
            self.cells.extend(cells);
        } else {
            let slots = self.prepare_overwrite(col..col + cells.len());
            slots.iter_mut().zip(cells).for_each(|(slot, cell)| *slot = cell);
        }
    }

    /// Writes `cols` of `source` at `col`. A wide character split by either edge becomes a blank.
    pub fn write_from(&mut self, col: usize, source: &Self, cols: Range<usize>) {
        let source_cells = source.cells.get(cols.start..).unwrap_or_default();
        let source_cells = &source_cells[..source_cells.len().min(cols.len())];
        let (copied_cells, padding) =
            self.prepare_overwrite(col..col + cols.len()).split_at_mut(source_cells.len());
        copied_cells.copy_from_slice(source_cells);
        padding.fill(Cell::BLANK);
        if let Some(first_cell) = copied_cells.first_mut().filter(|cell| cell.is_tail()) {
            *first_cell = first_cell.to_blank();
        }
        if let Some(last_cell) =
            copied_cells.last_mut().filter(|cell| cell.is_wide() && !cell.is_tail())
        {
            *last_cell = last_cell.to_blank();
        }
    }

    pub fn fill_unprotected(&mut self, cols: Range<usize>, blank_cell: Cell) {
        for edge in [cols.start, cols.end] {
            if !self.get(edge).pen_id().is_protected() {
                self.clear_split_wide_char(edge);
            }
        }
        self.pad_to(cols.end);
        for cell in &mut self.cells[cols] {
            *cell = cell.replace_unless_protected(blank_cell);
        }
    }

    pub fn fill(&mut self, cols: Range<usize>, cell: Cell) {
        if cell == Cell::BLANK && cols.end >= self.cells.len() && !self.is_wrapped {
            self.truncate(cols.start);
        } else {
            self.prepare_overwrite(cols).fill(cell);
        }
    }

    /// Erases the cells from `col` onwards, and clears the wrap flag.
    pub fn truncate(&mut self, col: usize) {
        self.clear_split_wide_char(col);
        self.cells.truncate(col);
        self.is_wrapped = false;
    }

    #[inline]
    pub fn clear(&mut self, cols: usize, blank_cell: Cell) {
        self.cells.clear();
        self.is_wrapped = false;
        if blank_cell != Cell::BLANK {
            self.cells.resize(cols, blank_cell);
        }
    }

    /// Shifts the cells in `cols` right by `count`, and discards those that leave the range.
    pub fn shift_right(&mut self, cols: Range<usize>, count: usize, blank_cell: Cell) {
        let count = count.min(cols.len());
        self.clear_split_wide_char(cols.end - count);
        let cells = self.prepare_overwrite(cols);
        cells.copy_within(..cells.len() - count, count);
        cells[..count].fill(blank_cell);
    }

    /// Shifts the cells in `cols` left by `count`, and discards those that leave the range.
    pub fn shift_left(&mut self, cols: Range<usize>, count: usize, blank_cell: Cell) {
        let count = count.min(cols.len());
        let moved_count = cols.len() - count;
        self.clear_split_wide_char(cols.start + count);
        let cells = self.prepare_overwrite(cols);
        cells.copy_within(count.., 0);
        cells[moved_count..].fill(blank_cell);
    }

    pub fn shrink_to_fit(&mut self) {
        self.cells.shrink_to_fit();
    }

    /// Returns the cells in `cols`, after padding the row and erasing wide characters on its edges.
    #[inline]
    fn prepare_overwrite(&mut self, cols: Range<usize>) -> &mut [Cell] {
        self.clear_split_wide_char(cols.start);
        self.clear_split_wide_char(cols.end);
        self.pad_to(cols.end);
        &mut self.cells[cols]
    }

    /// Erases the wide character, if any, that spans the left edge of `col`.
    #[inline]
    fn clear_split_wide_char(&mut self, col: usize) {
        if self.get(col).is_tail() {
            let blank_cell = self.cells[col].to_blank();
            self.cells[col - 1..=col].fill(blank_cell);
        }
    }
}
