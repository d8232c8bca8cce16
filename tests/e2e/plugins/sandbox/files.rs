//! Paths that file grants always exclude, and the file grants of the bundled plugins.

use std::fs;
use std::os::unix::fs::symlink;
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::fs::{CWD, RenameFlags, renameat_with};
use witty_testing::Sandbox;

use super::install_service;
use crate::support::assert_contains;

const DENIAL_MESSAGE: &str = "is missing the capability";

#[test]
fn excludes_own_files_from_every_grant() {
    let witty = Sandbox::new();
    let policy =
        witty.write_file("policy.toml", format!("audit.path = {:?}", witty.get_path("audit")));
    let socket = witty.get_path("sockets/own");
    let state = witty.get_path("state");
    let witty = (witty.with_env("WITTY_POLICY", policy))
        .with_env("WITTY_SOCKET", socket)
        .with_env("XDG_STATE_HOME", state);
    let roots = "['/', '~', '~/state/witty/stores', '$XDG_CACHE_HOME/witty/compiled']";
    let capabilities =
        format!("read-files = {roots}\nwrite-files = {roots}\nvariables = ['XDG_CACHE_HOME']");
    install_service(&witty, "reader", &capabilities);
    symlink(witty.get_path("state/witty"), witty.get_path("alias")).unwrap();
    for path in ["state/witty/stores/mcp.json", ".local/state/witty/servers/other/saved/1"] {
        witty.write_file(path, "secret");
    }

    for path in [
        "~/state/witty",
        "~/state/witty/stores/mcp.json",
        "~/alias/stores/mcp.json",
        "~/.local/state/witty/servers/other/saved/1",
        "~/.local/share/witty/grants.json",
        "~/.local/share/witty/plugins/reader.wasm",
        "~/.cache/witty/images/1.png",
        "$XDG_CACHE_HOME/witty/compiled/entry",
        "~/sockets/own.start",
        "~/policy.toml",
        "~/audit",
        "/proc/self/environ",
        "/proc/self/mem",
    ] {
        for action in ["read", "list", "changed", "write", "remove"] {
            assert_contains(&witty.error(&["reader", action, path]), DENIAL_MESSAGE);
        }
        assert_eq!(witty.ok(&["reader", "expand", path]), "", "{path}");
    }
    assert_eq!(witty.ok(&["reader", "expand", "~/.local/state/witty/servers/*"]), "");
    let open_files = witty.ok(&["reader", "held-by", &witty.get_server_pid().to_string()]);
    assert!(!open_files.contains(witty.get_path("").to_str().unwrap()), "{open_files}");

    for path in ["sockets/own-notes", ".local/share/witty/worktrees/a/file", ".config/witty/x"] {
        witty.write_file(path, "public");
        assert_eq!(witty.ok(&["reader", "read", &format!("~/{path}")]), "public");
    }
}

#[test]
fn protects_state_behind_link() {
    let witty = Sandbox::new();
    witty.write_file("disk/witty/stores/mcp.json", "secret");
    fs::create_dir(witty.get_path(".local")).unwrap();
    symlink(witty.get_path("disk"), witty.get_path(".local/state")).unwrap();
    install_service(&witty, "reader", "write-files = ['~']");
    assert_contains(
        &witty.error(&["reader", "read", "~/disk/witty/stores/mcp.json"]),
        DENIAL_MESSAGE,
    );
    witty.error(&["reader", "remove", "~/.local/state"]);
    assert!(witty.get_path(".local/state").is_symlink());
}

#[test]
fn confines_operations_during_symlink_swap_race() {
    let witty = Sandbox::new();
    install_service(&witty, "writer", "write-files = ['~/granted']");
    for path in ["outside/victim", "outside/secret-name", "granted/directory/public-name"] {
        witty.write_file(path, "");
    }
    let [directory, link] = ["granted/directory", "granted/link"].map(|path| witty.get_path(path));
    symlink(witty.get_path("outside"), &link).unwrap();

    let is_finished = AtomicBool::new(false);
    let result = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_finished.load(Ordering::Relaxed) {
                renameat_with(CWD, &directory, CWD, &link, RenameFlags::EXCHANGE).unwrap();
            }
        });
        let result = witty.run(&["writer", "churn", "~/granted/directory", "500"]);
        is_finished.store(true, Ordering::Relaxed);
        result
    });
    assert_contains(&result.stdout, "public-name");
    assert!(!result.stdout.contains("secret-name"));
    assert!(witty.get_path("outside/victim").exists() && !witty.get_path("outside/new").exists());
}

#[test]
fn exposes_only_names_with_list_directories() {
    let witty = Sandbox::new();
    install_service(&witty, "lister", "list-directories = ['~/home-*']");
    witty.write_file("home-a/nested/file", "secret");
    assert_eq!(witty.ok(&["lister", "list", "~/home-a"]), "nested");
    assert_eq!(
        witty.ok(&["lister", "expand", "~/home-*"]),
        witty.get_path("home-a").to_str().unwrap()
    );
    assert_contains(&witty.error(&["lister", "list", "~/home-a/nested"]), DENIAL_MESSAGE);
    assert_contains(&witty.error(&["lister", "read", "~/home-a/nested/file"]), DENIAL_MESSAGE);
    witty.ok(&["plugin", "revoke", "lister", "read-files"]);
    assert_contains(&witty.error(&["lister", "list", "~/home-a"]), DENIAL_MESSAGE);
}

#[test]
fn excludes_credentials_from_bundled_grants() {
    let witty = Sandbox::new();
    let credentials = [
        ".claude/.credentials.json",
        ".claude-work/.credentials.json",
        ".codex/auth.json",
        ".gemini/oauth_creds.json",
        ".gemini/tmp/project/shell_history",
        ".pi/agent/auth.json",
        ".config/opencode/opencode.json",
    ];
    for path in credentials {
        witty.write_file(path, "secret");
    }
    // The probe gets every path that a bundled plugin may read, as `plugin list` reports them.
    let mut roots = Vec::new();
    for plugin in witty.run_json(&["plugin", "list"]).as_array().unwrap() {
        let requests = plugin["requests"].as_array().unwrap().iter();
        for request in requests
            .filter(|candidate| candidate["capability"].as_str().unwrap().ends_with("-files"))
        {
            let (_, paths) = request["meaning"].as_str().unwrap().split_once(": ").unwrap();
            roots.extend(paths.split(", ").map(String::from));
        }
    }
    install_service(&witty, "reader", &format!("read-files = {roots:?}\nvariables = ['XDG_*']"));
    for path in credentials {
        assert_contains(&witty.error(&["reader", "read", &format!("~/{path}")]), DENIAL_MESSAGE);
    }
    witty.write_file(".claude-work/projects/p/1.jsonl", "transcript");
    assert_eq!(witty.ok(&["reader", "read", "~/.claude-work/projects/p/1.jsonl"]), "transcript");
}

#[test]
fn extends_grants_to_variables_of_pane_process_while_held() {
    let witty = Sandbox::new();
    let capabilities =
        "layout = true\nspawn = true\nvariables = ['DATA']\nread-files = ['$DATA/logs', '$OTHER']";
    install_service(&witty, "reader", capabilities);
    let [log, secret, other_path] = ["data/logs/1", "data/secret", "other/file"]
        .map(|path| witty.write_file(path, "contents").display().to_string());
    let script = format!("exec 3<{log} 4>>data/logs/2; echo pid $$; exec cat");
    let arguments = ["tab", "create", "--env", "DATA=data", "--env", "OTHER=other", "--"];
    let pane = witty.ok(&[&arguments[..], &["sh", "-c", &script]].concat());
    let pid = witty.wait(&pane, r"^pid \d+").replace("pid ", "");
    assert_contains(&witty.error(&["reader", "read", &log]), DENIAL_MESSAGE);

    witty.ok(&["reader", "extend-grants", &pid]);
    assert_eq!(witty.ok(&["reader", "read", &log]), "contents");
    let [directory, written_file] = ["data/logs", "data/logs/2"].map(|path| witty.get_path(path));
    assert_eq!(witty.ok(&["reader", "expand", "$DATA/logs"]), directory.to_str().unwrap());
    assert_eq!(
        witty.ok(&["reader", "list-open-for-writing", &pid]),
        written_file.to_str().unwrap()
    );
    for (action, path) in [("read", &secret), ("read", &other_path), ("write", &log)] {
        assert_contains(&witty.error(&["reader", action, path]), DENIAL_MESSAGE);
    }

    witty.ok(&["reader", "drop-holds"]);
    assert_contains(&witty.error(&["reader", "read", &log]), DENIAL_MESSAGE);
    let server_pid = witty.get_server_pid().to_string();
    assert_contains(&witty.error(&["reader", "extend-grants", &server_pid]), "is not in a pane");
    witty.ok(&["plugin", "revoke", "reader", "layout"]);
    assert_contains(&witty.error(&["reader", "extend-grants", &pid]), DENIAL_MESSAGE);
}

#[test]
fn requires_spawn_to_inspect_other_processes() {
    let witty = Sandbox::new();
    install_service(&witty, "reader", "layout = true\nspawn = true\nvariables = ['DATA']");
    let pane = witty.tab("echo pid $$; exec cat");
    let pid = witty.wait(&pane, r"^pid \d+").replace("pid ", "");
    let commands = [
        &["reader", "extend-grants", &pid][..],
        &["reader", "get-terminal-job", &pid],
        &["reader", "get-from-process", &pane, &pid, "DATA"],
    ];
    for command in commands {
        witty.ok(command);
    }
    witty.ok(&["plugin", "revoke", "reader", "spawn"]);
    for command in commands {
        assert_contains(&witty.error(command), DENIAL_MESSAGE);
    }
}
