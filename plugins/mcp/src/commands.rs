//! The commands `mcp`, `mcp token` and `mcp config`.

use witty_sdk::json::{Value, json};
use witty_sdk::{Call, Error, Result, command, layout};

use crate::http;
use crate::session::Toolset;

/// Run a Model Context Protocol (MCP) server on standard input and output.
#[command("mcp", human)]
pub async fn serve_mcp(
    _: &Call,
    /// The set of tools to expose
    #[param(default = "witty")]
    toolset: Toolset,
) -> Result<()> {
    // Commands have no stdin, so a valid `witty mcp` is routed to the `mcp` service instead.
    let option = if toolset == Toolset::Tmux { " --toolset tmux" } else { "" };
    Err(Error::invalid(format!("invalid arguments: `witty mcp{option}` accepts no other options")))
}

/// Print the bearer token for MCP over HTTP.
#[command("mcp token", effect = reads, human)]
pub async fn print_token(_: &Call) -> Result<String> {
    http::persist_token().await
}

/// Print the configuration for an MCP client.
#[command("mcp config", effect = reads, human)]
pub async fn print_config(
    _: &Call,
    /// Use the HTTP transport, which `http` under [plugins.mcp] enables
    http: bool,
) -> Result<Value> {
    let server = if http {
        let headers =
            json!({ "Authorization": format!("Bearer {}", http::persist_token().await?) });
        json!({ "type": "http", "url": http::get_endpoint_url()?, "headers": headers })
    } else {
        let layout::Server { executable, socket, .. } = layout::get_server()?;
        json!({ "command": executable, "args": ["mcp"], "env": { "WITTY_SOCKET": socket } })
    };
    Ok(json!({ "mcpServers": { "witty": server } }))
}
