//! The server's memory use for large results, and the delay that they cause another caller.

use std::io::{BufRead, BufReader};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::json;

use crate::report::{self, Threshold, compute_median, compute_percentile};
use crate::target::{BenchTarget, MultiplexerKind};

const CAPTURE_COUNT: usize = 20;
/// The number of lines for which `seq` prints 50 MB.
const CAPTURE_LINE_COUNT: usize = 6_400_000;
/// The number of long, incompressible lines that total 50 MB.
const RANDOM_LINE_COUNT: usize = 262_000;
const HISTORY_LINES: usize = 1_000_000;
const LINE_BYTES: usize = 190;
const PIPELINED_READ_COUNT: usize = 250;
/// The time for the server to compress history and release memory before its size is read.
const SETTLE_DELAY: Duration = Duration::from_secs(5);
const KEY_INTERVAL: Duration = Duration::from_millis(10);

pub fn run_benchmark() {
    measure_parallel_results();
    measure_growth_with_size();
    measure_pipelined_reads();
}

/// Returns a server whose pane 1 discards its input, and whose pane 2 has `line_count` long lines.
fn start_server(line_count: usize) -> BenchTarget {
    let mut witty = BenchTarget::new(MultiplexerKind::Witty, line_count.max(10_000)).unwrap();
    witty.open_panes(&["stty raw -echo; exec cat >/dev/null".into()]);
    witty.open_panes(&[format!("seq -f %0{LINE_BYTES}.0f {line_count}; echo end; exec cat")]);
    witty.run_ok(&["wait", "-p2", "--text", "end", "--timeout", "600"]);
    witty.run_ok(&["plugin", "list"]);
    std::thread::sleep(SETTLE_DELAY);
    witty
}

/// Returns a field of the server's /proc status, such as `VmRSS`, in MB.
fn read_memory(pid: u32, field: &str) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let line = status.lines().find(|line| line.starts_with(field)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() / 1e3
}

/// Resets the peak resident size of process `pid`, and returns its current resident size.
fn reset_peak_memory(pid: u32) -> f64 {
    std::fs::write(format!("/proc/{pid}/clear_refs"), "5").unwrap();
    read_memory(pid, "VmRSS")
}

/// Runs a command that must succeed, and returns how many bytes it printed.
fn count_output_bytes(witty: &BenchTarget, arguments: &[&str]) -> usize {
    let mut child = witty.create_command(arguments).spawn().unwrap();
    let mut output = BufReader::with_capacity(256 << 10, child.stdout.take().unwrap());
    let mut byte_count = 0;
    while let length @ 1.. = output.fill_buf().unwrap().len() {
        output.consume(length);
        byte_count += length;
    }
    let result = witty_testing::wait_for_output(child);
    assert_eq!(result.exit_code, 0, "{arguments:?}: {}", result.stderr);
    byte_count
}

/// Captures the output of `script`, which must take `expected` bytes in JSON.
fn capture_json(witty: &BenchTarget, script: &str, expected: usize) {
    let byte_count = count_output_bytes(witty, &["--json", "run", "--wait", script]);
    assert!((expected..expected + 200).contains(&byte_count), "{byte_count} bytes, not {expected}");
}

fn run_capture(witty: &BenchTarget, line_count: usize) {
    // In JSON, each newline takes two bytes.
    let expected = (1..=line_count).map(|number| number.ilog10() as usize + 3).sum();
    capture_json(witty, &format!("seq {line_count}"), expected);
}

fn read_history(witty: &BenchTarget, line_count: usize) {
    // The last two rows are the `end` line and the cursor row.
    let byte_count =
        count_output_bytes(witty, &["get-text", "-p2", "-n", &(line_count + 2).to_string()]);
    assert_eq!(byte_count, line_count * (LINE_BYTES + 1) + "end\n\n".len());
}

/// Times `send-keys` to pane 1 repeatedly while `workload` runs.
fn time_keys_during(witty: &BenchTarget, workload: impl FnOnce()) -> Vec<f64> {
    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let sampler = scope.spawn(|| {
            let mut times = Vec::new();
            while !is_done.load(Ordering::Relaxed) {
                times.push(report::time_milliseconds(|| {
                    drop(witty.run_ok(&["send-keys", "-p1", "x"]))
                }));
                std::thread::sleep(KEY_INTERVAL);
            }
            times
        });
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(workload));
        is_done.store(true, Ordering::Relaxed);
        outcome.unwrap();
        sampler.join().unwrap()
    })
}

fn measure_parallel_results() {
    let witty = start_server(HISTORY_LINES);
    let mut random = fastrand::Rng::with_seed(1);
    let create_line = |_| String::from_iter((0..LINE_BYTES).map(|_| random.alphanumeric())) + "\n";
    witty.sandbox.write_file("random", String::from_iter((0..RANDOM_LINE_COUNT).map(create_line)));
    let pid = witty.get_server_pid();
    let memory_before = reset_peak_memory(pid);
    let allocated_before = read_memory(pid, "RssAnon");
    let mut elapsed_ms = 0.0;
    let key_times = time_keys_during(&witty, || {
        elapsed_ms = report::time_milliseconds(|| {
            std::thread::scope(|scope| {
                for _ in 0..CAPTURE_COUNT / 2 {
                    scope.spawn(|| run_capture(&witty, CAPTURE_LINE_COUNT));
                    scope.spawn(|| {
                        capture_json(&witty, "cat random", RANDOM_LINE_COUNT * (LINE_BYTES + 2))
                    });
                }
                read_history(&witty, HISTORY_LINES);
            });
        });
    });
    std::thread::sleep(SETTLE_DELAY);
    let peak = read_memory(pid, "VmHWM");
    let memory_after = read_memory(pid, "VmRSS");
    let retained_megabytes = read_memory(pid, "RssAnon") - allocated_before;
    let slowest = compute_percentile(&key_times, 1.0);
    report::print_heading(
        "20 captures of 50 MB, and a read of a million lines",
        &["time, s", "before, MB", "peak, MB", "after, MB", "send-keys median, ms", "slowest, ms"],
    );
    report::print_row(
        "witty",
        &[elapsed_ms / 1e3, memory_before, peak, memory_after, compute_median(&key_times), slowest],
    );
    report::print_threshold_check("growth, MB", peak - memory_before, Threshold::AtMost(300.0));
    report::print_threshold_check(
        "anonymous memory retained, MB",
        retained_megabytes,
        Threshold::AtMost(10.0),
    );
    report::print_threshold_check("slowest send-keys, ms", slowest, Threshold::AtMost(100.0));
}

fn measure_growth_with_size() {
    report::print_heading("One result", &["time, ms", "peak, MB"]);
    let commands = [
        ("run --wait --json", CAPTURE_LINE_COUNT, run_capture as fn(&BenchTarget, usize)),
        ("get-text", HISTORY_LINES, read_history),
    ];
    let mut worst_ratio: f64 = 0.0;
    for (name, max_lines, run_workload) in commands {
        let [small_peak, large_peak] = [max_lines / 10, max_lines].map(|line_count| {
            let witty = start_server(if name == "get-text" { HISTORY_LINES } else { 1 });
            let pid = witty.get_server_pid();
            reset_peak_memory(pid);
            let time = report::time_milliseconds(|| run_workload(&witty, line_count));
            let peak = read_memory(pid, "VmHWM");
            report::print_row(&format!("{name}, {line_count} lines"), &[time, peak]);
            peak
        });
        worst_ratio = worst_ratio.max(large_peak / small_peak);
    }
    report::print_threshold_check(
        "peak at ten times the size",
        worst_ratio,
        Threshold::AtMost(1.5),
    );
}

fn measure_pipelined_reads() {
    let witty = start_server(10_000);
    let mut mcp = witty.sandbox.connect_mcp(&[]);
    let read_call = json!({ "name": "get_text", "arguments": { "pane": 2, "lines": 10_000 } });
    let read_time = compute_median(&[(); 20].map(|()| {
        report::time_milliseconds(|| drop(mcp.call_method("tools/call", read_call.clone())))
    }));
    let key_times = time_keys_during(&witty, || {
        let ids =
            [(); PIPELINED_READ_COUNT].map(|()| mcp.send_request("tools/call", read_call.clone()));
        for id in ids {
            let response = mcp.wait_for_message(|message| message["id"] == id);
            assert_eq!(response["result"]["isError"], false, "{response}");
        }
    });
    let slowest = compute_percentile(&key_times, 1.0);
    report::print_heading(
        "250 pipelined MCP reads of 10,000 rows, ms",
        &["one read alone", "send-keys median", "slowest"],
    );
    report::print_row("witty", &[read_time, compute_median(&key_times), slowest]);
    report::print_threshold_check(
        "slowest send-keys, in reads",
        slowest / read_time,
        Threshold::AtMost(3.0),
    );
}
