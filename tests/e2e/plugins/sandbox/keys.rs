//! Two commands that declare one key.

use witty_testing::Sandbox;

use crate::plugins::{EMPTY_WAKE_BODY, build_component, build_package, format_minimal_manifest};
use crate::support::{assert_contains, attach_in_outer_pane};

/// Installs a plugin whose only command has `key`, and returns the command's output.
fn install_with_key(witty: &Sandbox, name: &str, version: u32, key: char) -> String {
    let command = format!(
        "capabilities.commands = true\n[[commands]]\nname = '{name}'\nhelp = ''\nkey = '{key}'"
    );
    build_package(
        witty,
        &build_component("", EMPTY_WAKE_BODY),
        &(format_minimal_manifest(name, version) + &command),
    );
    witty.ok(&["plugin", "install", "packed.wasm", "--yes"])
}

#[test]
fn keeps_conflicting_key_for_bundled_plugin() {
    let witty = Sandbox::new();
    let output = install_with_key(&witty, "aaa", 1, 'a');
    let conflict = "assigned to `dashboard` of the plugin `dashboard`";
    assert_contains(&output, conflict);
    assert_contains(&witty.ok(&["plugin", "info", "aaa"]), conflict);
    assert_contains(&witty.ok(&["server", "status"]), conflict);

    let outer_sandbox = Sandbox::new();
    let viewer = attach_in_outer_pane(&outer_sandbox, &witty, "100x20", "attach");
    outer_sandbox.wait(&viewer, r"^\$");
    outer_sandbox.send_keys(&viewer, r"{Ctrl-\}a");
    outer_sandbox.wait(&viewer, "dashboard: ");
}

#[test]
fn keeps_key_for_first_plugin_across_upgrade_and_restart() {
    let witty = Sandbox::new();
    install_with_key(&witty, "zzz", 1, 'g');
    install_with_key(&witty, "aaa", 1, 'g');
    install_with_key(&witty, "zzz", 2, 'g');
    witty.ok(&["server", "stop"]);
    assert_contains(&witty.ok(&["plugin", "info", "aaa"]), "of the plugin `zzz`; bind another key");

    witty.ok(&["plugin", "remove", "zzz"]);
    assert!(witty.run_json(&["plugin", "info", "aaa"])["reason"].is_null());
}

#[test]
fn reports_conflict_with_default_binding_until_configured() {
    let witty = Sandbox::new();
    let conflict = "assigned to the default binding for `tab create`";
    assert_contains(&install_with_key(&witty, "aaa", 1, 't'), conflict);
    for binding in ["'ctrl+shift+t' = 'tab create'", "'ctrl+shift+g' = 'aaa'"] {
        witty.write_config("[keys]");
        assert_contains(&witty.ok(&["server", "status"]), conflict);
        witty.write_config(&format!("[keys]\n{binding}"));
        assert!(witty.run_json(&["server", "status"])["problem"].is_null(), "{binding}");
        assert!(witty.run_json(&["plugin", "info", "aaa"])["reason"].is_null(), "{binding}");
    }
}
