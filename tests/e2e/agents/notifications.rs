//! Tests of the badges and desktop notifications for agent state changes.

use witty_testing::Sandbox;

use super::hooks::read_recorded_hooks;
use super::mock_agent::MockAgent;
use crate::support::{SOCKET_PATH, assert_contains, start_notification_monitor, wait_until};

#[test]
fn notifies_once_when_unwatched_agent_finishes_or_needs_input() {
    require_programs!("dbus-daemon", "dbus-monitor");
    let (witty, _desktop, mut read_notification) = start_notification_monitor(Sandbox::new());
    let agent = MockAgent::new(&witty, "claude");
    let hooks = read_recorded_hooks("approve");
    for hook in [&hooks[0], hooks.last().unwrap(), &read_recorded_hooks("idle-60s")[0]] {
        agent.run_hook(hook);
    }
    assert_contains(&read_notification(), "claude in pane 1 has finished");
    assert_eq!(agent.get_record()["state"], "idle");
    agent.run_hook(r#"{"hook_event_name": "Notification", "notification_type": "permission_prompt", "message": "<b>rm</b>"}"#);
    assert_eq!(
        read_notification(),
        r#""agents: claude in pane 1 needs input" "&lt;b&gt;rm&lt;/b&gt;""#
    );
}

#[test]
fn shows_badge_on_tab_and_pane_until_seen() {
    let witty = Sandbox::new();
    let outer_sandbox = Sandbox::new();
    witty.create_shell_tab();
    let agent = MockAgent::new(&witty, "bot");
    let socket = witty.get_path(SOCKET_PATH);
    let viewer = outer_sandbox.tab(&format!("WITTY_SOCKET={} witty attach", socket.display()));
    let wait_for_badge = |row_index: usize, badge: &str| {
        wait_until(badge, || {
            outer_sandbox
                .get_screen_text(&viewer)
                .lines()
                .nth(row_index)?
                .contains(badge)
                .then_some(())
        });
    };
    for (state, badge) in [("working", "◐"), ("blocked", "◆"), ("done", "●")] {
        agent.send_osc(&format!("7501;state={state}"));
        wait_for_badge(0, badge);
    }
    assert_eq!(agent.get_record()["unseen"], true);
    witty.ok(&["split", "v", "-p", &agent.pane]);
    outer_sandbox.send_keys(&viewer, r"{Ctrl-\}n");
    wait_for_badge(1, "○│");
    assert_eq!(agent.get_record()["unseen"], false);
}
