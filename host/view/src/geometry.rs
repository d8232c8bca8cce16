//! The position of the tab bar, the pane area and overlays in a frame.

use witty_mux::{Rect, Surface};
use witty_term::{Point, Size};

/// The height of the tab bar. The bar is always shown, so that a second tab causes no resize.
pub const TAB_BAR_ROWS: u16 = 1;

/// Returns the size of a frame that has `pane_area` below its tab bar.
pub fn get_frame_size(pane_area: Size) -> Size {
    Size { rows: pane_area.rows + TAB_BAR_ROWS, ..pane_area }
}

/// Returns the size that is available to panes in a frame of `frame_size`.
pub fn get_pane_area(frame_size: Size) -> Size {
    Size { rows: frame_size.rows.saturating_sub(TAB_BAR_ROWS), ..frame_size }.clamp_to_limits()
}

/// Returns the rectangle of an overlay's content in a frame with `pane_area`.
pub fn get_overlay_rect(pane_area: Size) -> Rect {
    let size = Surface::compute_overlay_size(pane_area);
    // The border needs one cell before the content.
    let col = (pane_area.cols - size.cols).div_ceil(2).max(1);
    let row = (pane_area.rows - size.rows).div_ceil(2).max(1);
    Rect { origin: Point { col, row: TAB_BAR_ROWS + row }, size }
}

/// Converts `point`, which is relative to `origin`, to the coordinate space of `origin`.
pub fn translate_point(point: Point, origin: Point) -> Point {
    Point { col: origin.col + point.col, row: origin.row + point.row }
}
