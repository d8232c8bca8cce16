//! The memory limits of a pane's history. Captured output is not retained a second time.

use std::sync::Arc;

use parking_lot::MutexGuard;
use witty_term::Settings;

use super::spawn_options::KeepOpen;
use super::{Pane, PaneState};

/// The history limit of a pane whose output is being captured, unless it is to stay open
/// afterwards.
const CAPTURED_HISTORY_ROWS: usize = 10_000;
/// The history limit of a closed pane whose captured output exceeded [`CAPTURED_HISTORY_ROWS`].
const OVERFLOWED_HISTORY_ROWS: usize = 1000;

impl Pane {
    pub(crate) fn apply_settings(&self, settings: Arc<Settings>) {
        let will_close = *self.keep_open.lock() == KeepOpen::Never;
        let state = &mut *self.state.lock();
        if will_close && state.is_captured() {
            state.terminal.set_settings(limit_history(&settings, CAPTURED_HISTORY_ROWS));
            state.uncapped_settings = Some(settings);
        } else {
            state.terminal.set_settings(settings);
            state.uncapped_settings = None;
        }
        state.send_replies();
    }

    /// Applies the configured history limit again, if the capture's caller has stopped reading.
    pub(crate) fn restore_history_limit(&self) {
        let state = &mut *self.state.lock();
        if !state.is_captured()
            && let Some(settings) = state.uncapped_settings.take()
        {
            state.terminal.set_settings(settings);
        }
    }

    /// Truncates an overflowed history to [`OVERFLOWED_HISTORY_ROWS`], after a complete capture.
    pub(crate) fn drop_captured_history(&self) {
        let PaneState { terminal, uncapped_settings, .. } = &mut *self.state.lock();
        if let Some(settings) = uncapped_settings.take()
            && terminal.get_first_line() > 0
        {
            terminal.set_settings(limit_history(&settings, OVERFLOWED_HISTORY_ROWS));
            // A lower limit takes effect at the next feed.
            terminal.feed(&[]);
            self.summary.lock().update_title(terminal);
        }
    }

    /// Compresses history in steps, and yields the lock between them.
    pub(crate) fn compact_history(&self) {
        let mut state = self.state.lock();
        while state.terminal.compress_history_step() {
            MutexGuard::bump(&mut state);
        }
        state.terminal.compact();
    }
}

impl PaneState {
    fn is_captured(&self) -> bool {
        let capture = self.connection.as_ref().and_then(|connection| connection.capture.as_ref());
        capture.is_some_and(|capture| !capture.sender.is_closed())
    }
}

fn limit_history(settings: &Settings, max_rows: usize) -> Arc<Settings> {
    Arc::new(Settings { history_rows: settings.history_rows.min(max_rows), ..settings.clone() })
}
