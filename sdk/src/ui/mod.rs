//! Notifications, badges and surfaces. The `ratatui` feature adds a ratatui backend for surfaces,
//! and a line editor.
//!
//! ```no_run
//! # async fn example(call: &witty_sdk::Call) -> witty_sdk::Result<()> {
//! use witty_sdk::ui::{self, Event, SurfacePlacement};
//!
//! let surface = ui::open(&call.caller, SurfacePlacement::Overlay, "Hello")?;
//! surface.write(b"Press any key")?;
//! while !matches!(surface.next().await, Event::Key(_) | Event::Closed) {}
//! # Ok(()) }
//! ```

#[cfg(feature = "ratatui")]
mod backend;
#[cfg(feature = "ratatui")]
mod line_editor;

#[cfg(feature = "ratatui")]
pub use self::backend::{Backend, Terminal};
#[cfg(feature = "ratatui")]
pub use self::line_editor::LineEditor;
use crate::bindings::witty::plugin::ui as host;
pub use crate::bindings::witty::plugin::ui::{
    Event, Site as SurfacePlacement, alert, badge, keys as list_key_bindings, notify,
};
use crate::{Caller, Result, Size, task};

/// The maximum length of a badge, in bytes.
pub const MAX_BADGE: usize = 16;

/// Opens a surface. Its border shows `title` and the plugin's name.
pub fn open(caller: &Caller, placement: SurfacePlacement, title: &str) -> Result<Surface> {
    host::open(caller, placement, title).map(Surface)
}

/// A terminal that the plugin draws on. It has the keyboard focus until it is dropped, or until the
/// user presses the key that closes a pane.
#[derive(Debug)]
pub struct Surface(host::Surface);

impl Surface {
    /// Returns the current size.
    pub fn get_size(&self) -> Size {
        self.0.size()
    }

    /// Writes up to 1 MB of text and escape sequences.
    pub fn write(&self, bytes: &[u8]) -> Result<()> {
        self.0.write(bytes)
    }

    /// Waits for the next event.
    pub async fn next(&self) -> Event {
        task::poll_host(|token| self.0.poll(token)).await
    }
}
