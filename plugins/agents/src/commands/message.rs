//! The message that a command's result reports for a dialog or an error.

use std::time::Duration;

use witty_agent::{AgentRecord, Ending, State};
use witty_sdk::clock;

use crate::detection::state_detector::is_generic_message;
use crate::tracker::with_tracker;

/// The timeout for an agent to draw a dialog or an error that it has already reported.
const DRAW_TIMEOUT: Duration = Duration::from_millis(500);

/// Returns the message of `record`. If that does not name the command or the error, returns the
/// message that a rule extracts from the screen within [`DRAW_TIMEOUT`].
pub async fn wait_for_message(record: &AgentRecord) -> String {
    let pane = record.pane_id;
    let has_failed = (record.state, record.outcome) == (State::Idle, Some(Ending::Failed));
    let needs_detail = has_failed || record.state == State::Input;
    if !needs_detail || !is_generic_message(&record.message) {
        return record.message.clone();
    }
    let (current_record, mut changes) = with_tracker(|tracker| {
        let agent = tracker
            .refresh_agent(pane)
            .filter(|agent| !agent.runtime.rules.screen_rules.is_empty());
        (agent.map(|agent| agent.record.clone()), tracker.subscribe())
    });
    let find_message = async {
        let mut current_record = current_record?;
        while (current_record.state, current_record.since) == (record.state, record.since) {
            if !is_generic_message(&current_record.message) {
                return Some(current_record.message);
            }
            current_record =
                AgentRecord::clone(&*changes.wait_for_state(pane, |_| true).await.ok()?);
        }
        None
    };
    let message = clock::timeout(DRAW_TIMEOUT, find_message).await.flatten();
    message.unwrap_or_else(|| record.message.clone())
}
