//! The entry points that start a server.

use std::os::unix::process::parent_id;
use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::mpsc;
use witty_config::Config;
use witty_sys::paths;

use crate::error::ServerError;
use crate::listener::Listener;
use crate::location::{ServerLocation, adopt_user_directories};
use crate::main_loop::run_main_loop;
use crate::pane_files::link_client_executable;
use crate::restart::{HandoverState, ServerSnapshot, restore_snapshot};
use crate::server::Server;
use crate::services::{HostResources, ServiceMode, Services, create_async_runtime};
use crate::session_store::PersistenceLevel;
use crate::{logging, supervision};

#[derive(Default)]
struct StartOptions {
    /// The state of the previous executable of this process, after a restart.
    handover: Option<HandoverState>,
    /// The result of [`adopt_user_directories`].
    directory_notice: Option<String>,
    /// If true, standard error is redirected to the log file once the server is listening.
    is_detached: bool,
}

/// The socket and directories that a server has bound or inherited.
struct BoundSocket {
    location: ServerLocation,
    listener: Listener,
    start_directory: PathBuf,
    snapshot: Option<ServerSnapshot>,
}

/// Runs a server that logs to standard error, until it is stopped. Fails if the configuration is
/// invalid.
///
/// # Safety
///
/// The process must have only one thread, because this function changes its environment.
pub unsafe fn run_in_foreground(resources: HostResources) -> Result<(), ServerError> {
    witty_sys::install_stop_handlers(true)?;
    // SAFETY: the caller guarantees that no other thread exists.
    let directory_notice =
        unsafe { adopt_user_directories(&paths::get_socket_path()?, std::process::id()) };
    Config::from_user_file()?;
    run_server(resources, StartOptions { directory_notice, ..StartOptions::default() })
}

/// Runs a server in a new session of its own, until it is stopped. Closes the original standard
/// error once the server is listening, which signals readiness to the parent.
///
/// # Safety
///
/// The process must have only one thread, and must not have opened any file descriptor.
pub unsafe fn run_detached(resources: HostResources) -> Result<(), ServerError> {
    // SAFETY: the caller guarantees that no file descriptor is in use.
    unsafe { witty_sys::detach_from_parent() };
    witty_sys::install_stop_handlers(false)?;
    // SAFETY: the caller guarantees that no other thread exists.
    let directory_notice =
        unsafe { adopt_user_directories(&paths::get_socket_path()?, parent_id()) };
    run_server(resources, StartOptions { directory_notice, is_detached: true, handover: None })
}

/// Continues the server that executed this program in [`crate::TAKE_OVER_MODE`], until it is
/// stopped.
///
/// # Safety
///
/// The arguments must come from a restarting server, and this must be the only call.
pub unsafe fn run_after_restart(resources: HostResources) -> Result<(), ServerError> {
    witty_sys::install_stop_handlers(true)?;
    // SAFETY: the caller guarantees the same conditions.
    let handover = unsafe { HandoverState::read_from_arguments() }?;
    run_server(resources, StartOptions { handover: Some(handover), ..StartOptions::default() })
}

fn run_server(resources: HostResources, options: StartOptions) -> Result<(), ServerError> {
    let logging_notice = logging::init_logging().err().map(|error| error.to_string());
    witty_sys::reset_process_state();
    let async_runtime = create_async_runtime()?;
    let result = async_runtime.block_on(start_and_serve(resources, options, logging_notice));
    // Plugin threads use the runtime until the process exits.
    std::mem::forget(async_runtime);
    result
}

async fn start_and_serve(
    resources: HostResources,
    options: StartOptions,
    logging_notice: Option<String>,
) -> Result<(), ServerError> {
    let BoundSocket { location, listener, start_directory, snapshot } =
        acquire_socket(options.handover).await?;
    let machine_notice = location.describe_new_machine();
    location.write_records();
    match link_client_executable(&location.get_bin_directory()) {
        Ok(()) => {}
        // Exiting would kill the inherited panes, and the previous executable's link still exists.
        Err(error) if snapshot.is_some() => tracing::warn!("{error}"),
        Err(error) => return Err(error.into()),
    }

    let services = Services::new(&location, &start_directory, resources, ServiceMode::Full)?;
    let (restart_sender, restart_receiver) = mpsc::channel(1);
    let server = Arc::new(Server::new(services, location, start_directory, restart_sender));
    let Services { mux, settings, .. } = &server.services;
    supervision::report_panics(mux);
    let stop_signal = witty_sys::wait_for_stop_signal()?;
    // SAFETY: `snapshot` is from the handover state of this process, which is read only once.
    let takeover_result = snapshot.map(|snapshot| unsafe { restore_snapshot(&server, snapshot) });
    // Staying in the start directory would keep its file system from being unmounted.
    std::env::set_current_dir(mux.paths.get_working_directory())?;
    if options.is_detached {
        logging::redirect_stderr_to_log(&server.location.state_directory)?;
    }

    tracing::info!(
        pid = std::process::id(),
        "witty {} is listening on {}, with its state in {}",
        env!("CARGO_PKG_VERSION"),
        server.location.socket.display(),
        server.location.state_directory.display()
    );
    settings.reload_plugins();
    if let Some(problem) = settings.lock().get_problem() {
        tracing::warn!("{problem}");
    }
    let restore_notice = match takeover_result {
        Some(result) => result
            .err()
            .map(|error| format!("cannot restore every pane from the handover state: {error}")),
        None => restore_saved_sessions(&server),
    };
    for (name, notice) in [
        ("directories", options.directory_notice),
        ("logging", logging_notice),
        ("machine", machine_notice),
        ("restore", restore_notice),
    ] {
        if let Some(notice) = notice {
            mux.problems.report_in_status(name, notice);
        }
    }
    run_main_loop(server, listener, restart_receiver, stop_signal).await;
    Ok(())
}

/// Inherits the socket in `handover`, or binds a new one.
async fn acquire_socket(handover: Option<HandoverState>) -> Result<BoundSocket, ServerError> {
    let Some(handover) = handover else {
        let (location, listener) = ServerLocation::bind(paths::get_socket_path()?).await?;
        let start_directory = paths::get_working_directory();
        return Ok(BoundSocket { location, listener, start_directory, snapshot: None });
    };
    let location =
        ServerLocation::from_handover(handover.get_socket_path(), handover.get_state_directory())?;
    let start_directory = handover.get_start_directory();
    let [socket_fd, lock_fd] = handover.listener_fds;
    // SAFETY: `handover` is the state of this process, and its descriptors are claimed only here.
    let listener = unsafe {
        Listener::from_inherited_fds(
            &location.socket,
            socket_fd.into_owned_fd()?,
            lock_fd.into_owned_fd()?,
        )
    }?;
    Ok(BoundSocket { location, listener, start_directory, snapshot: Some(handover.snapshot) })
}

/// Restores the saved sessions unless that is disabled, and returns the message of any failure.
fn restore_saved_sessions(server: &Server) -> Option<String> {
    if server.services.settings.lock().get_persistence_level() == Some(PersistenceLevel::Disabled) {
        return None;
    }
    server.saver.store.restore_sessions(&server.services.mux).err().map(|error| error.to_string())
}
