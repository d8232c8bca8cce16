//! Sends administrative requests to a server.

use anyhow::{Context, Error, Result, anyhow, bail};
use witty_client::Connection;
use witty_protocol::{AdminReply, AdminRequest, Service};

/// Sends `request` and returns the reply. [`AdminReply::Failed`] becomes an error.
pub fn send_admin_request(connection: &Connection, request: AdminRequest) -> Result<AdminReply> {
    connection.send_request(Service::Admin(request))?;
    match witty_protocol::read_message(&connection.stream)
        .context("cannot read the server's reply")?
    {
        AdminReply::Failed(message) => bail!(message),
        reply => Ok(reply),
    }
}

/// Returns the error for a `reply` that is not the variant named `expected`.
pub fn create_reply_error(expected: &str, reply: &AdminReply) -> Error {
    let received_variant = match reply {
        AdminReply::Failed(_) => "Failed",
        AdminReply::Done => "Done",
        AdminReply::Status(_) => "Status",
        AdminReply::Plugins(_) => "Plugins",
        AdminReply::Logs(_) => "Logs",
        AdminReply::CapabilityRequests(_) => "CapabilityRequests",
    };
    anyhow!("unexpected server reply: expected `{expected}`, received `{received_variant}`")
}
