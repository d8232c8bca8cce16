//! Styled text: the type in which rows are returned from the terminal.

use serde::{Deserialize, Serialize};
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use crate::width::get_char_width;
use crate::{Style, history};

/// Text with its styles and cell boundaries, so that consumers need no width calculation.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Line {
    text: String,
    runs: Vec<Run>,
}

/// Adjacent cells of one style and width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Run {
    style: Style,
    bytes: u32,
    cells: u32,
    /// Columns per cell.
    width: u8,
    /// True if the run is one cell of several characters; otherwise each character is a cell.
    cluster: bool,
}

/// One grapheme of a [`Line`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cell<'a> {
    /// One character, or several that are drawn as one.
    pub text: &'a str,
    /// The width in columns: 1 or 2.
    pub width: u8,
    /// The colours and attributes.
    pub style: Style,
}

impl Line {
    /// Returns the text without its styles.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Returns the width in columns.
    pub fn width(&self) -> usize {
        self.runs.iter().map(|run| run.cells as usize * usize::from(run.width)).sum()
    }

    /// Returns each run of text with its style, from left to right.
    pub fn spans(&self) -> impl Iterator<Item = (&str, Style)> {
        self.iter_runs().map(|(text, run)| (text, run.style))
    }

    /// Returns each cell, from left to right.
    pub fn cells(&self) -> impl Iterator<Item = Cell<'_>> {
        self.iter_runs().flat_map(|(text, &Run { style, width, cluster, .. })| {
            text.split_inclusive(move |_| !cluster).map(move |text| Cell { text, width, style })
        })
    }

    /// Appends one cell, and extends the last run if its style and width match.
    pub fn push(&mut self, Cell { text, width, style }: Cell) {
        let is_cluster = text.chars().nth(1).is_some();
        self.push_run(
            text,
            Run { style, bytes: text.len() as u32, cells: 1, width, cluster: is_cluster },
        );
    }

    /// Appends `text` in `style`, without control characters and zero-width graphemes.
    pub fn push_str(&mut self, text: &str, style: Style) {
        for text in text.graphemes(true).filter(|text| !text.contains(char::is_control)) {
            let width = text.parse().ok().and_then(get_char_width).unwrap_or_else(|| text.width());
            if let width @ 1.. = width.min(2) as u8 {
                self.push(Cell { text, width, style });
            }
        }
    }

    /// Appends the cells of `other`.
    pub fn append(&mut self, other: &Self) {
        other.iter_runs().for_each(|(text, &run)| self.push_run(text, run));
    }

    /// Replaces the cells from column `start` with those of `overlay`.
    pub fn overwrite(&mut self, start: usize, overlay: &Self) {
        let original_line = if self.width() > start { self.clone() } else { Self::default() };
        self.resize(start, Style::default());
        self.append(overlay);
        let end = self.width();
        let mut col = 0;
        for cell in original_line.cells() {
            if col >= end {
                self.push(cell);
            } else if col + usize::from(cell.width) > end {
                self.push_str(" ", cell.style);
            }
            col += usize::from(cell.width);
        }
    }

    /// Truncates the line to exactly `cols` columns, or pads it with spaces in `fill_style`.
    pub fn resize(&mut self, cols: usize, fill_style: Style) {
        if self.width() > cols {
            let mut used_cols = 0;
            for cell in std::mem::take(self).cells() {
                used_cols += usize::from(cell.width);
                if used_cols > cols {
                    break;
                }
                self.push(cell);
            }
        }
        if let space_count @ 1.. = (cols - self.width()) as u32 {
            let run = Run {
                style: fill_style,
                bytes: space_count,
                cells: space_count,
                width: 1,
                cluster: false,
            };
            self.push_run(&" ".repeat(space_count as usize), run);
        }
    }

    /// Appends the cells of `packed_run`, whose widths are already known.
    pub(crate) fn push_packed_run(&mut self, packed_run: &history::Run, style: Style) {
        let text = packed_run.text();
        let width = packed_run.cell_width();
        let is_cluster = packed_run.is_cluster();
        let cells = (packed_run.cols() / usize::from(width)) as u32;
        self.push_run(
            text,
            Run { style, bytes: text.len() as u32, cells, width, cluster: is_cluster },
        );
    }

    /// Removes trailing spaces that have the default style.
    pub(crate) fn trim_end(&mut self) {
        let Some(last_run) = self.runs.last_mut().filter(|run| run.style == Style::default())
        else {
            return;
        };
        let space_count =
            ((self.text.len() - self.text.trim_end_matches(' ').len()) as u32).min(last_run.bytes);
        self.text.truncate(self.text.len() - space_count as usize);
        last_run.bytes -= space_count;
        last_run.cells = last_run.cells.saturating_sub(space_count);
        self.runs.pop_if(|run| run.bytes == 0);
    }

    fn push_run(&mut self, text: &str, run: Run) {
        self.text.push_str(text);
        match self.runs.last_mut() {
            Some(last_run)
                if (last_run.style, last_run.width) == (run.style, run.width)
                    && !last_run.cluster
                    && !run.cluster =>
            {
                last_run.bytes += run.bytes;
                last_run.cells += run.cells;
            }
            _ => self.runs.push(run),
        }
    }

    fn iter_runs(&self) -> impl Iterator<Item = (&str, &Run)> {
        self.runs.iter().scan(self.text.as_str(), |unread_text, run| {
            let (text, remaining_text) = unread_text.split_at_checked(run.bytes as usize)?;
            *unread_text = remaining_text;
            Some((text, run))
        })
    }
}
