//! Tracks the tmux clients that run in panes.

use std::time::Duration;

use witty_agent::StateSource;
use witty_sdk::layout::{self, Process};
use witty_sdk::task::Task;
use witty_sdk::{PaneId, Result, clock, screen};

use super::{Tracker, with_tracker};
use crate::detection::tmux;

/// The minimum time between two scans of a client whose screen keeps changing.
const SCAN_INTERVAL: Duration = Duration::from_millis(500);
/// The minimum interval between queries caused by output alone. Each runs an audited program.
const QUERY_INTERVAL: Duration = Duration::from_secs(30);

impl Tracker {
    /// Returns the foreground job of the active tmux pane, if `job` has a tmux client.
    pub(super) fn list_tmux_job(&mut self, pane: PaneId, job: &[Process]) -> Vec<Process> {
        self.set_tmux_client(pane, job.iter().find(|process| tmux::is_client(process)));
        list_active_job(pane)
    }

    /// Starts watching `client` in place of the pane's previous client, unless they are the same.
    pub(super) fn set_tmux_client(&mut self, pane: PaneId, client: Option<&Process>) {
        let previous_pid = self.tmux_clients.get(&pane).map(|(pid, _)| *pid);
        if client.map(|client| client.pid) == previous_pid {
            return;
        }
        self.tmux_clients.remove(&pane);
        tmux::set_active_pane(pane, None);
        if let Some(client) = client.cloned() {
            let pid = client.pid;
            let task = Task::new(async move { _ = watch_client(pane, client).await });
            self.tmux_clients.insert(pane, (pid, task));
        }
    }
}

/// Returns the foreground job of the active tmux pane in `pane`, or an empty job if there is none.
fn list_active_job(pane: PaneId) -> Vec<Process> {
    let Some(active_pane) = tmux::get_active_pane(pane) else { return Vec::new() };
    layout::get_terminal_job(active_pane.pid).unwrap_or_default()
}

/// Scans `pane` after each screen change, because processes in tmux cause no `foreground` events.
async fn watch_client(pane: PaneId, client: Process) -> Result<()> {
    let mut last_inputs = None;
    let mut next_query_time = Duration::ZERO;
    loop {
        let status = screen::get_status(pane)?;
        let size = layout::describe_pane(pane)?.pane.size;
        let is_alive = !list_active_job(pane).is_empty();
        // If no rule matches, the client may have switched to another window.
        let is_unmatched = with_tracker(|tracker| {
            tracker
                .agents
                .get(&pane)
                .is_some_and(|agent| agent.record.source == StateSource::Process)
        });
        let inputs = Some((size.cols, size.rows, status.input_counters, is_unmatched));
        if inputs != last_inputs || !is_alive || clock::get_monotonic_time() >= next_query_time {
            // tmux may not have processed the input yet.
            clock::sleep(SCAN_INTERVAL).await;
            tmux::set_active_pane(pane, tmux::query_active_pane(&client).await);
            last_inputs = inputs;
            next_query_time = clock::get_monotonic_time() + QUERY_INTERVAL;
        }
        with_tracker(|tracker| tracker.scan_pane(pane));
        screen::wait_for_change(pane, status.revision).await?;
        clock::sleep(SCAN_INTERVAL).await;
    }
}
