//! The geometry of a popup: a tab that is drawn over another tab.

use witty_term::{Point, Size};

use super::geometry::Rect;

/// The size and border of a popup.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Popup {
    /// The popup's width, as a percentage of the viewer's width.
    pub width: u8,
    /// The popup's height, as a percentage of the viewer's height.
    pub height: u8,
    /// The border style, or `None` for no border.
    pub border: Option<Border>,
}

/// The line style of a border.
#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(missing_docs, reason = "the variant names are self-explanatory")]
pub enum Border {
    Single,
    Double,
    Rounded,
    Heavy,
}

impl Popup {
    /// Returns the rectangle inside the border, centered in `area`.
    pub fn get_content_rect(self, area: Size) -> Rect {
        let border_width = u16::from(self.border.is_some());
        let scale_extent = |extent: u16, percent: u8| {
            ((u32::from(extent) * u32::from(percent.min(100)) / 100) as u16)
                .saturating_sub(2 * border_width)
        };
        let size = Size {
            cols: scale_extent(area.cols, self.width),
            rows: scale_extent(area.rows, self.height),
        }
        .clamp_to_limits();
        let compute_margin = |outer_extent: u16, inner_extent| {
            (outer_extent.saturating_sub(inner_extent) / 2).max(border_width)
        };
        Rect {
            origin: Point {
                col: compute_margin(area.cols, size.cols),
                row: compute_margin(area.rows, size.rows),
            },
            size,
        }
    }
}
