//! Host memory that a plugin uses is charged to it at its actual size.

use witty_testing::Sandbox;

use super::install_service;
use crate::support::assert_contains;

fn create_limited_sandbox() -> Sandbox {
    let witty = Sandbox::new();
    witty.write_config("[plugins.greedy]\nmemory-limit-mb = 8\ntime-limit-ms = 60000");
    install_service(&witty, "greedy", "screen = true");
    witty
}

#[test]
fn charges_patterns_at_compiled_size() {
    let witty = create_limited_sandbox();
    witty.ok(&["greedy", "compile", "x", "20"]);
    // Each pattern compiles to about 1 MB.
    assert_contains(&witty.error(&["greedy", "compile", r"\w{20}", "20"]), "memory limit");
}

#[test]
fn charges_tails_for_their_backlog() {
    let witty = create_limited_sandbox();
    let pane = witty.tab("stty -echo; echo ready; read; seq -f %070g 50000; echo finished; cat");
    witty.wait(&pane, "ready");
    for _ in 0..4 {
        witty.ok(&["greedy", "follow", &pane]);
    }
    // Four unread copies of 3.5 MB exceed the limit, although each fits in a backlog.
    witty.ok(&["send-keys", "-p", &pane, "{Enter}", "--wait-for", "^finished", "--timeout", "60"]);
    let missed_counts = witty.ok(&["greedy", "missed"]);
    assert!(missed_counts.lines().any(|count| count != "0"), "{missed_counts}");
}
