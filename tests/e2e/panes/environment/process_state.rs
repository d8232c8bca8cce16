//! Signals, limits, priorities and namespaces, of the server's starter and of later callers.

use std::fs;
use std::process::Stdio;

use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};
use rustix::pty::{OpenptFlags, openpt, ptsname, unlockpt};
use witty_testing::{Sandbox, wait_for_output};

use super::{WORKTREE_AGENT_COMMAND, create_repository, run_script};
use crate::support::{assert_contains, query_shell};

/// Runs a command with no privilege to raise a limit or a priority, even when root runs the tests.
const UNPRIVILEGED_PREFIX: &str = "unshare --map-current-user";
const PRINT_STATE_SCRIPT: &str =
    "umask; ulimit -Sn; ulimit -Sf; ulimit -Hf; grep Cpus /proc/self/status";

#[test]
fn reports_exit_code_when_starter_ignores_sigchld() {
    // An empty cache makes the server wait for its compiler child too.
    let witty = Sandbox::new();
    let cache = witty.get_path("cache");
    let witty = witty.with_env("XDG_CACHE_HOME", cache);
    run_script(&witty, "env --ignore-signal=CHLD witty list");
    assert_eq!(witty.run(&["run", "exit 7", "--wait"]).exit_code, 7);
}

#[test]
fn resets_process_state_of_starter_in_new_pane() {
    require_programs!("taskset");
    let witty = Sandbox::new();
    let first_cpu = r"$(sed -n 's/^Cpus_allowed_list:\s*\([0-9]*\).*/\1/p' /proc/self/status)";
    run_script(
        &witty,
        &format!(
            "umask 000; ulimit -Sf 1000; taskset -c {first_cpu} \
             env --block-signal=INT,TERM --ignore-signal=QUIT,RTMIN witty list"
        ),
    );
    let expected = run_script(&witty, PRINT_STATE_SCRIPT);
    assert_eq!(witty.run(&["run", PRINT_STATE_SCRIPT, "--wait"]).stdout, expected);
    let signals = witty.ok(&["run", "--wait", "--", "grep", "^Sig[BI]", "/proc/self/status"]);
    assert_eq!(signals, "SigBlk:\t0000000000000000\nSigIgn:\t0000000000000000");
    assert_eq!(witty.run_json(&["server", "status"])["problem"], serde_json::Value::Null);
}

#[test]
fn resets_process_state_of_starter_in_restored_pane() {
    let witty = Sandbox::new();
    let pane = witty.create_shell_tab();
    witty.ok(&["server", "stop"]);
    run_script(&witty, "umask 000; ulimit -Sf 1000; witty list");
    let state = query_shell(&witty, &pane, "echo $(umask; ulimit -Sf; ulimit -Sn)");
    assert_eq!(state, "0022 unlimited 1024");
}

#[test]
fn passes_umask_limits_and_priority_of_caller_to_pane() {
    let witty = Sandbox::new();
    witty.ok(&["list"]);
    let output = run_script(
        &witty,
        "umask 027; ulimit -Sn 2048; ulimit -t 9999
         nice -n 40 witty run --wait 'umask; ulimit -Sn; ulimit -Ht; nice; env | grep -c ATTRIBUTES; true'",
    );
    assert_eq!(output, "0027\n2048\n9999\n19\n0\n");
}

#[test]
fn passes_process_state_of_caller_to_plugin_program() {
    require_programs!("git");
    let witty = Sandbox::new();
    create_repository(&witty, "(umask; ulimit -Sn) >~/state");
    witty.ok(&["list"]);
    run_script(&witty, &format!("umask 027; ulimit -Sn 2048; {WORKTREE_AGENT_COMMAND}"));
    assert_eq!(fs::read_to_string(witty.get_path("state")).unwrap(), "0027\n2048\n");
}

#[test]
fn passes_process_state_of_viewer_to_key_binding() {
    let outer_sandbox = Sandbox::new();
    let inner_sandbox = Sandbox::new();
    inner_sandbox.write_config(
        r#"keys."prefix u" = "split vertical --focus --keep --cmd 'echo got $(umask; ulimit -Sn)'""#,
    );
    inner_sandbox.create_shell_tab();
    let script = format!(
        "umask 027; ulimit -Sn 2048; unset WITTY_SOCKET; HOME={} witty attach",
        inner_sandbox.get_path("").display()
    );
    let viewer = outer_sandbox.tab(&script);
    outer_sandbox.wait(&viewer, r"^\$");
    outer_sandbox.send_keys(&viewer, r"{Ctrl-\}u");
    assert_contains(&outer_sandbox.wait(&viewer, r"got \d+ \d+"), "got 0027 2048");
}

#[test]
fn reports_restrictions_that_server_cannot_reset() {
    require_programs!("unshare");
    let witty = Sandbox::new();
    // Compiled plugins are larger than the limit, so the server's writes to this cache fail.
    let cache = witty.get_path("cache");
    let witty = witty.with_env("XDG_CACHE_HOME", cache);
    let starter_prefix = format!("ulimit -f 100 -e 0; nice -n 40 {UNPRIVILEGED_PREFIX}");
    run_script(&witty, &format!("{starter_prefix} witty list"));
    assert_eq!(witty.ok(&["run", "echo alive", "--wait"]), "alive");
    let status = witty.ok(&["server", "status"]);
    assert_contains(&status, "ulimit -f");
    assert_contains(&status, "nice 19");
}

#[test]
fn resets_inherited_limits_on_restart() {
    let witty = Sandbox::new();
    witty.create_shell_tab();
    let pid = Pid::from_raw(witty.get_server_pid() as i32);
    let limit = Rlimit { current: Some(1 << 30), ..getrlimit(Resource::Fsize) };
    prlimit(pid, Resource::Fsize, limit).unwrap();
    witty.ok(&["server", "restart"]);
    assert_eq!(prlimit(pid, Resource::Fsize, limit).unwrap().current, limit.maximum);
}

#[test]
fn runs_plugins_under_address_space_limit() {
    require_programs!("unshare");
    let witty = Sandbox::new();
    let script = format!(
        "ulimit -v 4000000; {UNPRIVILEGED_PREFIX} witty list --help; {UNPRIVILEGED_PREFIX} witty list"
    );
    assert_contains(&run_script(&witty, &script), "Usage");
    assert_eq!(witty.ok(&["run", "seq 300000", "--wait"]).lines().count(), 300_000);
    assert_contains(&witty.ok(&["server", "status"]), "ulimit -v");
}

#[test]
fn serves_client_in_other_pid_namespace() {
    require_programs!("unshare");
    let witty = Sandbox::new();
    witty.create_shell_tab();
    let run_unshared = |arguments: &str| {
        run_script(&witty, &format!("unshare --map-current-user --pid --fork witty {arguments}"))
    };
    assert_eq!(run_unshared("list"), witty.run(&["list"]).stdout);

    // With its socket deleted, the server is found at its abstract address.
    let socket = witty.run_json(&["server", "status"])["socket"].as_str().unwrap().to_owned();
    fs::remove_file(socket).unwrap();
    assert_contains(&run_unshared("server status"), &format!("pid: {}\n", witty.get_server_pid()));

    // `tmux -L` redirects the client to another server.
    witty.ok(&["tmux", "-L", "other", "new-session", "-d", "-s", "named"]);
    let sessions = run_unshared("tmux -L other list-sessions");
    witty.ok(&["tmux", "-L", "other", "kill-server"]);
    assert_contains(&sessions, "named");

    run_unshared("server stop");
    assert_contains(&witty.error(&["server", "status"]), "no server");
}

#[test]
fn reports_server_in_pid_namespace() {
    require_programs!("unshare");
    let outer_sandbox = Sandbox::new();
    let inner_sandbox = Sandbox::new();
    let script = format!(
        "unset WITTY_SOCKET; HOME={} unshare --map-root-user --pid --fork --kill-child --mount-proc \
         sh -c 'witty list; echo started; cat'",
        inner_sandbox.get_path("").display()
    );
    outer_sandbox.wait(&outer_sandbox.tab(&script), "^started");
    assert_eq!(inner_sandbox.ok(&["run", "echo alive", "--wait"]), "alive");
    assert_contains(&inner_sandbox.ok(&["server", "status"]), "PID namespace");
}

/// Between an upgrade and its restart, a server of release 0.1.0 runs the installed helper.
#[test]
fn accepts_spawn_helper_arguments_of_released_server() {
    let witty = Sandbox::new();
    let master = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
    unlockpt(&master).unwrap();
    let terminal = ptsname(&master, []).unwrap().into_string().unwrap();
    let mut helper =
        witty.prepare_command(&["__exec", &terminal, "/", "sh", "-c", "tty; pwd; ulimit -Sn"]);
    let result = wait_for_output(helper.stdin(Stdio::null()).spawn().unwrap());
    assert_eq!(result.stdout, format!("{terminal}\n/\n1024\n"));
}
