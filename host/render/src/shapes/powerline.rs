//! Powerline separators, from U+E0B0 to U+E0BF.

use crate::coverage_mask::CoverageMask;
use crate::font::FontMetrics;

/// Draws the separator `char`, which is either the area on one side of an edge or that edge's line.
pub fn draw_separator(char: char, metrics: &FontMetrics) -> CoverageMask {
    let (width, height) = (metrics.cell.width as f32, metrics.cell.height as f32);
    let index = char as u32 - 0xe0b0;
    let kind = index / 4;
    let is_mirrored = index & 2 != 0;
    let is_line = index & 1 != 0;
    // Returns a point's distance inside the edge in pixels. `y` is -1 at the top and 1 at the
    // bottom.
    let get_signed_distance = |x: f32, y: f32| match kind {
        0 => (1.0 - y.abs() - x) / (1.0 / width).hypot(2.0 / height),
        1 => (1.0 - x.hypot(y)) * x.hypot(y) / (x / width).hypot(2.0 * y / height),
        2 => ((1.0 + y) / 2.0 - x) / (1.0 / width).hypot(1.0 / height),
        _ => ((1.0 - y) / 2.0 - x) / (1.0 / width).hypot(1.0 / height),
    };
    CoverageMask::from_fn(metrics.cell, |col, row| {
        let (x, y) = ((col as f32 + 0.5) / width, 2.0 * (row as f32 + 0.5) / height - 1.0);
        let distance = get_signed_distance(if is_mirrored { 1.0 - x } else { x }, y);
        let inside_distance =
            if is_line { metrics.stroke_width as f32 / 2.0 - distance.abs() } else { distance };
        (inside_distance + 0.5).clamp(0.0, 1.0)
    })
}
