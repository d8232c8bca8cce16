//! Starting, finding and stopping the server.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;

use rustix::process::Signal;
use witty_protocol::{Handshake, ToClient, Version};
use witty_testing::{ChildGuard, Sandbox, wait_for_output};

use crate::support::{
    SOCKET_PATH, assert_contains, connect_to_server, is_running, send_signal, wait_for_status,
    wait_until,
};

#[test]
fn starts_one_server_for_concurrent_commands() {
    let witty = Sandbox::new();
    assert_contains(&witty.error(&["server", "status"]), "no server is running");
    let clients: Vec<_> = (0..12).map(|_| witty.spawn(&["tab", "create", "--", "cat"])).collect();
    let mut ids: Vec<u32> = clients
        .into_iter()
        .map(|client| wait_for_output(client).stdout.trim().parse().unwrap())
        .collect();
    ids.sort();
    assert_eq!(ids, Vec::from_iter(1..=12));
    let status = witty.run_json(&["server", "status"]);
    assert!(status["panes"] == 12 && status["sessions"] == 1, "{status}");
    let directory_metadata = witty.get_path(SOCKET_PATH).parent().unwrap().metadata().unwrap();
    assert_eq!(directory_metadata.permissions().mode() & 0o777, 0o700);
}

#[test]
fn refuses_stop_with_running_jobs_unless_forced() {
    let witty = Sandbox::new();
    let pane = witty.create_shell_tab();
    let pid = witty.get_server_pid();
    witty.send_keys(&pane, "sh -c 'echo started; exec sleep 600'{Enter}");
    witty.wait(&pane, "^started");
    assert_contains(&witty.error(&["server", "stop"]), "--force");
    witty.send_keys(&pane, "{Ctrl-c}");
    witty.wait(&pane, r"^\$ $");
    witty.send_keys(&pane, "sleep 600 & witty server stop; kill $!; wait; echo waited{Enter}");
    witty.wait(&pane, "^error: .* have running programs");
    witty.wait(&pane, "^waited");
    witty.ok(&["server", "stop"]);
    assert!(!is_running(pid));

    let program_pid = witty.wait(&witty.tab("echo $$; exec sleep 600"), r"\d");
    witty.ok(&["server", "stop", "--force"]);
    assert!(!is_running(program_pid));
    assert_eq!(witty.run_json(&["server", "stop"])["stopped"], false);
}

#[test]
fn does_not_reuse_ids_after_crash() {
    let witty = Sandbox::new();
    witty.write_config("[sessions]\nrestore = false");
    assert_eq!([witty.tab("cat"), witty.tab("cat")], ["1", "2"]);
    let pid = witty.get_server_pid();
    send_signal(pid, Signal::KILL);
    let poll_stopped =
        || witty.run(&["server", "status"]).stderr.contains("no server").then_some(());
    wait_until("the server has exited", poll_stopped);
    assert!(witty.tab("cat").parse::<u32>().unwrap() > 2);
    assert_contains(&witty.error(&["send-keys", "-p", "2", "x"]), "pane not found");
}

#[test]
fn runs_in_foreground_until_sigterm() {
    let witty = Sandbox::new();
    let mut server = ChildGuard(witty.spawn(&["server", "run"]));
    wait_until("the server responds", || {
        (witty.run(&["server", "status"]).exit_code == 0).then_some(())
    });
    assert_eq!(witty.get_server_pid(), server.0.id());
    assert_contains(&witty.error(&["server", "run"]), "already running");
    send_signal(server.0.id(), Signal::TERM);
    assert!(wait_for_status(&mut server.0).success());
    assert!(!witty.get_path(SOCKET_PATH).exists());
}

#[test]
fn starts_separate_server_for_long_socket_path() {
    let first_sandbox = Sandbox::new();
    first_sandbox.tab("cat");
    let socket = first_sandbox.get_path(&format!("{}/socket", "deep/".repeat(30)));
    let second_sandbox = Sandbox::new()
        .with_env("HOME", first_sandbox.get_path(""))
        .with_env("WITTY_SOCKET", socket);
    assert_eq!(second_sandbox.tab("witty session list; cat"), "1");
    second_sandbox.wait("1", "1 panes");
    assert_ne!(first_sandbox.get_server_pid(), second_sandbox.get_server_pid());
}

#[test]
fn preserves_regular_file_at_socket_path() {
    let witty = Sandbox::new();
    let file = witty.write_file(SOCKET_PATH, "precious");
    assert_contains(&witty.error(&["list"]), "is not a socket");
    assert_eq!(std::fs::read_to_string(file).unwrap(), "precious");
}

#[test]
fn survives_malformed_and_idle_clients() {
    let witty = Sandbox::new();
    let pane = witty.create_shell_tab();

    let _idle_connection = connect_to_server(&witty);
    for malformed_message in
        [&b"\xff\xff\xff\xff"[..], b"\x03\0\0\0\xff\xff\xff", b"GET / HTTP/1.1\r\n\r\n"]
    {
        connect_to_server(&witty).write_all(malformed_message).unwrap();
    }
    assert_eq!(witty.get_screen_text(&pane), "$");
}

#[test]
fn rejects_client_with_newer_protocol() {
    let witty = Sandbox::new();
    let pane = witty.create_shell_tab();
    let newer_client = connect_to_server(&witty);
    witty_protocol::write_message(
        &newer_client,
        &Handshake::Connect(Version { protocol: 999, release: "9.0.0".into() }),
    )
    .unwrap();
    let ToClient::Failed(error) = witty_protocol::read_message(&newer_client).unwrap() else {
        panic!("expected `ToClient::Failed` for protocol 999")
    };
    assert_contains(&error, "9.0.0");
    assert_contains(&error, env!("CARGO_PKG_VERSION"));
    assert_eq!(witty.get_screen_text(&pane), "$");
}
