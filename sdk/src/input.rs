//! Sending keys and text to panes.
//!
//! ```no_run
//! # async fn example(call: &witty_sdk::Call, pane: u32) -> witty_sdk::Result<()> {
//! use witty_sdk::{input, keys};
//!
//! input::send(&call.caller, pane, &keys::parse("make test{Enter}")).await?;
//! # Ok(()) }
//! ```

use crate::bindings::witty::plugin::input as host;
pub use crate::bindings::witty::plugin::input::{
    Chord, Key, Modifiers, Stroke as InputEvent, claim, disturbed as has_user_input, release,
};
use crate::{Caller, PaneId, Result, task};

/// Queues `events` immediately and atomically: no other input is interleaved. The returned future
/// completes when the PTY has accepted all of them, and does not borrow `events`.
pub fn send(
    caller: &Caller,
    pane: PaneId,
    events: &[InputEvent],
) -> impl Future<Output = Result<()>> + use<> {
    let pending_operation = host::send(caller, pane, events);
    async { task::await_pending(pending_operation?).await }
}

/// Like [`send`], but only if the pane's revision is still `revision`. Returns whether it was.
pub async fn send_if_unchanged(
    caller: &Caller,
    pane: PaneId,
    events: &[InputEvent],
    revision: u64,
) -> Result<bool> {
    match host::send_if(caller, pane, events, revision)? {
        Some(pending_operation) => task::await_pending(pending_operation).await.map(|()| true),
        None => Ok(false),
    }
}

/// The delay after Escape that keeps a program from parsing it and the next key as Alt+key.
const ESCAPE_DELAY_MS: u16 = 30;

impl InputEvent {
    /// Appends `next_event` to `events`, after a pause if the previous event is Escape.
    pub fn push_with_delay(events: &mut Vec<Self>, next_event: Self) {
        if matches!(events.last(), Some(Self::Chord(Chord { key: Key::Escape, .. }))) {
            events.push(Self::Pause(ESCAPE_DELAY_MS));
        }
        events.push(next_event);
    }
}
