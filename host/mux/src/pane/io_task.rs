//! The task on the PTY thread that performs a pane's I/O and handles its program's exit.

use std::panic::AssertUnwindSafe;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures_util::future::{FutureExt, OptionFuture, join};
use tokio::sync::{Notify, RwLock, watch};
use tokio::time::{Instant, sleep, timeout, timeout_at};
use witty_sys::{Child, ExitStatus, Signal};
use witty_term::{Clipboard, ColorOverrides, Event, Terminal};

use super::Pane;
use super::capture::CaptureEvent;
use super::exit_cause::was_interrupted;
use super::input::connection::PtyConnection;
use super::spawn_options::KeepOpen;
use crate::events::{EventBus, PaneEvent};
use crate::id::PaneId;
use crate::output::search::find_erasure_offsets;

/// The time for which one pane may read before it yields to the others.
const READ_TIME_SLICE: Duration = Duration::from_micros(250);
/// The amount of captured output that is fed to the terminal in one time slice.
const CAPTURE_FEED_BYTES: usize = 16 << 10;
/// The read limit after an exit. It drains a full PTY buffer; later output is from other processes.
const MAX_READS_AFTER_EXIT: usize = 256;
/// The maximum time for which a synchronized update may defer the screen.
const SYNC_UPDATE_TIMEOUT: Duration = Duration::from_millis(250);
/// The maximum time for which one feed may block other panes. A typical frame takes under 1% of it.
const FEED_TIMEOUT: Duration = Duration::from_millis(100);
/// The delay between input or output and the check of the foreground process.
const FOREGROUND_POLL_DELAY: Duration = Duration::from_millis(50);
/// The idle time after which a pane's history is compressed.
const COMPACTION_DELAY: Duration = Duration::from_millis(500);
/// The output size that triggers a heap trim. Trimming walks the whole heap, so it is batched.
const TRIM_THRESHOLD_BYTES: usize = 64 << 10;
/// A restored shell that exits without input within this time has failed to start.
const STARTUP_FAILURE_WINDOW: Duration = Duration::from_secs(10);
/// The delay between SIGHUP and SIGKILL.
const SIGKILL_DELAY: Duration = Duration::from_secs(2);

/// The bytes of output from all panes since the last heap trim.
static BYTES_SINCE_TRIM: AtomicUsize = AtomicUsize::new(0);

/// A [`run_io_task`] future, which must not be spawned until its pane is in the tree.
pub type IoFuture = Pin<Box<dyn Future<Output = ()> + Send>>;

/// The callbacks from an I/O task to the server. Every method is called on the PTY thread, with
/// none of the pane's locks held.
pub trait PaneEventSink: Send + Sync {
    /// Returns a receiver that is notified when [`Self::get_viewer_colors`] may have changed.
    fn watch_viewer_colors(&self) -> watch::Receiver<()>;
    /// Returns the colors that `pane` reports to its program.
    fn get_viewer_colors(&self, pane: PaneId) -> Arc<ColorOverrides>;
    /// Notifies the viewers that the tab bar is outdated.
    fn invalidate_tab_bar(&self);
    /// Handles a request from the program in `pane` to set `clipboard` to `text`.
    fn set_clipboard(&self, pane: PaneId, clipboard: Clipboard, text: String);
    /// Records that `pane` recently had input or output.
    fn record_activity(&self, pane: &Pane);
    /// Handles the exit of `pane`'s program. Must call [`Pane::record_exit`].
    fn handle_exit(&self, pane: &Arc<Pane>, exit: ProgramExit);
}

/// The state that all I/O tasks share.
pub struct IoContext {
    pub events: Arc<EventBus>,
    pub sink: Box<dyn PaneEventSink>,
    /// Read-locked between reading captured output from a pipe and feeding it to the terminal.
    pub relay_lock: RwLock<()>,
}

/// The outcome of a pane's program.
pub struct ProgramExit {
    pub status: ExitStatus,
    /// True if a signal caused the exit, as at system shutdown.
    pub was_interrupted: bool,
    has_task_panicked: bool,
    run_time: Duration,
}

impl ProgramExit {
    /// Returns whether `pane` stays open after this exit.
    pub fn keeps_pane_open(&self, pane: &Pane) -> bool {
        if self.has_task_panicked {
            return false;
        }
        // If these panes closed, a broken shell would erase all of the saved sessions.
        let is_startup_failure = pane.spawn_options.is_restored
            && self.run_time < STARTUP_FAILURE_WINDOW
            && pane.get_status().input_counters.enter_count == 0;
        is_startup_failure
            || match pane.keep_open() {
                KeepOpen::Never => false,
                KeepOpen::OnFailure => self.status.code != 0,
                KeepOpen::Always => true,
            }
    }
}

/// Performs `pane`'s I/O until `child` exits or the pane is closed, then reports the exit.
pub async fn run_io_task(
    context: Arc<IoContext>,
    pane: Arc<Pane>,
    connection: Arc<PtyConnection>,
    child: Child,
) {
    let capture_sender = connection.capture.as_ref().map(|capture| capture.sender.clone());
    let task = PaneIoTask {
        context: &context,
        pane: &pane,
        connection,
        output_received: Notify::new(),
        bytes_since_trim: AtomicUsize::new(0),
    };
    let start_time = Instant::now();
    let has_task_panicked =
        AssertUnwindSafe(task.transfer_io(&child)).catch_unwind().await.is_err();
    if has_task_panicked {
        tracing::error!("the I/O task of pane {} panicked; closing the pane", pane.id());
    }
    let foreground_group = task.connection.pty.get_foreground_group();
    let activity = task.connection.get_activity();
    pane.hang_up();
    let bytes_since_trim = AtomicUsize::new(task.bytes_since_trim.load(Relaxed));
    drop(task);

    let status = terminate_child(&child, foreground_group).await;
    let was_interrupted = was_interrupted(&pane, status, activity);
    tracing::debug!(pane = pane.id().0, ?status, was_interrupted, "the program exited");
    let run_time = start_time.elapsed();
    let exit = ProgramExit { status, was_interrupted, has_task_panicked, run_time };
    context.sink.handle_exit(&pane, exit);
    drop(child);
    if let Some(capture_sender) = capture_sender
        && capture_sender.send(CaptureEvent::Exit(status)).await.is_ok()
    {
        pane.drop_captured_history();
    }
    compact_pane(pane, &bytes_since_trim);
}

/// Compresses the history of `pane` on a worker. Also trims the heap if `bytes_since_trim` or
/// [`BYTES_SINCE_TRIM`] exceeds [`TRIM_THRESHOLD_BYTES`].
fn compact_pane(pane: Arc<Pane>, bytes_since_trim: &AtomicUsize) {
    let counters = [bytes_since_trim, &BYTES_SINCE_TRIM];
    let should_trim = counters.iter().any(|counter| counter.load(Relaxed) > TRIM_THRESHOLD_BYTES);
    if should_trim {
        for counter in counters {
            counter.store(0, Relaxed);
        }
    }
    tokio::task::spawn_blocking(move || {
        pane.compact_history();
        if should_trim {
            witty_sys::trim_heap();
        }
    });
}

/// Sends SIGHUP to `child` and `foreground_group`, then SIGKILL after [`SIGKILL_DELAY`].
pub async fn terminate_child(child: &Child, foreground_group: Option<u32>) -> ExitStatus {
    child.send_signal(Signal::HUP, foreground_group);
    if timeout(SIGKILL_DELAY, child.wait_for_exit()).await.is_err() {
        tracing::info!("process {} is still running after SIGHUP; sending SIGKILL", child.pid());
        child.send_signal(Signal::KILL, foreground_group);
    }
    child.wait_for_exit().await
}

struct PaneIoTask<'a> {
    context: &'a IoContext,
    pane: &'a Arc<Pane>,
    connection: Arc<PtyConnection>,
    output_received: Notify,
    /// This pane's part of [`BYTES_SINCE_TRIM`]. Another pane may trim the heap before this pane is
    /// compacted.
    bytes_since_trim: AtomicUsize,
}

impl PaneIoTask<'_> {
    /// Transfers input and output until the program exits or the pane is closed.
    async fn transfer_io(&self, child: &Child) {
        let color_changes = self.context.sink.watch_viewer_colors();
        self.apply_viewer_colors();
        let (exit_sender, exit_receiver) = watch::channel(false);
        let capture_relay = OptionFuture::from(self.connection.capture.as_ref().map(|capture| {
            capture.relay_output(exit_receiver, &self.context.relay_lock, |bytes| {
                self.feed_in_chunks(bytes)
            })
        }));
        let completion =
            join(child.wait_for_exit().map(|_| exit_sender.send_replace(true)), capture_relay);
        tokio::select! {
            () = self.pane.hang_up_signal.notified() => {}
            _ = completion => {
                for _ in (0..MAX_READS_AFTER_EXIT).take_while(|_| self.read_chunk()) {
                    self.yield_time_slice().await;
                }
                self.apply_output(Terminal::end_sync_update);
                self.yield_time_slice().await;
            }
            never = self.read_output() => never,
            never = self.connection.run_writer() => never,
            never = self.run_idle_maintenance() => never,
            never = self.follow_viewer_colors(color_changes) => never,
        }
    }

    async fn follow_viewer_colors(&self, mut changes: watch::Receiver<()>) -> ! {
        loop {
            changes.changed().await.expect("the sink owns the sender");
            self.apply_viewer_colors();
        }
    }

    fn apply_viewer_colors(&self) {
        let colors = self.context.sink.get_viewer_colors(self.pane.id());
        self.pane.set_viewer_colors(colors);
    }

    async fn read_output(&self) -> ! {
        let mut pending_update: Option<(u64, Instant)> = None;
        loop {
            pending_update =
                self.pane.read_terminal(Terminal::get_pending_sync_update).map(|update| {
                    pending_update
                        .filter(|(previous_update, _)| *previous_update == update)
                        .unwrap_or((update, Instant::now() + SYNC_UPDATE_TIMEOUT))
                });
            let ready_guard = match pending_update {
                None => Some(self.connection.pty.wait_until_readable().await),
                Some((_, deadline)) if deadline <= Instant::now() => None,
                Some((_, deadline)) => {
                    timeout_at(deadline, self.connection.pty.wait_until_readable()).await.ok()
                }
            };
            match ready_guard {
                Some(mut ready_guard) => {
                    let slice_deadline = Instant::now() + READ_TIME_SLICE;
                    while Instant::now() < slice_deadline {
                        if !self.read_chunk() {
                            ready_guard.clear_ready();
                            break;
                        }
                    }
                }
                None => self.apply_output(Terminal::end_sync_update),
            }
            self.yield_time_slice().await;
            self.output_received.notify_one();
        }
    }

    /// Yields to the other panes, and parses the remaining buffered output between their time
    /// slices.
    async fn yield_time_slice(&self) {
        loop {
            self.pane.notify_changed();
            tokio::task::yield_now().await;
            if !self.pane.read_terminal(Terminal::has_unparsed_input) {
                break;
            }
            self.feed_terminal(&[]);
        }
    }

    fn feed_terminal(&self, bytes: &[u8]) {
        let mut deadline = None;
        let has_time =
            || Instant::now() < *deadline.get_or_insert_with(|| Instant::now() + FEED_TIMEOUT);
        self.apply_output(|terminal| terminal.feed_while(bytes, has_time));
    }

    /// Reads from the PTY once. Returns whether any output was available.
    fn read_chunk(&self) -> bool {
        // The kernel returns at most one page per read.
        let mut buffer = [0; 4096];
        let Some(bytes) = self.connection.pty.read(&mut buffer) else { return false };
        self.process_output(bytes);
        true
    }

    /// Feeds captured output to the terminal, yielding between chunks as for PTY output.
    async fn feed_in_chunks(&self, bytes: Vec<u8>) {
        self.pane.restore_history_limit();
        for chunk in bytes.chunks(CAPTURE_FEED_BYTES) {
            self.process_output(chunk);
            self.yield_time_slice().await;
        }
        self.output_received.notify_one();
    }

    fn process_output(&self, bytes: &[u8]) {
        for bytes_since_trim in [&self.bytes_since_trim, &BYTES_SINCE_TRIM] {
            bytes_since_trim.fetch_add(bytes.len(), Relaxed);
        }
        let mut start = 0;
        if self.pane.has_output_observers() {
            for end in find_erasure_offsets(bytes) {
                self.feed_terminal(&bytes[start..end]);
                start = end;
            }
        }
        self.feed_terminal(&bytes[start..]);
    }

    fn apply_output(&self, update: impl FnOnce(&mut Terminal)) {
        for event in self.pane.apply_output(&self.context.events, update) {
            match event {
                Event::Title => self.emit_tab_bar_event(PaneEvent::TitleChanged),
                Event::Bell => self.context.events.emit_pane_event(self.pane.id(), PaneEvent::Bell),
                Event::Clipboard(clipboard, text) => {
                    self.context.sink.set_clipboard(self.pane.id(), clipboard, text);
                }
                Event::ResizeRequest(size) => self.connection.pty.resize(size.cols, size.rows),
                _ => {}
            }
        }
    }

    /// Polls the foreground process and compacts history after activity. An idle pane has no timer.
    async fn run_idle_maintenance(&self) -> ! {
        let wait_for_input = || self.connection.input_sent.notified();
        loop {
            sleep(FOREGROUND_POLL_DELAY).await;
            self.poll_foreground_process();
            // After input, which may start a program, poll after `FOREGROUND_POLL_DELAY`. After
            // output only, such as a spinner in each of 100 panes, poll every `COMPACTION_DELAY`.
            while timeout(COMPACTION_DELAY, wait_for_input()).await.is_err() {
                self.poll_foreground_process();
                if self.output_received.notified().now_or_never().is_none() {
                    compact_pane(self.pane.clone(), &self.bytes_since_trim);
                    tokio::select! {
                        () = self.output_received.notified() => break,
                        () = wait_for_input() => break,
                    }
                }
            }
        }
    }

    fn poll_foreground_process(&self) {
        self.connection.record_terminal_mode();
        self.context.sink.record_activity(self.pane);
        if self.pane.refresh_foreground() {
            self.emit_tab_bar_event(PaneEvent::ForegroundChanged);
        }
    }

    /// Emits an event that changes the tab bar, and notifies the viewers.
    fn emit_tab_bar_event(&self, event: PaneEvent) {
        self.context.events.emit_pane_event(self.pane.id(), event);
        self.context.sink.invalidate_tab_bar();
    }
}
