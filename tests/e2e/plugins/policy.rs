//! Tests of the policy file's restrictions on plugins.

use witty_testing::Sandbox;

use super::{PROBE_WASM, install_probe, list_plugin_states, read_audit_log};
use crate::support::{assert_contains, run_while_saving, wait_until};

pub fn create_sandbox_with_policy(policy: &str) -> Sandbox {
    let witty = Sandbox::new();
    let path = witty.write_file("policy.toml", policy);
    witty.with_env("WITTY_POLICY", path)
}

#[test]
fn loads_only_allowed_plugins_despite_user_config() {
    let witty =
        create_sandbox_with_policy("[plugins]\nallow = ['builtin:*']\ndeny = ['workspace']");
    witty.write_config("[plugins.workspace]\nenabled = true");
    witty.write_file("probe.wasm", &*PROBE_WASM);
    assert_contains(
        &witty.error(&["plugin", "install", "probe.wasm", "--yes"]),
        "policy.toml forbids the plugin",
    );
    assert_contains(&witty.error(&["plugin", "grant", "workspace"]), "forbids the plugin");
    assert_contains(&witty.error(&["list"]), "forbids the plugin");
    assert_eq!(
        [list_plugin_states(&witty, "cli"), list_plugin_states(&witty, "workspace")],
        [["0.1.0 running"], ["0.1.0 blocked"]]
    );

    let digest =
        witty_package::Package::from_bytes(PROBE_WASM.clone()).unwrap().sha256().to_uppercase();
    witty.write_file("policy.toml", format!("[plugins]\nallow = ['builtin:*', 'sha256:{digest}']"));
    witty.ok(&["plugin", "install", "probe.wasm", "--yes"]);
    witty.ok(&["list"]);
}

#[test]
fn enforces_policy_during_non_atomic_save() {
    let policy = "[plugins]\ndeny = ['workspace']";
    let witty = create_sandbox_with_policy(policy);
    let assert_forbidden = || assert_contains(&witty.error(&["list"]), "forbids the plugin");
    assert_forbidden();
    run_while_saving(&witty.get_path("policy.toml"), policy, assert_forbidden);
}

#[test]
fn warns_about_misspelled_deny_entry() {
    let witty =
        create_sandbox_with_policy("[plugins]\ndeny = ['mcp*', 'unheard-of', 'builtin:tmxu']");
    witty.ok(&["list"]);
    assert_contains(
        &witty.ok(&["server", "status"]),
        "unknown plugin `tmxu`; did you mean `tmux`?",
    );
}

#[test]
fn withholds_denied_capability_despite_grant() {
    let witty = create_sandbox_with_policy(
        "[plugins]\ndeny-capabilities = ['http', 'screen']\n[history]\nsave = false",
    );
    install_probe(&witty, "");
    witty.ok(&["plugin", "grant", "probe"]);
    assert!(witty.run_json(&["probe", "try", "http"])["denied"].is_string());
    assert_contains(
        &witty.error(&["get-text", "-p", &witty.tab("cat")]),
        "is missing the capability `screen`",
    );
}

#[test]
fn blocks_all_plugins_under_invalid_policy() {
    let witty = create_sandbox_with_policy("");
    let pane = witty.create_shell_tab();
    for (policy, expected_error) in [
        ("[plugins", "line 1"),
        ("[plugins]\ndeny_capabilities = ['http']", "unknown field"),
        ("[plugins]\ndeny-capabilities = ['htp']", "unknown variant `htp`"),
        ("[plugins]\nallow = ['probe']", "expected `builtin:NAME`, or"),
        ("[plugins]\ndeny = ['probe.wasm']", "expected a plugin name"),
        ("[audit]\npath = '/dev/null/audit.jsonl'", "/dev/null"),
        ("[audit]\npath = '/dev/full'", "No space left"),
    ] {
        witty.write_file("policy.toml", policy);
        assert_contains(&witty.error(&["list"]), expected_error);
        for plugin in witty.run_json(&["plugin", "list"]).as_array().unwrap() {
            assert_eq!(plugin["state"], "blocked", "{plugin}");
        }
    }
    std::fs::remove_file(witty.get_path("policy.toml")).unwrap();
    assert_contains(&witty.error(&["list"]), "does not exist");
    witty.write_file("policy.toml", "\u{feff}[plugins]\r\n");
    assert_eq!(witty.get_screen_text(&pane), "$");
}

#[test]
fn rejects_caller_with_unloaded_policy() {
    let witty = Sandbox::new();
    witty.ok(&["list"]);
    let policy = witty.write_file("policy.toml", "");
    let witty = witty.with_env("WITTY_POLICY", policy);
    assert_contains(&witty.error(&["list"]), "has not loaded the policy");
    assert_contains(&witty.error(&["plugin", "list"]), "has not loaded the policy");
    witty.ok(&["server", "stop"]);
    witty.ok(&["list"]);
}

#[test]
fn writes_audit_log_to_policy_path() {
    let witty = create_sandbox_with_policy("");
    let uid = rustix::process::geteuid().as_raw();
    let [path_template, log] =
        ["{uid}".into(), uid.to_string()].map(|name| witty.get_path(&format!("company/{name}")));
    witty.write_file("policy.toml", format!("audit.path = {path_template:?}"));
    witty.ok(&["plugin", "list"]);
    std::fs::rename(&log, witty.get_path("rotated")).unwrap();
    witty.tab("cat");
    witty.ok(&["plugin", "disable", "mcp"]);
    for (event, plugin) in [("spawn", "workspace"), ("stop", "mcp")] {
        wait_until(event, || {
            let mut entries = read_audit_log(log.clone()).into_iter();
            entries.find(|entry| {
                entry["event"] == event && entry["plugin"] == plugin && entry["uid"] == uid
            })
        });
    }
}

#[test]
fn reports_and_preserves_corrupt_grants_file() {
    let witty = Sandbox::new();
    let grants = witty.write_file(".local/share/witty/grants.json", "{");
    assert_contains(&witty.error(&["list"]), "grants.json");
    assert_contains(&witty.error(&["plugin", "grant", "cli"]), "grants.json");
    assert_eq!(std::fs::read_to_string(grants).unwrap(), "{");
}
