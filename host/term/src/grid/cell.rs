//! One column of one row.

use super::PenId;

/// A character and its pen in one `u64`, so that rows are written and compared in bulk.
///
/// From the least significant bit: 24 bits of code point or cluster index, 8 of flags, and 32 of
/// [`PenId`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Cell(u64);

/// The content of a cell.
pub(crate) enum Glyph {
    Char(char),
    /// A grapheme cluster of several characters, as an index into the [`super::InternTables`].
    Cluster(usize),
}

impl Cell {
    pub const BLANK: Self = Self(b' ' as u64);

    const GLYPH_MASK: u64 = (1 << 24) - 1;
    const CLUSTER_FLAG: u64 = 1 << 24;
    /// Either half of a wide character.
    const WIDE_FLAG: u64 = 1 << 25;
    /// The right half of a wide character, which has no glyph.
    const TAIL_FLAG: u64 = 1 << 26;
    /// A column skipped at the end of a row, as when a wide character did not fit. It is not text.
    const GAP_FLAG: u64 = 1 << 27;

    pub fn new(character: char, pen: PenId) -> Self {
        Self(character.into()).with_pen(pen)
    }

    pub fn new_gap(pen: PenId) -> Self {
        Self(Self::BLANK.0 | Self::GAP_FLAG).with_pen(pen)
    }

    /// Returns the left and right cells that hold this glyph as a wide character.
    pub fn to_wide_pair(self) -> [Self; 2] {
        [
            Self(self.0 | Self::WIDE_FLAG),
            Self(self.to_blank().0 | Self::WIDE_FLAG | Self::TAIL_FLAG),
        ]
    }

    pub fn to_blank(self) -> Self {
        Self::new(' ', self.pen_id())
    }

    /// Returns `self` if it is protected, else `other`. Branchless, so that loops are vectorized.
    pub fn replace_unless_protected(self, other: Self) -> Self {
        let protected_mask = u64::from(self.pen_id().is_protected()).wrapping_neg();
        Self(self.0 & protected_mask | other.0 & !protected_mask)
    }

    pub fn with_pen(self, pen: PenId) -> Self {
        Self(u64::from(self.0 as u32) | u64::from(pen.0) << 32)
    }

    pub fn with_cluster(self, cluster_index: usize) -> Self {
        Self(
            self.0 & !Self::GLYPH_MASK & !Self::GAP_FLAG
                | Self::CLUSTER_FLAG
                | cluster_index as u64,
        )
    }

    pub fn pen_id(self) -> PenId {
        PenId((self.0 >> 32) as u32)
    }

    pub fn get_glyph(self) -> Glyph {
        if self.is_cluster() {
            Glyph::Cluster((self.0 & Self::GLYPH_MASK) as usize)
        } else {
            Glyph::Char(self.get_char())
        }
    }

    fn get_char(self) -> char {
        char::from_u32((self.0 & Self::GLYPH_MASK) as u32).unwrap_or_default()
    }

    pub fn is_cluster(self) -> bool {
        self.0 & Self::CLUSTER_FLAG != 0
    }

    pub fn is_wide(self) -> bool {
        self.0 & Self::WIDE_FLAG != 0
    }

    pub fn is_tail(self) -> bool {
        self.0 & Self::TAIL_FLAG != 0
    }

    pub fn is_gap(self) -> bool {
        self.0 & Self::GAP_FLAG != 0
    }

    /// Appends to `text` the characters of the leading `cells` that have the format of `self`,
    /// which must not be a cluster. Returns the number of those cells.
    #[inline]
    pub fn copy_text(self, cells: &[Self], text: &mut Vec<u8>) -> usize {
        let pen_bits = Self(0).with_pen(self.pen_id()).0;
        let mut count = 0;
        // Eight cells of ASCII are tested with one branch.
        for chunk in cells.as_chunks::<8>().0 {
            if chunk.iter().fold(0, |bits, cell| bits | cell.0 ^ pen_bits) >= 0x80 {
                break;
            }
            text.extend_from_slice(&chunk.map(|cell| cell.0 as u8));
            count += chunk.len();
        }

        // The remaining cells are encoded into a stack buffer, so that `len` can stay in a
        // register.
        const BATCH_BYTES: usize = 32;
        let step = 1 + usize::from(self.is_wide());
        loop {
            let mut buffer = [0; BATCH_BYTES + 4];
            let mut len = 0;
            while len < BATCH_BYTES
                && let Some(cell) = cells.get(count).filter(|cell| cell.has_same_format(self))
            {
                len += cell.get_char().encode_utf8(&mut buffer[len..len + 4]).len();
                count += step;
            }
            // A fixed-size copy followed by a truncation is faster than a variable-length copy.
            let end = text.len() + len;
            text.extend_from_slice(&buffer);
            text.truncate(end);
            if len < BATCH_BYTES {
                return count;
            }
        }
    }

    /// Returns whether both cells have the same pen, width and cluster flag.
    fn has_same_format(self, other: Self) -> bool {
        (self.0 ^ other.0) & !(Self::GLYPH_MASK | Self::GAP_FLAG) == 0
    }
}
