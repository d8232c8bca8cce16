//! The `serve` interface: handles command lines from `witty` processes.

use std::sync::Arc;

use wasmtime::component::Resource;
use wasmtime::{Result, bail};
use witty_package::Capability::{Serve, Spawn};
use witty_protocol::ToClient;

use super::check_size;
use super::wit::serve::{Channel, Host, HostClient};
use super::wit::types::Size;
use crate::client::{Caller, Client};
use crate::error::{ApiError, ErrorKind};
use crate::instance::{HostResult, InstanceState, PendingUnit};
use crate::plugin::Plugin;
use crate::plugin::log::sanitize_line;
use crate::services::audit::describe_argv;

/// The maximum payload of one message, so that neither process holds two copies of a long output.
const CHUNK_BYTES: usize = 256 << 10;
const MAX_FILE_BYTES: usize = 32 << 20;
const MAX_PATH_BYTES: usize = 4096;

/// A client connection owned by a plugin. Dropping it before `finish` sends the client an error.
pub struct ClientHandle {
    client: Client,
    plugin: Arc<Plugin>,
    /// True while a request for input has been sent and not yet answered.
    is_read_pending: bool,
    is_finished: bool,
}

impl ClientHandle {
    fn send_final_message(mut self, final_message: &ToClient) -> Result<()> {
        self.client.writer.send_message(final_message);
        self.is_finished = true;
        Ok(())
    }

    fn check_backlog(&self, byte_count: usize) -> Result<()> {
        let max_bytes = self.plugin.spec.limits.memory_bytes;
        if self.client.writer.buffered_bytes() + byte_count > max_bytes {
            bail!(
                "unflushed output to a client exceeded the memory limit of {} MB \
                 (`memory-limit-mb`); await each write",
                max_bytes >> 20
            );
        }
        Ok(())
    }

    fn enqueue_output(&self, channel: Channel, bytes: &[u8]) -> Result<()> {
        match channel {
            Channel::Stdout => self.enqueue_chunks(bytes, ToClient::Stdout),
            Channel::Stderr => self.enqueue_chunks(bytes, ToClient::Stderr),
        }
    }

    fn enqueue_chunks(&self, bytes: &[u8], to_message: impl Fn(Vec<u8>) -> ToClient) -> Result<()> {
        self.check_backlog(bytes.len())?;
        for chunk in bytes.chunks(CHUNK_BYTES) {
            self.client.writer.enqueue_message(&to_message(chunk.to_vec()));
        }
        Ok(())
    }

    /// Returns a future that succeeds once all queued output has been written to the socket.
    fn flush(&self) -> impl Future<Output = Result<(), ApiError>> + use<> {
        let writer = self.client.writer.clone();
        let to_disconnect_error = |_| ApiError::new(ErrorKind::Ended, "the client disconnected");
        async move { writer.flush().await.map_err(to_disconnect_error) }
    }
}

impl Drop for ClientHandle {
    fn drop(&mut self) {
        if !self.is_finished {
            self.client.send_error(self.plugin.create_unavailable_error().message);
        }
    }
}

impl Host for InstanceState {
    fn next(&mut self, token: u32) -> HostResult<Option<Resource<ClientHandle>>> {
        self.require_capability(Serve)?;
        while let Some(mut client) = self.plugin.mailbox.poll_queue(token, &self.plugin.clients) {
            if client.deadline.as_ref().is_some_and(|deadline| deadline.is_expired()) {
                continue;
            }
            client.deadline = None;
            let plugin = self.plugin.clone();
            let handle =
                ClientHandle { client, plugin, is_read_pending: false, is_finished: false };
            return Ok(Some(self.push_resource(handle)?));
        }
        Ok(None)
    }
}

impl HostClient for InstanceState {
    fn service(&mut self, handle: Resource<ClientHandle>) -> Result<String> {
        Ok(self.table.get(&handle)?.client.service.clone())
    }

    fn arguments(&mut self, handle: Resource<ClientHandle>) -> Result<Vec<String>> {
        Ok(self.table.get(&handle)?.client.command_line.arguments.clone())
    }

    fn caller(&mut self, handle: Resource<ClientHandle>) -> Result<Resource<Caller>> {
        self.push_resource(self.table.get(&handle)?.client.caller.clone())
    }

    fn terminal(&mut self, handle: Resource<ClientHandle>) -> Result<Option<Size>> {
        Ok(self.table.get(&handle)?.client.command_line.terminal_size.map(Into::into))
    }

    fn read(&mut self, handle: Resource<ClientHandle>, token: u32) -> Result<Option<Vec<u8>>> {
        let ClientHandle { client, is_read_pending, .. } = self.table.get_mut(&handle)?;
        if !std::mem::replace(is_read_pending, true) {
            client.writer.send_message(&ToClient::ReadStdin);
        }
        // A disconnected client yields `None`, because an empty chunk would mean end of input.
        let chunk =
            self.plugin.mailbox.poll(token, |context| client.stdin.poll_recv(context)).flatten();
        if chunk.is_some() {
            *is_read_pending = false;
        }
        Ok(chunk)
    }

    fn write(
        &mut self,
        handle: Resource<ClientHandle>,
        channel: Channel,
        bytes: Vec<u8>,
    ) -> Result<Resource<PendingUnit>> {
        let handle = self.table.get(&handle)?;
        handle.enqueue_output(channel, &bytes)?;
        self.push_future(handle.flush())
    }

    fn spool(
        &mut self,
        handle: Resource<ClientHandle>,
        index: u8,
        bytes: Vec<u8>,
    ) -> Result<Resource<PendingUnit>> {
        let handle = self.table.get(&handle)?;
        handle.enqueue_chunks(&bytes, |chunk| ToClient::Spool(index, chunk))?;
        self.push_future(handle.flush())
    }

    fn flush_spool(&mut self, handle: Resource<ClientHandle>, index: u8) -> Result<()> {
        let handle = self.table.get(&handle)?;
        handle.check_backlog(0)?;
        handle.client.writer.send_message(&ToClient::FlushSpool(index));
        Ok(())
    }

    fn gone(&mut self, handle: Resource<ClientHandle>) -> Result<Resource<PendingUnit>> {
        self.push_closed_future(self.table.get(&handle)?.client.disconnect_sender.clone())
    }

    fn save(
        &mut self,
        handle: Resource<ClientHandle>,
        path: String,
        contents: Vec<u8>,
    ) -> HostResult<()> {
        check_size("file", contents.len(), MAX_FILE_BYTES)?;
        check_size("path", path.len(), MAX_PATH_BYTES)?;
        let handle = self.table.get(&handle)?;
        handle.check_backlog(contents.len())?;
        handle.client.writer.send_message(&ToClient::SaveFile(path, contents));
        Ok(())
    }

    fn load(&mut self, handle: Resource<ClientHandle>, path: String) -> Result<()> {
        let handle = self.table.get(&handle)?;
        handle.check_backlog(path.len())?;
        handle.client.writer.send_message(&ToClient::LoadFile(path));
        Ok(())
    }

    fn redirect(
        &mut self,
        handle: Resource<ClientHandle>,
        socket: String,
        arguments: Vec<String>,
        mut no_server_message: Option<String>,
    ) -> Result<()> {
        let handle = self.table.delete(handle)?;
        let argv = [std::slice::from_ref(&handle.client.command_line.program), &arguments].concat();
        let mut details = describe_argv(&argv);
        details["socket"] = sanitize_line(&socket).into();
        if let Err(error) =
            self.create_auditor(&handle.client.caller.mux_caller).record_event("redirect", details)
        {
            return handle.send_final_message(&ToClient::Failed(error.to_string()));
        }
        let mut required_plugin = None;
        // Starting a server, or running another plugin's command, can run arbitrary programs.
        if !self.plugin.has_capability(Spawn) {
            let name = self.plugin.name().to_owned();
            no_server_message.get_or_insert_with(|| {
                format!(
                    "error: no server is running at {}, and the plugin `{name}` is missing the \
                     capability `spawn` to start one\n",
                    sanitize_line(&socket)
                )
            });
            let sha256 = self.plugin.spec.package.sha256().to_owned();
            required_plugin = Some((name, sha256));
        }
        handle.send_final_message(&ToClient::Redirect {
            socket,
            arguments,
            no_server_message,
            required_plugin,
        })
    }

    fn attach(&mut self, handle: Resource<ClientHandle>, session: u32) -> Result<()> {
        self.table.delete(handle)?.send_final_message(&ToClient::Attach(session))
    }

    fn finish(
        &mut self,
        handle: Resource<ClientHandle>,
        stdout: Vec<u8>,
        stderr: Vec<u8>,
        code: u8,
    ) -> Result<()> {
        let handle = self.table.delete(handle)?;
        handle.enqueue_output(Channel::Stdout, &stdout)?;
        handle.enqueue_output(Channel::Stderr, &stderr)?;
        handle.send_final_message(&ToClient::Exit(code))
    }

    fn drop(&mut self, handle: Resource<ClientHandle>) -> Result<()> {
        self.delete_resource(handle)
    }
}
