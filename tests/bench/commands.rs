//! The latency of one command, from spawning its process to reaping it.

use std::process::{Command, Stdio};

use witty_testing::Sandbox;

use crate::report::{self, Threshold, compute_geometric_mean, compute_median};
use crate::target::{BenchTarget, MultiplexerKind};

const RUN_COUNT: usize = 1000;

pub fn run_benchmark() {
    let mut targets: Vec<_> =
        BenchTarget::create_installed(&[MultiplexerKind::Witty, MultiplexerKind::Tmux]).collect();
    let mut rows =
        vec![("/bin/true", [(); 3].map(|()| targets[0].sandbox.prepare_program("/bin/true")))];
    for target in &mut targets {
        let pane = &target.open_panes(&["seq 100; stty raw -echo; exec cat >/dev/null".into()])[0];
        let lines: [&[&str]; 3] = match target.kind {
            MultiplexerKind::Witty => {
                [&["list"], &["send-keys", "-p", pane, "x"], &["get-text", "-p", pane]]
            }
            _ => [
                &["list-panes", "-a"],
                &["send-keys", "-t", pane, "x"],
                &["capture-pane", "-p", "-t", pane],
            ],
        };
        rows.push((target.kind.name(), lines.map(|line| target.create_command(line))));
    }

    let mut commands: Vec<_> = rows.iter_mut().flat_map(|(_, commands)| commands).collect();
    let medians: Vec<_> = time_interleaved(&mut commands, RUN_COUNT)
        .iter()
        .map(|times| compute_median(times))
        .collect();
    report::print_heading("One command, ms", &["list", "send keys", "read the screen"]);
    let medians: Vec<_> = medians.chunks(3).collect();
    for ((name, _), medians) in rows.iter().zip(&medians) {
        report::print_row(name, medians);
    }
    if let [_, witty, tmux] = medians[..] {
        report::print_threshold_check(
            "witty / tmux",
            compute_geometric_mean(witty) / compute_geometric_mean(tmux),
            Threshold::AtMost(0.75),
        );
    }
}

/// Runs `commands` round-robin, `run_count` times, and returns the milliseconds of each run.
pub fn time_interleaved(commands: &mut [&mut Command], run_count: usize) -> Vec<Vec<f64>> {
    report::sample_round_robin(commands, run_count, |command| time_to_exit(command))
}

/// Returns the milliseconds from spawning `command`, which must succeed, to reaping it.
pub fn time_to_exit(command: &mut Command) -> f64 {
    command.stdout(Stdio::null()).stderr(Stdio::null());
    report::time_milliseconds(|| assert!(command.status().unwrap().success(), "{command:?}"))
}

/// Measures the first command, which has to start the server.
pub fn measure_start() {
    let time_first_command = |is_cached: bool| {
        let sandbox = Sandbox::new();
        let cache = sandbox.get_path("cache");
        let sandbox = sandbox.with_env("XDG_CACHE_HOME", cache);
        if is_cached {
            sandbox.ok(&["plugin", "list"]);
            sandbox.ok(&["server", "stop"]);
        }
        report::time_milliseconds(|| drop(sandbox.ok(&["list"])))
    };
    let [cold_ms, warm_ms] = [false, true]
        .map(|is_cached| compute_median(&[(); 7].map(|()| time_first_command(is_cached))));
    report::print_heading("First command, ms", &["empty cache", "warm cache"]);
    report::print_row("witty", &[cold_ms, warm_ms]);
    report::print_threshold_check(
        "With an empty cache, seconds",
        cold_ms / 1e3,
        Threshold::AtMost(1.0),
    );
}

/// Measures tmux commands through `witty tmux` and through tmux, with 1 and with 100 windows.
pub fn measure_tmux() {
    let lines: [&[&str]; 3] = [
        &["list-panes", "-a"],
        &["send-keys", "-t", "s:0", "x"],
        &["capture-pane", "-p", "-t", "s:0"],
    ];
    report::print_heading("A tmux command, ms", &["list", "send keys", "read the screen"]);
    for window_count in [1, 100] {
        let targets: Vec<_> =
            BenchTarget::create_installed(&[MultiplexerKind::Witty, MultiplexerKind::Tmux])
                .collect();
        let mut commands = Vec::new();
        for target in &targets {
            let prefix: &[&str] =
                if target.kind == MultiplexerKind::Witty { &["tmux"] } else { &[] };
            let create_command = |line: &[&str]| target.create_command(&[prefix, line].concat());
            for window in 0..window_count {
                let create_arguments =
                    if window == 0 { ["new-session", "-dss"] } else { ["new-window", "-dts:"] };
                let script = "seq 100; stty raw -echo; exec cat >/dev/null";
                assert!(create_command(&create_arguments).arg(script).status().unwrap().success());
            }
            commands.extend(lines.map(create_command));
        }
        let times = time_interleaved(&mut Vec::from_iter(&mut commands), RUN_COUNT / 4);
        for (target, times) in targets.iter().zip(times.chunks(lines.len())) {
            let medians: Vec<_> = times.iter().map(|times| compute_median(times)).collect();
            report::print_row(&format!("{}, {window_count} open", target.kind.name()), &medians);
        }
    }
}
