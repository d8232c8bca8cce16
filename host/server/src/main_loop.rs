//! Accepts connections and restart requests until the server is stopped, and then shuts it down.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::time::timeout;
use witty_protocol::{AdminReply, write_message_async};

use crate::autosave::AUTOSAVE_TASK_NAME;
use crate::connection::handle_connection;
use crate::listener::Listener;
use crate::pane_files::recreate_missing_files;
use crate::restart::restart_server;
use crate::server::{CLIENT_DRAIN_TIMEOUT, RestartRequest, Server};
use crate::settings::{TAB_BAR_TASK_NAME, WATCH_TASK_NAME};
use crate::supervision::spawn_supervised;

/// The time that a stopping server waits for its last save, which may be blocked on a mount.
const FINAL_SAVE_TIMEOUT: Duration = Duration::from_secs(15);

/// Runs `server` until a client or a plugin stops it, or `stop_signal` completes.
pub async fn run_main_loop(
    server: Arc<Server>,
    mut listener: Listener,
    restart_requests: mpsc::Receiver<RestartRequest>,
    stop_signal: impl Future<Output = ()>,
) {
    spawn_background_tasks(&server);
    tokio::select! {
        never = accept_requests(&server, &mut listener, restart_requests) => never,
        () = server.services.runtime.stop_signal.notified() => {
            tracing::info!("stopping on request");
        }
        () = stop_signal => tracing::info!("stopping on a signal"),
    }
    // No other server can start until the final save has finished.
    let _socket_lock = listener.close();
    shut_down_server(&server).await;
    tracing::info!("stopped");
}

fn spawn_background_tasks(server: &Server) {
    let mux = &server.services.mux;
    let new_connections = server.new_connections.subscribe();

    let saver = server.saver.clone();
    let save_retries = new_connections.clone();
    spawn_supervised(mux, AUTOSAVE_TASK_NAME, new_connections.clone(), move || {
        saver.clone().run_autosave(save_retries.clone())
    });
    let settings = server.services.settings.clone();
    spawn_supervised(mux, WATCH_TASK_NAME, new_connections.clone(), move || {
        settings.clone().watch_files()
    });
    let settings = server.services.settings.clone();
    spawn_supervised(mux, TAB_BAR_TASK_NAME, new_connections, move || {
        settings.clone().publish_problems()
    });
}

async fn accept_requests(
    server: &Arc<Server>,
    listener: &mut Listener,
    mut restart_requests: mpsc::Receiver<RestartRequest>,
) -> ! {
    loop {
        tokio::select! {
            stream = listener.accept() => {
                server.new_connections.send_replace(());
                recreate_missing_files(&server.services.mux, &server.services.runtime);
                if !server.location.has_records() {
                    server.location.write_records();
                }
                tokio::spawn(handle_connection(server.clone(), stream));
            }
            Some(request) = restart_requests.recv() => {
                handle_restart_request(server, listener, request).await;
            }
        }
    }
}

/// Returns only if the restart fails, after sending the error to the client.
async fn handle_restart_request(server: &Server, listener: &Listener, request: RestartRequest) {
    let RestartRequest { successor, writer } = request;
    tracing::info!("restarting as {}", successor.display());
    let Err(error) = restart_server(server, listener, &successor).await;
    let message = format!("handover to {} failed: {error}", successor.display());
    tracing::warn!("{message}");
    if let Err(error) = write_message_async(writer, &AdminReply::Failed(message)).await {
        tracing::debug!("cannot send the restart error to the client: {error}");
    }
}

async fn shut_down_server(server: &Server) {
    let save_and_close = async {
        if let Err(error) = server.saver.save_sessions().await {
            tracing::warn!("cannot save the sessions before stopping: {error}");
        }
        // Closing blocks until any other save has finished.
        let store = server.saver.store.clone();
        tokio::task::spawn_blocking(move || store.close()).await
    };
    if timeout(FINAL_SAVE_TIMEOUT, save_and_close).await.is_err() {
        tracing::warn!("saving the sessions timed out after {} s", FINAL_SAVE_TIMEOUT.as_secs());
    }
    server.services.mux.shut_down().await;
    server.location.release_claims();

    let drain_connections = async {
        server.active_clients.closed().await;
        server.services.settings.wait_for_viewers_to_exit().await;
    };
    if timeout(CLIENT_DRAIN_TIMEOUT, drain_connections).await.is_err() {
        tracing::debug!("closing the connections that are still open");
    }
}
