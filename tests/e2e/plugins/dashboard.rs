//! The dashboard, with scripted agents.

use serde_json::json;
use witty_testing::Sandbox;

use crate::support::{assert_contains, attach_in_outer_pane, wait_until};

/// A mock agent whose arguments are a state, a usage report and a title. The input line `@STATE`
/// sets its state, and any other line runs a turn.
const MOCK_AGENT_SCRIPT: &str = r#"
say() { printf '\e]7337;agent-status;bot;%s\a' "$1"; }
printf '\e]2;%s\a' "$3"; say "$1"; printf '\e]7337;agent-usage;bot;%s\a\e[31mready\e[m\n' "$2"
while read -r line; do
    case $line in
        @*) say "${line#@}" ;;
        *) say working; echo "heard <$line>"; say idle ;;
    esac
done
"#;

fn create_sandbox() -> Sandbox {
    let witty = Sandbox::new();
    witty.write_config("[plugins.agents]\nnotify = false\n");
    witty.write_file("bot", MOCK_AGENT_SCRIPT);
    witty
}

/// Starts a mock agent in a tab called `name`, and returns its pane id.
fn start_mock_agent(witty: &Sandbox, name: &str, state: &str, usage: &str) -> String {
    let pane = witty.tab(&format!("exec bash bot {state} '{usage}' {name}"));
    witty.wait(&pane, "ready");
    pane
}

fn open_dashboard(witty: &Sandbox, size: &str) -> String {
    let script = "witty dashboard; echo returned $?; exec cat";
    witty.ok(&["tab", "create", "--size", size, "--cmd", script])
}

/// Waits until the table lists exactly `tabs`, in order.
#[track_caller]
fn wait_for_rows(witty: &Sandbox, dashboard: &str, tabs: &[&str]) {
    wait_until(&format!("the rows are {tabs:?}"), || {
        let screen = witty.get_screen_text(dashboard);
        let listed_tabs = screen.split_whitespace().filter_map(|word| word.strip_prefix("t-"));
        listed_tabs.eq(tabs.iter().copied()).then_some(())
    });
}

/// Enters answer mode for the selected agent, once its dialog has been shown for a second.
fn enter_answer_mode(witty: &Sandbox, dashboard: &str) {
    witty.wait(dashboard, r"input +[1-9]\d*s");
    witty.send_keys(dashboard, "i");
    witty.wait(dashboard, "Your keys go to");
}

#[test]
fn prints_agents_of_all_sessions_and_totals_with_once() {
    let witty = create_sandbox();
    assert_eq!(witty.ok(&["dashboard"]), "0 agents · 0 working · 0 need input · cost unknown");
    start_mock_agent(&witty, "rests", "idle", "");
    start_mock_agent(
        &witty,
        "works",
        "working",
        "in=1500;out=20;cost=0.25;model=big;ctx=82000;ctxmax=200000",
    );
    witty.ok(&["session", "create", "other"]);
    start_mock_agent(&witty, "asks", "input", "in=700;cost=1");

    let table = witty.ok(&["dashboard", "--once"]);
    let rows: Vec<Vec<_>> = table.lines().map(|row| row.split_whitespace().collect()).collect();
    assert_eq!(rows[0].join(" "), "3 agents · 1 working · 1 need input · $1.25");
    assert_eq!(
        rows[1].join(" "),
        "SESSION TAB PANE MODEL STATE ELAPSED IN OUT CTX COST AGENT NAME MESSAGE"
    );
    assert_eq!(
        [rows[2][0], rows[2][1], rows[3][1], rows[4][1]],
        ["other", "asks", "works", "rests"]
    );
    assert_eq!(rows[3][6..], ["1K", "20", "82K/200K", "$0.25", "bot", "works"]);
    assert_eq!(rows[4][6..10], ["-"; 4]);
    assert_eq!(rows[5].join(" "), "TOTAL 2K 20 $1.25 1 of unknown cost");

    let snapshot = witty.run_json(&["dashboard"]);
    assert_eq!(snapshot["agents"][0]["state"], "input");
    let usage = json!({"input_tokens": 2200, "output_tokens": 20, "cost_usd": 1.25, "cost_is_estimate": false});
    assert_eq!(
        snapshot["totals"],
        json!({
            "agents": 3, "working": 1, "need_input": 1, "failed": 0, "resumable": 0,
            "resumable_in_turn": 0, "cost_unknown": 1, "usage": usage,
        })
    );
    witty.wait(&witty.tab("witty dashboard --once; echo returned $?"), "^returned 0");
}

#[test]
fn sorts_filters_and_searches_rows() {
    let witty = create_sandbox();
    start_mock_agent(&witty, "t-rests", "idle", "cost=2");
    start_mock_agent(&witty, "t-works", "working", "cost=3;model=Größe");
    start_mock_agent(&witty, "t-asks", "input", "");
    let dashboard = open_dashboard(&witty, "120x30");
    wait_for_rows(&witty, &dashboard, &["asks", "works", "rests"]);
    for (keys, tabs) in [
        ("s", &["works", "rests", "asks"][..]),
        ("f", &["asks"]),
        ("ff", &["rests"]),
        ("f/größe{Enter}", &["works"]),
        ("{Escape}", &["works", "rests", "asks"]),
    ] {
        witty.send_keys(&dashboard, keys);
        wait_for_rows(&witty, &dashboard, tabs);
    }
    witty.send_keys(&dashboard, "q");
    witty.wait(&dashboard, "^returned 0");
}

#[test]
fn updates_color_preview_on_output_and_mouse_input() {
    let witty = create_sandbox();
    let first_pane = start_mock_agent(&witty, "a", "idle", "");
    let second_pane = start_mock_agent(&witty, "b", "idle", "");
    let dashboard = open_dashboard(&witty, "100x30");
    witty.wait(&dashboard, "│ ready");
    assert_contains(&witty.ok(&["get-text", "-p", &dashboard, "--ansi"]), "31mready");
    witty.send_keys(&first_pane, "news{Enter}");
    witty.wait(&dashboard, "│ heard <news>");
    witty.send_keys(&first_pane, &format!("{}end{{Enter}}", "w".repeat(50)));
    witty.ok(&["pane", "resize", "-p", &dashboard, "--cols", "40"]);
    witty.wait(&dashboard, "│ w+end>");
    witty.send_keys(&dashboard, r"\x1b[<0;10;5M");
    witty.wait(&dashboard, &format!("bot in pane {second_pane}"));
    witty.send_keys(&dashboard, r"\x1b[<64;10;5M");
    witty.wait(&dashboard, &format!("bot in pane {first_pane}"));
}

#[test]
fn sends_reply_to_selected_agent_after_rows_reorder() {
    let witty = create_sandbox();
    let selected_pane = start_mock_agent(&witty, "t-a", "idle", "");
    let other_pane = start_mock_agent(&witty, "t-b", "idle", "");
    let dashboard = open_dashboard(&witty, "100x30");
    wait_for_rows(&witty, &dashboard, &["a", "b"]);
    witty.send_keys(&other_pane, "@input{Enter}");
    wait_for_rows(&witty, &dashboard, &["b", "a"]);
    witty.send_keys(&dashboard, r"ivoilà 日本語{Backspace}\x1b[200~ 🎉\x1b[201~{Enter}");
    witty.wait(&selected_pane, "heard <voilà 日本 🎉>");
    assert_eq!(witty.get_screen_text(&other_pane), "ready\n@input");
}

#[test]
fn delivers_queued_reply_after_dashboard_exits() {
    let witty = create_sandbox();
    let agent = start_mock_agent(&witty, "a", "working", "");
    let dashboard = open_dashboard(&witty, "100x30");
    witty.wait(&dashboard, "│ ready");
    witty.send_keys(&dashboard, "ilater{Enter}");
    witty.wait(&dashboard, "queued later");
    witty.send_keys(&dashboard, "q");
    witty.wait(&dashboard, "^returned 0");
    assert_eq!(witty.get_screen_text(&agent), "ready");
    witty.send_keys(&agent, "@idle{Enter}");
    witty.wait(&agent, "heard <later>");
}

#[test]
fn keeps_reply_as_draft_when_dialog_opens() {
    let witty = create_sandbox();
    let agent = start_mock_agent(&witty, "a", "idle", "");
    let dashboard = open_dashboard(&witty, "100x30");
    witty.wait(&dashboard, "│ ready");
    witty.send_keys(&dashboard, "i1 more");
    witty.wait(&dashboard, "❯ 1 more");
    witty.send_keys(&agent, "@input{Enter}");
    witty.wait(&dashboard, "1 need input");
    witty.send_keys(&dashboard, " thing{Enter}");
    witty.wait(&dashboard, "Not sent: .* is showing a dialog");
    witty.wait(&dashboard, "draft 1 more thing");
    assert_eq!(witty.get_screen_text(&agent), "ready\n@input");

    witty.send_keys(&agent, "@idle{Enter}");
    witty.wait(&dashboard, "0 need input");
    witty.send_keys(&dashboard, "i{Enter}");
    witty.wait(&agent, "heard <1 more thing>");
}

#[test]
fn rejects_answer_after_dialog_changes() {
    let witty = create_sandbox();
    let agent = start_mock_agent(&witty, "a", "input", "");
    let dashboard = open_dashboard(&witty, "100x30");
    enter_answer_mode(&witty, &dashboard);
    let pid = &witty.run_json(&["list", "agents"])[0]["pid"];
    std::fs::write(format!("/proc/{pid}/fd/1"), "another question\n").unwrap();
    witty.wait(&dashboard, "│ another question");
    witty.send_keys(&dashboard, "1xy");
    witty.wait(&dashboard, "Not sent: the dialog has changed");
    witty.send_keys(&dashboard, "{Enter}");

    enter_answer_mode(&witty, &dashboard);
    witty.send_keys(&dashboard, "yes 2{Enter}");
    assert_eq!(witty.wait(&agent, "heard"), "heard <yes 2>");
    witty.wait(&dashboard, "i reply");
}

#[test]
fn closes_and_focuses_selected_agent() {
    let witty = create_sandbox();
    let panes = ["t-a", "t-b", "t-c"].map(|name| start_mock_agent(&witty, name, "idle", ""));
    let dashboard = open_dashboard(&witty, "100x30");
    wait_for_rows(&witty, &dashboard, &["a", "b", "c"]);
    witty.send_keys(&dashboard, "xnxy");
    wait_for_rows(&witty, &dashboard, &["b", "c"]);
    witty.wait(&dashboard, "No agent is selected");
    witty.send_keys(&dashboard, "jj{Enter}");
    witty.wait(&dashboard, "^returned 0");
    witty.ok(&["send-keys", "here{Enter}"]);
    witty.wait(&panes[2], "heard <here>");
}

#[test]
fn keeps_updating_after_agents_plugin_reloads() {
    let witty = create_sandbox();
    let agent = start_mock_agent(&witty, "t-a", "idle", "");
    let dashboard = open_dashboard(&witty, "100x30");
    wait_for_rows(&witty, &dashboard, &["a"]);
    witty.ok(&["plugin", "reload", "agents"]);
    witty.send_keys(&agent, "@working{Enter}");
    witty.wait(&dashboard, "1 working");
}

#[test]
fn renders_every_mode_at_extreme_sizes() {
    let witty = create_sandbox();
    start_mock_agent(&witty, "日本語のタブ", "idle", "model=日本語日本語日本語日本語日本語");
    let dashboard = open_dashboard(&witty, "100x30");
    for keys in ["", "{Tab}", "{Tab}i日本語", "{Escape}/bot", "{Enter}x"] {
        witty.wait(&dashboard, "1 agent");
        witty.send_keys(&dashboard, keys);
        for size in ["2x1", "2x40", "250x1", "250x3", "5x5", "40x14", "100x30"] {
            witty.ok(&["pane", "resize", "-p", &dashboard, "--size", size]);
            witty.ok(&["wait", "-p", &dashboard, "--stable", "80"]);
        }
    }
    witty.send_keys(&dashboard, "nq");
    assert_eq!(witty.wait(&dashboard, "^returned"), "returned 0");
}

#[test]
fn toggles_overlay_with_key_binding() {
    const CTRL_SHIFT_A: &str = r"\x1b[97;6u";
    let outer_sandbox = Sandbox::new();
    let inner_sandbox = create_sandbox();
    let blocked_pane = start_mock_agent(&inner_sandbox, "t-asks", "input", "");
    inner_sandbox.ok(&["pane", "focus", "-p", &inner_sandbox.tab("echo elsewhere; cat")]);
    let viewer = attach_in_outer_pane(&outer_sandbox, &inner_sandbox, "110x30", "attach");
    outer_sandbox.wait(&viewer, "^elsewhere");
    let wait_for_overlay_close = || {
        wait_until("the overlay closes", || {
            (!outer_sandbox.get_screen_text(&viewer).contains("TOTAL")).then_some(())
        })
    };

    outer_sandbox.send_keys(&viewer, CTRL_SHIFT_A);
    outer_sandbox.wait(&viewer, "TOTAL");
    outer_sandbox.send_keys(&viewer, CTRL_SHIFT_A);
    wait_for_overlay_close();

    outer_sandbox.send_keys(&viewer, r"{Ctrl-\}a");
    outer_sandbox.wait(&viewer, &format!("bot in pane {blocked_pane}"));
    outer_sandbox.send_keys(&viewer, "{Enter}");
    wait_for_overlay_close();
    outer_sandbox.wait(&viewer, "^ready");
}
