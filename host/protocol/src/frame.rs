//! The frames that a viewer displays, and the incremental updates between them.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use witty_term::{Attributes, Cursor, Line, Size, Style};

/// The maximum number of changed rows to search for in the old frame. Keeps the search linear.
const MAX_SCROLL_PROBES: usize = 8;

/// The complete contents of a viewer's display.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Frame {
    /// The size that the frame was composed for.
    pub size: Size,
    /// The lines, one per row from top to bottom. Cells beyond the end of a line are blank.
    pub rows: Vec<Line>,
    /// The cursor, unless it is hidden.
    pub cursor: Option<Cursor>,
    /// The title of the window.
    pub title: String,
}

/// The difference between two consecutive [`Frame`]s.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Update {
    size: Size,
    /// Applied before `rows`.
    scroll: Option<Scroll>,
    rows: Vec<(u16, Line)>,
    cursor: Option<Cursor>,
    title: String,
}

/// A range of rows copied up or down, as by [`slice::copy_within`]. Other rows are unchanged.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scroll {
    /// The source rows.
    pub from: Range<usize>,
    /// The destination of the first source row.
    pub to: usize,
}

impl Frame {
    /// Returns the update that transforms `self` into `next_frame`, or `None` if they are equal.
    pub fn compute_update(&self, next_frame: &Self) -> Option<Update> {
        if self == next_frame {
            return None;
        }
        let scroll = self.detect_scroll(next_frame);
        let changed_rows = (0..).zip(&next_frame.rows).filter(|&(row, line)| {
            let row = usize::from(row);
            let source_row = scroll.as_ref().map_or(row, |scroll| scroll.get_source_row(row));
            self.rows.get(source_row) != Some(line)
        });
        let rows = changed_rows.map(|(row, line)| (row, line.clone())).collect();
        Some(Update {
            size: next_frame.size,
            scroll,
            rows,
            cursor: next_frame.cursor,
            title: next_frame.title.clone(),
        })
    }

    /// Returns a scroll that reproduces many rows of `next_frame`, if a heuristic search finds one.
    pub fn detect_scroll(&self, next_frame: &Self) -> Option<Scroll> {
        let height = self.rows.len().min(next_frame.rows.len());
        let (old_rows, new_rows) = (&self.rows[..height], &next_frame.rows[..height]);
        let changed_rows: Vec<usize> =
            (0..height).filter(|&row| old_rows[row] != new_rows[row]).collect();
        let count_changed_above =
            |end_row: usize| changed_rows.partition_point(|&row| row < end_row);
        changed_rows
            .iter()
            .step_by(changed_rows.len().div_ceil(MAX_SCROLL_PROBES).max(1))
            .filter_map(|&row| Scroll::find_longest_scroll(row, old_rows, new_rows))
            .max_by_key(|Scroll { from, to }| {
                count_changed_above(to + from.len()) - count_changed_above(*to)
            })
    }

    /// Applies `update`, which must have been computed from this frame.
    pub fn apply_update(&mut self, update: Update) {
        if let Some(Scroll { from, to }) = update.scroll {
            let moved_rows = self.rows.get(from).unwrap_or_default().to_vec();
            self.rows.iter_mut().skip(to).zip(moved_rows).for_each(|(slot, line)| *slot = line);
        }
        self.rows.resize_with(update.size.rows.into(), Line::default);
        for (row, line) in update.rows {
            if let Some(slot) = self.rows.get_mut(usize::from(row)) {
                *slot = line;
            }
        }
        self.size = update.size;
        self.cursor = update.cursor;
        self.title = update.title;
    }
}

impl Update {
    /// Returns an update that replaces the top row with `text` in inverse video.
    pub fn from_notice(text: &str, size: Size) -> Self {
        let style = Style { attributes: Attributes::INVERSE, ..Style::default() };
        let mut line = Line::default();
        line.push_str(text, style);
        line.resize(size.cols.into(), style);
        Self {
            size,
            scroll: None,
            rows: vec![(0, line)],
            cursor: None,
            title: "reconnecting".into(),
        }
    }
}

impl Scroll {
    /// Returns the index, before the scroll, of the content that is at `row` after it.
    pub fn get_source_row(&self, row: usize) -> usize {
        row.checked_sub(self.to).and_then(|offset| self.from.clone().nth(offset)).unwrap_or(row)
    }

    /// Returns the longest scroll that moves the nearest copy of `new_rows[row]` to `row`.
    fn find_longest_scroll(row: usize, old_rows: &[Line], new_rows: &[Line]) -> Option<Self> {
        let source_row = (1..old_rows.len())
            .flat_map(|distance| [row + distance, row.wrapping_sub(distance)])
            .find(|&source_row| old_rows.get(source_row) == Some(&new_rows[row]))?;
        let is_equal = |(old_line, new_line): &(&Line, &Line)| old_line == new_line;
        let rows_above = old_rows[..source_row]
            .iter()
            .rev()
            .zip(new_rows[..row].iter().rev())
            .take_while(is_equal)
            .count();
        let rows_below =
            old_rows[source_row..].iter().zip(&new_rows[row..]).take_while(is_equal).count();
        Some(Self { from: source_row - rows_above..source_row + rows_below, to: row - rows_above })
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Returns a frame with one character of `rows` on each row.
    fn create_frame(rows: &str) -> Frame {
        let create_line = |text| {
            let mut line = Line::default();
            line.push_str(text, Style::default());
            line
        };
        let size = Size { cols: 2, rows: rows.len() as u16 };
        Frame {
            size,
            rows: rows.split_inclusive(|_| true).map(create_line).collect(),
            ..Frame::default()
        }
    }

    fn get_sent_rows(old_rows: &str, new_rows: &str) -> String {
        let update = create_frame(old_rows).compute_update(&create_frame(new_rows)).unwrap();
        update.rows.iter().map(|(_, line)| line.text()).collect()
    }

    #[test]
    fn sends_only_new_rows_after_scroll() {
        assert_eq!(get_sent_rows("abcdefghijklmnopqrst", "defghijklmnopqrstXYZ"), "XYZ");
        assert_eq!(get_sent_rows("[abcdef]", "[cdefXY]"), "XY");
        assert_eq!(get_sent_rows("[abcdef]", "[Xabcde]"), "X");
        assert_eq!(get_sent_rows("a b c d e", "c d e X Y"), "XY");
    }

    #[test]
    fn ignores_out_of_range_scroll() {
        for scroll in [Scroll { from: 1..9, to: 0 }, Scroll { from: 0..2, to: usize::MAX }] {
            let mut displayed_frame = create_frame("abc");
            let update = displayed_frame.compute_update(&create_frame("abX")).unwrap();
            displayed_frame.apply_update(Update { scroll: Some(scroll), ..update });
            assert_eq!(displayed_frame, create_frame("abX"));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        /// Overlapping slices of `text` cover scrolling both ways, resizing and repeated rows.
        #[test]
        fn updates_reproduce_every_frame(
            text in "[a-f]{60}",
            windows in vec((0..20usize, 1..40usize, "[a-f]{0,2}"), 1..12),
        ) {
            let mut displayed_frame = Frame::default();
            for (top_row, height, footer) in windows {
                let next_frame = create_frame(&format!("{}{footer}", &text[top_row..][..height]));
                let next_frame = Frame { title: footer, ..next_frame };
                if let Some(update) = displayed_frame.compute_update(&next_frame) {
                    displayed_frame.apply_update(update);
                }
                prop_assert_eq!(&displayed_frame, &next_frame);
                prop_assert_eq!(displayed_frame.compute_update(&next_frame), None);
            }
        }
    }
}
