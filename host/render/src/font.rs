//! Rasterizes graphemes, and implements the font fallback order.

use std::cell::LazyCell;

use fontdb::ID;
use fontdue::Font;
use witty_term::Attributes;

use crate::Extent;
use crate::coverage_mask::CoverageMask;
use crate::shaper::Shaper;
use crate::system_fonts::SystemFonts;
use crate::typeface::Typeface;

/// Blending in sRGB makes thin strokes too faint, so partial coverage is raised to this power.
const COVERAGE_GAMMA: f32 = 0.8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FontStyle {
    Regular,
    Bold,
    Italic,
    BoldItalic,
}

impl FontStyle {
    pub const COUNT: usize = 4;

    pub fn from_attributes(attributes: Attributes) -> Self {
        match (attributes.contains(Attributes::BOLD), attributes.contains(Attributes::ITALIC)) {
            (false, false) => Self::Regular,
            (true, false) => Self::Bold,
            (false, true) => Self::Italic,
            (true, true) => Self::BoldItalic,
        }
    }
}

/// The metrics of a font at one size, in pixels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FontMetrics {
    pub em: f32,
    pub cell: Extent,
    /// The distance from the top of the cell to the baseline.
    pub baseline: usize,
    /// The thickness of underlines and light borders.
    pub stroke_width: usize,
}

impl FontMetrics {
    /// Returns the extent of a cell that is `cols` columns wide.
    pub fn get_cell_extent(&self, cols: u8) -> Extent {
        Extent { width: self.cell.width * usize::from(cols), ..self.cell }
    }
}

/// The fonts in fallback order: the configured family, the built-in one, then other system fonts.
pub struct Fonts {
    configured_faces: Option<[ID; FontStyle::COUNT]>,
    built_in_faces: [Typeface; FontStyle::COUNT],
    system_fonts: LazyCell<SystemFonts>,
    shaper: Shaper,
}

impl Fonts {
    pub fn new(family: Option<&str>) -> Self {
        use dejavu::sans_mono::{bold, bold_oblique, oblique, regular};
        let system_fonts: LazyCell<SystemFonts> = LazyCell::new(SystemFonts::load);
        Self {
            configured_faces: family.and_then(|name| system_fonts.find_family(name)),
            built_in_faces: [regular(), bold(), oblique(), bold_oblique()]
                .map(Typeface::from_bytes),
            system_fonts,
            shaper: Shaper::default(),
        }
    }

    pub fn has_configured_family(&self) -> bool {
        self.configured_faces.is_some()
    }

    pub fn compute_metrics(&mut self, em: f32) -> FontMetrics {
        let measure_font = |font: swash::FontRef| {
            let line_metrics = font.metrics(&[]).scale(em);
            let glyph_metrics = font.glyph_metrics(&[]).scale(em);
            (
                glyph_metrics.advance_width(font.charmap().map('0')),
                line_metrics.ascent,
                line_metrics.descent + line_metrics.leading,
            )
        };
        let configured_metrics = self
            .configured_faces
            .and_then(|faces| self.system_fonts.with_font(faces[0], measure_font));
        let (width, ascent, descent) = configured_metrics
            .filter(|(width, ascent, _)| width.min(*ascent) >= 1.0)
            .unwrap_or_else(|| {
                let font = self.built_in_faces[FontStyle::Regular as usize].load_page('0');
                let line_metrics = font
                    .horizontal_line_metrics(em)
                    .expect("the built-in font has horizontal line metrics");
                (
                    font.metrics('0', em).advance_width,
                    line_metrics.ascent,
                    line_metrics.line_gap - line_metrics.descent,
                )
            });
        let baseline = ascent.ceil() as usize;
        let cell =
            Extent { width: width.round() as usize, height: baseline + descent.ceil() as usize };
        FontMetrics { em, cell, baseline, stroke_width: ((em / 14.0).round() as usize).max(1) }
    }

    /// Draws one grapheme in `cols` columns. Returns `None` if no font has its first character.
    pub fn draw_grapheme(
        &mut self,
        text: &str,
        font_style: FontStyle,
        cols: u8,
        metrics: &FontMetrics,
    ) -> Option<CoverageMask> {
        let first_char = text.chars().next()?;
        // Text fonts have monochrome forms of some emoji, which are used only in one-column cells.
        let emoji_font =
            if cols > 1 { self.system_fonts.find_font_with_char(first_char, true) } else { None };
        let find_configured_font = || {
            self.configured_faces
                .map(|faces| faces[font_style as usize])
                .filter(|&id| self.system_fonts.has_char(id, first_char))
        };
        let font = match emoji_font.or_else(find_configured_font) {
            Some(font) => font,
            None if let Some(mask) = self.draw_built_in(text, font_style, cols, metrics) => {
                return Some(mask);
            }
            None => self
                .system_fonts
                .find_font_with_char(first_char, false)
                .or_else(|| self.system_fonts.find_font_with_char(first_char, true))?,
        };
        self.system_fonts.with_font(font, |font| {
            self.shaper.draw_grapheme(font, text, font_style, cols, metrics)
        })
    }

    fn draw_built_in(
        &mut self,
        text: &str,
        font_style: FontStyle,
        cols: u8,
        metrics: &FontMetrics,
    ) -> Option<CoverageMask> {
        let width = metrics.get_cell_extent(cols).width as f32;
        let baseline = metrics.baseline as i16;
        let mut chars = text.chars();
        let mut mask = CoverageMask::default();

        let (base_glyph, glyph_mask) =
            self.rasterize_char(chars.next()?, font_style, metrics.em)?;
        let left =
            ((width - base_glyph.advance_width) / 2.0).round() as i16 + base_glyph.xmin as i16;
        mask.add_mask(
            &glyph_mask,
            left,
            baseline - base_glyph.ymin as i16 - base_glyph.height as i16,
        );

        for (mark, glyph_mask) in
            chars.filter_map(|mark| self.rasterize_char(mark, font_style, metrics.em))
        {
            let left = ((width - mark.width as f32) / 2.0).round() as i16;
            let mut top = baseline - mark.ymin as i16 - mark.height as i16;
            // Accents are positioned for lowercase letters, so they are raised above taller glyphs.
            if mark.ymin as f32 > metrics.em / 2.0
                && let Some(base_top) = mask.get_top()
            {
                top = top.min(base_top - mark.height as i16).max(0);
            }
            mask.add_mask(&glyph_mask, left, top);
        }
        Some(mask)
    }

    fn rasterize_char(
        &mut self,
        char: char,
        font_style: FontStyle,
        em: f32,
    ) -> Option<(fontdue::Metrics, CoverageMask)> {
        let (glyph, coverage) = self.find_built_in_font(char, font_style)?.rasterize(char, em);
        Some((
            glyph,
            convert_coverage(&coverage, Extent { width: glyph.width, height: glyph.height }),
        ))
    }

    /// Returns the first built-in font that has `char`: the requested style, then the regular one.
    fn find_built_in_font(&mut self, char: char, font_style: FontStyle) -> Option<&Font> {
        let style_order = [font_style as usize, FontStyle::Regular as usize];
        let face_index = style_order
            .into_iter()
            .find(|&font_style| self.built_in_faces[font_style].has_char(char))?;
        Some(self.built_in_faces[face_index].load_page(char))
    }
}

/// Converts an 8-bit `coverage` bitmap of size `extent` to a gamma-adjusted mask.
pub fn convert_coverage(coverage: &[u8], extent: Extent) -> CoverageMask {
    CoverageMask::from_fn(extent, |x, y| {
        (f32::from(coverage[y * extent.width + x]) / 255.0).powf(COVERAGE_GAMMA)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loads_system_fonts_lazily() {
        let mut fonts = Fonts::new(None);
        let metrics = fonts.compute_metrics(16.0);
        for text in ["a", "é", "Ж", "→"] {
            assert!(fonts.draw_grapheme(text, FontStyle::Bold, 1, &metrics).is_some());
        }
        assert!(LazyCell::get(&fonts.system_fonts).is_none());
        fonts.draw_grapheme("語", FontStyle::Regular, 2, &metrics);
        assert!(LazyCell::get(&fonts.system_fonts).is_some());
    }

    #[test]
    fn raises_accent_above_capital_letter() {
        let mut fonts = Fonts::new(None);
        let metrics = fonts.compute_metrics(32.0);
        let mut get_mask_top =
            |text| fonts.draw_grapheme(text, FontStyle::Regular, 1, &metrics).unwrap().get_top();
        assert!(get_mask_top("E\u{301}") < get_mask_top("e\u{301}"));
        assert!(get_mask_top("e\u{301}") < get_mask_top("e"));
    }
}
