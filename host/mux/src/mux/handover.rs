//! Handover of every pane, with its program running, to the next executable of this process.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use tokio::sync::{mpsc, oneshot};
use witty_sys::{Child, InheritedFd, InheritedFds, Pty};
use witty_term::{Settings, Terminal};

use super::Mux;
use super::saving::StartedPane;
use crate::error::{Error, LayoutError, Result};
use crate::format_version::FormatVersion;
use crate::pane::capture::Capture;
use crate::pane::input::connection::PtyConnection;
use crate::pane::input::queue_snapshot::{LockedQueue, QueueLayout};
use crate::pane::io_task::{run_io_task, terminate_child};
use crate::pane::snapshot::PaneSnapshot;
use crate::persistence::handover_state::{HandoverPane, MuxSnapshot, RunningProgram};
use crate::persistence::tree_conversion::save_tree;

impl Mux {
    /// Pauses spawning and PTY reads, then calls `exec_successor` with a snapshot of all panes. If
    /// it returns, I/O resumes. While I/O is paused, programs block on writes, as with any slow
    /// terminal.
    pub async fn hand_over<T>(
        &self,
        exec_successor: impl FnOnce(MuxSnapshot, &mut InheritedFds) -> T,
    ) -> io::Result<T> {
        let _spawn_guard = self.spawner.spawn_lock.write().await;
        let _relay_guard = self.spawner.io_context.relay_lock.write().await;
        let _resume_sender = self.pause_pty_thread().await;
        self.spawner.id_allocator.lock().release_reserved_ids();

        let tree = self.tree.lock();
        let mut open_panes = Vec::new();
        let mut connections = Vec::new();
        for pane in tree.panes() {
            pane.apply_output(&self.events, Terminal::flush_pending_input);
            let (snapshot, connection) = pane.take_snapshot();
            open_panes.push(HandoverPane::from(snapshot));
            connections.push(connection);
        }
        let sessions = save_tree(&tree, &|pane| {
            self.recovery.update_checkpoint(pane);
            Some(self.recovery.describe_pane(pane))
        });
        let mut snapshot = MuxSnapshot {
            version: FormatVersion,
            sessions,
            open_panes: Vec::new(),
            closed_panes: tree
                .closed_panes
                .iter()
                .map(|pane| pane.take_snapshot().0.into())
                .collect(),
            last_serial: self.events.last_serial.load(Relaxed),
        };
        // Input queues are locked last. Input written after the snapshot would be written twice.
        let mut inherited_fds = InheritedFds::default();
        let mut queue_guards = Vec::new();
        for (pane, connection) in open_panes.into_iter().zip(&connections) {
            let mut program = None;
            if let Some(connection) = connection {
                let LockedQueue { bytes, layout, guard } = connection.lock_queue();
                queue_guards.push(guard);
                program = Some(export_program(connection, bytes, layout, &mut inherited_fds)?);
            }
            snapshot.open_panes.push((pane, program));
        }
        Ok(exec_successor(snapshot, &mut inherited_fds))
    }

    /// Blocks the PTY thread until the returned sender is dropped.
    async fn pause_pty_thread(&self) -> std::sync::mpsc::Sender<()> {
        let (paused_sender, paused_receiver) = oneshot::channel();
        let (resume_sender, resume_receiver) = std::sync::mpsc::channel();
        self.spawner.reactor.spawn(async move {
            _ = paused_sender.send(());
            _ = resume_receiver.recv();
        });
        _ = paused_receiver.await;
        resume_sender
    }

    /// Restores the panes of `snapshot`. Blocks, and must run before the main thread spawns any
    /// process.
    ///
    /// # Safety
    ///
    /// `snapshot` must come from this process's previous executable, and be restored only once.
    pub unsafe fn take_over(&self, snapshot: MuxSnapshot) -> Result<()> {
        let MuxSnapshot { version: _, sessions, open_panes, closed_panes, last_serial } = snapshot;
        let _runtime_guard = self.spawner.reactor.enter();
        self.events.last_serial.store(last_serial, Relaxed);
        let max_closed_id = closed_panes.iter().map(|pane| pane.id).max();
        self.spawner.id_allocator.lock().reserve_through(max_closed_id, None);
        let default_settings = self.settings.get_terminal_settings(None);
        let closed_panes = closed_panes
            .into_iter()
            .map(|pane| PaneSnapshot::from(pane).into_pane(None, default_settings.clone()))
            .collect();
        self.tree.update(|tree| tree.closed_panes = closed_panes);

        let mut orphan_pids = witty_sys::list_children(std::process::id());
        orphan_pids.retain(|&pid| {
            !open_panes.iter().any(|(pane, program)| pane.pid == pid && program.is_some())
        });
        for orphan_process in orphan_pids.into_iter().flat_map(Child::from_pid) {
            // Only a closed pane's program leads a process group, so no other child is killed.
            self.spawner.reactor.spawn(async move { terminate_child(&orphan_process, None).await });
        }

        let mut open_panes: BTreeMap<_, _> =
            open_panes.into_iter().map(|(pane, program)| (pane.id, (pane, program))).collect();
        self.rebuild_sessions(&sessions, |id, _, _, settings| {
            let (pane, program) = open_panes.remove(&id).ok_or(LayoutError::MissingPane(id))?;
            let pane = PaneSnapshot::from(pane);
            match program {
                Some(program) => {
                    // SAFETY: guaranteed by the caller.
                    unsafe { self.adopt_pane(pane, program, settings) }.map_err(Error::Pty)
                }
                None => Ok((pane.into_pane(None, settings), Box::pin(async {}))),
            }
        })
    }

    /// Reconnects the pane of `snapshot` to its running `program`.
    ///
    /// # Safety
    ///
    /// The descriptors of `program` must meet the requirements of [`InheritedFd::into_owned_fd`].
    unsafe fn adopt_pane(
        &self,
        snapshot: PaneSnapshot,
        program: RunningProgram,
        settings: Arc<Settings>,
    ) -> io::Result<StartedPane> {
        // SAFETY: guaranteed by the caller.
        let claim_fd = |inherited_fd: InheritedFd| unsafe { inherited_fd.into_owned_fd() };
        let pty = Pty::from_master(claim_fd(program.pty)?)?;
        let mut capture = None;
        if let Some([stdout, stderr]) = program.pipes {
            // The restart closed the connection of the capture's consumer.
            let (sender, _) = mpsc::channel(1);
            capture = Some(Capture::from_fds([claim_fd(stdout)?, claim_fd(stderr)?], sender)?);
        }
        let connection = Arc::new(PtyConnection::new(pty, snapshot.id, capture));
        connection.restore_queue(program.unsent_bytes, program.unsent_layout.map(Into::into));
        let child = Child::from_pid(snapshot.pid)?;
        let pane = snapshot.into_pane(Some(connection.clone()), settings);
        let io_task = run_io_task(self.spawner.io_context.clone(), pane.clone(), connection, child);
        Ok((pane, Box::pin(io_task)))
    }
}

/// Adds the descriptors of `connection` to `inherited_fds`, and returns their handover record.
fn export_program(
    connection: &PtyConnection,
    unsent_bytes: Vec<u8>,
    layout: QueueLayout,
    inherited_fds: &mut InheritedFds,
) -> io::Result<RunningProgram> {
    let pipes = match &connection.capture {
        Some(Capture { pipes: [stdout, stderr], .. }) => {
            Some([inherited_fds.export_fd(stdout)?, inherited_fds.export_fd(stderr)?])
        }
        None => None,
    };
    let pty = inherited_fds.export_fd(&connection.pty)?;
    Ok(RunningProgram { pty, pipes, unsent_bytes, unsent_layout: Some(layout.into()) })
}
