//! Writing a plugin, outside this repository.

use std::time::Duration;

use witty_testing::{Sandbox, find_witty, wait_for_output_within};

use super::{EMPTY_WAKE_BODY, build_component};
use crate::support::assert_contains;

/// The timeout of `cargo test`, which may have to compile all of the plugin's dependencies.
const BUILD_TIMEOUT: Duration = Duration::from_mins(30);

#[test]
fn builds_installs_and_tests_scaffolded_plugin() {
    let sandbox = Sandbox::new();
    let pane = sandbox.create_shell_tab();
    sandbox.ok(&["plugin", "new", "greet"]);
    assert_contains(&sandbox.error(&["plugin", "new", "greet"]), "exists");
    sandbox.install("greet");
    assert_eq!(sandbox.ok(&["greet", "hello"]), "Hello, world!");
    assert_eq!(sandbox.run_json(&["greet", "hello", "you"]), "Hello, you!");
    assert_contains(&sandbox.ok(&["--help"]), "greet");
    assert_contains(&sandbox.ok(&["greet", "hello", "--help"]), "Whom to greet [default: world]");
    assert_eq!(sandbox.get_screen_text(&pane), "$");

    sandbox.ok(&["server", "stop"]);
    assert_contains(&sandbox.ok(&["greet", "--help"]), "Print a greeting");
    let mut test_command = sandbox.prepare_build_program("cargo");
    test_command
        .args(["test", "--test", "hello"])
        .current_dir(sandbox.get_path("greet"))
        .env("CARGO_BIN_EXE_witty", find_witty());
    let result = wait_for_output_within(test_command.spawn().unwrap(), BUILD_TIMEOUT);
    assert!(
        result.exit_code == 0 && result.stdout.contains("prints_greeting ... ok"),
        "{result:#?}"
    );
}

#[test]
fn reports_invalid_manifests() {
    let witty = Sandbox::new();
    witty.write_file("code.wasm", build_component("", EMPTY_WAKE_BODY));
    for (manifest, expected_error) in [
        ("name = '../up'", "invalid plugin name"),
        ("name = 'a'\n[capabilities]\nscreens = true", "unknown variant `screens`"),
        ("name = 'a'\n[capabilities]\ninvoke = true", "expected a list of names"),
        ("name = 'a'\n[capabilities]\nread-files = ['~/a/../..']", "have no `..`"),
        ("name = 'a'\ndescription = \"\\u001b[2J\"", "plain text"),
        ("name = 'a'\n[panes]\nset-variables = { PATH = '/tmp' }", "requires `spawn = true`"),
        ("name = 'a'\n[[commands]]\nname = 'a'\nhelp = ''", "requires `commands = true`"),
    ] {
        witty.write_file("plugin.toml", format!("version = '1'\n{manifest}"));
        assert_contains(&witty.error(&["plugin", "build", "--wasm", "code.wasm"]), expected_error);
    }
    assert_contains(&witty.error(&["plugin", "build", "nowhere"]), "has no plugin.toml");
    assert_contains(&witty.error(&["plugin", "new", "My Plugin"]), "lower-case");
}
