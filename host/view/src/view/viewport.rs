//! A viewer's scroll position in each pane, and conversions between cells and text positions.

use witty_mux::{Pane, PaneId, Tree};
use witty_term::{Point, Position, Terminal};

use super::View;

impl View {
    /// Returns the viewport top of `pane`, or `None` if it is not scrolled back.
    pub fn get_scroll_position(&self, pane: &Pane) -> Option<Position> {
        self.scroll_positions.get(&pane.id()).copied()
    }

    fn set_scroll_position(&mut self, pane_id: PaneId, top: Option<Position>) {
        match top {
            Some(top) => self.scroll_positions.insert(pane_id, top),
            None => self.scroll_positions.remove(&pane_id),
        };
    }

    /// Updates each scroll position for history that has since been trimmed or cleared, and removes
    /// those of closed panes.
    pub fn refresh_scroll_positions(&mut self, tree: &Tree) {
        self.scroll_positions.retain(|&pane_id, top| {
            let Ok(pane) = tree.get_pane(pane_id) else { return false };
            let new_top = pane.read_terminal(|terminal| terminal.scroll_viewport(Some(*top), 0));
            let Some(new_top) = new_top else { return false };
            *top = new_top;
            true
        });
    }

    /// Scrolls `pane` to its live screen, and clears the selection.
    pub fn reset_scroll_and_selection(&mut self, pane: &Pane) {
        self.set_scroll_position(pane.id(), None);
        self.selection = None;
    }

    /// Scrolls `pane` down by `rows`. A negative count scrolls back into history.
    pub fn scroll_rows(&mut self, pane: &Pane, rows: isize) {
        let top = self.get_scroll_position(pane);
        let new_top = pane.read_terminal(|terminal| terminal.scroll_viewport(top, rows));
        self.set_scroll_position(pane.id(), new_top);
    }

    /// Scrolls `pane` by `pages`, each of which is one row less than its height.
    pub fn scroll_pages(&mut self, pane: &Pane, pages: i32) {
        let page_rows = pane.get_size().rows.max(2) as isize - 1;
        self.scroll_rows(pane, page_rows.saturating_mul(pages as isize));
    }

    /// Scrolls `pane` to the nearest prompt above its viewport if `is_above`, or else below it.
    pub fn scroll_to_prompt(&mut self, pane: &Pane, is_above: bool) {
        let top = self.get_scroll_position(pane);
        let new_top = pane.read_terminal(|terminal| terminal.find_adjacent_prompt(top, is_above));
        self.set_scroll_position(pane.id(), new_top);
    }

    /// Scrolls `pane` so that `position` is in the middle row, or to the live screen if that
    /// contains `position`.
    pub fn scroll_to_position(&mut self, pane: &Pane, position: Position) {
        if position < pane.read_terminal(Terminal::get_screen_start) {
            self.set_scroll_position(pane.id(), Some(position));
            self.scroll_rows(pane, -(pane.get_size().rows as isize / 2));
        } else {
            self.set_scroll_position(pane.id(), None);
        }
    }

    /// Converts `cell` of `pane` to a text position, at this viewer's scroll position.
    pub fn get_text_position(&self, pane: &Pane, cell: Point) -> Position {
        let row_starts = self.get_row_starts(pane);
        let row_start = row_starts.get(usize::from(cell.row)).or(row_starts.last());
        row_start.copied().unwrap_or_default().advance_cols(cell.col.into())
    }

    /// Returns the cell of `pane` that shows `position`, or `None` if it is outside the viewport.
    pub fn find_visible_cell(&self, pane: &Pane, position: Position) -> Option<Point> {
        let row_starts = self.get_row_starts(pane);
        let cols = usize::from(pane.get_size().cols);
        let row = row_starts
            .iter()
            .rposition(|&start| (start..start.advance_cols(cols)).contains(&position))?;
        Some(Point { col: (position.offset - row_starts[row].offset) as u16, row: row as u16 })
    }

    fn get_row_starts(&self, pane: &Pane) -> Vec<Position> {
        let top = self.get_scroll_position(pane);
        pane.read_terminal(|terminal| terminal.get_row_starts(top))
    }
}
