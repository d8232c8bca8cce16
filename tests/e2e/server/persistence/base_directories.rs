//! The server uses the user's XDG directories, whoever starts it.

use std::fs;

use serde_json::{Value, json};
use witty_testing::{CommandOutput, Sandbox, wait_for_output};

use super::get_problem;
use crate::support::{assert_contains, list_pane_ids};

/// Runs witty as from the user's shell, where the XDG variables are set.
#[track_caller]
fn run_with_variables(witty: &Sandbox, arguments: &[&str]) -> CommandOutput {
    let mut command = witty.prepare_command(arguments);
    for (variable, name) in
        [("XDG_CONFIG_HOME", "config"), ("XDG_DATA_HOME", "data"), ("XDG_STATE_HOME", "state")]
    {
        fs::create_dir_all(witty.get_path(name)).unwrap();
        command.env(variable, witty.get_path(name));
    }
    let result = wait_for_output(command.spawn().unwrap());
    assert_eq!(result.exit_code, 0, "{result:#?}");
    result
}

#[test]
fn uses_recorded_directories_for_a_starter_without_variables() {
    let witty = Sandbox::new();
    witty.write_file("config/witty/witty.toml", "[history]\nsave = false");
    run_with_variables(&witty, &["tab", "create"]);
    run_with_variables(&witty, &["plugin", "revoke", "notify"]);
    run_with_variables(&witty, &["server", "stop", "--force"]);

    let new_tab = witty
        .connect_mcp(&[])
        .call_tool_json("tab_create", json!({"command": "echo secret; exec cat"}));
    assert_eq!(new_tab["pane"], 2);
    witty.wait("2", "secret");
    witty.ok(&["server", "restart"]);
    assert_eq!(list_pane_ids(&witty), [1, 2]);
    assert_eq!(witty.run_json(&["plugin", "info", "notify"])["state"], "needs-grant");
    assert_eq!(run_with_variables(&witty, &["list"]).stderr, "");
    assert_eq!(get_problem(&witty), "");
    witty.ok(&["server", "stop", "--force"]);
    let saved_files = fs::read_dir(witty.get_path("state/witty/saved")).unwrap();
    assert_eq!(
        Vec::from_iter(saved_files.map(|file| file.unwrap().file_name())),
        ["sessions.json"]
    );
    assert!(!witty.get_path(".local/state/witty/saved").exists());
}

#[test]
fn uses_an_ancestors_directories_before_any_are_recorded() {
    for (ancestor_home, expected) in [("", "config/witty"), ("other", ".config/witty")] {
        let witty = Sandbox::new();
        // Like an MCP client, the shell has the variable and does not pass it to its child.
        let script = r#"env -u XDG_CONFIG_HOME HOME="$PWD" "$0" list; :"#;
        let mut client = witty.prepare_program("sh");
        client
            .env("HOME", witty.get_path(ancestor_home))
            .env("XDG_CONFIG_HOME", witty.get_path("config"));
        wait_for_output(
            client.args(["-c", script]).arg(witty_testing::find_witty()).spawn().unwrap(),
        );
        let status = witty.run_json(&["server", "status"]);
        assert_eq!(status["config_directory"], json!(witty.get_path(expected)));
    }
}

#[test]
fn uses_the_default_sockets_record_for_another_socket() {
    let first_sandbox = Sandbox::new();
    run_with_variables(&first_sandbox, &["list"]);
    let second_sandbox = Sandbox::new()
        .with_env("HOME", first_sandbox.get_path(""))
        .with_env("WITTY_SOCKET", first_sandbox.get_path("other"));
    second_sandbox.ok(&["list"]);
    let status = second_sandbox.run_json(&["server", "status"]);
    assert_eq!(status["config_directory"], json!(first_sandbox.get_path("config/witty")));
}

#[test]
fn reports_a_mismatch_until_the_server_is_stopped() {
    let witty = Sandbox::new();
    witty.ok(&["list"]);
    let expected =
        format!("XDG_CONFIG_HOME is {} in the client", witty.get_path("config").display());
    assert_contains(&run_with_variables(&witty, &["list"]).stderr, &expected);
    let status = run_with_variables(&witty, &["--json", "server", "status"]).stdout;
    assert_contains(
        serde_json::from_str::<Value>(&status).unwrap()["problem"].as_str().unwrap(),
        &expected,
    );
    assert_eq!(get_problem(&witty), "");

    run_with_variables(&witty, &["server", "stop"]);
    witty.ok(&["list"]);
    assert_eq!(run_with_variables(&witty, &["list"]).stderr, "");
}

#[test]
fn accepts_another_cache_or_another_name_for_the_same_directory() {
    let witty = Sandbox::new();
    witty.write_config("");
    std::os::unix::fs::symlink(".config", witty.get_path("link")).unwrap();
    witty.ok(&["list"]);
    let mut command = witty.prepare_command(&["list"]);
    command
        .env("XDG_CONFIG_HOME", witty.get_path("link"))
        .env("XDG_CACHE_HOME", witty.get_path("cache"));
    assert_eq!(wait_for_output(command.spawn().unwrap()).stderr, "");
}

/// Returns a sandbox with a configuration and the saved pane 1 in the default directories.
fn create_used_sandbox() -> Sandbox {
    let witty = Sandbox::new();
    witty.write_config("");
    witty.create_shell_tab();
    witty.ok(&["server", "stop", "--force"]);
    witty
}

#[track_caller]
fn assert_uses_defaults(witty: &Sandbox) {
    assert_eq!(list_pane_ids(witty), [1]);
    let status = witty.run_json(&["server", "status"]);
    assert_eq!(status["config_directory"], json!(witty.get_path(".config/witty")));
    assert_eq!(status["problem"], Value::Null);
}

#[test]
fn ignores_recorded_directories_that_were_removed() {
    let witty = create_used_sandbox();
    run_with_variables(&witty, &["list"]);
    witty.ok(&["server", "stop"]);
    for name in ["config", "data", "state"] {
        fs::remove_dir_all(witty.get_path(name)).unwrap();
    }
    assert_uses_defaults(&witty);
    assert!(!witty.get_path("state").exists());
}

#[test]
fn does_not_record_temporary_directories() {
    let witty = create_used_sandbox();
    let directory = witty.get_path("tmp/scratch");
    fs::create_dir_all(&directory).unwrap();
    for arguments in [&["list"][..], &["server", "stop"]] {
        let mut command = witty.prepare_command(arguments);
        command.env("TMPDIR", witty.get_path("tmp"));
        command.env("XDG_CONFIG_HOME", &directory).env("XDG_STATE_HOME", &directory);
        assert_eq!(wait_for_output(command.spawn().unwrap()).exit_code, 0);
    }
    assert_uses_defaults(&witty);
}

#[test]
fn reports_recorded_directories_that_override_used_defaults() {
    let witty = create_used_sandbox();
    run_with_variables(&witty, &["list"]);
    witty.ok(&["server", "stop"]);
    witty.ok(&["list"]);
    let problem = get_problem(&witty);
    for name in [".config/witty/witty.toml", ".local/state/witty/saved"] {
        assert_contains(&problem, &format!("{} is not used", witty.get_path(name).display()));
    }
    assert_contains(&problem, "socket.directories");
}

#[test]
fn clears_the_record_only_for_a_command_at_a_shell_prompt() {
    let witty = create_used_sandbox();
    run_with_variables(&witty, &["list"]);
    witty.ok(&["server", "stop"]);
    let command = format!(
        "env -u WITTY_SOCKET -u WITTY_PANE HOME={} {} list",
        witty.get_path("").display(),
        witty_testing::find_witty().display()
    );
    let terminal = Sandbox::new();
    let check_config_directory = |pane: &str, expected| {
        terminal.wait(pane, "^finished 0");
        let status = witty.run_json(&["server", "status"]);
        assert_eq!(status["config_directory"], json!(witty.get_path(expected)));
        witty.ok(&["server", "stop", "--force"]);
    };
    // Like the command of `ssh -t`, `command` has a terminal but no interactive parent shell.
    check_config_directory(&terminal.tab(&format!("{command}; echo finished $?")), "config/witty");
    // In the first case, like an MCP server, witty has a controlling terminal and reads a pipe.
    for (prefix, expected) in [("true | ", "config/witty"), ("", ".config/witty")] {
        let pane = terminal.create_shell_tab();
        terminal.send_keys(&pane, &format!("{prefix}{command}; echo finished $?{{Enter}}"));
        check_config_directory(&pane, expected);
    }
    assert_uses_defaults(&witty);
}
