//! opencode without witty's plugin, from its recorded screens.

use witty_testing::Sandbox;

use super::mock_agent::MockAgent;

#[test]
fn reads_version_1_outcome_from_screen() {
    let witty = Sandbox::new();
    let agent = MockAgent::new(&witty, "opencode");
    agent.show_screen("idle-fresh", true);
    agent.wait_for_state("idle");
    for (screen, outcome) in
        [("error", "failed"), ("idle", "done"), ("retry-interrupted", "interrupted")]
    {
        agent.show_screen("working", true);
        agent.wait_for_state("working");
        agent.show_screen(screen, true);
        assert_eq!(agent.wait_for_state("idle")["outcome"], outcome, "{screen}");
    }
}

/// opencode 2 reports `idle` before it accepts a prompt, and after every turn.
#[test]
fn refines_version_2_idle_report_with_screen() {
    let witty = Sandbox::new();
    let agent = MockAgent::new(&witty, "opencode");
    agent.show_screen("v2-loading", true);
    agent.send_osc("7501;state=idle:app=opencode");
    witty.ok(&["wait", "-p", &agent.pane, "--stable", "20"]);
    assert_eq!(agent.get_record()["state"], "working");
    agent.show_screen("v2-idle-fresh", true);
    assert!(agent.wait_for_state("idle")["outcome"].is_null());

    for (screen, outcome) in
        [("v2-idle", "done"), ("v2-error", "failed"), ("v2-interrupted", "interrupted")]
    {
        agent.send_osc("7501;state=working:app=opencode");
        agent.show_screen("v2-working", true);
        agent.wait_for_state("working");
        agent.send_osc("7501;state=idle:app=opencode");
        agent.show_screen(screen, true);
        assert_eq!(agent.wait_for_state("idle")["outcome"], outcome, "{screen}");
    }
}
