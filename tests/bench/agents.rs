//! The latency of an agent's state report, and how transcript reads scale.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::symlink;
use std::time::Duration;

use witty_testing::Sandbox;

use crate::commands::time_interleaved;
use crate::report::{self, Threshold, compute_median, compute_percentile};

const AGENT_COUNT: usize = 50;
const REPORT_COUNT: usize = 500;

/// A script that draws a spinner ten times a second, and prints the data written to its FIFO.
const AGENT_SCRIPT: &str = r#"while :; do printf '\r%s \033]0;%s\a' $RANDOM $RANDOM; read -t 0.1 <>"$0.tick"; done & exec cat "$0""#;

/// Returns the milliseconds from writing each report to an agent until `watch agents` prints it.
fn time_state_reports(witty: &Sandbox) -> Vec<f64> {
    let mut pipes: Vec<_> = (0..AGENT_COUNT)
        .map(|number| {
            let [pipe, _] = ["", ".tick"].map(|suffix| {
                let path = witty.get_path(&format!("pipe{number}{suffix}"));
                rustix::fs::mkfifoat(rustix::fs::CWD, &path, rustix::fs::Mode::RWXU).unwrap();
                path
            });
            witty.ok(&["tab", "create", "--", "bash", "-c", AGENT_SCRIPT, pipe.to_str().unwrap()]);
            File::options().write(true).open(pipe).unwrap()
        })
        .collect();
    let mut watch = witty.spawn_json_stream(&["watch", "agents", "--all"]);
    let time_report = |run_index: usize| {
        let (state, reported_state) =
            [("working", "working"), ("idle", "done")][run_index / AGENT_COUNT % 2];
        std::thread::sleep(Duration::from_millis(7));
        report::time_milliseconds(|| {
            pipes[run_index % AGENT_COUNT]
                .write_all(format!("\x1b]7501;state={reported_state}\x07").as_bytes())
                .unwrap();
            watch.wait_for_value(|record| {
                record["pane_id"] == run_index % AGENT_COUNT + 1 && record["state"] == state
            });
        })
    };
    (0..AGENT_COUNT + REPORT_COUNT).map(time_report).skip(AGENT_COUNT).collect()
}

/// Returns the milliseconds of the first and of a later read of a transcript of `megabytes`.
fn time_transcript_reads(megabytes: usize) -> [f64; 2] {
    let directory = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../tests/recordings/agents/codex/conversation/home/.codex/sessions/2027/01/02"
    );
    let recording = std::fs::read_to_string(
        std::fs::read_dir(directory).unwrap().next().unwrap().unwrap().path(),
    )
    .unwrap();
    let copies = (0..(megabytes << 20) / recording.len())
        .map(|copy_index| recording.replace("\"resp_", &format!("\"{copy_index}")));
    let witty = Sandbox::new();
    witty.write_file(".codex/sessions/rollout-1.jsonl", copies.collect::<String>());
    symlink("/bin/sh", witty.get_path("codex")).unwrap();
    witty.ok(&["plugin", "list"]);
    let mut read_command = witty.prepare_command(&["agent", "read", "-p", "1"]);
    let first_read_time = report::time_milliseconds(|| {
        let script =
            r"exec 9>>.codex/sessions/rollout-1.jsonl; printf '\033]7501;state=idle\a'; read line";
        witty.ok(&["agent", "start", "./codex", "--", "-c", script]);
        assert!(read_command.output().unwrap().status.success());
    });
    [first_read_time, compute_median(&time_interleaved(&mut [&mut read_command], 20)[0])]
}

pub fn run_benchmark() {
    let witty = Sandbox::new();
    witty.ok(&["plugin", "list"]);
    let times = time_state_reports(&witty);
    report::print_heading("With 50 agents, ms", &["median", "p99"]);
    report::print_row(
        "a report reaches `watch agents`",
        &[compute_median(&times), compute_percentile(&times, 0.99)],
    );
    for line in ["list agents --all", "dashboard --once"] {
        let mut command = witty.prepare_command(&line.split(' ').collect::<Vec<_>>());
        let times = &time_interleaved(&mut [&mut command], 100)[0];
        report::print_row(
            &format!("`{line}`"),
            &[compute_median(times), compute_percentile(times, 0.99)],
        );
    }
    report::print_threshold_check(
        "From a report to `watch agents`, ms",
        compute_median(&times),
        Threshold::AtMost(5.0),
    );
    drop(witty);

    report::print_heading("A transcript, ms", &["first read", "`agent read` after that"]);
    let [small_times, large_times] = [20, 200].map(time_transcript_reads);
    report::print_row("20 MB", &small_times);
    report::print_row("200 MB", &large_times);
    report::print_threshold_check(
        "Time per MB, at ten times the size",
        large_times[0] / small_times[0] / 10.0,
        Threshold::AtMost(1.5),
    );
}
