//! Tracks where an agent's turns begin, so that a reply is never read from an earlier turn.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::Duration;

use witty_agent::{State, StateSource};
use witty_sdk::screen::InputCounters;
use witty_sdk::{PaneId, layout};

use super::rules::Rules;
use super::screen_diff::ScreenSnapshot;
use super::screen_sample::ScreenSample;
use super::state_detector::Detection;
use crate::notes::{InitialPromptNote, TurnStartNote, TurnsNote};
use crate::time::{get_unix_time_ms, to_millis};

/// The time for which an agent may appear idle before it runs the prompt in its arguments. It
/// expires if the prompt was a command that starts no turn, or the turn was too short to observe.
const INITIAL_TURN_TIMEOUT: Duration = Duration::from_secs(15);

thread_local!(static PROMPTED_PANES: RefCell<BTreeSet<PaneId>> = RefCell::default());

/// Records that the program in `pane` has a prompt in its arguments. A program that sets its
/// process title overwrites its arguments, so they cannot always be read later.
pub fn expect_initial_turn(pane: PaneId) {
    let is_running =
        |pane| layout::describe_pane(pane).is_ok_and(|details| details.pane.exit.is_none());
    PROMPTED_PANES.with_borrow_mut(|panes| {
        panes.retain(|&other_pane| is_running(other_pane));
        panes.insert(pane);
    });
}

/// The state of a pane just before a turn.
#[derive(Clone, Default)]
pub struct TurnStart {
    pub unix_time_ms: u64,
    /// The screen before the turn, or `None` after a reload of this plugin.
    pub screen: Option<Rc<ScreenSnapshot>>,
}

impl TurnStart {
    pub fn from_pane(pane: PaneId) -> Self {
        let screen = ScreenSnapshot::from_pane(pane).ok().map(Rc::new);
        Self { unix_time_ms: get_unix_time_ms(), screen }
    }

    fn to_note(&self) -> TurnStartNote {
        TurnStartNote { unix_time_ms: self.unix_time_ms }
    }

    fn from_note(note: TurnStartNote) -> Self {
        Self { unix_time_ms: note.unix_time_ms, screen: None }
    }
}

/// The progress of the prompt in an agent's arguments. `idle_since` is the monotonic time at which
/// the agent began to appear idle.
#[derive(Clone, Copy, Default, PartialEq)]
enum InitialPrompt {
    /// No rules have been matched against the arguments.
    Unchecked,
    Pending {
        idle_since: Option<Duration>,
    },
    /// The turn has started, but the agent's OSC 7501 startup report may still arrive.
    Running {
        idle_since: Option<Duration>,
        input_counters: InputCounters,
    },
    #[default]
    Absent,
}

/// The boundaries of one agent's turns.
#[derive(Default)]
pub struct TurnTracker {
    /// The start of the current turn or, between turns, of the last one.
    pub last_start: Option<TurnStart>,
    /// True if the agent's arguments include a prompt, whether or not it is still pending.
    pub has_initial_prompt: bool,
    /// True if [`INITIAL_TURN_TIMEOUT`] expired, and no turn has been observed since.
    pub has_initial_turn_timed_out: bool,
    /// The start of the next turn, captured when the agent was last idle.
    next_start: TurnStart,
    /// The pane's Enter count when `next_start` was captured.
    enter_count: Option<u32>,
    initial_prompt: InitialPrompt,
}

impl TurnTracker {
    pub fn new(pane: PaneId) -> Self {
        // The first turn may have printed output before the agent was recognized.
        let screen = ScreenSnapshot::from_pane(pane).ok().map(ScreenSnapshot::without_text);
        let next_start =
            TurnStart { unix_time_ms: get_unix_time_ms(), screen: screen.map(Rc::new) };
        Self { next_start, initial_prompt: InitialPrompt::Unchecked, ..Self::default() }
    }

    pub fn has_pending_prompt(&self) -> bool {
        matches!(self.initial_prompt, InitialPrompt::Pending { .. })
    }

    /// Checks the arguments of the process `pid` for a prompt, once there are `rules` for it.
    pub fn check_arguments(&mut self, pane: PaneId, pid: u32, rules: &Rules) {
        if rules.is_for_unknown_kind() || self.last_start.is_some() {
            return;
        }
        if PROMPTED_PANES.with_borrow_mut(|panes| panes.remove(&pane)) {
            self.set_initial_prompt(true);
        } else if self.initial_prompt == InitialPrompt::Unchecked
            && let Some(has_prompt) = detect_prompt_argument(pane, pid, rules)
        {
            self.set_initial_prompt(has_prompt);
        }
    }

    fn set_initial_prompt(&mut self, has_prompt: bool) {
        self.has_initial_prompt = has_prompt;
        self.initial_prompt = if has_prompt {
            InitialPrompt::Pending { idle_since: None }
        } else {
            InitialPrompt::Absent
        };
    }

    /// Replaces an `idle` detection with `working` if it predates the prompt in the arguments.
    pub fn defer_idle(
        &mut self,
        detection: Detection,
        sample: &ScreenSample,
        now: Duration,
    ) -> Detection {
        let (idle_since, is_end_of_turn) = match &mut self.initial_prompt {
            InitialPrompt::Pending { idle_since } => (idle_since, false),
            InitialPrompt::Running { idle_since, input_counters } => {
                let has_input = *input_counters != sample.status.input_counters;
                (idle_since, has_input || detection.source != StateSource::Osc7501)
            }
            InitialPrompt::Unchecked | InitialPrompt::Absent => return detection,
        };
        if detection.report.state == State::Input || sample.get_state() == Some(State::Working) {
            *idle_since = None;
        }
        if detection.report.state != State::Idle {
            return detection;
        }

        let deadline = *idle_since.get_or_insert(now) + INITIAL_TURN_TIMEOUT;
        let has_outcome = detection.report.outcome.is_some();
        if !is_end_of_turn && !has_outcome && now < deadline {
            let reason = "the agent has reported no turn for the prompt in its arguments";
            return Detection::from_state(State::Working, StateSource::Process, reason)
                .with_expiry(deadline - now);
        }
        if self.has_pending_prompt() {
            // Without an outcome, only a transcript can show whether there was a turn.
            if !has_outcome {
                self.next_start.screen = None;
            }
            self.record_start(sample.status.input_counters);
            self.has_initial_turn_timed_out = !has_outcome;
        }
        self.initial_prompt = InitialPrompt::Absent;
        detection
    }

    pub fn record_start(&mut self, counters: InputCounters) {
        self.last_start = Some(self.next_start.clone());
        self.enter_count = None;
        self.has_initial_turn_timed_out = false;
        if self.has_pending_prompt() {
            self.expect_startup_report(counters);
        } else {
            self.initial_prompt = InitialPrompt::Absent;
        }
    }

    /// Treats a plain OSC 7501 `idle` as a startup report, until there is input or the turn ends.
    pub fn expect_startup_report(&mut self, input_counters: InputCounters) {
        self.initial_prompt = InitialPrompt::Running { idle_since: None, input_counters };
    }

    /// Captures the start of the next turn, unless Enter may already have started that turn.
    pub fn record_idle(&mut self, pane: PaneId, counters: InputCounters) {
        if counters.pending_char_count > 0
            || self.enter_count.is_none_or(|count| count == counters.enter_count)
        {
            self.next_start = TurnStart::from_pane(pane);
            self.enter_count = Some(counters.enter_count);
        }
    }

    pub fn to_note(&self) -> TurnsNote {
        let initial_prompt = match self.initial_prompt {
            InitialPrompt::Unchecked => InitialPromptNote::Unchecked,
            InitialPrompt::Pending { idle_since } => {
                InitialPromptNote::Pending { idle_since_ms: idle_since.map(to_millis) }
            }
            InitialPrompt::Running { idle_since, input_counters } => InitialPromptNote::Running {
                idle_since_ms: idle_since.map(to_millis),
                input_counters: input_counters.into(),
            },
            InitialPrompt::Absent => InitialPromptNote::Absent,
        };
        TurnsNote {
            last_start: self.last_start.as_ref().map(TurnStart::to_note),
            has_initial_prompt: self.has_initial_prompt,
            has_initial_turn_timed_out: self.has_initial_turn_timed_out,
            next_start: self.next_start.to_note(),
            enter_count: self.enter_count,
            initial_prompt,
        }
    }

    pub fn from_note(note: TurnsNote) -> Self {
        let initial_prompt = match note.initial_prompt {
            InitialPromptNote::Unchecked => InitialPrompt::Unchecked,
            InitialPromptNote::Pending { idle_since_ms } => {
                InitialPrompt::Pending { idle_since: idle_since_ms.map(Duration::from_millis) }
            }
            InitialPromptNote::Running { idle_since_ms, input_counters } => {
                InitialPrompt::Running {
                    idle_since: idle_since_ms.map(Duration::from_millis),
                    input_counters: input_counters.into(),
                }
            }
            InitialPromptNote::Absent => InitialPrompt::Absent,
        };
        Self {
            last_start: note.last_start.map(TurnStart::from_note),
            has_initial_prompt: note.has_initial_prompt,
            has_initial_turn_timed_out: note.has_initial_turn_timed_out,
            next_start: TurnStart::from_note(note.next_start),
            enter_count: note.enter_count,
            initial_prompt,
        }
    }
}

/// Returns whether the process `pid` has a prompt argument, or `None` if that is not yet known.
fn detect_prompt_argument(pane: PaneId, pid: u32, rules: &Rules) -> Option<bool> {
    let job = layout::job(pane).ok()?;
    let process = job.iter().find(|process| process.pid == pid)?;
    // A process has no command line during an exec, and a script has its name before
    // `#!/usr/bin/env` has run its interpreter.
    if process.argv.first()?.ends_with("/env") {
        return None;
    }
    Some(rules.has_prompt_argument(rules.find_arguments(process)?))
}

#[cfg(test)]
mod tests {
    use witty_agent::Ending;
    use witty_agent::protocol::Told;

    use super::*;

    fn create_pending_tracker() -> TurnTracker {
        let mut turns = TurnTracker::default();
        turns.set_initial_prompt(true);
        turns
    }

    /// Returns the state that `turns` derives from an OSC 7501 `report` at `time_secs`.
    fn apply_report(turns: &mut TurnTracker, report: Told, time_secs: u64) -> State {
        let detection = Detection::new(report, StateSource::Osc7501, "");
        let sample = ScreenSample::from_report(None, 0);
        turns.defer_idle(detection, &sample, Duration::from_secs(time_secs)).report.state
    }

    #[test]
    fn defers_idle_until_initial_turn_times_out() {
        let mut turns = create_pending_tracker();
        assert_eq!(apply_report(&mut turns, Told::is(State::Idle), 100), State::Working);
        assert_eq!(apply_report(&mut turns, Told::is(State::Idle), 114), State::Working);
        assert_eq!(apply_report(&mut turns, Told::is(State::Idle), 115), State::Idle);
        assert!(turns.has_initial_turn_timed_out);
    }

    #[test]
    fn restarts_initial_turn_timeout_after_dialog() {
        let mut turns = create_pending_tracker();
        apply_report(&mut turns, Told::is(State::Idle), 100);
        assert_eq!(apply_report(&mut turns, Told::is(State::Input), 101), State::Input);
        assert_eq!(apply_report(&mut turns, Told::is(State::Idle), 200), State::Working);
    }

    #[test]
    fn ends_initial_turn_at_report_with_outcome() {
        let mut turns = create_pending_tracker();
        assert_eq!(apply_report(&mut turns, Told::ended(Ending::Done), 100), State::Idle);
        assert!(turns.last_start.is_some());
        assert!(!turns.has_initial_turn_timed_out);
    }

    #[test]
    fn ignores_late_startup_report_only_without_input() {
        for (interrupt_count, expected) in [(0, State::Working), (1, State::Idle)] {
            let mut turns = create_pending_tracker();
            turns.record_start(InputCounters {
                pending_char_count: 0,
                enter_count: 0,
                interrupt_count,
            });
            assert_eq!(apply_report(&mut turns, Told::is(State::Idle), 100), expected);
        }
    }
}
