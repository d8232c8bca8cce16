//! The latency of one MCP call on a connection with ten pending `wait` calls.

use serde_json::json;

use crate::commands::time_interleaved;
use crate::report::{self, Threshold, compute_geometric_mean, compute_median};
use crate::target::{BenchTarget, MultiplexerKind};

const RUN_COUNT: usize = 1000;
const PANE_SCRIPT: &str = "seq 10000; stty raw -echo; exec cat >/dev/null";

pub fn run_benchmark() {
    let mut witty = BenchTarget::new(MultiplexerKind::Witty, 10_000).unwrap();
    let pane = &witty.open_panes(&[PANE_SCRIPT.into()])[0];
    let mut mcp = witty.sandbox.connect_mcp(&[]);
    mcp.call_tool_text("wait", json!({ "pane": pane, "text": "10000" }));
    for _ in 0..10 {
        mcp.send_request(
            "tools/call",
            json!({ "name": "wait", "arguments": { "pane": pane, "text": "never" } }),
        );
    }
    let calls = [
        ("list_panes", json!({})),
        ("send_keys", json!({ "pane": pane, "text": "x" })),
        ("get_text", json!({ "pane": pane })),
        ("get_text", json!({ "pane": pane, "lines": 5000 })),
    ];
    let witty_times = calls.map(|(tool, arguments)| {
        compute_median(&[(); RUN_COUNT].map(|()| {
            report::time_milliseconds(|| drop(mcp.call_tool_text(tool, arguments.clone())))
        }))
    });
    assert!(
        mcp.unmatched_messages.is_empty(),
        "a pending `wait` call returned during the benchmark"
    );
    report::print_heading(
        "One call, ms",
        &["list", "send keys", "read the screen", "read 5,000 lines"],
    );
    report::print_row("witty, MCP", &witty_times);

    let Some(mut tmux) = BenchTarget::new(MultiplexerKind::Tmux, 10_000) else { return };
    let pane = &tmux.open_panes(&[PANE_SCRIPT.into()])[0];
    let lines: [&[&str]; 4] = [
        &["list-panes", "-a"],
        &["send-keys", "-t", pane, "x"],
        &["capture-pane", "-p", "-t", pane],
        &["capture-pane", "-p", "-t", pane, "-S", "-4950"],
    ];
    let mut commands = lines.map(|line| tmux.create_command(line));
    let tmux_times: Vec<_> = time_interleaved(&mut commands.each_mut(), RUN_COUNT)
        .iter()
        .map(|times| compute_median(times))
        .collect();
    report::print_row("tmux, a command", &tmux_times);
    let ratio =
        compute_geometric_mean(&witty_times[..3]) / compute_geometric_mean(&tmux_times[..3]);
    report::print_threshold_check("witty / tmux, the first three", ratio, Threshold::AtMost(0.2));
}
