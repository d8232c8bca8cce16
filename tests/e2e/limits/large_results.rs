//! Results of any size are streamed, and one caller's results do not affect another caller.

use std::io::{Read, Write};
use std::process::{Child, Stdio};

use serde_json::{Value, json};
use witty_testing::{ChildGuard, Sandbox, wait_for_output};

use crate::support::{TimeoutReader, assert_contains, assert_no_crash, wait_until};

/// Returns a sandbox whose plugins trap if they buffer more than a fraction of a large result.
fn create_small_memory_sandbox() -> Sandbox {
    let witty = Sandbox::new();
    let limits = ["cli", "workspace", "panels", "tmux"]
        .map(|plugin| format!("plugins.{plugin}.memory-limit-mb = 12\n"));
    witty.write_config(&format!("scrollback.lines = 200000\n{}", limits.concat()));
    witty
}

const LINE_COUNT: usize = 80_000;

/// Returns the lines of [`create_long_history`], starting at `first_number`.
fn format_lines(first_number: usize) -> String {
    (first_number..=LINE_COUNT).map(|number| format!("{number:0190}\n")).collect()
}

/// Returns a pane with 15 MB of history, and a read cursor at the start of that history.
fn create_long_history(witty: &Sandbox) -> (String, String) {
    let script =
        format!("stty -echo; echo ready; read _; seq -f %0190g {LINE_COUNT}; printf end; cat");
    let pane = witty.ok(&["tab", "create", "--size", "200x10", "--cmd", &script]);
    witty.wait(&pane, "ready");
    let cursor = witty.ok(&["get-text", "-p", &pane, "--cursor-only"]);
    witty.send_keys(&pane, "{Enter}");
    witty.wait(&pane, "^end");
    (pane, cursor)
}

/// Reads the output of all `children` concurrently, and parses each as JSON.
fn collect_json(children: Vec<Child>) -> Vec<Value> {
    let parse_output = |child| {
        let output = wait_for_output(child);
        assert_eq!(output.exit_code, 0, "{}", output.stderr);
        serde_json::from_str(&output.stdout).unwrap()
    };
    std::thread::scope(|scope| {
        let readers = Vec::from_iter(
            children.into_iter().map(|child| scope.spawn(move || parse_output(child))),
        );
        readers.into_iter().map(|reader| reader.join().unwrap()).collect()
    })
}

#[test]
fn captures_complete_json_output_in_parallel() {
    let witty = create_small_memory_sandbox();
    let pane = witty.tab("cat");
    let pid = witty.get_server_pid();
    let other_client = witty.spawn(&["wait", "-p", &pane, "--text", "done", "--timeout", "300"]);
    // Multi-byte characters fall on chunk boundaries, and the two streams are interleaved.
    let line = "é\"😀\\\t€".repeat(20) + "\n";
    let stdout = line.repeat(6000);
    witty.write_file("output", &stdout);
    let script = r"cat output >&2 & cat output; wait; printf '\351' >&2";
    let children = (0..6).map(|_| witty.spawn(&["--json", "run", "--wait", script])).collect();
    for result in collect_json(children) {
        assert!(result["stdout"] == stdout, "stdout differs");
        assert!(result["stderr"] == format!("{stdout}\u{fffd}"), "stderr differs");
        assert_eq!([&result["exit_code"], &result["truncated"]], [&json!(0), &json!(false)]);
    }
    witty.send_keys(&pane, "done{Enter}");
    assert_eq!(wait_for_output(other_client).exit_code, 0);
    assert_no_crash(&witty, pid);
}

#[test]
fn streams_history_larger_than_plugin_memory() {
    let witty = create_small_memory_sandbox();
    let (pane, cursor) = create_long_history(&witty);
    let pid = witty.get_server_pid();
    let expected = format!("ready\n{}end\n", format_lines(1));

    let all_rows = ["get-text", "-p", &pane, "-n", "1000000"];
    assert!(witty.run(&all_rows).stdout == expected);
    let result = witty.run_json(&all_rows);
    assert!(result["text"] == expected);
    assert_eq!([&result["rows"], &result["truncated"]], [&json!(LINE_COUNT + 2), &json!(false)]);

    let result = witty.run_json(&["get-text", "-p", &pane, "--since", &cursor]);
    assert!(result["text"] == format_lines(1));
    assert_eq!([&result["rows"], &result["partial"]], [&json!(LINE_COUNT), &json!("end")]);

    let target = format!("%{pane}");
    assert!(witty.run(&["tmux", "capture-pane", "-p", "-S-", "-t", &target]).stdout == expected);
    assert_no_crash(&witty, pid);
}

#[test]
fn reads_last_lines_since_cursor_without_loading_history() {
    let witty = create_small_memory_sandbox();
    let (pane, cursor) = create_long_history(&witty);
    let result = witty.run_json(&["get-text", "-p", &pane, "--since", &cursor, "-n", "5"]);
    assert_eq!(result["text"], format_lines(LINE_COUNT - 4));
    assert_eq!(result["truncated"], true);
    let line = witty.ok(&[
        "wait",
        "-p",
        &pane,
        "--since",
        &cursor,
        "--regex",
        "^0+4321.$",
        "--timeout",
        "0",
    ]);
    assert_eq!(line, format!("{:0190}", 43210));
}

#[test]
fn streams_snapshot_to_stalled_reader_without_blocking_pane() {
    let witty = create_small_memory_sandbox();
    let (pane, _) = create_long_history(&witty);
    let mut reader = witty.spawn(&["get-text", "-p", &pane, "-n", "1000000"]);
    let mut first_line = [0; "ready\n".len()];
    TimeoutReader(reader.stdout.as_mut().unwrap()).read_exact(&mut first_line).unwrap();

    // `cat` echoes these escape sequences, which erase the history that is being read.
    witty.send_keys(&pane, r"\e[2J\e[3Jerased{Enter}");
    witty.wait(&pane, "erased");
    assert_eq!(witty.ok(&["get-text", "-p", &pane, "-n", "1000000"]).trim(), "erased");
    assert!(wait_for_output(reader).stdout == format_lines(1) + "end\n");
}

#[test]
fn streams_large_panel_output() {
    let witty = create_small_memory_sandbox();
    let command = format!("seq -f %0190g {LINE_COUNT}");
    let result = witty.run_json(&["panel", "shell", "big", &command, "--timeout", "300"]);
    assert!(result["output"] == format_lines(1) && result["truncated"] == false);
    let history = witty.ok(&["panel", "read", "big", "--full"]);
    assert!(history.contains(&format_lines(LINE_COUNT - 60_000)));
}

#[test]
fn serves_other_caller_during_pipelined_mcp_reads() {
    const READ_COUNT: usize = 60;
    let witty = Sandbox::new();
    let pane = witty.tab("seq -f %079g 10000; cat");
    witty.wait(&pane, "10000$");
    let marker_pane = witty.tab("cat");
    let mut mcp = witty.connect_mcp(&[]);
    let mut other_client = witty.connect_mcp(&[]);
    let create_call = |name, arguments| json!({ "name": name, "arguments": arguments });

    // The reads and a final check of the marker are sent in one write, so all are queued before
    // the marker is set.
    let read_call = create_call("get_text", json!({ "pane": pane, "lines": 10_000 }));
    let check_call = create_call("pane_get", json!({ "pane": marker_pane, "key": "marker" }));
    let requests = std::iter::repeat_n(read_call, READ_COUNT).chain([check_call]).zip(100..).map(
        |(params, id)| {
            json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params })
                .to_string()
        },
    );
    mcp.write_line(&Vec::from_iter(requests).join("\n"));
    mcp.wait_for_message(|message| message["id"] == 100);
    other_client.call_tool_text(
        "pane_set",
        json!({ "pane": marker_pane, "key": "marker", "value": "set" }),
    );

    let response = mcp.wait_for_message(|message| message["id"] == 100 + READ_COUNT);
    assert_eq!(response["result"]["content"][0]["text"], "set\n", "{response}");
}

#[test]
fn keeps_continuation_when_other_mcp_client_exceeds_limit() {
    let witty = Sandbox::new();
    witty.write_config("plugins.mcp.result-bytes = 1000");
    let pane = witty.tab("seq -f %079g 20; cat");
    witty.wait(&pane, "20$");
    let mut first_client = witty.connect_mcp(&[]);
    let continuation =
        first_client.call_tool_json("get_text", json!({ "pane": pane }))["continuation"].take();
    let mut second_client = witty.connect_mcp(&[]);
    for _ in 0..1025 {
        second_client.call_tool("get_text", json!({ "pane": pane }));
    }
    assert_contains(
        &first_client.call_tool_text("continue", json!({ "continuation": continuation })),
        "0020",
    );
}

#[test]
fn rejects_mcp_message_with_too_many_values() {
    let witty = Sandbox::new();
    witty.write_config("plugins.mcp.memory-limit-mb = 100");
    let mut mcp = witty.connect_mcp(&[]);
    let values = "0,".repeat(7_000_000);
    mcp.write_line(&format!(
        r#"{{"jsonrpc":"2.0","id":"big","method":"ping","params":{{"a":[{values}0]}}}}"#
    ));
    assert_contains(
        &mcp.wait_for_message(|message| message["id"] == "big").to_string(),
        "at most 200000 JSON values",
    );
    assert_eq!(mcp.call_method("ping", json!({}))["result"], json!({}));
}

/// Starts `count` commands, and writes `input` to each without closing its standard input.
fn start_stalled_inputs(
    witty: &Sandbox,
    arguments: &[&str],
    count: usize,
    input: &[u8],
) -> Vec<ChildGuard> {
    let start_command = |_| {
        let mut child = witty.prepare_command(arguments).stdin(Stdio::piped()).spawn().unwrap();
        // A rejected command exits before it has read all of `input`.
        _ = child.stdin.as_mut().unwrap().write_all(input);
        ChildGuard(child)
    };
    (0..count).map(start_command).collect()
}

#[test]
fn serves_commands_while_large_inputs_stall() {
    let witty = Sandbox::new();
    witty.write_config("plugins.cli.memory-limit-mb = 250");
    let pane = witty.tab("stty raw -echo; echo ready; head -c 400000 | wc -c; cat");
    witty.wait(&pane, "ready");
    let pid = witty.get_server_pid();
    let arguments = ["send-keys", "-p", &pane, "--literal", "-"];
    let _stalled_clients = start_stalled_inputs(&witty, &arguments, 18, &vec![b'x'; 15_000_000]);
    assert_eq!(witty.run_with_input(&arguments, &[b'x'; 400_000]).stderr, "");
    witty.wait(&pane, "400000");
    assert_no_crash(&witty, pid);
}

#[test]
fn serves_mcp_while_large_messages_are_incomplete() {
    let witty = Sandbox::new();
    witty.write_config("plugins.mcp.memory-limit-mb = 120");
    let mut other_client = witty.connect_mcp(&[]);
    let _stalled_clients = start_stalled_inputs(&witty, &["mcp"], 9, &vec![b' '; 15_000_000]);
    assert_eq!(other_client.call_method("ping", json!({}))["result"], json!({}));
}

#[test]
fn rejects_oversized_patterns_before_compiling() {
    let witty = Sandbox::new();
    let pane = witty.tab("cat");
    let mut mcp = witty.connect_mcp(&[]);
    for (parameter, max_bytes) in [("text", 128 << 10), ("regex", 32 << 10)] {
        let result =
            mcp.call_tool("wait", json!({ "pane": pane, parameter: "x".repeat(max_bytes + 1) }));
        assert_contains(&result.to_string(), &format!("expected at most {max_bytes}"));
    }
}

#[test]
fn returns_prefix_of_streamed_output_on_timeout() {
    let witty = Sandbox::new();
    let capture_process =
        witty.spawn(&["--json", "run", "--wait", "--timeout", "2", "seq 100000000"]);
    wait_until("the pane opens", || {
        (witty.run(&["pane", "info", "-p1"]).exit_code == 0).then_some(())
    });
    // The unread result applies backpressure, so `seq` reaches seven digits only after the timeout.
    witty.wait("1", r"^\d{7}$");
    let result: Value = serde_json::from_str(&wait_for_output(capture_process).stdout).unwrap();
    let stdout = result["stdout"].as_str().unwrap();
    let expected = String::from_iter((1..=stdout.lines().count()).map(|line| format!("{line}\n")));
    assert!(
        expected.starts_with(stdout),
        "stdout is not a prefix of the output; its suffix is {:?}",
        &stdout[stdout.len() - 30..]
    );
    assert_eq!(result["timed_out"], true);
}

#[test]
fn returns_complete_json_over_64_mb_per_stream() {
    let witty = create_small_memory_sandbox();
    // JSON encodes each NUL byte in six bytes.
    let length = 11_500_000;
    let script = format!("head -c {length} /dev/zero | tee /dev/stderr");
    let result = witty.run_json(&["run", "--wait", &script]);
    let lengths = ["stdout", "stderr"].map(|field| result[field].as_str().unwrap().len());
    assert_eq!(lengths, [length; 2]);
}

#[test]
fn fails_only_requests_over_memory_limit() {
    let witty = Sandbox::new();
    witty.write_config("plugins.workspace.memory-limit-mb = 16");
    let pane = witty.tab("cat");
    let pid = witty.get_server_pid();
    let mut mcp = witty.connect_mcp(&[]);
    let wait_call =
        json!({ "name": "wait", "arguments": { "pane": pane, "regex": r"\w{20}done" } });
    let ids = [(); 40].map(|()| mcp.send_request("tools/call", wait_call.clone()));
    let error_response = mcp.wait_for_message(|message| message["result"]["isError"] == true);
    assert_contains(&error_response.to_string(), "memory limit");

    let line = format!("{}done", "x".repeat(20));
    assert_eq!(witty.get_screen_text(&pane), "");
    witty.ok(&["send-keys", "-p", &pane, &format!("{line}{{Enter}}")]);
    witty.wait(&pane, "done");
    let response = mcp.wait_for_message(|message| message["id"] == ids[0]);
    assert_eq!(response["result"]["structuredContent"]["line"], line);
    assert_no_crash(&witty, pid);
}

#[test]
fn keeps_long_history_of_closed_pane_unless_captured() {
    let witty = create_small_memory_sandbox();
    let count_rows = |pane: &str| {
        witty.run_json(&["get-text", "-p", pane, "-n", "200000"])["rows"].as_u64().unwrap()
    };
    let uncaptured_pane = witty.ok(&["run", "seq 50000"]);
    witty.ok(&["wait", "-p", &uncaptured_pane, "--exit"]);
    let [kept_pane, closed_pane] = [&["--keep"][..], &[]].map(|options| {
        witty.run_json(&[&["run", "--wait", "seq 50000"], options].concat())["pane"].to_string()
    });
    wait_until("the history is truncated", || (count_rows(&closed_pane) == 1024).then_some(()));
    assert_eq!([count_rows(&uncaptured_pane), count_rows(&kept_pane)], [50_001; 2]);
    let untruncated_pane = witty.run_json(&["run", "--wait", "seq 5000"])["pane"].to_string();
    assert_eq!(count_rows(&untruncated_pane), 5001);
}

#[test]
fn caps_history_only_during_capture() {
    let witty = create_small_memory_sandbox();
    let count_rows =
        || witty.run_json(&["get-text", "-p1", "-n", "200000"])["rows"].as_u64().unwrap();
    let script = "seq 50000; echo first; read _; seq 50000; echo second; cat";
    let caller = ChildGuard(
        witty.prepare_command(&["run", "--wait", script]).stdout(Stdio::null()).spawn().unwrap(),
    );
    wait_until("the pane opens", || {
        (witty.run(&["pane", "info", "-p1"]).exit_code == 0).then_some(())
    });
    witty.wait("1", "first");
    // Rows from the last PTY read are retained beyond the limit until the next read.
    assert!((10_024..15_000).contains(&count_rows()));
    drop(caller);
    witty.send_keys("1", "{Enter}");
    witty.wait("1", "second");
    assert!(count_rows() > 50_000);
}
