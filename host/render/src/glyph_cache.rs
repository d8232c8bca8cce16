//! Caches the coverage mask of each grapheme by font style and width.

use std::collections::HashMap;

use witty_term::Cell;

use crate::coverage_mask::CoverageMask;
use crate::font::{FontMetrics, FontStyle, Fonts};
use crate::{decoration, shapes};

/// The entry count at which a table is cleared. Programs can print any number of graphemes.
const MAX_GRAPHEMES: usize = 4096;

/// The mask of each grapheme drawn so far, at one font size.
pub struct GlyphCache {
    family: Option<String>,
    fonts: Fonts,
    metrics: FontMetrics,
    /// Indexed by font style, then by width (narrow or wide).
    tables: [[GlyphTable; 2]; FontStyle::COUNT],
}

#[derive(Default)]
struct GlyphTable {
    /// Single code points below U+0530, which cover most text. An index is faster than a hash.
    masks_by_code_point: Vec<Option<CoverageMask>>,
    by_text: HashMap<Box<str>, CoverageMask>,
}

impl GlyphCache {
    pub fn new(family: Option<String>, em: f32) -> Self {
        let mut fonts = Fonts::new(family.as_deref());
        Self { family, metrics: fonts.compute_metrics(em), fonts, tables: Default::default() }
    }

    pub fn is_family_missing(&self) -> bool {
        self.family.is_some() && !self.fonts.has_configured_family()
    }

    pub fn metrics(&self) -> FontMetrics {
        self.metrics
    }

    pub fn set_font(&mut self, family: &Option<String>, em: f32) {
        if *family != self.family {
            *self = Self::new(family.clone(), em);
        } else if em != self.metrics.em {
            self.metrics = self.fonts.compute_metrics(em);
            self.tables = Default::default();
        }
    }

    pub fn get(&mut self, Cell { text, width, style }: Cell) -> &CoverageMask {
        let font_style = FontStyle::from_attributes(style.attributes);
        let is_wide = width > 1;
        let metrics = &self.metrics;
        let cols = 1 + u8::from(is_wide);
        self.tables[font_style as usize][usize::from(is_wide)].get_or_draw(text, || {
            (text.chars().next().and_then(|char| shapes::draw_shape(char, metrics)))
                .or_else(|| self.fonts.draw_grapheme(text, font_style, cols, metrics))
                .unwrap_or_else(|| decoration::draw_placeholder(cols, metrics))
        })
    }
}

impl GlyphTable {
    fn get_or_draw(&mut self, text: &str, draw: impl FnOnce() -> CoverageMask) -> &CoverageMask {
        if let Ok(char @ ..'\u{530}') = text.parse() {
            let index = char as usize;
            if index >= self.masks_by_code_point.len() {
                self.masks_by_code_point.resize(index + 1, None);
            }
            return self.masks_by_code_point[index].get_or_insert_with(draw);
        }
        if !self.by_text.contains_key(text) {
            if self.by_text.len() == MAX_GRAPHEMES {
                self.by_text.clear();
            }
            self.by_text.insert(text.into(), draw());
        }
        &self.by_text[text]
    }
}
