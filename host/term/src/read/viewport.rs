//! Reads the viewport: one screen of styled rows at a scroll position.

use std::ops::ControlFlow;

use crate::history::TextRow;
use crate::modes::Modes;
use crate::{Attributes, Cursor, Line, Point, Position, Style, Terminal};

impl Terminal {
    /// Returns the cursor on the live screen, or `None` if it is hidden.
    pub fn get_cursor(&self) -> Option<Cursor> {
        let emulator = &self.emulator;
        emulator.modes.contains(Modes::CURSOR_VISIBLE).then_some(Cursor {
            position: Point { col: emulator.cursor.col as u16, row: emulator.cursor.row as u16 },
            shape: emulator.cursor_shape,
        })
    }

    /// Returns one screen of rows from `top`, or the live screen if `top` is `None`. Unstyled
    /// trailing blanks are removed, and colours that the program has redefined are converted to
    /// RGB.
    pub fn get_viewport_rows(&self, top: Option<Position>) -> Vec<Line> {
        let blank_style = self.get_displayed_style(Style::default());
        self.map_viewport_rows(top, |row| {
            let mut line = Line::default();
            for run in row.runs {
                line.push_packed_run(run, self.get_displayed_style(run.decode_style()));
            }
            if blank_style.background != Style::default().background
                || !blank_style.attributes.is_empty()
            {
                line.resize(self.size().cols.into(), blank_style);
            }
            line.trim_end();
            line
        })
    }

    /// Returns the start of each row of [`Self::get_viewport_rows`], to convert between a cell and
    /// a [`Position`].
    pub fn get_row_starts(&self, top: Option<Position>) -> Vec<Position> {
        self.map_viewport_rows(top, |row| row.start)
    }

    /// Returns the viewport's top after scrolling down by `rows`, or up if `rows` is negative.
    /// `None` is the live screen.
    ///
    /// A `top` that has been evicted from history maps to the oldest row. A `top` in cleared
    /// history maps to the same offset in the text printed since, or to the live screen if that
    /// text is shorter. Scroll by 0 to get the current equivalent of `top`.
    pub fn scroll_viewport(&self, top: Option<Position>, rows: isize) -> Option<Position> {
        let history = &self.emulator.history;
        let cols = self.size().cols.into();
        let mut start_position =
            top.and_then(|top| history.resolve_position(top)).unwrap_or(history.end());
        if rows < 0 {
            start_position = history.find_row_above(start_position, rows.unsigned_abs(), cols);
        }
        let mut steps = 0..rows;
        let top = history.visit_rows(start_position, cols, |row| match steps.next() {
            Some(_) => ControlFlow::Continue(()),
            None => ControlFlow::Break(row.start),
        });
        top.break_value()
    }

    /// Returns the viewport top for the nearest prompt above `top` if `is_above`, or else below it.
    pub fn find_adjacent_prompt(&self, top: Option<Position>, is_above: bool) -> Option<Position> {
        let current_top = top.unwrap_or(self.emulator.history.end());
        let first_line = self.get_first_line();
        let lines = self.emulator.prompts.iter().filter(|&&line| line >= first_line);
        let mut prompts = lines.map(|&line| Position { line, offset: 0 });
        let new_top = if is_above {
            prompts.rfind(|&prompt| prompt < current_top).or(top)
        } else {
            prompts.find(|&prompt| current_top < prompt)
        };
        new_top.filter(|&prompt| prompt < self.emulator.history.end())
    }

    fn map_viewport_rows<T>(
        &self,
        top: Option<Position>,
        mut map_row: impl FnMut(&TextRow) -> T,
    ) -> Vec<T> {
        let history = &self.emulator.history;
        let height = self.size().rows.into();
        let start_position =
            top.and_then(|top| history.resolve_position(top)).unwrap_or(history.end());
        let mut rows = Vec::with_capacity(height);
        _ = self.visit_rows(start_position, |row| {
            rows.push(map_row(row));
            if rows.len() < height { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        rows
    }

    fn get_displayed_style(&self, style: Style) -> Style {
        let mut style = self.emulator.colors.apply_to_style(style);
        if self.emulator.modes.contains(Modes::REVERSE_VIDEO) {
            style.attributes.toggle(Attributes::INVERSE);
        }
        style
    }
}
