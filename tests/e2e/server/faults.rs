//! Resource exhaustion, deleted files and stalled clients. Panes must survive each fault.

use std::fs;
use std::io::Read;
use std::path::PathBuf;
use std::process::{Child, Command};

use rustix::process::{Pid, Resource, Rlimit, Signal, getrlimit, prlimit};
use serde_json::json;
use witty_testing::{ChildGuard, Sandbox, find_witty, wait_for_output};

use crate::support::{
    SOCKET_PATH, TimeoutReader, assert_contains, attach_in_outer_pane, connect_to_server,
    report_skip, send_signal, wait_for_status, wait_until,
};

const STATE_DIRECTORY: &str = ".local/state/witty";

/// A server with one shell pane. The server is a child of this process, so it is killed on drop
/// even if its socket is unreachable.
struct TestServer {
    witty: Sandbox,
    process: ChildGuard,
    pane: String,
}

impl TestServer {
    fn new() -> Self {
        let witty = Sandbox::new();
        Self::spawn_server(witty.prepare_command(&["server", "run"]), witty)
    }

    /// Starts a server in a private mount namespace, after the shell command `mounts`. Reports a
    /// skip and returns `None` if mounting is not permitted.
    fn start_with_mounts(sandbox: Sandbox, mounts: &str) -> Option<Self> {
        let create_command = |script: &str| {
            let mut command = sandbox.prepare_program("unshare");
            command.args([
                "--map-root-user",
                "--mount",
                "sh",
                "-c",
                &format!("{mounts} && {script}"),
            ]);
            command.arg(find_witty());
            command
        };
        let probe = create_command("true").spawn().map(wait_for_output);
        if !probe.is_ok_and(|output| output.exit_code == 0) {
            report_skip("mounting under `unshare` is not permitted");
            return None;
        }
        Some(Self::spawn_server(create_command(r#"exec "$0" server run"#), sandbox))
    }

    fn spawn_server(mut command: Command, witty: Sandbox) -> Self {
        let log = fs::File::create(witty.get_path("log")).unwrap();
        let process = ChildGuard(command.stderr(log).spawn().unwrap());
        wait_until("the server responds", || {
            (witty.run(&["server", "status"]).exit_code == 0).then_some(())
        });
        witty.ok(&["plugin", "list"]);
        Self { pane: witty.create_shell_tab(), witty, process }
    }

    /// Returns the path of `relative_path` in the home directory, in the server's mount namespace.
    fn resolve_mounted_path(&self, relative_path: &str) -> PathBuf {
        format!(
            "/proc/{}/root{}",
            self.process.0.id(),
            self.witty.get_path(relative_path).display()
        )
        .into()
    }

    /// Asserts that the same server still runs the shell, and returns a unique line that it
    /// printed.
    #[track_caller]
    fn assert_shell_responds(&self) -> String {
        assert_eq!(self.witty.get_server_pid(), self.process.0.id(), "the server pid has changed");
        let number = fastrand::u32(..);
        self.witty.send_keys(&self.pane, &format!("echo alive-$(({number})){{Enter}}"));
        self.witty.wait(&self.pane, &format!("alive-{number}"))
    }

    #[track_caller]
    fn assert_healthy(&self) {
        self.assert_shell_responds();
        self.witty.wait(&self.witty.tab("witty server status && echo fine"), "^fine");
    }

    #[track_caller]
    fn assert_saves_in(&self, state_directory: &str) {
        let text = self.assert_shell_responds();
        let file =
            self.resolve_mounted_path(&format!("{state_directory}/saved/pane-{}.txt", self.pane));
        wait_until("the pane's text is saved", || {
            fs::read_to_string(&file).ok().filter(|contents| contents.contains(&text))
        });
    }

    #[track_caller]
    fn wait_for_log(&self, expected: &str) {
        let read_log = || fs::read_to_string(self.witty.get_path("log")).unwrap();
        wait_until(&format!("the log contains {expected:?}"), || {
            read_log().contains(expected).then_some(())
        });
    }

    /// Sets the server's soft `RLIMIT_NOFILE` to `limit`, or to this process's hard limit for
    /// `None`.
    fn set_fd_limit(&self, limit: Option<usize>) {
        let pid = self.process.0.id() as i32;
        let maximum = getrlimit(Resource::Nofile).maximum;
        let soft_limit = limit.map(|limit| limit as u64).or(maximum);
        prlimit(Pid::from_raw(pid), Resource::Nofile, Rlimit { current: soft_limit, maximum })
            .unwrap();
    }

    /// Spawns a client, and reads only the first byte of its output.
    fn spawn_stalled_client(&self, arguments: &[&str]) -> Child {
        let mut client = self.witty.spawn(arguments);
        TimeoutReader(client.stdout.as_mut().unwrap()).read_exact(&mut [0]).unwrap();
        client
    }
}

#[test]
fn reports_full_disk_and_resumes_saving() {
    let witty = Sandbox::new();
    let disk = witty.get_path("disk");
    let mounts = "mkdir -p disk && mount -t tmpfs -o size=1m tmpfs disk";
    let Some(server) =
        TestServer::start_with_mounts(witty.with_env("XDG_STATE_HOME", disk), mounts)
    else {
        return;
    };
    server.assert_saves_in("disk/witty");
    let filler_file = server.resolve_mounted_path("disk/ballast");
    fs::write(&filler_file, vec![0; 2 << 20]).unwrap_err();

    server.assert_shell_responds();
    server.wait_for_log("the sessions are not being saved");
    server.wait_for_log("No space left on device");
    let result = server.witty.run(&["tab", "create"]);
    assert!(
        result.exit_code == 0 || result.stderr.contains("No space left on device"),
        "{result:?}"
    );
    server.assert_shell_responds();

    fs::remove_file(filler_file).unwrap();
    server.assert_saves_in("disk/witty");
    server.assert_healthy();
}

#[test]
fn rejects_new_pane_at_fd_limit() {
    let server = TestServer::new();
    let fd_count = fs::read_dir(format!("/proc/{}/fd", server.process.0.id())).unwrap().count();
    server.set_fd_limit(Some(fd_count + 24));
    let mut results = (0..30).map(|_| server.witty.run(&["run", "--", "cat"]));
    assert_contains(
        &results.find(|result| result.exit_code != 0).unwrap().stderr,
        "Too many open files",
    );
    server.set_fd_limit(None);
    server.assert_healthy();
    server.assert_saves_in(STATE_DIRECTORY);
}

#[test]
fn rejects_connection_at_fd_limit() {
    let server = TestServer::new();
    let count_fds = || fs::read_dir(format!("/proc/{}/fd", server.process.0.id())).unwrap().count();
    let limit = count_fds() + 8;
    let mut mcp = server.witty.connect_mcp(&[]);
    server.set_fd_limit(Some(limit));
    let mut idle_connections = Vec::new();
    let error = loop {
        idle_connections.push(connect_to_server(&server.witty));
        let result = server.witty.run(&["server", "status"]);
        if result.exit_code != 0 {
            break result.stderr;
        }
        assert!(
            idle_connections.len() < limit,
            "no connection was rejected at {limit} descriptors"
        );
    };
    assert_contains(&error, "cannot accept another connection: Too many open files");
    mcp.call_tool_text("send_keys", json!({ "pane": server.pane, "text": "echo $((6*7)){Enter}" }));
    mcp.call_tool_text("wait", json!({ "pane": server.pane, "regex": "^42" }));
    drop(idle_connections);
    wait_until("a new connection is accepted", || {
        (server.witty.run(&["list"]).exit_code == 0).then_some(())
    });
}

#[test]
fn queues_new_client_and_serves_existing_without_free_fds() {
    let server = TestServer::new();
    let mut mcp = server.witty.connect_mcp(&[]);
    // With this limit, no descriptor that the server closes becomes available again.
    server.set_fd_limit(Some(4));
    let mut queued_client = ChildGuard(server.witty.spawn(&["list"]));
    server.wait_for_log("Too many open files");
    mcp.call_tool_text("send_keys", json!({ "pane": server.pane, "text": "echo $((6*7)){Enter}" }));
    mcp.call_tool_text("wait", json!({ "pane": server.pane, "regex": "^42" }));
    assert!(
        queued_client.0.try_wait().unwrap().is_none(),
        "the client exited instead of waiting in the accept queue"
    );

    server.set_fd_limit(None);
    assert!(wait_for_status(&mut queued_client.0).success());
    server.assert_healthy();
}

#[test]
fn rejects_new_pane_at_pty_limit() {
    let mounts = "mount -t devpts -o newinstance,max=2,ptmxmode=666 devpts /dev/pts \
        && mount --bind /dev/pts/ptmx /dev/ptmx";
    let Some(server) = TestServer::start_with_mounts(Sandbox::new(), mounts) else { return };
    let last_pane = server.witty.tab("cat");
    let error = server.witty.error(&["tab", "create"]);
    server.assert_shell_responds();
    assert_eq!(server.witty.run_json(&["server", "status"])["panes"], 2);

    server.witty.ok(&["split", "close", "-p", &last_pane]);
    let run_echo = || server.witty.run(&["run", "--wait", "--", "echo", "again"]);
    wait_until("the closed pane's PTY is released", || {
        (run_echo().stdout == "again\n").then_some(())
    });
    assert_contains(&error, "cannot open a terminal");
    // The kernel reports ENOSPC, whose message would wrongly suggest a full disk.
    assert!(!error.contains("No space left"), "{error}");
}

/// Deletes `path`, and asserts that the next command reaches the same server and that saving
/// resumes.
fn check_recovery_after_deleting(path: &str) {
    let server = TestServer::new();
    server.assert_saves_in(STATE_DIRECTORY);
    // Rename first, because the server may be writing to `path`.
    let deleted_path = server.witty.get_path("deleted");
    fs::rename(server.witty.get_path(path), &deleted_path).unwrap();
    fs::remove_file(&deleted_path).or_else(|_| fs::remove_dir_all(&deleted_path)).unwrap();
    server.witty.ok(&["list"]);
    server.assert_healthy();
    server.assert_saves_in(STATE_DIRECTORY);
}

#[test]
fn rebinds_deleted_socket() {
    check_recovery_after_deleting(SOCKET_PATH);
}

#[test]
fn reuses_server_after_socket_directory_is_deleted() {
    check_recovery_after_deleting(&format!("{STATE_DIRECTORY}/run"));
}

#[test]
fn recreates_deleted_state_directory_with_socket() {
    check_recovery_after_deleting(STATE_DIRECTORY);
}

#[test]
fn recreates_files_of_deleted_state_directory() {
    let witty = Sandbox::new();
    let state_home = witty.get_path("state");
    let witty = witty.with_env("XDG_STATE_HOME", state_home);
    let server = TestServer::spawn_server(witty.prepare_command(&["server", "run"]), witty);
    server.assert_saves_in("state/witty");
    wait_until("the state directory is deleted", || {
        fs::remove_dir_all(server.witty.get_path("state")).ok()
    });
    server.assert_saves_in("state/witty");
    server.witty.create_shell_tab();
    for file in ["saved/sessions.json", "ids.json", "bin/witty", "files/prompts/bashrc"] {
        let path = server.witty.get_path(&format!("state/witty/{file}"));
        wait_until(&format!("{file} is recreated"), || path.exists().then_some(()));
    }
    server.assert_healthy();
}

#[test]
fn applies_backpressure_when_caller_stops_reading() {
    let server = TestServer::new();
    let caller = server.spawn_stalled_client(&["run", "--wait", "--", "seq", "1000000"]);
    server.assert_healthy();
    let result = wait_for_output(caller);
    let expected = String::from_iter((1..=1000000).map(|number| format!("{number}\n")));
    assert!(
        result.exit_code == 0 && result.stdout == expected[1..],
        "{}: {}",
        result.exit_code,
        result.stderr
    );
}

#[test]
fn reports_lag_to_watcher_that_stops_reading() {
    let server = TestServer::new();
    // The bursts are small enough for the plugin to process, so that only the watcher lags.
    let state_reports = r"\033]7501;state=working\a\033]7501;state=done\a";
    let script = format!(
        "printf '{state_reports}'; read go; for round in $(seq 6); do for burst in $(seq 25); do \
        printf '{state_reports}%.0s' $(seq 100); witty list agents >/dev/null; done; \
        echo round $round; done; exec cat"
    );
    let agent = server.witty.tab(&script);
    let watcher = server.spawn_stalled_client(&["--json", "watch", "agents", "--all"]);
    server.witty.send_keys(&agent, "{Enter}");
    for round in 1..=6 {
        server.witty.wait(&agent, &format!("^round {round}"));
    }
    server.assert_healthy();
    let result = wait_for_output(watcher);
    assert_eq!(result.exit_code, 1);
    assert_contains(&result.stderr, "lagged by more than");
    server
        .witty
        .spawn_json_stream(&["watch", "agents", "--all"])
        .wait_for_value(|record| record["state"] == "idle");
}

#[test]
fn serves_other_clients_when_mcp_client_stops_reading() {
    let server = TestServer::new();
    let pane = server.witty.tab("seq 9000; exec cat");
    server.witty.wait(&pane, "^9000");
    let mut stalled_client = server.witty.connect_mcp(&[]);
    let call = json!({ "name": "get_text", "arguments": { "pane": pane, "lines": 5000 } });
    let request_ids =
        Vec::from_iter((0..100).map(|_| stalled_client.send_request("tools/call", call.clone())));
    assert_contains(
        &server.witty.connect_mcp(&[]).call_tool_text("get_text", json!({ "pane": pane })),
        "9000",
    );
    server.assert_healthy();
    for id in request_ids {
        let response = stalled_client.wait_for_message(|message| message["id"] == id);
        assert_contains(response["result"]["content"][0]["text"].as_str().unwrap(), "9000");
    }
}

#[test]
fn keeps_pane_running_and_redraws_after_viewer_is_stopped() {
    let server = TestServer::new();
    let outer_sandbox = Sandbox::new();
    let viewer = attach_in_outer_pane(
        &outer_sandbox,
        &server.witty,
        "200x60",
        "attach </dev/tty & echo $! >pid; wait",
    );
    outer_sandbox.wait(&viewer, r"^\$");
    let pid = wait_until("the viewer's pid file is written", || {
        fs::read_to_string(outer_sandbox.get_path("pid")).ok()?.trim().parse().ok()
    });
    send_signal(pid, Signal::STOP);
    let flood_keys = "timeout 3 base64 -w 199 /dev/urandom; echo; echo flood-$((6*7)){Enter}";
    server.witty.send_keys(&server.pane, flood_keys);
    server.witty.wait(&server.pane, "^flood-42");
    server.assert_healthy();
    send_signal(pid, Signal::CONT);
    outer_sandbox.wait(&viewer, &server.assert_shell_responds());
}
