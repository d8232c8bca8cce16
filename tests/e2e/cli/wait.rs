//! Tests of the `witty wait` command.

use serde_json::json;
use witty_testing::{Sandbox, wait_for_output};

use crate::support::assert_contains;

#[test]
fn matches_text_in_unterminated_and_wrapped_lines() {
    let witty = Sandbox::new();
    let pane = witty.tab("printf '%078dneedle\nPassword: '; read");
    assert!(witty.ok(&["wait", "-p", &pane, "--text", "needle"]).ends_with("0needle"));
    assert_eq!(witty.ok(&["wait", "-p", &pane, "--text", "Password: "]), "Password:");
}

#[test]
fn exits_with_3_and_prints_screen_on_timeout() {
    let witty = Sandbox::new();
    let pane = witty.tab("echo all there is; cat");
    witty.wait(&pane, "all");
    let result = witty.run(&["wait", "-p", &pane, "--text", "more", "--timeout", "0.05"]);
    assert_eq!((result.exit_code, &*result.stdout), (3, ""));
    assert_contains(&result.stderr, "all there is");
    assert_eq!(witty.ok(&["wait", "-p", &pane, "--text", "all", "--timeout", "0"]), "all there is");
}

#[test]
fn exits_with_4_when_pane_exits() {
    let witty = Sandbox::new();
    let pane = witty.tab("read; echo last words; exit 7");
    let waiter = witty.spawn(&["wait", "-p", &pane, "--text", "never", "--json"]);
    witty.send_keys(&pane, "{Enter}");
    let result = wait_for_output(waiter);
    assert_eq!(result.exit_code, 4);
    assert_contains(
        &result.stdout,
        r#""exit_code":7,"timed_out":false,"last_output":"\nlast words\n""#,
    );
    assert_eq!(witty.run(&["wait", "-p", &pane, "--exit"]).exit_code, 7);
}

#[test]
fn times_out_waiting_for_busy_pane_to_stabilize() {
    let witty = Sandbox::new();
    let [busy_pane, idle_pane] = ["yes", "cat"].map(|script| witty.tab(script));
    assert_eq!(
        witty.run(&["wait", "-p", &busy_pane, "--stable", "1000", "--timeout", "1.5"]).exit_code,
        3
    );
    witty.ok(&["wait", "-p", &idle_pane, "--stable", "20"]);
}

#[test]
fn does_not_match_line_anchor_inside_long_line() {
    let witty = Sandbox::new();
    let pane = witty
        .tab("read; printf a; head -c 300000 /dev/zero | tr '\\0' b; printf ' end\\nbb\\n'; read");
    let waiter = witty.spawn(&["wait", "-p", &pane, "--regex", "^bb"]);
    witty.send_keys(&pane, "{Enter}");
    assert_eq!(wait_for_output(waiter).stdout, "bb\n");
}

/// Runs `script` once in a new pane, after a `wait` for each of `patterns` has started, and returns
/// the matching lines. A pattern that is missed makes the test fail.
fn match_single_run(witty: &Sandbox, script: &str, patterns: &[&str]) -> Vec<String> {
    let pane = witty.tab(&format!("read _; {script}"));
    let mut mcp = witty.connect_mcp(&[]);
    let mut request_ids = Vec::new();
    for pattern in patterns {
        let call = json!({ "name": "wait", "arguments": { "pane": pane, "regex": pattern } });
        request_ids.push(mcp.send_request("tools/call", call));
    }
    // Requests on one connection start in order, so the waits precede this read and the key.
    mcp.call_tool_text("get_text", json!({ "pane": pane }));
    witty.send_keys(&pane, "{Enter}");

    let mut lines = Vec::new();
    for id in request_ids {
        let response = mcp.wait_for_message(|message| message["id"] == id);
        let Some(line) = response["result"]["structuredContent"]["line"].as_str() else {
            panic!("expected a matching line: {response}");
        };
        lines.push(line.to_owned());
    }
    lines
}

#[test]
fn matches_line_in_flood_without_scrollback() {
    let witty = Sandbox::new();
    witty.write_config("[scrollback]\nlines = 0");
    let lines = match_single_run(&witty, "seq 100000", &["^1234$", "^54321$", "^98765$"]);
    assert_eq!(lines, ["1234", "54321", "98765"]);
}

#[test]
fn matches_text_erased_by_same_write() {
    let witty = Sandbox::new();
    witty.write_file("frame", "first\n\x1b[H\x1b[2Jsecond\r......\n");
    assert_eq!(match_single_run(&witty, "cat frame", &["first", "second"]), ["first", "second"]);
}
