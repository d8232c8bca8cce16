//! Box drawing: U+2500 to U+257F.

use std::ops::Range;

use crate::Extent;
use crate::coverage_mask::{CoverageMask, compute_line_coverage};
use crate::font::FontMetrics;

// The characters that have a light, a heavy and a double arm in each direction.
const LEFT_ARM_CHARS: [&str; 3] =
    ["─┄┈┐┒┘┚┤┦┧┨┬┮┰┲┴┶┸┺┼┾╀╁╂╄╆╊╌╖╜╢╥╨╫╮╯╴╼", "━┅┉┑┓┙┛┥┩┪┫┭┯┱┳┵┷┹┻┽┿╃╅╇╈╉╋╍╸╾", "═╕╗╛╝╡╣╤╦╧╩╪╬"];
const RIGHT_ARM_CHARS: [&str; 3] =
    ["─┄┈┌┎└┖├┞┟┠┬┭┰┱┴┵┸┹┼┽╀╁╂╃╅╉╌╓╙╟╥╨╫╭╰╶╾", "━┅┉┍┏┕┗┝┡┢┣┮┯┲┳┶┷┺┻┾┿╄╆╇╈╊╋╍╺╼", "═╒╔╘╚╞╠╤╦╧╩╪╬"];
const UP_ARM_CHARS: [&str; 3] =
    ["│┆┊└┕┘┙├┝┟┢┤┥┧┪┴┵┶┷┼┽┾┿╁╅╆╈╎╘╛╞╡╧╪╯╰╵╽", "┃┇┋┖┗┚┛┞┠┡┣┦┨┩┫┸┹┺┻╀╂╃╄╇╉╊╋╏╹╿", "║╙╚╜╝╟╠╢╣╨╩╫╬"];
const DOWN_ARM_CHARS: [&str; 3] =
    ["│┆┊┌┍┐┑├┝┞┡┤┥┦┩┬┭┮┯┼┽┾┿╀╃╄╇╎╒╕╞╡╤╪╭╮╷╿", "┃┇┋┎┏┒┓┟┠┢┣┧┨┪┫┰┱┲┳╁╂╅╆╈╉╊╋╏╻╽", "║╓╔╖╗╟╠╢╣╥╦╫╬"];

pub fn draw_box_char(char: char, metrics: &FontMetrics) -> CoverageMask {
    let cell = metrics.cell;
    let light_thickness = metrics.stroke_width;
    let horizontal_axis = Axis {
        length: cell.width,
        light_thickness,
        arms: [LEFT_ARM_CHARS, RIGHT_ARM_CHARS].map(|side| get_arm_weight(char, side)),
    };
    let vertical_axis = Axis {
        length: cell.height,
        light_thickness,
        arms: [UP_ARM_CHARS, DOWN_ARM_CHARS].map(|side| get_arm_weight(char, side)),
    };
    let dash_count = match char {
        '╭'..='╰' => return draw_arc(&horizontal_axis, &vertical_axis),
        '╱'..='╳' => return draw_diagonals(char, cell, light_thickness),
        '╌'..='╏' => Some(2),
        '┄'..='┇' => Some(3),
        '┈'..='┋' => Some(4),
        _ => None,
    };
    CoverageMask::from_fn(cell, |x, y| {
        let pixel_kind = horizontal_axis
            .classify_pixel(x, y, &vertical_axis)
            .max(vertical_axis.classify_pixel(y, x, &horizontal_axis));
        let is_gap = |dash_count| {
            horizontal_axis.is_dash_gap(x, dash_count) || vertical_axis.is_dash_gap(y, dash_count)
        };
        matches!(pixel_kind, PixelKind::DoubleLine | PixelKind::Solid)
            && !dash_count.is_some_and(is_gap)
    })
}

/// The weight of an arm. The value is its thickness as a multiple of a light line's.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Weight {
    Light = 1,
    Heavy = 2,
    Double = 3,
}

fn get_arm_weight(char: char, side: [&str; 3]) -> Option<Weight> {
    let mut weights = [Weight::Light, Weight::Heavy, Weight::Double].into_iter().zip(side);
    weights.find(|(_, chars)| chars.contains(char)).map(|(weight, _)| weight)
}

/// The effect of an arm on a pixel. Where arms overlap the greatest value applies, which produces
/// every junction shape.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum PixelKind {
    None,
    /// The full width of a double line.
    DoubleLine,
    /// The gap between the two strokes of a double line.
    DoubleLineGap,
    Solid,
}

/// One direction through a cell, with the arms that reach its near and far edges.
struct Axis {
    length: usize,
    light_thickness: usize,
    arms: [Option<Weight>; 2],
}

impl Axis {
    /// Returns the range of this axis that a perpendicular line of `weight` covers.
    fn get_line_range(&self, weight: Weight) -> Range<usize> {
        let thickness = self.light_thickness * weight as usize;
        let start = self.length.saturating_sub(thickness) / 2;
        start..start + thickness
    }

    fn classify_pixel(
        &self,
        main_axis_offset: usize,
        cross_axis_offset: usize,
        cross_axis: &Self,
    ) -> PixelKind {
        let crossing_weight = cross_axis.arms[0].max(cross_axis.arms[1]).unwrap_or(Weight::Light);
        let junction_range = self.get_line_range(crossing_weight);
        let center_range = self.get_line_range(Weight::Light);
        // The stem of a T junction stops at the nearer stroke of a double line.
        let ends_at_double_line =
            cross_axis.arms == [Some(Weight::Double); 2] && self.arms.contains(&None);
        let classify_for_arm = |side: usize| {
            let Some(weight) = self.arms[side] else { return PixelKind::None };
            let reaches_range = |range: &Range<usize>| {
                [main_axis_offset < range.end, main_axis_offset >= range.start][side]
            };
            let is_in_line = reaches_range(&junction_range)
                && cross_axis.get_line_range(weight).contains(&cross_axis_offset);
            let is_in_gap = reaches_range(&center_range)
                && cross_axis.get_line_range(Weight::Light).contains(&cross_axis_offset);
            match weight {
                _ if !is_in_line => PixelKind::None,
                Weight::Double if is_in_gap => PixelKind::DoubleLineGap,
                Weight::Double => PixelKind::DoubleLine,
                _ if ends_at_double_line => PixelKind::DoubleLine,
                _ => PixelKind::Solid,
            }
        };
        classify_for_arm(0).max(classify_for_arm(1))
    }

    fn is_dash_gap(&self, main_axis_offset: usize, dash_count: usize) -> bool {
        self.arms[0].is_some()
            && (main_axis_offset + 1) * dash_count % self.length < dash_count.max(self.length / 3)
    }

    /// Returns the signed distance of `pixel` from the centre, positive towards this axis's only
    /// arm.
    fn get_offset_towards_arm(&self, pixel: usize) -> f32 {
        let center =
            self.get_line_range(Weight::Light).start as f32 + self.light_thickness as f32 / 2.0;
        let offset = pixel as f32 + 0.5 - center;
        if self.arms[0].is_some() { -offset } else { offset }
    }
}

/// Draws a rounded corner that joins the arms of `horizontal_axis` and `vertical_axis`.
fn draw_arc(horizontal_axis: &Axis, vertical_axis: &Axis) -> CoverageMask {
    let cell = Extent { width: horizontal_axis.length, height: vertical_axis.length };
    let radius = ((cell.width - 1) / 2) as f32;
    CoverageMask::from_fn(cell, |x, y| {
        let (x, y) = (
            radius - horizontal_axis.get_offset_towards_arm(x),
            radius - vertical_axis.get_offset_towards_arm(y),
        );
        let distance_from_center = if x > 0.0 && y > 0.0 { x.hypot(y) } else { x.max(y) };
        compute_line_coverage(distance_from_center - radius, horizontal_axis.light_thickness)
    })
}

fn draw_diagonals(char: char, cell: Extent, light_thickness: usize) -> CoverageMask {
    let (width, height) = (cell.width as f32, cell.height as f32);
    let get_falling_coverage = |x: usize, y: usize| {
        let area = (x as f32 + 0.5) * height - (y as f32 + 0.5) * width;
        compute_line_coverage(area / width.hypot(height), light_thickness)
    };
    let get_rising_coverage = |x, y| get_falling_coverage(cell.width - 1 - x, y);
    CoverageMask::from_fn(cell, |x, y| match char {
        '╱' => get_rising_coverage(x, y),
        '╲' => get_falling_coverage(x, y),
        _ => get_rising_coverage(x, y).max(get_falling_coverage(x, y)),
    })
}
