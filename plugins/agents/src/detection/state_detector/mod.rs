//! The state machine that combines reports, screen rules and input into an agent's state.
//!
//! There are two classes of report:
//!
//! - A *status report* (OSC 7501) has the highest precedence, because it covers every turn to its
//!   end.
//! - An *advisory report* (a hook, OSC 7337 or `agent report`) can become stale, because agents
//!   send none for an interrupt or an approval. The screen and the input counters therefore correct
//!   it.
//!
//! Without evidence, the state is never `idle`. The module makes no host calls: callers pass in the
//! screen sample and the monotonic time `now`.

use std::collections::BTreeMap;
use std::time::Duration;

use witty_agent::protocol::Told;
use witty_agent::{Ending, State, StateSource};
use witty_sdk::screen::InputCounters;

use super::rules::Rules;
use super::screen_sample::ScreenSample;
use crate::notes::{AdvisoryReportNote, DetectorNote};
use crate::time::to_millis;

#[cfg(test)]
mod tests;

/// The default time for which a screen must be stable, because programs draw in several writes.
const SETTLE_DELAY: Duration = Duration::from_millis(200);
/// The time without output after which contrary evidence overrides a report.
const STALE_REPORT_TIMEOUT: Duration = Duration::from_millis(500);
/// If an agent still prints this long after an interrupt key, it has ignored that key.
const INTERRUPT_TIMEOUT: Duration = Duration::from_secs(2);
/// The time without output after which a screen that no rule matches counts as a dialog.
const UNRECOGNIZED_SCREEN_TIMEOUT: Duration = Duration::from_millis(1500);
/// Replaces [`UNRECOGNIZED_SCREEN_TIMEOUT`] until a starting agent enables bracketed paste.
const STARTUP_TIMEOUT: Duration = Duration::from_secs(3);
/// Replaces [`UNRECOGNIZED_SCREEN_TIMEOUT`] until a starting agent prints anything.
const BLANK_SCREEN_TIMEOUT: Duration = Duration::from_secs(30);
/// The time for which a starting agent with a `loading` rule may show a screen that no rule
/// matches.
const UNMATCHED_FRAME_TIMEOUT: Duration = Duration::from_secs(10);
/// A screen that keeps changing is stable once it has matched one state for this many settle
/// delays.
const ANIMATED_SCREEN_SETTLE_FACTOR: u64 = 5;
/// The maximum number of OSC 7501 ids that are tracked for one agent.
const MAX_REPORT_IDS: usize = 256;

const REPORTED_REASON: &str = "the agent reported this state";
const RULE_REASON: &str = "a rule matches";
const UNSTABLE_SCREEN_REASON: &str = "the screen is not stable yet";

/// The reports and history from which one agent's state is derived.
#[derive(Default)]
pub struct StateDetector {
    /// The latest OSC 7501 report for each id. The empty id is the whole program.
    pub status_reports: BTreeMap<String, Told>,
    pub advisory_report: Option<AdvisoryReport>,
    /// True once the agent has been idle.
    pub has_started: bool,
    /// The pane's interrupt count when the agent last ignored an interrupt key.
    pub ignored_interrupt_count: u32,
    /// True if a rule has matched `working` or `input` since the agent was last idle.
    was_seen_busy: bool,
    /// The state of the rule that matched the last sample.
    screen_state: Option<State>,
    /// The time at which `screen_state` last changed. Zero before the first sample.
    screen_state_time: Duration,
    /// The last time at which a report or a rule showed that the agent was idle.
    last_idle_time: Duration,
}

/// A report from a hook, OSC 7337 or `agent report`, or one that was inferred from input.
pub struct AdvisoryReport {
    pub report: Told,
    pub source: StateSource,
    time: Duration,
    /// The pane's Enter count at `time`.
    enter_count: u32,
    /// The pane's interrupt count at `time`, or at the last ignored interrupt.
    interrupt_count: u32,
    /// The time at which a later interrupt key was first observed.
    interrupt_time: Option<Duration>,
}

/// A detected state, and the evidence that decided it.
pub struct Detection {
    pub report: Told,
    pub source: StateSource,
    /// The explanation that `agent explain` shows.
    pub reason: &'static str,
    /// The time after which the state must be detected again even if the pane does not change.
    pub valid_for: Option<Duration>,
}

impl Detection {
    pub fn new(report: Told, source: StateSource, reason: &'static str) -> Self {
        Self { report, source, reason, valid_for: None }
    }

    pub fn from_state(state: State, source: StateSource, reason: &'static str) -> Self {
        Self::new(Told::is(state), source, reason)
    }

    pub fn with_expiry(self, valid_for: Duration) -> Self {
        Self { valid_for: Some(valid_for), ..self }
    }
}

impl StateDetector {
    /// Records an OSC 7501 `report`. The state `None` removes `id` and its child ids.
    pub fn record_status_report(&mut self, id: &str, report: Told) {
        let reports = &mut self.status_reports;
        if report.state == State::None {
            reports.retain(|other_id, _| !is_same_or_child_id(other_id, id));
        } else if reports.len() < MAX_REPORT_IDS || id.is_empty() || reports.contains_key(id) {
            reports.insert(id.to_owned(), report);
        }
        // The outcome that a hook reported must not carry over into the next turn.
        if reports.get(id).is_some_and(|report| report.state != State::Idle) {
            self.advisory_report = None;
        }
    }

    /// Records an advisory `report`. Any `source` but a hook also discards the status reports.
    pub fn record_advisory_report(
        &mut self,
        report: Told,
        source: StateSource,
        counters: InputCounters,
        now: Duration,
    ) {
        if source != StateSource::Hook {
            self.status_reports.clear();
        }
        self.advisory_report = Some(AdvisoryReport {
            report,
            source,
            time: now,
            enter_count: counters.enter_count,
            interrupt_count: counters.interrupt_count,
            interrupt_time: None,
        });
    }

    /// Returns a `working` detection if a status report has that state. No screen sample is needed.
    pub fn detect_without_screen(&mut self, now: Duration) -> Option<Detection> {
        let report = self.get_effective_report().filter(|report| report.state == State::Working);
        let report = report?.clone();
        self.set_screen_state(None, now);
        Some(Detection::new(report, StateSource::Osc7501, REPORTED_REASON))
    }

    /// Detects the state from `sample`, after [`Self::detect_without_screen`] has returned `None`.
    pub fn detect_state(
        &mut self,
        sample: &ScreenSample,
        rules: &Rules,
        previous_state: State,
        now: Duration,
    ) -> Detection {
        let status_report = self.get_effective_report().cloned();
        if let Some(report) = &status_report
            && report.state == State::Input
        {
            self.set_screen_state(None, now);
            let report = add_screen_message(report.clone(), sample.get_rule_report());
            return Detection::new(report, StateSource::Osc7501, REPORTED_REASON);
        }
        if self.screen_state != sample.get_state() || self.screen_state_time.is_zero() {
            self.set_screen_state(sample.get_state(), now);
        }

        let detection = match (status_report, sample.get_rule_report().cloned()) {
            (Some(idle_report), _) => self
                .refine_idle_report(&idle_report, sample, rules, previous_state, now)
                .unwrap_or_else(|| self.detect_from_idle_report(idle_report, sample, now)),
            (None, Some(rule_report)) if rule_report.state == State::Idle => {
                self.detect_from_idle_rule(rule_report, sample, rules, previous_state, now)
            }
            (None, Some(rule_report)) => self.detect_from_busy_rule(rule_report),
            (None, None) => self
                .detect_from_advisory_report(sample, rules, now)
                .unwrap_or_else(|| self.detect_from_output(sample, previous_state, now)),
        };

        if detection.report.state == State::Idle {
            self.has_started = true;
            self.was_seen_busy = false;
            if detection.source != StateSource::Process {
                self.last_idle_time = now;
            }
        }
        detection
    }

    /// Returns the status report that determines the state. A blocked subtask overrides the report
    /// of the whole program, because it needs the user.
    fn get_effective_report(&self) -> Option<&Told> {
        let most_urgent = self.status_reports.values().min_by_key(|report| report.state)?;
        if most_urgent.state == State::Input {
            return Some(most_urgent);
        }
        Some(self.status_reports.get("").unwrap_or(most_urgent))
    }

    fn set_screen_state(&mut self, state: Option<State>, now: Duration) {
        self.screen_state = state;
        self.screen_state_time = now;
    }

    fn get_screen_state_age(&self, now: Duration) -> Duration {
        compute_elapsed(self.screen_state_time, now)
    }

    /// Returns a detection if the screen refines an `idle` status `report` that has no outcome:
    /// the agent is still loading, or its rules distinguish finished from interrupted turns.
    fn refine_idle_report(
        &self,
        report: &Told,
        sample: &ScreenSample,
        rules: &Rules,
        previous_state: State,
        now: Duration,
    ) -> Option<Detection> {
        if report.outcome.is_some() {
            return None;
        }
        let create_working =
            |reason| Detection::from_state(State::Working, StateSource::Screen, reason);
        let defer_idle = |timeout, reason| {
            let remaining_time = compute_remaining_time(timeout, self.get_screen_state_age(now))?;
            Some(create_working(reason).with_expiry(remaining_time))
        };

        let Some((rule_name, rule_report)) = &sample.matched_rule else {
            // An agent that reports too early may also draw frames that no rule matches.
            if !self.has_started && rules.has_loading_rule() {
                return defer_idle(UNMATCHED_FRAME_TIMEOUT, "the agent may be loading");
            }
            if previous_state == State::Working && rules.has_done_rule() {
                return defer_idle(UNRECOGNIZED_SCREEN_TIMEOUT, UNSTABLE_SCREEN_REASON);
            }
            return None;
        };
        if !self.has_started {
            return rules
                .is_loading_rule(rule_name)
                .then(|| create_working("the agent is loading"));
        }
        if previous_state == State::Idle || !rules.has_done_rule() {
            return None;
        }

        // The report may precede the frame that shows the outcome.
        let delay = match (rule_report.state, previous_state) {
            (State::Working, _) => UNRECOGNIZED_SCREEN_TIMEOUT,
            (State::Idle, State::Working) if rule_report.outcome.is_some() => SETTLE_DELAY,
            (State::Idle, State::Working) => UNRECOGNIZED_SCREEN_TIMEOUT,
            _ => return None,
        };
        defer_idle(delay, UNSTABLE_SCREEN_REASON).or_else(|| {
            let reason = "the agent reported this state, and a rule supplies the outcome";
            let has_outcome = rule_report.outcome.is_some();
            has_outcome.then(|| Detection::new(rule_report.clone(), StateSource::Osc7501, reason))
        })
    }

    /// Accepts an `idle` status `report`, unless a dialog is on the screen. Agents do not report
    /// menus and pickers, but a dialog may also stay visible briefly after its turn has ended.
    fn detect_from_idle_report(
        &self,
        mut report: Told,
        sample: &ScreenSample,
        now: Duration,
    ) -> Detection {
        let hook_outcome = self
            .advisory_report
            .as_ref()
            .and_then(|advisory_report| advisory_report.report.outcome);
        report.outcome = report.outcome.or(hook_outcome);
        let rule_report = sample.get_rule_report();
        let report = add_screen_message(report, rule_report);
        let idle_detection = Detection::new(report, StateSource::Osc7501, REPORTED_REASON);

        let Some(dialog) = rule_report.filter(|report| report.state == State::Input) else {
            return idle_detection;
        };
        match STALE_REPORT_TIMEOUT.checked_sub(self.get_screen_state_age(now)) {
            Some(remaining_time) if self.has_started => idle_detection.with_expiry(remaining_time),
            _ => {
                let reason = "the agent reported `idle`, but the screen shows a dialog";
                Detection::new(dialog.clone(), StateSource::Screen, reason)
            }
        }
    }

    /// Accepts the `working` or `input` state of `rule_report`, and updates an older advisory
    /// report.
    fn detect_from_busy_rule(&mut self, mut rule_report: Told) -> Detection {
        self.was_seen_busy = true;
        if let Some(advisory_report) = &mut self.advisory_report {
            let is_older_than_screen = advisory_report.time < self.screen_state_time;
            if advisory_report.report.state == rule_report.state {
                if rule_report.message.is_empty() {
                    rule_report.message.clone_from(&advisory_report.report.message);
                }
            } else if is_older_than_screen && advisory_report.report.state == State::Idle {
                // No hook reported the start of this activity, so no hook will report its end.
                self.advisory_report = None;
            } else if is_older_than_screen {
                advisory_report.report = Told::is(rule_report.state);
            }
        }
        Detection::new(rule_report, StateSource::Screen, RULE_REASON)
    }

    /// Accepts the `idle` state of `rule_report` only once the screen is stable, because an input
    /// box stays visible during a turn.
    fn detect_from_idle_rule(
        &mut self,
        mut rule_report: Told,
        sample: &ScreenSample,
        rules: &Rules,
        previous_state: State,
        now: Duration,
    ) -> Detection {
        let mut settle_delay = rules.settle_delay.unwrap_or(SETTLE_DELAY);
        if !self.has_started {
            settle_delay = settle_delay.max(rules.start_delay);
        }
        let idle_duration = sample.get_idle_duration();
        // Timers have a resolution of one millisecond, so the quotient is rounded down to that.
        let scaled_age_ms =
            to_millis(self.get_screen_state_age(now)) / ANIMATED_SCREEN_SETTLE_FACTOR;
        let stable_duration = idle_duration.max(Duration::from_millis(scaled_age_ms));

        match &self.advisory_report {
            Some(advisory_report) if advisory_report.report.state != State::Idle => {
                let reason = "the agent reported this state earlier";
                let unchanged_detection =
                    Detection::new(advisory_report.report.clone(), advisory_report.source, reason);
                let report_age = compute_elapsed(advisory_report.time, now);
                let counters = sample.status.input_counters;
                let is_inferred = advisory_report.source == StateSource::Keys;
                let has_input = advisory_report.enter_count != counters.enter_count
                    || advisory_report.interrupt_count != counters.interrupt_count;
                let has_drawn_outcome = idle_duration < report_age && rule_report.outcome.is_some();
                if !(is_inferred || has_input || self.was_seen_busy || has_drawn_outcome) {
                    return unchanged_detection;
                }
                if !is_inferred {
                    settle_delay = settle_delay.max(STALE_REPORT_TIMEOUT);
                    // A turn that ends without a report was interrupted.
                    rule_report.outcome.get_or_insert(Ending::Interrupted);
                }
                if let Some(remaining_time) =
                    compute_remaining_time(settle_delay, stable_duration.min(report_age))
                {
                    return unchanged_detection.with_expiry(remaining_time);
                }
                self.advisory_report = None;
            }
            _ if previous_state != State::Idle && stable_duration < settle_delay => {
                let state =
                    if previous_state == State::None { State::Working } else { previous_state };
                return Detection::from_state(state, StateSource::Screen, UNSTABLE_SCREEN_REASON)
                    .with_expiry(settle_delay - stable_duration);
            }
            Some(advisory_report) => {
                rule_report.outcome = rule_report.outcome.or(advisory_report.report.outcome)
            }
            None => {}
        }
        Detection::new(rule_report, StateSource::Screen, RULE_REASON)
    }

    /// Returns the advisory report, corrected for the input since it was received. Returns `None`
    /// if there is no report, or if it needs confirmation by a rule.
    fn detect_from_advisory_report(
        &mut self,
        sample: &ScreenSample,
        rules: &Rules,
        now: Duration,
    ) -> Option<Detection> {
        let advisory_report = self.advisory_report.as_mut()?;
        let counters = sample.status.input_counters;
        let has_screen_rules = !rules.screen_rules.is_empty();
        let mut valid_for = None;

        if advisory_report.report.state == State::Idle {
            // A hook reports the start of a session even while a dialog precedes the input box.
            let is_session_start = advisory_report.source == StateSource::Hook
                && advisory_report.report.outcome.is_none();
            if is_session_start && has_screen_rules {
                if !sample.screen.is_empty() {
                    return None;
                }
                let report_age = compute_elapsed(advisory_report.time, now);
                if let Some(remaining_time) =
                    compute_remaining_time(UNRECOGNIZED_SCREEN_TIMEOUT, report_age)
                {
                    let reason = "the agent is starting";
                    let startup_detection =
                        Detection::from_state(State::Working, StateSource::Hook, reason);
                    return Some(startup_detection.with_expiry(remaining_time));
                }
            }
        } else if advisory_report.source == StateSource::Keys && has_screen_rules {
            return None;
        } else if advisory_report.interrupt_count != counters.interrupt_count {
            let interrupt_age =
                compute_elapsed(*advisory_report.interrupt_time.get_or_insert(now), now);
            let idle_duration = interrupt_age.min(sample.get_idle_duration());
            if idle_duration >= STALE_REPORT_TIMEOUT {
                advisory_report.report = Told::ended(Ending::Interrupted);
                advisory_report.source = StateSource::Keys;
            } else if interrupt_age > INTERRUPT_TIMEOUT {
                self.ignored_interrupt_count = counters.interrupt_count;
                advisory_report.interrupt_count = counters.interrupt_count;
                advisory_report.interrupt_time = None;
            } else {
                valid_for = Some(STALE_REPORT_TIMEOUT - idle_duration);
            }
        } else if advisory_report.report.state == State::Input
            && advisory_report.enter_count != counters.enter_count
        {
            advisory_report.report = Told::is(State::Working);
        }

        let reason = "the agent's last report, corrected for later input";
        Some(Detection {
            report: advisory_report.report.clone(),
            source: advisory_report.source,
            reason,
            valid_for,
        })
    }

    /// Detects the state from the timing of output, when no rule or report applies.
    fn detect_from_output(
        &self,
        sample: &ScreenSample,
        previous_state: State,
        now: Duration,
    ) -> Detection {
        let status = &sample.status;
        let idle_duration = sample.get_idle_duration();
        let screen_state_age = self.get_screen_state_age(now);
        let create_detection =
            |state, reason| Detection::from_state(state, StateSource::Process, reason);

        let has_busy_report = self
            .advisory_report
            .as_ref()
            .is_some_and(|advisory_report| advisory_report.report.state != State::Idle);
        if previous_state == State::Idle && !has_busy_report {
            let has_printed = idle_duration < compute_elapsed(self.last_idle_time, now);
            if status.input_counters.pending_char_count > 0 || !has_printed {
                return create_detection(
                    State::Idle,
                    "the agent was idle, and no prompt was submitted",
                );
            }
            if let Some(remaining_time) = compute_remaining_time(SETTLE_DELAY, screen_state_age) {
                return create_detection(State::Idle, "the agent was idle, and may be redrawing")
                    .with_expiry(remaining_time);
            }
        }

        // Under a shell, the screen has earlier text even if the agent has printed nothing.
        let is_at_line_start = status.cursor.is_none_or(|(column, _)| column == 0);
        let has_no_output = sample.screen.is_empty()
            || is_at_line_start && !status.bracketed_paste && idle_duration >= screen_state_age;
        let timeout = if !self.has_started && has_no_output {
            BLANK_SCREEN_TIMEOUT
        } else if !self.has_started && !status.bracketed_paste {
            STARTUP_TIMEOUT
        } else {
            UNRECOGNIZED_SCREEN_TIMEOUT
        };

        let Some(remaining_time) = compute_remaining_time(timeout, idle_duration) else {
            let report = Told::is(State::Input).saying("stopped on an unrecognized screen");
            let reason = "output has stopped, no rule matches, and there is no report";
            return Detection::new(report, StateSource::Process, reason);
        };
        let reason = if self.has_started {
            "the agent is printing, and no rule matches"
        } else {
            "the agent is starting, and no rule matches yet"
        };
        create_detection(State::Working, reason).with_expiry(remaining_time)
    }

    pub fn to_note(&self) -> DetectorNote {
        DetectorNote {
            status_reports: self.status_reports.clone(),
            advisory_report: self.advisory_report.as_ref().map(|advisory_report| {
                AdvisoryReportNote {
                    report: advisory_report.report.clone(),
                    source: advisory_report.source,
                    time_ms: to_millis(advisory_report.time),
                    enter_count: advisory_report.enter_count,
                    interrupt_count: advisory_report.interrupt_count,
                    interrupt_time_ms: advisory_report.interrupt_time.map(to_millis),
                }
            }),
            has_started: self.has_started,
            ignored_interrupt_count: self.ignored_interrupt_count,
            was_seen_busy: self.was_seen_busy,
            screen_state: (self.screen_state, to_millis(self.screen_state_time)),
            last_idle_time_ms: to_millis(self.last_idle_time),
        }
    }

    pub fn from_note(note: DetectorNote) -> Self {
        let (screen_state, screen_state_time_ms) = note.screen_state;
        Self {
            status_reports: note.status_reports,
            advisory_report: note.advisory_report.map(|advisory_report| AdvisoryReport {
                report: advisory_report.report,
                source: advisory_report.source,
                time: Duration::from_millis(advisory_report.time_ms),
                enter_count: advisory_report.enter_count,
                interrupt_count: advisory_report.interrupt_count,
                interrupt_time: advisory_report.interrupt_time_ms.map(Duration::from_millis),
            }),
            has_started: note.has_started,
            ignored_interrupt_count: note.ignored_interrupt_count,
            was_seen_busy: note.was_seen_busy,
            screen_state,
            screen_state_time: Duration::from_millis(screen_state_time_ms),
            last_idle_time: Duration::from_millis(note.last_idle_time_ms),
        }
    }
}

/// Returns whether `message` is empty, or is only the `kind` of an OSC 7501 dialog.
pub fn is_generic_message(message: &str) -> bool {
    ["", "auth", "permission", "question"].contains(&message)
}

/// Returns `report` with the message of `rule_report`, if both have the same state and outcome, and
/// the message of `report` is generic.
fn add_screen_message(report: Told, rule_report: Option<&Told>) -> Told {
    if let Some(rule_report) = rule_report
        && (rule_report.state, rule_report.outcome) == (report.state, report.outcome)
        && !rule_report.message.is_empty()
        && is_generic_message(&report.message)
    {
        return report.saying(&rule_report.message);
    }
    report
}

fn is_same_or_child_id(id: &str, parent_id: &str) -> bool {
    id.strip_prefix(parent_id).is_some_and(|suffix| suffix.is_empty() || suffix.starts_with('/'))
}

/// Returns the time from `start_time` to `now`. A `start_time` after `now` comes from a note that
/// was written with another clock origin, and is treated as older than any timeout.
fn compute_elapsed(start_time: Duration, now: Duration) -> Duration {
    now.checked_sub(start_time).unwrap_or(Duration::MAX)
}

/// Returns `timeout` minus `elapsed_time`, or `None` if `timeout` has expired.
fn compute_remaining_time(timeout: Duration, elapsed_time: Duration) -> Option<Duration> {
    (elapsed_time < timeout).then(|| timeout - elapsed_time)
}
