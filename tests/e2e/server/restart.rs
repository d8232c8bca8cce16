//! Tests of the `server restart` command.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use witty_protocol::{AdminReply, Handshake};
use witty_testing::{Sandbox, wait_for_output};

use crate::support::{
    assert_contains, attach_in_outer_pane, connect_to_server, run_checked, wait_until,
};

#[test]
fn loses_no_output_across_restarts() {
    let witty = Sandbox::new();
    witty.write_config("[scrollback]\nlines = 5000000");
    let counter_script = r"while ((++i)); [ ! -e enough ]; do printf '\e[1;3%dmé %d\e[?25h\e[m\n' $((i % 8)) $i; done; echo end $i; exit 7";
    witty.tab(counter_script);
    assert_eq!(
        witty.run(&["run", counter_script, "--keep", "--wait", "--timeout", "0.01"]).exit_code,
        3
    );
    for _ in 0..3 {
        witty.ok(&["server", "restart"]);
    }
    witty.write_file("enough", "");
    for pane in ["1", "2"] {
        assert_eq!(witty.run(&["wait", "-p", pane, "--exit"]).exit_code, 7);
        let text = witty.ok(&["get-text", "-p", pane, "--lines", "5000000"]);
        let (lines, end) = text.rsplit_once("end ").unwrap();
        assert_eq!(lines.lines().count() + 1, end.parse::<usize>().unwrap());
        for (line, number) in lines.lines().zip(1..) {
            assert_eq!(line, format!("é {number}"));
        }
    }
}

#[test]
fn preserves_state_across_restart_into_other_executable() {
    require_programs!("vim");
    let outer_sandbox = Sandbox::new();
    let witty = Sandbox::new();
    let shell = witty.create_shell_tab();
    let exited_pane = witty.tab("echo last words; exit 3");
    let closed_pane = witty.ok(&["run", "echo gone"]);
    let editor = witty.ok(&[
        "split",
        "v",
        "-p",
        &shell,
        "--name",
        "editor",
        "--cmd",
        "vim -u NONE -c 'set nocp' note",
    ]);
    witty.ok(&["panel", "shell", "build", "kept=yes", "--timeout", "60"]);
    witty.ok(&["pane", "claim", "-p", &shell]);
    let viewer = attach_in_outer_pane(&outer_sandbox, &witty, "100x20", "attach");
    outer_sandbox.wait(&viewer, "│~");
    witty.send_keys(&editor, "ibefore");
    witty.send_keys(&shell, "seq 100{Enter}");
    witty.wait(&editor, "^before");
    witty.wait(&shell, "^100");
    for pane in [&shell, &editor] {
        witty.ok(&["wait", "-p", pane, "--stable", "200"]);
    }
    let cursor = witty.ok(&["get-text", "-p", &shell, "--cursor-only"]);
    let capture_state = || {
        let panes = [&shell, &exited_pane, &closed_pane, &editor].map(|pane| {
            (
                witty.run_json(&["pane", "info", "-p", pane]),
                witty.ok(&["get-text", "-p", pane, "--lines", "200", "--ansi"]),
            )
        });
        (witty.get_server_pid(), witty.ok(&["list"]), panes)
    };
    let state_before = capture_state();

    // `cp` does the copy, because a concurrent fork by another test would inherit this process's
    // write descriptors and cause ETXTBSY.
    let executables =
        ["witty", "witty-host"].map(|name| witty_testing::find_witty().with_file_name(name));
    run_checked(witty.prepare_program("cp").args(executables).arg("."));
    let result = wait_for_output(
        witty.prepare_program(witty.get_path("witty")).args(["server", "restart"]).spawn().unwrap(),
    );
    assert_eq!(result.exit_code, 0, "{result:?}");
    assert_eq!(
        fs::read_link(format!("/proc/{}/exe", state_before.0)).unwrap(),
        witty.get_path("witty-host")
    );
    assert_eq!(capture_state(), state_before);

    witty.send_keys(&editor, "{Left}-{Esc}:wq{Enter}");
    witty.ok(&["wait", "-p", &editor, "--exit"]);
    assert_eq!(fs::read_to_string(witty.get_path("note")).unwrap(), "befor-e\n");
    outer_sandbox.send_keys(&viewer, "echo typed $((6*7)){Enter}");
    outer_sandbox.wait(&viewer, "^typed 42");
    assert_eq!(
        witty.ok(&["get-text", "-p", &shell, "--since", &cursor]),
        "$ echo typed $((6*7))\ntyped 42"
    );
    assert_eq!(witty.ok(&["panel", "shell", "build", "echo $kept", "--timeout", "60"]), "yes");
    assert_eq!(witty.ok(&["run", "ls /proc/self/fd", "--wait"]), "0\n1\n2\n3");
}

#[test]
fn keeps_running_when_handover_check_fails() {
    let witty = Sandbox::new();
    let pane = witty.create_shell_tab();
    let count_fds =
        || fs::read_dir(format!("/proc/{}/fd", witty.get_server_pid())).unwrap().count();
    witty.ok(&["plugin", "list"]);
    let fd_count_before = count_fds();
    let failing_successor =
        witty.write_file("broken", "#!/bin/sh\necho 'error: too new' >&2; exit 1");
    fs::set_permissions(&failing_successor, fs::Permissions::from_mode(0o700)).unwrap();
    for successor in [failing_successor, "/bin/true".into(), witty.get_path("absent")] {
        let stream = connect_to_server(&witty);
        witty_protocol::write_message(&stream, &Handshake::Restart(successor.into())).unwrap();
        let Ok(AdminReply::Failed(reason)) = witty_protocol::read_message(&stream) else {
            panic!("expected `AdminReply::Failed` for an invalid successor")
        };
        assert_contains(&reason, "handover to ");
    }
    witty.write_config("[font]\nsize = 0");
    assert_contains(&witty.error(&["server", "restart"]), "line 2");
    witty.send_keys(&pane, "echo still $((6*7)){Enter}");
    witty.wait(&pane, "^still 42");
    wait_until("the descriptor count returns to its initial value", || {
        (count_fds() <= fd_count_before + 1).then_some(())
    });
}

#[test]
fn kills_and_reaps_program_of_pane_closed_before_restart() {
    let witty = Sandbox::new();
    let pane = witty.tab("trap '' HUP; echo $$; exec sleep 600");
    let pid = witty.wait(&pane, r"^\d+");
    witty.ok(&["pane", "close", "-p", &pane]);
    witty.ok(&["server", "restart"]);
    wait_until("the program is reaped", || fs::metadata(format!("/proc/{pid}")).err());
}

#[test]
fn restarts_with_corrupt_id_file() {
    let witty = Sandbox::new();
    let pane = witty.create_shell_tab();
    witty.ok(&["pane", "close", "-p", &witty.tab("cat")]);
    let id_file = witty.write_file(".local/state/witty/ids.json", "damaged");
    witty.ok(&["server", "restart"]);
    witty.send_keys(&pane, "echo still $((6*7)){Enter}");
    witty.wait(&pane, "^still 42");
    assert_contains(&witty.error(&["tab", "create"]), "ids.json");
    fs::remove_file(id_file).unwrap();
    assert_eq!(witty.tab("cat"), "3");
}
