//! Selecting, copying, pasting, searching and dragging in a viewer.

use witty_testing::Sandbox;

use super::open_window_with_output;
use crate::support::{
    Desktop, Window, assert_contains, attach_in_outer_pane, wait_until, write_executable,
};

/// Moves the pointer to the cell at `col` and `row`, then runs xdotool's `next_commands`.
fn move_pointer(desktop: &Desktop, window: &Window, (col, row): (u32, u32), next_commands: &str) {
    let [x, y] = [6 + 9 * col + 4, 6 + 18 * (row + 1) + 9].map(|pixels| pixels.to_string());
    let move_arguments = ["mousemove", "--window", &window.id, &x, &y];
    desktop.run_xdotool(&Vec::from_iter(
        move_arguments.into_iter().chain(next_commands.split_whitespace()),
    ));
}

#[track_caller]
fn wait_for_selection(desktop: &Desktop, selection_flag: &str, text: &str) {
    wait_until(&format!("`xsel {selection_flag}` prints {text:?}"), || {
        (desktop.run_program("xsel", &[selection_flag, "-o"]) == text).then_some(())
    });
}

#[test]
fn selects_and_pastes_with_mouse() {
    require_programs!("Xvfb", "xdotool", "xsel");
    let desktop = Desktop::new();
    let window = open_window_with_output(&desktop, r"printf '語語 (src/main.rs) end  \n%070d\n' 7");
    move_pointer(&desktop, &window, (9, 0), "click --repeat 2 --delay 1 1");
    wait_for_selection(&desktop, "-p", "src/main.rs");
    move_pointer(&desktop, &window, (3, 2), "click --repeat 3 --delay 1 1");
    wait_for_selection(&desktop, "-p", &format!("{:070}", 7));
    move_pointer(&desktop, &window, (2, 1), "mousedown 1");
    move_pointer(&desktop, &window, (3, 0), "mouseup 1");
    window.press_key("ctrl+shift+c");
    wait_for_selection(&desktop, "-b", "語 (src/main.rs) end\n000");

    move_pointer(&desktop, &window, (20, 0), "click --repeat 2 --delay 1 1");
    wait_for_selection(&desktop, "-p", "end");
    move_pointer(&desktop, &window, (0, 9), "click 2");
    desktop.witty.wait("1", "^end$");
}

#[test]
fn sets_clipboard_from_osc_52() {
    require_programs!("Xvfb", "xdotool", "xsel");
    let desktop = Desktop::new();
    let window = desktop.open_window(&[]);
    window.wait_for_title("bash");
    window.type_line(r"printf '\e]52;c;aGk=\a'");
    wait_for_selection(&desktop, "-b", "hi");
}

#[test]
fn opens_only_web_link_on_ctrl_click() {
    require_programs!("Xvfb", "xdotool");
    let mut desktop = Desktop::new();
    let opener =
        write_executable(&desktop.witty, "bin/xdg-open", "#!/bin/sh\necho \"$1\" >>opened");
    let path = format!("{}:/usr/bin:/bin", opener.trim_end_matches("/xdg-open"));
    desktop.witty = desktop.witty.with_env("PATH", path);
    let window = open_window_with_output(
        &desktop,
        r"printf '\033]8;;file:///etc\007here\033]8;;\007\nsee https://example.com/a?b=1.\n'",
    );
    for row in [0, 1] {
        move_pointer(&desktop, &window, (2 + 8 * row, row), "keydown ctrl click 1 keyup ctrl");
    }
    let opened_urls = wait_until("a link is opened", || {
        std::fs::read_to_string(desktop.witty.get_path("opened"))
            .ok()
            .filter(|text| !text.is_empty())
    });
    assert_eq!(opened_urls, "https://example.com/a?b=1\n");
}

#[test]
fn resizes_pane_by_dragging_divider() {
    require_programs!("Xvfb", "xdotool");
    let desktop = Desktop::new();
    let window = open_window_with_output(&desktop, "echo ready");
    desktop.witty.ok(&["split", "v"]);
    move_pointer(&desktop, &window, (30, 5), "mousedown 1");
    move_pointer(&desktop, &window, (12, 7), "mouseup 1");
    wait_until("the pane has 12 columns", || {
        (desktop.witty.run_json(&["pane", "info", "-p", "1"])["cols"] == 12).then_some(())
    });
}

#[test]
fn searches_and_copies_history_and_confirms_multiline_paste() {
    let outer_sandbox = Sandbox::new();
    let inner_sandbox = Sandbox::new();
    inner_sandbox.wait(
        &inner_sandbox.tab("echo 語 Needle one; echo next; seq 5000; echo needle two; cat"),
        "two",
    );
    let viewer = attach_in_outer_pane(&outer_sandbox, &inner_sandbox, "90x20", "attach");
    outer_sandbox.wait(&viewer, "needle two");
    outer_sandbox.send_keys(&viewer, r"{Ctrl-\}/ne(e");
    outer_sandbox.wait(&viewer, "invalid regular expression");
    outer_sandbox.send_keys(&viewer, ")dle{Enter}");
    outer_sandbox.wait(&viewer, "Needle one");
    outer_sandbox.send_keys(&viewer, "{Enter}");
    outer_sandbox.wait(&viewer, "no more matches");
    outer_sandbox.send_keys(&viewer, r"{Tab}vjy{Ctrl-\}]");
    outer_sandbox.wait(&viewer, "this paste may run 2 lines");
    outer_sandbox.send_keys(&viewer, "nrefused{Enter}");
    inner_sandbox.wait("1", "^refused$");
    outer_sandbox.send_keys(&viewer, r"{Ctrl-\}]{Enter}{Enter}");
    inner_sandbox.wait("1", "^next$");
    assert_contains(
        &inner_sandbox.get_screen_text("1"),
        "needle two\nrefused\nrefused\nNeedle one\n",
    );
}
