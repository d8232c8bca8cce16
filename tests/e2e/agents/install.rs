//! Installing hooks in agents' settings files, and removing them.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::Value;
use witty_testing::{Sandbox, wait_for_output};

use super::mock_agent::MockAgent;
use crate::support::{SOCKET_PATH, assert_contains};

const USER_SETTINGS: &str = "{\r\n\t\"statusLine\" : {\"type\":\"command\", \"command\":\"mine\"},\r\n\t\"hooks\": {\r\n\t\t\"Stop\": [ {\"hooks\": [{\"type\":\"command\",\"command\":\"other\"}]} ]\r\n\t},\r\n\t\"a\":1\r\n}";

#[test]
fn restores_settings_bytes_after_repeated_install_and_uninstall() {
    let witty = Sandbox::new();
    let config_directory = witty.get_path("elsewhere");
    let witty = witty.with_env("CLAUDE_CONFIG_DIR", &config_directory);
    let settings_path = witty.write_file("dotfiles/claude.json", USER_SETTINGS);
    fs::set_permissions(&settings_path, Permissions::from_mode(0o640)).unwrap();
    for file in [".claude/x", ".claude-work/history.jsonl", "elsewhere/x"] {
        witty.write_file(file, "");
    }
    let settings_link = witty.get_path(".claude/settings.json");
    let created_files = [".claude-work", "elsewhere"]
        .map(|directory| witty.get_path(directory).join("settings.json"));
    symlink(&settings_path, &settings_link).unwrap();
    let unrelated_settings = witty.write_file(".claude-mem/settings.json", "{}");
    witty.ok(&["agent", "doctor"]);
    assert_eq!(
        fs::read_to_string(&settings_path).unwrap(),
        USER_SETTINGS,
        "startup must not modify the settings"
    );

    witty.ok(&["agent", "install"]);
    let installed_text = fs::read_to_string(&settings_path).unwrap();
    witty.ok(&["agent", "install"]);
    assert_eq!(fs::read_to_string(&settings_path).unwrap(), installed_text);
    let settings: Value = serde_json::from_str(&installed_text).unwrap();
    let [user_hook, witty_hook] = &settings["hooks"]["Stop"].as_array().unwrap()[..] else {
        panic!("{installed_text}")
    };
    assert_eq!(
        [&user_hook["hooks"][0]["command"], &settings["statusLine"]["command"]],
        ["other", "mine"]
    );
    assert!(
        !installed_text.contains(witty.get_path("").to_str().unwrap())
            && settings_link.is_symlink()
    );
    assert_eq!(fs::read_to_string(unrelated_settings).unwrap(), "{}");
    assert_eq!(settings_path.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    assert!(created_files.iter().all(|file| file.exists()) && !witty.get_path(".codex").exists());

    // Outside a pane, and with no witty on PATH, the hook prints nothing and exits with 0.
    let command = witty_hook["hooks"][0]["command"].as_str().unwrap();
    let socket = witty.get_path(SOCKET_PATH);
    for variables in [vec![], vec![("WITTY_SOCKET", socket)]] {
        let output = wait_for_output(
            witty
                .prepare_program("/bin/sh")
                .args(["-c", command])
                .env("PATH", "/none")
                .envs(variables)
                .spawn()
                .unwrap(),
        );
        assert_eq!((output.exit_code, &*output.stdout, &*output.stderr), (0, "", ""));
    }

    witty.ok(&["agent", "uninstall"]);
    assert_eq!(fs::read_to_string(&settings_path).unwrap(), USER_SETTINGS);
    assert!(settings_link.is_symlink() && !created_files.iter().any(|file| file.exists()));
}

#[test]
fn reports_unparsable_settings_without_modifying_them() {
    let witty = Sandbox::new();
    let file = witty.write_file(".claude/settings.json", "{ \"a\": 1, }");
    let output = witty.run(&["agent", "install", "claude"]);
    assert_eq!(output.exit_code, 1);
    assert_contains(&output.stderr, "settings.json was not modified");
    assert_eq!(fs::read_to_string(file).unwrap(), "{ \"a\": 1, }");
    assert_contains(&witty.error(&["agent", "install", "clod"]), "claude, codex");
}

#[test]
fn reports_untrusted_hooks_and_falls_back_to_screen() {
    let witty = Sandbox::new();
    let config = witty.write_file(".codex/config.toml", "model = \"x\"\n");
    witty.ok(&["agent", "install", "codex"]);
    assert_eq!(fs::read_to_string(&config).unwrap(), "model = \"x\"\n");
    let agent = MockAgent::new(&witty, "codex");
    for (screen, state) in
        [("idle", "idle"), ("working", "working"), ("permission", "input"), ("denied", "idle")]
    {
        agent.show_screen(screen, true);
        agent.wait_for_state(state);
    }
    assert_eq!(agent.get_record()["outcome"], "interrupted");
    let doctor_output = witty.run(&["agent", "doctor"]);
    assert_eq!(doctor_output.exit_code, 1);
    assert_contains(&doctor_output.stdout, "until you approve them");
}

#[test]
fn accepts_adapter_setting_and_rejects_unknown_key() {
    let witty = Sandbox::new();
    witty.write_config(
        "[plugins.agent-probe]\nprofile = 'work'\ninstall = false\n[plugins.agent-pi]\ninstal = false",
    );
    witty.install(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/adapter-probe"));
    assert_contains(&witty.ok(&["agent", "doctor", "probe"]), "uses the profile work");
    assert_contains(&witty.ok(&["plugin", "logs", "agent-pi"]), "unknown key `instal`");
}
