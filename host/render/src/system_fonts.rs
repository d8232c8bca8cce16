//! System fonts. A font file is opened only when needed, and is not kept in memory.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use fontdb::{Database, FaceInfo, Family, ID, Query, Style, Weight};
use swash::FontRef;

use crate::font::FontStyle;

/// The granularity at which a font's coverage is cached, to avoid opening the font.
const PAGE_CODE_POINTS: u32 = 128;

pub struct SystemFonts {
    database: Database,
    /// The installed faces, in fallback priority order.
    fonts: Vec<FallbackFont>,
}

struct FallbackFont {
    id: ID,
    is_emoji: bool,
    pages: OnceCell<BTreeSet<u32>>,
}

impl SystemFonts {
    pub fn load() -> Self {
        let mut database = Database::new();
        database.load_system_fonts();
        let name_contains = |face: &FaceInfo, word| face.post_script_name.contains(word);
        let mut faces: Vec<_> = database.faces().collect();
        faces.sort_by_key(|face| {
            let distance_from_regular =
                (face.style != Style::Normal, face.weight.0.abs_diff(Weight::NORMAL.0));
            (
                distance_from_regular,
                !face.monospaced,
                name_contains(face, "Serif"),
                !name_contains(face, "Color"),
                &face.post_script_name,
            )
        });
        let to_fallback_font = |face: &FaceInfo| FallbackFont {
            id: face.id,
            is_emoji: name_contains(face, "Emoji"),
            pages: OnceCell::new(),
        };
        Self { fonts: faces.into_iter().map(to_fallback_font).collect(), database }
    }

    /// Returns the closest face to each font style in the family `name`, which is case-insensitive.
    pub fn find_family(&self, name: &str) -> Option<[ID; FontStyle::COUNT]> {
        let mut names = self.database.faces().flat_map(|face| &face.families);
        let families = &[Family::Name(
            &names.find(|(family_name, _)| family_name.eq_ignore_ascii_case(name))?.0,
        )];
        let find_nearest_face = |weight, style| {
            self.database.query(&Query { families, weight, style, ..Query::default() })
        };
        Some([
            find_nearest_face(Weight::NORMAL, Style::Normal)?,
            find_nearest_face(Weight::BOLD, Style::Normal)?,
            find_nearest_face(Weight::NORMAL, Style::Italic)?,
            find_nearest_face(Weight::BOLD, Style::Italic)?,
        ])
    }

    /// Returns the first font that has `char`, among the emoji fonts if `is_emoji`, else the
    /// others.
    pub fn find_font_with_char(&self, char: char, is_emoji: bool) -> Option<ID> {
        let iter_fonts = || self.fonts.iter().filter(|font| font.is_emoji == is_emoji);
        let may_have_char = |font: &FallbackFont| {
            font.pages
                .get()
                .is_none_or(|pages| pages.contains(&(u32::from(char) / PAGE_CODE_POINTS)))
        };
        let matching_font =
            iter_fonts().find(|font| may_have_char(font) && self.has_char(font.id, char));
        // Listing pages is slow, so it is done only after a lookup has failed in every font.
        if matching_font.is_none() {
            for font in iter_fonts() {
                font.pages.get_or_init(|| self.list_pages(font.id));
            }
        }
        matching_font.map(|font| font.id)
    }

    pub fn has_char(&self, id: ID, char: char) -> bool {
        self.with_font(id, |font| font.charmap().map(char) != 0) == Some(true)
    }

    /// Calls `read` with the font `id`. Returns `None` if its file is missing or invalid.
    pub fn with_font<T>(&self, id: ID, read: impl FnOnce(FontRef) -> T) -> Option<T> {
        self.database
            .with_face_data(id, |file, index| FontRef::from_index(file, index as usize).map(read))?
    }

    fn list_pages(&self, id: ID) -> BTreeSet<u32> {
        let mut pages = Vec::new();
        self.with_font(id, |font| {
            font.charmap().enumerate(|code, _| {
                if pages.last() != Some(&(code / PAGE_CODE_POINTS)) {
                    pages.push(code / PAGE_CODE_POINTS);
                }
            })
        });
        pages.into_iter().collect()
    }
}
