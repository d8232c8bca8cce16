//! A client of `witty mcp`.

use std::io::{BufRead, BufReader, Lines, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{ChildStdin, Stdio};

use serde_json::{Value, json};

use crate::{ChildGuard, MESSAGE_TIMEOUT, Sandbox};

/// A connection to `witty mcp`. The process is killed on drop.
pub struct McpClient {
    input: ChildStdin,
    output: Lines<BufReader<UnixStream>>,
    last_id: u64,
    /// The messages that arrived during a wait for a different message.
    pub unmatched_messages: Vec<Value>,
    _process: ChildGuard,
}

impl Sandbox {
    /// Starts `witty mcp` with `options`, and performs the `initialize` handshake.
    pub fn connect_mcp(&self, options: &[&str]) -> McpClient {
        // Unlike a pipe, a socket supports a read timeout.
        let (output, child_output) = UnixStream::pair().unwrap();
        output.set_read_timeout(Some(MESSAGE_TIMEOUT)).unwrap();
        let mut command = self.prepare_command(&[&["mcp"], options].concat());
        let mut child =
            command.stdin(Stdio::piped()).stdout(OwnedFd::from(child_output)).spawn().unwrap();
        let input = child.stdin.take().unwrap();
        let output = BufReader::new(output).lines();
        let mut connection = McpClient {
            input,
            output,
            last_id: 0,
            unmatched_messages: Vec::new(),
            _process: ChildGuard(child),
        };
        let client_info = json!({ "name": "witty-testing", "version": env!("CARGO_PKG_VERSION") });
        let params = json!({
            "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client_info,
        });
        connection.call_method("initialize", params);
        connection.send_notification("notifications/initialized", json!({}));
        connection
    }
}

impl McpClient {
    /// Sends `line` without validating it.
    pub fn write_line(&mut self, line: &str) {
        self.input.write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    /// Sends a notification.
    pub fn send_notification(&mut self, method: &str, params: Value) {
        self.write_line(
            &json!({ "jsonrpc": "2.0", "method": method, "params": params }).to_string(),
        );
    }

    /// Sends a request, and returns its id.
    pub fn send_request(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.write_line(
            &json!({ "jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params })
                .to_string(),
        );
        self.last_id
    }

    /// Waits for the first message that satisfies `predicate`, and returns it.
    pub fn wait_for_message(&mut self, predicate: impl Fn(&Value) -> bool) -> Value {
        if let Some(index) = self.unmatched_messages.iter().position(&predicate) {
            return self.unmatched_messages.remove(index);
        }
        for line in &mut self.output {
            match serde_json::from_str(&line.expect("cannot read from `witty mcp`")).unwrap() {
                message if predicate(&message) => return message,
                other => self.unmatched_messages.push(other),
            }
        }
        panic!("`witty mcp` exited; unmatched messages: {:#?}", self.unmatched_messages)
    }

    /// Sends a request, and returns the complete response.
    pub fn call_method(&mut self, method: &str, params: Value) -> Value {
        let id = self.send_request(method, params);
        self.wait_for_message(|message| message["id"] == id)
    }

    /// Calls `tool`, and returns its result, in which `isError` may be true.
    #[track_caller]
    pub fn call_tool(&mut self, tool: &str, arguments: Value) -> Value {
        let mut response =
            self.call_method("tools/call", json!({ "name": tool, "arguments": arguments }));
        assert!(response["result"].is_object(), "{tool}: {response}");
        response["result"].take()
    }

    /// Calls `tool`, asserts success, and returns its text without trailing newlines.
    #[track_caller]
    pub fn call_tool_text(&mut self, tool: &str, arguments: Value) -> String {
        let result = self.call_tool(tool, arguments);
        assert_eq!(result["isError"], false, "{tool}: {result}");
        result["content"][0]["text"].as_str().unwrap_or_default().trim_end_matches('\n').into()
    }

    /// Calls `tool`, asserts success, and returns its structured result.
    #[track_caller]
    pub fn call_tool_json(&mut self, tool: &str, arguments: Value) -> Value {
        let mut result = self.call_tool(tool, arguments);
        assert_eq!(result["isError"], false, "{tool}: {result}");
        result["structuredContent"].take()
    }
}
