//! Background churn: viewers, resizes and short-lived panes.

use crate::agents::Agent;
use crate::run::SoakRun;

/// The number of tabs that viewers show. A viewer sets the size of these, so a resize would fail.
const VIEWED_TAB_COUNT: usize = 9;

pub fn generate_size() -> String {
    format!("{}x{}", fastrand::u16(40..140), fastrand::u16(10..50))
}

/// Attaches a viewer, switches tabs and sizes three times, and then detaches or closes it.
pub fn run_viewer(run: &SoakRun) {
    let outer_sandbox = &run.outer_sandbox;
    let home = format!("HOME={}", run.witty.get_path("").display());
    let script = "witty attach; echo returned $?; exec cat";
    let viewer = outer_sandbox.ok(&[
        "run",
        "--size",
        &generate_size(),
        "--env",
        &home,
        "--env",
        "WITTY_SOCKET",
        script,
    ]);
    for _ in 0..3 {
        outer_sandbox.wait(&viewer, r"line \d+");
        outer_sandbox
            .send_keys(&viewer, &format!(r"{{Ctrl-\}}{}", fastrand::usize(1..=VIEWED_TAB_COUNT)));
        outer_sandbox.ok(&["pane", "resize", "-p", &viewer, "--size", &generate_size()]);
        run.sleep_with_jitter(700);
    }
    if fastrand::bool() {
        outer_sandbox.send_keys(&viewer, r"{Ctrl-\}d");
        assert_eq!(outer_sandbox.wait(&viewer, r"^returned \d+"), "returned 0");
    }
    outer_sandbox.ok(&["split", "close", "-p", &viewer]);
    run.add_count("viewers", 1);
}

pub fn resize_random_pane(run: &SoakRun, agents: &[Agent]) {
    let pane = &fastrand::choice(&agents[VIEWED_TAB_COUNT..]).unwrap().pane;
    if run.try_command(&["pane", "resize", "-p", pane, "--size", &generate_size()]).is_some() {
        run.add_count("resizes", 1);
    }
}

/// Opens one pane that exits immediately, and one that is closed by a command.
pub fn open_short_lived_panes(run: &SoakRun) {
    let word = fastrand::u64(..).to_string();
    if let Some(output) = run.try_command(&["run", "--wait", "--", "echo", &word]) {
        assert_eq!(output.trim_end(), word);
        run.add_count("short-lived panes", 1);
    }
    // `sleep` exits eventually, so the pane closes even if a reload interrupts either command.
    if let Some(pane) = run.try_command(&["run", "--", "sleep", "30"]) {
        run.try_command(&["split", "close", "-p", pane.trim_end()]);
        run.add_count("short-lived panes", 1);
    }
}
