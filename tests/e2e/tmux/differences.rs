//! Intentional differences from tmux.

use witty_testing::{Sandbox, wait_for_output};

use crate::support::{assert_contains, attach_in_outer_pane, is_running, wait_until};

#[track_caller]
fn run_tmux(witty: &Sandbox, line: &str) -> String {
    witty.ok(&Vec::from_iter(["tmux"].into_iter().chain(line.split(' '))))
}

#[track_caller]
fn run_tmux_expecting_error(witty: &Sandbox, line: &str) -> String {
    let output = witty.run(&Vec::from_iter(["tmux"].into_iter().chain(line.split(' '))));
    assert_eq!((output.exit_code, &*output.stdout), (1, ""), "{output:?}");
    output.stderr
}

/// Stops a private server when dropped, even if the test panics.
struct PrivateServerGuard<'a>(&'a Sandbox, &'a str);

impl Drop for PrivateServerGuard<'_> {
    fn drop(&mut self) {
        let mut stop_command = self.0.prepare_command(&["server", "stop", "--force"]);
        wait_for_output(stop_command.env("WITTY_SOCKET", self.0.get_path(self.1)).spawn().unwrap());
    }
}

#[test]
fn names_unsupported_features_in_errors() {
    let witty = Sandbox::new();
    run_tmux(&witty, "new -d cat");
    let nested_command = format!("display -p {}{}", "#{?1,,".repeat(5000), "}".repeat(5000));
    for (line, expected_error) in [
        ("new -d cat ; copy-mode", "copy-mode"),
        ("split-window -f", "-f"),
        ("select-layout nonsense", "invalid layout"),
        ("-CC attach", "-C"),
        ("-f tmux.conf ls", "tmux.conf"),
        ("set -g prefix C-a", "prefix"),
        ("set -g base-index 1", "supports only 0"),
        ("display -p #(date)", "#()"),
        ("new -d -P -F #{t:session_created} cat", "#{t:}"),
        ("display -p #{", "unclosed"),
        (&nested_command, "nesting"),
        (&format!("display -p {}", "x".repeat(70_000)), "64 KB"),
        ("new -d -x 99999999999999999999", "width too large"),
        ("send-keys -N 4000000000 x", "too large"),
        ("capture-pane -p -S -99999999999999999999", "line invalid"),
    ] {
        assert_contains(&run_tmux_expecting_error(&witty, line), expected_error);
    }
    assert_eq!(run_tmux(&witty, "list-panes -a -F #S"), "0");
}

#[test]
fn kills_only_panes_created_by_tmux_commands() {
    let witty = Sandbox::new();
    let user_pane = format!("%{}", witty.tab("cat"));
    let tmux_pane = run_tmux(&witty, &format!("split-window -t {user_pane} -P -F #D cat"));
    for command in ["kill-pane", "kill-window", "kill-session", "respawn-pane -k"] {
        assert_contains(
            &run_tmux_expecting_error(&witty, &format!("{command} -t {user_pane}")),
            "not created by a tmux command",
        );
    }
    assert_eq!(run_tmux(&witty, "list-panes -a -F #D"), format!("{user_pane}\n{tmux_pane}"));
    run_tmux(&witty, "kill-server");
    assert_eq!(run_tmux(&witty, "list-panes -a -F #D"), user_pane);
}

#[test]
fn isolates_private_server_and_stops_it_when_empty() {
    let witty = Sandbox::new();
    let _guards = [
        PrivateServerGuard(&witty, "own"),
        PrivateServerGuard(&witty, ".local/state/witty/run/socket-named"),
    ];
    let socket = run_tmux(&witty, "new -d -s usual -P -F #{socket_path} cat");
    assert_eq!(run_tmux(&witty, &format!("-S {socket} ls -F #S")), "usual");
    for (server, kill_command) in [("-S own", "kill-server"), ("-L named", "kill-session")] {
        let pid = run_tmux(&witty, &format!("{server} new -d -s apart -P -F #{{pid}} cat"));
        assert_eq!(run_tmux(&witty, &format!("{server} ls -F #S")), "apart");
        run_tmux(&witty, &format!("{server} {kill_command}"));
        wait_until("the private server has stopped", || (!is_running(&pid)).then_some(()));
        assert_eq!(run_tmux(&witty, "ls -F #S"), "usual");
    }
}

#[test]
fn shadows_tmux_only_with_shim_enabled() {
    let witty = Sandbox::new();
    let script = r#"echo "[$TMUX_PANE|${TMUX##*,}|$(readlink "$(command -v tmux)" | grep -c witty$)|$(witty tmux display -p '#D')]""#;
    let pane = witty.tab(script);
    let _newer_session = run_tmux(&witty, "new -d cat");
    assert_eq!(witty.wait(&pane, r"^\["), format!("[||0|%{pane}]"));

    witty.write_config("[plugins.tmux]\nshim = true\n");
    witty.ok(&["plugin", "list"]);
    let pane = witty.tab(&format!("{script}; tmux -V"));
    assert_eq!(witty.wait(&pane, r"^\["), format!("[%{pane}|0|1|%{pane}]"));
    witty.wait(&pane, "^tmux 3");
}

#[test]
fn preserves_state_across_plugin_reload() {
    let witty = Sandbox::new();
    run_tmux(
        &witty,
        "new -d cat ; neww -t :5 cat ; set -p @mark kept ; setb -b b text ; wait -S sign",
    );
    witty.ok(&["plugin", "reload", "tmux"]);
    assert_eq!(
        run_tmux(&witty, "wait sign ; display -p #I#{@mark} ; showb -b b ; killw"),
        "5kept\ntext"
    );
}

#[test]
fn attaches_to_target_session() {
    let outer_sandbox = Sandbox::new();
    let inner_sandbox = Sandbox::new();
    run_tmux(
        &inner_sandbox,
        "new -d -s other cat ; new -d -s wanted cat ; send hello Enter ; new -d cat",
    );
    outer_sandbox.wait(
        &attach_in_outer_pane(&outer_sandbox, &inner_sandbox, "90x20", "tmux attach -t wanted"),
        "^hello",
    );
    assert_eq!(run_tmux(&inner_sandbox, "ls -f #{session_attached} -F #S"), "wanted");
}

#[test]
fn registers_command_for_help_and_json() {
    let witty = Sandbox::new();
    assert_contains(&run_tmux(&witty, "--help"), "list-commands");
    let result = witty.run_json(&[
        "tmux", "--", "new", "-d", "-s", "a", "--", "cat", ";", "display", "-p", "-t", "=a:",
        r"#S\;",
    ]);
    assert_eq!(result, serde_json::json!({ "exit_code": 0, "stdout": "a;\n", "stderr": "" }));
}

#[test]
fn preserves_missing_and_foreign_sockets() {
    let witty = Sandbox::new();
    let probe = witty.run(&["tmux", "-S", "absent/socket", "has-session"]);
    assert_eq!((probe.exit_code, witty.get_path("absent").exists()), (1, false));
    assert!(probe.stderr.starts_with("no server running on"), "{probe:?}");

    let _listener = std::os::unix::net::UnixListener::bind(witty.get_path("other")).unwrap();
    assert_contains(&witty.error(&["tmux", "-S", "other", "kill-server"]), "not witty");
}
