//! Tests of the native window, under Xvfb.

use witty_testing::wait_for_output;

use crate::support::{Desktop, assert_contains, is_running, wait_until};

/// Returns a shell command that prints four cells with the background `color`.
fn format_color_command(color: u32) -> String {
    let [_, red, green, blue] = color.to_be_bytes();
    format!(r"printf '\e[48;2;{red};{green};{blue}m    \e[m\n'")
}

#[test]
fn sends_keys_to_vim() {
    require_programs!("Xvfb", "xdotool", "vim");
    let desktop = Desktop::new();
    let window = desktop.open_window(&[]);
    window.wait_for_title("bash");
    window.type_line("vim -u NONE note.txt; echo left $?");
    desktop.witty.wait("1", r#""note.txt" \[New"#);
    window.type_line("iTyped in a window: (Shift) & $ymbols!");
    window.press_key("Escape");
    window.type_line(":wq");
    desktop.witty.wait("1", "^left 0");
    let saved_text = std::fs::read_to_string(desktop.witty.get_path("note.txt")).unwrap();
    assert_eq!(saved_text, "Typed in a window: (Shift) & $ymbols!\n\n");
}

#[test]
fn renders_panes_changed_by_commands() {
    require_programs!("Xvfb", "xdotool", "python3");
    let desktop = Desktop::new();
    let window = desktop.open_window(&["--size", "101x30"]);
    let witty = &desktop.witty;
    window.wait_for_title("bash");
    let pane = witty.ok(&["split", "v", "--cmd", "python3"]);
    witty.send_keys(&pane, r"print('\\033[48;2;1;2;3m', 6*7, ' '){Enter}");
    witty.wait(&pane, "^ 42");
    desktop.wait_for_color(0x010203);
    assert_contains(&witty.ok(&["list"]), "  1\tbash\t*\t50x30\n  2\t");
}

#[test]
fn restores_screen_in_new_window_after_kill() {
    require_programs!("Xvfb", "xdotool");
    let desktop = Desktop::new();
    let window = desktop.open_window(&[]);
    let witty = &desktop.witty;
    window.wait_for_title("bash");
    witty.ok(&["split", "h", "--cmd", "echo the other pane; exec cat"]);
    window.type_line(&format!(
        "{}; seq 200; echo pid $$; {}; exec cat",
        format_color_command(0x0a0b0c),
        format_color_command(0x010203)
    ));
    let pid = witty.wait("1", r"^pid \d+").split_off(4);
    window.wait_for_title("cat");
    desktop.wait_for_color(0x010203);
    witty.ok(&["wait", "-p", "1", "--stable", "200"]);
    let pixels_before = desktop.read_pixels();
    let layout = witty.ok(&["list"]);

    drop(window);
    wait_until("the window is closed", || {
        (!desktop.read_pixels().contains(&0x010203)).then_some(())
    });
    let window = desktop.open_window(&[]);
    wait_until("the new window has the same pixels as the killed one", || {
        (desktop.read_pixels() == pixels_before).then_some(())
    });
    assert_eq!(witty.ok(&["list"]), layout);
    assert!(is_running(pid));
    window.press_key("shift+Home");
    desktop.wait_for_color(0x0a0b0c);
}

#[test]
fn supports_splits_and_tabs_without_plugins() {
    require_programs!("Xvfb", "xdotool");
    let desktop = Desktop::new();
    desktop
        .witty
        .write_config("[plugins.cli]\nenabled = false\n[plugins.workspace]\nenabled = false");
    let window = desktop.open_window(&[]);
    assert_contains(&desktop.witty.error(&["list"]), "is not running");
    window.wait_for_title("bash");
    window.type_line(&format_color_command(0x010203));
    desktop.wait_for_color(0x010203);

    window.press_key("ctrl+shift+d");
    window.type_line(&format_color_command(0x040506));
    assert!(
        desktop.wait_for_color(0x040506).contains(&0x010203),
        "expected both panes to be visible after a split"
    );
    window.press_key("ctrl+shift+t");
    window.type_line(&format_color_command(0x070809));
    assert!(
        !desktop.wait_for_color(0x070809).contains(&0x010203),
        "the first tab is still visible in the new tab"
    );
    window.press_key("alt+1");
    desktop.wait_for_color(0x010203);
}

#[test]
fn resizes_pty_with_window() {
    require_programs!("Xvfb", "xdotool");
    let desktop = Desktop::new();
    let script =
        "trap 'echo now $(stty size)' WINCH; echo first $(stty size); sleep 600 & wait; wait";
    let window = desktop.open_window(&["--size", "60x10", "-e", "bash", "-c", script]);
    window.wait_for_title("bash");
    assert_eq!(desktop.witty.wait("1", "^first"), "first 10 60");
    desktop.run_xdotool(&["windowsize", &window.id, "1200", "700"]);
    desktop.witty.wait("1", r"^now 3\d 1[23]\d$");
}

#[test]
fn closes_when_its_program_exits() {
    require_programs!("Xvfb", "xdotool");
    let desktop = Desktop::new();
    let other_pane = desktop.witty.create_shell_tab();
    assert_eq!(wait_for_output(desktop.spawn_witty(&["-e", "touch", "ran"])).exit_code, 0);
    assert!(desktop.witty.get_path("ran").exists());
    assert_eq!(desktop.witty.get_screen_text(&other_pane), "$");

    let result = wait_for_output(desktop.spawn_witty(&["-e", "no-such-program"]));
    assert_eq!(result.exit_code, 1);
    assert_contains(&result.stderr, "cannot run `no-such-program`");
}

#[test]
fn composes_dead_keys() {
    require_programs!("Xvfb", "xdotool", "setxkbmap");
    let desktop = Desktop::new();
    desktop.run_program("setxkbmap", &["us", "intl"]);
    let window = desktop.open_window(&["--size", "60x10", "-e", "cat"]);
    window.wait_for_title("cat");
    for key in ["dead_acute", "e", "dead_tilde", "n"] {
        window.press_key(key);
    }
    desktop.witty.wait("1", "^éñ");
}
