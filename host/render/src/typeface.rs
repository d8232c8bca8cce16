//! One font file, loaded a page of characters at a time.
//!
//! On load, fontdue builds the outline of every character that a font maps: 20 ms and 10 MB for
//! each built-in face. It therefore gets a copy of the file whose character map has only one page.

use std::collections::HashMap;

use fontdue::{Font, FontSettings};
use ttf_parser::Tag;

/// Characters per page. The first page is ASCII.
const PAGE_CODE_POINTS: u32 = 128;

pub struct Typeface {
    file: &'static [u8],
    tables: ttf_parser::Face<'static>,
    /// The loaded pages, keyed by their first code point.
    pages: HashMap<u32, Font>,
}

impl Typeface {
    pub fn from_bytes(file: &'static [u8]) -> Self {
        let tables = ttf_parser::Face::parse(file, 0).expect("the built-in font is valid");
        Self { file, tables, pages: HashMap::new() }
    }

    pub fn has_char(&self, char: char) -> bool {
        self.tables.glyph_index(char).is_some()
    }

    /// Returns the font for the page that contains `char`, and loads it on first use.
    pub fn load_page(&mut self, char: char) -> &Font {
        let first_code_point = u32::from(char) / PAGE_CODE_POINTS * PAGE_CODE_POINTS;
        self.pages.entry(first_code_point).or_insert_with(|| {
            let mut records = self.tables.raw_face().table_records.into_iter();
            let record = records.find(|record| record.tag == Tag::from_bytes(b"cmap"));
            let offset = record.expect("the built-in font has a character map").offset as usize;
            let mut file = self.file.to_vec();
            let map = build_cmap(&self.tables, first_code_point);
            file[offset..][..map.len()].copy_from_slice(&map);
            let settings = FontSettings { load_substitutions: false, ..FontSettings::default() };
            Font::from_bytes(file, settings).expect("the built-in font is valid")
        })
    }
}

/// Builds an OpenType `cmap` table for the page that starts at `first_code_point`.
fn build_cmap(tables: &ttf_parser::Face, first_code_point: u32) -> Vec<u8> {
    // Version 0 with one subtable: Unicode full repertoire, at offset 12, in format 10.
    let header = [0, 1, 0, 4, 0, 12, 10, 0].map(u16::to_be_bytes);
    // The subtable's length and language, and the code points that it lists.
    let range =
        [20 + 2 * PAGE_CODE_POINTS, 0, first_code_point, PAGE_CODE_POINTS].map(u32::to_be_bytes);
    let glyphs = (first_code_point..first_code_point + PAGE_CODE_POINTS)
        .map(|code| char::from_u32(code).and_then(|char| tables.glyph_index(char)))
        .flat_map(|glyph| glyph.unwrap_or_default().0.to_be_bytes());
    header.into_iter().flatten().chain(range.into_iter().flatten()).chain(glyphs).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rasterizes_pages_like_full_font() {
        let file = dejavu::sans_mono::regular();
        let full_font = Font::from_bytes(file, FontSettings::default()).unwrap();
        let mut paged_typeface = Typeface::from_bytes(file);
        // fontdue also reads the Mac Roman map, as if its upper half were Unicode.
        for &char in full_font
            .chars()
            .keys()
            .filter(|char| !('\u{7f}'..='\u{ff}').contains(*char) && !char.is_control())
        {
            assert!(paged_typeface.has_char(char), "{char:?}");
            assert_eq!(
                paged_typeface.load_page(char).rasterize(char, 9.0),
                full_font.rasterize(char, 9.0)
            );
        }
    }

    #[test]
    fn loads_one_page_for_ascii() {
        let mut paged_typeface = Typeface::from_bytes(dejavu::sans_mono::regular());
        assert!(paged_typeface.load_page('a').chars().keys().all(char::is_ascii));
        assert_eq!(paged_typeface.pages.len(), 1);
    }
}
