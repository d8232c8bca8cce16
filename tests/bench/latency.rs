//! The latency from a key press to a changed pixel.

use std::time::Duration;

use x11rb::connection::Connection;
use x11rb::protocol::xproto::{KEY_PRESS_EVENT, KEY_RELEASE_EVENT};
use x11rb::protocol::xtest::ConnectionExt;
use x11rb::rust_connection::RustConnection;
use x11rb::{CURRENT_TIME, NONE};

use crate::report::{self, Threshold, compute_median, compute_percentile};
use crate::support::wait_until;
use crate::terminal::{
    self, DIRECT_TERMINALS, Terminal, TerminalKind, format_background_sequence, print_ratio_check,
};

const PRESS_COUNT: usize = 200;
/// Return's key code in Xvfb's keymap.
const RETURN_KEYCODE: u8 = 36;
const COLORS: [u32; 2] = [0x102030, 0x302010];

/// A terminal in which each Return toggles one cell between the two [`COLORS`].
struct KeyInjector {
    keyboard: RustConnection,
    terminal: Terminal,
    /// The index of a pixel in that cell.
    pixel_index: usize,
}

impl KeyInjector {
    fn new(kind: TerminalKind) -> Self {
        let [first_color, second_color] = COLORS.map(|color| {
            format!(r"read line && printf '\r{} \033[m'", format_background_sequence(color))
        });
        let script = format!("stty -echo; while {first_color} && {second_color}; do :; done");
        let terminal = Terminal::start_with_script(kind, &script);
        let (keyboard, _) = x11rb::connect(Some(&terminal.desktop.display)).unwrap();
        // A window that has only just opened may miss a key.
        let pixel_index = wait_until(&format!("{} responds to a key press", kind.name()), || {
            send_return_key(&keyboard);
            std::thread::sleep(Duration::from_millis(500));
            terminal.desktop.read_pixels().iter().position(|pixel| COLORS.contains(pixel))
        });
        Self { keyboard, terminal, pixel_index }
    }

    /// Returns the milliseconds from a key press until the pixel changes.
    fn time_key_press(&self) -> f64 {
        let pixel_before = self.terminal.read_pixel(self.pixel_index);
        report::time_milliseconds(|| {
            send_return_key(&self.keyboard);
            self.terminal.wait_for_pixel(self.pixel_index, |color| color != pixel_before);
        })
    }
}

/// Presses Return, and releases it before it can repeat.
fn send_return_key(keyboard: &RustConnection) {
    for event in [KEY_PRESS_EVENT, KEY_RELEASE_EVENT] {
        keyboard.xtest_fake_input(event, RETURN_KEYCODE, CURRENT_TIME, NONE, 0, 0, 0).unwrap();
    }
    keyboard.flush().unwrap();
}

pub fn run_benchmark() {
    let mut injectors: Vec<_> =
        terminal::filter_installed(DIRECT_TERMINALS).into_iter().map(KeyInjector::new).collect();
    let mut rng = fastrand::Rng::with_seed(1);
    let times = report::sample_round_robin(&mut injectors, PRESS_COUNT, |injector| {
        // A random delay keeps the presses from synchronizing with a terminal's frame rate.
        std::thread::sleep(Duration::from_micros(rng.u64(20_000..40_000)));
        injector.time_key_press()
    });
    report::print_heading("Key press to changed pixel, ms", &["median", "p99"]);
    let mut medians = Vec::new();
    for (KeyInjector { terminal, .. }, times) in injectors.iter().zip(times) {
        report::print_row(
            terminal.kind.name(),
            &[compute_median(&times), compute_percentile(&times, 0.99)],
        );
        medians.push((terminal.kind, compute_median(&times)));
    }
    print_ratio_check(
        &medians,
        TerminalKind::WittyOnX11,
        TerminalKind::Xterm,
        Threshold::AtMost(1.0),
    );
    print_ratio_check(
        &medians,
        TerminalKind::WittyOnWayland,
        TerminalKind::Alacritty,
        Threshold::AtMost(0.5),
    );
}
