//! Axes, directions and rectangles within a tab.

use witty_term::{Point, Size};

/// The orientation of a split.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axis {
    /// Left and right.
    SideBySide,
    /// Above and below.
    Stacked,
}

impl Axis {
    pub(super) fn get_extent(self, size: Size) -> u16 {
        match self {
            Self::SideBySide => size.cols,
            Self::Stacked => size.rows,
        }
    }

    /// Returns whether an area of `size` fits two panes and a divider.
    pub(crate) fn can_split(self, size: Size) -> bool {
        self.get_extent(size) > 2 * self.get_extent(Size::MIN)
    }
}

/// A direction from a pane to an adjacent pane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the variant names are self-explanatory")]
pub enum Direction {
    Left,
    Right,
    Up,
    Down,
}

/// A rectangle of cells in a tab. It can be empty if the tab is too small for its panes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rect {
    /// The top left cell.
    pub origin: Point,
    /// The width and height.
    pub size: Size,
}

impl Rect {
    /// Returns `point` relative to `origin`, or `None` if it is outside the rectangle.
    pub fn to_relative_point(self, point: Point) -> Option<Point> {
        let col = point.col.checked_sub(self.origin.col).filter(|&col| col < self.size.cols)?;
        let row = point.row.checked_sub(self.origin.row).filter(|&row| row < self.size.rows)?;
        Some(Point { col, row })
    }

    /// Returns the cell across the divider in `direction`, aligned with `origin`.
    pub(crate) fn get_adjacent_point(self, direction: Direction) -> Option<Point> {
        let Point { col, row } = self.origin;
        Some(match direction {
            Direction::Left => Point { col: col.checked_sub(2)?, row },
            Direction::Right => Point { col: col + self.size.cols + 1, row },
            Direction::Up => Point { col, row: row.checked_sub(2)? },
            Direction::Down => Point { col, row: row + self.size.rows + 1 },
        })
    }

    /// Returns the sub-rectangle of `length` cells that starts `start` cells along `axis`.
    pub(super) fn slice_along(mut self, axis: Axis, start: u16, length: u16) -> Self {
        let (origin, extent) = match axis {
            Axis::SideBySide => (&mut self.origin.col, &mut self.size.cols),
            Axis::Stacked => (&mut self.origin.row, &mut self.size.rows),
        };
        *origin += start.min(*extent);
        *extent = length.min(extent.saturating_sub(start));
        self
    }
}

/// The line between the two sides of a split.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Divider {
    /// The orientation of the split.
    pub axis: Axis,
    /// The cells that the divider occupies.
    pub rect: Rect,
}
