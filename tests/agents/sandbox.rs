//! A sandbox in which each agent is configured to use a mock model.

use std::path::Path;
use std::{env, fs};

use serde_json::{Value, json};
use witty_testing::{JsonStream, Sandbox, wait_for_output};

use crate::history::add_history;

/// Selects the release of each agent that is first on PATH.
#[derive(Clone, Copy, PartialEq)]
pub enum Release {
    Latest,
    Opencode1,
    /// Claude Code and Codex from before OSC 7501.
    Legacy,
}

pub fn create_sandbox() -> Sandbox {
    create_sandbox_for(Release::Latest)
}

/// Returns a sandbox with earlier conversations and an empty plugin cache. `AGENTS_QUICK=1` skips
/// both, for work on a single test.
pub fn create_sandbox_for(release: Release) -> Sandbox {
    let witty = create_new_home(release);
    if env::var_os("AGENTS_QUICK").is_some() {
        return witty;
    }
    add_history(&witty, release);
    let cache = witty.get_path(".cache");
    witty.with_env("XDG_CACHE_HOME", cache)
}

/// Returns a sandbox in which no agent has run yet.
pub fn create_new_home(release: Release) -> Sandbox {
    let devices = fs::read_to_string("/proc/net/dev").unwrap();
    assert!(
        !devices.contains("eth") && std::process::id() < 1000,
        "network is not isolated: run this test under tests/agents/isolate"
    );
    // PATH excludes the agents that are installed on the host.
    let get_variable = |name| env::var(name).expect("`make test-agents` sets this variable");
    let latest_bin_directory = get_variable("AGENTS_BIN");
    let override_path = match release {
        Release::Latest => String::new(),
        Release::Opencode1 => format!("{latest_bin_directory}/../opencode-1/bin:"),
        Release::Legacy => format!("{latest_bin_directory}/../legacy/bin:"),
    };
    let path = format!("{override_path}{}:/usr/bin:/bin", get_variable("AGENTS_PATH"));
    let mut witty = Sandbox::new().with_env("PATH", path);
    for line in include_str!("variables").lines() {
        let (name, value) = line.split_once('=').unwrap();
        witty = witty.with_env(name, value);
    }
    copy_directory(&witty, &Path::new(env!("CARGO_MANIFEST_DIR")).join("home"), "");
    witty.write_file("project/README", "");
    let temporary_file = witty.write_file("tmp/README", "");
    witty.with_env("TMPDIR", temporary_file.parent().unwrap())
}

/// Runs `agent install` for the agents that cannot load hooks through an environment variable.
pub fn install_required_hooks(witty: &Sandbox, kind: &str, release: Release) {
    if matches!((kind, release), ("gemini", _) | ("claude", Release::Legacy)) {
        witty.ok(&["agent", "install", kind]);
    }
}

/// Runs `program` in the sandbox, asserts success, and returns its standard output.
#[track_caller]
pub fn run_program(witty: &Sandbox, program: &str, arguments: &[&str]) -> String {
    let output = wait_for_output(witty.prepare_program(program).args(arguments).spawn().unwrap());
    assert_eq!(output.exit_code, 0, "{program} {arguments:?}: {output:?}");
    output.stdout
}

fn copy_directory(witty: &Sandbox, source: &Path, destination: &str) {
    for entry in fs::read_dir(source).unwrap().map(Result::unwrap) {
        let name = format!("{destination}{}", entry.file_name().display());
        match fs::read_to_string(entry.path()) {
            Ok(text) => {
                _ = witty
                    .write_file(&name, text.replace("@HOME@", witty.get_path("").to_str().unwrap()))
            }
            Err(_) => copy_directory(witty, &entry.path(), &format!("{name}/")),
        }
    }
}

/// One running agent. If a test fails, its screen and `agent explain` are printed on drop.
pub struct Agent<'a> {
    pub witty: &'a Sandbox,
    pub pane: String,
}

impl<'a> Agent<'a> {
    pub fn start(witty: &'a Sandbox, kind: &str) -> Self {
        let output = witty.run(&["agent", "start", kind, "--cwd", "project"]);
        let agent = Self { witty, pane: output.stdout.trim().into() };
        assert_eq!(output.exit_code, 0, "{output:?}");
        agent
    }

    /// Runs `witty --json agent COMMAND`, and returns the exit code and the result.
    pub fn run_command(&self, command: &str, arguments: &[&str]) -> (i32, Value) {
        let output =
            self.witty.run(&[&["--json", "agent", command, "-p", &self.pane], arguments].concat());
        (output.exit_code, serde_json::from_str(&output.stdout).unwrap_or(json!(output.stderr)))
    }

    /// Submits `prompt`, asserts that the turn ends with `outcome`, and returns the result.
    #[track_caller]
    pub fn run_turn(&self, prompt: &str, outcome: &str) -> Value {
        let (_, result) =
            self.run_command("send", &["--capture", "--tokens", "--timeout", "60", "--", prompt]);
        assert_eq!(result["outcome"], outcome, "{result}");
        result
    }

    /// Sends `keys`, waits until the agent stops working, and asserts `outcome`.
    #[track_caller]
    pub fn answer_with_keys(&self, keys: &str, outcome: &str) {
        self.witty.send_keys(&self.pane, keys);
        let (_, result) = self.run_command("await", &["--state", "any", "--timeout", "60"]);
        assert_eq!(result["outcome"], outcome, "{result}");
    }

    pub fn get_record(&self) -> Value {
        self.witty.run_json(&["list", "agents", "-p", &self.pane])[0].take()
    }

    pub fn watch_records(&self) -> JsonStream {
        let mut watch = self.witty.spawn_json_stream(&["watch", "agents", "-p", &self.pane]);
        watch.wait_for_value(|_| true);
        watch
    }
}

impl Drop for Agent<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            for command in [&["get-text"][..], &["agent", "explain"]] {
                eprintln!("{}", self.witty.run(&[command, &["-p", &self.pane]].concat()).stdout);
            }
        }
    }
}
