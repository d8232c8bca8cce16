//! Terminal emulation: output parsing, scrollback history and input encoding, without I/O or
//! threads.
//!
//! Output flows in one direction. `parse` splits bytes into text and escape sequences, `emulator`
//! applies them to a `grid` of cells, and rows that scroll off the grid are packed into `history`.
//! `read` presents both as one list of rows. [`Terminal`] is the public entry point.
//!
//! ```
//! use witty_term::{Size, Terminal, TextFormat};
//!
//! let mut terminal = Terminal::new(Size { cols: 20, rows: 2 }, Default::default());
//! terminal.feed(b"\x1b[1mhello\x1b[m\r\nworld\x1b[6n");
//! assert_eq!(terminal.read_text(None, TextFormat::default()).text, "hello\nworld\n");
//! assert_eq!(terminal.take_replies(), b"\x1b[2;6R");
//! ```

mod emulator;
mod event;
mod geometry;
mod grid;
mod history;
mod input;
mod line;
mod modes;
mod palette;
mod parse;
mod read;
mod settings;
mod snapshot;
mod style;
mod terminal;
mod width;

pub use emulator::{ColorOverrides, ForegroundJob};
pub use event::{Clipboard, Event, MAX_CLIPBOARD_BYTES};
pub use geometry::{Cursor, CursorShape, Point, Position, Size};
pub use input::{Key, KeyAction, KeyEvent, Modifiers, MouseAction, MouseButton, MouseEvent};
pub use line::{Cell, Line};
pub use palette::Palette;
pub use read::{TextCapture, TextFormat, TextReader};
pub use settings::{FixedReply, Settings};
pub use snapshot::Snapshot;
pub use style::{Attributes, Color, Rgb, Style, Underline};
pub use terminal::Terminal;
