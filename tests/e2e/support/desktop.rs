//! A private display with key injection and a readable framebuffer: Xvfb, or Weston inside it.

use std::ffi::OsStr;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::process::{Command, Stdio};

use witty_testing::{ChildGuard, Sandbox, wait_for_output};

use super::timeout::{read_lines, wait_until};

const WESTON_BACKGROUND: u32 = 0x203040;

pub struct Desktop {
    pub witty: Sandbox,
    /// The X display name. Keys are injected through it, also for Wayland.
    pub display: String,
    /// The file that holds Xvfb's framebuffer.
    framebuffer: File,
    /// The offset of the first pixel in `framebuffer`.
    header_bytes: u64,
    size: [usize; 2],
    compositor: Option<ChildGuard>,
    _server: ChildGuard,
}

pub struct Window<'a> {
    desktop: &'a Desktop,
    /// The window's process, which is killed with SIGKILL on drop.
    _process: ChildGuard,
    pub id: String,
}

impl Desktop {
    pub fn new() -> Self {
        Self::with_size(1280, 800)
    }

    pub fn with_size(width: usize, height: usize) -> Self {
        let witty = Sandbox::new();
        let mut xvfb = witty.prepare_program("Xvfb");
        xvfb.args([
            "-displayfd",
            "1",
            "-screen",
            "0",
            &format!("{width}x{height}x24"),
            "-nolisten",
            "tcp",
            "-noreset",
            "-nocursor",
            "-fbdir",
            ".",
        ]);
        let mut server = ChildGuard(xvfb.stderr(Stdio::null()).spawn().unwrap());
        let display_number = read_lines(server.0.stdout.take().unwrap()).next().unwrap().unwrap();
        let framebuffer = File::open(witty.get_path("Xvfb_screen0")).unwrap();
        let header_bytes = framebuffer.metadata().unwrap().len() - (width * height * 4) as u64;
        Self {
            witty,
            display: format!(":{display_number}"),
            framebuffer,
            header_bytes,
            size: [width, height],
            compositor: None,
            _server: server,
        }
    }

    /// Starts Weston over the whole screen. Programs then get `WAYLAND_DISPLAY` instead of
    /// `DISPLAY`.
    pub fn with_weston(mut self, shell: &str) -> Self {
        // Only clients may change the screen, so the panel, animations and input method are
        // disabled.
        let settings = format!(
            "[shell]\nbackground-color=0xff{WESTON_BACKGROUND:06x}\npanel-position=none\n\
             startup-animation=none\nclose-animation=none\n[input-method]\npath=\n"
        );
        self.witty.write_file(".config/weston.ini", settings);
        let [width, height] = self.size;
        let mut weston = self.create_command("weston");
        weston
            .args(["--backend=x11-backend.so", "--use-pixman", "--socket=wayland", "--idle-time=0"])
            .arg(format!("--shell={shell}-shell.so"))
            .args([format!("--width={width}"), format!("--height={height}")])
            .env("XDG_RUNTIME_DIR", self.witty.get_path(""));
        self.compositor = Some(ChildGuard(weston.stderr(Stdio::null()).spawn().unwrap()));
        self.wait_for_color(WESTON_BACKGROUND);
        self
    }

    /// Returns a command for `program` whose windows open on this desktop.
    pub fn create_command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = self.witty.prepare_program(program);
        match self.compositor {
            Some(_) => command.env("WAYLAND_DISPLAY", self.witty.get_path("wayland")),
            None => command.env("DISPLAY", &self.display),
        };
        command
    }

    pub fn spawn_witty(&self, arguments: &[&str]) -> std::process::Child {
        self.create_command(witty_testing::find_witty()).args(arguments).spawn().unwrap()
    }

    /// Opens a witty window with `arguments`, and focuses it.
    pub fn open_window(&self, arguments: &[&str]) -> Window<'_> {
        let process = ChildGuard(self.spawn_witty(arguments));
        Window { desktop: self, id: self.focus_window(&process, "witty"), _process: process }
    }

    /// Focuses the window of `process`, and returns the id of the X11 window that shows it.
    pub fn focus_window(&self, process: &ChildGuard, class: &str) -> String {
        let search_arguments = ["search", "--sync", "--all", "--onlyvisible"];
        if self.compositor.is_some() {
            // Weston's window is under the pointer, so it gets the keys and forwards them to its
            // newest client. Setting the X11 focus on it can make that client lose the keyboard
            // focus.
            return self.run_xdotool(&[&search_arguments[..], &["--class", "weston"]].concat());
        }
        let pid = process.0.id().to_string();
        let id =
            self.run_xdotool(&[&search_arguments[..], &["--pid", &pid, "--class", class]].concat());
        self.run_xdotool(&["windowfocus", "--sync", &id]);
        id
    }

    #[track_caller]
    pub fn run_xdotool(&self, arguments: &[&str]) -> String {
        self.run_program("xdotool", arguments)
    }

    /// Runs `program` on this display, asserts that it succeeds, and returns its trimmed stdout.
    #[track_caller]
    pub fn run_program(&self, program: &str, arguments: &[&str]) -> String {
        let mut command = self.create_command("timeout");
        let output = wait_for_output(
            command
                .args(["60", program])
                .args(arguments)
                .env("DISPLAY", &self.display)
                .spawn()
                .unwrap(),
        );
        assert_eq!(output.exit_code, 0, "{program} {arguments:?}: {output:#?}");
        output.stdout.trim().to_owned()
    }

    /// Returns the screen's pixels as 0xRRGGBB, in row-major order.
    pub fn read_pixels(&self) -> Vec<u32> {
        self.read_pixel_range(0..self.size.iter().product())
    }

    /// Returns `range` of [`Desktop::read_pixels`], without reading the other pixels.
    pub fn read_pixel_range(&self, range: Range<usize>) -> Vec<u32> {
        let mut bytes = vec![0; range.len() * 4];
        self.framebuffer
            .read_exact_at(&mut bytes, self.header_bytes + range.start as u64 * 4)
            .unwrap();
        bytes.as_chunks().0.iter().map(|&pixel| u32::from_le_bytes(pixel) & 0xff_ffff).collect()
    }

    /// Waits until more than 100 pixels have `color`, and returns all pixels.
    #[track_caller]
    pub fn wait_for_color(&self, color: u32) -> Vec<u32> {
        let has_color =
            |pixels: &Vec<u32>| pixels.iter().filter(|&&pixel| pixel == color).count() > 100;
        wait_until(&format!("the screen shows #{color:06x}"), || {
            Some(self.read_pixels()).filter(has_color)
        })
    }
}

impl Window<'_> {
    pub fn type_line(&self, text: &str) {
        self.desktop.run_xdotool(&["type", "--delay", "1", "--", text]);
        self.press_key("Return");
    }

    pub fn press_key(&self, key: &str) {
        self.desktop.run_xdotool(&["key", key]);
    }

    /// Waits until the window's title is `title`.
    pub fn wait_for_title(&self, title: &str) {
        let poll_title =
            || (self.desktop.run_xdotool(&["getwindowname", &self.id]) == title).then_some(());
        wait_until(&format!("the window title is {title:?}"), poll_title);
    }
}
