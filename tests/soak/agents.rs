//! Starts and stops the scripted agents, which print numbered lines and state reports.

use witty_testing::Sandbox;

use crate::churn::generate_size;

/// A pane's scrollback limit. It is reached at startup, and buffers minutes of output for a reader.
pub const SCROLLBACK_LINES: usize = 500;
/// Text that makes a line long enough to wrap in a narrow pane.
pub const LINE_PADDING: &str = "the quick brown fox jumps over the lazy dog, and back again";

pub struct Agent {
    pub pane: String,
    /// The read cursor before the first numbered line.
    pub cursor: String,
}

impl Agent {
    /// Starts an agent, which prints no numbered line or report until [`start_output`].
    pub fn start(witty: &Sandbox) -> Self {
        let script = include_str!("agent.bash");
        let scrollback_lines = SCROLLBACK_LINES.to_string();
        let pane = witty.ok(&[
            "run",
            "--",
            "bash",
            "-c",
            script,
            "agent",
            &scrollback_lines,
            LINE_PADDING,
        ]);
        witty.wait(&pane, "^ready");
        // Resize now, so that the allocations of the first resize belong to the warm-up.
        witty.ok(&["pane", "resize", "-p", &pane, "--size", &generate_size()]);
        Self { cursor: witty.ok(&["get-text", "-p", &pane, "--cursor-only"]), pane }
    }

    /// Returns the number of reports that the agent made. The agent must have stopped.
    pub fn read_report_count(&self, witty: &Sandbox) -> usize {
        let file = witty.get_path(&format!("reports-{}", self.pane));
        std::fs::read_to_string(file).unwrap().trim().parse().unwrap()
    }
}

pub fn start_output(witty: &Sandbox) {
    witty.write_file("go", "");
}

/// Makes each agent print `end` with the number of its last line, and then report `blocked`.
pub fn stop_output(witty: &Sandbox) {
    witty.write_file("stop", "");
}
