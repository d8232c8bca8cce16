//! Intern tables for the pens and grapheme clusters that do not fit in a cell.

use std::mem;

use super::{Cell, Glyph, Pen, PenId};

type InternSet<T> = indexmap::IndexSet<T, foldhash::fast::RandomState>;

/// Entries are not reference counted, which would slow every write. Instead the tables are rebuilt
/// from the screens once they have grown enough to amortize the cost.
#[derive(Default)]
pub(crate) struct InternTables {
    pens: InternSet<Pen>,
    clusters: InternSet<Box<str>>,
    /// The number of entries after the last garbage collection.
    live_count: usize,
}

impl InternTables {
    #[inline]
    pub fn get_pen_id(&mut self, pen: &Pen) -> PenId {
        PenId::encode_inline(pen).unwrap_or_else(|| self.intern_pen(pen))
    }

    fn intern_pen(&mut self, pen: &Pen) -> PenId {
        PenId::from_table_index(self.pens.insert_full(pen.clone()).0, pen.protected)
    }

    pub fn get_interned_pen(&self, id: PenId) -> Option<&Pen> {
        self.pens.get_index(id.get_table_index()?)
    }

    pub fn get_pen(&self, id: PenId) -> Pen {
        let decode_inline =
            || Pen { style: id.decode_inline_style(), link: None, protected: id.is_protected() };
        self.get_interned_pen(id).cloned().unwrap_or_else(decode_inline)
    }

    pub fn intern_cluster(&mut self, text: &str) -> usize {
        self.clusters.get_index_of(text).unwrap_or_else(|| self.clusters.insert_full(text.into()).0)
    }

    /// Returns the text of `cell`. A single character is encoded into `buffer`.
    #[inline]
    pub fn get_cell_text<'a>(&'a self, cell: Cell, buffer: &'a mut [u8; 4]) -> &'a str {
        match cell.get_glyph() {
            Glyph::Char(character) => character.encode_utf8(buffer),
            Glyph::Cluster(cluster_index) => &self.clusters[cluster_index],
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Returns whether garbage collection is due for a screen of `cell_count` cells.
    pub fn needs_collection(&self, cell_count: usize) -> bool {
        self.len() > 2 * self.live_count + cell_count / 4 + 64
    }

    /// Keeps only the entries that `cells` use, and renumbers them. Every other id becomes invalid.
    pub fn collect_garbage<'a>(&mut self, cells: impl Iterator<Item = &'a mut Cell>) {
        let old_tables = mem::take(self);
        for cell in cells {
            if let Some(pen) = old_tables.get_interned_pen(cell.pen_id()) {
                *cell = cell.with_pen(self.intern_pen(pen));
            }
            if let Glyph::Cluster(cluster_index) = cell.get_glyph() {
                *cell = cell.with_cluster(self.intern_cluster(&old_tables.clusters[cluster_index]));
            }
        }
        self.live_count = self.len();
    }

    fn len(&self) -> usize {
        self.pens.len() + self.clusters.len()
    }
}
