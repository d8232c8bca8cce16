//! Sends keys to an agent only if its pane has not changed since its state was checked.

use std::rc::Rc;
use std::time::Duration;

use witty_agent::{State, StateSource, Usage};
use witty_sdk::input::{self, InputEvent};
use witty_sdk::screen::{self, PaneStatus};
use witty_sdk::{Caller, PaneId, Result, clock, data, layout};

use crate::agent::Agent;
use crate::detection::screen_sample::ScreenSample;
use crate::detection::turn::TurnStart;
use crate::tracker::{self, ChangeReceiver, with_tracker};

/// The timeout for sending keys to a pane that changes between each check and send.
pub const KEY_SEND_TIMEOUT: Duration = Duration::from_secs(5);
/// The timeout for a reported dialog to appear on the screen.
const DIALOG_DRAW_TIMEOUT: Duration = Duration::from_millis(1500);
pub const RETRY_INTERVAL: Duration = Duration::from_millis(5);

/// The reason for which a prompt was not sent. The variants are values of the JSON field `reason`.
#[data]
#[derive(Clone, Copy, PartialEq)]
pub enum Refusal {
    Input,
    Working,
    Draft,
    Suspended,
    Restless,
    Lines,
    Image,
    Ended,
}

impl Refusal {
    pub fn format_message(self, pane: PaneId) -> String {
        let cause = match self {
            Self::Input => {
                "is showing a dialog, which Enter would confirm; answer it with \
                 `witty agent answer` or `witty send-keys`"
            }
            Self::Working => "is working; pass --queue to wait for the turn to end",
            Self::Draft => {
                "has an unsubmitted draft; use `witty send-keys` to submit it with {Enter}, or to \
                 erase it with {Ctrl-u}"
            }
            Self::Suspended => "is not the foreground process",
            Self::Restless => "redraws its screen continuously, so input cannot be sent safely",
            Self::Lines => "submits each line as a separate prompt; send one line at a time",
            Self::Image => "did not attach the image; its input box may contain the path",
            Self::Ended => "has exited",
        };
        format!("the agent in pane {pane} {cause}")
    }
}

/// The turn position and usage just before a prompt was pasted.
pub struct PromptBaseline {
    pub turn_start: TurnStart,
    pub usage: Usage,
}

impl PromptBaseline {
    fn from_pane(pane: PaneId) -> Self {
        let usage = tracker::get_record(pane).map_or_default(|record| record.usage);
        Self { turn_start: TurnStart::from_pane(pane), usage }
    }
}

/// An agent's readiness for input at the revision in `status`.
pub struct InputState {
    pub status: PaneStatus,
    /// The reason for which no key may be sent, if any.
    pub blocker: Option<Refusal>,
    pub has_draft: bool,
    /// Equals `has_draft` if the input box is visible. `None` if it is not.
    pub is_draft_on_screen: Option<bool>,
    pub draft_text: String,
    /// The number of images in the input box. Images do not count as a draft.
    pub image_count: usize,
    /// True if keys would reach the agent.
    pub is_foreground: bool,
    /// True if the agent sends reports of its turns, so they need not be inferred from the screen.
    pub reports_turns: bool,
}

impl InputState {
    /// Returns whether the pane has had output since the monotonic `time`.
    pub fn has_printed_since(&self, time: Duration) -> bool {
        Duration::from_millis(self.status.idle_ms) < clock::get_monotonic_time() - time
    }

    /// Returns the reason for which nothing may be pasted: `blocker`, or else a draft.
    pub fn find_paste_blocker(&self) -> Option<Refusal> {
        self.blocker.or(self.has_draft.then_some(Refusal::Draft))
    }
}

/// The result of a successful [`send_guarded`].
pub struct SentInput {
    /// The state in which the input was sent.
    pub state: InputState,
    pub baseline: PromptBaseline,
    /// Receives every change after the input.
    pub changes: ChangeReceiver,
}

pub fn read_input_state(pane: PaneId) -> Result<InputState> {
    // The revision is read first, so that no other field is older than the revision.
    let status = screen::get_status(pane)?;
    with_tracker(|tracker| {
        let Some(agent) = tracker.refresh_agent(pane) else {
            return Ok(InputState {
                status,
                blocker: Some(Refusal::Ended),
                has_draft: false,
                is_draft_on_screen: None,
                draft_text: String::new(),
                image_count: 0,
                is_foreground: false,
                reports_turns: true,
            });
        };
        let is_foreground = is_foreground(agent)?;
        let blocker = find_blocker(agent, is_foreground)?;
        let advisory_report = agent.detector.advisory_report.as_ref();
        let reports_turns = !agent.detector.status_reports.is_empty()
            || advisory_report
                .is_some_and(|advisory_report| advisory_report.source != StateSource::Keys);
        let draft = agent.read_draft(&status)?;
        Ok(InputState {
            status,
            blocker,
            has_draft: draft.has_text,
            is_draft_on_screen: draft.is_visible.then_some(draft.has_text),
            draft_text: draft.text,
            image_count: draft.image_count,
            is_foreground,
            reports_turns,
        })
    })
}

fn is_foreground(agent: &Agent) -> Result<bool> {
    if agent.runtime.is_in_background {
        return Ok(false);
    }
    let leader = layout::get_foreground_process(agent.record.pane_id)?;
    Ok(leader.is_some_and(|leader| {
        leader.pid == agent.job_leader_pid && (agent.is_shell || !leader.is_shell)
    }))
}

fn find_blocker(agent: &Agent, is_foreground: bool) -> Result<Option<Refusal>> {
    if agent.record.state == State::Input {
        return Ok(Some(Refusal::Input));
    }
    let sample = ScreenSample::from_pane(agent.record.pane_id, &agent.runtime.rules)?;
    let is_being_interrupted = Rc::strong_count(&agent.runtime.interrupt_guard) > 1;
    Ok(if sample.get_state() == Some(State::Input) {
        Some(Refusal::Restless)
    } else if agent.record.state == State::Working || is_being_interrupted {
        Some(Refusal::Working)
    } else if !is_foreground {
        Some(Refusal::Suspended)
    } else {
        None
    })
}

/// Sends `events` at a revision of `pane` for which `find_refusal` returns `None`. Retries for up
/// to [`KEY_SEND_TIMEOUT`] if the pane changes between the check and the send.
pub async fn send_guarded(
    caller: &Caller,
    pane: PaneId,
    events: &[InputEvent],
    find_refusal: impl Fn(&InputState) -> Option<Refusal>,
) -> Result<Result<SentInput, Refusal>> {
    let deadline = clock::get_monotonic_time() + KEY_SEND_TIMEOUT;
    while clock::get_monotonic_time() < deadline {
        let state = read_input_state(pane)?;
        match find_refusal(&state) {
            // The screen shows a dialog but the state is not `input`. Retry until they agree.
            Some(Refusal::Restless) => {}
            Some(refusal) => return Ok(Err(refusal)),
            None => {
                let baseline = PromptBaseline::from_pane(pane);
                let changes = tracker::subscribe();
                if input::send_if_unchanged(caller, pane, events, state.status.revision).await? {
                    return Ok(Ok(SentInput { state, baseline, changes }));
                }
            }
        }
        clock::sleep(RETRY_INTERVAL).await;
    }
    Ok(Err(Refusal::Restless))
}

/// Waits until the input state of `pane` satisfies `predicate`.
pub async fn wait_for_input_state(
    pane: PaneId,
    predicate: impl Fn(&InputState) -> bool,
) -> Result<()> {
    loop {
        let state = read_input_state(pane)?;
        if predicate(&state) {
            return Ok(());
        }
        screen::wait_for_change(pane, state.status.revision).await?;
        clock::sleep(RETRY_INTERVAL).await;
    }
}

/// Waits up to [`DIALOG_DRAW_TIMEOUT`] until the dialog in `pane` is drawn and accepts keys. Agents
/// report a dialog before they draw it.
pub async fn wait_for_dialog(pane: PaneId) -> Result<()> {
    let rules = tracker::get_rules(pane).unwrap_or_default();
    let dialog_ready = async {
        while !rules.screen_rules.is_empty() {
            let sample = ScreenSample::from_pane(pane, &rules)?;
            if sample.get_state() == Some(State::Input) {
                break;
            }
            screen::wait_for_change(pane, sample.status.revision).await?;
        }
        clock::sleep(rules.answer_delay).await;
        Ok(())
    };
    clock::timeout(DIALOG_DRAW_TIMEOUT, dialog_ready).await.unwrap_or(Ok(()))
}
