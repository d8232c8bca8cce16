//! Tests of the panes that `witty popup` opens.

use serde_json::json;
use witty_testing::Sandbox;

use crate::support::{assert_contains, attach_in_outer_pane};

#[test]
fn draws_popup_over_tab_and_restores_focus_on_exit() {
    let outer_sandbox = Sandbox::new();
    let witty = Sandbox::new();
    let covered_pane = witty.tab("yes underneath | head -50; cat");
    witty.tab("cat");
    let viewer = attach_in_outer_pane(&outer_sandbox, &witty, "100x21", "attach");
    outer_sandbox.wait(&viewer, "^underneath");
    witty.ok(&["popup", "echo first; cat"]);
    outer_sandbox.wait(&viewer, "│first");
    witty.ok(&[
        "popup",
        "-w",
        "50",
        "--height",
        "50",
        "-b",
        "double",
        "stty size; read line; echo $line > got",
    ]);
    outer_sandbox.wait(&viewer, "^underneath {15}║8 48 {44}║$");
    assert_eq!(witty.run_json(&["server", "status"])["panes"], 3);
    witty.ok(&["server", "restart"]);
    outer_sandbox.ok(&["pane", "resize", "-p", &viewer, "--size", "80x21"]);
    outer_sandbox.wait(&viewer, "^underneath {10}║8 48 {34}║$");

    outer_sandbox.send_keys(&viewer, "for the popup{Enter}");
    witty.ok(&["wait", "-p", "4", "--exit"]);
    assert_eq!(std::fs::read_to_string(witty.get_path("got")).unwrap(), "for the popup\n");
    outer_sandbox.send_keys(&viewer, "for the pane");
    witty.wait(&covered_pane, "for the pane");
    assert_contains(&witty.error(&["popup", "-w", "0", "true"]), "from 1 to 100");
}

#[test]
fn opens_popup_through_mcp() {
    let witty = Sandbox::new();
    witty.create_shell_tab();
    let mut mcp = witty.connect_mcp(&[]);
    mcp.call_tool_text(
        "popup",
        json!({ "command": "stty size; cat", "width": 50, "height": 50, "border": "none" }),
    );
    witty.wait("2", "^12 40");
}

#[test]
fn sets_theme_through_mcp() {
    let witty = Sandbox::new();
    witty.create_shell_tab();
    let mut mcp = witty.connect_mcp(&[]);
    mcp.call_tool_text("theme_set", json!({ "name": "paper" }));
    assert_contains(
        &std::fs::read_to_string(witty.get_path(".config/witty/witty.toml")).unwrap(),
        "paper",
    );
}

#[test]
fn closes_only_previous_popup_for_new_popup() {
    let witty = Sandbox::new();
    witty.create_shell_tab();
    witty.ok(&["popup", "cat"]);
    let split_pane = witty.ok(&["split", "v", "-p", "2"]);
    witty.ok(&["popup", "cat"]);
    witty.ok(&["tab", "select", "1"]);
    witty.ok(&["popup", "cat"]);
    let get_state = |pane: &str| witty.run_json(&["pane", "info", "-p", pane])["state"].clone();
    assert_eq!(witty.run(&["wait", "-p", "4", "--exit"]).exit_code, 129);
    assert_eq!([get_state("2"), get_state(&split_pane)], ["alive", "shell"]);
}
