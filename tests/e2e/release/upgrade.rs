//! Upgrades from the build that `$OLD_WITTY` names. `make test-upgrade` runs these.

use std::fs;

use rustix::process::Signal;
use serde_json::Value;
use witty_testing::{CommandOutput, Sandbox, wait_for_output};

use super::install_agent;
use crate::support::{assert_contains, list_pane_ids, send_signal, wait_until};

/// A line count that exceeds the PTY buffer, so that most lines are still queued in the server.
const QUEUED_LINE_COUNT: usize = 20_000;

/// Runs the old build's commands in a sandbox.
struct OldClient<'a>(&'a Sandbox);

impl OldClient<'_> {
    fn run_command(&self, arguments: &[&str]) -> CommandOutput {
        let executable = std::env::var_os("OLD_WITTY").expect("OLD_WITTY is not set");
        wait_for_output(self.0.prepare_program(executable).args(arguments).spawn().unwrap())
    }

    #[track_caller]
    fn get_output(&self, arguments: &[&str]) -> String {
        let result = self.run_command(arguments);
        assert_eq!(result.exit_code, 0, "old witty {arguments:?}: {result:#?}");
        result.stdout.trim_end_matches('\n').to_owned()
    }

    #[track_caller]
    fn get_json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.get_output(&[&["--json"], arguments].concat())).unwrap()
    }

    #[track_caller]
    fn wait_for_line(&self, pane: &str, regex: &str) {
        self.get_output(&["wait", "-p", pane, "--regex", regex, "--timeout", "60"]);
    }

    /// Opens pane 1, a shell in `~/work` with history, and pane 2, a working agent.
    fn start_shell_and_agent(&self) {
        self.0.write_file("work/file", "");
        self.get_output(&["plugin", "list"]);
        self.get_output(&["session", "create", ".", "project"]);
        self.wait_for_line("1", r"^\$ $");
        self.get_output(&["send-keys", "-p", "1", "cd work; seq 500{Enter}"]);
        self.wait_for_line("1", "^500");
        self.wait_for_line("1", r"^\$ $");
        self.get_output(&["tab", "create", "--", &install_agent(self.0)]);
        self.wait_for_line("2", "reported SessionStart");
        for (event, state) in
            [("PreToolUse", "working"), ("Stop", "idle"), ("PreToolUse", "working")]
        {
            self.get_output(&["send-keys", "-p", "2", &format!("{event}{{Enter}}")]);
            wait_until(state, || {
                (self.get_json(&["list", "agents"])[0]["state"] == state).then_some(())
            });
        }
        wait_until("the conversation is stored with its pane", || {
            self.get_json(&["pane", "info", "-p", "2"])["meta"].get("agent-conversation").cloned()
        });
    }
}

#[test]
#[ignore = "needs an earlier build: make test-upgrade"]
fn restarts_a_running_old_server_into_this_build() {
    let witty = Sandbox::new();
    let old_client = OldClient(&witty);
    old_client.start_shell_and_agent();
    let script = "until [ -e go ]; do echo $((++i)); sleep 0.01; done; echo end $i; exit 7";
    let counter = old_client.get_output(&["tab", "create", "--cmd", script]);
    let script = format!(
        "stty -echo; echo ready; until [ -e go ]; do sleep 0.05; done; head -n {QUEUED_LINE_COUNT} >received"
    );
    let reader = old_client.get_output(&["tab", "create", "--keep", "--cmd", &script]);
    old_client.wait_for_line(&reader, "ready");
    let input = String::from_iter((0..QUEUED_LINE_COUNT).map(|number| format!("{number}\n")));
    assert_eq!(
        old_client.run_command(&["send-keys", "-p", &reader, "--timeout", "1", &input]).exit_code,
        3
    );
    old_client.get_output(&["panel", "shell", "build", "kept=yes", "--timeout", "60"]);
    old_client.get_output(&["popup", "exec cat"]);
    old_client.get_output(&["tmux", "set-buffer", "buffer text"]);
    let cursor = old_client.get_output(&["get-text", "-p", "1", "--cursor-only"]);
    let history = old_client.get_output(&["get-text", "-p", "1", "--lines", "1000"]);
    let token = old_client.get_output(&["mcp", "token"]);
    let pid = old_client.get_json(&["server", "status"])["pid"].take();

    let status = witty.run_json(&["server", "restart"]);
    assert_eq!([&status["pid"], &status["problem"]], [&pid, &Value::Null]);
    let executable = fs::read_link(format!("/proc/{pid}/exe")).unwrap();
    assert_eq!(executable, witty_testing::find_witty().with_file_name("witty-host"));
    assert_eq!(list_pane_ids(&witty), [1, 2, 3, 4, 5, 6]);

    assert_eq!(witty.ok(&["get-text", "-p", "1", "--lines", "1000"]), history);
    witty.send_keys("1", "witty list >/dev/null && echo listed{Enter}");
    witty.wait("1", "^listed");
    let new_text = witty.ok(&["get-text", "-p", "1", "--since", &cursor]);
    assert_eq!(new_text, "$ witty list >/dev/null && echo listed\nlisted");

    witty.write_file("go", "");
    assert_eq!(witty.run(&["wait", "-p", &counter, "--exit"]).exit_code, 7);
    let text = witty.ok(&["get-text", "-p", &counter, "--lines", "100000"]);
    let (lines, count) = text.rsplit_once("end ").unwrap();
    assert!(lines.lines().map(|line| line.parse::<u32>().unwrap()).eq(1..=count.parse().unwrap()));
    witty.ok(&["wait", "-p", &reader, "--exit"]);
    assert!(fs::read_to_string(witty.get_path("received")).unwrap() == input);

    assert_eq!(witty.ok(&["panel", "shell", "build", "echo $kept", "--timeout", "60"]), "yes");
    witty.send_keys("6", "floating{Enter}");
    witty.wait("6", "floating");
    // A session has at most one popup, so this closes pane 6 only if pane 6 is still a popup.
    witty.ok(&["popup", "exec cat"]);
    assert_eq!(list_pane_ids(&witty), [1, 2, 3, 4, 5, 7]);
    assert_eq!(witty.ok(&["tmux", "show-buffer"]), "buffer text");
    assert_eq!(witty.ok(&["mcp", "token"]), token);

    let mut agent = witty.spawn_json_stream(&["watch", "agents", "-p", "2"]);
    agent.wait_for_value(|agent| {
        agent["state"] == "working" && agent["conversation"] == "conversation-1"
    });
    witty.send_keys("2", "Stop{Enter}");
    agent.wait_for_value(|agent| agent["state"] == "idle");
}

#[test]
#[ignore = "needs an earlier build: make test-upgrade"]
fn restores_sessions_saved_by_old_server() {
    let witty = Sandbox::new();
    let old_client = OldClient(&witty);
    old_client.start_shell_and_agent();
    let history = old_client.get_output(&["get-text", "-p", "1", "--lines", "1000"]);
    old_client.get_output(&["server", "stop", "--force"]);

    assert_eq!(list_pane_ids(&witty), [1, 2]);
    assert_contains(&witty.ok(&["list"]), "\"project\"");
    assert_contains(&witty.ok(&["get-text", "-p", "1", "--lines", "1000"]), &history);
    assert_eq!(
        witty.run_json(&["pane", "info", "-p", "1"])["cwd"],
        witty.get_path("work").to_str().unwrap()
    );
    witty.wait("2", "claude --resume conversation-1");
    assert_eq!(witty.tab("cat"), "3");
    assert_eq!(witty.run_json(&["server", "status"])["problem"], Value::Null);
}

#[test]
#[ignore = "needs an earlier build: make test-upgrade"]
fn resets_process_state_of_old_server_on_restart() {
    let witty = Sandbox::new();
    let script = r#"umask 000; ulimit -Sf 1000000; exec env --block-signal=USR1 "$0" tab create"#;
    let mut start_command = witty.prepare_program("bash");
    start_command.args(["-c", script]).arg(std::env::var_os("OLD_WITTY").unwrap());
    assert_eq!(wait_for_output(start_command.spawn().unwrap()).exit_code, 0);
    let pid = OldClient(&witty).get_json(&["server", "status"])["pid"].as_u64().unwrap() as u32;
    // Unblocking this pending signal must not terminate the server.
    send_signal(pid, Signal::USR1);

    assert_eq!(witty.run_json(&["server", "restart"])["pid"], pid);
    let read_proc_file = |name| fs::read_to_string(format!("/proc/{pid}/{name}")).unwrap();
    assert_contains(&read_proc_file("status"), "Umask:\t0022");
    assert!(!read_proc_file("limits").contains("1024000000"));
    let signal_mask = witty.ok(&["run", "--wait", "--", "grep", "SigBlk", "/proc/self/status"]);
    assert_eq!(signal_mask, "SigBlk:\t0000000000000000");
}
