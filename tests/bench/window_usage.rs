//! The memory of a terminal with one empty pane.

use crate::report::{self, Threshold};
use crate::terminal::{self, DIRECT_TERMINALS, Terminal, TerminalKind, print_ratio_check};
use crate::usage::{SETTLE_DELAY, read_pss_megabytes};

const RUN_COUNT: usize = 5;

/// Returns the MB of the window and of its server. No other terminal runs concurrently, because
/// shared libraries would lower the PSS.
fn measure_memory(kind: TerminalKind) -> [f64; 2] {
    let terminal = Terminal::start_with_script(kind, "exec cat");
    let (window, server) = terminal.get_pids();
    std::thread::sleep(SETTLE_DELAY);
    [read_pss_megabytes(window), server.map_or(0.0, read_pss_megabytes)]
}

pub fn run_benchmark() {
    let mut kinds = terminal::filter_installed(DIRECT_TERMINALS);
    let samples = report::sample_round_robin(&mut kinds, RUN_COUNT, |kind| measure_memory(*kind));
    report::print_heading("One empty pane, MB", &["window", "server", "both"]);
    let mut totals = Vec::new();
    for (kind, samples) in kinds.into_iter().zip(samples) {
        let [window, server] = report::compute_column_medians(&samples);
        report::print_row(kind.name(), &[window, server, window + server]);
        totals.push((kind, window + server));
    }
    print_ratio_check(
        &totals,
        TerminalKind::WittyOnWayland,
        TerminalKind::Alacritty,
        Threshold::AtMost(0.5),
    );
}
