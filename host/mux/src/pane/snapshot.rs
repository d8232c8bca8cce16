//! The complete state of a pane, for the handover to the next executable.

use std::sync::Arc;

use parking_lot::Mutex;
use witty_sys::{ExitStatus, Process};
use witty_term::{Settings, Snapshot, Terminal};

use super::input::connection::PtyConnection;
use super::input::counters::InputCounters;
use super::metadata::PaneMetadata;
use super::spawn_options::{KeepOpen, SpawnOptions};
use super::{Pane, RespawnState};
use crate::events::Osc;
use crate::id::PaneId;

/// The exit status that is assumed for a closed pane whose program has not exited yet.
const SIGHUP_EXIT: ExitStatus = ExitStatus { code: 129, signal: Some(1) };

/// The state of a pane that a restart preserves. The fields are those of [`Pane`].
pub struct PaneSnapshot {
    pub id: PaneId,
    pub pid: u32,
    pub spawn_options: SpawnOptions,
    pub keep_open: KeepOpen,
    pub metadata: PaneMetadata,
    pub respawn_count: u32,
    pub terminal: Snapshot,
    pub exit_status: Option<ExitStatus>,
    pub foreground_processes: Vec<Process>,
    pub revision: u64,
    pub input_counters: InputCounters,
    pub oscs: Vec<Arc<Osc>>,
    pub last_mark: Option<String>,
}

impl Pane {
    /// Returns the pane's snapshot and, if its program is running, its PTY connection.
    pub(crate) fn take_snapshot(&self) -> (PaneSnapshot, Option<Arc<PtyConnection>>) {
        let metadata = self.lock_metadata().clone();
        let keep_open = self.keep_open();
        let state = self.state.lock();
        let foreground_processes = self.summary.lock().foreground_processes.clone();
        let exit_status =
            self.get_exit_status().or(state.connection.is_none().then_some(SIGHUP_EXIT));
        let snapshot = PaneSnapshot {
            id: self.id,
            pid: self.pid,
            spawn_options: self.spawn_options.clone(),
            keep_open,
            metadata,
            respawn_count: self.respawn_count,
            terminal: state.terminal.create_snapshot(),
            exit_status,
            foreground_processes,
            revision: state.revision,
            input_counters: state.input_counters,
            oscs: state.osc_history.to_vec(),
            last_mark: state.last_mark.clone(),
        };
        (snapshot, state.connection.clone())
    }
}

impl PaneSnapshot {
    /// Recreates the pane. `connection` is `None` unless its program is running.
    pub fn into_pane(
        self,
        connection: Option<Arc<PtyConnection>>,
        settings: Arc<Settings>,
    ) -> Arc<Pane> {
        let metadata = Arc::new(Mutex::new(self.metadata));
        let respawn_state = RespawnState { metadata, respawn_count: self.respawn_count };
        let terminal = Terminal::from_snapshot(self.terminal, settings);
        let options = SpawnOptions { is_restored: false, ..self.spawn_options };
        let pane = Pane::new(self.id, terminal, connection, self.pid, options, respawn_state);
        pane.set_keep_open(self.keep_open);
        {
            let mut state = pane.state.lock();
            state.revision = self.revision;
            state.input_counters = self.input_counters;
            state.osc_history = self.oscs.into_iter().collect();
            state.last_mark = self.last_mark;
            let mut summary = pane.summary.lock();
            summary.exit_status = self.exit_status;
            summary.foreground_processes = self.foreground_processes;
        }
        pane
    }
}
