//! Tests of the command palette, through a viewer.

use witty_testing::Sandbox;

use crate::support::{assert_contains, attach_in_outer_pane, wait_until};

#[test]
fn runs_command_or_switches_session_by_fuzzy_search() {
    let outer_sandbox = Sandbox::new();
    let inner_sandbox = Sandbox::new();
    inner_sandbox.write_file("work/file", "");
    inner_sandbox.ok(&["session", "create", "work", "first"]);
    inner_sandbox.ok(&["session", "create", "elsewhere", "--background"]);
    let viewer = attach_in_outer_pane(&outer_sandbox, &inner_sandbox, "110x30", "attach");
    outer_sandbox.wait(&viewer, "first");
    let open_palette = |keys: &str| {
        wait_until("the palette is closed", || {
            (!outer_sandbox.get_screen_text(&viewer).contains("╭")).then_some(())
        });
        outer_sandbox.send_keys(&viewer, r"{Ctrl-\}P");
        outer_sandbox.wait(&viewer, "agent await");
        outer_sandbox.send_keys(&viewer, keys);
    };

    open_palette("dashb");
    outer_sandbox.wait(&viewer, r"dashboard +Ctrl\+Shift\+A");
    outer_sandbox.send_keys(&viewer, "{Ctrl-u}splt vert{Enter}");
    outer_sandbox.wait(&viewer, r"\$ +│\$");
    let new_pane = inner_sandbox.run_json(&["pane", "info"]);
    assert_eq!(
        (new_pane["id"].as_u64(), new_pane["cwd"].as_str()),
        (Some(3), inner_sandbox.get_path("work").to_str())
    );

    open_palette("tab rename{Enter}2027{Enter}");
    outer_sandbox.wait(&viewer, "^ 1 2027");
    open_palette("session list{Enter}");
    outer_sandbox.wait(&viewer, r"│ .*2 .*elsewhere");
    outer_sandbox.send_keys(&viewer, "{Ctrl-c}");
    open_palette("tab select{Enter}nine{Enter}");
    outer_sandbox.wait(&viewer, "^ 1.*index");
    open_palette("elsewh{Enter}");
    outer_sandbox.wait(&viewer, "elsewhere ·");
    assert_contains(&inner_sandbox.ok(&["list"]), "\"elsewhere\" *");
}
