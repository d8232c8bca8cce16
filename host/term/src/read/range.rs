//! Text ranges between two positions, for selection and search.

use std::ops::{ControlFlow, Range};

use crate::{Line, Position, Terminal};

/// The characters besides a space that end a word. Paths and URLs are single words.
const WORD_SEPARATORS: &str = "\"'`()[]{}<>,;|│";

impl Terminal {
    /// Returns the text of the cells that overlap `range`, with wrapped rows joined and trailing
    /// spaces removed.
    pub fn get_text_in_range(&self, range: Range<Position>) -> String {
        let mut text = String::new();
        self.visit_cells(range.start, |cell, cell_text| {
            if cell.start >= range.end {
                return ControlFlow::Break(());
            }
            match cell_text {
                Some(cell_text) if cell.end > range.start => text += cell_text,
                None if cell.start.line < range.end.line => {
                    text.truncate(text.trim_end_matches(' ').len());
                    text.push('\n');
                }
                _ => {}
            }
            ControlFlow::Continue(())
        });
        text.truncate(text.trim_end_matches(' ').len());
        text
    }

    /// Returns the range of the word at `position`, or of that one column if there is no word.
    pub fn find_word_at(&self, position: Position) -> Range<Position> {
        let mut word: Option<Range<Position>> = None;
        self.visit_cells(Position { offset: 0, ..position }, |cell, cell_text| {
            match cell_text
                .filter(|cell_text| *cell_text != " " && !WORD_SEPARATORS.contains(cell_text))
            {
                Some(_) => word.get_or_insert(cell.clone()).end = cell.end,
                None if cell.start > position || cell_text.is_none() => {
                    return ControlFlow::Break(());
                }
                None => word = None,
            }
            ControlFlow::Continue(())
        });
        word.filter(|word| word.contains(&position)).unwrap_or(position..position.advance_cols(1))
    }

    /// Returns the cells that hold `bytes` of the line that [`Terminal::visit_lines`] reported at
    /// `start`.
    pub fn map_bytes_to_cells(&self, start: Position, bytes: Range<usize>) -> Range<Position> {
        let mut cells = start..start;
        let mut byte_offset = 0;
        self.visit_cells(start, |cell, cell_text| {
            let Some(cell_text) = cell_text.filter(|_| byte_offset < bytes.end) else {
                return ControlFlow::Break(());
            };
            if byte_offset <= bytes.start {
                cells.start = cell.start;
            }
            cells.end = cell.end;
            byte_offset += cell_text.len();
            ControlFlow::Continue(())
        });
        cells
    }

    /// Visits each cell from the row that contains `start_position`. A line end is visited with
    /// `None` as text.
    fn visit_cells(
        &self,
        start_position: Position,
        mut visit: impl FnMut(Range<Position>, Option<&str>) -> ControlFlow<()>,
    ) {
        _ = self.visit_rows(start_position, |row| {
            let mut line = Line::default();
            let mut cell_start = row.start;
            row.runs.iter().for_each(|run| line.push_packed_run(run, run.decode_style()));
            for cell in line.cells() {
                let end = cell_start.advance_cols(cell.width.into());
                visit(cell_start..end, Some(cell.text))?;
                cell_start = end;
            }
            if row.ends_line {
                visit(cell_start..cell_start, None)
            } else {
                ControlFlow::Continue(())
            }
        });
    }
}
