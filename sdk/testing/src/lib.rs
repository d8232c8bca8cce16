//! Test a witty plugin against a real headless server.
//!
//! ```no_run
//! let witty = witty_testing::Sandbox::new();
//! witty.install(env!("CARGO_MANIFEST_DIR"));
//! let pane = witty.tab("echo one two three");
//! witty.wait(&pane, "three");
//! assert_eq!(witty.ok(&["count", "words", "-p", &pane]), "3");
//! ```
//!
//! Every function panics on failure, which fails the test. Every wait has a timeout.

mod json_stream;
mod mcp;
mod process;

use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{env, fs, thread};

pub use json_stream::JsonStream;
pub use mcp::McpClient;
pub use process::{
    ChildGuard, CommandOutput, find_program, wait_for_output, wait_for_output_within,
};
use process::{PROCESS_TIMEOUT, try_wait_for_output};
use serde_json::Value;

/// The maximum wait for the next message from a stream.
const MESSAGE_TIMEOUT: Duration = Duration::from_secs(60);
/// The limit on a plugin build, which may compile the SDK or wait for another build's lock.
const BUILD_TIMEOUT: Duration = Duration::from_mins(30);

/// Returns the path of the `witty` under test: the one that cargo built, or else the one on PATH.
pub fn find_witty() -> PathBuf {
    let built_path = env::var_os("CARGO_BIN_EXE_witty").map(PathBuf::from);
    built_path.or_else(|| find_program("witty")).expect("witty is not on PATH")
}

/// An isolated witty instance: a temporary home, a cleared environment, and a server that is
/// stopped on drop.
pub struct Sandbox {
    home: tempfile::TempDir,
    environment: Vec<(&'static str, OsString)>,
}

/// Returns a directory in the target directory, for files that tests share and reuse.
fn get_shared_directory(name: &str) -> PathBuf {
    env::current_exe().unwrap().ancestors().nth(3).unwrap().join("witty-testing").join(name)
}

#[track_caller]
fn wait_for_witty(child: Child, arguments: &[&str]) -> CommandOutput {
    match try_wait_for_output(child, PROCESS_TIMEOUT) {
        Ok(output) => output,
        Err(message) => panic!("witty {arguments:?}: {message}"),
    }
}

impl Default for Sandbox {
    fn default() -> Self {
        Self::new()
    }
}

impl Sandbox {
    /// Creates a sandbox. The first command starts the server. The shell is bash, with prompt `$ `.
    pub fn new() -> Self {
        let home = tempfile::Builder::new().prefix("witty-").tempdir().unwrap();
        let environment = vec![
            ("HOME", home.path().into()),
            ("PATH", env::var_os("PATH").unwrap()),
            ("SHELL", "/bin/bash".into()),
            ("LANG", "C.UTF-8".into()),
            // Shared, so that each plugin is compiled once for all the tests.
            ("XDG_CACHE_HOME", get_shared_directory("cache").into()),
        ];
        let sandbox = Self { home, environment };
        sandbox.write_file(".bashrc", "PS1='$ '; unset PROMPT_COMMAND HISTFILE\n");
        sandbox.write_file(".hushlogin", "");
        sandbox
    }

    /// Sets an environment variable for all later commands.
    pub fn with_env(mut self, name: &'static str, value: impl Into<OsString>) -> Self {
        self.environment.push((name, value.into()));
        self
    }

    /// Resolves `relative_path` against the sandbox's home directory.
    pub fn get_path(&self, relative_path: &str) -> PathBuf {
        self.home.path().join(relative_path).components().collect()
    }

    /// Writes a file under the home directory, creating its parents, and returns its path.
    pub fn write_file(&self, relative_path: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.get_path(relative_path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    /// Writes `witty.toml`, and returns its path.
    pub fn write_config(&self, toml: &str) -> PathBuf {
        self.write_file(".config/witty/witty.toml", toml)
    }

    /// Returns a command that runs `program` in the home directory, with the sandbox's environment.
    pub fn prepare_program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(self.environment.iter().cloned()).current_dir(self.home.path());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Like [`Sandbox::prepare_program`], plus the variables for cargo's toolchain and downloads.
    pub fn prepare_build_program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = self.prepare_program(program);
        let home = env::home_dir().unwrap();
        command.env("CARGO_HOME", home.join(".cargo")).env("RUSTUP_HOME", home.join(".rustup"));
        let is_for_cargo = |name: &str| {
            let prefixes = ["CARGO_HOME", "CARGO_HTTP_", "CARGO_NET_", "RUSTUP_", "SSL_CERT_"];
            prefixes.iter().any(|prefix| name.starts_with(prefix))
                || name.to_lowercase().ends_with("_proxy")
        };
        command.envs(env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_for_cargo)));
        command.env("CARGO_TARGET_DIR", get_shared_directory("target"));
        command
    }

    /// Builds the plugin in `directory`, and returns the path of the package.
    #[track_caller]
    pub fn build_plugin(&self, directory: impl AsRef<Path>) -> PathBuf {
        let mut command = self.prepare_build_program(find_witty());
        command.args(["plugin", "build"]).arg(directory.as_ref());
        let output = wait_for_output_within(command.spawn().unwrap(), BUILD_TIMEOUT);
        assert_eq!(output.exit_code, 0, "{}", output.stderr);
        self.get_path(output.stdout.trim_end())
    }

    /// Builds the plugin in `directory`, and installs it with all requested capabilities granted.
    #[track_caller]
    pub fn install(&self, directory: impl AsRef<Path>) {
        self.ok(&["plugin", "install", "--yes", self.build_plugin(directory).to_str().unwrap()]);
    }

    /// Returns a command that runs `witty` with `arguments`.
    pub fn prepare_command(&self, arguments: &[&str]) -> Command {
        let mut command = self.prepare_program(find_witty());
        command.args(arguments);
        command
    }

    /// Spawns `witty` with `arguments`. Pass the child to [`wait_for_output`].
    pub fn spawn(&self, arguments: &[&str]) -> Child {
        self.prepare_command(arguments).spawn().unwrap()
    }

    /// Runs `witty` with `arguments`, and returns its output whatever the exit code.
    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> CommandOutput {
        wait_for_witty(self.spawn(arguments), arguments)
    }

    /// Like [`Sandbox::run`], but writes `input` to standard input.
    #[track_caller]
    pub fn run_with_input(&self, arguments: &[&str], input: &[u8]) -> CommandOutput {
        let mut child = self.prepare_command(arguments).stdin(Stdio::piped()).spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        let input = input.to_vec();
        // Write from a thread, so that the timeout covers a command that does not read. The write
        // fails if the command exits before it has read all of the input.
        thread::spawn(move || stdin.write_all(&input));
        wait_for_witty(child, arguments)
    }

    /// Runs `witty`, asserts exit code 0, and returns standard output without trailing newlines.
    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) -> String {
        let output = self.run(arguments);
        assert_eq!(output.exit_code, 0, "witty {arguments:?}: {output:#?}");
        output.stdout.trim_end_matches('\n').to_owned()
    }

    /// Runs `witty --json`, asserts exit code 0, and returns the parsed result.
    #[track_caller]
    pub fn run_json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.ok(&[&["--json"], arguments].concat())).unwrap()
    }

    /// Runs `witty`, and returns standard error. Asserts exit code 1, empty standard output, and a
    /// line that starts with `error: `.
    #[track_caller]
    pub fn error(&self, arguments: &[&str]) -> String {
        let output = self.run(arguments);
        let is_error = output.exit_code == 1
            && output.stdout.is_empty()
            && output.stderr.lines().any(|line| line.starts_with("error: "));
        assert!(is_error, "witty {arguments:?}: {output:#?}");
        output.stderr
    }

    /// Creates a tab that runs `script` and stays open after it exits. Returns the pane id.
    #[track_caller]
    pub fn tab(&self, script: &str) -> String {
        self.ok(&["tab", "create", "--keep", "--cmd", script])
    }

    /// Creates a tab with a shell, waits for its prompt, and returns the pane id.
    #[track_caller]
    pub fn create_shell_tab(&self) -> String {
        let pane = self.ok(&["tab", "create"]);
        self.wait(&pane, r"^\$ $");
        pane
    }

    /// Sends `keys` to `pane` with `witty send-keys`.
    #[track_caller]
    pub fn send_keys(&self, pane: &str, keys: &str) {
        self.ok(&["send-keys", "-p", pane, "--", keys]);
    }

    /// Waits until a line of `pane` matches `regex`, and returns that line.
    #[track_caller]
    pub fn wait(&self, pane: &str, regex: &str) -> String {
        self.ok(&["wait", "-p", pane, "--regex", regex, "--timeout", "60"])
    }

    /// Returns the visible text of `pane`, without trailing blank rows.
    #[track_caller]
    pub fn get_screen_text(&self, pane: &str) -> String {
        self.ok(&["get-text", "-p", pane])
    }

    /// Returns the pid of the server, which must be running.
    #[track_caller]
    pub fn get_server_pid(&self) -> u32 {
        self.run_json(&["server", "status"])["pid"].as_u64().unwrap() as u32
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        let result =
            try_wait_for_output(self.spawn(&["server", "stop", "--force"]), PROCESS_TIMEOUT);
        // A second panic would abort the test process.
        if let Err(message) = result
            && !thread::panicking()
        {
            panic!("witty server stop: {message}");
        }
    }
}
