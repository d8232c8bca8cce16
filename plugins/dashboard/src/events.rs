//! Background events: agent records from the `agents` plugin, and results of background tasks.

use std::time::Duration;

use tokio::sync::mpsc::UnboundedSender;
use witty_agent::{AgentRecord, State};
use witty_sdk::invoke::{self, Progress};
use witty_sdk::json::{self, json};
use witty_sdk::output::{Output, ResultFormats};
use witty_sdk::{Caller, Error, ErrorKind, Result, clock};

/// The delay before `watch agents` is restarted after it ends.
const WATCH_RETRY_DELAY: Duration = Duration::from_millis(250);
/// The polling interval for resumable conversations, for which there is no event.
const RESUMABLE_POLL_INTERVAL: Duration = Duration::from_secs(1);

pub enum DashboardEvent {
    /// The full list of agents.
    Agents(Vec<AgentRecord>),
    AgentChanged(Box<AgentRecord>),
    /// The full list of panes that have a resumable conversation.
    Resumable(Vec<AgentRecord>),
    /// `agent resume --all` has returned. Holds the panes that are still resumable.
    ResumeFinished(Result<Vec<AgentRecord>>),
    /// `watch agents` has failed. The list may be stale until the next `Agents` event.
    WatchFailed(Error),
    /// A reply has been sent or rejected.
    ReplyFinished(Result<()>),
}

pub type EventSender = UnboundedSender<DashboardEvent>;

pub async fn list_agents(caller: &Caller) -> Result<Vec<AgentRecord>> {
    invoke::call(caller, "list agents", json!({ "all": true })).await
}

pub async fn list_resumable(caller: &Caller) -> Result<Vec<AgentRecord>> {
    invoke::call(caller, "list agents", json!({ "resumable": true })).await
}

/// Sends [`DashboardEvent::Resumable`] periodically. Errors are left to [`forward_agent_changes`].
pub async fn poll_resumable(caller: Caller, event_sender: EventSender) {
    loop {
        clock::sleep(RESUMABLE_POLL_INTERVAL).await;
        if let Ok(records) = list_resumable(&caller).await {
            _ = event_sender.send(DashboardEvent::Resumable(records));
        }
    }
}

/// Resumes every conversation, then sends [`DashboardEvent::ResumeFinished`].
pub async fn resume_all(caller: Caller, event_sender: EventSender) {
    let resumable_records = async {
        invoke::call::<json::Value>(&caller, "agent resume", json!({ "all": true })).await?;
        list_resumable(&caller).await
    };
    _ = event_sender.send(DashboardEvent::ResumeFinished(resumable_records.await));
}

/// Returns the current record of `agent`. Fails if it has exited or another agent has its pane.
pub async fn fetch_current_record(caller: &Caller, agent: &AgentRecord) -> Result<AgentRecord> {
    let arguments = json!({ "pane": agent.pane_id.to_string() });
    let records: Vec<AgentRecord> = invoke::call(caller, "list agents", arguments).await?;
    records
        .into_iter()
        .find(|current_record| {
            current_record.pid == agent.pid && current_record.state != State::None
        })
        .ok_or_else(|| create_ended_error(agent))
}

pub fn create_ended_error(agent: &AgentRecord) -> Error {
    Error::new(ErrorKind::Ended, format!("the agent in pane {} has exited", agent.pane_id))
}

/// Forwards every agent change to `event_sender`, reconnecting when the `agents` plugin reloads.
pub async fn forward_agent_changes(caller: Caller, event_sender: EventSender) {
    loop {
        if let Err(error) = watch_agents(&caller, &event_sender).await {
            _ = event_sender.send(DashboardEvent::WatchFailed(error));
        }
        clock::sleep(WATCH_RETRY_DELAY).await;
    }
}

async fn watch_agents(caller: &Caller, event_sender: &EventSender) -> Result<()> {
    let changes =
        invoke::run(caller, "watch agents", r#"{"all":true}"#, ResultFormats::STRUCTURED)?;
    // `watch agents` does not mark the end of its initial records, and omits exited agents.
    _ = event_sender.send(DashboardEvent::Agents(list_agents(caller).await?));
    loop {
        match changes.next().await {
            Progress::Output(Output::Value(record)) => {
                _ = event_sender.send(DashboardEvent::AgentChanged(json::from_str(&record)?));
            }
            Progress::Output(_) => {}
            Progress::Finished(outcome) => return outcome.map(drop),
        }
    }
}
