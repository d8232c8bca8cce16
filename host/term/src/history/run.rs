//! The packed form of text: runs of cells that share a pen and a width.
//!
//! A run is a header, then the pen's details unless its id is inline, then UTF-8 text.
//!
//! ```text
//! header:   pen id: u32, bytes of text: u16, columns and flags: u16
//! details:  attributes, underline, three colours of 4 bytes, bytes of link: u16, link
//! ```

use std::iter;

use crate::grid::{Cell, Hyperlink, InternTables, Pen, PenId, Row};
use crate::{Attributes, Color, Rgb, Style, Underline};

const HEADER_BYTES: usize = 8;
const STYLE_BYTES: usize = 14;

const COLS_MASK: u16 = (1 << 13) - 1;
const WIDE_FLAG: u16 = 1 << 13;
/// Set if the run is one cell of several characters; otherwise each character is a cell.
const CLUSTER_FLAG: u16 = 1 << 14;
const ENDS_LINE_FLAG: u16 = 1 << 15;

/// The link bytes stored per row. Every run repeats its link, so without a limit one row could take
/// megabytes.
const MAX_LINK_BYTES_PER_ROW: usize = 8 << 10;

#[derive(Clone, Copy)]
pub(crate) struct Run<'a> {
    pen: PenId,
    cols_and_flags: u16,
    pen_details: &'a [u8],
    text: &'a [u8],
}

/// Appends the cells of one row to `output`, as one run or more.
pub(crate) fn pack_row(
    mut cells: &[Cell],
    ends_line: bool,
    tables: &InternTables,
    output: &mut Vec<u8>,
) {
    let mut link_budget = MAX_LINK_BYTES_PER_ROW;
    loop {
        let first_cell = cells.first().copied().unwrap_or(Cell::BLANK);
        let mut pen = first_cell.pen_id();
        let start = output.len();
        output.extend_from_slice(&[0; HEADER_BYTES]);
        if let Some(details) = tables.get_interned_pen(pen) {
            pack_pen_details(details, &mut link_budget, output);
            // The table index is meaningless in history, and a constant compresses better.
            pen = PenId::from_table_index(0, details.protected);
        }
        let text_start = output.len();
        let cols = pack_text(first_cell, cells, tables, output);
        cells = &cells[cols..];

        let select_flag = |select_flag, is_set| if is_set { select_flag } else { 0 };
        let cols_and_flags = cols as u16
            | select_flag(WIDE_FLAG, first_cell.is_wide())
            | select_flag(CLUSTER_FLAG, first_cell.is_cluster())
            | select_flag(ENDS_LINE_FLAG, ends_line && cells.is_empty());
        let header = encode_header(pen, output.len() - text_start, cols_and_flags);
        output[start..start + HEADER_BYTES].copy_from_slice(&header);
        if cells.is_empty() {
            return;
        }
    }
}

/// Appends the text of the cells in the same run as `first_cell`, and returns their count.
#[inline]
fn pack_text(
    first_cell: Cell,
    cells: &[Cell],
    tables: &InternTables,
    output: &mut Vec<u8>,
) -> usize {
    if first_cell.is_cluster() {
        output.extend_from_slice(tables.get_cell_text(first_cell, &mut [0; 4]).as_bytes());
        return 1 + usize::from(first_cell.is_wide());
    }
    first_cell.copy_text(cells, output)
}

fn encode_header(pen: PenId, text_bytes: usize, cols_and_flags: u16) -> [u8; HEADER_BYTES] {
    (u64::from(pen.0) | (text_bytes as u64) << 32 | u64::from(cols_and_flags) << 48).to_le_bytes()
}

fn pack_pen_details(Pen { style, link, .. }: &Pen, link_budget: &mut usize, output: &mut Vec<u8>) {
    output.extend_from_slice(&[style.attributes.bits(), style.underline as u8]);
    for color in [style.foreground, style.background, style.underline_color] {
        output.extend_from_slice(&match color {
            Color::Default => [0; 4],
            Color::Indexed(index) => [1, index, 0, 0],
            Color::Rgb(Rgb(r, g, b)) => [2, r, g, b],
        });
    }
    let link = link.as_ref().map(|link| &*link.0).filter(|link| link.len() <= *link_budget);
    let link = link.unwrap_or_default();
    *link_budget -= link.len();
    output.extend_from_slice(&(link.len() as u16).to_le_bytes());
    output.extend_from_slice(link.as_bytes());
}

/// Returns an iterator over the runs packed in `bytes`.
pub(crate) fn iter_runs(mut bytes: &[u8]) -> impl Iterator<Item = Run<'_>> {
    iter::from_fn(move || {
        let header = u64::from_le_bytes(*bytes.split_off(..HEADER_BYTES)?.first_chunk()?);
        let pen = PenId(header as u32);
        let details = match pen.get_table_index() {
            None => &[],
            Some(_) => {
                let link_bytes = u16::from_le_bytes(*bytes.get(STYLE_BYTES..)?.first_chunk()?);
                bytes.split_off(..STYLE_BYTES + 2 + usize::from(link_bytes))?
            }
        };
        let text = bytes.split_off(..usize::from((header >> 32) as u16))?;
        Some(Run { pen, cols_and_flags: (header >> 48) as u16, pen_details: details, text })
    })
}

impl<'a> Run<'a> {
    pub fn text(&self) -> &'a str {
        str::from_utf8(self.text).unwrap_or_default()
    }

    pub fn cols(&self) -> usize {
        (self.cols_and_flags & COLS_MASK).into()
    }

    pub fn cell_width(&self) -> u8 {
        if self.cols_and_flags & WIDE_FLAG == 0 { 1 } else { 2 }
    }

    pub fn is_cluster(&self) -> bool {
        self.cols_and_flags & CLUSTER_FLAG != 0
    }

    pub fn ends_line(&self) -> bool {
        self.cols_and_flags & ENDS_LINE_FLAG != 0
    }

    pub fn decode_style(&self) -> Style {
        let [attributes, underline, colors @ ..] = self.pen_details else {
            return self.pen.decode_inline_style();
        };
        let decode_color = |index: usize| match colors[4 * index..] {
            [1, index, ..] => Color::Indexed(index),
            [2, r, g, b, ..] => Color::Rgb(Rgb(r, g, b)),
            _ => Color::Default,
        };
        Style {
            foreground: decode_color(0),
            background: decode_color(1),
            underline_color: decode_color(2),
            underline: Underline::from_number((*underline).into()).unwrap_or_default(),
            attributes: Attributes::from_bits_retain(*attributes),
        }
    }

    pub fn decode_link(&self) -> Option<&'a str> {
        str::from_utf8(self.pen_details.get(STYLE_BYTES + 2..)?)
            .ok()
            .filter(|link| !link.is_empty())
    }

    /// Splits the run into the cells that fit in `cols` and the rest. `cols` must be less than the
    /// run's width.
    pub fn split_at_col(self, cols: usize) -> (Self, Self) {
        let cell_width = usize::from(self.cell_width());
        let cell_count = cols / cell_width;
        let byte_count = if self.text.len() == self.cols() && cell_width == 1 {
            cell_count
        } else {
            self.text()
                .char_indices()
                .nth(cell_count)
                .map_or(self.text.len(), |(byte_index, _)| byte_index)
        };
        let (head, tail) = self.text.split_at(byte_count);
        let head_cols = (cell_count * cell_width) as u16;
        (
            Self {
                text: head,
                cols_and_flags: self.cols_and_flags & (WIDE_FLAG | CLUSTER_FLAG) | head_cols,
                ..self
            },
            Self { text: tail, cols_and_flags: self.cols_and_flags - head_cols, ..self },
        )
    }

    pub fn pack_into(&self, output: &mut Vec<u8>) {
        output.extend_from_slice(&encode_header(self.pen, self.text.len(), self.cols_and_flags));
        output.extend_from_slice(self.pen_details);
        output.extend_from_slice(self.text);
    }

    /// Appends the run's cells to `row`.
    pub fn unpack_into(&self, tables: &mut InternTables, row: &mut Row) {
        let link = self.decode_link().map(|link| Hyperlink(link.into()));
        let pen = tables.get_pen_id(&Pen {
            style: self.decode_style(),
            link,
            protected: self.pen.is_protected(),
        });
        let mut push_cell = |cell: Cell| match self.cell_width() {
            1 => row.write_cells(row.cells().len(), iter::once(cell)),
            _ => row.write_cells(row.cells().len(), cell.to_wide_pair().into_iter()),
        };
        if self.is_cluster() {
            push_cell(Cell::new(' ', pen).with_cluster(tables.intern_cluster(self.text())));
        } else {
            self.text().chars().for_each(|character| push_cell(Cell::new(character, pen)));
        }
    }
}
