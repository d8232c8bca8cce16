//! The contents of the audit log, and logs that cannot be written.

use std::fs;
use std::os::unix::fs::OpenOptionsExt;

use rustix::fs::{CWD, Mode, OFlags, mkfifoat};
use serde_json::{Value, json};
use witty_testing::Sandbox;

use super::read_user_audit_log;
use crate::plugins::policy::create_sandbox_with_policy;
use crate::plugins::read_audit_log;
use crate::support::{assert_contains, can_use_namespaces, run_in_namespaces};

const URL: &str = "https://example.invalid/?token=SECRET";

fn create_audited_sandbox(log: &str) -> Sandbox {
    let witty = create_sandbox_with_policy("");
    witty.write_file("policy.toml", format!("audit.path = {:?}", witty.get_path(log)));
    witty
}

fn find_last_spawn(entries: Vec<Value>) -> Value {
    entries.into_iter().rfind(|entry| entry["event"] == "spawn").unwrap()
}

/// Opens a FIFO as a reader that never reads.
fn open_fifo_reader(witty: &Sandbox, path: &str) -> fs::File {
    let flags = OFlags::NONBLOCK.bits().cast_signed();
    fs::File::options().read(true).custom_flags(flags).open(witty.get_path(path)).unwrap()
}

#[test]
fn omits_arguments_from_user_log() {
    let witty = Sandbox::new();
    witty.ok(&["run", "--wait", "--", "echo", "-n", URL]);
    let entry = find_last_spawn(read_user_audit_log(&witty));
    assert!(entry["program"] == "echo" && entry["argument_count"] == 2, "{entry}");
    for line in [format!("echo '{URL}'"), "TOKEN=SECRET true".into()] {
        witty.ok(&["run", "--wait", &line]);
    }
    assert!(!format!("{:?}", read_user_audit_log(&witty)).contains("SECRET"));
}

#[test]
fn records_arguments_in_policy_log_unless_disabled() {
    let witty = create_audited_sandbox("audit");
    let pane = witty.ok(&["tab", "create", "--keep", "--", "echo", URL]);
    witty.ok(&["pane", "respawn", "-p", &pane, "--force"]);
    assert_eq!(
        find_last_spawn(read_audit_log(witty.get_path("audit")))["argv"],
        json!(["echo", URL])
    );

    let policy = format!("[audit]\npath = {:?}\narguments = false", witty.get_path("audit"));
    witty.write_file("policy.toml", policy);
    witty.ok(&["run", "--wait", "--", "echo", URL]);
    let entry = find_last_spawn(read_audit_log(witty.get_path("audit")));
    assert!(entry["argv"].is_null() && entry["program"] == "echo", "{entry}");
}

#[test]
fn rejects_actions_without_partial_entries_on_full_disk() {
    let witty = create_audited_sandbox("small/audit");
    let setup = "mkdir -p small && mount -t tmpfs -o size=64k tmpfs small";
    if !can_use_namespaces(&witty, setup) {
        return;
    }
    assert_eq!(run_in_namespaces(&witty, setup, &["plugin", "list"]).exit_code, 0);
    let mount =
        format!("/proc/{}/root{}", witty.get_server_pid(), witty.get_path("small").display());
    let pane = witty.tab("echo alive; cat");
    witty.wait(&pane, "alive");
    let original_pid = witty.run_json(&["pane", "info", "-p", &pane])["pid"].take();

    assert!(fs::write(format!("{mount}/filler"), vec![0; 1 << 20]).is_err());
    // The log's last page has space for a few more entries.
    let mut rejected_names = Vec::new();
    for name in (0..60).map(|index| format!("directory-{index}")) {
        let result = witty.run(&["run", "--wait", "--", "mkdir", &name]);
        if result.exit_code != 0 {
            assert_contains(&result.stderr, "No space left");
            rejected_names.push(name);
        }
    }
    assert!(
        !rejected_names.is_empty()
            && rejected_names.iter().all(|name| !witty.get_path(name).exists())
    );
    assert_contains(&witty.error(&["pane", "respawn", "-p", &pane, "--force"]), "No space left");
    assert_eq!(witty.run_json(&["pane", "info", "-p", &pane])["pid"], original_pid);
    assert_contains(&witty.ok(&["server", "status"]), "audit log");

    fs::remove_file(format!("{mount}/filler")).unwrap();
    witty.ok(&["run", "--wait", "--", "true"]);
    assert_eq!(find_last_spawn(read_audit_log(format!("{mount}/audit").into()))["program"], "true");
    assert!(!witty.ok(&["server", "status"]).contains("audit log"));
}

#[test]
fn starts_new_line_after_partial_entry() {
    let witty = create_audited_sandbox("audit");
    witty.write_file("audit", r#"{"event":"spa"#);
    witty.ok(&["list"]);
    let text = fs::read_to_string(witty.get_path("audit")).unwrap();
    let entry: Value = serde_json::from_str(text.lines().nth(1).unwrap()).unwrap();
    assert_eq!(entry["event"], "open");
}

#[test]
fn reports_policy_fifo_without_reader() {
    let witty = create_audited_sandbox("audit");
    mkfifoat(CWD, witty.get_path("audit"), Mode::RWXU).unwrap();
    assert_contains(&witty.error(&["list"]), "FIFO with no reader");
    assert_contains(&witty.ok(&["server", "status"]), "FIFO with no reader");
    let _reader = open_fifo_reader(&witty, "audit");
    witty.ok(&["list"]);
}

#[test]
fn reports_user_fifo_without_reader() {
    let witty = Sandbox::new();
    witty.ok(&["list"]);
    let log = witty.get_path(".local/state/witty/audit.jsonl");
    mkfifoat(CWD, witty.get_path("fifo"), Mode::RWXU).unwrap();
    fs::rename(witty.get_path("fifo"), log).unwrap();
    witty.ok(&["run", "--wait", "true"]);
    assert_contains(&witty.ok(&["server", "status"]), "FIFO with no reader");
}

#[test]
fn refuses_action_when_fifo_reader_stalls() {
    let witty = create_audited_sandbox("audit");
    mkfifoat(CWD, witty.get_path("audit"), Mode::RWXU).unwrap();
    let _reader = open_fifo_reader(&witty, "audit");
    witty.ok(&["plugin", "list"]);
    // Twelve copies of `argument` exceed the capacity of a pipe with any page size.
    let argument = "x".repeat(100_000);
    let arguments = [&["run", "--", "true"][..], &[&*argument; 12]].concat();
    assert_contains(&witty.error(&arguments), "its reader has stopped reading");
    assert_contains(&witty.ok(&["server", "status"]), "its reader has stopped reading");
}

#[test]
fn reports_policy_file_that_is_fifo() {
    let witty = create_sandbox_with_policy("");
    fs::remove_file(witty.get_path("policy.toml")).unwrap();
    mkfifoat(CWD, witty.get_path("policy.toml"), Mode::RWXU).unwrap();
    assert_contains(&witty.error(&["list"]), "policy.toml is a FIFO");
}
