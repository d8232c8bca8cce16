//! Reads a connection's handshake, identifies its caller, and dispatches it to a service.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use serde::de::DeserializeOwned;
use tokio::io::{AsyncReadExt, BufReader};
use tokio::net::UnixStream;
use tokio::net::unix::{OwnedReadHalf, OwnedWriteHalf};
use witty_mux::{Caller, CallerLocation, Mux};
use witty_protocol::{
    AdminRequest, AttachRequest, ClientEnvironment, Handshake, Hello, Service, ToClient, ToViewer,
    Version, read_message_async, write_message_async,
};

use crate::admin::handle_admin_request;
use crate::server::{RestartRequest, Server};
use crate::services::{Services, create_async_runtime};

/// The time after which a client that sends no handshake is disconnected, to release its file
/// descriptor.
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(30);

type Reader = BufReader<OwnedReadHalf>;

/// Serves `stream` until it closes, and logs a failure.
pub async fn handle_connection(server: Arc<Server>, stream: UnixStream) {
    match serve_connection(&server, stream).await {
        Ok(()) => {}
        Err(error) if error.kind() == io::ErrorKind::InvalidData => {
            tracing::warn!("dropped a connection: {error}");
        }
        Err(error) => tracing::debug!("a connection closed early: {error}"),
    }
}

async fn serve_connection(server: &Server, stream: UnixStream) -> io::Result<()> {
    let Services { mux, settings, .. } = &server.services;
    let active_client_guard = server.active_clients.subscribe();
    let peer_credentials = stream.peer_cred()?;
    check_peer_uid(peer_credentials.uid())?;
    let (reader, mut writer) = stream.into_split();
    let mut reader = BufReader::new(reader);

    match read_with_timeout(&mut reader).await? {
        Handshake::Connect(client_version) => {
            if let Some(message) = describe_protocol_mismatch(&client_version) {
                return reject_client(writer, message).await;
            }
        }
        Handshake::Restart(successor) => {
            // The restart waits for active clients, so this connection must not be counted.
            drop(active_client_guard);
            // Wait for any edit in progress, because the successor reads the files as they are.
            settings.apply_file_changes().await;
            let request = RestartRequest { successor: successor.into(), writer };
            return server.restart_requests.send(request).await.map_err(io::Error::other);
        }
    }

    let Hello { service, client_environment } = read_with_timeout(&mut reader).await?;
    tracing::debug!(
        pid = peer_credentials.pid(),
        "accepted a connection for {}",
        describe_service(&service)
    );
    let caller = identify_caller(mux, peer_credentials.pid(), client_environment);
    mux.spawner.wait_for_caller_pane(&caller).await;
    settings.apply_file_changes().await;
    // The remedy for a policy mismatch is to stop the server, so that must remain possible.
    if !matches!(service, Service::Admin(AdminRequest::GetStatus | AdminRequest::Stop { .. })) {
        let policy_check = settings.lock().check_caller_policy(&caller);
        if let Err(error) = policy_check {
            return reject_client(writer, error.to_string()).await;
        }
    }

    let _ssh_agent_guard = caller.is_remote().then(|| mux.ssh_agents.register_caller(&caller));
    match service {
        Service::Admin(request) => {
            let reply = handle_admin_request(server, request, &caller).await;
            write_message_async(&mut writer, &reply).await
        }
        Service::Viewer(request) => {
            spawn_viewer(&server.services, request, caller, reader, writer).await
        }
        Service::Command(command_line) => {
            server.services.serve_command(command_line, caller, reader, writer).await
        }
    }
}

fn check_peer_uid(peer_uid: u32) -> io::Result<()> {
    let server_uid = witty_sys::get_effective_uid();
    if peer_uid != server_uid {
        let message = format!("invalid client user id {peer_uid}: expected {server_uid}");
        return Err(io::Error::new(io::ErrorKind::InvalidData, message));
    }
    Ok(())
}

async fn read_with_timeout<T: DeserializeOwned>(reader: &mut Reader) -> io::Result<T> {
    tokio::time::timeout(HANDSHAKE_TIMEOUT, read_message_async(reader)).await?
}

/// Sends `message` as `Failed`, which has the same encoding in the reply type of every service.
async fn reject_client(writer: OwnedWriteHalf, message: String) -> io::Result<()> {
    tracing::debug!("rejected a client: {message}");
    write_message_async(writer, &ToClient::Failed(message)).await
}

fn describe_protocol_mismatch(client: &Version) -> Option<String> {
    let server = Version::from_build();
    (client.protocol != server.protocol).then(|| {
        format!(
            "protocol mismatch: the client is witty {} (protocol {}), but the running server is \
             witty {} (protocol {}); run `witty server restart` to move the server and its panes \
             to the client's version",
            client.release, client.protocol, server.release, server.protocol,
        )
    })
}

/// Describes `service` for the log. A command's arguments are omitted, as they may be secret.
fn describe_service(service: &Service) -> String {
    match service {
        Service::Admin(_) => "an administrative request".into(),
        Service::Viewer(_) => "a viewer".into(),
        Service::Command(command_line) => {
            format!("the command {:?}", command_line.find_command_word().unwrap_or_default())
        }
    }
}

/// Returns the caller that `environment` describes.
///
/// Also reports each restriction that the server inherited and the caller does not have, because
/// the caller's panes would inherit it. A restriction that every caller has is not reported.
fn identify_caller(
    mux: &Mux,
    peer_pid: Option<i32>,
    environment: Option<ClientEnvironment>,
) -> Caller {
    let Some(environment) = environment else { return Caller::server() };
    let mut restrictions = witty_sys::list_restrictions(&environment.attributes);
    // The kernel reports pid 0 for a process outside the server's PID namespace.
    let pid = peer_pid.map(i32::unsigned_abs).filter(|&pid| pid != 0);
    if pid.is_none() {
        restrictions.push("a PID namespace".into());
    }
    if !restrictions.is_empty() {
        let message = format!(
            "every pane inherits restrictions from the process that started the server: {}; \
             run `witty server stop`, and start the server from your own shell",
            restrictions.join(", ")
        );
        mux.problems.report_in_status("inherited restrictions", message);
    }
    Caller::from_client(pid, environment)
}

/// Serves a viewer on a new thread, so that composing its frames delays no other client.
async fn spawn_viewer(
    services: &Services,
    request: AttachRequest,
    caller: Caller,
    reader: Reader,
    writer: OwnedWriteHalf,
) -> io::Result<()> {
    let Services { mux, runtime, settings } = services.clone();
    if let CallerLocation::InPane(pane_id) = mux.callers.locate_caller(&caller)
        && request.is_nested
    {
        let message = format!(
            "cannot attach from inside pane {pane_id}: the viewer would display itself; run \
             `witty session create` to open another session"
        );
        return write_message_async(writer, &ToViewer::Failed(message)).await;
    }
    let async_runtime = create_async_runtime()?;
    let buffered_input = io::Cursor::new(reader.buffer().to_vec());
    let stream = reader.into_inner().reunite(writer).map_err(io::Error::other)?.into_std()?;
    let viewer_settings = settings.subscribe_viewer();
    // `serve_viewer` drops `viewer_settings` before it writes its last message. This second
    // receiver makes shutdown wait for that write.
    let active_viewer_guard = settings.subscribe_viewer();
    let find_shortcut = Arc::new(move |key| runtime.get_key_command(key));
    let serve_viewer = async move {
        let _active_viewer_guard = active_viewer_guard;
        let _ssh_agent_guard = mux.ssh_agents.register_caller(&caller);
        let (reader, writer) = UnixStream::from_std(stream)?.into_split();
        let reader = BufReader::new(buffered_input.chain(reader));
        let mux = mux.clone();
        witty_view::serve_viewer(
            mux,
            find_shortcut,
            viewer_settings,
            caller,
            request,
            reader,
            writer,
        )
        .await
    };
    std::thread::Builder::new().name("viewer".into()).spawn(move || {
        match async_runtime.block_on(serve_viewer) {
            Ok(()) => tracing::debug!("a viewer detached"),
            Err(error) => tracing::debug!("a viewer disconnected: {error}"),
        }
    })?;
    Ok(())
}
