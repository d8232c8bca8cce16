//! `witty attach`, observed through a pane of a second server.

use witty_testing::Sandbox;

use crate::support::{assert_contains, attach_in_outer_pane};

#[test]
fn attaches_without_display_and_keeps_panes_on_detach() {
    let outer_sandbox = Sandbox::new();
    let inner_sandbox = Sandbox::new();
    let viewer = attach_in_outer_pane(&outer_sandbox, &inner_sandbox, "90x20", "");
    outer_sandbox.wait(&viewer, r"^\$");
    outer_sandbox.send_keys(&viewer, "echo voilà $((6*7)) $(stty size){Enter}");
    outer_sandbox.wait(&viewer, "^voilà 42 19 90");
    outer_sandbox.send_keys(&viewer, r"{Ctrl-\}v");
    outer_sandbox.wait(&viewer, r"│\$");
    outer_sandbox.send_keys(&viewer, r"{Ctrl-\}d");
    outer_sandbox.wait(&viewer, "^returned 0");
    assert_eq!(
        outer_sandbox.get_screen_text(&viewer),
        "[detached; the panes are still running]\nreturned 0"
    );

    inner_sandbox.send_keys("1", "echo still $((2+2)){Enter}");
    inner_sandbox.wait("1", "^still 4");
    outer_sandbox.wait(
        &attach_in_outer_pane(&outer_sandbox, &inner_sandbox, "90x20", "attach"),
        r"^still 4 +│",
    );
}

#[test]
fn exits_when_session_closes() {
    let outer_sandbox = Sandbox::new();
    let inner_sandbox = Sandbox::new();
    let viewer = attach_in_outer_pane(&outer_sandbox, &inner_sandbox, "80x24", "attach");
    outer_sandbox.wait(&viewer, r"^\$");
    outer_sandbox.send_keys(&viewer, "exit{Enter}");
    outer_sandbox.wait(&viewer, "^returned 0");
    assert_eq!(inner_sandbox.ok(&["list"]), "");
}

#[test]
fn ignores_input_and_size_of_read_only_viewer() {
    let outer_sandbox = Sandbox::new();
    let inner_sandbox = Sandbox::new();
    let pane = inner_sandbox.tab("echo ready; cat");
    let viewer =
        attach_in_outer_pane(&outer_sandbox, &inner_sandbox, "50x10", "attach --read-only");
    outer_sandbox.wait(&viewer, "^ready");
    outer_sandbox.send_keys(&viewer, r"typed{Enter}{Ctrl-\}x{Ctrl-\}d");
    outer_sandbox.wait(&viewer, "^returned 0");
    assert_eq!(inner_sandbox.get_screen_text(&pane), "ready");
    assert_contains(&inner_sandbox.ok(&["list"]), "80x24");
}

#[test]
fn rejects_attach_without_terminal() {
    let witty = Sandbox::new();
    assert_contains(&witty.error(&["attach"]), "terminal");
}

#[test]
fn rejects_attach_from_own_pane() {
    let witty = Sandbox::new();
    let pane = witty.tab("witty attach");
    witty.wait(&pane, "would display itself");
}

#[test]
fn rejects_attach_to_unknown_session() {
    let witty = Sandbox::new();
    let outer_sandbox = Sandbox::new();
    outer_sandbox.wait(
        &attach_in_outer_pane(&outer_sandbox, &witty, "80x24", "attach -s 9"),
        "error: session not found: 9",
    );
}

#[test]
fn keeps_size_and_tab_of_first_viewer_when_second_attaches() {
    let outer_sandbox = Sandbox::new();
    let inner_sandbox = Sandbox::new();
    inner_sandbox.ok(&[
        "tab",
        "create",
        "--size",
        "160x39",
        "--cmd",
        "trap 'echo resized' WINCH; echo first; while read -r line; do echo got $line; done",
    ]);
    inner_sandbox.tab("echo second; cat");
    let large_viewer = attach_in_outer_pane(&outer_sandbox, &inner_sandbox, "160x40", "attach");
    outer_sandbox.wait(&large_viewer, "^first");
    for arguments in ["attach", "attach --read-only"] {
        let small_viewer = attach_in_outer_pane(&outer_sandbox, &inner_sandbox, "65x35", arguments);
        outer_sandbox.wait(&small_viewer, "^first");
    }
    outer_sandbox.send_keys("3", r"{Ctrl-\}2");
    outer_sandbox.wait("3", "^second");
    outer_sandbox.send_keys(&large_viewer, "typed{Enter}");
    outer_sandbox.wait(&large_viewer, "^got typed");
    assert_eq!(inner_sandbox.get_screen_text("1"), "first\ntyped\ngot typed");
}
