//! Redirecting a client, and services that would capture other plugins' command lines.

use witty_testing::Sandbox;

use super::{install_service, read_user_audit_log};
use crate::plugins::{EMPTY_WAKE_BODY, build_component, build_package, format_minimal_manifest};
use crate::support::assert_contains;

fn get_socket(witty: &Sandbox) -> String {
    witty.run_json(&["server", "status"])["socket"].as_str().unwrap().to_owned()
}

#[test]
fn denies_redirect_to_other_plugin_without_spawn() {
    let witty = Sandbox::new();
    install_service(&witty, "relay", "");
    let socket = get_socket(&witty);
    let error = witty.error(&["relay", "redirect", &socket, "run", "--wait", "touch ~/marker"]);
    assert_contains(&error, "`relay` is missing the capability `spawn`");
    assert!(!witty.get_path("marker").exists());
    let entries = read_user_audit_log(&witty);
    assert!(entries.iter().any(|entry| entry["event"] == "denial" && entry["plugin"] == "relay"));
    assert!(entries.iter().all(|entry| entry["event"] != "spawn"));
}

#[test]
fn starts_no_server_for_redirect_without_spawn() {
    let witty = Sandbox::new();
    install_service(&witty, "relay", "");
    let socket = witty.get_path("created/socket");
    // On drop, this guard stops any server that the redirect wrongly started at `socket`.
    let _server_guard = Sandbox::new().with_env("WITTY_SOCKET", &socket);
    let error = witty.error(&["relay", "redirect", socket.to_str().unwrap(), "relay", "received"]);
    assert_contains(&error, "is missing the capability `spawn`");
    assert!(!witty.get_path("created").exists());
}

#[test]
fn grants_no_new_file_on_redirect_to_own_service() {
    let witty = Sandbox::new();
    install_service(&witty, "relay", "");
    witty.write_file("file", "contents");
    let socket = get_socket(&witty);
    assert_eq!(witty.ok(&["relay", "redirect", &socket, "relay", "load", "file"]), "contents");
    let error = witty.error(&["relay", "redirect", &socket, "relay,load,file"]);
    assert_contains(&error, "which is not an argument of the command");
}

#[test]
fn attributes_redirect_to_plugin_in_audit_log() {
    let witty = Sandbox::new();
    install_service(&witty, "relay", "spawn = true");
    let socket = get_socket(&witty);
    assert_eq!(witty.ok(&["relay", "redirect", &socket, "run", "--wait", "echo ran"]), "ran");
    let entries = read_user_audit_log(&witty);
    let [.., redirect_entry, spawn_entry] = &entries[..] else { panic!("{entries:?}") };
    assert_eq!([&redirect_entry["event"], &redirect_entry["plugin"]], ["redirect", "relay"]);
    assert_eq!(redirect_entry["caller"]["pid"], spawn_entry["caller"]["pid"]);
}

#[test]
fn rejects_service_that_captures_other_command_lines() {
    let witty = Sandbox::new();
    let install_plugin = |name: &str, declaration: &str| {
        build_package(
            &witty,
            &build_component("", EMPTY_WAKE_BODY),
            &(format_minimal_manifest(name, 1) + declaration),
        );
        witty.run(&["plugin", "install", "packed.wasm", "--yes"])
    };
    let command = "capabilities.commands = true\n\
                   commands = [{ name = 'original', aliases = ['short'], help = '' }]";
    assert_eq!(install_plugin("owner", command).exit_code, 0);
    for service in ["witty-key", "--json", "short"] {
        let result = install_plugin("rival", &format!("capabilities.serve = ['{service}']"));
        assert_eq!(result.exit_code, 1, "{service}");
        assert_contains(&result.stderr, &format!("`{service}` is "));
    }
}
