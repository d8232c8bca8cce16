//! Handles keys in copy mode.

use witty_mux::Pane;
use witty_protocol::Clipboard;
use witty_term::{Key, KeyEvent, Point, Size};

use crate::modes::InputMode;
use crate::modes::search::SearchState;
use crate::modes::selection::{Selection, SelectionUnit};
use crate::view::View;

/// A distance beyond any edge, which can be added to a coordinate without overflow.
const MAX_DISTANCE: isize = isize::MAX / 2;

impl View {
    /// Handles `event` with the copy mode cursor at `cursor`, and returns the next mode.
    pub(super) fn handle_copy_mode_key(
        &mut self,
        cursor: Point,
        pane: &Pane,
        event: KeyEvent,
    ) -> Option<InputMode> {
        let key = event.get_text().map_or(event.key, Key::Char);
        match key {
            Key::Char('/' | '?') => return Some(InputMode::Search(SearchState::default())),
            Key::Enter | Key::Char('y') => {
                self.copy_selection(Clipboard::Main);
                self.reset_scroll_and_selection(pane);
                return None;
            }
            Key::Escape | Key::Char('q') => {
                self.reset_scroll_and_selection(pane);
                return None;
            }
            Key::Char(letter @ ('v' | 'V' | ' ')) => {
                let unit =
                    if letter == 'V' { SelectionUnit::Line } else { SelectionUnit::Character };
                let anchor = self.get_text_position(pane, cursor);
                self.selection = Some(Selection::new(pane, anchor, unit));
            }
            _ => {}
        }

        let (new_cursor, scroll_delta) = move_cursor(cursor, key, pane.get_size());
        self.scroll_rows(pane, scroll_delta);
        let head = self.get_text_position(pane, new_cursor);
        if let Some(selection) = &mut self.selection {
            selection.extend(pane, head);
        }
        Some(InputMode::Copy(new_cursor))
    }
}

/// Returns the position of `cursor` after the movement `key` in a pane of `size`, and the number of
/// rows to scroll for the part of the movement that is outside the pane.
fn move_cursor(cursor: Point, key: Key, size: Size) -> (Point, isize) {
    let page_rows = size.rows as isize;
    let (col_delta, row_delta) = match key {
        Key::Left | Key::Char('h') => (-1, 0),
        Key::Right | Key::Char('l') => (1, 0),
        Key::Up | Key::Char('k') => (0, -1),
        Key::Down | Key::Char('j') => (0, 1),
        Key::Home | Key::Char('0') => (-MAX_DISTANCE, 0),
        Key::End | Key::Char('$') => (MAX_DISTANCE, 0),
        Key::PageUp => (0, -page_rows),
        Key::PageDown => (0, page_rows),
        Key::Char('g') => (-MAX_DISTANCE, -MAX_DISTANCE),
        Key::Char('G') => (0, MAX_DISTANCE),
        _ => (0, 0),
    };
    let col = (cursor.col as isize + col_delta).clamp(0, size.cols as isize - 1);
    let target_row = cursor.row as isize + row_delta;
    let row = target_row.clamp(0, page_rows - 1);
    (Point { col: col as u16, row: row as u16 }, target_row - row)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clamps_cursor_and_scrolls_by_remainder() {
        let size = Size { cols: 10, rows: 5 };
        for (key, start_row, expected) in [
            (Key::Char('k'), 1, (3, 0, 0)),
            (Key::Char('k'), 0, (3, 0, -1)),
            (Key::Down, 4, (3, 4, 1)),
            (Key::PageUp, 2, (3, 0, -3)),
            (Key::Char('$'), 2, (9, 2, 0)),
            (Key::Char('g'), 0, (0, 0, -MAX_DISTANCE)),
            (Key::Char('x'), 2, (3, 2, 0)),
        ] {
            let (cursor, scroll_delta) = move_cursor(Point { col: 3, row: start_row }, key, size);
            assert_eq!((cursor.col, cursor.row, scroll_delta), expected, "{key:?}");
        }
    }
}
