//! A server's memory use with full histories, and its CPU use when idle.

use std::fs;
use std::time::Duration;

use crate::report::{self, Threshold};
use crate::streams::{self, generate_stream};
use crate::target::{BenchTarget, MultiplexerKind};
use crate::throughput::{Driver, DriverListener};

const ALL_MULTIPLEXERS: &[MultiplexerKind] =
    &[MultiplexerKind::Witty, MultiplexerKind::Tmux, MultiplexerKind::Zellij];
/// The time for a server to finish the background work that follows output.
pub const SETTLE_DELAY: Duration = Duration::from_secs(3);
/// The time for a server to also save its history and stop its idle threads.
const IDLE_START_DELAY: Duration = Duration::from_secs(25);
const IDLE_SAMPLE_INTERVAL: Duration = Duration::from_secs(10);

/// A server whose panes have each printed some lines, and are still open.
pub struct PopulatedServer {
    pub target: BenchTarget,
    /// The milliseconds spent opening the panes, and printing to them.
    pub times: [f64; 2],
    _panes: Vec<Driver>,
}

impl PopulatedServer {
    pub fn new(
        mut target: BenchTarget,
        pane_count: usize,
        kind: streams::StreamKind,
        line_count: usize,
    ) -> Self {
        let drivers = DriverListener::new();
        let mut pane_drivers = Vec::new();
        let stream = generate_stream(kind, line_count * 1000, 1);
        let length =
            stream.split_inclusive(|&byte| byte == b'\n').take(line_count).map(<[u8]>::len).sum();
        let file = drivers.sandbox.write_file("lines", &stream[..length]);
        let open_time = report::time_milliseconds(|| {
            pane_drivers = drivers.open_panes(&mut target, pane_count)
        });
        let print_time = pane_drivers.iter_mut().map(|pane| pane.time_cat(&file)).sum();
        std::thread::sleep(SETTLE_DELAY);
        Self { target, times: [open_time, print_time], _panes: pane_drivers }
    }

    /// Returns the server's proportional set size, in MB.
    pub fn read_memory(&self) -> f64 {
        read_pss_megabytes(self.target.get_server_pid())
    }

    /// Returns the server's CPU use as a percentage of one core, and its wake-ups per second.
    fn measure_idle_usage(&self) -> [f64; 2] {
        let task_directory = format!("/proc/{}/task", self.target.get_server_pid());
        let sample_threads = || -> Vec<(_, [f64; 2])> {
            let threads =
                fs::read_dir(&task_directory).unwrap().map(|thread| thread.unwrap().path());
            let read_schedstat = |thread: std::path::PathBuf| {
                let statistics = fs::read_to_string(thread.join("schedstat")).ok()?;
                let numbers: Vec<f64> =
                    statistics.split_whitespace().flat_map(str::parse).collect();
                Some((thread, [numbers[0] / 1e7, numbers[2]]))
            };
            threads.filter_map(read_schedstat).collect()
        };
        std::thread::sleep(IDLE_START_DELAY);
        let samples_before: std::collections::HashMap<_, _> =
            sample_threads().into_iter().collect();
        std::thread::sleep(IDLE_SAMPLE_INTERVAL);
        let samples_after = sample_threads();
        [0, 1].map(|field| {
            let thread_usage = samples_after.iter().map(|(thread, current_sample)| {
                current_sample[field]
                    - samples_before.get(thread).map_or(0.0, |old_sample| old_sample[field])
            });
            thread_usage.sum::<f64>() / IDLE_SAMPLE_INTERVAL.as_secs_f64()
        })
    }
}

/// Returns the proportional set size of process `pid`, in MB.
pub fn read_pss_megabytes(pid: u32) -> f64 {
    let rollup = fs::read_to_string(format!("/proc/{pid}/smaps_rollup")).unwrap();
    let kilobytes = rollup.lines().find_map(|line| line.strip_circumfix("Pss:", "kB")).unwrap();
    kilobytes.trim().parse::<f64>().unwrap() / 1e3
}

pub fn run_benchmark() {
    let columns = [
        "100 panes of log lines, MB",
        "20 of coloured lines, MB",
        "100 idle, % of a core",
        "wake-ups per second",
    ];
    report::print_heading("Server, with 10,000 lines in each pane", &columns);
    let mut rows = Vec::new();
    for (plain_target, color_target) in BenchTarget::create_installed(ALL_MULTIPLEXERS)
        .zip(BenchTarget::create_installed(ALL_MULTIPLEXERS))
    {
        let name = plain_target.kind.name();
        let color_memory =
            PopulatedServer::new(color_target, 20, streams::StreamKind::Color, 10_000)
                .read_memory();
        let plain_server =
            PopulatedServer::new(plain_target, 100, streams::StreamKind::Log, 10_000);
        let memory = plain_server.read_memory();
        let [cpu_percent, wake_ups] = plain_server.measure_idle_usage();
        report::print_row(name, &[memory, color_memory, cpu_percent, wake_ups]);
        rows.push((name, [memory, color_memory, cpu_percent]));
    }
    if let [(_, witty), ("tmux", tmux), ..] = rows[..] {
        report::print_threshold_check(
            "witty / tmux, log lines",
            witty[0] / tmux[0],
            Threshold::AtMost(0.2),
        );
        report::print_threshold_check(
            "witty / tmux, coloured lines",
            witty[1] / tmux[1],
            Threshold::AtMost(0.25),
        );
        report::print_threshold_check(
            "witty's share of a core when idle, less tmux's",
            witty[2] - tmux[2],
            Threshold::AtMost(0.0),
        );
    }
}
