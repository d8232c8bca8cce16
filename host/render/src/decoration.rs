//! Cell decorations: underlines, strikethrough, overline, cursors and the missing-glyph box.

use std::f32::consts::TAU;

use witty_term::{CursorShape, Underline};

use crate::Extent;
use crate::coverage_mask::{CoverageMask, compute_line_coverage};
use crate::font::FontMetrics;

/// The mask of each text decoration, one column wide. Adjacent copies tile seamlessly.
pub struct LineDecorations {
    underlines: [CoverageMask; 6],
    pub strikethrough: CoverageMask,
    pub overline: CoverageMask,
}

impl LineDecorations {
    pub fn new(metrics: &FontMetrics) -> Self {
        use Underline::{Curly, Dashed, Dotted, Double, None, Single};
        let draw_line = |top| {
            CoverageMask::from_fn(metrics.cell, |_, y| is_within(y, top, metrics.stroke_width))
        };
        Self {
            underlines: [None, Single, Double, Curly, Dotted, Dashed]
                .map(|shape| draw_underline(shape, metrics)),
            strikethrough: draw_line(metrics.baseline - (metrics.em * 0.33).round() as usize),
            overline: draw_line(0),
        }
    }

    pub fn get_underline(&self, shape: Underline) -> &CoverageMask {
        &self.underlines[shape as usize]
    }
}

fn draw_underline(shape: Underline, metrics: &FontMetrics) -> CoverageMask {
    let &FontMetrics { cell, baseline, stroke_width: thickness, .. } = metrics;
    let top = (baseline + thickness).min(cell.height - thickness);
    let upper_line_top = top.min(cell.height - 3 * thickness);
    let dot_count = (cell.width / (2 * thickness)).max(1);
    CoverageMask::from_fn(cell, |x, y| {
        let is_in_line = |top| is_within(y, top, thickness);
        match shape {
            Underline::None => 0.0,
            Underline::Single => is_in_line(top).into(),
            Underline::Double => {
                (is_in_line(upper_line_top) || is_in_line(upper_line_top + 2 * thickness)).into()
            }
            Underline::Dotted => {
                (is_in_line(top) && (2 * dot_count * x / cell.width) % 2 == 1).into()
            }
            Underline::Dashed => (is_in_line(top) && x < cell.width * 2 / 3).into(),
            Underline::Curly => {
                let amplitude = thickness as f32;
                let frequency = TAU / cell.width as f32;
                let (sin, cos) = (x as f32 * frequency).sin_cos();
                let wave_y = upper_line_top as f32 + 1.5 * amplitude + amplitude * sin;
                compute_line_coverage(
                    (y as f32 + 0.5 - wave_y) / (amplitude * frequency * cos).hypot(1.0),
                    thickness,
                )
            }
        }
    })
}

/// Returns the cursor mask for a cell of `cols` columns. Returns `None` for a solid block, which is
/// drawn as the cell's background.
pub fn draw_cursor(
    shape: CursorShape,
    is_focused: bool,
    cols: u8,
    metrics: &FontMetrics,
) -> Option<CoverageMask> {
    let extent = metrics.get_cell_extent(cols);
    let thickness = 2 * metrics.stroke_width;
    Some(match shape {
        _ if !is_focused => draw_outline(extent, metrics.stroke_width),
        CursorShape::Block => return None,
        CursorShape::Bar => CoverageMask::from_fn(extent, |x, _| x < thickness),
        CursorShape::Underline => {
            CoverageMask::from_fn(extent, |_, y| y + thickness >= extent.height)
        }
    })
}

/// Returns the box that replaces a character that no font has.
pub fn draw_placeholder(cols: u8, metrics: &FontMetrics) -> CoverageMask {
    let margin = metrics.stroke_width;
    let height = (metrics.em * 0.75) as usize;
    let extent = Extent { width: metrics.get_cell_extent(cols).width - 2 * margin, height };
    let mut mask = CoverageMask::default();
    let top = metrics.baseline - height;
    mask.add_mask(&draw_outline(extent, metrics.stroke_width), margin as i16, top as i16);
    mask
}

fn draw_outline(extent: Extent, thickness: usize) -> CoverageMask {
    CoverageMask::from_fn(extent, |x, y| {
        x.min(y).min(extent.width - 1 - x).min(extent.height - 1 - y) < thickness
    })
}

fn is_within(position: usize, start: usize, length: usize) -> bool {
    (start..start + length).contains(&position)
}
