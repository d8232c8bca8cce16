//! The VT420's operations on rectangles.

use super::{Emulator, ProtectionMode, sgr};
use crate::grid::{Area, Cell};
use crate::parse::Params;
use crate::width::get_char_width;
use crate::{Attributes, Style, Underline};

/// The maximum number of runs that one feed may restyle. A four-byte sequence can otherwise create
/// a new pen for every cell.
const MAX_RESTYLED_RUNS: usize = 30_000;

impl Emulator {
    /// Parses top, left, bottom and right from the parameters at `first_index`. Either range may be
    /// empty.
    fn parse_area(&self, params: &Params, first_index: usize) -> Area {
        let Area { rows, cols } = self.get_addressable_area();
        let parse_range = |index, bounds: std::ops::Range<usize>| {
            let start = bounds.start + params.get_or(index, 1) - 1;
            let end = bounds.start + params.get_or(index + 2, bounds.len());
            start.min(bounds.end)..end.min(bounds.end)
        };
        Area { rows: parse_range(first_index, rows), cols: parse_range(first_index + 1, cols) }
    }

    fn parse_nonempty_area(&self, params: &Params, first_index: usize) -> Option<Area> {
        Some(self.parse_area(params, first_index))
            .filter(|area| !area.rows.is_empty() && !area.cols.is_empty())
    }

    /// Handles DECCRA: copies the rectangle in `params` to the destination in `params`.
    pub(super) fn copy_rectangle(&mut self, params: &Params) {
        let Some(Area { rows, cols }) = self.parse_nonempty_area(params, 0) else { return };
        let bounds = self.get_addressable_area();
        let row = (bounds.rows.start + params.get_or(5, 1)).min(bounds.rows.end) - 1;
        let col = (bounds.cols.start + params.get_or(6, 1)).min(bounds.cols.end) - 1;
        let clipped_area = Area {
            rows: rows.start..rows.end.min(rows.start + bounds.rows.end - row),
            cols: cols.start..cols.end.min(cols.start + bounds.cols.end - col),
        };
        self.screen.grid.copy_area(&clipped_area, row, col);
    }

    /// Handles DECFRA: fills a rectangle with the character in the first parameter.
    pub(super) fn fill_rectangle(&mut self, params: &Params) {
        if let Some(area) = self.parse_nonempty_area(params, 1)
            && let Some(character) = char::from_u32(params.get(0).into())
            && get_char_width(character) == Some(1)
        {
            self.screen.grid.fill_area(&area, Cell::new(character, self.pen_id));
        }
    }

    /// Handles DECERA, or DECSERA if `is_selective`.
    pub(super) fn erase_rectangle(&mut self, params: &Params, is_selective: bool) {
        let Some(area) = self.parse_nonempty_area(params, 0) else { return };
        if is_selective && self.protection == ProtectionMode::Dec {
            self.erase_unprotected(&area);
        } else {
            let blank_cell = self.get_blank_cell();
            self.screen.grid.fill_area(&area, blank_cell);
        }
    }

    /// Handles DECCARA: applies SGR attributes to the area in `params`.
    pub(super) fn change_attributes(&mut self, params: &Params) {
        self.restyle_area(params, |style| sgr::apply_params(style, params, 4));
    }

    /// Handles DECRARA: toggles SGR attributes in the area in `params`.
    pub(super) fn reverse_attributes(&mut self, params: &Params) {
        let codes = match params.values().get(4..) {
            None | Some([] | [0]) => &[1, 4, 5, 7],
            Some(codes) => codes,
        };
        self.restyle_area(params, |style| {
            for code in codes {
                match code {
                    1 => style.attributes.toggle(Attributes::BOLD),
                    4 if style.underline == Underline::None => style.underline = Underline::Single,
                    4 => style.underline = Underline::None,
                    5 => style.attributes.toggle(Attributes::BLINK),
                    7 => style.attributes.toggle(Attributes::INVERSE),
                    8 => style.attributes.toggle(Attributes::HIDDEN),
                    _ => {}
                }
            }
        });
    }

    fn restyle_area(&mut self, params: &Params, change_style: impl Fn(&mut Style)) {
        if self.restyled_run_count >= MAX_RESTYLED_RUNS {
            return;
        }
        let Area { rows, cols } = self.parse_area(params, 0);
        for index in rows.clone() {
            let starts_at_left_edge = self.rectangular_extent || index == rows.start;
            let ends_at_right_edge = self.rectangular_extent || index + 1 == rows.end;
            let start = if starts_at_left_edge { cols.start } else { 0 };
            let end = if ends_at_right_edge { cols.end } else { self.col_count() };
            let row = &mut self.screen.grid[index];
            row.pad_to(end);
            let cells = row.cells_mut().get_mut(start..end).unwrap_or_default();
            for run in cells.chunk_by_mut(|left, right| left.pen_id() == right.pen_id()) {
                let mut pen = self.tables.get_pen(run[0].pen_id());
                change_style(&mut pen.style);
                let id = self.tables.get_pen_id(&pen);
                run.iter_mut().for_each(|cell| *cell = cell.with_pen(id));
                self.restyled_run_count += 1;
            }
        }
        self.collect_garbage_if_needed();
    }

    /// Handles DECRQCRA: reports the negated sum of the code points, as a DEC terminal does.
    pub(super) fn report_checksum(&mut self, params: &Params) {
        let grid = &self.screen.grid;
        let mut sum = 0_u16;
        if let Some(Area { rows, cols }) = self.parse_nonempty_area(params, 2) {
            for cell in rows.flat_map(|row| cols.clone().map(move |col| grid[row].get(col))) {
                let code_point_sum = self
                    .tables
                    .get_cell_text(cell, &mut [0; 4])
                    .chars()
                    .map(u32::from)
                    .sum::<u32>();
                sum = sum.wrapping_sub(code_point_sum as u16);
            }
        }
        self.output_queue.push_reply(format_args!("\x1bP{}!~{sum:04X}\x1b\\", params.get(0)));
    }
}
