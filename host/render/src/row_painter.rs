//! Paints one row of cells.

use std::iter;

use witty_protocol::Appearance;
use witty_term::{Attributes, Cell, CursorShape, Line, Palette, Rgb, Style, Underline};

use crate::Layout;
use crate::coverage_mask::pack_rgb;
use crate::decoration::{self, LineDecorations};
use crate::glyph_cache::GlyphCache;

const PIXELS_PER_POINT: f32 = 96.0 / 72.0;

/// The margin around the grid, in ems.
const PADDING_EMS: f32 = 0.4;

/// The inputs that determine a row's pixels, for a given appearance.
#[derive(Clone, Copy, PartialEq)]
pub struct RowContent<'a> {
    pub line: Option<&'a Line>,
    pub cursor: Option<RowCursor>,
}

#[derive(Clone, Copy, PartialEq)]
pub struct RowCursor {
    pub col: usize,
    pub shape: CursorShape,
    pub is_focused: bool,
}

pub struct RowPainter {
    pub glyph_cache: GlyphCache,
    decorations: LineDecorations,
    palette: Palette,
}

impl RowPainter {
    pub fn new(appearance: &Appearance, scale: f32) -> Self {
        let glyph_cache =
            GlyphCache::new(appearance.font_family.clone(), get_em_pixels(appearance, scale));
        Self {
            decorations: LineDecorations::new(&glyph_cache.metrics()),
            glyph_cache,
            palette: appearance.palette.clone(),
        }
    }

    pub fn set_appearance(&mut self, appearance: &Appearance, scale: f32) {
        self.glyph_cache.set_font(&appearance.font_family, get_em_pixels(appearance, scale));
        self.decorations = LineDecorations::new(&self.glyph_cache.metrics());
        self.palette = appearance.palette.clone();
    }

    pub fn get_layout(&self) -> Layout {
        let metrics = self.glyph_cache.metrics();
        Layout { cell: metrics.cell, padding: (metrics.em * PADDING_EMS).round() as usize }
    }

    pub fn fill_background(&self, pixels: &mut [u32]) {
        pixels.fill(pack_rgb(self.palette.background));
    }

    /// Overwrites all of `pixels`, a strip that is `width` wide and one cell high.
    pub fn paint_row(&mut self, row: RowContent, pixels: &mut [u32], width: usize) {
        let layout = self.get_layout();
        let metrics = self.glyph_cache.metrics();
        let cols = width.saturating_sub(layout.padding) / layout.cell.width;

        // All backgrounds are painted first, so that none covers a glyph that overhangs its cell.
        self.fill_background(&mut pixels[..width]);
        let mut cursor_over_text = None;
        let mut block_cursor_col = None;
        for (col, cell) in row.iter_cells(cols) {
            let end = col + usize::from(cell.width);
            let (_, mut background) = self.resolve_colors(cell.style);
            if let Some(cursor) = row.cursor.filter(|cursor| (col..end).contains(&cursor.col)) {
                match decoration::draw_cursor(cursor.shape, cursor.is_focused, cell.width, &metrics)
                {
                    Some(mask) => cursor_over_text = Some((col, mask)),
                    None => {
                        block_cursor_col = Some(col);
                        background = self.palette.cursor;
                    }
                }
            }
            if background != self.palette.background {
                pixels[layout.get_col_left(col)..layout.get_col_left(end)]
                    .fill(pack_rgb(background));
            }
        }
        for y in 1..layout.cell.height {
            pixels.copy_within(..width, y * width);
        }

        for (col, cell) in row.iter_cells(cols) {
            if cell.style.attributes.contains(Attributes::HIDDEN) {
                continue;
            }
            let (foreground, _) = self.resolve_colors(cell.style);
            let text_color =
                if block_cursor_col == Some(col) { self.palette.background } else { foreground };
            for col in col..col + usize::from(cell.width) {
                self.draw_decorations(
                    cell.style,
                    text_color,
                    pixels,
                    width,
                    layout.get_col_left(col),
                );
            }
            if cell.text != " " {
                self.glyph_cache.get(cell).blend_into(
                    pixels,
                    width,
                    layout.get_col_left(col),
                    text_color,
                );
            }
        }

        if let Some((col, mask)) = cursor_over_text {
            mask.blend_into(pixels, width, layout.get_col_left(col), self.palette.cursor);
        }
    }

    /// Draws the underline, strikethrough and overline of `style` in one column.
    fn draw_decorations(
        &self,
        style: Style,
        text_color: Rgb,
        pixels: &mut [u32],
        width: usize,
        left: usize,
    ) {
        if style.underline != Underline::None {
            let color = self.palette.resolve_color(style.underline_color, text_color);
            self.decorations.get_underline(style.underline).blend_into(pixels, width, left, color);
        }
        if style.attributes.contains(Attributes::STRIKE) {
            self.decorations.strikethrough.blend_into(pixels, width, left, text_color);
        }
        if style.attributes.contains(Attributes::OVERLINE) {
            self.decorations.overline.blend_into(pixels, width, left, text_color);
        }
    }

    /// Returns the foreground and background of `style`. Blink is ignored, so that no timer is
    /// needed.
    fn resolve_colors(&self, style: Style) -> (Rgb, Rgb) {
        let mut foreground = self.palette.resolve_color(style.foreground, self.palette.foreground);
        let mut background = self.palette.resolve_color(style.background, self.palette.background);
        if style.attributes.contains(Attributes::INVERSE) {
            (foreground, background) = (background, foreground);
        }
        if style.attributes.contains(Attributes::DIM) {
            foreground = dim_color(foreground, background);
        }
        (foreground, background)
    }
}

impl<'a> RowContent<'a> {
    /// Returns the number of columns up to the end of the text or the cursor.
    pub fn count_used_cols(self) -> usize {
        self.line.map_or(0, Line::width).max(self.cursor.map_or(0, |cursor| cursor.col + 1))
    }

    /// Returns the cells that fit in `cols` with their columns, padded with blanks up to the
    /// cursor.
    fn iter_cells(self, cols: usize) -> impl Iterator<Item = (usize, Cell<'a>)> {
        let blank_count = self.cursor.map_or(0, |cursor| cursor.col + 1);
        let blank_cell = Cell { text: " ", width: 1, style: Style::default() };
        let cells = self
            .line
            .into_iter()
            .flat_map(Line::cells)
            .chain(iter::repeat_n(blank_cell, blank_count));
        cells.scan(0, move |end, cell| {
            let col = *end;
            *end += usize::from(cell.width);
            (*end <= cols).then_some((col, cell))
        })
    }
}

/// Returns the font size in pixels, clamped to 5 to 400. A NaN size yields 16.
fn get_em_pixels(appearance: &Appearance, scale: f32) -> f32 {
    let em = appearance.font_size * PIXELS_PER_POINT * scale;
    if em.is_nan() { 16.0 } else { em.clamp(5.0, 400.0) }
}

/// Returns `color` blended 40% towards `background`.
fn dim_color(color: Rgb, background: Rgb) -> Rgb {
    let blend_channel = |from: u8, to: u8| ((3 * u16::from(from) + 2 * u16::from(to)) / 5) as u8;
    Rgb(
        blend_channel(color.0, background.0),
        blend_channel(color.1, background.1),
        blend_channel(color.2, background.2),
    )
}
