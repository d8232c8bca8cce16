//! Help, argument parsing and errors that all commands share.

use witty_testing::Sandbox;

use crate::support::assert_contains;

#[test]
fn prints_help_and_version_without_starting_server() {
    let witty = Sandbox::new();
    let help = witty.ok(&["--help"]);
    for command in ["send-keys", "get-text", "attach", "server", "plugin"] {
        assert_contains(&help, &format!("\n  {command} "));
    }
    assert_contains(&witty.ok(&["tab", "--help"]), "create");
    assert_contains(&witty.ok(&["tab", "create", "-h"]), "--cwd <DIR>");
    assert_contains(&witty.ok(&["help", "wait"]), "--regex");
    assert_contains(&witty.ok(&["server", "stop", "--help"]), "--force");
    assert_eq!(witty.ok(&["--version"]), concat!("witty ", env!("CARGO_PKG_VERSION")));
    assert!(!witty.get_path(".local").exists());

    witty.ok(&["list"]);
    assert_eq!(witty.ok(&["--help"]), help, "the help differs when a server is running");
}

#[test]
fn rejects_invalid_arguments_without_changing_panes() {
    let witty = Sandbox::new();
    let pane = witty
        .tab("trap 'echo resized' WINCH; echo ready; while read line; do echo got $line; done");
    witty.wait(&pane, "ready");
    witty.write_file("plain-file", "");
    let layout = witty.run_json(&["list"]);
    let cases: &[(&[&str], &str)] = &[
        (&["get-text", "-p", "99"], "pane not found: 99"),
        (&["send-keys", "-p", "nope", "x"], "pane not found: \"nope\""),
        (&["split", "close", "-p", "0"], "pane not found: 0"),
        (&["split", "v", "-p", "99"], "pane not found: 99"),
        (&["-s", "7", "list"], "session not found: 7"),
        (&["send-keys", "--bogus", "x"], "'--bogus'"),
        (&["send-keys", "a", "b"], "unexpected argument 'b'"),
        (&["get-txt"], "get-text"),
        (&["tab"], "requires a subcommand"),
        (&["server", "stop", "--bogus"], "'--bogus'"),
        (&["--size", "big"], "COLSxROWS"),
        (&["split", "sideways"], "one of vertical, horizontal"),
        (&["split", "-p", "1", "close"], "--pane must be placed after the subcommand `close`"),
        (&["split", "v", "--ratio", "1"], "0 < ratio < 1"),
        (&["get-text", "-n", "many"], "for --lines: expected an integer"),
        (&["get-text", "-n", "-1"], "`lines`"),
        (&["wait", "--regex", "("], "unclosed group"),
        (&["wait"], "exactly one of"),
        (&["tab", "create", "--size", "9999x1"], "expected 2x1 to 2000x1000"),
        (&["tab", "create", "--env", "=x"], "environment variable"),
        (&["split", "v", "--", "no-such-program"], "cannot run `no-such-program`: No such file"),
        (&["split", "v", "--", "./plain-file"], "cannot run `./plain-file`: Permission denied"),
        (&["split", "v", "--cwd", "/no/such/folder"], "directory /no/such/folder: No such file"),
        (&["split", "v", "--cwd", "plain-file"], "Not a directory"),
        (&["session", "create", "./missing"], "missing: No such file"),
        (&["session", "create", "a\x1b[2Jb"], "no control characters"),
    ];
    for (arguments, expected_error) in cases {
        assert_contains(&witty.error(arguments), expected_error);
    }
    assert_eq!(witty.run_json(&["list"]), layout);
    witty.send_keys(&pane, "hello{Enter}");
    witty.wait(&pane, "got hello");
    assert_eq!(witty.get_screen_text(&pane), "ready\nhello\ngot hello");
}

#[test]
fn passes_option_like_text_as_value() {
    let witty = Sandbox::new();
    let pane = witty.tab("cat");
    witty.ok(&["send-keys", "-p", &pane, "--", "--json"]);
    assert_eq!(witty.ok(&["wait", "-p", &pane, "--text", "--json"]), "--json");
}

#[test]
fn lists_bundled_plugins() {
    let plugins = Sandbox::new().run_json(&["plugin", "list"]);
    let cli = plugins.as_array().unwrap().iter().find(|plugin| plugin["name"] == "cli").unwrap();
    assert_eq!(cli["capabilities"], serde_json::json!(["invoke", "serve"]));
    assert_eq!(cli["sha256"].as_str().unwrap().len(), 64);
    for plugin in plugins.as_array().unwrap() {
        assert!(plugin["state"] == "running" && plugin["builtin"] == true, "{plugin}");
    }
}
