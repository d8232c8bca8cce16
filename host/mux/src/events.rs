//! The events that panes publish to subscribers.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::broadcast::Broadcast;
use crate::id::PaneId;

/// A change to a pane. The variants are documented in `wit/layout.wit`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "documented in the WIT")]
pub enum PaneEvent {
    Opened,
    Exited,
    Closed,
    Focused,
    BecameVisible,
    TitleChanged,
    ForegroundChanged,
    Bell,
}

/// An OSC sequence that a pane printed.
#[derive(Clone)]
pub struct Osc {
    /// The pane that printed the sequence.
    pub pane: PaneId,
    /// The number before the first semicolon.
    pub number: u32,
    /// The text after the first semicolon.
    pub payload: String,
    /// A sequence number that increases across all panes.
    pub serial: u64,
    /// The foreground process group at the time of printing.
    pub foreground_group: u32,
}

/// The broadcast channels for the events of all panes.
#[derive(Default)]
pub struct EventBus {
    /// Lifecycle, focus, title and bell events.
    pub pane_events: Broadcast<(PaneId, PaneEvent)>,
    /// The OSC sequences that panes print.
    pub oscs: Broadcast<Osc>,
    pub(crate) last_serial: AtomicU64,
}

impl EventBus {
    pub(crate) fn allocate_serial(&self) -> u64 {
        self.last_serial.fetch_add(1, Ordering::Relaxed) + 1
    }

    pub(crate) fn emit_pane_event(&self, pane: PaneId, event: PaneEvent) {
        self.pane_events.send((pane, event), 0);
    }
}
