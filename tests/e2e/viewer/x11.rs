//! Keyboard layouts and clipboards of a real X server.

use witty_testing::Sandbox;

use crate::support::{Desktop, attach_in_outer_pane, wait_until};

#[test]
fn handles_control_keys_and_bindings_with_only_russian_layout() {
    require_programs!("Xvfb", "xdotool", "setxkbmap");
    let desktop = Desktop::new();
    desktop.run_program("setxkbmap", &["ru"]);
    let script = "trap 'echo interrupted' INT; echo started; while :; do read -r line; done";
    let window = desktop.open_window(&["-e", "bash", "-c", script]);
    window.wait_for_title("bash");
    desktop.witty.wait("1", "^started");
    // X11 key codes: 54 is the US layout's C, 28 its T, 25 its W and 29 its Y.
    window.press_key("54");
    desktop.witty.wait("1", "^с$");
    window.press_key("ctrl+54");
    desktop.witty.wait("1", "interrupted");
    window.press_key("ctrl+shift+28");
    wait_until("a second tab exists", || {
        desktop.witty.ok(&["list"]).contains("  2\t").then_some(())
    });
    for key in ["ctrl+Tab", "ctrl+shift+25", "29"] {
        window.press_key(key);
    }
    assert_eq!(desktop.witty.run(&["wait", "-p", "1", "--exit", "--timeout", "60"]).exit_code, 129);
}

#[test]
fn sets_primary_selection_without_changing_clipboard() {
    require_programs!("Xvfb", "xdotool", "xsel");
    let desktop = Desktop::new();
    let inner_sandbox = Sandbox::new();
    let wait_for_selection = |flag, expected| {
        let has_text = || (desktop.run_program("xsel", &[flag, "-o"]) == expected).then_some(());
        wait_until(&format!("xsel {flag} prints {expected:?}"), has_text);
    };
    let window = desktop.open_window(&[]);
    window.wait_for_title("bash");
    window.type_line(r"printf '\e]52;c;b25l\a\e]52;p;dHdv\a'");
    wait_for_selection("-p", "two");
    wait_for_selection("-b", "one");

    let pane = inner_sandbox.create_shell_tab();
    let viewer = attach_in_outer_pane(&desktop.witty, &inner_sandbox, "80x24", "attach");
    desktop.witty.wait(&viewer, r"^\$");
    desktop.witty.ok(&["tab", "select", "2"]);
    inner_sandbox.send_keys(&pane, r"printf '\\e]52;p;dGhyZWU=\\a'{Enter}");
    wait_for_selection("-p", "three");
    wait_for_selection("-b", "one");
}
