//! Stores the tab stop columns, and finds the next or previous stop.

use serde::{Deserialize, Serialize};

/// One flag per column, set if the column has a tab stop.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct TabStops(Vec<bool>);

impl TabStops {
    pub fn new(cols: usize) -> Self {
        let mut stops = Self(Vec::new());
        stops.extend_to(cols);
        stops
    }

    /// Extends the stops to `cols` columns, with a stop at every eighth new column.
    pub fn extend_to(&mut self, cols: usize) {
        self.0.extend((self.0.len()..cols).map(|col| col % 8 == 0));
    }

    pub fn set_stop(&mut self, col: usize, is_stop: bool) {
        self.0[col] = is_stop;
    }

    pub fn clear(&mut self) {
        self.0.fill(false);
    }

    /// Returns the `count`th stop after `col`, or `last_col` if there are fewer before it.
    pub fn find_next_stop(&self, col: usize, count: usize, last_col: usize) -> usize {
        (col + 1..last_col).filter(|&col| self.0[col]).nth(count - 1).unwrap_or(last_col)
    }

    /// Returns the `count`th stop before `col`, or `first_col` if there are fewer after it.
    pub fn find_previous_stop(&self, col: usize, count: usize, first_col: usize) -> usize {
        (first_col..col).filter(|&col| self.0[col]).nth_back(count - 1).unwrap_or(first_col)
    }
}
