//! Sizes and positions, in cells.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// The size of a screen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Size {
    /// The width in columns.
    pub cols: u16,
    /// The height in rows.
    pub rows: u16,
}

impl Size {
    /// The smallest screen. Two columns fit a wide character.
    pub const MIN: Self = Self { cols: 2, rows: 1 };
    /// The largest screen: more than an 8K display shows in a tiny font.
    pub const MAX: Self = Self { cols: 2000, rows: 1000 };

    /// Returns the nearest size from [`Self::MIN`] to [`Self::MAX`].
    pub fn clamp_to_limits(self) -> Self {
        Self {
            cols: self.cols.clamp(Self::MIN.cols, Self::MAX.cols),
            rows: self.rows.clamp(Self::MIN.rows, Self::MAX.rows),
        }
    }
}

impl Default for Size {
    fn default() -> Self {
        Self { cols: 80, rows: 24 }
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}x{}", self.cols, self.rows)
    }
}

impl FromStr for Size {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Some((cols, rows)) = text.split_once(['x', 'X'])
            && let (Ok(cols), Ok(rows)) = (cols.parse(), rows.parse())
        {
            let size = Self { cols, rows };
            if size == size.clamp_to_limits() {
                return Ok(size);
            }
        }
        Err(format!(
            "invalid size {text:?}: expected COLSxROWS from {} to {}",
            Self::MIN,
            Self::MAX
        ))
    }
}

/// A cell of a screen, counted from 0 at the top left.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Point {
    /// The zero-based column.
    pub col: u16,
    /// The zero-based row.
    pub row: u16,
}

/// A position in a terminal's text that is stable across scrolling and reflow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position {
    /// The line number since the terminal was created. A wrapped line counts once.
    pub line: u64,
    /// Columns from the start of that line.
    pub offset: u32,
}

/// A visible cursor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cursor {
    /// The cell that the cursor is on.
    pub position: Point,
    /// The shape that DECSCUSR selected.
    pub shape: CursorShape,
}

/// The shapes of DECSCUSR.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names are self-explanatory")]
pub enum CursorShape {
    #[default]
    Block,
    Underline,
    Bar,
}

impl Position {
    /// Returns the start of the next row, given that the row at `self` has `cols` columns of text.
    pub(crate) fn advance_row(self, cols: usize, ends_line: bool) -> Self {
        if ends_line { Self { line: self.line + 1, offset: 0 } } else { self.advance_cols(cols) }
    }

    /// Returns the position `cols` columns further right in the same line.
    pub fn advance_cols(self, cols: usize) -> Self {
        Self { offset: self.offset.saturating_add(cols as u32), ..self }
    }
}
