//! Applies a program's output to its pane, and reads, follows and searches that output.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;
use witty_sys::ExitStatus;
use witty_term::{Event, Terminal};

use super::Pane;
use crate::broadcast::Subscription;
use crate::error::Result;
use crate::events::{EventBus, Osc};
use crate::output::follower::{OutputEvent, OutputFollower, SHELL_MARK_OSC};
use crate::output::incremental_read::{IncrementalRead, ReadCursor, read_lines_since};
use crate::output::pattern::Pattern;
use crate::output::search::{HistorySearch, Search, SearchStart};

impl Pane {
    /// Returns the last `max_lines` lines that were completed after `read_cursor`. If `read_cursor`
    /// is `None`, reading starts at the top of the screen.
    pub fn read_since(
        &self,
        read_cursor: Option<ReadCursor>,
        max_lines: u64,
        with_ansi: bool,
    ) -> IncrementalRead {
        let state = self.state.lock();
        read_lines_since(
            &state.terminal,
            self.get_generation(&state.terminal),
            read_cursor,
            max_lines,
            self.get_exit_status().is_some(),
            with_ansi,
        )
    }

    /// Returns the start of a search that covers the lines after `cursor`.
    pub fn get_search_start(&self, cursor: ReadCursor) -> SearchStart {
        self.read_terminal(|terminal| match self.get_generation(terminal) {
            generation if generation == cursor.generation => SearchStart::Line(cursor.line),
            generation if generation >> 32 == cursor.generation >> 32 => {
                SearchStart::Line(cursor.line.min(terminal.get_screen_line()))
            }
            _ => SearchStart::Line(0),
        })
    }

    /// Subscribes to future lines and marks, preceded by the last mark so far. The stream stops
    /// when the returned `Arc` is dropped.
    pub fn follow_output(&self) -> (Arc<()>, Subscription<OutputEvent>) {
        let state = &mut *self.state.lock();
        let keep_alive = Arc::new(());
        let (follower, subscription) =
            OutputFollower::new(&state.terminal, Arc::downgrade(&keep_alive));
        if let Some(payload) = &state.last_mark {
            follower.emit_event(OutputEvent::Mark(payload.clone()));
        }
        if let Some(exit_status) = self.get_exit_status() {
            follower.emit_event(OutputEvent::Exited(exit_status));
        }
        state.followers.retain(OutputFollower::is_active);
        state.followers.push(follower);
        (keep_alive, subscription)
    }

    /// Returns the terminal's generation in the low 32 bits, and `respawn_count` in the high bits.
    fn get_generation(&self, terminal: &Terminal) -> u64 {
        u64::from(self.respawn_count) << 32 | terminal.generation() & u64::from(u32::MAX)
    }

    /// Searches for `pattern` from `start`. Returns the search of history, if `start` is in it, and
    /// a future for the first match on the screen or in later output: `Err` if the program exits
    /// first.
    pub fn search_output(
        self: Arc<Self>,
        pattern: Pattern,
        mut start: SearchStart,
    ) -> (Option<HistorySearch>, impl Future<Output = Result<String, ExitStatus>>) {
        let mut state = self.state.lock();
        // With echo disabled, all output is the program's, so no echo must be filtered.
        if let SearchStart::AfterInput(typed_texts) = &mut start
            && let Some(connection) = &state.connection
            && connection.pty.is_echo_disabled()
        {
            typed_texts.clear();
        }
        let (history_search, start) = HistorySearch::split_off(&pattern, start, &state.terminal);
        let (mut search, receiver) = Search::new(pattern, start, &state.terminal);
        if search.scan_output(&state.terminal) && self.get_exit_status().is_none() {
            state.searches.retain(Search::is_active);
            state.searches.push(search);
        }
        drop(state);
        let later_match = async move {
            match receiver.await {
                Ok(line) => Ok(line),
                Err(_) => Err(self.wait_for_exit().await),
            }
        };
        (history_search, later_match)
    }

    /// Waits until the program has had no output for `idle_duration`, measured from this call.
    pub async fn wait_until_idle(&self, idle_duration: Duration) {
        let mut idle_since = Instant::now();
        loop {
            tokio::time::sleep_until(idle_since + idle_duration).await;
            let last_output_time = self.state.lock().last_output_time;
            if last_output_time <= idle_since {
                return;
            }
            idle_since = last_output_time;
        }
    }

    pub(crate) fn has_output_observers(&self) -> bool {
        let state = self.state.lock();
        !state.searches.is_empty() || !state.followers.is_empty()
    }

    /// Calls `update` on the terminal as program output, and returns the resulting events. OSC
    /// sequences are sent to `event_bus` instead, before the update becomes visible.
    pub(crate) fn apply_output(
        &self,
        event_bus: &EventBus,
        update: impl FnOnce(&mut Terminal),
    ) -> Vec<Event> {
        let state = &mut *self.state.lock();
        update(&mut state.terminal);
        self.summary.lock().update_title(&state.terminal);
        if state.terminal.has_mode_changes() {
            self.sync_job_modes(state);
        }
        state.last_output_time = Instant::now();
        state.revision += 1;
        // Searching synchronously ensures that high-volume output cannot evict unsearched lines.
        state.searches.retain_mut(|search| search.scan_output(&state.terminal));
        state.send_replies();
        let mut events = state.terminal.take_events();
        state.followers.retain(OutputFollower::is_active);
        for follower in &mut state.followers {
            follower.process_update(&state.terminal, &events);
        }
        if let Some(Event::Osc { payload, .. }) =
            events.iter().rfind(|event| matches!(event, Event::Osc { number: SHELL_MARK_OSC, .. }))
        {
            state.last_mark = Some(payload.clone());
        }
        if events.iter().any(|event| matches!(event, Event::Bell)) {
            self.summary.lock().bell_count += 1;
        }
        let mut foreground_group = None;
        for event in events.extract_if(.., |event| matches!(event, Event::Osc { .. })) {
            let Event::Osc { number, payload } = event else { continue };
            let foreground_group =
                *foreground_group.get_or_insert_with(|| self.get_foreground_group(state));
            let byte_count = payload.len();
            let serial = event_bus.allocate_serial();
            let osc = Arc::new(Osc { pane: self.id, number, payload, serial, foreground_group });
            state.osc_history.push(&osc);
            event_bus.oscs.send(osc, byte_count);
        }
        events
    }
}
