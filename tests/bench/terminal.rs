//! The terminals, each on its own screen, with one font, 200x50 cells and 10,000 lines of history.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use witty_testing::{ChildGuard, find_program, find_witty};

use crate::report::{self, Threshold};
use crate::support::{Desktop, wait_until};
use crate::target::{self, BenchTarget, print_version};

/// The font that is built into witty.
const FONT: &str = "DejaVu Sans Mono";
pub const FONT_POINTS: f32 = 11.0;
const SCROLLBACK_LINES: usize = 10_000;

pub const SCREEN_WIDTH: usize = 1920;
const SCREEN_HEIGHT: usize = 1080;
/// The index of a pixel inside the cell grid of any window, since windows nearly fill the screen.
pub const CONTENT_PIXEL_INDEX: usize = SCREEN_HEIGHT / 2 * SCREEN_WIDTH + SCREEN_WIDTH / 3;

#[derive(Clone, Copy, PartialEq)]
pub enum TerminalKind {
    WittyOnWayland,
    Foot,
    Alacritty,
    TmuxInFoot,
    WittyOnX11,
    Xterm,
}

use TerminalKind::*;

/// The terminals that run the program without an intermediate multiplexer.
pub const DIRECT_TERMINALS: &[TerminalKind] = &[WittyOnWayland, Foot, Alacritty, WittyOnX11, Xterm];

impl TerminalKind {
    pub fn name(self) -> &'static str {
        match self {
            WittyOnWayland => "witty, Wayland",
            Foot => "foot",
            Alacritty => "Alacritty",
            TmuxInFoot => "tmux in foot",
            WittyOnX11 => "witty, X11",
            Xterm => "xterm",
        }
    }

    /// Returns the executable's name, which is also the window class.
    fn get_program_name(self) -> &'static str {
        match self {
            WittyOnWayland | WittyOnX11 => "witty",
            Foot | TmuxInFoot => "foot",
            Alacritty => "alacritty",
            Xterm => "xterm",
        }
    }

    fn is_witty(self) -> bool {
        matches!(self, WittyOnWayland | WittyOnX11)
    }

    fn is_on_wayland(self) -> bool {
        !matches!(self, WittyOnX11 | Xterm)
    }

    fn find_executable(self) -> Option<PathBuf> {
        if self.is_witty() { Some(find_witty()) } else { find_program(self.get_program_name()) }
    }

    fn is_installed(self) -> bool {
        let has_program = |program| find_program(program).is_some();
        self.find_executable().is_some()
            && has_program("Xvfb")
            && has_program("xdotool")
            && (has_program("weston") || !self.is_on_wayland())
            && (has_program("tmux") || self != TmuxInFoot)
    }

    /// Returns the options that precede `-e`.
    fn list_options(self) -> Vec<String> {
        match self {
            WittyOnWayland | WittyOnX11 => {
                vec!["--size=200x50".into(), format!("--scrollback-lines={SCROLLBACK_LINES}")]
            }
            Foot | TmuxInFoot => vec![
                "--window-size-chars=200x50".into(),
                format!("--font={FONT}:size={FONT_POINTS}"),
                format!("--override=scrollback.lines={SCROLLBACK_LINES}"),
                "--override=dpi-aware=no".into(),
                // A tmux from another distribution may have no terminfo entry for foot.
                "--term=xterm-256color".into(),
            ],
            Alacritty => vec![
                "--option=window.dimensions={columns=200,lines=50}".into(),
                format!("--option=font={{normal.family='{FONT}',size={FONT_POINTS}}}"),
                format!("--option=scrolling.history={SCROLLBACK_LINES}"),
            ],
            Xterm => {
                let font = format!("{FONT}:size={FONT_POINTS}:dpi=96");
                let scrollback_lines = SCROLLBACK_LINES.to_string();
                ["-geometry", "200x50", "-fa", &font, "-sl", &scrollback_lines]
                    .map(Into::into)
                    .into()
            }
        }
    }
}

pub fn print_versions() {
    let flags =
        [("foot", "-v"), ("alacritty", "-V"), ("xterm", "-version"), ("weston", "--version")];
    for (name, flag) in flags {
        print_version(name, find_program(name), flag);
    }
    for name in ["Xvfb", "xdotool"].into_iter().filter(|name| find_program(name).is_none()) {
        println!("{name} is not installed, so no window is measured");
    }
}

/// Returns the elements of `kinds` whose programs are installed.
pub fn filter_installed(kinds: &[TerminalKind]) -> Vec<TerminalKind> {
    kinds.iter().copied().filter(|kind| kind.is_installed()).collect()
}

/// Prints the ratio of two terminals' `measurements` against `threshold`, if both were measured.
pub fn print_ratio_check(
    measurements: &[(TerminalKind, f64)],
    numerator_kind: TerminalKind,
    denominator_kind: TerminalKind,
    threshold: Threshold,
) {
    let find_value = |requested_kind| {
        measurements.iter().find_map(|&(kind, value)| (kind == requested_kind).then_some(value))
    };
    if let (Some(dividend), Some(divisor)) =
        (find_value(numerator_kind), find_value(denominator_kind))
    {
        report::print_threshold_check(
            &format!("{} / {}", numerator_kind.name(), denominator_kind.name()),
            dividend / divisor,
            threshold,
        );
    }
}

pub struct Terminal {
    pub kind: TerminalKind,
    window: Option<ChildGuard>,
    tmux: Option<BenchTarget>,
    pub desktop: Desktop,
}

impl Terminal {
    /// Starts an empty display for a terminal of `kind`.
    pub fn new(kind: TerminalKind) -> Self {
        let desktop = Desktop::with_size(SCREEN_WIDTH, SCREEN_HEIGHT);
        let desktop = if kind.is_on_wayland() { desktop.with_weston("desktop") } else { desktop };
        desktop.witty.write_config(&format!("[font]\nsize = {FONT_POINTS}"));
        let tmux = (kind == TmuxInFoot)
            .then(|| BenchTarget::new(target::MultiplexerKind::Tmux, SCROLLBACK_LINES));
        Self { kind, window: None, tmux: tmux.flatten(), desktop }
    }

    /// Starts a display with a focused window that runs `script`.
    pub fn start_with_script(kind: TerminalKind, script: &str) -> Self {
        let mut terminal = Self::new(kind);
        let marker_file = terminal.desktop.witty.get_path("sized");
        let script = format!(
            "until [ \"$(stty size)\" = '50 200' ]; do sleep 0.1; done; touch '{}'; {script}",
            marker_file.display()
        );
        let window = ChildGuard(terminal.create_command(&["sh", "-c", &script]).spawn().unwrap());
        wait_until(&format!("{} has 200x50 cells", kind.name()), || {
            marker_file.exists().then_some(())
        });
        terminal.desktop.focus_window(&window, kind.get_program_name());
        terminal.window = Some(window);
        terminal
    }

    /// Returns a command that opens a window running `program`.
    pub fn create_command(&self, program: &[&str]) -> Command {
        let mut command = self.desktop.create_command(self.kind.find_executable().unwrap());
        command
            .args(self.kind.list_options())
            .arg("-e")
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        if let Some(tmux) = &self.tmux {
            // Copy the target's environment, so that dropping the target stops this tmux server.
            let tmux = tmux.create_command(&["new-session"]);
            command.envs(tmux.get_envs().filter_map(|(name, value)| Some((name, value?))));
            command.arg(tmux.get_program()).args(tmux.get_args());
        }
        command.args(program);
        command
    }

    /// Returns the pid of the window, and for witty that of the server.
    pub fn get_pids(&self) -> (u32, Option<u32>) {
        let server = self.kind.is_witty().then(|| self.desktop.witty.get_server_pid());
        (self.window.as_ref().unwrap().0.id(), server)
    }

    pub fn read_pixel(&self, index: usize) -> u32 {
        self.desktop.read_pixel_range(index..index + 1)[0]
    }

    /// Waits until the color of the pixel at `index` satisfies `is_expected`.
    pub fn wait_for_pixel(&self, index: usize, is_expected: impl Fn(u32) -> bool) {
        let deadline = Instant::now() + Duration::from_secs(60);
        while !is_expected(self.read_pixel(index)) {
            assert!(
                Instant::now() < deadline,
                "{} did not draw the expected pixel within 60 s",
                self.kind.name()
            );
            // Busy-waiting would compete with the terminal for a CPU core.
            std::thread::sleep(Duration::from_micros(50));
        }
    }
}

/// Returns a `printf` escape sequence that sets the background to `color`.
pub fn format_background_sequence(color: u32) -> String {
    let [_, red, green, blue] = color.to_be_bytes();
    format!(r"\033[48;2;{red};{green};{blue}m")
}
