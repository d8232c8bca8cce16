//! Submits a prompt to an agent exactly once, and never into a dialog.

use std::rc::Rc;
use std::time::Duration;

use witty_agent::protocol::Told;
use witty_agent::{AgentRecord, State, StateSource};
use witty_sdk::input::InputEvent;
use witty_sdk::screen::{self, InputCounters};
use witty_sdk::{Caller, PaneId, Result, clock, task};

use super::guarded_keys::{
    InputState, KEY_SEND_TIMEOUT, PromptBaseline, Refusal, SentInput, read_input_state,
    send_guarded, wait_for_input_state,
};
use crate::detection::screen_sample::ScreenSample;
use crate::tracker::{self, ChangeReceiver, with_tracker};

/// The timeout for a paste to appear in the input box.
const PASTE_DRAW_TIMEOUT: Duration = Duration::from_secs(5);
/// The timeout for a reaction to a paste, from a program that may not echo it.
const ECHO_TIMEOUT: Duration = Duration::from_millis(300);
/// The time after which Enter is sent again if the prompt is still in the input box.
const ENTER_RETRY_INTERVAL: Duration = Duration::from_millis(1500);
const MAX_ENTER_ATTEMPTS: usize = 4;
/// The additional time for a turn to start while the screen matches a `loading` rule.
const LOADING_TIMEOUT: Duration = Duration::from_secs(30);
/// The length of the suffix that identifies a prompt in the input box, which may scroll.
const DRAFT_SUFFIX_BYTES: usize = 16;

pub enum SubmitOutcome {
    /// Nothing was typed.
    Refused(Refusal),
    /// The prompt was pasted, but Enter was not sent.
    PastedOnly(Refusal),
    /// The agent submitted the first line as a whole prompt, so the other lines were not sent.
    FirstLineOnly,
    /// The timeout expired before the agent had read the whole paste.
    PasteTimedOut,
    /// Enter was sent, and no turn started.
    NoTurn,
    /// A turn started, or the agent exited.
    Started(Box<StartedTurn>),
}

pub struct StartedTurn {
    /// The agent's first record after Enter.
    pub record: Rc<AgentRecord>,
    /// Receives the records after `record`.
    pub changes: ChangeReceiver,
    pub baseline: PromptBaseline,
}

/// Pastes `chunks`, sends `submit_keys` once the pane has been idle for `enter_delay`, and waits
/// for the turn to start. `timeout` limits the paste, and the wait for an agent that is loading.
pub async fn submit_prompt(
    caller: &Caller,
    pane: PaneId,
    chunks: Vec<String>,
    submit_keys: &[InputEvent],
    enter_delay: Duration,
    timeout: Duration,
) -> Result<SubmitOutcome> {
    // A shorter timeout could expire before the paste has begun.
    let timeout = timeout.max(KEY_SEND_TIMEOUT + ECHO_TIMEOUT);
    let paste_result = clock::timeout(timeout, paste_prompt(caller, pane, chunks)).await;
    let (state_before_paste, baseline) = match paste_result.transpose()? {
        Some(Ok(SentInput { state, baseline, .. })) => (state, baseline),
        Some(Err(outcome)) => return Ok(outcome),
        None => return Ok(SubmitOutcome::PasteTimedOut),
    };
    let counters_after_paste = screen::get_status(pane)?.input_counters;
    let has_input_box = state_before_paste.is_draft_on_screen.is_some();
    wait_for_paste(pane, has_input_box, enter_delay, counters_after_paste).await?;

    let find_refusal = |state: &InputState| {
        let has_new_text = state.status.input_counters.pending_char_count
            > counters_after_paste.pending_char_count;
        state.blocker.or(has_new_text.then_some(Refusal::Draft))
    };
    let enter_time = clock::get_monotonic_time();
    let SentInput { state, mut changes, .. } =
        match send_guarded(caller, pane, submit_keys, find_refusal).await? {
            Ok(sent_input) => sent_input,
            Err(refusal) => return Ok(SubmitOutcome::PastedOnly(refusal)),
        };

    let submission = Submission { pane, state_before_enter: state, enter_time, has_input_box };
    let turn_start = async { submission.wait_for_turn(&mut changes).await.map(Some) };
    let inference = async {
        submission.infer_turn_start().await?;
        std::future::pending().await
    };
    let retries =
        async { submission.retry_enter(caller, submit_keys, timeout).await.map(|()| None) };
    Ok(match task::race(turn_start, task::race(inference, retries)).await? {
        Some(record) => SubmitOutcome::Started(Box::new(StartedTurn { record, changes, baseline })),
        None => SubmitOutcome::NoTurn,
    })
}

/// Pastes `chunks` into the input box, and returns the result of the first paste.
async fn paste_prompt(
    caller: &Caller,
    pane: PaneId,
    mut chunks: Vec<String>,
) -> Result<Result<SentInput, SubmitOutcome>> {
    let state = read_input_state(pane)?;
    if state.image_count > 0
        && let Some(first_chunk) = chunks.first_mut()
    {
        first_chunk.insert(0, ' ');
    }
    // Without bracketed paste, a program may submit the first line and read the next as an answer.
    let text = chunks.concat();
    let mut remaining_lines = None;
    if !state.status.bracketed_paste
        && let Some(line_end) = text.find(['\n', '\r'])
    {
        let (first_line, remaining_text) = text.split_at(line_end + 1);
        chunks = vec![first_line.to_owned()];
        remaining_lines = Some(remaining_text);
    }

    let find_refusal = |state: &InputState| {
        let is_unverifiable = remaining_lines.is_some() && !state.reports_turns;
        state.find_paste_blocker().or(is_unverifiable.then_some(Refusal::Lines))
    };
    let events = Vec::from_iter(chunks.into_iter().map(InputEvent::Paste));
    let mut sent_input = match send_guarded(caller, pane, &events, find_refusal).await? {
        Ok(sent_input) => sent_input,
        Err(refusal) => return Ok(Err(SubmitOutcome::Refused(refusal))),
    };
    if let Some(remaining_lines) = remaining_lines {
        let reaction = sent_input.changes.wait_for_state(pane, |state| state != State::Idle);
        let has_reacted = clock::timeout(ECHO_TIMEOUT, reaction).await.is_some();
        let events = [InputEvent::Paste(remaining_lines.to_owned())];
        if has_reacted || send_guarded(caller, pane, &events, |state| state.blocker).await?.is_err()
        {
            return Ok(Err(SubmitOutcome::FirstLineOnly));
        }
    }
    Ok(Ok(sent_input))
}

/// Waits until the agent has drawn the paste and its pane has been idle for `enter_delay`.
async fn wait_for_paste(
    pane: PaneId,
    has_input_box: bool,
    enter_delay: Duration,
    counters_after_paste: InputCounters,
) -> Result<()> {
    let paste_time = clock::get_monotonic_time();
    let is_drawn = |state: &InputState| {
        if has_input_box {
            state.is_draft_on_screen == Some(true) || state.blocker.is_some()
        } else {
            state.has_printed_since(paste_time)
        }
    };
    let draw_timeout = if has_input_box { PASTE_DRAW_TIMEOUT } else { ECHO_TIMEOUT };
    clock::timeout(draw_timeout, wait_for_input_state(pane, is_drawn)).await.transpose()?;
    let idle_timeout = PASTE_DRAW_TIMEOUT.min(enter_delay * 4);
    clock::timeout(idle_timeout, screen::wait_until_idle(pane, enter_delay)).await.transpose()?;

    // An agent that is still initializing may briefly be `working`, although no key started a turn.
    let state = read_input_state(pane)?;
    if state.blocker == Some(Refusal::Working)
        && state.status.input_counters.enter_count == counters_after_paste.enter_count
    {
        let mut changes = tracker::subscribe();
        let state_change = changes.wait_for_state(pane, |state| state != State::Working);
        clock::timeout(PASTE_DRAW_TIMEOUT, state_change).await.transpose()?;
    }
    Ok(())
}

/// A prompt for which Enter has been sent.
struct Submission {
    pane: PaneId,
    state_before_enter: InputState,
    /// The monotonic time just before Enter was sent.
    enter_time: Duration,
    /// True if the agent's rules located its input box before the paste.
    has_input_box: bool,
}

impl Submission {
    /// Returns whether the prompt is still in the input box. The text is compared, because a
    /// command such as `/undo` puts an earlier prompt there, which must not be submitted.
    fn is_unsubmitted(&self, state: &InputState) -> bool {
        let text = &self.state_before_enter.draft_text;
        let suffix =
            &text[text.floor_char_boundary(text.len().saturating_sub(DRAFT_SUFFIX_BYTES))..];
        state.is_draft_on_screen == Some(true)
            && state.draft_text.contains(suffix)
            && state.status.input_counters.pending_char_count == 0
            && state.status.input_counters.interrupt_count
                == self.state_before_enter.status.input_counters.interrupt_count
    }

    /// Waits until a turn starts or the agent exits, and returns that record.
    async fn wait_for_turn(&self, changes: &mut ChangeReceiver) -> Result<Rc<AgentRecord>> {
        loop {
            let record = changes.wait_for_state(self.pane, |state| state != State::Idle).await?;
            let is_inferred = record.state == State::Working
                && matches!(record.source, StateSource::Keys | StateSource::Process);
            if !is_inferred || !self.has_input_box {
                return Ok(record);
            }
            // The input box also disappears while an agent redraws its whole screen.
            let is_conclusive = |state: &InputState| {
                state.is_draft_on_screen == Some(false) || state.blocker != Some(Refusal::Working)
            };
            let redraw = wait_for_input_state(self.pane, is_conclusive);
            clock::timeout(ENTER_RETRY_INTERVAL, redraw).await.transpose()?;
            let state = read_input_state(self.pane)?;
            if state.blocker.is_some() || !self.is_unsubmitted(&state) {
                return Ok(record);
            }
            *changes = tracker::subscribe();
        }
    }

    /// Reports `working` for an agent that sends no reports, once the prompt leaves its input box.
    /// Otherwise a turn that ends between two screen samples would be missed.
    async fn infer_turn_start(&self) -> Result<()> {
        if self.state_before_enter.reports_turns {
            return Ok(());
        }
        let is_submitted = |state: &InputState| {
            state.has_printed_since(self.enter_time) && state.is_draft_on_screen != Some(true)
        };
        wait_for_input_state(self.pane, is_submitted).await?;
        let report = Told::is(State::Working);
        with_tracker(|tracker| tracker.apply_advisory_report(self.pane, report, StateSource::Keys));
        Ok(())
    }

    /// Sends `submit_keys` again while the prompt stays in the input box. After the last attempt,
    /// waits for [`ENTER_RETRY_INTERVAL`], and then until loading finishes or `timeout` expires.
    async fn retry_enter(
        &self,
        caller: &Caller,
        submit_keys: &[InputEvent],
        timeout: Duration,
    ) -> Result<()> {
        let find_refusal = |state: &InputState| {
            state.blocker.or((!self.is_unsubmitted(state)).then_some(Refusal::Draft))
        };
        for _ in 1..MAX_ENTER_ATTEMPTS {
            clock::sleep(ENTER_RETRY_INTERVAL).await;
            _ = send_guarded(caller, self.pane, submit_keys, find_refusal).await?;
        }
        clock::sleep(ENTER_RETRY_INTERVAL).await;
        // On a busy machine, opencode may take many seconds to load a session for its first prompt.
        let remaining_time = timeout.saturating_sub(clock::get_monotonic_time() - self.enter_time);
        clock::timeout(remaining_time.min(LOADING_TIMEOUT), wait_while_loading(self.pane))
            .await
            .transpose()?;
        Ok(())
    }
}

/// Waits until the screen of `pane` matches no `loading` rule.
async fn wait_while_loading(pane: PaneId) -> Result<()> {
    let rules = tracker::get_rules(pane).unwrap_or_default();
    while let Some((rule_name, _)) = ScreenSample::from_pane(pane, &rules)?.matched_rule
        && rules.is_loading_rule(&rule_name)
    {
        clock::sleep(ENTER_RETRY_INTERVAL).await;
    }
    Ok(())
}
