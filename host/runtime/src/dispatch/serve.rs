//! Serves a client connection: enqueues its command line, and forwards its input.

use std::sync::Arc;

use serde_json::json;
use tokio::io::AsyncRead;
use tokio::net::unix::OwnedWriteHalf;
use tokio::sync::mpsc;
use witty_package::{Capability, DEFAULT_SERVICE};
use witty_protocol::{CommandLine, FromClient, ToClient};

use super::Dispatcher;
use super::route::{Route, RouteError, route_command_line};
use crate::client::{Caller, Client, ClientWriter, Uploader};
use crate::plugin::Plugin;
use crate::scheduler::{ClientId, ReplyDeadline};

impl Dispatcher {
    /// Dispatches `line` to its plugin, then forwards the client's input until it disconnects.
    pub async fn serve_client(
        &self,
        line: CommandLine,
        caller: witty_mux::Caller,
        mut reader: impl AsyncRead + Unpin,
        socket: OwnedWriteHalf,
    ) {
        let writer = Arc::new(ClientWriter::new(socket, self.io_runtime.clone()));
        let (stdin_sender, stdin) = mpsc::channel(1);
        let (disconnect_sender, _disconnect_receiver) = mpsc::channel(1);
        let uploader = Arc::new(Uploader::new(&writer));
        if let Err(error) =
            self.enqueue_client(line, caller, &writer, &uploader, stdin, disconnect_sender)
        {
            tracing::debug!("rejected a command line: {error}");
            writer.send_message(&ToClient::Failed(error.to_string()));
        }
        // The write half must close as soon as the plugin drops the client.
        drop(writer);
        while let Ok(FromClient::Stdin(chunk)) =
            witty_protocol::read_message_async(&mut reader).await
        {
            let Some(chunk) = uploader.divert_chunk(chunk) else { continue };
            // A client sends a chunk only on request, so a full channel is a protocol violation.
            if let Err(error) = stdin_sender.try_send(chunk) {
                tracing::debug!("cannot forward a client's input: {error}");
                break;
            }
        }
    }

    fn enqueue_client(
        &self,
        mut line: CommandLine,
        mux_caller: witty_mux::Caller,
        writer: &Arc<ClientWriter>,
        uploader: &Arc<Uploader>,
        stdin: mpsc::Receiver<Vec<u8>>,
        disconnect_sender: mpsc::Sender<()>,
    ) -> Result<(), RouteError> {
        let Route { plugin, service } =
            route_command_line(&self.registry.get_snapshot(), &mut line)?;
        self.check_redirect(&line, &plugin)?;
        let client_id = ClientId::allocate();
        let is_key_binding = line.program == witty_protocol::KEY_PROGRAM;
        // Only the default service has file parameters, and other services use standard input.
        let can_upload = mux_caller.is_remote() && service == DEFAULT_SERVICE && !is_key_binding;
        let caller = Caller {
            client_id,
            is_key_binding,
            uploader: can_upload.then(|| uploader.clone()),
            ..Caller::new(mux_caller, line.terminal_size.map(|size| (writer, size)))
        };
        let error_writer = writer.clone();
        let deadline = ReplyDeadline::new("a command line".into(), move |message| {
            error_writer.send_message(&ToClient::Failed(message));
        });
        let client = Client {
            service,
            command_line: line,
            caller,
            writer: writer.clone(),
            stdin,
            disconnect_sender,
            deadline: Some(plugin.mailbox.add_deadline(deadline)),
        };
        self.compile_queue.prioritize_plugin(plugin.name());
        let result = plugin.clients.push(client_id, client);
        result.map_err(|error| RouteError::PluginUnavailable(plugin.create_queue_error(&error)))
    }

    /// Rejects a redirected `line` if `plugin` is not the plugin that redirected it.
    fn check_redirect(&self, line: &CommandLine, plugin: &Plugin) -> Result<(), RouteError> {
        if let Some((redirecting_plugin, sha256)) = &line.required_plugin
            && sha256 != plugin.spec.package.sha256()
        {
            let details = json!({ "capability": Capability::Spawn, "name": null });
            self.audit.record_or_log("denial", redirecting_plugin, details);
            return Err(RouteError::RedirectDenied(redirecting_plugin.clone()));
        }
        Ok(())
    }
}
