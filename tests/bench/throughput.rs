//! The throughput of a pane with no viewer.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::process::Command;

use rustix::termios::{LocalModes, OptionalActions, tcgetattr, tcsetattr};
use witty_testing::Sandbox;

use crate::report::{self, Threshold, compute_geometric_mean, compute_median};
use crate::streams::{STREAM_KINDS, generate_stream};
use crate::target::{BenchTarget, MultiplexerKind, spawn_on_pty};

/// The argument that makes this executable the program in a pane.
pub const DRIVER_MODE: &str = "--drive";

pub const STREAM_BYTES: usize = 16_000_000;
const RUN_COUNT: usize = 7;
const CURSOR_POSITION_QUERY: &[u8] = b"\x1b[6n";

/// Runs `cat` on each file named on `socket`, and reports the milliseconds until the terminal
/// replies to a query sent after it, so that buffered output is included.
pub fn run_driver(socket: &str) {
    let mut modes = tcgetattr(io::stdin()).unwrap();
    modes.local_modes -= LocalModes::ICANON | LocalModes::ECHO;
    tcsetattr(io::stdin(), OptionalActions::Now, &modes).unwrap();
    let benchmark = UnixStream::connect(socket).unwrap();
    for file in BufReader::new(&benchmark).lines().map_while(Result::ok) {
        let elapsed_ms = report::time_milliseconds(|| {
            assert!(Command::new("cat").arg(file).status().unwrap().success());
            io::stdout()
                .write_all(CURSOR_POSITION_QUERY)
                .and_then(|()| io::stdout().flush())
                .unwrap();
            io::stdin().lock().skip_until(b'R').unwrap();
        });
        writeln!(&benchmark, "{elapsed_ms}").unwrap();
    }
}

/// Accepts connections from panes that run [`run_driver`].
pub struct DriverListener {
    listener: UnixListener,
    /// The shell command that starts a driver.
    pub script: String,
    pub sandbox: Sandbox,
}

pub struct Driver(BufReader<UnixStream>);

impl DriverListener {
    pub fn new() -> Self {
        let sandbox = Sandbox::new();
        let socket = sandbox.get_path("drivers");
        let executable = std::env::current_exe().unwrap();
        let script =
            format!("exec '{}' {DRIVER_MODE} '{}'", executable.display(), socket.display());
        Self { listener: UnixListener::bind(socket).unwrap(), script, sandbox }
    }

    /// Opens `count` panes in `target` that each run a driver.
    pub fn open_panes(&self, target: &mut BenchTarget, count: usize) -> Vec<Driver> {
        target.open_panes(&vec![self.script.clone(); count]);
        (0..count).map(|_| self.accept_driver()).collect()
    }

    /// Waits for the next driver to connect.
    pub fn accept_driver(&self) -> Driver {
        Driver(BufReader::new(self.listener.accept().unwrap().0))
    }

    /// Starts a driver on a PTY whose reader only drains it, which measures the upper bound.
    fn open_bare_pty(&self) -> Driver {
        let mut shell = self.sandbox.prepare_program("sh");
        shell.args(["-c", &self.script]);
        let (mut output, mut input) = spawn_on_pty(shell);
        std::thread::spawn(move || {
            let mut buffer = vec![0; 64 << 10];
            // In these streams, a read ends with "6n" only at the cursor position query.
            let mut last_byte = 0;
            while let Ok(length @ 1..) = output.read(&mut buffer) {
                let previous_byte = if length > 1 { buffer[length - 2] } else { last_byte };
                last_byte = buffer[length - 1];
                if [previous_byte, last_byte] == *b"6n" {
                    input.write_all(b"\x1b[1;1R").unwrap();
                }
            }
        });
        self.accept_driver()
    }
}

impl Driver {
    /// Returns the milliseconds that the pane takes to process `file`.
    pub fn time_cat(&mut self, file: &Path) -> f64 {
        writeln!(self.0.get_ref(), "{}", file.display()).unwrap();
        (&mut self.0).lines().next().unwrap().unwrap().parse().unwrap()
    }

    /// Returns the MB/s at which the pane processes `file`.
    pub fn measure_speed(&mut self, file: &Path) -> f64 {
        file.metadata().unwrap().len() as f64 / 1e3 / self.time_cat(file)
    }
}

/// The bare PTY and each multiplexer, each with one driver.
struct ThroughputBench {
    drivers: DriverListener,
    panes: Vec<(&'static str, Driver)>,
    _targets: Vec<BenchTarget>,
}

impl ThroughputBench {
    fn new(kinds: &[MultiplexerKind]) -> Self {
        let drivers = DriverListener::new();
        let mut targets: Vec<_> = BenchTarget::create_installed(kinds).collect();
        let mut panes = vec![("bare PTY", drivers.open_bare_pty())];
        for target in &mut targets {
            panes.push((target.kind.name(), drivers.open_panes(target, 1).remove(0)));
        }
        let plugins = targets[0].sandbox.run_json(&["plugin", "list"]);
        assert!(
            plugins.as_array().unwrap().iter().all(|plugin| plugin["state"] == "running"),
            "{plugins}"
        );
        Self { drivers, panes, _targets: targets }
    }

    fn list_names(&self) -> Vec<&'static str> {
        self.panes.iter().map(|(name, _)| *name).collect()
    }

    /// Returns the median MB/s of each pane on `stream`.
    fn measure_stream(&mut self, stream: &[u8]) -> Vec<f64> {
        let file = self.drivers.sandbox.write_file("stream", stream);
        let speeds = report::sample_round_robin(&mut self.panes, RUN_COUNT, |(_, pane)| {
            pane.measure_speed(&file)
        });
        speeds.iter().map(|speeds| compute_median(speeds)).collect()
    }
}

pub fn run_benchmark() {
    let mut bench = ThroughputBench::new(&[
        MultiplexerKind::Witty,
        MultiplexerKind::Tmux,
        MultiplexerKind::Zellij,
    ]);
    let streams =
        STREAM_KINDS.map(|kind| bench.measure_stream(&generate_stream(kind, STREAM_BYTES, 1)));
    let names = bench.list_names();
    let rows = names
        .iter()
        .enumerate()
        .map(|(index, name)| (*name, streams.iter().map(|speeds| speeds[index]).collect()));
    let means = print_stream_table("Throughput with no viewer, MB/s", rows);
    report::print_threshold_check(
        "witty / bare PTY",
        means[1] / means[0],
        Threshold::AtLeast(0.85),
    );
    if names.get(2) == Some(&"tmux") {
        report::print_threshold_check("witty / tmux", means[1] / means[2], Threshold::AtLeast(2.6));
    }
}

/// Measures worst-case output, which tuning for the five streams would not cover.
pub fn measure_extremes() {
    let list_cells = || {
        (1..=50).flat_map(|row| (1..=200).map(move |col| (row, col, (row * 7 + col * 13) % 256)))
    };
    let styled_cells =
        list_cells().map(|(_, _, color)| format!("\x1b[38;5;{color};48;5;{};1;3;4mX", 255 - color));
    let scattered_cells =
        list_cells().map(|(row, _, color)| format!("\x1b[{row};{}Hx", color % 200 + 1));
    let gradient = list_cells().map(|(row, col, blue)| format!("\x1b[48;2;{row};{col};{blue}m "));
    let units: [(&str, String); _] = [
        ("one-letter lines", "y\n".into()),
        ("one endless line", "0123456789".into()),
        ("a style for each cell", styled_cells.collect()),
        ("a true-colour gradient", gradient.collect()),
        ("a cursor move for each cell", scattered_cells.collect()),
        ("only CJK", "端末は文字を表示します。".repeat(7) + "\n"),
        ("only emoji sequences", "👩\u{200d}💻🇳🇱👍🏽 ".repeat(20) + "\n"),
    ];
    let mut bench = ThroughputBench::new(&[MultiplexerKind::Witty, MultiplexerKind::Tmux]);
    report::print_heading("Extremes with no viewer, MB/s", &bench.list_names());
    for (name, unit) in units {
        report::print_row(
            name,
            &bench
                .measure_stream((unit.repeat(STREAM_BYTES / 8 / unit.len()) + "\x1b[m").as_bytes()),
        );
    }
}

/// Prints a value for each stream and their geometric mean, and returns the means.
pub fn print_stream_table<'a>(
    title: &str,
    rows: impl Iterator<Item = (&'a str, Vec<f64>)>,
) -> Vec<f64> {
    report::print_heading(title, &[&STREAM_KINDS.map(|kind| kind.name())[..], &["mean"]].concat());
    let print_stream_row = |(name, values): (&str, Vec<f64>)| {
        let mean = compute_geometric_mean(&values);
        report::print_row(name, &[values, vec![mean]].concat());
        mean
    };
    rows.map(print_stream_row).collect()
}
