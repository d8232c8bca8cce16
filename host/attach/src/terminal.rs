//! Sets up the outer terminal's modes, and restores them.

use std::io::{self, Write};
use std::panic;
use std::sync::atomic::{AtomicBool, Ordering};

use crossterm::terminal::{disable_raw_mode, enable_raw_mode, window_size};
use witty_term::Size;

/// The set and reset sequence of each mode. A terminal ignores unsupported ones.
const MODES: [(&str, &str); 10] = [
    // Pushes the title onto the terminal's title stack, and pops it on reset.
    ("\x1b[22;0t", "\x1b[23;0t"),
    // Mode 1049 switches to the alternate screen.
    ("\x1b[?1049h", "\x1b[?1049l"),
    // Disables autowrap (mode 7), so that a character wider than expected cannot scroll the screen.
    ("\x1b[?7l", "\x1b[?7h"),
    // Mode 2004 enables bracketed paste.
    ("\x1b[?2004h", "\x1b[?2004l"),
    // Mode 1004 enables focus reports.
    ("\x1b[?1004h", "\x1b[?1004l"),
    // Mouse reports: buttons, drags and all motion, in the SGR encoding.
    (
        "\x1b[?1000h\x1b[?1002h\x1b[?1003h\x1b[?1006h",
        "\x1b[?1006l\x1b[?1003l\x1b[?1002l\x1b[?1000l",
    ),
    // The kitty keyboard protocol: unambiguous keys, with their shifted and base layout
    // characters. The reply to the query shows whether the terminal supports it.
    ("\x1b[>5u\x1b[?u", "\x1b[<u"),
    // Mode 2031 enables colour scheme change reports.
    ("\x1b[?2031h", "\x1b[?2031l"),
    // Hides the cursor. The reset shows it with its default shape.
    ("\x1b[?25l", "\x1b[0 q\x1b[?25h"),
    // Resets the SGR style. The reset also ends any unterminated synchronized update.
    ("\x1b[m", "\x1b[m\x1b[?2026l"),
];

/// True while [`MODES`] are set. Resetting them twice would pop another program's settings.
static IS_ENTERED: AtomicBool = AtomicBool::new(false);

/// Keeps the terminal in raw mode on its alternate screen, until dropped or any thread panics.
pub struct TerminalGuard(());

impl TerminalGuard {
    pub fn enter() -> io::Result<Self> {
        // Restore the terminal before the previous hook runs, or the panic message would be lost
        // with the alternate screen.
        let previous_hook = panic::take_hook();
        panic::set_hook(Box::new(move |panic_info| {
            restore_terminal();
            previous_hook(panic_info);
        }));

        enable_raw_mode()?;
        IS_ENTERED.store(true, Ordering::SeqCst);
        let guard = Self(());
        write_text(&MODES.map(|(set_sequence, _)| set_sequence).concat())?;
        Ok(guard)
    }
}

impl Drop for TerminalGuard {
    fn drop(&mut self) {
        restore_terminal();
    }
}

/// Keeps the terminal in raw mode, with no other change, until dropped.
pub struct RawModeGuard(());

impl RawModeGuard {
    pub fn enable() -> io::Result<Self> {
        enable_raw_mode().map(Self)
    }
}

impl Drop for RawModeGuard {
    fn drop(&mut self) {
        _ = disable_raw_mode();
    }
}

/// Returns queries for the foreground, background, cursor and 16 ANSI colours; the other 240 are
/// standard. DA1 comes last: every terminal answers DA1, so its reply marks the end of the others.
pub fn build_color_queries() -> String {
    let dynamic_color_queries = (10..=12).map(|number| format!("\x1b]{number};?\x1b\\"));
    let indexed_color_queries = (0..16).map(|index| format!("\x1b]4;{index};?\x1b\\"));
    dynamic_color_queries.chain(indexed_color_queries).chain(["\x1b[c".into()]).collect()
}

/// Returns the terminal's size, or the default size if it reports none, as on a serial line.
pub fn get_size() -> Size {
    let reported_size = window_size().ok().filter(|size| size.columns > 0 && size.rows > 0);
    reported_size.map_or_else(Size::default, |size| {
        Size { cols: size.columns, rows: size.rows }.clamp_to_limits()
    })
}

fn restore_terminal() {
    if IS_ENTERED.swap(false, Ordering::SeqCst) {
        // These calls fail after a hangup, when the error cannot be displayed anyway.
        _ = write_text(
            &MODES.iter().rev().map(|&(_, reset_sequence)| reset_sequence).collect::<String>(),
        );
        _ = disable_raw_mode();
    }
}

/// Writes `text` to standard output, and flushes it.
pub fn write_text(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_bytes())?;
    stdout.flush()
}
