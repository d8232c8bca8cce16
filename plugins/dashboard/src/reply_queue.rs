//! Queued replies and drafts, by pane. Both persist after the dashboard closes.

use std::cell::RefCell;
use std::collections::BTreeMap;

use witty_agent::AgentRecord;
use witty_sdk::json::json;
use witty_sdk::{Caller, Error, PaneId, Result, data, invoke, layout, task, ui};

use crate::events::{self, DashboardEvent, EventSender};

/// The time limit for a queued reply to wait for the agent's turn to end.
const REPLY_QUEUE_TIMEOUT_SECS: u32 = 24 * 3600;

thread_local!(static REPLY_QUEUES: RefCell<BTreeMap<PaneId, ReplyQueue>> = RefCell::default());

#[derive(Default)]
pub struct ReplyQueue {
    pub draft: String,
    pub queued_replies: Vec<String>,
}

impl ReplyQueue {
    /// Appends `text` to the draft, on a new line.
    pub fn append_draft(&mut self, text: &str) {
        if !self.draft.is_empty() && !text.is_empty() {
            self.draft.push('\n');
        }
        self.draft += text;
    }
}

pub fn with_reply_queue<T>(pane: PaneId, action: impl FnOnce(&mut ReplyQueue) -> T) -> T {
    REPLY_QUEUES.with_borrow_mut(|queues| {
        let queue = queues.entry(pane).or_default();
        let result = action(queue);
        if queue.draft.is_empty() && queue.queued_replies.is_empty() {
            queues.remove(&pane);
        }
        result
    })
}

/// Sends `text` when the agent is ready. If sending fails, `text` is appended to the draft.
pub fn enqueue_reply(caller: Caller, agent: AgentRecord, text: String, event_sender: EventSender) {
    with_reply_queue(agent.pane_id, |queue| queue.queued_replies.push(text.clone()));
    task::spawn(async move {
        let outcome = send_reply(&caller, &agent, &text).await;
        with_reply_queue(agent.pane_id, |queue| {
            if let Some(index) =
                queue.queued_replies.iter().position(|queued_text| *queued_text == text)
            {
                queue.queued_replies.remove(index);
            }
            if outcome.is_err() {
                queue.append_draft(&text);
            }
        });
        if let Err(error) = &outcome
            && event_sender.is_closed()
        {
            _ = ui::notify(&format!("cannot send a reply: {}", error.message));
        }
        _ = event_sender.send(DashboardEvent::ReplyFinished(outcome));
    });
}

/// The fields of the `agent send` result that the dashboard uses.
#[data]
struct SendResult {
    sent: bool,
    message: String,
}

async fn send_reply(caller: &Caller, agent: &AgentRecord, text: &str) -> Result<()> {
    events::fetch_current_record(caller, agent).await?;
    let pane = agent.pane_id.to_string();
    let arguments =
        json!({ "pane": pane, "prompt": text, "queue": true, "timeout": REPLY_QUEUE_TIMEOUT_SECS });
    // The queue belongs to the pane. Cancel on exit, so that the next agent does not get the reply.
    let agent_exit = async {
        layout::wait_for_process_exit(agent.pid).await?;
        Err(events::create_ended_error(agent))
    };
    let SendResult { sent: is_sent, message } =
        task::race(invoke::call(caller, "agent send", arguments), agent_exit).await?;
    // The text after a semicolon is a remedy that applies only to the command line.
    let cause = message.split(';').next().unwrap_or_default();
    if is_sent { Ok(()) } else { Err(Error::failed(cause)) }
}
