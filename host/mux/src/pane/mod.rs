//! A pane: one terminal, and the program that runs in it.

pub mod capture;
mod exit_cause;
mod history_limit;
pub mod input;
pub mod io_task;
mod jobs;
pub mod metadata;
mod osc_history;
mod output;
pub mod snapshot;
pub mod spawn_options;
pub mod summary;
mod weak_list;
mod working_directory;

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};
use tokio::time::Instant;
use witty_sys::ExitStatus;
use witty_term::{Position, Size, Terminal};

use self::input::connection::PtyConnection;
use self::input::counters::InputCounters;
use self::input::event::InputEvent;
use self::metadata::PaneMetadata;
use self::osc_history::OscHistory;
use self::spawn_options::{KeepOpen, SpawnOptions};
use self::summary::PaneSummary;
use crate::error::{Error, Result};
use crate::events::Osc;
use crate::id::PaneId;
use crate::output::follower::{OutputEvent, OutputFollower};
use crate::output::search::Search;

/// The state of a pane, apart from its text. The fields are documented in `wit/screen.wit`.
#[expect(missing_docs, reason = "documented in the WIT")]
pub struct PaneStatus {
    pub revision: u64,
    pub idle_duration: Duration,
    pub title: String,
    pub cursor_line: String,
    pub cursor: Option<(u16, u16)>,
    pub history_line_count: u64,
    pub has_bracketed_paste: bool,
    pub input_counters: InputCounters,
}

/// A terminal and its program. The terminal stays readable after the program exits.
pub struct Pane {
    id: PaneId,
    pid: u32,
    /// The options that the program was started with, which a respawn reuses.
    pub(crate) spawn_options: SpawnOptions,
    keep_open: Mutex<KeepOpen>,
    metadata: Arc<Mutex<PaneMetadata>>,
    /// The number of earlier panes with the same id.
    respawn_count: u32,
    state: Mutex<PaneState>,
    summary: Mutex<PaneSummary>,
    changes: watch::Sender<()>,
    exit_signal: Notify,
    hang_up_signal: Notify,
}

struct PaneState {
    terminal: Terminal,
    /// `None` once the program has exited or the pane has been closed.
    connection: Option<Arc<PtyConnection>>,
    /// Incremented by every input and output.
    revision: u64,
    input_counters: InputCounters,
    osc_history: OscHistory,
    last_output_time: Instant,
    searches: Vec<Search>,
    followers: Vec<OutputFollower>,
    /// The payload of the last shell mark.
    last_mark: Option<String>,
    /// The configured settings, while a capture lowers their history limit.
    uncapped_settings: Option<Arc<witty_term::Settings>>,
}

impl PaneState {
    /// Queues the terminal's pending replies as input for the program.
    fn send_replies(&mut self) {
        let replies = self.terminal.take_replies();
        if let Some(connection) = self.connection.as_ref().filter(|_| !replies.is_empty()) {
            connection.send_reply(replies);
        }
    }
}

/// The state that a respawned pane inherits from the pane that it replaces.
pub(crate) struct RespawnState {
    metadata: Arc<Mutex<PaneMetadata>>,
    respawn_count: u32,
}

impl From<PaneMetadata> for RespawnState {
    fn from(metadata: PaneMetadata) -> Self {
        Self { metadata: Arc::new(Mutex::new(metadata)), respawn_count: 0 }
    }
}

impl Pane {
    pub(crate) fn new(
        id: PaneId,
        terminal: Terminal,
        connection: Option<Arc<PtyConnection>>,
        pid: u32,
        spawn_options: SpawnOptions,
        RespawnState { metadata, respawn_count }: RespawnState,
    ) -> Arc<Self> {
        let mut summary = PaneSummary::default();
        summary.update_title(&terminal);
        summary.foreground_processes.extend(witty_sys::read_process(pid));
        let state = PaneState {
            terminal,
            connection,
            revision: u64::from(respawn_count) << 48,
            input_counters: InputCounters::default(),
            osc_history: OscHistory::default(),
            last_output_time: Instant::now(),
            searches: Vec::new(),
            followers: Vec::new(),
            last_mark: None,
            uncapped_settings: None,
        };
        Arc::new(Self {
            id,
            pid,
            keep_open: Mutex::new(spawn_options.keep_open),
            spawn_options,
            metadata,
            respawn_count,
            state: Mutex::new(state),
            summary: Mutex::new(summary),
            changes: watch::Sender::new(()),
            exit_signal: Notify::new(),
            hang_up_signal: Notify::new(),
        })
    }

    pub(crate) fn get_respawn_state(&self) -> RespawnState {
        RespawnState { metadata: self.metadata.clone(), respawn_count: self.respawn_count + 1 }
    }

    /// Returns the pane's id.
    pub fn id(&self) -> PaneId {
        self.id
    }

    /// Returns the id of the pane's root process.
    pub fn pid(&self) -> u32 {
        self.pid
    }

    /// Returns the size of the screen.
    pub fn get_size(&self) -> Size {
        self.read_terminal(Terminal::size)
    }

    /// Locks the pane's metadata. No other lock may be acquired while the guard exists.
    pub fn lock_metadata(&self) -> impl std::ops::DerefMut<Target = PaneMetadata> {
        self.metadata.lock()
    }

    /// Returns the condition under which the pane stays open after its program exits.
    pub fn keep_open(&self) -> KeepOpen {
        *self.keep_open.lock()
    }

    /// Sets the condition under which the pane stays open after its program exits.
    pub fn set_keep_open(&self, keep_open: KeepOpen) {
        *self.keep_open.lock() = keep_open;
    }

    /// Returns the pane's revision, idle duration, title, cursor position and input counters.
    pub fn get_status(&self) -> PaneStatus {
        let PaneState { terminal, revision, last_output_time, input_counters, .. } =
            &*self.state.lock();
        let line_start = Position { offset: 0, ..terminal.get_cursor_position() };
        let take_first_line = |_, line: &str| ControlFlow::Break(line.to_owned());
        PaneStatus {
            revision: *revision,
            idle_duration: last_output_time.elapsed(),
            title: terminal.title().unwrap_or_default().to_owned(),
            cursor_line: terminal
                .visit_lines(line_start.max(terminal.get_screen_start()), false, take_first_line)
                .unwrap_or_default(),
            cursor: terminal.get_cursor().map(|cursor| (cursor.position.col, cursor.position.row)),
            history_line_count: terminal
                .get_screen_line()
                .saturating_sub(terminal.get_first_line()),
            has_bracketed_paste: terminal.is_bracketed_paste_enabled(),
            input_counters: *input_counters,
        }
    }

    /// Waits until the pane's revision differs from `revision`.
    pub async fn wait_for_change(&self, revision: u64) {
        let mut changes = self.watch_changes();
        while self.state.lock().revision == revision && changes.changed().await.is_ok() {}
    }

    /// Returns the most recent OSC sequences, oldest first.
    pub fn list_recent_oscs(&self) -> Vec<Arc<Osc>> {
        self.state.lock().osc_history.to_vec()
    }

    /// Calls `read` with the terminal locked, which blocks the pane's output.
    pub fn read_terminal<T>(&self, read: impl FnOnce(&Terminal) -> T) -> T {
        read(&self.state.lock().terminal)
    }

    /// Returns a receiver that is notified whenever the pane's contents may have changed.
    pub fn watch_changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    /// Queues `events` as one write, which no other input interleaves with. The future completes
    /// once the PTY has accepted every byte. Dropping the future does not cancel the write.
    pub fn send_input(
        &self,
        events: &[InputEvent],
    ) -> Result<impl Future<Output = Result<()>> + use<>> {
        self.queue_input(&mut self.state.lock(), events)
    }

    /// Queues `events` like [`Pane::send_input`], or returns `None` if `revision` is outdated.
    pub fn send_input_if_unchanged(
        &self,
        events: &[InputEvent],
        revision: u64,
    ) -> Result<Option<impl Future<Output = Result<()>> + use<>>> {
        let state = &mut *self.state.lock();
        // A pending synchronized update is new output, although no status reflects it yet.
        let is_unchanged =
            state.revision == revision && state.terminal.get_pending_sync_update().is_none();
        if !is_unchanged {
            return Ok(None);
        }
        self.queue_input(state, events).map(Some)
    }

    fn queue_input(
        &self,
        state: &mut PaneState,
        events: &[InputEvent],
    ) -> Result<impl Future<Output = Result<()>> + use<>> {
        let id = self.id;
        self.refresh_job_modes(state);
        let connection = state.connection.as_ref().ok_or(Error::PaneExited(id))?;
        let completion = connection.send_events(&state.terminal, events)?;
        let previous_counters = state.input_counters;
        for event in events {
            state.input_counters.record_input(event);
        }
        state.revision += 1;
        // Other input is echoed, so notifying here would make viewers draw twice.
        if previous_counters.enter_count != state.input_counters.enter_count
            || previous_counters.interrupt_count != state.input_counters.interrupt_count
        {
            self.notify_changed();
        }
        Ok(async move { completion.await.unwrap_or(Err(Error::ExitedDuringInput(id))) })
    }

    /// Records in the pane's lease, if any, that a user has typed in the pane.
    pub fn mark_user_input(&self) {
        if let Some(lease) = self.lock_metadata().get_active_lease() {
            lease.has_user_input = true;
        }
    }

    /// Waits until the program has exited and all of its output is in the terminal.
    pub async fn wait_for_exit(&self) -> ExitStatus {
        loop {
            let exit_signal = self.exit_signal.notified();
            match self.get_exit_status() {
                Some(exit_status) => return exit_status,
                None => exit_signal.await,
            }
        }
    }

    pub(crate) fn notify_changed(&self) {
        self.changes.send_replace(());
    }

    pub(crate) fn set_viewer_colors(&self, colors: Arc<witty_term::ColorOverrides>) {
        let state = &mut *self.state.lock();
        state.terminal.set_viewer_colors(colors);
        state.send_replies();
    }

    pub(crate) fn resize_terminal(&self, size: Size) {
        let state = &mut *self.state.lock();
        if state.terminal.size() != size {
            state.terminal.resize(size);
            if let Some(connection) = &state.connection {
                connection.pty.resize(size.cols, size.rows);
            }
            self.notify_changed();
        }
    }

    /// Disconnects the PTY, and signals the I/O task to terminate the program.
    pub(crate) fn hang_up(&self) {
        self.state.lock().connection = None;
        self.hang_up_signal.notify_one();
    }

    pub(crate) fn record_exit(&self, exit_status: ExitStatus) {
        let state = &mut *self.state.lock();
        self.summary.lock().exit_status = Some(exit_status);
        state.connection = None;
        state.searches.clear();
        for follower in state.followers.drain(..) {
            follower.emit_event(OutputEvent::Exited(exit_status));
        }
        self.exit_signal.notify_waiters();
        self.notify_changed();
    }
}
