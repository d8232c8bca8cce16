//! The state of a viewer's modal interactions, and the logic that does not depend on the viewer.

pub mod close_confirmation;
pub mod mouse;
pub mod search;
pub mod selection;

use search::SearchState;
use witty_term::Point;

/// A mode in which the viewer handles keys instead of sending them to the pane.
pub enum InputMode {
    /// Waits for confirmation before pasting this multi-line text.
    ConfirmPaste(String),
    Search(SearchState),
    /// Keyboard selection, with the position of the copy mode cursor.
    Copy(Point),
}

impl InputMode {
    /// Returns the mode's prompt for the tab bar.
    pub fn format_prompt(&self) -> String {
        match self {
            Self::ConfirmPaste(text) => format!(
                "this paste may run {} lines; Enter pastes, Escape does not",
                text.lines().count()
            ),
            Self::Search(search) => search.format_prompt(),
            Self::Copy(_) => "copy: arrows move  v/V select  y copies  / searches  q leaves".into(),
        }
    }
}
