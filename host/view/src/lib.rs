//! The server side of a viewer: its state, its input handling and the composition of its frames.
//!
//! The window and `witty attach` share this implementation of key bindings, scrolling, the tab bar
//! and borders.
//!
//! Each module imports only from the layers listed below its own:
//!
//! | Modules | Responsibility |
//! |---|---|
//! | `connection` | Reads and writes the viewer's socket |
//! | `frame_scheduler` | Decides when to send a frame |
//! | `content` | Selects between a session's panes and a plugin's surface |
//! | `input`, `compose` | Apply input to a `View`, and compose a frame from one |
//! | `view` | The state of one viewer |
//! | `modes`, `settings` | The state of each modal interaction, and the shared configuration |
//! | `bindings`, `drawing` | Key binding tables, and stateless drawing functions |
//! | `geometry` | The position of the tab bar, the pane area and overlays in a frame |

mod bindings;
mod compose;
mod connection;
mod content;
mod drawing;
mod frame_scheduler;
mod geometry;
mod input;
mod modes;
mod settings;
mod view;

pub use bindings::Bindings;
pub use connection::serve_viewer;
pub use geometry::get_frame_size;
pub use settings::{ShortcutLookup, ViewerSettings};
