//! The requests that are queued for one viewer.

use witty_protocol::Alert;
use witty_term::Clipboard;

use crate::id::PaneId;

const MAX_SCROLL_REQUESTS: usize = 256;
const MAX_ALERTS: usize = 16;

/// The unprocessed requests of a viewer. A stalled viewer keeps only the most recent requests.
#[derive(Default)]
pub struct ViewerInbox {
    /// The desktop notifications to show.
    pub alerts: Vec<Alert>,
    /// The latest text for each clipboard.
    pub clipboard_texts: Vec<(Clipboard, String)>,
    /// The message to show in the tab bar.
    pub notice: Option<String>,
    /// The panes to scroll, each with a page count.
    pub scroll_requests: Vec<(PaneId, i32)>,
}

impl ViewerInbox {
    pub(super) fn push_alert(&mut self, alert: Alert) {
        push_bounded(&mut self.alerts, alert, MAX_ALERTS);
    }

    pub(super) fn push_scroll_request(&mut self, pane: PaneId, page_count: i32) {
        push_bounded(&mut self.scroll_requests, (pane, page_count), MAX_SCROLL_REQUESTS);
    }

    pub(super) fn set_clipboard(&mut self, clipboard: Clipboard, text: String) {
        self.clipboard_texts.retain(|(queued_clipboard, _)| *queued_clipboard != clipboard);
        self.clipboard_texts.push((clipboard, text));
    }
}

/// Appends `item`, and drops the oldest items in excess of `max_count`.
fn push_bounded<T>(items: &mut Vec<T>, item: T, max_count: usize) {
    items.push(item);
    items.drain(..items.len().saturating_sub(max_count));
}
