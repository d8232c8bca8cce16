//! Converts between cell and pixel coordinates.

use std::ops::Range;

use witty_term::{Point, Size};

/// A size in pixels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names are self-explanatory")]
pub struct Extent {
    pub width: usize,
    pub height: usize,
}

/// A rectangle of pixels, placed by its top left corner.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names are self-explanatory")]
pub struct Rect {
    pub x: usize,
    pub y: usize,
    pub width: usize,
    pub height: usize,
}

/// A grid of cells with a margin around it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    pub(crate) cell: Extent,
    pub(crate) padding: usize,
}

impl Layout {
    /// Returns the pixel extent of a frame of `size`.
    pub fn get_frame_extent(self, size: Size) -> Extent {
        Extent {
            width: self.get_col_left(size.cols.into()) + self.padding,
            height: self.get_row_top(size.rows.into()) + self.padding,
        }
    }

    /// Returns the largest frame size that fits `extent`, clamped to the size limits.
    pub fn fit_frame_size(self, extent: Extent) -> Size {
        let count_cells = |pixels: usize, cell_pixels: usize| {
            u16::try_from(pixels.saturating_sub(2 * self.padding) / cell_pixels).unwrap_or(u16::MAX)
        };
        let (cols, rows) = (
            count_cells(extent.width, self.cell.width),
            count_cells(extent.height, self.cell.height),
        );
        Size { cols, rows }.clamp_to_limits()
    }

    /// Returns the cell nearest to the pixel at `x` and `y`, in a frame of `size`.
    pub fn find_cell_at(self, x: f64, y: f64, size: Size) -> Point {
        let get_index = |pixel: f64, cell_pixels: usize, count: u16| {
            (((pixel - self.padding as f64) / cell_pixels as f64) as u16)
                .min(count.saturating_sub(1))
        };
        Point {
            col: get_index(x, self.cell.width, size.cols),
            row: get_index(y, self.cell.height, size.rows),
        }
    }

    /// Returns the pixel rectangle of one cell.
    pub fn get_cell_rect(self, Point { col, row }: Point) -> Rect {
        let Extent { width, height } = self.cell;
        Rect { x: self.get_col_left(col.into()), y: self.get_row_top(row.into()), width, height }
    }

    pub(crate) fn get_col_left(self, col: usize) -> usize {
        self.padding + col * self.cell.width
    }

    pub(crate) fn get_row_top(self, row: usize) -> usize {
        self.padding + row * self.cell.height
    }

    /// Returns the number of whole rows that fit in `extent`.
    pub(crate) fn count_rows(self, extent: Extent) -> usize {
        extent.height.saturating_sub(self.padding) / self.cell.height
    }

    /// Returns the pixel index range of `rows` in a buffer that is `width` pixels wide.
    pub(crate) fn get_pixel_range(self, rows: Range<usize>, width: usize) -> Range<usize> {
        self.get_row_top(rows.start) * width..self.get_row_top(rows.end) * width
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LAYOUT: Layout = Layout { cell: Extent { width: 9, height: 18 }, padding: 4 };
    const SIZE: Size = Size { cols: 80, rows: 24 };

    #[test]
    fn clamps_frame_size_for_any_extent() {
        assert_eq!(LAYOUT.fit_frame_size(LAYOUT.get_frame_extent(SIZE)), SIZE);
        assert_eq!(LAYOUT.fit_frame_size(Extent::default()), Size::MIN);
        assert_eq!(LAYOUT.fit_frame_size(Extent { width: 1 << 30, height: 1 << 30 }), Size::MAX);
    }

    #[test]
    fn clamps_pointer_position_to_frame() {
        assert_eq!(LAYOUT.find_cell_at(13.0, 21.9, SIZE), Point { col: 1, row: 0 });
        assert_eq!(LAYOUT.find_cell_at(-50.0, 1e9, SIZE), Point { col: 0, row: 23 });
    }
}
