//! The `agent await` command.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use tokio::sync::oneshot;
use witty_agent::{AgentRecord, State, cells};
use witty_sdk::layout::{self, Scope};
use witty_sdk::task::Task;
use witty_sdk::{Call, Error, PaneId, Report, Result, SessionId, clock, command, data, screen};

use super::message::wait_for_message;
use super::wait_for_adapters;
use crate::detection::state_detector::is_generic_message;
use crate::input::guarded_keys::wait_for_dialog;
use crate::outcome::WaitOutcome;
use crate::reply::{
    NO_INITIAL_TURN_MESSAGE, NO_REPLY_MESSAGE, Reply, is_initial_turn_missing, query_transcript,
    read_reply,
};
use crate::time::{Deadline, to_millis};
use crate::tracker::{self, Tracker, with_tracker};

/// The timeout for an agent to react to the answer to a dialog.
const REACTION_TIMEOUT: Duration = Duration::from_secs(5);

/// A reply, or the reason for which there is none.
type ReplyResult = Result<Reply, &'static str>;

#[data]
#[derive(Clone, Copy)]
pub enum TargetState {
    Idle,
    Input,
    Any,
}

impl TargetState {
    /// Returns whether `state` ends a wait for this target. An exit ends every wait.
    fn is_reached(self, state: State) -> bool {
        match state {
            State::None => true,
            State::Idle => matches!(self, Self::Idle | Self::Any),
            State::Input => matches!(self, Self::Input | Self::Any),
            State::Working => false,
        }
    }
}

#[data]
#[derive(Clone)]
pub struct PaneWaitResult {
    /// The agent's pane
    pane: PaneId,
    /// The pane's session
    session: SessionId,
    /// The outcome of the wait
    outcome: WaitOutcome,
    /// The duration of the wait, in milliseconds
    duration_ms: u64,
    /// The agent's status message
    message: String,
    #[serde(flatten)]
    reply: Option<Reply>,
}

impl PaneWaitResult {
    fn format_summary(&self) -> String {
        let outcome = cells::format_variant(self.outcome);
        let seconds = self.duration_ms as f64 / 1e3;
        format!("pane {}: {outcome} in {seconds:.1}s\n", self.pane)
    }

    fn format_note(&self) -> String {
        match &self.reply {
            Some(reply) => reply.format_note(self.pane),
            None if self.outcome == WaitOutcome::NoReply => {
                format!("error: pane {}: {}\n", self.pane, self.message)
            }
            None => String::new(),
        }
    }
}

/// The result with the worst outcome, and the result for each pane.
#[data]
pub struct AwaitResult {
    #[serde(flatten)]
    worst: PaneWaitResult,
    /// The result for each agent in order of completion, followed by those that timed out
    panes: Vec<PaneWaitResult>,
    /// True if standard output is only the reply, as for `agent send --capture`.
    #[serde(skip)]
    is_single_reply: bool,
}

impl Report for AwaitResult {
    fn text(self) -> String {
        let mut text = String::new();
        for result in self.panes {
            if !self.is_single_reply {
                text += &result.format_summary();
            }
            text += &result.reply.map_or_default(|reply| reply.output).text();
        }
        text
    }

    fn format_note(&self) -> String {
        let summary = self.is_single_reply.then(|| self.worst.format_summary());
        summary.into_iter().chain(self.panes.iter().map(PaneWaitResult::format_note)).collect()
    }

    fn get_exit_code(&self) -> u8 {
        self.worst.outcome.to_exit_code()
    }
}

/// Wait until agents are idle or need input, and exit with the worst outcome.
///
/// For an agent that is already in that state, returns immediately with its last turn's outcome.
#[command("agent await", effect = reads, waits)]
pub async fn wait(
    call: &Call,
    /// An agent's pane: its id or name. May be repeated
    #[param(short = 'p', value_name = "ID")]
    pane: Vec<String>,
    /// The state to wait for; `any` is `idle` or `input`
    #[param(default = "idle")]
    state: TargetState,
    /// Return when the first agent reaches the state
    any: bool,
    /// Return when every agent has reached the state, which is the default
    all: bool,
    /// Print the reply of each agent's last turn
    capture: bool,
    /// Stop waiting after this many seconds, and exit with 3
    #[param(default = 600, value_name = "SECONDS")]
    timeout: f64,
    #[param(group)] scope: Scope,
) -> Result<AwaitResult> {
    if any && all {
        return Err(Error::invalid("--any and --all are mutually exclusive"));
    }
    wait_for_adapters().await?;
    let caller = scope.get_caller(call)?;
    let deadline = Deadline::new(clock::timeout_from_secs(timeout)?);
    let pending_panes = pane.iter().map(|pane| layout::find_pane(&caller, Some(pane)));
    let mut waiter = Waiter {
        pending_panes: pending_panes.collect::<Result<_>>()?,
        target_state: state,
        should_capture: capture,
        deadline,
        results: Vec::new(),
        reply_reads: BTreeMap::new(),
    };
    waiter.wait_for_panes(any).await?;

    let panes = waiter.collect_results().await?;
    let worst_result = panes.iter().max_by_key(|result| result.outcome).cloned();
    let worst_result = worst_result
        .ok_or_else(|| Error::invalid("no pane was specified: pass -p at least once"))?;
    Ok(AwaitResult { worst: worst_result, is_single_reply: capture && panes.len() == 1, panes })
}

/// The state of one `agent await` call.
struct Waiter {
    pending_panes: BTreeSet<PaneId>,
    target_state: TargetState,
    should_capture: bool,
    deadline: Deadline,
    results: Vec<PaneWaitResult>,
    /// The task that reads each finished pane's reply, and the receiver of its result.
    reply_reads: BTreeMap<PaneId, (Task, oneshot::Receiver<Result<ReplyResult>>)>,
}

impl Waiter {
    /// Waits until every pane has a result or, if `stops_at_first`, until any pane has one.
    async fn wait_for_panes(&mut self, stops_at_first: bool) -> Result<()> {
        for &pane in &self.pending_panes {
            wait_for_reaction(pane, self.deadline.get_remaining()).await?;
        }
        let mut changes = with_tracker(|tracker| {
            self.check_current_states(tracker)?;
            Ok::<_, Error>(tracker.subscribe())
        })?;
        self.start_reply_reads();

        let timeout = self.deadline.get_remaining();
        let completion = async {
            while !self.pending_panes.is_empty() && (self.results.is_empty() || !stops_at_first) {
                self.check_record(&*changes.next().await?);
                self.start_reply_reads();
            }
            Ok::<_, Error>(())
        };
        if clock::timeout(timeout, completion).await.transpose()?.is_none() {
            for pane in self.pending_panes.clone() {
                self.add_result(pane, WaitOutcome::Timeout, tracker::get_record(pane).as_ref());
            }
            self.start_reply_reads();
        }
        Ok(())
    }

    /// Adds a result for each pane that is already in the target state. Fails for a pane that has
    /// never had an agent.
    fn check_current_states(&mut self, tracker: &mut Tracker) -> Result<()> {
        for pane in self.pending_panes.clone() {
            match tracker.require_agent(pane) {
                Ok(agent) => self.check_record(&agent.record),
                Err(error) => {
                    let has_ended = tracker.panes_with_ended_agent.contains(&pane)
                        || layout::describe_pane(pane)?.pane.exit.is_some();
                    if !has_ended {
                        return Err(error);
                    }
                    self.add_result(pane, WaitOutcome::Ended, None);
                }
            }
        }
        Ok(())
    }

    fn check_record(&mut self, record: &AgentRecord) {
        if self.pending_panes.contains(&record.pane_id)
            && self.target_state.is_reached(record.state)
        {
            self.add_result(record.pane_id, WaitOutcome::from_record(record), Some(record));
        }
    }

    fn add_result(&mut self, pane: PaneId, outcome: WaitOutcome, record: Option<&AgentRecord>) {
        self.pending_panes.remove(&pane);
        self.results.push(PaneWaitResult {
            pane,
            session: record.map_or(0, |record| record.session),
            outcome,
            duration_ms: to_millis(self.deadline.get_elapsed()),
            message: record.map_or_default(|record| record.message.clone()),
            reply: None,
        });
    }

    /// Starts reading the reply of each new result, before its agent can start another turn.
    fn start_reply_reads(&mut self) {
        if !self.should_capture {
            return;
        }
        for &PaneWaitResult { pane, outcome, .. } in &self.results {
            self.reply_reads.entry(pane).or_insert_with(|| {
                let (sender, receiver) = oneshot::channel();
                let task =
                    Task::new(async move { _ = sender.send(read_last_reply(pane, outcome).await) });
                (task, receiver)
            });
        }
    }

    /// Returns the results with their replies and final messages, once any dialogs are drawn.
    async fn collect_results(mut self) -> Result<Vec<PaneWaitResult>> {
        for result in &mut self.results {
            if result.outcome == WaitOutcome::Done && is_initial_turn_missing(result.pane).await? {
                result.outcome = WaitOutcome::NoTurn;
                result.message = NO_INITIAL_TURN_MESSAGE.into();
            } else if let Some((_task, receiver)) = self.reply_reads.remove(&result.pane) {
                match receiver.await.map_err(|error| Error::failed(error.to_string()))?? {
                    Ok(reply) => result.reply = Some(reply),
                    Err(cause) if result.outcome == WaitOutcome::Done => {
                        result.outcome = WaitOutcome::NoReply;
                        result.message = cause.into();
                    }
                    Err(_) => {}
                }
            }
        }
        for result in self.results.iter().filter(|result| result.outcome == WaitOutcome::NeedsInput)
        {
            wait_for_dialog(result.pane).await?;
        }
        for result in &mut self.results {
            if let Some(record) = tracker::get_record(result.pane)
                && WaitOutcome::from_record(&record) == result.outcome
                && is_generic_message(&result.message)
            {
                result.message = wait_for_message(&record).await;
            }
        }
        Ok(self.results)
    }
}

async fn read_last_reply(pane: PaneId, outcome: WaitOutcome) -> Result<ReplyResult> {
    let get_last_start =
        || with_tracker(|tracker| tracker.agents.get(&pane)?.turns.last_start.clone());
    let Some(turn_start) = get_last_start() else {
        return Ok(Err("the agent has not started a turn"));
    };
    let summary = query_transcript(pane, &turn_start).await?;
    let reply = read_reply(pane, &turn_start, summary, outcome).await?;
    if get_last_start()
        .is_some_and(|latest_start| latest_start.unix_time_ms != turn_start.unix_time_ms)
    {
        return Ok(Err("another turn started before the reply was read"));
    }
    with_tracker(|tracker| tracker.mark_seen(pane));
    Ok(reply.ok_or(NO_REPLY_MESSAGE))
}

/// Waits up to `timeout` for the agent to close an answered dialog, so that `agent await` does
/// not report that dialog.
async fn wait_for_reaction(pane: PaneId, timeout: Duration) -> Result<()> {
    let counters = screen::get_status(pane)?.input_counters;
    let (is_answered, mut changes) = with_tracker(|tracker| {
        let is_answered =
            tracker.refresh_agent(pane).is_some_and(|agent| agent.is_answered(counters));
        (is_answered, tracker.subscribe())
    });
    if is_answered {
        let reaction = changes.wait_for_state(pane, |state| state != State::Input);
        clock::timeout(timeout.min(REACTION_TIMEOUT), reaction).await.transpose()?;
    }
    Ok(())
}
