//! Checks that cost grows at most linearly when the size grows tenfold.

use crate::report::{self, Threshold, compute_median};
use crate::streams::StreamKind::Log;
use crate::target::{BenchTarget, MultiplexerKind};
use crate::usage::PopulatedServer;

/// Returns, per pane, the milliseconds to open, print 1,000 lines and list, and the kilobytes.
fn measure_per_pane(count: usize) -> Vec<f64> {
    let server = PopulatedServer::new(
        BenchTarget::new(MultiplexerKind::Witty, 10_000).unwrap(),
        count,
        Log,
        1000,
    );
    let memory = server.read_memory() * 1e3;
    let [open_time, print_time] = server.times;
    [open_time, print_time, time_command(&server, &["list"]), memory]
        .map(|total| total / count as f64)
        .into()
}

/// Returns, per 1,000 lines, the milliseconds to print, read and resize, and the kilobytes.
fn measure_per_thousand_lines(count: usize) -> Vec<f64> {
    const PANE_COUNT: usize = 10;
    let server = PopulatedServer::new(
        BenchTarget::new(MultiplexerKind::Witty, count).unwrap(),
        PANE_COUNT,
        Log,
        count,
    );
    let memory = server.read_memory() * 1e3 / PANE_COUNT as f64;
    let print_time = server.times[1] / PANE_COUNT as f64;
    let read_time = time_command(&server, &["get-text", "-p", "1", "-n", &count.to_string()]);
    let resize_time = time_command(&server, &["split", "v", "-p", "1", "--", "true"]);
    [print_time, read_time, resize_time, memory].map(|total| total * 1e3 / count as f64).into()
}

fn time_command(server: &PopulatedServer, arguments: &[&str]) -> f64 {
    compute_median(
        &crate::commands::time_interleaved(&mut [&mut server.target.create_command(arguments)], 5)
            [0],
    )
}

fn compare_sizes(unit: &str, columns: &[&str], base_size: usize, measure: fn(usize) -> Vec<f64>) {
    let [small_costs, large_costs] = [base_size, base_size * 10].map(measure);
    report::print_heading(unit, columns);
    report::print_row(&base_size.to_string(), &small_costs);
    report::print_row(&(base_size * 10).to_string(), &large_costs);
    let worst_ratio = large_costs
        .iter()
        .zip(&small_costs)
        .map(|(large_cost, small_cost)| large_cost / small_cost)
        .fold(0.0, f64::max);
    report::print_threshold_check(
        "Ten times the size / the usual, at worst",
        worst_ratio,
        Threshold::AtMost(1.5),
    );
}

pub fn run_benchmark() {
    compare_sizes(
        "Panes; per pane",
        &["open, ms", "print 1,000 lines, ms", "list, ms", "memory, kB"],
        100,
        measure_per_pane,
    );
    compare_sizes(
        "Lines of history; per 1,000",
        &["print, ms", "read, ms", "split beside, ms", "memory, kB"],
        10_000,
        measure_per_thousand_lines,
    );
}
