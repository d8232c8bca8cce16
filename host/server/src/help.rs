//! Handles a help request in the client's own process, when no server is running.
//!
//! Help text comes from a plugin, so this starts the plugin runtime. It binds no socket, and
//! neither restores nor saves sessions.

use std::io;
use std::os::unix::net::UnixStream;

use tokio::io::BufReader;
use witty_client::{Address, run_command};
use witty_mux::Caller;
use witty_protocol::{CommandLine, Handshake, Hello, Service, read_message_async};
use witty_sys::paths;

use crate::error::ServerError;
use crate::location::{ServerLocation, adopt_user_directories};
use crate::services::{HostResources, ServiceMode, Services, create_async_runtime};

/// Runs `command_line`, which requests help or completions, and returns its exit code.
///
/// # Safety
///
/// The process must have only one thread, because this function changes its environment.
pub unsafe fn run_help_command(
    command_line: CommandLine,
    resources: HostResources,
) -> Result<u8, ServerError> {
    let socket = paths::get_socket_path()?;
    // SAFETY: the caller guarantees that no other thread exists.
    unsafe { adopt_user_directories(&socket, std::process::id()) };
    let location = ServerLocation::from_socket_path(socket.clone())?;
    let address = Address::Local(socket);

    create_async_runtime()?.block_on(async {
        let directory = paths::get_working_directory();
        let services = Services::new(&location, &directory, resources, ServiceMode::HelpOnly)?;
        services.settings.reload_plugins();
        // A plugin that parses its own command lines may give `-h` another meaning, so it needs a
        // real server.
        if services.runtime.has_service_for(&command_line) {
            return Ok(run_command(&command_line, &address.open_connection()?, &address)?);
        }
        let (client_stream, service_stream) = UnixStream::pair()?;
        tokio::spawn(serve_own_request(services, service_stream));
        let run_client = move || run_command(&command_line, &client_stream.into(), &address);
        Ok(tokio::task::spawn_blocking(run_client).await.map_err(io::Error::from)??)
    })
}

/// Serves the one command that this process sends over `stream`.
async fn serve_own_request(services: Services, stream: UnixStream) -> io::Result<()> {
    stream.set_nonblocking(true)?;
    let (reader, writer) = tokio::net::UnixStream::from_std(stream)?.into_split();
    let mut reader = BufReader::new(reader);
    read_message_async::<Handshake>(&mut reader).await?;
    let Hello { service: Service::Command(command_line), client_environment: Some(environment) } =
        read_message_async(&mut reader).await?
    else {
        unreachable!("`run_command` sends a command with this process's environment");
    };
    let caller = Caller::from_client(Some(std::process::id()), environment);
    services.serve_command(command_line, caller, reader, writer).await
}
