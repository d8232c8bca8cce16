//! A client of `witty mcp` that, unlike `witty_testing::McpClient`, tolerates disconnection.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};
use std::time::Instant;

use serde_json::{Value, json};
use witty_testing::wait_for_output;

use crate::run::SoakRun;

pub struct Connection {
    process: Child,
    output: Lines<BufReader<ChildStdout>>,
    open_time: Instant,
    last_id: u64,
}

impl Connection {
    pub fn open(run: &SoakRun) -> Option<Self> {
        let open_time = Instant::now();
        let mut process =
            run.witty.prepare_command(&["mcp"]).stdin(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(process.stdout.take().unwrap()).lines();
        let client = json!({ "name": "soak", "version": "1" });
        let initialize_params =
            json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client });
        let connection = Self { process, output, open_time, last_id: 0 };
        let (mut connection, _) = connection.send_request(run, "initialize", initialize_params)?;
        connection
            .send_message(&json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
        Some(connection)
    }

    /// Calls `tool`, and returns the connection and the result. Returns `None` if a reload closed
    /// the connection. The result is `None` if a reload interrupted only the call.
    pub fn call_tool(
        self,
        run: &SoakRun,
        tool: &str,
        arguments: Value,
    ) -> Option<(Self, Option<Value>)> {
        let start_time = Instant::now();
        let call = json!({ "name": tool, "arguments": arguments });
        let (connection, response) = self.send_request(run, "tools/call", call)?;
        if response["result"]["isError"] != false {
            run.assert_caused_by_reload(tool, start_time, &response.to_string());
            return Some((connection, None));
        }
        Some((connection, Some(response["result"]["structuredContent"].clone())))
    }

    fn send_request(mut self, run: &SoakRun, method: &str, params: Value) -> Option<(Self, Value)> {
        self.last_id += 1;
        let id = self.last_id;
        self.send_message(
            &json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }),
        );
        let parse_line =
            |line: std::io::Result<String>| serde_json::from_str(&line.unwrap()).unwrap();
        match self.output.by_ref().map(parse_line).find(|message: &Value| message["id"] == id) {
            Some(response) => Some((self, response)),
            None => {
                run.assert_exit_caused_by_reload(
                    "`witty mcp`",
                    self.open_time,
                    &wait_for_output(self.process),
                );
                None
            }
        }
    }

    fn send_message(&mut self, message: &Value) {
        // If the process has exited, the next read reports the exit and the process's stderr.
        _ = self.process.stdin.as_mut().unwrap().write_all(format!("{message}\n").as_bytes());
    }
}
