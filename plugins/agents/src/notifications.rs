//! Pane badges, and desktop notifications for panes that no viewer shows.

use witty_agent::{AgentRecord, Ending, State};
use witty_sdk::{layout, ui};

use crate::agent::Agent;

pub fn update_badge(agent: &mut Agent) {
    let indicator = agent.record.get_status_indicator();
    if agent
        .runtime
        .badge
        .as_ref()
        .is_none_or(|(current_indicator, _)| *current_indicator != indicator)
    {
        let (glyph, color) = indicator;
        agent.runtime.badge =
            ui::badge(agent.record.pane_id, glyph, color).ok().map(|guard| (indicator, guard));
    }
}

/// Sends a desktop notification for the new state in `record`, unless its pane is being watched.
pub fn notify_transition(record: &AgentRecord) {
    let summary = match (record.state, record.outcome) {
        (State::Input, _) => "needs input",
        (State::Idle, Some(Ending::Done)) => "has finished",
        (State::Idle, Some(Ending::Failed)) => "has failed",
        (State::None, Some(Ending::Failed)) => "has crashed",
        _ => return,
    };
    if layout::is_watched(record.pane_id) == Ok(false) {
        let body = if record.message.is_empty() { &record.tab_name } else { &record.message };
        _ = ui::alert(&format!("{} in pane {} {summary}", record.agent, record.pane_id), body);
    }
}
