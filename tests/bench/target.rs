//! The multiplexers, each in a scratch home, with panes of 200x50 and 10,000 lines of history.

use std::io::{Read, Write};
use std::process::{Command, Stdio};

use portable_pty::{CommandBuilder, PtySize, native_pty_system};
use witty_testing::{Sandbox, find_program, find_witty, wait_for_output};

#[derive(Clone, Copy, PartialEq)]
pub enum MultiplexerKind {
    Witty,
    Tmux,
    Zellij,
}

impl MultiplexerKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Witty => "witty",
            Self::Tmux => "tmux",
            Self::Zellij => "zellij",
        }
    }

    /// Returns an absolute path, so that no measurement includes a `PATH` search.
    fn find_executable(self) -> Option<std::path::PathBuf> {
        if self == Self::Witty { Some(find_witty()) } else { find_program(self.name()) }
    }
}

pub fn print_versions() {
    for kind in [MultiplexerKind::Witty, MultiplexerKind::Tmux, MultiplexerKind::Zellij] {
        print_version(kind.name(), kind.find_executable(), "-V");
    }
}

/// Prints the output of `executable` for `flag`, or that `name` is not installed.
pub fn print_version(name: &str, executable: Option<std::path::PathBuf>, flag: &str) {
    match executable {
        Some(program) => {
            print!(
                "{}",
                wait_for_output(Sandbox::new().prepare_program(program).arg(flag).spawn().unwrap())
                    .stdout
            )
        }
        None => println!("{name} is not installed, so its rows are omitted"),
    }
}

pub struct BenchTarget {
    pub kind: MultiplexerKind,
    pub sandbox: Sandbox,
    executable: std::path::PathBuf,
    pane_count: usize,
}

impl BenchTarget {
    /// Returns a target with no panes for each of `kinds` that is installed.
    pub fn create_installed(kinds: &[MultiplexerKind]) -> impl Iterator<Item = Self> {
        kinds.iter().filter_map(|&kind| Self::new(kind, 10_000))
    }

    pub fn new(kind: MultiplexerKind, scrollback_lines: usize) -> Option<Self> {
        let sandbox = Sandbox::new();
        let home = sandbox.get_path("");
        let sandbox = sandbox
            .with_env("TMUX_TMPDIR", &home)
            .with_env("TMPDIR", &home)
            .with_env("TERM", "xterm-256color");
        sandbox.write_config(&format!("[scrollback]\nlines = {scrollback_lines}"));
        sandbox.write_file(
            ".tmux.conf",
            format!(
                "set -g history-limit {scrollback_lines}\nset -g status off\nset -g default-size 200x50"
            ),
        );
        sandbox.write_file(
            ".config/zellij/config.kdl",
            format!(
                "scroll_buffer_size {scrollback_lines}\npane_frames false\nshow_startup_tips false\n\
                 show_release_notes false\nsession_serialization false"
            ),
        );
        Some(Self { kind, sandbox, executable: kind.find_executable()?, pane_count: 0 })
    }

    pub fn create_command(&self, arguments: &[&str]) -> Command {
        let mut command = self.sandbox.prepare_program(&self.executable);
        command.args(arguments);
        command
    }

    pub fn run_ok(&self, arguments: &[&str]) -> String {
        let result = wait_for_output(self.create_command(arguments).spawn().unwrap());
        assert_eq!(result.exit_code, 0, "{} {arguments:?}: {result:#?}", self.kind.name());
        result.stdout.trim_end().to_owned()
    }

    pub fn get_server_pid(&self) -> u32 {
        match self.kind {
            MultiplexerKind::Witty => self.sandbox.get_server_pid(),
            MultiplexerKind::Tmux => {
                self.run_ok(&["display-message", "-p", "#{pid}"]).parse().unwrap()
            }
            // Zellij's server runs as `zellij --server SOCKET`, and the socket is in the scratch
            // home.
            MultiplexerKind::Zellij => {
                let server_argument = format!("--server\0{}/", self.sandbox.get_path("").display());
                let mut pids = std::fs::read_dir("/proc")
                    .unwrap()
                    .flatten()
                    .flat_map(|entry| entry.file_name().to_string_lossy().parse());
                pids.find(|pid| {
                    std::fs::read_to_string(format!("/proc/{pid}/cmdline"))
                        .is_ok_and(|line| line.contains(&server_argument))
                })
                .unwrap()
            }
        }
    }

    /// Opens a tab for each of `scripts`, and returns the pane ids.
    pub fn open_panes(&mut self, scripts: &[String]) -> Vec<String> {
        if self.kind == MultiplexerKind::Zellij {
            self.start_zellij(scripts);
            return Vec::new();
        }
        let mut open_pane = |script: &String| {
            self.pane_count += 1;
            match self.kind {
                MultiplexerKind::Witty => {
                    self.run_ok(&["tab", "create", "--size", "200x50", "--", "sh", "-c", script])
                }
                _ => {
                    let subcommand =
                        if self.pane_count == 1 { "new-session" } else { "new-window" };
                    self.run_ok(&[subcommand, "-d", "-P", "-F", "#{pane_id}", "sh", "-c", script])
                }
            }
        };
        scripts.iter().map(&mut open_pane).collect()
    }

    /// Starts Zellij with a client whose output is discarded, since it sizes panes only for a
    /// client.
    fn start_zellij(&self, scripts: &[String]) {
        let tabs: String = scripts
            .iter()
            .map(|script| {
                format!("tab {{\npane command=\"sh\" {{\nargs \"-c\" {script:?}\n}}\n}}\n")
            })
            .collect();
        let layout = self.sandbox.write_file("layout.kdl", format!("layout {{\n{tabs}}}"));
        let (mut output, input) =
            spawn_on_pty(self.create_command(&["--layout", layout.to_str().unwrap()]));
        std::thread::spawn(move || {
            let _input_guard = input;
            std::io::copy(&mut output, &mut std::io::sink())
        });
    }
}

impl Drop for BenchTarget {
    fn drop(&mut self) {
        // The sockets are in the scratch home, so this stops no other server.
        let stop_arguments: &[_] = match self.kind {
            MultiplexerKind::Witty => return,
            MultiplexerKind::Tmux => &["kill-server"],
            MultiplexerKind::Zellij => &["kill-all-sessions", "--yes"],
        };
        _ = self
            .create_command(stop_arguments)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .status();
    }
}

/// Spawns `command` on a 200x50 PTY, and returns the reader and writer of the master side.
pub fn spawn_on_pty(command: Command) -> (Box<dyn Read + Send>, Box<dyn Write + Send>) {
    let pty =
        native_pty_system().openpty(PtySize { cols: 200, rows: 50, ..PtySize::default() }).unwrap();
    let mut builder = CommandBuilder::new(command.get_program());
    builder.args(command.get_args());
    builder.env_clear();
    for (name, value) in command.get_envs() {
        builder.env(name, value.unwrap());
    }
    builder.cwd(command.get_current_dir().unwrap());
    let mut child = pty.slave.spawn_command(builder).unwrap();
    std::thread::spawn(move || child.wait());
    (pty.master.try_clone_reader().unwrap(), pty.master.take_writer().unwrap())
}
