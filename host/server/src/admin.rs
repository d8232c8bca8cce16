//! Handles administrative requests, which work without any plugin.

use std::io;
use std::time::Duration;

use witty_mux::{Caller, Mux};
use witty_protocol::{AdminReply, AdminRequest, ServerStatus, Version};
use witty_sys::paths;

use crate::location::{describe_directory_mismatch, record_caller_directories};
use crate::plugins::UnknownPlugin;
use crate::server::Server;
use crate::services::Services;

/// The delay before a busy pane is checked again. A shell briefly has child processes at startup
/// and at each prompt.
const BUSY_RECHECK_DELAY: Duration = Duration::from_millis(250);

/// The error that rejects `server stop` without `--force`.
#[derive(Debug, thiserror::Error)]
enum StopError {
    #[error(
        "cannot stop the server: panes have running programs: {}; pass --force to close them",
        .0.join(", ")
    )]
    BusyPanes(Vec<String>),
    #[error("cannot save the sessions: {0}; pass --force to stop without saving")]
    Save(io::Error),
}

pub async fn handle_admin_request(
    server: &Server,
    request: AdminRequest,
    caller: &Caller,
) -> AdminReply {
    let runtime = &server.services.runtime;
    match request {
        AdminRequest::GetStatus => AdminReply::Status(get_status(server, caller)),
        AdminRequest::ListPlugins => {
            AdminReply::Plugins(server.plugin_manager.list_plugins().await)
        }
        AdminRequest::ChangePlugins(change) => {
            match server.plugin_manager.apply_change(change, caller).await {
                Ok(plugins) => AdminReply::Plugins(plugins),
                Err(error) => {
                    tracing::info!("a plugin command failed: {error}");
                    AdminReply::Failed(error.to_string())
                }
            }
        }
        AdminRequest::ListCapabilityRequests(json) => match serde_json::from_str(&json) {
            Ok(manifest) => {
                AdminReply::CapabilityRequests(runtime.list_capability_requests(&manifest, None))
            }
            Err(error) => AdminReply::Failed(format!("invalid manifest: {error}")),
        },
        AdminRequest::GetLogs(name) => match runtime.get_log_lines(&name) {
            Some(lines) => AdminReply::Logs(lines),
            None => AdminReply::Failed(UnknownPlugin(name).to_string()),
        },
        AdminRequest::Stop { force } => {
            if !force && let Err(error) = check_stop_is_safe(server, caller).await {
                return AdminReply::Failed(error.to_string());
            }
            record_caller_directories(&server.location.socket, caller);
            runtime.stop_signal.notify_one();
            AdminReply::Done
        }
    }
}

/// Fails if stopping would terminate a program other than a shell, or lose unsaved sessions.
async fn check_stop_is_safe(server: &Server, caller: &Caller) -> Result<(), StopError> {
    let busy_panes = describe_busy_panes(&server.services.mux, caller).await;
    if !busy_panes.is_empty() {
        return Err(StopError::BusyPanes(busy_panes));
    }
    server.saver.save_sessions().await.map_err(StopError::Save)
}

/// Returns the id and title of each pane that runs a program other than a shell or `caller`.
async fn describe_busy_panes(mux: &Mux, caller: &Caller) -> Vec<String> {
    let mut panes = mux.list_panes();
    panes.retain(|pane| pane.has_running_program(caller.pid()));
    if !panes.is_empty() {
        tokio::time::sleep(BUSY_RECHECK_DELAY).await;
        panes.retain(|pane| pane.has_running_program(caller.pid()));
    }
    panes.iter().map(|pane| format!("{} ({})", pane.id(), pane.get_title())).collect()
}

fn get_status(server: &Server, caller: &Caller) -> ServerStatus {
    let problems = list_problems(&server.services, caller);
    let tree = server.services.mux.lock_tree();
    ServerStatus {
        pid: std::process::id(),
        version: Version::from_build().release,
        socket: server.location.socket.display().to_string(),
        sessions: tree.sessions().count(),
        panes: tree.panes().count(),
        config_directory: paths::get_config_directory().unwrap_or_default().display().to_string(),
        state_directory: server.location.state_directory.display().to_string(),
        problem: (!problems.is_empty()).then(|| problems.join("; ")),
    }
}

fn list_problems(services: &Services, caller: &Caller) -> Vec<String> {
    let settings = services.settings.lock();
    let mut problems = Vec::from_iter(settings.get_problem());
    problems.extend(services.mux.problems.list_messages());
    problems
        .extend(settings.find_policy_misspelling().or_else(|| settings.find_config_misspelling()));
    drop(settings);
    problems.extend(describe_directory_mismatch(caller));
    problems
}
