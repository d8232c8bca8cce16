//! Benchmarks of witty, other terminals and a bare PTY. docs/performance.md describes the method.

mod agents;
mod all_commands;
mod commands;
mod fairness;
mod large_results;
mod latency;
mod mcp;
mod parser;
mod repaint;
mod report;
mod scale;
mod scripting;
mod streams;
mod target;
mod terminal;
mod throughput;
mod usage;
mod window_start;
mod window_throughput;
mod window_usage;

#[path = "../e2e/support"]
mod support {
    #[expect(dead_code, reason = "the tests use the rest")]
    mod desktop;
    mod timeout;

    pub use desktop::Desktop;
    pub use timeout::wait_until;
}

use rustix::process::{Resource, Rlimit};

const BENCHMARKS: &[(&str, fn())] = &[
    ("parser", parser::run_benchmark),
    ("throughput", throughput::run_benchmark),
    ("extremes", throughput::measure_extremes),
    ("commands", commands::run_benchmark),
    ("driving", scripting::run_benchmark),
    ("agents", agents::run_benchmark),
    ("mcp", mcp::run_benchmark),
    ("tmux", commands::measure_tmux),
    ("start", commands::measure_start),
    ("usage", usage::run_benchmark),
    ("fairness", fairness::run_benchmark),
    ("large-results", large_results::run_benchmark),
    ("scale", scale::run_benchmark),
    ("wide", all_commands::run_benchmark),
    ("window-throughput", window_throughput::run_benchmark),
    ("window-memory", window_usage::run_benchmark),
    ("window-start", window_start::run_benchmark),
    ("latency", latency::run_benchmark),
    ("repaint", repaint::run_benchmark),
];

fn main() {
    let arguments: Vec<_> =
        std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    if let [mode, socket] = &arguments[..]
        && mode == throughput::DRIVER_MODE
    {
        return throughput::run_driver(socket);
    }
    if let Some(unknown_name) =
        arguments.iter().find(|argument| !BENCHMARKS.iter().any(|(name, _)| name == argument))
    {
        let names: Vec<_> = BENCHMARKS.iter().map(|(name, _)| *name).collect();
        eprintln!(
            "error: unknown benchmark {unknown_name:?}: expected one of {}",
            names.join(", ")
        );
        std::process::exit(1);
    }
    // A thousand panes each hold a connection to this process.
    let fd_limit = rustix::process::getrlimit(Resource::Nofile);
    rustix::process::setrlimit(Resource::Nofile, Rlimit { current: fd_limit.maximum, ..fd_limit })
        .unwrap();
    target::print_versions();
    terminal::print_versions();
    for (name, run_benchmark) in BENCHMARKS {
        if arguments.is_empty() || arguments.iter().any(|argument| argument == name) {
            run_benchmark();
        }
    }
}
