//! Waits for a starting agent, and the result type of `agent start` and `agent resume`.

use std::rc::Rc;
use std::time::Duration;

use witty_agent::{AgentRecord, State, cells};
use witty_sdk::text::split_os_string;
use witty_sdk::{PaneId, Report, Result, SessionId, clock, data, task};

use crate::input::guarded_keys::wait_for_dialog;
use crate::outcome::WaitOutcome;
use crate::worktree::ReusedBranch;

/// The outcome of waiting for an agent to start, and its status message.
pub struct Readiness {
    pub outcome: WaitOutcome,
    pub message: String,
}

impl Readiness {
    pub fn new(outcome: WaitOutcome, message: impl Into<String>) -> Self {
        Self { outcome, message: message.into() }
    }
}

#[data]
#[derive(Clone)]
pub struct StartResult {
    /// The agent's pane
    pub pane: PaneId,
    /// The pane's session
    session: SessionId,
    /// `done` once the agent is ready for a prompt, or has started its first turn
    pub outcome: WaitOutcome,
    /// The agent's status message
    message: String,
    /// The path of the agent's worktree
    worktree: Option<String>,
    /// The bytes of `worktree` in base64, if they are not UTF-8
    #[serde(skip_serializing_if = "Option::is_none")]
    worktree_base64: Option<String>,
    /// The existing branch that --worktree reused, if any
    #[serde(skip_serializing_if = "Option::is_none")]
    reused: Option<ReusedBranch>,
}

impl StartResult {
    pub fn new(
        pane: PaneId,
        session: SessionId,
        Readiness { outcome, message }: Readiness,
        worktree: Option<&str>,
    ) -> Self {
        let (worktree, base64) = worktree.map(split_os_string).unzip();
        Self {
            pane,
            session,
            outcome,
            message,
            worktree,
            worktree_base64: base64.flatten(),
            reused: None,
        }
    }

    pub fn with_reused_branch(self, reused_branch: Option<ReusedBranch>) -> Self {
        Self { reused: reused_branch, ..self }
    }
}

impl Report for StartResult {
    fn text(self) -> String {
        format!("{}\n", self.pane)
    }

    fn format_note(&self) -> String {
        let Self { pane, outcome, message, .. } = self;
        let note = match outcome {
            WaitOutcome::Done => String::new(),
            _ => format!(
                "pane {pane}: {} {message}\n`witty get-text -p {pane}` shows its screen\n",
                cells::format_variant(outcome)
            ),
        };
        self.reused.as_ref().map_or_default(ReusedBranch::format_note) + &note
    }

    fn get_exit_code(&self) -> u8 {
        self.outcome.to_exit_code()
    }
}

/// Waits until `ready_future` yields the record of the agent in `pane`, `exit_future` yields a
/// message, or `timeout` expires.
pub async fn wait_until_ready(
    pane: PaneId,
    ready_future: impl Future<Output = Result<Rc<AgentRecord>>>,
    exit_future: impl Future<Output = Result<String>>,
    timeout: Duration,
) -> Result<Readiness> {
    let get_outcome = |record: &AgentRecord| match record.state {
        State::Working => WaitOutcome::Done,
        _ => WaitOutcome::from_record(record),
    };
    let ready_future =
        async { ready_future.await.map(|record| (get_outcome(&record), record.message.clone())) };
    let exit_future = async { exit_future.await.map(|message| (WaitOutcome::Ended, message)) };
    let result =
        clock::timeout(timeout, task::race(ready_future, exit_future)).await.transpose()?;
    let (outcome, message) = result.unwrap_or((WaitOutcome::Timeout, String::new()));
    if outcome == WaitOutcome::NeedsInput {
        wait_for_dialog(pane).await?;
    }
    Ok(Readiness { outcome, message })
}
