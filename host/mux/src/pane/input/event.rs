//! The input that can be sent to a pane.

use std::time::Duration;

use witty_term::{KeyEvent, MouseEvent};

/// One unit of input to a pane.
#[derive(Clone, Debug)]
pub enum InputEvent {
    /// Raw bytes, written unchanged.
    Bytes(Vec<u8>),
    /// A key, encoded for the pane's current modes.
    Key(KeyEvent),
    /// Pasted text, bracketed if the program has enabled bracketed paste.
    Paste(String),
    /// A mouse event, reported if the program has enabled mouse tracking.
    Mouse(MouseEvent),
    /// A gain or loss of keyboard focus, reported if the program has enabled focus events.
    Focus(bool),
    /// A delay of up to one second, for programs that distinguish keys by their timing.
    Pause(Duration),
}
