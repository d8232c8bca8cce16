//! The window on Wayland: under Weston, under Xvfb.

use std::process::Stdio;

use witty_testing::{ChildGuard, wait_for_output};

use crate::support::{Desktop, Window, wait_until};

/// The kiosk shell draws no window decorations. Weston 10's software renderer can crash when the
/// buffer of a decoration grows.
const WESTON_SHELL: &str = "kiosk";

/// Opens a window that runs bash, and waits until it is visible and so has the keyboard focus.
fn open_shell_window(desktop: &Desktop) -> Window<'_> {
    let window =
        desktop.open_window(&["-e", "sh", "-c", r"printf '\033[48;2;1;2;3m  \033[m\n'; exec bash"]);
    desktop.wait_for_color(0x010203);
    desktop.witty.wait("1", r"^\$ $");
    window
}

#[track_caller]
fn wait_for_clipboard(desktop: &Desktop, text: &str) {
    wait_until(&format!("the clipboard contains {text:?}"), || {
        let output = wait_for_output(
            desktop.create_command("wl-paste").arg("--no-newline").spawn().unwrap(),
        );
        (output.stdout == text).then_some(())
    });
}

#[test]
fn sends_keys_and_renders_output() {
    require_programs!("Xvfb", "xdotool", "weston");
    let desktop = Desktop::new().with_weston(WESTON_SHELL);
    let window = open_shell_window(&desktop);
    window.type_line(r"clear; printf '\e[48;2;4;5;6m%s  \e[m\n' Typed:$((6*7))");
    desktop.witty.wait("1", "^Typed:42");
    assert!(
        !desktop.wait_for_color(0x040506).contains(&0x010203),
        "the cleared color is still on the screen"
    );
}

#[test]
fn sets_clipboard_from_osc_52() {
    require_programs!("Xvfb", "xdotool", "weston", "wl-paste");
    let desktop = Desktop::new().with_weston(WESTON_SHELL);
    let window = open_shell_window(&desktop);
    window.type_line(r"printf '\e]52;c;aGk=\a\e[48;2;4;5;6m  \e[m\n'");
    // Only the focused window may set the clipboard, and wl-paste takes the focus.
    desktop.wait_for_color(0x040506);
    wait_for_clipboard(&desktop, "hi");
}

#[test]
fn pastes_clipboard_of_other_program() {
    require_programs!("Xvfb", "xdotool", "weston", "wl-copy", "wl-paste");
    let desktop = Desktop::new().with_weston(WESTON_SHELL);
    let mut copy_command = desktop.create_command("wl-copy");
    copy_command.args(["--foreground", "from elsewhere"]).stderr(Stdio::null());
    let _owner = ChildGuard(copy_command.spawn().unwrap());
    wait_for_clipboard(&desktop, "from elsewhere");
    let window = open_shell_window(&desktop);
    window.press_key("ctrl+shift+v");
    desktop.witty.wait("1", r"^\$ from elsewhere");
}
