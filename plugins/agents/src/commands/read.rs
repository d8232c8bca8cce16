//! The `agent read` command.

use witty_agent::protocol::{AdapterRequest, MessagePage};
use witty_sdk::{Call, Error, ErrorKind, PaneId, Report, Result, SessionId, command, data};

use super::Target;
use crate::adapter_rpc::{call_adapter, find_transcript_adapter};
use crate::tracker::with_tracker;

#[data]
pub struct ReadResult {
    /// The agent's pane
    pane: PaneId,
    /// The pane's session
    session: SessionId,
    /// The number of newest messages that were skipped
    offset: usize,
    /// The number of messages returned
    count: usize,
    /// The total number of messages
    total: usize,
    /// The newest returned message
    message: String,
    /// The returned messages, oldest first
    messages: Vec<String>,
}

impl Report for ReadResult {
    fn text(self) -> String {
        self.messages.join("\n\n").text()
    }
}

/// Print an agent's last message, from its transcript.
#[command("agent read", effect = reads, waits)]
pub async fn read(
    call: &Call,
    #[param(group)] target: Target,
    /// Skip this many of the newest messages
    #[param(short = 'o', default = 0, value_name = "N")]
    offset: usize,
    /// Print this many messages, oldest first
    #[param(short = 'c', default = 1, value_name = "N")]
    count: usize,
) -> Result<ReadResult> {
    super::wait_for_adapters().await?;
    let pane = target.find_pane(call)?;
    let (presence, record) = with_tracker(|tracker| {
        tracker.require_agent(pane).map(|agent| (agent.build_presence(), agent.record.clone()))
    })?;
    let create_not_found_error = |message: String| Error::new(ErrorKind::NotFound, message);
    let adapter = find_transcript_adapter(&record.agent).ok_or_else(|| {
        create_not_found_error(format!(
            "no transcript adapter exists for the agent kind {}; read the screen with \
             `witty get-text -p {pane}`",
            record.agent
        ))
    })?;
    let request = AdapterRequest::Messages { presence, offset, count: count.max(1) };
    let MessagePage { total, messages } = call_adapter(&adapter, request).await?;
    let message = messages.last().cloned().ok_or_else(|| {
        create_not_found_error(format!(
            "message offset {offset} is out of range: the agent in \
         pane {pane} has only {total} messages"
        ))
    })?;
    with_tracker(|tracker| tracker.mark_seen(pane));
    Ok(ReadResult {
        pane,
        session: record.session,
        offset,
        count: messages.len(),
        total,
        message,
        messages,
    })
}
