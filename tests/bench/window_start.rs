//! The startup time of a terminal, with warm caches and no server running.

use witty_testing::ChildGuard;

use crate::commands::time_to_exit;
use crate::report::{self, Threshold};
use crate::terminal::{
    self, CONTENT_PIXEL_INDEX, DIRECT_TERMINALS, Terminal, TerminalKind,
    format_background_sequence, print_ratio_check,
};

const RUN_COUNT: usize = 15;
const BACKGROUND_COLOR: u32 = 0x102030;

/// Returns the milliseconds until a window that runs `true` has closed.
fn time_until_exit(terminal: &Terminal) -> f64 {
    time_to_exit(&mut terminal.create_command(&["true"]))
}

/// Returns the milliseconds until a command's output is visible. A window can exit before that.
fn time_until_first_frame(terminal: &Terminal) -> f64 {
    let script = format!(
        r"printf '{}\033[2J'; until rm seen; do sleep 0.1; done 2>&-",
        format_background_sequence(BACKGROUND_COLOR)
    );
    let mut command = terminal.create_command(&["sh", "-c", &script]);
    let mut window = None;
    let elapsed_ms = report::time_milliseconds(|| {
        window = Some(ChildGuard(command.spawn().unwrap()));
        terminal.wait_for_pixel(CONTENT_PIXEL_INDEX, |color| color == BACKGROUND_COLOR);
    });
    terminal.desktop.witty.write_file("seen", "");
    window.unwrap().0.wait().unwrap();
    elapsed_ms
}

pub fn run_benchmark() {
    let mut terminals: Vec<_> =
        terminal::filter_installed(DIRECT_TERMINALS).into_iter().map(Terminal::new).collect();
    let samples = report::sample_round_robin(&mut terminals, 1 + RUN_COUNT, |terminal| {
        [time_until_exit, time_until_first_frame].map(|time| {
            let elapsed_ms = time(terminal);
            terminal.desktop.witty.run(&["server", "stop", "--force"]);
            elapsed_ms
        })
    });
    report::print_heading(
        "Starting a window, ms",
        &["run `true` and exit", "show a command's output"],
    );
    let mut exit_times = Vec::new();
    for (terminal, samples) in terminals.iter().zip(samples) {
        // The first run only warms the caches.
        let medians @ [exit_ms, _] = report::compute_column_medians(&samples[1..]);
        report::print_row(terminal.kind.name(), &medians);
        exit_times.push((terminal.kind, exit_ms));
    }
    print_ratio_check(
        &exit_times,
        TerminalKind::WittyOnWayland,
        TerminalKind::Alacritty,
        Threshold::AtMost(0.5),
    );
}
