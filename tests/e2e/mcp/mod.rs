//! `witty mcp`, over the stdio and HTTP transports.

mod clients;
mod http;
mod long_calls;
mod protocol;
mod tmux_tools;
mod tools;

use serde_json::{Value, json};
use witty_testing::{McpClient, Sandbox};

fn install_conformance_plugin(witty: &Sandbox) {
    witty.install(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/mcp-conformance"));
}

fn list_tools(mcp: &mut McpClient) -> Vec<Value> {
    serde_json::from_value(mcp.call_method("tools/list", json!({}))["result"]["tools"].take())
        .unwrap()
}

fn list_tool_names(mcp: &mut McpClient) -> Vec<String> {
    list_tools(mcp).iter().map(|tool| tool["name"].as_str().unwrap().to_owned()).collect()
}

/// Calls `tool`, asserts that it fails with "invalid params", and returns the error message.
#[track_caller]
fn call_expecting_invalid_params(mcp: &mut McpClient, tool: &str, arguments: Value) -> String {
    let response = mcp.call_method("tools/call", json!({ "name": tool, "arguments": arguments }));
    assert_eq!(response["error"]["code"], -32602, "{response}");
    response["error"]["message"].as_str().unwrap().to_owned()
}

/// Adds to `params` the `_meta` fields that the stateless protocol revision requires.
fn add_stateless_meta(mut params: Value) -> Value {
    params["_meta"]["io.modelcontextprotocol/protocolVersion"] = "2026-07-28".into();
    params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({});
    params
}

/// Returns a sandbox with HTTP enabled, its endpoint URL and its bearer token.
fn start_http_server() -> (Sandbox, String, String) {
    let witty = Sandbox::new();
    witty.write_config("[plugins.mcp]\nhttp = '127.0.0.1:0'");
    let url = witty.run_json(&["mcp", "config", "--http"])["mcpServers"]["witty"]["url"].take();
    let token = witty.ok(&["mcp", "token"]);
    (witty, url.as_str().unwrap().to_owned(), token)
}
