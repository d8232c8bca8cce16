//! Handles keys in search mode.

use witty_mux::Pane;
use witty_term::{Key, KeyEvent, Modifiers, Position};

use crate::modes::InputMode;
use crate::modes::search::{END_POSITION, SearchDirection, SearchState};
use crate::modes::selection::Selection;
use crate::view::View;

impl View {
    /// Handles `event` in search mode, and returns the next mode.
    pub(super) fn handle_search_key(
        &mut self,
        mut search: SearchState,
        pane: &Pane,
        event: KeyEvent,
    ) -> Option<InputMode> {
        let match_start =
            self.selection.as_ref().map_or(END_POSITION, |selection| selection.range.start);
        match (event.key, event.modifiers) {
            (Key::Escape, _) | (Key::Char('c'), Modifiers::CTRL) => return None,
            (Key::Tab, _) => {
                let cursor = self.find_visible_cell(pane, match_start).unwrap_or_default();
                return Some(InputMode::Copy(cursor));
            }
            (Key::Down, _) | (Key::Enter, Modifiers::SHIFT) => {
                self.select_next_match(&mut search, pane, match_start, SearchDirection::Newer);
            }
            (Key::Up | Key::Enter, _) => {
                self.select_next_match(&mut search, pane, match_start, SearchDirection::Older);
            }
            (Key::Backspace, _) => {
                search.remove_last_char();
                self.restart_search(&mut search, pane);
            }
            (Key::Char(_), modifiers) if (modifiers - Modifiers::SHIFT).is_empty() => {
                if let Some(character) = event.typed_char {
                    search.append_to_pattern(&character.to_string());
                    self.restart_search(&mut search, pane);
                }
            }
            _ => {}
        }
        Some(InputMode::Search(search))
    }

    /// Clears the selection, and selects the newest match of `search`.
    pub(super) fn restart_search(&mut self, search: &mut SearchState, pane: &Pane) {
        self.selection = None;
        self.select_next_match(search, pane, END_POSITION, SearchDirection::Older);
    }

    fn select_next_match(
        &mut self,
        search: &mut SearchState,
        pane: &Pane,
        origin: Position,
        direction: SearchDirection,
    ) {
        let Some(range) = search.find_next_match(pane, origin, direction) else { return };
        if self.find_visible_cell(pane, range.start).is_none() {
            self.scroll_to_position(pane, range.start);
        }
        self.selection = Some(Selection::from_range(pane, range));
    }
}
