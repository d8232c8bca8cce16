//! Creating, listing, reading and closing panes.

use serde_json::json;
use witty_testing::{Sandbox, wait_for_output};

use crate::support::{assert_contains, is_running, wait_until};

#[test]
fn runs_repl_without_viewer() {
    require_programs!("python3");
    let witty = Sandbox::new();
    let pane = witty.ok(&["split", "v", "--cmd", "python3"]);
    assert_eq!(pane, "1");
    witty.send_keys(&pane, "print(6*7){Enter}");
    assert_contains(&witty.ok(&["wait", "-p", &pane, "--text", "42"]), "42");
    assert_contains(&witty.get_screen_text(&pane), "42\n");
}

#[test]
fn lists_sessions_tabs_and_splits() {
    let witty = Sandbox::new();
    witty.write_file("api/README", "");
    assert_eq!(witty.ok(&["session", "create", "./api"]), "1");
    witty.ok(&["split", "v", "--", "cat"]);
    witty.ok(&["split", "h", "-p", "2", "--ratio", "0.25", "--", "cat"]);
    witty.ok(&["tab", "create", "--size", "100x40", "--", "cat"]);
    assert_eq!(witty.ok(&["session", "create", "-b", "dev server"]), "2");
    let first_session = "1\tbash\t*\tpane:1\n  1\tbash\t*\t40x24\n  2\tcat\t\t39x18\n  3\tcat\t\t39x5\n\
                 2\tcat\t\tpane:4\n  4\tcat\t\t100x40";
    let second_session = "1\tbash\t\tpane:5\n  5\tbash\t\t80x24";
    assert_eq!(
        witty.ok(&["list"]),
        format!("Session 1 \"api\" *\n{first_session}\nSession 2 \"dev server\"\n{second_session}")
    );
    assert_eq!(witty.ok(&["list", "-s", "1"]), first_session);
    assert_eq!(witty.ok(&["session", "list"]), "1\tapi\t*\t4 panes\n2\tdev server\t\t1 panes");
    let pane = &witty.run_json(&["list"])[0]["tabs"][0]["panes"][2];
    assert_eq!([&pane["id"], &pane["cols"], &pane["rows"]], [&json!(3), &json!(39), &json!(5)]);

    witty.ok(&["split", "close", "-p", "2"]);
    assert_contains(&witty.ok(&["list"]), "  3\tcat\t\t39x24");
}

#[test]
fn inherits_directory_and_environment_from_caller() {
    let witty = Sandbox::new();
    let directory = witty.write_file("project/file", "").parent().unwrap().to_owned();
    let session = witty.ok(&["session", "create", "~/project"]);
    let script = "echo \"$PWD|$MINE|$GIVEN|${GONE-unset}|${TMUX-unset}|$TERM|$WITTY_PANE\"; cat";
    let mut command = witty.prepare_command(&[
        "-s",
        &session,
        "tab",
        "create",
        "--env",
        "GIVEN=a=b c",
        "--env",
        "GONE",
        "--cmd",
        script,
    ]);
    command.envs([("MINE", "caller's"), ("GONE", "x"), ("TMUX", "/other,1,0")]);
    assert_eq!(wait_for_output(command.spawn().unwrap()).stdout, "2\n");
    assert_eq!(
        witty.wait("2", r"\|"),
        format!("{}|caller's|a=b c|unset|unset|xterm-256color|2", directory.display())
    );
    assert_eq!(witty.wait(&witty.tab("pwd"), "/"), witty.get_path("").display().to_string());
}

#[test]
fn targets_calling_pane_by_default() {
    let witty = Sandbox::new();
    witty.create_shell_tab();
    let pane = witty.tab("echo mine; env -u WITTY_PANE witty wait --text mine | wc -l; witty wait --regex ^1 >/dev/null; witty get-text -p self --json; cat");
    assert_contains(
        &witty.wait(&pane, "pane"),
        &format!("{{\"pane\":{pane},\"text\":\"mine\\n1\\n"),
    );
    assert_contains(&witty.error(&["get-text", "-p", "self"]), "does not run in a pane");
}

#[test]
fn rejects_default_target_for_daemon_with_pane_variables() {
    let witty = Sandbox::new();
    witty.create_shell_tab();
    // A daemon that was started in a pane inherits these variables.
    let socket = witty.run_json(&["server", "status"])["socket"].as_str().unwrap().to_owned();
    let daemon = witty.with_env("WITTY_SOCKET", socket).with_env("WITTY_PANE", "1");
    assert_contains(
        &daemon.error(&["send-keys", "rm -rf x{Enter}"]),
        "cannot determine the caller's pane",
    );
    assert_eq!(daemon.get_screen_text("1"), "$");
}

#[test]
fn rejects_caller_whose_process_contradicts_witty_pane() {
    let witty = Sandbox::new();
    let second_pane = witty.create_shell_tab();
    // A daemon that is still a child of one pane runs a command in another pane's environment.
    let script =
        format!("WITTY_PANE={second_pane} setsid --wait witty split vertical; echo exit=$?; cat");
    let first_pane = witty.tab(&script);
    witty.wait(&first_pane, "exit=1");
    assert_contains(&witty.get_screen_text(&first_pane), "cannot determine the caller's pane");
    let tabs = witty.run_json(&["list"])[0]["tabs"].take();
    assert!(tabs.as_array().unwrap().iter().all(|tab| tab["panes"][1].is_null()), "{tabs}");
}

#[test]
fn keeps_pane_open_only_if_command_fails() {
    let witty = Sandbox::new();
    let [failed_pane, successful_pane] =
        ["no-such-program", "echo fine"].map(|line| witty.ok(&["tab", "create", "--cmd", line]));
    assert_eq!(witty.run(&["wait", "-p", &failed_pane, "--exit"]).exit_code, 127);
    witty.ok(&["wait", "-p", &successful_pane, "--exit"]);
    let tabs = &witty.run_json(&["list"])[0]["tabs"];
    assert_eq!(tabs.as_array().unwrap().len(), 1);
    assert_eq!(tabs[0]["panes"][0]["exit_code"], 127);
    assert_contains(&witty.get_screen_text(&failed_pane), "no-such-program: command not found");
    assert_eq!(
        witty.get_screen_text(&successful_pane),
        "fine",
        "expected the closed pane to remain readable"
    );
}

#[test]
fn closes_shell_without_running_pending_input() {
    let witty = Sandbox::new();
    let shell = witty.create_shell_tab();
    witty.send_keys(&shell, "touch unsent");
    witty.wait(&shell, "unsent");
    witty.ok(&["split", "close", "-p", &shell]);
    assert_eq!(witty.run(&["wait", "-p", &shell, "--exit"]).exit_code, 129);
    assert!(!witty.get_path("unsent").exists());
}

#[test]
fn kills_program_that_ignores_sighup_on_close() {
    let witty = Sandbox::new();
    let nohup_pane = witty.tab("trap '' HUP; set -m; sh -c 'echo $$; exec sleep 600'; true");
    let pid = witty.wait(&nohup_pane, r"\d");
    witty.ok(&["split", "close", "-p", &nohup_pane]);
    assert_eq!(witty.ok(&["list"]), "");
    wait_until("the program has exited", || (!is_running(&pid)).then_some(()));
}

#[test]
fn reads_history_by_rows_or_joined_lines() {
    let witty = Sandbox::new();
    let pane = witty.ok(&[
        "tab",
        "create",
        "--size",
        "10x3",
        "--keep",
        "--cmd",
        r"seq 500; printf '\e[1mbold\e[m and wrapped'",
    ]);
    witty.ok(&["wait", "-p", &pane, "--exit"]);
    assert_eq!(witty.get_screen_text(&pane), "500\nbold and w\nrapped");
    assert_eq!(
        witty.ok(&["get-text", "-p", &pane, "-n", "4", "--join"]),
        "499\n500\nbold and wrapped"
    );
    assert_contains(&witty.ok(&["get-text", "-p", &pane, "--ansi"]), "1mbold\x1b[");
    assert_eq!(witty.run_json(&["get-text", "-p", &pane, "-n", "5"])["truncated"], true);
    let full_history = witty.run_json(&["get-text", "-p", &pane, "-n", "9999"]);
    assert_eq!(full_history["rows"], 502);
    assert_eq!(full_history["truncated"], false);
}

#[test]
fn decodes_utf8_split_across_reads() {
    let witty = Sandbox::new();
    let text = "voilà été 日本語 🦀\n".repeat(9000);
    witty.write_file("text", &text);
    let pane = witty.tab("dd if=text bs=7 status=none");
    witty.ok(&["wait", "-p", &pane, "--exit"]);
    assert!(witty.ok(&["get-text", "-p", &pane, "-n", "10000"]) == text.trim_end());
}
