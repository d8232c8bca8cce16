//! The latency of a command to an idle pane while other panes are busy.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::commands::time_interleaved;
use crate::report::{self, Threshold, compute_median, compute_percentile};
use crate::streams::{self, generate_stream};
use crate::target::{BenchTarget, MultiplexerKind};
use crate::usage::PopulatedServer;

const RUN_COUNT: usize = 500;

/// Returns the median and the 99th percentile of the milliseconds to read `pane`.
fn time_idle_pane_reads(target: &BenchTarget, pane: &str) -> [f64; 2] {
    let mut command = match target.kind {
        MultiplexerKind::Witty => target.create_command(&["get-text", "-p", pane]),
        _ => target.create_command(&["capture-pane", "-p", "-t", pane]),
    };
    let times = &time_interleaved(&mut [&mut command], RUN_COUNT)[0];
    [compute_median(times), compute_percentile(times, 0.99)]
}

pub fn run_benchmark() {
    report::print_heading("Reading a quiet pane, ms", &["median", "99th percentile"]);
    let mut p99_times = Vec::new();
    for mut target in
        BenchTarget::create_installed(&[MultiplexerKind::Witty, MultiplexerKind::Tmux])
    {
        let file = target
            .sandbox
            .write_file("flood", generate_stream(streams::StreamKind::Color, 16_000_000, 1));
        let idle_pane = target.open_panes(&["seq 100; exec cat".into()]).remove(0);
        target.open_panes(&vec![format!("while cat '{}'; do :; done", file.display()); 4]);
        let times = time_idle_pane_reads(&target, &idle_pane);
        report::print_row(&format!("{}, while 4 others flood", target.kind.name()), &times);
        p99_times.push(times[1]);
    }
    report::print_row(
        "witty, while one with 100,000 lines is resized",
        &time_reads_during_resizes(),
    );
    if let [witty, tmux] = p99_times[..] {
        report::print_threshold_check(
            "witty / tmux, 99th percentile in a flood",
            witty / tmux,
            Threshold::AtMost(0.5),
        );
    }
}

fn time_reads_during_resizes() -> [f64; 2] {
    let mut server = PopulatedServer::new(
        BenchTarget::new(MultiplexerKind::Witty, 100_000).unwrap(),
        1,
        streams::StreamKind::Log,
        100_000,
    );
    let idle_pane = server.target.open_panes(&["seq 100; exec cat".into()]).remove(0);
    let target = &server.target;
    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Ordering::Relaxed) {
                target.run_ok(&[
                    "split",
                    "close",
                    "-p",
                    &target.run_ok(&["split", "v", "-p", "1", "--", "cat"]),
                ]);
            }
        });
        let times = time_idle_pane_reads(target, &idle_pane);
        is_done.store(true, Ordering::Relaxed);
        times
    })
}
