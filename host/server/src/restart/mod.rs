//! Replaces the server's executable while every pane keeps running.
//!
//! The server calls `exec`, so the panes' programs remain its children. The new executable first
//! deserializes the handover state in a child process, as a dry run. All releases must agree on
//! the two mode arguments, on [`READY_MARKER`] and on the format in `handover_state`.

mod handover_state;

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use witty_config::Config;
use witty_mux::Caller;
use witty_sys::files::with_path_context;
use witty_sys::paths;

pub use self::handover_state::{HandoverState, ServerSnapshot};
use crate::error::ServerError;
use crate::listener::Listener;
use crate::server::{CLIENT_DRAIN_TIMEOUT, Server};
use crate::services::Services;

/// The argument that makes the executable call [`validate_handover`].
pub const HANDOVER_CHECK_MODE: &str = "__rehearse";
/// The argument that makes the executable call [`run_after_restart`](crate::run_after_restart).
pub const TAKE_OVER_MODE: &str = "__take_over";
/// The standard output of a successful dry run.
const READY_MARKER: &str = "ready";
/// The time limit of the dry run, during which all panes are paused.
const HANDOVER_CHECK_TIMEOUT: Duration = Duration::from_secs(20);

/// A failure to hand the server over to the successor executable.
#[derive(Debug, thiserror::Error)]
pub enum RestartError {
    #[error("the dry run timed out after {} s", HANDOVER_CHECK_TIMEOUT.as_secs())]
    CheckTimedOut,
    /// The dry run printed this error message.
    #[error("{0}")]
    CheckFailed(String),
    #[error("the dry run exited ({0}) without printing {READY_MARKER:?} or an error")]
    NotReady(ExitStatus),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Performs the dry run of a restart, and prints a marker if this executable can take over.
///
/// # Safety
///
/// The arguments must come from a restarting server, and this must be the only call.
pub unsafe fn validate_handover() -> Result<(), ServerError> {
    // The running server has its last valid configuration, but a new one would load no plugins.
    Config::from_user_file()?;
    let client_path = paths::get_executable_path("witty")?;
    client_path.metadata().map_err(with_path_context("find", &client_path))?;
    // SAFETY: the caller guarantees the same conditions.
    let state = unsafe { HandoverState::read_from_arguments() }?;
    state.snapshot.mux.validate().map_err(ServerError::InvalidHandover)?;
    Ok(io::stdout().write_all(READY_MARKER.as_bytes())?)
}

/// Restores `snapshot` into `server`. Call it before any plugin starts, so that plugins find their
/// notes and panes.
///
/// # Safety
///
/// `snapshot` must be from the [`HandoverState`] of this process.
pub unsafe fn restore_snapshot(
    server: &Server,
    snapshot: ServerSnapshot,
) -> Result<(), witty_mux::Error> {
    let Services { mux, runtime, settings } = &server.services;
    settings.apply_terminal_settings();
    runtime.import_notes(snapshot.plugin_notes);
    server.saver.store.set_text_revisions(snapshot.text_revisions);
    // SAFETY: the caller guarantees that the descriptors in the snapshot are inherited.
    unsafe { mux.take_over(snapshot.mux) }
}

/// Executes `successor` with the state of `server`. If this returns, the server is unchanged.
pub async fn restart_server(
    server: &Server,
    listener: &Listener,
    successor: &Path,
) -> Result<!, RestartError> {
    let Services { mux, runtime, .. } = &server.services;
    // If the successor crashes, the next server restores this save.
    if let Err(error) = server.saver.save_sessions().await {
        tracing::warn!("cannot save the sessions before restarting: {error}");
    }
    if tokio::time::timeout(CLIENT_DRAIN_TIMEOUT, server.active_clients.closed()).await.is_err() {
        tracing::debug!("restarting with commands still in progress");
    }
    let text_revisions = server.saver.store.get_text_revisions();
    // The successor cannot restore the user's variables itself, because the ancestors of the
    // process that started the server may have exited.
    let environment = mux.spawner.get_user_environment(&Caller::server());
    mux.hand_over(|mux_snapshot, inherited_fds| {
        let state = HandoverState::new(
            &server.location.socket,
            &server.start_directory,
            &server.location.state_directory,
            listener.export_fds(inherited_fds)?,
            ServerSnapshot {
                mux: mux_snapshot,
                plugin_notes: runtime.export_notes(),
                text_revisions,
            },
        );
        let state_fd = inherited_fds.export_fd(state.write_to_memory_file()?)?;
        let state_argument = serde_json::to_string(&state_fd).map_err(io::Error::from)?;
        run_handover_check(successor, &state_argument)?;

        let mut command = Command::new(successor);
        command.args([TAKE_OVER_MODE, &state_argument]).env_clear().envs(environment);
        let error = witty_sys::exec_unless_stopping(|| command.exec());
        witty_sys::ignore_broken_pipes();
        Err(error.into())
    })
    .await?
}

/// Runs `successor` in [`HANDOVER_CHECK_MODE`], and fails unless it reports that it is ready.
fn run_handover_check(successor: &Path, state_argument: &str) -> Result<(), RestartError> {
    let mut child = Command::new(successor)
        .args([HANDOVER_CHECK_MODE, state_argument])
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    let has_exited = witty_sys::BlockingProcessHandle::open(child.id())
        .and_then(|process| process.wait_for_exit(Some(HANDOVER_CHECK_TIMEOUT)));
    if !has_exited.unwrap_or(false) {
        child.kill().and(child.wait())?;
        return Err(RestartError::CheckTimedOut);
    }
    let output = child.wait_with_output()?;
    if output.status.success() && output.stdout == READY_MARKER.as_bytes() {
        return Ok(());
    }
    match witty_sys::parse_error_message(&String::from_utf8_lossy(&output.stderr)) {
        "" => Err(RestartError::NotReady(output.status)),
        message => Err(RestartError::CheckFailed(message.to_owned())),
    }
}
