//! The `agent interrupt` command.

use std::rc::Rc;
use std::time::Duration;

use witty_agent::{AgentRecord, State, cells};
use witty_sdk::{
    Call, Error, ErrorKind, PaneId, Report, Result, SessionId, clock, command, data, input, keys,
    screen,
};

use super::{Target, wait_for_adapters};
use crate::input::guarded_keys::{RETRY_INTERVAL, Refusal, read_input_state, wait_for_dialog};
use crate::outcome::WaitOutcome;
use crate::tracker::{self, with_tracker};

/// The interval between repeats of the interrupt keys. Some agents exit if they receive a second
/// Ctrl+C within 2 s.
const REPEAT_INTERVAL: Duration = Duration::from_secs(3);
/// The time for which the screen must be idle before the input box is read.
const SCREEN_IDLE_DELAY: Duration = Duration::from_millis(300);
/// The timeout for the screen to become idle.
const SCREEN_IDLE_TIMEOUT: Duration = Duration::from_secs(2);
/// The maximum number of draft lines that are erased between two reads of the screen.
const MAX_ERASE_COUNT: usize = 64;

#[data]
pub struct InterruptResult {
    /// The agent's pane
    pane: PaneId,
    /// The pane's session
    session: SessionId,
    /// True if the agent was in a turn
    was_in_turn: bool,
    /// The outcome of the last turn, or `timeout`
    outcome: WaitOutcome,
}

impl Report for InterruptResult {
    fn text(self) -> String {
        String::new()
    }

    fn format_note(&self) -> String {
        if !self.was_in_turn {
            return format!("pane {}: no turn to interrupt\n", self.pane);
        }
        format!("pane {}: {}\n", self.pane, cells::format_variant(self.outcome))
    }

    fn get_exit_code(&self) -> u8 {
        match self.outcome {
            WaitOutcome::Done | WaitOutcome::Interrupted | WaitOutcome::Failed => 0,
            outcome => outcome.to_exit_code(),
        }
    }
}

/// End an agent's turn, and return once it is ready for a prompt, with an empty input box.
///
/// Nothing is typed if the agent is already idle.
#[command("agent interrupt", effect = destroys, waits)]
pub async fn interrupt(
    call: &Call,
    #[param(group)] target: Target,
    /// Stop waiting after this many seconds, and exit with 3
    #[param(default = 30, value_name = "SECONDS")]
    timeout: f64,
) -> Result<InterruptResult> {
    let timeout = clock::timeout_from_secs(timeout)?;
    wait_for_adapters().await?;
    let pane = target.find_pane(call)?;
    let (record, was_in_turn, _guard) = with_tracker(|tracker| {
        let agent = tracker.require_agent(pane)?;
        let is_in_turn = agent.is_in_turn || agent.turns.has_pending_prompt();
        Ok::<_, Error>((agent.record.clone(), is_in_turn, agent.runtime.interrupt_guard.clone()))
    })?;
    let outcome = if was_in_turn {
        let result = clock::timeout(timeout, async {
            let record = end_turn(call, pane).await?;
            clear_draft(call, pane).await?;
            Ok::<_, Error>(WaitOutcome::from_record(&record))
        });
        result.await.transpose()?.unwrap_or(WaitOutcome::Timeout)
    } else if record.state == State::Idle {
        WaitOutcome::from_record(&record)
    } else {
        return Err(create_no_turn_error(pane));
    };
    Ok(InterruptResult { pane, session: record.session, was_in_turn, outcome })
}

/// Returns the error for an agent that is not in a turn. At a startup dialog, such as a trust
/// prompt, the interrupt keys could make the agent exit.
fn create_no_turn_error(pane: PaneId) -> Error {
    let cause = "is starting or showing a dialog, and is not in a turn";
    Error::new(ErrorKind::Conflict, format!("the agent in pane {pane} {cause}"))
}

/// Sends the interrupt keys until the agent is idle or has exited, and returns its record.
async fn end_turn(call: &Call, pane: PaneId) -> Result<Rc<AgentRecord>> {
    let mut changes = tracker::subscribe();
    // The keys that interrupted the previous turn count toward `REPEAT_INTERVAL`.
    if let Some(time) =
        with_tracker(|tracker| tracker.agents.get(&pane)?.runtime.last_interrupt_time)
    {
        clock::sleep((time + REPEAT_INTERVAL).saturating_sub(clock::get_monotonic_time())).await;
    }
    let mut is_retry = false;
    loop {
        let get_state = || with_tracker(|tracker| Some(tracker.agents.get(&pane)?.record.state));
        if get_state() == Some(State::Input) {
            wait_for_dialog(pane).await?;
        }
        let input_state = read_input_state(pane)?;
        let rules_if_in_turn = with_tracker(|tracker| {
            let agent = tracker.agents.get(&pane)?;
            agent.is_in_turn.then(|| agent.runtime.rules.clone())
        });
        let delay = match rules_if_in_turn {
            Some(_) if !input_state.is_foreground => {
                let message = Refusal::Suspended.format_message(pane);
                return Err(Error::new(ErrorKind::Conflict, message));
            }
            Some(rules) => {
                let retry_keys = rules.prompt.interrupt_retry.as_ref().filter(|_| is_retry);
                let events = keys::parse(retry_keys.unwrap_or(&rules.prompt.interrupt));
                let revision = input_state.status.revision;
                let is_sent =
                    input::send_if_unchanged(&call.caller, pane, &events, revision).await?;
                is_retry |= is_sent;
                if is_sent { REPEAT_INTERVAL } else { RETRY_INTERVAL }
            }
            None if get_state() == Some(State::Input) => return Err(create_no_turn_error(pane)),
            // Either the turn has ended and `changes` has its record, or a turn is about to start.
            None => SCREEN_IDLE_DELAY,
        };
        if let Some(record) =
            clock::timeout(delay, changes.wait_for_state(pane, |state| state == State::Idle)).await
        {
            return record;
        }
    }
}

/// Empties the input box. An agent may restore the prompt there if its turn printed nothing.
pub(super) async fn clear_draft(call: &Call, pane: PaneId) -> Result<()> {
    let mut erase_count = 1;
    loop {
        clock::timeout(SCREEN_IDLE_TIMEOUT, screen::wait_until_idle(pane, SCREEN_IDLE_DELAY))
            .await
            .transpose()?;
        let input_state = read_input_state(pane)?;
        let rules = with_tracker(|tracker| {
            let agent = tracker.agents.get(&pane).filter(|agent| agent.record.state == State::Idle);
            agent.map(|agent| agent.runtime.rules.clone())
        });
        let has_draft = input_state.has_draft || input_state.image_count > 0;
        let Some(rules) = rules.filter(|_| has_draft && input_state.is_foreground) else {
            return Ok(());
        };
        let events = keys::parse(&rules.prompt.erase_line.repeat(erase_count));
        if input::send_if_unchanged(&call.caller, pane, &events, input_state.status.revision)
            .await?
        {
            erase_count = MAX_ERASE_COUNT.min(erase_count * 4);
        }
    }
}
