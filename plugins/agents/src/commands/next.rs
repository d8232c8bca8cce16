//! The `agent next` command.

use std::cell::Cell;

use witty_agent::AgentRecord;
use witty_sdk::{Call, Error, ErrorKind, PaneId, Report, Result, arrange, command, data, layout};

use crate::tracker::{is_pane_open, with_tracker};

thread_local!(static LAST_FOCUSED_PANE: Cell<Option<PaneId>> = const { Cell::new(None) });

#[data]
pub struct NextResult {
    /// The agent's pane
    pane: PaneId,
}

impl Report for NextResult {
    fn text(self) -> String {
        format!("{}\n", self.pane)
    }
}

/// Focus the agent that has needed attention longest, in any session, and print its pane's id.
///
/// An agent needs attention while it waits for input, and after a failure until its pane is viewed.
/// Repeating the command from that pane focuses the next such agent.
#[command("agent next", key = 'j')]
pub async fn next(call: &Call) -> Result<NextResult> {
    let mut records = with_tracker(|tracker| tracker.list_records());
    // A crashed agent's pane may have closed.

    records.retain(|record| record.needs_attention() && is_pane_open(record.pane_id));
    records.sort_by_key(|record| record.since);

    let current_pane = layout::get_current_pane(&call.caller)?
        .filter(|&pane| Some(pane) == LAST_FOCUSED_PANE.get());
    let index = records.iter().position(|record| Some(record.pane_id) == current_pane);
    let next_record = index.and_then(|index| records.get(index + 1));
    let Some(&AgentRecord { pane_id: pane, .. }) = next_record.or(records.first()) else {
        return Err(Error::new(
            ErrorKind::NotFound,
            "no agent needs input or has an unseen failure",
        ));
    };
    arrange::focus(&call.caller, pane)?;
    LAST_FOCUSED_PANE.set(Some(pane));
    Ok(NextResult { pane })
}
