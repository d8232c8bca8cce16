//! `witty server status`, `stop` and `restart`.

use std::io;
use std::os::unix::process::CommandExt;

use anyhow::{Context, Result, bail};
use serde_json::json;
use witty_client::Connection;
use witty_protocol::{AdminReply, AdminRequest, Handshake, ServerStatus};
use witty_sys::{PeerCredentials, paths};

use super::admin_client::{create_reply_error, send_admin_request};
use super::arguments::ServerCommand;
use super::output::OutputFormat;

pub fn print_status(format: OutputFormat) -> Result<()> {
    let socket = paths::get_socket_path()?;
    let stream = witty_client::connect(&socket)?
        .with_context(|| format!("no server is running at {}", socket.display()))?;
    match send_admin_request(&stream.into(), AdminRequest::GetStatus)? {
        AdminReply::Status(status) => format.print_result(&status, &format_status(&status)),
        reply => Err(create_reply_error("Status", &reply)),
    }
}

fn format_status(status: &ServerStatus) -> String {
    let ServerStatus {
        pid,
        version,
        socket,
        sessions,
        panes,
        config_directory,
        state_directory,
        problem,
    } = status;
    let problem = problem.as_ref().map_or_default(|problem| format!("problem: {problem}\n"));
    format!(
        "pid: {pid}\nversion: {version}\nsocket: {socket}\nsessions: {sessions}\npanes: {panes}\n\
         config: {config_directory}\nstate: {state_directory}\n{problem}"
    )
}

/// Stops the server if one is running, and waits for it to exit.
pub fn stop_server(force: bool, format: OutputFormat) -> Result<()> {
    let socket = paths::get_socket_path()?;
    let Some(stream) = witty_client::connect(&socket)? else {
        return format.print_result(&json!({ "stopped": false }), "");
    };
    let connection = Connection::from(stream);
    if let Some(pid) = PeerCredentials::from_socket(&connection.stream)?.pid {
        let process = witty_sys::BlockingProcessHandle::open(pid)?;
        send_admin_request(&connection, AdminRequest::Stop { force })?;
        process.wait_for_exit(None)?;
    } else {
        // The server is in another PID namespace. The idle `connection` closes when it exits.
        let stream = witty_client::connect(&socket)?.context("the server has already exited")?;
        send_admin_request(&stream.into(), AdminRequest::Stop { force })?;
        _ = io::copy(&mut &connection.stream, &mut io::sink());
    }
    format.print_result(&json!({ "stopped": true }), "")
}

/// Restarts the running server as this executable, or starts one, and prints its status.
pub fn restart_server(format: OutputFormat) -> Result<()> {
    let socket = paths::get_socket_path()?;
    if let Some(stream) = witty_client::connect(&socket)? {
        witty_protocol::write_message(
            &stream,
            &Handshake::Restart(std::env::current_exe()?.into()),
        )?;
        // A successful restart closes the connection without a reply.
        if let Ok(AdminReply::Failed(message)) = witty_protocol::read_message(&stream) {
            bail!("the restart failed, and the old server is still running: {message}");
        }
    } else {
        witty_client::connect_or_start(&socket)?;
    }
    print_status(format)
}

/// Replaces this process with `ssh`, which runs `command` on `target`. These commands act on the
/// server's process, so they must run on its machine.
pub fn exec_remote_command(
    target: &str,
    command: ServerCommand,
    format: OutputFormat,
) -> Result<()> {
    let subcommand = match command {
        ServerCommand::Run => "run",
        ServerCommand::Status => "status",
        ServerCommand::Restart => "restart",
        ServerCommand::Stop { force: false } => "stop",
        ServerCommand::Stop { force: true } => "stop --force",
    };
    let mut ssh = witty_client::build_ssh_command(target, &["-n"]);
    ssh.args(["server", subcommand]);
    if format == OutputFormat::Json {
        ssh.arg("--json");
    }
    Err(ssh.exec()).context("cannot run ssh")
}
