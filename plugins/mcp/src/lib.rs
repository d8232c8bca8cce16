//! A Model Context Protocol server for every command in the registry.
//!
//! [`stdio`] and [`http`] are the transports, [`session`] handles requests, and [`catalog`]
//! generates the tool definitions.

mod aliases;
mod call;
mod catalog;
mod commands;
mod continuations;
mod http;
mod image;
mod output_buffer;
mod rpc;
mod session;
mod stdio;
mod tmux;

use std::time::Duration;

use serde::Deserialize;
use witty_sdk::{Result, clock, config, random, task};

witty_sdk::plugin!(commands: [commands::serve_mcp, commands::print_token, commands::print_config], start: start_transports);

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct Settings {
    wait_seconds: f64,
    result_bytes: usize,
}

impl Default for Settings {
    fn default() -> Self {
        // Most clients time out after 60 seconds, and reject results of over 25,000 tokens.
        Self { wait_seconds: 45.0, result_bytes: 48_000 }
    }
}

/// The duration and result size above which a tool call returns a continuation.
#[derive(Clone, Copy)]
struct Limits {
    call_timeout: Duration,
    max_result_bytes: usize,
}

async fn start_transports() -> Result<()> {
    let Settings { wait_seconds, result_bytes } = config::settings()?;
    let limits = Limits {
        call_timeout: clock::timeout_from_secs(wait_seconds)?,
        max_result_bytes: result_bytes.max(1000),
    };
    task::spawn(http::serve_http(limits));
    stdio::serve_stdio(limits).await
}

/// Returns `byte_count` cryptographically random bytes, hex-encoded.
fn generate_random_id(byte_count: u16) -> String {
    hex::encode(random::bytes(byte_count))
}
