//! Machines that share one home each have a server and saved state.

use std::fs;
use std::os::unix::net::UnixListener;

use rustix::process::Signal;
use serde_json::{Value, json};
use witty_testing::Sandbox;

use super::get_problem;
use crate::support::{
    SOCKET_PATH, assert_contains, can_use_namespaces, list_pane_ids, read_saved_state,
    run_in_namespaces, send_signal, wait_for_exit, wait_until_saved,
};

/// A machine id and a hostname, under which commands run. Dropping it stops its server.
struct Machine<'a> {
    witty: &'a Sandbox,
    setup: String,
}

impl<'a> Machine<'a> {
    fn new(witty: &'a Sandbox, id_digit: &str, hostname: &str) -> Option<Self> {
        let id_file =
            witty.write_file(&format!("machine-id-{id_digit}"), id_digit.repeat(32) + "\n");
        let setup =
            format!("mount --bind {} /etc/machine-id && hostname {hostname}", id_file.display());
        can_use_namespaces(witty, &setup).then(|| Self { witty, setup })
    }

    #[track_caller]
    fn run_json(&self, arguments: &[&str]) -> Value {
        let result = run_in_namespaces(self.witty, &self.setup, &[&["--json"], arguments].concat());
        assert_eq!(result.exit_code, 0, "{result:#?}");
        serde_json::from_str(&result.stdout).unwrap()
    }

    fn list_session_names(&self) -> Vec<Value> {
        let sessions = self.run_json(&["session", "list"]);
        sessions.as_array().unwrap().iter().map(|session| session["name"].clone()).collect()
    }
}

impl Drop for Machine<'_> {
    fn drop(&mut self) {
        run_in_namespaces(self.witty, &self.setup, &["server", "stop", "--force"]);
    }
}

#[test]
fn separates_server_and_state_per_machine() {
    let witty = Sandbox::new();
    let Some(first_machine) = Machine::new(&witty, "a", "first") else { return };
    let Some(second_machine) = Machine::new(&witty, "b", "second") else { return };
    let machines = [(&first_machine, "one"), (&second_machine, "two")];
    for (machine, name) in machines {
        assert_eq!(machine.run_json(&["session", "create", ".", name])["pane"], 1);
    }
    assert_eq!(
        first_machine.run_json(&["server", "status"])["socket"],
        json!(witty.get_path(SOCKET_PATH))
    );
    assert_ne!(
        first_machine.run_json(&["mcp", "token"]),
        second_machine.run_json(&["mcp", "token"])
    );
    let mut status = second_machine.run_json(&["server", "status"]);
    let other_sessions = witty.get_path(".local/state/witty/saved");
    assert_contains(status["problem"].take().as_str().unwrap(), other_sessions.to_str().unwrap());
    assert_eq!(second_machine.run_json(&["server", "restart"]), status);
    for (machine, _) in machines {
        machine.run_json(&["server", "stop", "--force"]);
    }
    for (machine, name) in machines.into_iter().rev() {
        assert_eq!(machine.list_session_names(), [name]);
    }
}

#[test]
fn separates_stopped_machines_on_a_file_system_that_may_be_shared() {
    for socket_name in [SOCKET_PATH, "socket"] {
        let witty = Sandbox::new();
        let socket = witty.get_path(socket_name);
        let witty = witty.with_env("WITTY_SOCKET", socket);
        let Some(first_machine) = Machine::new(&witty, "a", "first") else { return };
        let Some(second_machine) = Machine::new(&witty, "b", "second") else { return };
        // The ramfs exists in one mount namespace, so one script acts as both machines.
        let script = [
            "mkdir -p .local && mount -t ramfs ramfs .local",
            r#"trap '"$0" server stop --force' EXIT"#,
            &first_machine.setup,
            r#""$0" session create . one && "$0" server stop --force"#,
            &second_machine.setup,
            r#""$0" --json session list >second && "$0" server status >status"#,
            r#""$0" server stop --force"#,
            &first_machine.setup,
            r#""$0" --json session list >first"#,
        ];
        let result =
            run_in_namespaces(&witty, &script.join(" && "), &["server", "stop", "--force"]);
        assert_eq!(result.exit_code, 0, "{result:#?}");
        let read_output = |name| fs::read_to_string(witty.get_path(name)).unwrap();
        assert_eq!(read_output("second").trim(), "[]");
        assert_contains(&read_output("status"), "the other saved sessions are in");
        assert_contains(&read_output("first"), r#""one""#);
    }
}

#[test]
fn keeps_a_restarted_servers_directory_from_another_machine() {
    let witty = Sandbox::new();
    let Some(first_machine) = Machine::new(&witty, "a", "first") else { return };
    let Some(second_machine) = Machine::new(&witty, "b", "second") else { return };
    first_machine.run_json(&["session", "create", ".", "project"]);
    first_machine.run_json(&["server", "restart"]);
    assert!(second_machine.list_session_names().is_empty());
}

#[test]
fn keeps_sessions_and_ids_when_the_machine_id_changes() {
    let witty = Sandbox::new();
    let Some(machine) = Machine::new(&witty, "a", "host") else { return };
    machine.run_json(&["session", "create", ".", "project"]);
    drop(machine);
    let machine = Machine::new(&witty, "b", "host").unwrap();
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(machine.list_session_names(), ["project"]));
        }
    });
    assert_eq!(machine.run_json(&["tab", "create"])["pane"], 2);
    assert_eq!(
        machine.run_json(&["server", "status"])["socket"],
        json!(witty.get_path(SOCKET_PATH))
    );
}

#[test]
fn keeps_sessions_after_a_kill_and_a_reboot_with_another_hostname() {
    let witty = Sandbox::new();
    witty.ok(&["session", "create", ".", "project"]);
    wait_until_saved(&witty, "project");
    let pid = witty.get_server_pid();
    send_signal(pid, Signal::KILL);
    wait_for_exit(pid);
    for name in ["machine.json", "run/machine.json"] {
        let path = witty.get_path(".local/state/witty").join(name);
        let mut claim: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
        claim["machine"]["hostname"] = "previous".into();
        claim["machine"]["boot_id"] = "previous".into();
        fs::write(path, claim.to_string()).unwrap();
    }
    assert_eq!(list_pane_ids(&witty), [1]);
    assert_eq!(get_problem(&witty), "");
}

#[test]
fn keeps_sessions_when_the_hostname_changes() {
    let witty = Sandbox::new();
    let Some(machine) = Machine::new(&witty, "a", "before") else { return };
    machine.run_json(&["session", "create", ".", "project"]);
    drop(machine);
    let machine = Machine::new(&witty, "a", "after").unwrap();
    assert_eq!(machine.list_session_names(), ["project"]);
    assert_eq!(
        machine.run_json(&["server", "status"])["socket"],
        json!(witty.get_path(SOCKET_PATH))
    );
}

#[test]
fn starts_a_server_while_another_machine_holds_the_lock() {
    let witty = Sandbox::new();
    // A released server on NFS leaves a held lock, and a socket that refuses connections.
    let lock = fs::File::open(witty.write_file(&format!("{SOCKET_PATH}.lock"), "")).unwrap();
    lock.lock().unwrap();
    drop(UnixListener::bind(witty.get_path(SOCKET_PATH)).unwrap());
    let other_sessions = include_str!("../../fixtures/saved-1.json");
    witty.write_file(".local/state/witty/saved/sessions.json", other_sessions);

    let pane = witty.tab("witty list; exec cat");
    witty.wait(&pane, r"\d");
    assert_eq!(list_pane_ids(&witty), [1]);
    witty.ok(&["server", "stop", "--force"]);
    assert_eq!(read_saved_state(&witty), other_sessions);
    assert!(witty.get_path(SOCKET_PATH).exists());

    drop(lock);
    assert_eq!(list_pane_ids(&witty), [1]);
}

#[test]
fn does_not_mistake_an_unreachable_local_server_for_another_machine() {
    let witty = Sandbox::new();
    witty.create_shell_tab();
    fs::rename(witty.get_path(SOCKET_PATH), witty.get_path("moved")).unwrap();
    drop(UnixListener::bind(witty.get_path(SOCKET_PATH)).unwrap());
    let result = witty.run(&["list"]);
    fs::rename(witty.get_path("moved"), witty.get_path(SOCKET_PATH)).unwrap();
    assert_contains(&result.stderr, "does not respond");
}
