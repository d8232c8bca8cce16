//! History and the screen as one list of rows.

mod range;
mod reader;
mod suggestion;
mod text;
mod viewport;

use std::ops::ControlFlow;

pub use reader::TextReader;
pub use text::{TextCapture, TextFormat};

use crate::history::{self, TextRow};
use crate::{Position, Terminal};

impl Terminal {
    /// Returns the number of the oldest line that can still be read, in whole or in part.
    pub fn get_first_line(&self) -> u64 {
        let history = &self.emulator.history;
        if history.start() < history.end() { history.start().line } else { self.get_screen_line() }
    }

    /// Returns the number of the line that contains the screen's top row.
    pub fn get_screen_line(&self) -> u64 {
        self.get_screen_start().line
    }

    /// Returns the position at which the screen's top row starts.
    pub fn get_screen_start(&self) -> Position {
        self.emulator.get_row_start(0)
    }

    /// Returns the text position at which the next character is written.
    pub fn get_cursor_position(&self) -> Position {
        self.emulator.get_cursor_position()
    }

    /// Returns the URI of the hyperlink (OSC 8) at `position`, if there is one.
    pub fn find_link_at(&self, position: Position) -> Option<String> {
        let find_link_in_row = |row: &TextRow| {
            let mut end = row.start;
            let run = row.runs.iter().find(|run| {
                end = end.advance_cols(run.cols());
                (row.start..end).contains(&position)
            });
            run?.decode_link().map(str::to_owned)
        };
        self.visit_rows(position, |row| ControlFlow::Break(find_link_in_row(row))).break_value()?
    }

    /// Visits the rows from the one that contains `start_position` to the screen's last.
    fn visit_rows<T>(
        &self,
        start_position: Position,
        visit: impl FnMut(&TextRow) -> ControlFlow<T>,
    ) -> ControlFlow<T> {
        self.visit_rows_with_screen(self.is_alternate(), start_position, visit)
    }

    /// Like [`Self::visit_rows`], for the alternate screen if `is_alternate`, which must then be
    /// active, or else for the main screen, which may be inactive.
    pub(crate) fn visit_rows_with_screen<T>(
        &self,
        is_alternate: bool,
        start_position: Position,
        mut visit: impl FnMut(&TextRow) -> ControlFlow<T>,
    ) -> ControlFlow<T> {
        let history = &self.emulator.history;
        history.visit_rows(start_position, self.size().cols.into(), |row| {
            // A line in history can continue on the main screen, but never on the alternate screen.
            visit(&row.with_line_end_at(is_alternate.then(|| history.end())))
        })?;
        self.visit_screen_rows(is_alternate, start_position, visit)
    }

    /// Like [`Terminal::visit_rows_with_screen`], without the rows of history.
    fn visit_screen_rows<T>(
        &self,
        is_alternate: bool,
        start_position: Position,
        mut visit: impl FnMut(&TextRow) -> ControlFlow<T>,
    ) -> ControlFlow<T> {
        let (grid, mut end) = if is_alternate {
            (&self.emulator.screen.grid, self.emulator.get_row_start(0))
        } else {
            (self.emulator.get_main_grid(), self.emulator.history.end())
        };
        // Screen rows are packed in history's format, so that readers handle a single
        // representation.
        let mut packed_runs = Vec::new();
        let mut spare_runs = Vec::new();
        for (index, row) in grid.rows().enumerate() {
            let start = end;
            let cells = row.get_content();
            let ends_line = !row.is_wrapped() || index + 1 == grid.row_count();
            end = start.advance_row(cells.len(), ends_line);
            if end > start_position {
                packed_runs.clear();
                history::pack_row(cells, ends_line, &self.emulator.tables, &mut packed_runs);
                let mut runs = reuse_allocation(spare_runs);
                runs.extend(history::iter_runs(&packed_runs).filter(|run| run.cols() > 0));
                visit(&TextRow { start, runs: &runs, ends_line })?;
                spare_runs = reuse_allocation(runs);
            }
        }
        ControlFlow::Continue(())
    }
}

/// Empties `runs` and changes its lifetime. Collecting in place keeps the allocation.
fn reuse_allocation<'a>(runs: Vec<history::Run>) -> Vec<history::Run<'a>> {
    runs.into_iter().map_while(|_| None).collect()
}
