//! The terminal, tested through its public interface.

mod cpu_limits;
mod history;
mod input;
mod invariants;
mod job_modes;
mod memory_limits;
mod oracle;
mod prompt;
mod properties;
mod reader;
mod replay;
mod replies_and_events;
mod sequences;
mod width;
mod wrapping;

use std::ops::ControlFlow;

use proptest::test_runner::{Config, RngSeed};
use witty_term::{Line, Settings, Size, Terminal, TextFormat};

fn create_terminal(cols: u16, rows: u16, output: &str) -> Terminal {
    create_terminal_with_settings(Settings::default(), cols, rows, output)
}

fn create_terminal_with_settings(
    settings: Settings,
    cols: u16,
    rows: u16,
    output: &str,
) -> Terminal {
    let mut terminal = Terminal::new(Size { cols, rows }, settings.into());
    terminal.feed(output.as_bytes());
    terminal
}

/// Returns the screen's rows, separated by `|`.
fn get_screen_text(terminal: &Terminal) -> String {
    terminal.get_viewport_rows(None).iter().map(Line::text).collect::<Vec<_>>().join("|")
}

/// Returns the text of history and the screen, with SGR sequences and with wrapped rows joined.
fn get_styled_text(terminal: &Terminal) -> String {
    terminal
        .read_text(
            Some(usize::MAX),
            TextFormat { joins_wrapped_rows: true, keeps_styles: true, hides_dim_text: false },
        )
        .text
}

fn list_lines(terminal: &Terminal, from: u64) -> Vec<(u64, String)> {
    let mut lines = Vec::new();
    terminal.visit_lines::<()>(
        witty_term::Position { line: from, offset: 0 },
        false,
        |start, text| {
            let number = start.line;
            lines.push((number, text.to_owned()));
            ControlFlow::Continue(())
        },
    );
    lines
}

/// Returns a configuration with a fixed seed. `PROPTEST_CASES` sets the number of cases.
fn create_seeded_config() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
