//! A failed `witty plugin` command has no side effects, and the install prompt is complete.

use std::fs;

use witty_testing::Sandbox;

use crate::plugins::policy::create_sandbox_with_policy;
use crate::plugins::{
    EMPTY_WAKE_BODY, PLUGIN_DIRECTORY, build_component, build_package, format_minimal_manifest,
    list_plugin_states,
};
use crate::support::assert_contains;

const GRANTS_PATH: &str = ".local/share/witty/grants.json";

/// Writes the plugin `name` to the plugin directory, without recording a grant.
fn write_plugin_file(witty: &Sandbox, name: &str, wake_body: &str) {
    let package_path =
        build_package(witty, &build_component("", wake_body), &format_minimal_manifest(name, 1));
    witty.write_file(&format!("{PLUGIN_DIRECTORY}/{name}.wasm"), fs::read(package_path).unwrap());
}

#[test]
fn does_not_store_failed_grant() {
    let witty = create_sandbox_with_policy("plugins.deny = ['denied']");
    write_plugin_file(&witty, "denied", EMPTY_WAKE_BODY);
    assert_contains(&witty.error(&["plugin", "grant", "denied"]), "forbids the plugin");
    write_plugin_file(&witty, "broken", "unreachable");
    assert_contains(&witty.error(&["plugin", "grant", "broken"]), "unreachable");
    witty.write_file("policy.toml", "[plugins]");
    assert_eq!(list_plugin_states(&witty, "denied"), ["1 needs-grant"]);
    assert_eq!(list_plugin_states(&witty, "broken"), ["1 needs-grant"]);
}

#[test]
fn keeps_config_after_failed_enable() {
    let witty = create_sandbox_with_policy("plugins.deny = ['mcp']");
    let text = "[plugins.mcp]\nenabled = false\n";
    let path = witty.write_config(text);
    assert_contains(&witty.error(&["plugin", "enable", "mcp"]), "forbids the plugin");
    assert_eq!(fs::read_to_string(path).unwrap(), text);
}

#[test]
fn keeps_installed_file_after_failed_install_or_remove() {
    let witty = Sandbox::new();
    write_plugin_file(&witty, "kept", EMPTY_WAKE_BODY);
    witty.ok(&["plugin", "grant", "kept"]);
    let file = witty.get_path(&format!("{PLUGIN_DIRECTORY}/kept.wasm"));
    let original_contents = fs::read(&file).unwrap();
    // With a directory in place of the lock file, every change to the grants fails.
    let lock = witty.get_path(&format!("{GRANTS_PATH}.lock"));
    fs::remove_file(&lock).unwrap();
    fs::create_dir(&lock).unwrap();

    build_package(
        &witty,
        &build_component("", EMPTY_WAKE_BODY),
        &format_minimal_manifest("kept", 2),
    );
    for arguments in [&["install", "packed.wasm", "--yes"][..], &["remove", "kept"]] {
        assert_contains(&witty.error(&[&["plugin"], arguments].concat()), "grants.json.lock");
        assert!(fs::read(&file).is_ok_and(|bytes| bytes == original_contents), "{arguments:?}");
        assert_eq!(list_plugin_states(&witty, "kept"), ["1 running"]);
    }
}

#[test]
fn lists_indirect_permissions_in_prompt() {
    let witty = Sandbox::new();
    let manifest = format_minimal_manifest("cli", 1)
        + "capabilities = { serve = ['cli'], commands = true, layout = true, arrange = true, \
           ui = true, store = true }\n\
           panes.shared-processes = ['--daemon']\n\
           [[commands]]\nname = 'export'\naliases = ['dump']\nhelp = ''\nkey = 'g'\n\
           parameters = [{ name = 'output', file = 'write' }]";
    let package_path = build_package(&witty, &build_component("", EMPTY_WAKE_BODY), &manifest);
    let install_prompt = witty.error(&["plugin", "install", "packed.wasm"]);
    witty.write_file(&format!("{PLUGIN_DIRECTORY}/cli.wasm"), fs::read(package_path).unwrap());
    let grant_prompt = witty.run(&["plugin", "grant", "cli"]).stderr;
    for expected in [
        "every command line that no other plugin serves",
        "read or overwrite any file that they name",
        "attach that to a session",
        "export, dump; offer them to agents as tools; overwrite the file that you pass to export",
        "Ctrl+Shift+G",
        "the arguments and directories of their processes",
        "a daemon with the argument --daemon",
        "names and labels",
        "stop a server that has no panes",
        "overlays that receive what you type",
        "what earlier plugins of that name kept",
        "It replaces witty's own `cli`",
    ] {
        assert_contains(&install_prompt, expected);
        assert_contains(&grant_prompt, expected);
    }
}
