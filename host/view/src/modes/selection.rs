//! A viewer's text selection, which follows its text through scrolling and reflow.

use std::ops::Range;

use witty_mux::{Pane, PaneId};
use witty_term::{Attributes, Line, Position, Style, Terminal};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SelectionUnit {
    Character,
    Word,
    Line,
}

pub struct Selection {
    pub pane: PaneId,
    /// The terminal's generation at the time of selection. The positions are invalid in any other.
    generation: u64,
    unit: SelectionUnit,
    anchor: Range<Position>,
    pub range: Range<Position>,
}

impl SelectionUnit {
    fn expand_position(self, position: Position, terminal: &Terminal) -> Range<Position> {
        match self {
            Self::Character => position..position.advance_cols(1),
            Self::Word => terminal.find_word_at(position),
            Self::Line => {
                Position { offset: 0, ..position }..Position { offset: u32::MAX, ..position }
            }
        }
    }
}

impl Selection {
    pub fn new(pane: &Pane, position: Position, unit: SelectionUnit) -> Self {
        let range = pane.read_terminal(|terminal| unit.expand_position(position, terminal));
        Self { unit, ..Self::from_range(pane, range) }
    }

    pub fn from_range(pane: &Pane, range: Range<Position>) -> Self {
        let generation = pane.read_terminal(Terminal::generation);
        Self {
            pane: pane.id(),
            generation,
            unit: SelectionUnit::Character,
            anchor: range.clone(),
            range,
        }
    }

    /// Extends the selection from its anchor to `position`.
    pub fn extend(&mut self, pane: &Pane, position: Position) {
        let head = pane.read_terminal(|terminal| self.unit.expand_position(position, terminal));
        self.range = head.start.min(self.anchor.start)..head.end.max(self.anchor.end);
    }

    pub fn is_valid_for(&self, pane: PaneId, terminal: &Terminal) -> bool {
        self.pane == pane && self.generation == terminal.generation()
    }

    /// Returns the selected text, or `None` if `terminal` has changed its generation.
    pub fn get_text(&self, terminal: &Terminal) -> Option<String> {
        let is_valid = self.generation == terminal.generation();
        is_valid.then(|| terminal.get_text_in_range(self.range.clone()))
    }

    /// Inverts the selected cells of a row that begins at `start`.
    pub fn highlight_row(&self, row: &mut Line, start: Position, cols: usize) {
        if self.range.end <= start || start.advance_cols(cols) <= self.range.start {
            return;
        }
        row.resize(cols, Style::default());
        let mut position = start;
        for mut cell in std::mem::take(row).cells() {
            let end = position.advance_cols(cell.width.into());
            if end > self.range.start && position < self.range.end {
                cell.style.attributes.toggle(Attributes::INVERSE);
            }
            row.push(cell);
            position = end;
        }
    }
}

#[cfg(test)]
mod tests {
    use witty_term::Size;

    use super::*;

    fn create_terminal(output: &str) -> Terminal {
        let mut terminal = Terminal::new(Size { cols: 10, rows: 3 }, Default::default());
        terminal.feed(output.as_bytes());
        terminal
    }

    fn select_at(terminal: &Terminal, offset: u32, unit: SelectionUnit) -> Selection {
        let range = unit.expand_position(Position { line: 0, offset }, terminal);
        let generation = terminal.generation();
        Selection { pane: PaneId(1), generation, unit, anchor: range.clone(), range }
    }

    #[test]
    fn selects_unit_across_wrapped_rows() {
        let terminal = create_terminal("ls (src/main.rs) x\r\nnext");
        for (unit, expected) in [
            (SelectionUnit::Character, "r"),
            (SelectionUnit::Word, "src/main.rs"),
            (SelectionUnit::Line, "ls (src/main.rs) x"),
        ] {
            assert_eq!(select_at(&terminal, 5, unit).get_text(&terminal).unwrap(), expected);
        }
    }

    #[test]
    fn invalidates_selection_when_screen_is_cleared() {
        let mut terminal = create_terminal("old");
        let selection = select_at(&terminal, 0, SelectionUnit::Word);
        terminal.feed(b"\x1b[H\x1b[2Jnew");
        assert_eq!(selection.get_text(&terminal), None);
    }

    #[test]
    fn highlights_whole_wide_character() {
        let terminal = create_terminal("a世b");
        let mut row = terminal.get_viewport_rows(None).remove(0);
        let selection = select_at(&terminal, 2, SelectionUnit::Character);
        selection.highlight_row(&mut row, Position::default(), 10);
        let highlighted_spans =
            row.spans().filter(|(_, style)| style.attributes == Attributes::INVERSE);
        assert_eq!(String::from_iter(highlighted_spans.map(|(text, _)| text)), "世");
    }
}
