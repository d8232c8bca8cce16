//! Each capability allows its own operations and no others.

use std::fs;
use std::io::Write;
use std::net::TcpStream;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};
use witty_testing::{Sandbox, wait_for_output};

use super::{create_sandbox_with_probe, install_probe, read_audit_log, spawn_until_ready};
use crate::support::{assert_contains, attach_in_outer_pane, connect_tcp, wait_until};

#[test]
fn allows_each_capability_until_revoked() {
    let witty = create_sandbox_with_probe("").with_env("PROBE_WORD", "word");
    witty.wait(&witty.tab("echo shown; stty -echo; cat"), "shown");
    witty.write_file("readable/file", "12345");
    let results = [
        ("layout", json!(1)),
        ("arrange", Value::Null),
        ("spawn", json!(2)),
        ("screen", json!("shown")),
        ("input", Value::Null),
        ("invoke", json!(1)),
        ("serve", Value::Null),
        ("http", json!(false)),
        ("publish", Value::Null),
        ("subscribe", Value::Null),
        ("ui", Value::Null),
        ("store", Value::Null),
        ("read-files", json!(5)),
        ("write-files", Value::Null),
        ("programs", json!("UP")),
        ("variables", json!("word")),
    ];
    for (capability, result) in results {
        assert_eq!(witty.run_json(&["probe", "try", capability]), result, "{capability}");
        witty.ok(&["plugin", "revoke", "probe", capability]);
        let denial = witty.run_json(&["probe", "try", capability])["denied"].to_string();
        assert_contains(
            &denial,
            &format!("is missing the capability `{capability}`: run `witty plugin grant probe`"),
        );
    }
    witty.ok(&["plugin", "revoke", "probe", "commands"]);
    assert_contains(&witty.error(&["probe", "try", "layout"]), "probe");
    witty.ok(&["plugin", "grant", "probe", "--without", "screen"]);
    assert_eq!(witty.run_json(&["probe", "try", "layout"]), 1);
    assert!(witty.run_json(&["probe", "try", "screen"])["denied"].is_string());
}

#[test]
fn enforces_revocation_on_bundled_plugin() {
    let witty = Sandbox::new();
    let pane = witty.tab("cat");
    witty.ok(&["plugin", "revoke", "workspace", "input"]);
    witty.ok(&["server", "stop", "--force"]);
    assert_ne!(witty.tab("cat"), pane);
    assert_contains(
        &witty.error(&["send-keys", "x"]),
        "`workspace` is missing the capability `input`",
    );
}

#[test]
fn denies_names_outside_scoped_capability() {
    let witty = create_sandbox_with_probe("");
    for (capability, name) in [
        ("invoke", "list"),
        ("publish", "agents.state"),
        ("subscribe", "*"),
        ("programs", "sh"),
        ("variables", "HOME"),
    ] {
        let denial = witty.run_json(&["probe", "try", capability, name]);
        assert_contains(
            denial["denied"].as_str().unwrap(),
            &format!("plugin.toml must declare `{capability} = [{name:?}]`"),
        );
    }
}

#[test]
fn confines_file_access_to_granted_paths() {
    let witty = Sandbox::new();
    let root = witty.get_path("root");
    let witty = witty.with_env("PROBE_ROOT", root);
    install_probe(&witty, "");
    let secret = witty.write_file("secret", "secret");
    for file in
        ["readable/file", "readable-too/file", "any-1/file", "root/data/file", "writable/kept"]
    {
        witty.write_file(file, "public");
    }
    symlink(&secret, witty.get_path("readable/link")).unwrap();
    symlink(witty.get_path(""), witty.get_path("writable/home")).unwrap();
    symlink(witty.get_path("new-secret"), witty.get_path("writable/dangling")).unwrap();
    symlink("kept", witty.get_path("writable/alias")).unwrap();

    for path in
        ["~/readable/file", "~/any-1/file", "$PROBE_ROOT/data/file", "~/writable/../readable/file"]
    {
        assert_eq!(witty.ok(&["probe", "file", "read", path]), "public");
    }
    assert_eq!(witty.ok(&["probe", "file", "list", "~/readable"]), "file\nlink");
    let escapes = [
        ("read", "~/secret"),
        ("read", "~/readable/../secret"),
        ("read", "~/readable/missing/../../secret"),
        ("read", "~/readable/link"),
        ("read", "~/readable-too/file"),
        ("read", "~/writable/home/secret"),
        ("read", "$HOME/readable/file"),
        ("read", "readable/file"),
        ("list", "~"),
        ("tail", "~/secret"),
        ("write", "~/readable/file"),
        ("write", "~/writable/home/secret"),
        ("write", "~/writable/dangling"),
        ("remove", "~/writable/../secret"),
    ];
    for (access, path) in escapes {
        assert_contains(
            &witty.error(&["probe", "file", access, path]),
            "is missing the capability",
        );
    }
    assert_eq!(fs::read_to_string(secret).unwrap(), "secret");
    assert!(!witty.get_path("new-secret").exists());

    witty.ok(&["probe", "file", "remove", "~/writable/home"]);
    assert!(!witty.get_path("writable/home").is_symlink());

    let link_target = witty.get_path("writable/kept");
    fs::set_permissions(&link_target, PermissionsExt::from_mode(0o640)).unwrap();
    witty.ok(&["probe", "file", "write", "~/writable/alias"]);
    assert_eq!(fs::read_to_string(&link_target).unwrap(), "written");
    assert!(witty.get_path("writable/alias").is_symlink());
    assert_eq!(link_target.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn tails_file_created_with_its_directory() {
    let witty = create_sandbox_with_probe("");
    let tail_process = witty.spawn(&["probe", "file", "tail", "~/readable/a/b/log"]);
    witty.ok(&["probe", "try", "layout"]);
    witty.write_file("readable/a/b/log", "first line");
    assert_eq!(wait_for_output(tail_process).stdout, "first line\n");
}

#[test]
fn delivers_events_osc_sequences_and_topic_messages() {
    let witty = create_sandbox_with_probe("");
    let (_probe, lines) = spawn_until_ready(&witty, &["probe", "events"]);
    let mut lines = lines.map(Result::unwrap).filter(|line| !line.contains("Foreground"));
    let pane = witty.ok(&[
        "tab",
        "create",
        "--cmd",
        r"read; printf '\e]7501;state=idle;x\a\e]2;title\a\a'",
    ]);
    assert!(lines.by_ref().take(2).eq(["1 Change::Opened", "1 Change::Focused"]));
    witty.send_keys(&pane, "{Enter}");
    let expected = [
        "1 OSC state=idle;x",
        "1 Change::Titled",
        "1 Change::Bell",
        "1 Change::Exited",
        "1 Change::Closed",
    ];
    assert_eq!(Vec::from_iter(lines.by_ref().take(5)), expected);
    witty.ok(&["probe", "try", "publish"]);
    assert_eq!(lines.next().unwrap(), "probe.news from probe: 1");
}

#[test]
fn applies_manifest_variables_and_query_replies_in_order() {
    let witty = create_sandbox_with_probe("");
    let pane = witty.tab(r#"stty -echo -icanon; printf '\e]7502;?\a\e[5n'; read -rd n all; echo "$SET_BY_PROBE $all" | cat -v"#);
    assert_eq!(witty.wait(&pane, "0$"), "yes ^[]7502;here^G^[[0");
}

#[test]
fn persists_store_and_preserves_corrupt_file() {
    let witty = create_sandbox_with_probe("");
    witty.ok(&["probe", "try", "store", "kept"]);
    witty.ok(&["server", "stop"]);
    assert_eq!(witty.run_json(&["probe", "try", "store", "next"]), "kept");
    witty.ok(&["server", "stop"]);
    let file = witty.write_file(".local/state/witty/stores/probe.json", "{\"version\":1,\"entr");
    assert_contains(&witty.error(&["probe", "try", "store", "x"]), "probe.json");
    assert_eq!(fs::read_to_string(file).unwrap(), "{\"version\":1,\"entr");
}

#[test]
fn accepts_only_local_http_requests_with_token() {
    let witty = create_sandbox_with_probe("http = '127.0.0.1:0'");
    let address =
        witty.ok(&["plugin", "logs", "probe"]).split("listening at ").last().unwrap().to_owned();
    let send_post = |headers: &str, length: usize| {
        let mut stream = connect_tcp(&address);
        write!(stream, "POST /a?b HTTP/1.1\r\nConnection: close\r\nContent-Length: {length}\r\n{headers}\r\n\r\nping").unwrap();
        std::io::read_to_string(stream).unwrap()
    };
    let host = format!("Host: {address}");
    let token = "Authorization: Bearer a-token-of-sixteen-bytes";
    let response = send_post(&format!("{host}\r\n{token}\r\nOrigin: http://localhost:3000"), 4);
    for part in ["200 OK", "x-target: /a?b", "ping"] {
        assert_contains(&response, part);
    }
    assert_contains(&send_post(&host, 4), "401");
    assert_contains(&send_post(&format!("{host}\r\n{token}x"), 4), "401");
    assert_contains(&send_post(&format!("Host: rebound.example\r\n{token}"), 4), "403");
    assert_contains(
        &send_post(&format!("{host}\r\n{token}\r\nOrigin: https://localhost.example"), 4),
        "403",
    );
    assert_contains(&send_post(&format!("{host}\r\n{token}"), 9 << 20), "413");

    witty.ok(&["plugin", "disable", "probe"]);
    wait_until("the port is closed", || TcpStream::connect(&address).is_err().then_some(()));
    witty.write_config("[plugins.probe]\nhttp = '0.0.0.0:7333'");
    assert_contains(&witty.ok(&["server", "status"]), "expected a loopback address");
}

#[test]
fn limits_service_to_files_in_client_arguments() {
    let witty = create_sandbox_with_probe("");
    witty.write_file("from", "contents");
    assert_eq!(witty.ok(&["probe-service", "copy", "from", "to"]), "served");
    assert_eq!(fs::read_to_string(witty.get_path("to")).unwrap(), "contents");
    assert_contains(
        &witty.error(&["probe-service", "steal"]),
        "which is not an argument of the command",
    );
}

#[test]
fn redirects_service_client_to_other_server() {
    let witty = create_sandbox_with_probe("");
    let socket = witty.get_path("other-socket");
    let other_sandbox = Sandbox::new().with_env("WITTY_SOCKET", &socket);
    witty.ok(&["probe-service", "redirect", socket.to_str().unwrap()]);
    assert_eq!(witty.run_json(&["server", "status"])["panes"], 0);
    assert_eq!(other_sandbox.run_json(&["server", "status"])["panes"], 1);
}

#[test]
fn attaches_service_client_as_viewer() {
    let witty = create_sandbox_with_probe("");
    let outer_sandbox = Sandbox::new();
    witty.tab("echo within; cat");
    outer_sandbox.wait(
        &attach_in_outer_pane(&outer_sandbox, &witty, "80x24", "probe-service attach"),
        "^within",
    );
}

#[test]
fn renders_surface_in_caller_terminal() {
    let witty = create_sandbox_with_probe("");
    assert_contains(&witty.error(&["probe", "show"]), "requires a terminal");
    let pane = witty.tab("witty probe show; echo code $?");
    witty.wait(&pane, "^80 cols: 日本 .$");
    witty.send_keys(&pane, "Hi");
    witty.wait(&pane, "^80 cols: 日本 Hi.$");
    assert_contains(&witty.ok(&["get-text", "-p", &pane, "--ansi"]), "\x1b[0;1;32m80 cols");
    witty.send_keys(&pane, "{Enter}");
    witty.wait(&pane, "^code");
    assert_eq!(witty.get_screen_text(&pane), "typed Hi\ncode 0");
}

#[test]
fn renders_overlays_badges_and_notices_in_viewer() {
    let witty = create_sandbox_with_probe("");
    let outer_sandbox = Sandbox::new();
    let pane = witty.tab("yes | head -n 2000 | tr -d '\\n'; echo; cat");
    assert_contains(&witty.error(&["probe", "show", "--overlay"]), "no window");
    let viewer = attach_in_outer_pane(&outer_sandbox, &witty, "80x24", "attach");
    outer_sandbox.wait(&viewer, "yyy");

    let overlay = witty.spawn(&["probe", "show", "--overlay"]);
    outer_sandbox.wait(&viewer, "^y+╭ probe: Typing ─+╮y+$");
    outer_sandbox.send_keys(&viewer, "x");
    outer_sandbox.wait(&viewer, "^y+│68 cols: 日本 x. +│y+$");
    outer_sandbox.send_keys(&viewer, r"{Ctrl-\}");
    assert_eq!(wait_for_output(overlay).stdout, "dismissed\n");

    let (badge_client, _) = spawn_until_ready(&witty, &["probe", "mark", &pane]);
    outer_sandbox.wait(&viewer, "●busy");
    drop(badge_client);
    outer_sandbox.wait(&viewer, r"^ 1 \w+  +[^● ]");
    witty.ok(&["probe", "try", "ui"]);
    outer_sandbox.wait(&viewer, "probe: hello from afar");
}

#[test]
fn audits_caller_and_action_without_input_text() {
    let witty = create_sandbox_with_probe("");
    witty.tab("cat");
    let pane =
        witty.tab("witty probe try input; witty probe try spawn; witty probe try programs sh");
    witty.ok(&["wait", "-p", &pane, "--exit"]);
    let mut entries = read_audit_log(witty.get_path(".local/state/witty/audit.jsonl"));
    entries.retain(|entry| entry["plugin"] == "probe");
    assert_eq!(
        Vec::from_iter(entries.iter().map(|entry| &entry["event"])),
        ["load", "grant", "input", "spawn", "denial"]
    );
    let [input_entry, spawn_entry, denial_entry] = &entries[2..] else { unreachable!() };
    assert!(
        input_entry["pane"] == 1 && input_entry["bytes"] == 6 && input_entry["caller"]["pane"] == 2,
        "{input_entry}"
    );
    assert!(
        spawn_entry["pane"] == 3
            && spawn_entry["program"] == "cat"
            && spawn_entry["caller"]["pid"].is_u64(),
        "{spawn_entry}"
    );
    assert!(
        denial_entry["capability"] == "programs" && denial_entry["name"] == "sh",
        "{denial_entry}"
    );
    assert!(!format!("{entries:?}").contains("secret"));
}
