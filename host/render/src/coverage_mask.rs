//! Coverage masks: shapes that are blended in the text colour.

use witty_term::Rgb;

use crate::Extent;

/// The pixels that a shape covers, relative to the top left of its cell.
///
/// Most of a glyph's bounding box is empty, so a sparse list blends faster than a bitmap.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CoverageMask {
    pub pixels: Vec<CoveragePixel>,
    /// Pixels that have their own colour, as in an emoji.
    pub colored_pixels: Vec<(CoveragePixel, Rgb)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CoveragePixel {
    /// The horizontal offset in pixels. It may be outside the cell, because italic glyphs overhang
    /// it.
    pub x: i16,
    pub y: i16,
    pub alpha: u8,
}

impl CoverageMask {
    /// Builds a mask from the `coverage` of each pixel: a `bool`, or a number from 0 to 1.
    pub fn from_fn<C: Into<f32>>(extent: Extent, coverage: impl Fn(usize, usize) -> C) -> Self {
        let mask_pixels = (0..extent.height)
            .flat_map(|y| (0..extent.width).map(move |x| (x, y)))
            .map(|(x, y)| {
                let alpha = (coverage(x, y).into() * 255.0).round() as u8;
                CoveragePixel { x: x as i16, y: y as i16, alpha }
            })
            .filter(|mask_pixel| mask_pixel.alpha > 0);
        Self { pixels: mask_pixels.collect(), colored_pixels: Vec::new() }
    }

    /// Adds `other`, moved right by `x` and down by `y`.
    pub fn add_mask(&mut self, other: &Self, x: i16, y: i16) {
        let translate = |mask_pixel: CoveragePixel| CoveragePixel {
            x: mask_pixel.x.saturating_add(x),
            y: mask_pixel.y.saturating_add(y),
            ..mask_pixel
        };
        self.pixels.extend(other.pixels.iter().copied().map(translate));
        self.colored_pixels.extend(
            other.colored_pixels.iter().map(|&(mask_pixel, color)| (translate(mask_pixel), color)),
        );
    }

    /// Returns the smallest `y` of any pixel.
    pub fn get_top(&self) -> Option<i16> {
        self.pixels.iter().map(|mask_pixel| mask_pixel.y).min()
    }

    /// Blends the mask in `color` at `left` into `pixels`, which is `width` wide. Clips to the
    /// buffer.
    pub fn blend_into(&self, pixels: &mut [u32], width: usize, left: usize, color: Rgb) {
        let mut blend = |mask_pixel: &CoveragePixel, color_lanes: u64| {
            let (x, y) =
                (left.wrapping_add_signed(mask_pixel.x.into()), mask_pixel.y.cast_unsigned());
            if x < width
                && let Some(pixel) = pixels.get_mut(usize::from(y) * width + x)
            {
                let weight = u64::from(mask_pixel.alpha) + u64::from(mask_pixel.alpha >> 7);
                *pixel =
                    pack_lanes((color_lanes * weight + unpack_lanes(*pixel) * (256 - weight)) >> 8);
            }
        };
        let color_lanes = unpack_lanes(pack_rgb(color));
        self.pixels.iter().for_each(|mask_pixel| blend(mask_pixel, color_lanes));
        self.colored_pixels
            .iter()
            .for_each(|(mask_pixel, color)| blend(mask_pixel, unpack_lanes(pack_rgb(*color))));
    }
}

/// Returns the coverage of a pixel whose centre is `distance` from the middle of a line.
pub fn compute_line_coverage(distance: f32, thickness: usize) -> f32 {
    (thickness as f32 / 2.0 + 0.5 - distance.abs()).clamp(0.0, 1.0)
}

/// Packs a colour as `0x00RRGGBB`.
pub fn pack_rgb(Rgb(red, green, blue): Rgb) -> u32 {
    u32::from_be_bytes([0, red, green, blue])
}

/// Green, red and blue with 16 bits each, so that one multiplication scales all three.
const LANE_MASK: u64 = 0x00ff_00ff_00ff;

fn unpack_lanes(pixel: u32) -> u64 {
    (u64::from(pixel) | u64::from(pixel) << 24) & LANE_MASK
}

fn pack_lanes(lanes: u64) -> u32 {
    (lanes & 0x00ff_00ff | lanes >> 24 & 0xff00) as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blends_each_channel_and_clips_to_buffer() {
        let mask_pixels =
            [(0, 0, 255), (1, 0, 127), (-1, 1, 255), (2, 0, 255), (0, -1, 255), (0, 2, 255)];
        let mask = CoverageMask {
            pixels: mask_pixels.map(|(x, y, alpha)| CoveragePixel { x, y, alpha }).into(),
            colored_pixels: Vec::new(),
        };
        let mut pixels = [0x00ff20; 4];
        mask.blend_into(&mut pixels, 2, 0, Rgb(0xff, 0x00, 0x20));
        assert_eq!(pixels, [0xff0020, 0x7e8020, 0x00ff20, 0x00ff20]);
    }
}
