//! A mock agent: a process with an agent's name that runs the scripts that a test sends to it.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::mpsc;
use std::time::Duration;
use std::{fs, thread};

use rustix::fs::{CWD, Mode, mkfifoat};
use serde_json::Value;
use witty_testing::{JsonStream, Sandbox};

use crate::support::write_executable;

const SCRIPT_TIMEOUT: Duration = Duration::from_secs(60);

/// Runs a script for each line of the request FIFO. A read returns end-of-file, and is retried,
/// while a process forked by another test holds a copy of the FIFO's descriptor.
const MOCK_AGENT_SCRIPT: &str = r#"#!/bin/bash
set -- "$MOCK_AGENT_PREFIX"
stty -echo -isig -icanon
while :; do read -r <"$1.request" || continue; . "$1.script"; echo >"$1.done"; done
"#;

pub fn get_recordings_directory() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/recordings")
}

pub struct MockAgent<'a> {
    pub witty: &'a Sandbox,
    pub pane: String,
    name: &'a str,
    file_prefix: String,
}

impl<'a> MockAgent<'a> {
    pub fn new(witty: &'a Sandbox, name: &'a str) -> Self {
        static NEXT_ID: AtomicU32 = AtomicU32::new(0);
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        let file_prefix = witty.get_path(&format!("mock{id}")).display().to_string();
        for fifo in ["request", "done"] {
            mkfifoat(CWD, format!("{file_prefix}.{fifo}"), Mode::RWXU).unwrap();
        }
        // `plugin list` waits until every adapter has started.
        witty.ok(&["plugin", "list"]);
        let program = write_executable(witty, &format!("bin/{name}"), MOCK_AGENT_SCRIPT);
        // The prefix is passed in a variable, because an argument would be parsed as a prompt.
        let variable = format!("--env=MOCK_AGENT_PREFIX={file_prefix}");
        let pane =
            witty.ok(&["tab", "create", "--keep", "--size=100x30", &variable, "--", &program]);
        let agent = Self { witty, pane, name, file_prefix };
        agent.run_script(":");
        agent
    }

    /// Runs `script` in the agent's shell, and waits until it has finished.
    #[track_caller]
    pub fn run_script(&self, script: &str) {
        fs::write(format!("{}.script", self.file_prefix), script).unwrap();
        // Opening a FIFO blocks until the agent opens it too, so a thread provides the timeout.
        let file_prefix = self.file_prefix.clone();
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || {
            fs::write(format!("{file_prefix}.request"), "\n").unwrap();
            fs::read(format!("{file_prefix}.done")).unwrap();
            _ = sender.send(());
        });
        if let Err(error) = receiver.recv_timeout(SCRIPT_TIMEOUT) {
            panic!("the mock agent in pane {} did not finish {script:?}: {error}", self.pane);
        }
    }

    pub fn write_output(&self, text: impl AsRef<[u8]>) {
        fs::write(format!("{}.output", self.file_prefix), text).unwrap();
        self.run_script(r#"cat "$1.output""#);
    }

    pub fn send_osc(&self, payload: &str) {
        self.write_output(format!("\x1b]{payload}\x07"));
    }

    /// Draws the recorded screen `screen` of this agent kind.
    pub fn show_screen(&self, screen: &str, has_bracketed_paste: bool) {
        let path =
            get_recordings_directory().join(format!("agents/{}/screens/{screen}.txt", self.name));
        let text = fs::read_to_string(path).unwrap();
        let (title, rows) = text.strip_prefix("title:").unwrap().split_once('\n').unwrap();
        let mode = if has_bracketed_paste { 'h' } else { 'l' };
        self.write_output(format!(
            "\x1b]0;{}\x07\x1b[?2004{mode}\x1b[H\x1b[2J{}",
            title.trim(),
            rows.trim_end()
        ));
    }

    /// Returns the shell command with which an agent would run its hook with `payload`.
    pub fn build_hook_command(&self, payload: &str) -> String {
        let file = format!("{}.payload", self.file_prefix);
        fs::write(&file, payload.replace("/home/user", self.witty.get_path("").to_str().unwrap()))
            .unwrap();
        format!(r#"sh -c '"$WITTY_BIN" agent-{}; :' <{file}"#, self.name)
    }

    pub fn run_hook(&self, payload: &str) {
        self.run_script(&self.build_hook_command(payload));
    }

    pub fn get_record(&self) -> Value {
        self.witty.run_json(&["list", "agents", "-p", &self.pane])[0].take()
    }

    pub fn watch_records(&self) -> JsonStream {
        self.witty.spawn_json_stream(&["watch", "agents", "-p", &self.pane])
    }

    /// Waits until the agent has `state`, and returns its record.
    #[track_caller]
    pub fn wait_for_state(&self, state: &str) -> Value {
        self.watch_records().wait_for_value(|record| record["state"] == state)
    }
}
