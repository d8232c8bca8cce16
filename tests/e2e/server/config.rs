//! Tests of loading and validating the configuration file.

use witty_testing::Sandbox;

use crate::support::{assert_contains, attach_in_outer_pane, run_while_saving};

#[test]
fn reports_disabled_plugin_in_command_error() {
    let witty = Sandbox::new();
    let pane = witty.create_shell_tab();
    for plugin in ["cli", "workspace"] {
        let path = witty.write_config(&format!("[plugins.{plugin}]\nenabled = false\n"));
        let error = witty.error(&["list"]);
        assert_contains(&error, &format!("the plugin `{plugin}` is not running"));
        assert_contains(&error, &format!("[plugins.{plugin}] in {}", path.display()));
        assert_contains(&witty.ok(&["plugin", "list"]), &format!("{plugin}\t0.1.0\tdisabled"));
    }
    witty.write_config("");
    assert_eq!(witty.get_screen_text(&pane), "$");
}

#[test]
fn reports_invalid_config_with_line_number() {
    let witty = Sandbox::new();
    for (toml, expected_error) in [
        ("\n[scrollback\n", "witty.toml, line 2"),
        ("[scrollback]\nlines = -1", "line 2: expected an integer from 0 to"),
        ("[font]\n\nsize = \"big\"", "line 3: expected a number from 4 to 200"),
        ("[scrolback]", "unknown field `scrolback`"),
        ("[plugins.cli]\nenabled = \"no\"", "expected a boolean"),
    ] {
        witty.write_config(toml);
        assert_contains(&witty.error(&["server", "run"]), expected_error);
        assert_contains(&witty.error(&["list"]), expected_error);
    }
    witty.write_config("");
    witty.ok(&["list"]);
}

#[test]
fn keeps_last_valid_config_after_invalid_edit() {
    let witty = Sandbox::new();
    witty.write_config("[scrollback]\nlines = 5");
    let pane = witty.tab("read; seq 100; read; echo end");
    witty.write_config("[scrollback]\nlines = = 5");
    let result = witty.run(&["send-keys", "-p", &pane, "{Enter}"]);
    assert_eq!(result.exit_code, 0);
    assert_contains(&result.stderr, "witty.toml, line 2");
    assert_contains(&witty.ok(&["server", "status"]), "witty.toml, line 2");
    witty.wait(&pane, "^100");
    witty.send_keys(&pane, "{Enter}");
    witty.wait(&pane, "^end");
    let row_count =
        witty.run_json(&["get-text", "-p", &pane, "-n", "1000"])["rows"].as_u64().unwrap();
    // Rows that the last PTY read scrolled off the screen are retained until the next read.
    assert!((24 + 5..=24 + 7).contains(&row_count), "expected 29 to 31 rows, got {row_count}");
}

#[test]
fn keeps_settings_during_non_atomic_save() {
    let witty = Sandbox::new();
    let file = witty.write_config("[plugins.workspace]\nenabled = false");
    let assert_disabled =
        || assert_contains(&witty.error(&["list"]), "disabled by `enabled = false`");
    assert_disabled();
    run_while_saving(&file, "[a mistake", assert_disabled);
    std::fs::remove_file(file).unwrap();
    witty.ok(&["list"]);
}

#[test]
fn warns_about_misspelled_plugin_name() {
    let witty = Sandbox::new();
    witty.write_config("[plugins.mpc]\nenabled = false");
    let result = witty.run(&["list"]);
    assert_eq!(result.exit_code, 0);
    assert_contains(&result.stderr, "witty.toml: unknown plugin `mpc`; did you mean `mcp`?");
    assert_contains(&witty.ok(&["server", "status"]), "`mpc`");
    witty.ok(&["reload"]);
    // Settings for a plugin that is not installed yet cause no warning.
    witty.write_config("[plugins.notes]\nenabled = false");
    assert_eq!(witty.run(&["list"]).stderr, "");
}

#[test]
fn accepts_bom_and_crlf() {
    let witty = Sandbox::new();
    witty.write_config("\u{feff}\r\n[plugins.workspace]\r\n\r\nenabled = false\r\n");
    assert_contains(&witty.error(&["list"]), "`enabled = false` under [plugins.workspace]");
}

#[test]
fn restarts_plugin_over_memory_limit() {
    let witty = Sandbox::new();
    witty.write_config("[plugins.cli]\nmemory-limit-mb = 4");
    let pane = witty.tab("echo end; cat");
    witty.wait(&pane, "^end");
    let result = witty.run_with_input(&["send-keys", "-p", &pane, "-"], &vec![b'x'; 8 << 20]);
    assert_contains(&result.stderr, "linear memory exceeded the memory limit of 4 MB");
    assert_contains(&witty.get_screen_text(&pane), "end");
}

#[test]
fn sets_theme_without_reformatting_config() {
    let witty = Sandbox::new();
    let file = witty.write_config("# mine\r\n[theme]\r\nname = 'dark' # for now\r\n");
    witty.write_file(".config/witty/themes/own.toml", "[colors.primary]\nbackground = '#010203'");
    assert_eq!(witty.ok(&["theme"]), "dark\nember\nlight\nown\npaper");
    assert_contains(&witty.error(&["theme", "../witty"]), "expected one of dark, ember");
    witty.ok(&["theme", "Own"]);
    assert_eq!(
        std::fs::read_to_string(file).unwrap(),
        "# mine\r\n[theme]\r\nname = \"own\" # for now\r\n"
    );
    witty.wait(&witty.tab(r"printf '\e]11;?\a'; cat"), "rgb:0101/0202/0303");
}

#[test]
fn reports_invalid_plugin_settings_in_tab_bar_and_command_error() {
    let outer_sandbox = Sandbox::new();
    let inner_sandbox = Sandbox::new();
    let viewer = attach_in_outer_pane(&outer_sandbox, &inner_sandbox, "200x10", "attach");
    outer_sandbox.wait(&viewer, r"^\$");
    inner_sandbox.write_config("[plugins.agents]\nnotify = 'no'");
    outer_sandbox.wait(&viewer, "`agents` is not running: invalid settings in witty.toml: notify");
    assert_contains(&inner_sandbox.error(&["list", "agents"]), "notify: invalid type");
    inner_sandbox.write_config("");
    inner_sandbox.ok(&["list", "agents"]);
}
