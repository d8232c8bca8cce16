//! Shapes and rasterizes a grapheme with a system font, reading only the glyphs that it needs.

use swash::scale::image::{Content, Image};
use swash::scale::{Render, ScaleContext, Source, StrikeWith};
use swash::shape::ShapeContext;
use swash::zeno::{Angle, Transform};
use swash::{FontRef, Style};
use witty_term::Rgb;

use crate::Extent;
use crate::coverage_mask::{CoverageMask, CoveragePixel};
use crate::font::{FontMetrics, FontStyle, convert_coverage};

const GLYPH_SOURCES: &[Source] =
    &[Source::ColorOutline(0), Source::ColorBitmap(StrikeWith::BestFit), Source::Outline];

#[derive(Default)]
pub struct Shaper {
    shape_context: ShapeContext,
    scale_context: ScaleContext,
}

impl Shaper {
    /// Draws `text` centred in `cols` columns, scaled down if it is too wide. Italics are
    /// synthesized for a font that has none.
    pub fn draw_grapheme(
        &mut self,
        font: FontRef,
        text: &str,
        font_style: FontStyle,
        cols: u8,
        metrics: &FontMetrics,
    ) -> CoverageMask {
        let mut shaper = self.shape_context.builder(font).size(metrics.em).build();
        let mut glyphs = Vec::new();
        // The font is already selected, and its keycap ligatures do not match across U+FE0F.
        shaper.add_str(&text.replace('\u{fe0f}', ""));
        shaper.shape_with(|cluster| {
            glyphs.extend(cluster.glyphs.iter().filter(|glyph| glyph.id != 0).copied())
        });
        let width = metrics.get_cell_extent(cols).width as f32;
        let advance = glyphs.iter().map(|glyph| glyph.advance).sum::<f32>();
        // The cell width is a rounded advance, so an excess of one pixel is tolerated.
        let scale_factor = if advance > width + 1.0 { width / advance } else { 1.0 };

        let mut scaler =
            self.scale_context.builder(font).size(metrics.em * scale_factor).hint(true).build();
        let mut mask = CoverageMask::default();
        let mut pen_x = (width - advance * scale_factor) / 2.0;
        let needs_synthetic_italic =
            matches!(font_style, FontStyle::Italic | FontStyle::BoldItalic)
                && font.attributes().style() == Style::Normal;
        let mut rasterizer = Render::new(GLYPH_SOURCES);
        rasterizer.transform(
            needs_synthetic_italic.then(|| Transform::skew(Angle::from_degrees(12.0), Angle::ZERO)),
        );
        for glyph in glyphs {
            if let Some(image) = rasterizer.render(&mut scaler, glyph.id) {
                let left = (pen_x + glyph.x * scale_factor).round() as i32 + image.placement.left;
                let top = metrics.baseline as i32
                    - (glyph.y * scale_factor).round() as i32
                    - image.placement.top;
                mask.add_mask(&convert_image(&image), left as i16, top as i16);
            }
            pen_x += glyph.advance * scale_factor;
        }
        mask
    }
}

fn convert_image(image: &Image) -> CoverageMask {
    let extent =
        Extent { width: image.placement.width as usize, height: image.placement.height as usize };
    if image.content == Content::Mask {
        return convert_coverage(&image.data, extent);
    }
    let to_pixel = |(index, &[red, green, blue, alpha]): (usize, &[u8; 4])| {
        (
            CoveragePixel {
                x: (index % extent.width) as i16,
                y: (index / extent.width) as i16,
                alpha,
            },
            Rgb(red, green, blue),
        )
    };
    let rgba_pixels = image
        .data
        .as_chunks()
        .0
        .iter()
        .enumerate()
        .map(to_pixel)
        .filter(|(pixel, _)| pixel.alpha > 0);
    CoverageMask { pixels: Vec::new(), colored_pixels: rgba_pixels.collect() }
}
