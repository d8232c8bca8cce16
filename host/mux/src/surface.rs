//! A terminal without a program, which its owner draws on by writing escape sequences.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use tokio::sync::watch;
use witty_term::{KeyEvent, MouseEvent, Settings, Size, Terminal};

use crate::broadcast::{Broadcast, Subscription};

/// An event that is sent to a surface's owner.
pub enum SurfaceEvent {
    /// A key was pressed.
    Key(KeyEvent),
    /// Text was pasted or composed.
    Text(String),
    /// A mouse event, in the surface's cell coordinates.
    Mouse(MouseEvent),
    /// The surface was resized.
    Resized(Size),
    /// The surface was closed.
    Closed,
}

/// A drawable terminal that is shown as an overlay, or as the entire content of a viewer.
pub struct Surface {
    /// The title in the surface's border.
    pub title: String,
    terminal: Mutex<Terminal>,
    changes: watch::Sender<()>,
    events: Broadcast<SurfaceEvent>,
    is_closed: AtomicBool,
}

impl Surface {
    /// Creates a blank surface that no viewer shows yet, and a subscription to its events.
    pub fn new(title: String, size: Size) -> (Arc<Self>, Subscription<SurfaceEvent>) {
        let settings = Settings { history_rows: 0, ..Settings::default() };
        let terminal = Mutex::new(Terminal::new(size.clamp_to_limits(), settings.into()));
        let events = Broadcast::default();
        let subscription = events.subscribe(|_| true);
        let changes = watch::Sender::new(());
        let surface = Self { title, terminal, changes, events, is_closed: false.into() };
        (Arc::new(surface), subscription)
    }

    /// Returns the size inside an overlay's border, in a viewer that has `area` for its panes.
    pub fn compute_overlay_size(area: Size) -> Size {
        let to_inner_extent = |extent: u16| (extent - extent / 8).saturating_sub(2);
        Size { cols: to_inner_extent(area.cols), rows: to_inner_extent(area.rows) }
            .clamp_to_limits()
    }

    /// Feeds `bytes` to the terminal. Queries get no reply.
    pub fn write(&self, bytes: &[u8]) {
        self.terminal.lock().feed(bytes);
        self.changes.send_replace(());
    }

    /// Calls `read` with the terminal locked.
    pub fn read_terminal<T>(&self, read: impl FnOnce(&Terminal) -> T) -> T {
        read(&self.terminal.lock())
    }

    /// Returns a receiver that is notified whenever the contents may have changed.
    pub fn watch_changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    /// Resizes the terminal to `size`, and emits [`SurfaceEvent::Resized`] if the size changed.
    pub fn resize(&self, size: Size) {
        let mut terminal = self.terminal.lock();
        if terminal.size() != size {
            terminal.resize(size);
            self.emit_event(SurfaceEvent::Resized(size));
        }
    }

    /// Sends `event` to the surface's owner.
    pub fn emit_event(&self, event: SurfaceEvent) {
        let byte_count = if let SurfaceEvent::Text(text) = &event { text.len() } else { 0 };
        self.events.send(event, byte_count);
    }

    /// Closes the surface permanently, and emits [`SurfaceEvent::Closed`] the first time.
    pub fn close(&self) {
        if !self.is_closed.swap(true, Ordering::SeqCst) {
            self.emit_event(SurfaceEvent::Closed);
            self.changes.send_replace(());
        }
    }

    /// Returns whether the surface has been closed.
    pub fn is_closed(&self) -> bool {
        self.is_closed.load(Ordering::SeqCst)
    }
}
