//! Restoring saved sessions when a server starts.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use rustix::process::Signal;
use serde_json::Value;
use witty_testing::Sandbox;

use crate::support::{
    SAVED_DIRECTORY, assert_contains, read_all_saved_files, send_signal, wait_until,
    wait_until_saved,
};

fn wait_until_erased(witty: &Sandbox, text: &str) {
    wait_until(&format!("{text:?} is erased"), || {
        (!read_all_saved_files(witty).contains(text)).then_some(())
    });
}

fn kill_server(witty: &Sandbox) {
    send_signal(witty.get_server_pid(), Signal::KILL);
    wait_until("the server has exited", || {
        witty.run(&["server", "status"]).stderr.contains("no server").then_some(())
    });
}

fn list_pane_ids(witty: &Sandbox) -> Vec<u64> {
    let panes = witty.run_json(&["list", "panes", "--all"]);
    panes.as_array().unwrap().iter().map(|pane| pane["id"].as_u64().unwrap()).collect()
}

#[test]
fn restores_sessions_with_ids_and_new_shells() {
    let witty = Sandbox::new();
    witty.write_file("work/deep/file", "");
    witty.ok(&["session", "create", "work", "project"]);
    witty.ok(&["split", "v"]);
    witty.ok(&["split", "h", "--ratio", "0.3", "--name", "logs"]);
    witty.ok(&["pane", "close", "-p", "2"]);
    witty.ok(&["pane", "set", "-p", "logs", "role", "tail"]);
    let other_pane = witty.tab("echo once >>runs; echo started; cat");
    witty.ok(&["tab", "rename", "2", "second"]);
    witty.ok(&["panel", "shell", "build", "true", "--timeout", "60"]);
    witty.wait(&other_pane, "started");
    witty.send_keys("1", r"cd deep; printf '\\e[31m%0200d\\e[m\\n' 7; seq 500{Enter}");
    witty.wait("1", "^500");
    let describe_pane = |pane| {
        let info = witty.run_json(&["pane", "info", "-p", pane]);
        ["id", "session", "tab", "name", "cols", "rows", "cwd", "owner", "meta"]
            .map(|key| info[key].clone())
    };
    let read_history = || witty.ok(&["get-text", "-p", "1", "--lines", "1000", "--join", "--ansi"]);
    let descriptions_before = ["1", "logs", "4"].map(describe_pane);
    let text = read_history();

    witty.ok(&["server", "stop", "--force"]);
    assert_eq!(["1", "logs", "4"].map(describe_pane), descriptions_before);
    assert!(read_history().starts_with(text.trim_end()), "{}", read_history());
    assert_contains(&witty.ok(&["list"]), "\"project\"");
    assert_contains(&witty.ok(&["list"]), "second");
    assert_eq!(list_pane_ids(&witty), [1, 3, 4]);
    assert_contains(&witty.error(&["get-text", "-p", "2"]), "2");
    witty.send_keys(&other_pane, "echo fresh $((6*7)){Enter}");
    witty.wait(&other_pane, "fresh 42");
    assert_eq!(fs::read_to_string(witty.get_path("runs")).unwrap(), "once\n");
    assert_eq!(witty.ok(&["panel", "shell", "build", "echo again", "--timeout", "60"]), "again");
    for file in fs::read_dir(witty.get_path(SAVED_DIRECTORY)).unwrap().flatten() {
        assert_eq!(file.metadata().map_or(0, |file| file.permissions().mode() & 0o077), 0);
    }
}

#[test]
fn restores_format_version_1() {
    let witty = Sandbox::new();
    witty.write_file(
        &format!("{SAVED_DIRECTORY}/sessions.json"),
        include_str!("../fixtures/saved-1.json"),
    );
    witty.write_file(&format!("{SAVED_DIRECTORY}/pane-9.txt"), "\x1b[1mbefore\x1b[m");
    assert_eq!(list_pane_ids(&witty), [7, 9]);
    let info = witty.run_json(&["pane", "info", "-p", "logs", "--scope", "team"]);
    assert_eq!(
        Value::from_iter(["session", "cols", "cwd"].map(|key| info[key].clone())).to_string(),
        r#"[3,25,"/usr"]"#
    );
    assert!(witty.get_screen_text("9").starts_with("before"));
    assert_eq!(witty.ok(&["tab", "create"]), "10");
}

#[test]
fn keeps_saved_text_across_random_crashes() {
    let witty = Sandbox::new();
    let pane = witty.create_shell_tab();
    let mut rng = fastrand::Rng::with_seed(8);
    let mut saved_text = String::new();
    for round in 0..50 {
        witty.send_keys(&pane, &format!("echo round $(({round}+10)){{Enter}}"));
        let busy_pane = witty.tab("yes");
        if round % 5 == 0 {
            saved_text = format!("round {}", round + 10);
            wait_until_saved(&witty, &saved_text);
        }
        if round % 2 == 0 {
            witty.ok(&["pane", "close", "-p", &busy_pane]);
        }
        // The first save is one second after startup, so many of these crashes are close to a save.
        std::thread::sleep(Duration::from_millis(rng.u64(0..1200)));
        kill_server(&witty);
        assert_contains(&witty.ok(&["get-text", "-p", &pane, "--lines", "1000"]), &saved_text);
        assert_eq!(witty.run_json(&["server", "status"])["problem"], Value::Null);
    }
}

#[test]
fn erases_saved_text_on_clear_close_or_disabled_saving() {
    let witty = Sandbox::new();
    let panes = ["cleared", "closed", "kept"]
        .map(|word| witty.tab(&format!(r"echo {word}; read; printf '\e[H\e[2J\e[3J'; cat")));
    for word in ["cleared", "closed", "kept"] {
        wait_until_saved(&witty, word);
    }
    witty.send_keys(&panes[0], "{Enter}");
    wait_until_erased(&witty, "cleared");
    witty.ok(&["pane", "close", "-p", &panes[1]]);
    wait_until_erased(&witty, "closed");
    witty.write_config("[history]\nsave = false");
    wait_until_erased(&witty, "kept");
    assert_contains(&read_all_saved_files(&witty), "sessions");
    witty.write_config("[sessions]\nrestore = false");
    wait_until_erased(&witty, "sessions");
}

#[test]
fn saves_no_text_when_policy_forbids_it() {
    let witty = Sandbox::new();
    let policy = witty.write_file("policy.toml", "[history]\nsave = false");
    let witty = witty.with_env("WITTY_POLICY", policy);
    witty.wait(&witty.tab("echo secret; cat"), "secret");
    witty.ok(&["server", "stop", "--force"]);
    assert!(!read_all_saved_files(&witty).contains("secret"));
    assert_eq!(list_pane_ids(&witty), [1]);
}

#[test]
fn backs_up_corrupt_sessions_file() {
    let valid_state = include_str!("../fixtures/saved-1.json");
    for corrupt_state in [
        &valid_state[..100],
        &valid_state.replace("\"version\": 1", "\"version\": 2"),
        &valid_state.replace("\"pane\": 9", "\"pane\": 7"),
    ] {
        let witty = Sandbox::new();
        witty.write_file(&format!("{SAVED_DIRECTORY}/sessions.json"), corrupt_state);
        witty.create_shell_tab();
        let problem = witty.run_json(&["server", "status"])["problem"].to_string();
        let backup_directory = problem.split("kept in ").nth(1).unwrap().split(':').next().unwrap();
        witty.ok(&["server", "stop", "--force"]);
        assert_eq!(
            fs::read_to_string(format!("{backup_directory}/sessions.json")).unwrap(),
            corrupt_state
        );
        assert_eq!(list_pane_ids(&witty).len(), 1);
    }
}

#[test]
fn keeps_primary_screen_when_restored_shell_exits() {
    let witty = Sandbox::new();
    let pane = witty.tab(r"echo behind; printf '\e[?1049h'; echo in front; cat");
    witty.wait(&pane, "in front");
    witty.ok(&["server", "stop", "--force"]);
    let witty = witty.with_env("SHELL", "/bin/true");
    witty.ok(&["wait", "-p", &pane, "--exit"]);
    witty.ok(&["server", "stop"]);
    assert_eq!(witty.get_screen_text(&pane), "behind");
}
