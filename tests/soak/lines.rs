//! Clients that must read each line of their agents exactly once.

use serde_json::{Value, json};

use crate::agents::{Agent, LINE_PADDING};
use crate::mcp::Connection;
use crate::run::SoakRun;

pub enum Client {
    Cli,
    Mcp(Option<Connection>),
}

impl Client {
    /// Returns the output of `pane` since `cursor`, or `None` if a reload interrupts the call.
    fn read_since(&mut self, run: &SoakRun, pane: &str, cursor: &str) -> Option<Value> {
        match self {
            Self::Cli => {
                run.add_count("CLI reads", 1);
                let line = ["--json", "get-text", "-p", pane, "--join", "--since", cursor];
                Some(serde_json::from_str(&run.try_command(&line)?).unwrap())
            }
            Self::Mcp(slot) => {
                run.add_count("MCP reads", 1);
                let connection = slot.take().or_else(|| Connection::open(run))?;
                let arguments = json!({ "pane": pane, "join": true, "since": cursor });
                let (connection, result) = connection.call_tool(run, "get_text", arguments)?;
                *slot = Some(connection);
                result
            }
        }
    }
}

struct Reader<'a> {
    pane: &'a str,
    cursor: String,
    line_count: usize,
    has_ended: bool,
}

impl Reader<'_> {
    fn read_new_lines(&mut self, run: &SoakRun, client: &mut Client) {
        let pane = self.pane;
        let Some(result) = client.read_since(run, pane, &self.cursor) else { return };
        assert!(result["truncated"] == false && result["reset"] == false, "pane {pane}: {result}");
        for line in result["text"].as_str().unwrap().lines() {
            if line == format!("end {}", self.line_count) {
                self.has_ended = true;
                continue;
            }
            self.line_count += 1;
            let expected = format!("line {} {LINE_PADDING}", self.line_count);
            assert_eq!(line, expected, "pane {pane}, since {}: {result}", self.cursor);
            run.add_count("lines", 1);
        }
        self.cursor = result["cursor"].as_str().unwrap().into();
    }
}

/// Reads `agents` round-robin until each has printed its last line.
pub fn verify_lines(run: &SoakRun, mut client: Client, agents: &[Agent]) {
    let mut readers = Vec::from_iter(agents.iter().map(|Agent { pane, cursor }| Reader {
        pane,
        cursor: cursor.clone(),
        line_count: 0,
        has_ended: false,
    }));
    while !readers.is_empty() {
        for reader in &mut readers {
            reader.read_new_lines(run, &mut client);
            run.sleep_with_jitter(600);
        }
        readers.retain(|reader| !reader.has_ended);
    }
}
