//! Reads rows as plain text or as text with SGR sequences.

use std::fmt::Write;
use std::ops::ControlFlow;

use crate::history::TextRow;
use crate::{Attributes, Position, Style, Terminal};

/// Options for converting rows to text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TextFormat {
    /// Joins the rows of a wrapped line.
    pub joins_wrapped_rows: bool,
    /// Emits styles as SGR sequences. Each line starts and ends in the default style.
    pub keeps_styles: bool,
    /// Replaces dim text with spaces.
    pub hides_dim_text: bool,
}

/// The result of [`Terminal::read_text`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TextCapture {
    /// Lines without trailing spaces, each ended by `\n`.
    pub text: String,
    /// The number of rows read, before joining.
    pub row_count: usize,
    /// True if there are earlier rows, on the screen or in history.
    pub has_earlier_rows: bool,
}

impl Terminal {
    /// Returns the last `rows` rows up to the bottom of the screen, or the screen if `rows` is
    /// `None`.
    pub fn read_text(&self, rows: Option<usize>, format: TextFormat) -> TextCapture {
        let mut reader = self.read_rows(rows, format);
        let text = reader.read_to_end();
        TextCapture {
            text,
            row_count: reader.row_count(),
            has_earlier_rows: reader.has_earlier_rows(),
        }
    }

    /// Calls `visit` with the start and text of each line until it breaks, from the row that
    /// contains `start_position` (or the oldest row) to the screen's last. Wrapped rows are joined,
    /// and trailing spaces are removed.
    pub fn visit_lines<T>(
        &self,
        start_position: Position,
        keeps_styles: bool,
        mut visit: impl FnMut(Position, &str) -> ControlFlow<T>,
    ) -> Option<T> {
        let mut writer = TextWriter::new(TextFormat { keeps_styles, ..TextFormat::default() });
        let mut start = None;
        let flow = self.visit_rows(start_position, |row| {
            let line_start = *start.get_or_insert(row.start);
            writer.push_row(row);
            if row.ends_line {
                writer.end_line();
                visit(line_start, &writer.text)?;
                writer.clear();
                start = None;
            }
            ControlFlow::Continue(())
        });
        flow.break_value()
    }
}

#[derive(Default)]
pub(super) struct TextWriter {
    format: TextFormat,
    text: String,
    style: Style,
    /// The length of the text up to its last visible character, and the style there.
    visible_end: (usize, Style),
}

impl TextWriter {
    pub fn new(format: TextFormat) -> Self {
        Self { format, ..Self::default() }
    }

    /// Appends `row` and a newline, unless the row is joined to the next. Returns whether it
    /// appended a newline.
    pub fn write_row(&mut self, row: &TextRow) -> bool {
        self.push_row(row);
        let has_newline = row.ends_line || !self.format.joins_wrapped_rows;
        if has_newline {
            self.end_line();
            self.push_newline();
        }
        has_newline
    }

    /// Removes and returns the text, except for the trailing blanks of an unfinished line.
    pub fn take_text(&mut self) -> String {
        let trailing_blanks = self.text.split_off(std::mem::take(&mut self.visible_end.0));
        std::mem::replace(&mut self.text, trailing_blanks)
    }

    fn push_row(&mut self, row: &TextRow) {
        for run in row.runs {
            if self.format.keeps_styles {
                self.set_style(run.decode_style());
            }
            if self.format.hides_dim_text && run.decode_style().attributes.contains(Attributes::DIM)
            {
                self.text.extend(std::iter::repeat_n(' ', run.cols()));
                continue;
            }
            let text = run.text();
            if let visible_len @ 1.. = text.trim_end_matches(' ').len() {
                self.visible_end = (self.text.len() + visible_len, self.style);
            }
            self.text.push_str(text);
        }
    }

    fn end_line(&mut self) {
        self.text.truncate(self.visible_end.0);
        self.style = self.visible_end.1;
        self.set_style(Style::default());
    }

    fn push_newline(&mut self) {
        self.text.push('\n');
        self.visible_end = (self.text.len(), self.style);
    }

    fn clear(&mut self) {
        self.text.clear();
        self.visible_end = (0, self.style);
    }

    fn set_style(&mut self, style: Style) {
        if self.style != style {
            self.style = style;
            _ = write!(self.text, "{}", style.to_sgr());
        }
    }
}
