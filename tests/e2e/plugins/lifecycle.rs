//! Installing, replacing and removing plugins under a running server.

use std::fs;

use witty_testing::{Sandbox, wait_for_output};

use super::{
    EMPTY_WAKE_BODY, PLUGIN_DIRECTORY, PROBE_WASM, build_component, build_package,
    create_sandbox_with_probe, format_minimal_manifest, list_plugin_states, spawn_until_ready,
    wait_for_failure,
};
use crate::support::{assert_contains, wait_until};

#[test]
fn prompts_with_capabilities_before_install() {
    let witty = Sandbox::new();
    witty.write_file("probe.wasm", &*PROBE_WASM);
    let prompt = witty.error(&["plugin", "install", "probe.wasm"]);
    for line in [
        "  - read everything that your panes show (screen)",
        "  ! type into your panes",
        "  ! read, write and remove files in: ~/writable (write-files)",
        "  ! run these commands of other plugins: probe *, session list (invoke)",
        "  ! start programs in new panes; in every pane, set SET_BY_PROBE (spawn)",
        "! amounts to running programs as you",
        "nothing was installed",
    ] {
        assert_contains(&prompt, line);
    }
    assert!(list_plugin_states(&witty, "probe").is_empty());
    assert_eq!(witty.run_with_input(&["plugin", "install", "probe.wasm"], b"y\n").exit_code, 0);
    assert_contains(&witty.ok(&["plugin", "info", "probe"]), "may type into your panes");
}

#[test]
fn requires_grant_for_new_or_changed_plugin_file() {
    let witty = Sandbox::new();
    let pane = witty.create_shell_tab();
    let file = witty.write_file(&format!("{PLUGIN_DIRECTORY}/dropped.wasm"), &*PROBE_WASM);
    assert_eq!(list_plugin_states(&witty, "probe"), ["1.0.0 needs-grant"]);
    assert_contains(&witty.error(&["probe", "try", "layout"]), "`witty plugin grant probe`");
    assert!(!witty.ok(&["--help"]).contains("probe"));
    witty.ok(&["plugin", "grant", "probe"]);

    let manifest = include_str!("../../probe/plugin.toml").replace("1.0.0", "2.0.0");
    fs::copy(build_package(&witty, &PROBE_WASM, &manifest), &file).unwrap();
    assert_eq!(list_plugin_states(&witty, "probe"), ["2.0.0 needs-grant", "1.0.0 running"]);
    let (pending_call, _) = spawn_until_ready(&witty, &["probe", "hang"]);
    witty.ok(&["plugin", "grant", "probe"]);
    assert_contains(&wait_for_failure(pending_call), "replaced by a reloaded instance; try again");
    assert_eq!(list_plugin_states(&witty, "probe"), ["2.0.0 running"]);

    // The file watcher detects the removal, with no command to trigger a rescan.
    let (pending_call, _) = spawn_until_ready(&witty, &["probe", "hang"]);
    fs::remove_file(file).unwrap();
    assert_contains(&wait_for_failure(pending_call), "the plugin file was removed");
    assert_eq!(witty.get_screen_text(&pane), "$");
}

#[test]
fn keeps_old_version_when_replacement_fails() {
    let witty = create_sandbox_with_probe("");
    let (pending_call, _) = spawn_until_ready(&witty, &["probe", "hang"]);
    let unknown_import = r#"(import "acme:magic/wand" (instance (export "wave" (func))))"#;
    for (wasm, expected_error) in [
        (build_component("", "unreachable"), "unreachable"),
        (build_component(unknown_import, EMPTY_WAKE_BODY), "acme:magic/wand"),
    ] {
        build_package(&witty, &wasm, &format_minimal_manifest("probe", 2));
        assert_contains(
            &witty.error(&["plugin", "install", "packed.wasm", "--yes"]),
            expected_error,
        );
        assert_eq!(list_plugin_states(&witty, "probe"), ["1.0.0 running"]);
        assert!(
            fs::read(witty.get_path(&format!("{PLUGIN_DIRECTORY}/probe.wasm"))).unwrap()
                == *PROBE_WASM
        );
    }
    witty.write_file(&format!("{PLUGIN_DIRECTORY}/probe.wasm"), &PROBE_WASM[..1000]);
    assert_eq!(list_plugin_states(&witty, "probe"), ["1.0.0 running", " failed"]);
    assert_eq!(witty.run_json(&["probe", "try", "layout"]), 0);

    witty.ok(&["plugin", "remove", "probe"]);
    assert_contains(&wait_for_failure(pending_call), "the plugin file was removed");
    assert!(list_plugin_states(&witty, "probe").is_empty());
}

#[test]
fn replaces_bundled_plugin_of_same_name_once_granted() {
    let witty = Sandbox::new();
    let pane = witty.create_shell_tab();
    let package_path = build_package(
        &witty,
        &PROBE_WASM,
        &include_str!("../../probe/plugin.toml").replace(r#""probe""#, r#""workspace""#),
    );
    witty.write_file(&format!("{PLUGIN_DIRECTORY}/mine.wasm"), fs::read(package_path).unwrap());
    assert_eq!(witty.get_screen_text(&pane), "$");
    witty.ok(&["plugin", "grant", "workspace"]);
    assert_eq!(list_plugin_states(&witty, "workspace"), ["1.0.0 running", "0.1.0 replaced"]);
    assert_contains(&witty.error(&["get-text"]), "unrecognized subcommand");
    assert_eq!(witty.run_json(&["probe", "try", "screen"]), "$");

    witty.ok(&["plugin", "remove", "workspace"]);
    assert_eq!(witty.get_screen_text(&pane), "$");
    assert_contains(
        &witty.error(&["plugin", "remove", "workspace"]),
        "cannot remove the bundled plugin",
    );
}

#[test]
fn rejects_command_or_service_name_in_use() {
    let witty = Sandbox::new();
    let declare_command =
        |name| format!("capabilities.commands = true\n[[commands]]\nname = '{name}'\nhelp = ''");
    for (declaration, expected_error) in [
        (declare_command("get-text"), "`get-text` is already used by the plugin `workspace`"),
        (declare_command("send-keys yes"), "`send-keys` is already used"),
        (declare_command("server stop"), "`server` is reserved for a built-in command"),
        ("capabilities.serve = ['list']".into(), "`list` is already used"),
        ("capabilities.serve = ['witty']".into(), "`witty` is reserved for a built-in command"),
        ("capabilities.serve = ['cli']".into(), "`cli` is already used by the plugin `cli`"),
    ] {
        build_package(
            &witty,
            &build_component("", EMPTY_WAKE_BODY),
            &(format_minimal_manifest("a-rival", 1) + &declaration),
        );
        assert_contains(
            &witty.error(&["plugin", "install", "packed.wasm", "--yes"]),
            expected_error,
        );
    }
}

#[test]
fn rejects_invalid_plugin_file_with_its_name() {
    let witty = Sandbox::new();
    let mut newer_api_plugin = PROBE_WASM.clone();
    while let Some(offset) = newer_api_plugin.windows(6).position(|window| window == b"@0.1.1") {
        newer_api_plugin[offset..][..6].copy_from_slice(b"@0.9.0");
    }
    for (name, bytes, expected_error) in [
        ("text.wasm", &b"hello"[..], "not WebAssembly"),
        ("core.wasm", &wat::parse_str("(module)").unwrap(), "a core module"),
        ("cut.wasm", &PROBE_WASM[..PROBE_WASM.len() / 2], "truncated or malformed"),
        ("bare.wasm", &build_component("", EMPTY_WAKE_BODY), "no manifest"),
        ("newer.wasm", &newer_api_plugin, "plugin API 0.9.0: expected 0.1.1"),
    ] {
        witty.write_file(name, bytes);
        let error = witty.error(&["plugin", "install", name, "--yes"]);
        for part in [name, expected_error] {
            assert_contains(&error, part);
        }
        witty.write_file(&format!("{PLUGIN_DIRECTORY}/{name}"), bytes);
        let listing = witty.ok(&["plugin", "list"]);
        let is_listed =
            listing.lines().any(|line| line.contains(name) && line.contains(expected_error));
        assert!(is_listed, "expected {name} with {expected_error:?} in:\n{listing}");
    }
    witty.ok(&["list"]);
}

#[test]
fn disables_plugin_without_reformatting_config() {
    let witty = Sandbox::new();
    let text = "# Mine.\r\n[plugins.workspace]\r\nenabled   = true # for now\r\n";
    let path = witty.write_config(text);
    witty.ok(&["plugin", "disable", "workspace"]);
    assert_eq!(fs::read_to_string(&path).unwrap(), text.replace("true", "false"));
    assert_contains(&witty.error(&["list"]), "is not running");
    witty.ok(&["plugin", "enable", "workspace"]);
    witty.ok(&["list"]);
    witty.ok(&["plugin", "disable", "cli"]);
    assert_eq!(
        fs::read_to_string(&path).unwrap(),
        text.to_owned() + "\r\n[plugins.cli]\r\nenabled = false\r\n"
    );
    assert_contains(&witty.error(&["plugin", "enable", "nothing"]), "unknown plugin");
}

#[test]
fn starts_plugin_once_for_concurrent_clients() {
    let witty = create_sandbox_with_probe("count_starts = true");
    for start_count in 2..=101 {
        witty.ok(&["server", "stop"]);
        for client in [(); 2].map(|()| witty.spawn(&["probe", "try", "starts"])) {
            assert_eq!(wait_for_output(client).stdout, format!("{start_count}\n"));
        }
        // `try store` returns once all earlier writes to the store are on disk.
        witty.ok(&["probe", "try", "store"]);
    }
}

#[test]
fn leaks_nothing_over_thousand_reloads() {
    let witty = create_sandbox_with_probe("");
    let proc_directory = format!("/proc/{}", witty.get_server_pid());
    let count_entries =
        |directory| fs::read_dir(format!("{proc_directory}/{directory}")).unwrap().count();
    let read_anonymous_kilobytes = || {
        let status = fs::read_to_string(format!("{proc_directory}/status")).unwrap();
        status
            .lines()
            .find_map(|line| {
                line.strip_prefix("RssAnon:")?.trim_end_matches("kB").trim().parse::<usize>().ok()
            })
            .unwrap()
    };
    let reload_probe = |reload_count| {
        for _ in 0..reload_count {
            witty.ok(&["plugin", "reload", "probe"]);
        }
    };
    reload_probe(50);
    let thread_count = count_entries("task");
    let fd_count = count_entries("fd");
    let initial_kilobytes = read_anonymous_kilobytes();
    reload_probe(1000);
    wait_until("the thread and descriptor counts return to their initial values", || {
        (count_entries("task") <= thread_count && count_entries("fd") <= fd_count).then_some(())
    });
    assert!(
        read_anonymous_kilobytes() < initial_kilobytes + 2000,
        "anonymous memory grew from {initial_kilobytes} kB to {} kB",
        read_anonymous_kilobytes()
    );
    assert_eq!(witty.run_json(&["probe", "try", "layout"]), 0);
}

#[test]
fn keeps_revocation_across_reinstall() {
    let witty = create_sandbox_with_probe("");
    witty.ok(&["plugin", "revoke", "probe", "layout"]);
    witty.ok(&["plugin", "install", "probe.wasm", "--yes"]);
    assert!(witty.run_json(&["probe", "try", "layout"])["denied"].is_string());

    let file = format!("{PLUGIN_DIRECTORY}/probe.wasm");
    let manifest = include_str!("../../probe/plugin.toml").replace("1.0.0", "2.0.0");
    witty.write_file(&file, fs::read(build_package(&witty, &PROBE_WASM, &manifest)).unwrap());
    witty.ok(&["plugin", "grant", "probe"]);
    witty.ok(&["plugin", "revoke", "probe"]);
    witty.write_file(&file, &*PROBE_WASM);
    assert_eq!(list_plugin_states(&witty, "probe"), ["1.0.0 needs-grant"]);
}

#[test]
fn rejects_replacement_of_disabled_plugin() {
    let witty = create_sandbox_with_probe("");
    witty.ok(&["plugin", "disable", "probe"]);
    build_package(
        &witty,
        &build_component("", "unreachable"),
        &format_minimal_manifest("probe", 2),
    );
    assert_contains(
        &witty.error(&["plugin", "install", "packed.wasm", "--yes"]),
        "nothing was installed",
    );
    witty.ok(&["plugin", "enable", "probe"]);
}
