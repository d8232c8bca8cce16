//! Scripting operations, compared with tmux's nearest equivalents.

use std::io::{BufRead, BufReader, Write};

use crate::commands::time_interleaved;
use crate::report::{self, Threshold, compute_median};
use crate::streams::StreamKind::Log;
use crate::target::{BenchTarget, MultiplexerKind};
use crate::usage::PopulatedServer;

const RUN_COUNT: usize = 50;

/// Returns the milliseconds to read 50 and 100,000 lines, to open a pane, and to run `true` in a
/// shell.
fn time_operations(target: BenchTarget) -> Vec<f64> {
    let server = PopulatedServer::new(target, 1, Log, 100_000);
    let target = &server.target;
    let lines: [&[&str]; 4] = match target.kind {
        MultiplexerKind::Witty => [
            &["get-text", "-p", "1"],
            &["get-text", "-p", "1", "-n", "100000"],
            &["tab", "create", "--", "cat"],
            &["panel", "shell", "test", "true"],
        ],
        _ => {
            target.run_ok(&["new-window", "-d", "-n", "test", "bash", "--norc"]);
            [
                &["capture-pane", "-p", "-t", "%0"],
                &["capture-pane", "-p", "-t", "%0", "-S", "-100000"],
                &["new-window", "-d", "cat", "-"],
                &[
                    "send-keys",
                    "-t",
                    "test",
                    "true; tmux wait-for -S done",
                    "Enter",
                    ";",
                    "wait-for",
                    "done",
                ],
            ]
        }
    };
    let time_command = |line| {
        let mut command = target.create_command(line);
        // The first run creates the panel.
        command.output().unwrap();
        compute_median(&time_interleaved(&mut [&mut command], RUN_COUNT)[0])
    };
    lines.map(time_command).into()
}

/// Returns the median milliseconds from a pane printing a line until its waiter is reaped.
fn time_wait_latency() -> f64 {
    let mut witty = BenchTarget::new(MultiplexerKind::Witty, 10_000).unwrap();
    let fifo = witty.sandbox.get_path("lines");
    rustix::fs::mkfifoat(rustix::fs::CWD, &fifo, rustix::fs::Mode::RWXU).unwrap();
    witty.open_panes(&["exec cat lines".into()]);
    let mut lines = std::fs::File::options().write(true).open(fifo).unwrap();
    let time_wait = |run_index| {
        let line = format!("line {run_index} is here\n");
        let mut waiter =
            witty.create_command(&["wait", "-p", "1", "--text", line.trim()]).spawn().unwrap();
        std::thread::sleep(std::time::Duration::from_millis(20));
        report::time_milliseconds(|| {
            lines.write_all(line.as_bytes()).unwrap();
            let first_line = BufReader::new(waiter.stdout.take().unwrap()).lines().next();
            assert!(first_line.is_some(), "`witty wait` printed no line");
            assert!(waiter.wait().unwrap().success());
        })
    };
    compute_median(&(0..RUN_COUNT).map(time_wait).collect::<Vec<_>>())
}

pub fn run_benchmark() {
    report::print_heading(
        "Driving, ms",
        &["read 50 lines", "read 100,000", "open a pane", "run `true` in a shell"],
    );
    for target in [MultiplexerKind::Witty, MultiplexerKind::Tmux]
        .into_iter()
        .filter_map(|kind| BenchTarget::new(kind, 100_000))
    {
        report::print_row(target.kind.name(), &time_operations(target));
    }
    report::print_threshold_check(
        "From an event to its waiter returning, ms",
        time_wait_latency(),
        Threshold::AtMost(5.0),
    );
}
