//! Applies each detected state to an agent's record, and derives the start and end of its turns.

use std::time::Duration;

use witty_agent::{Ending, State, StateSource};
use witty_sdk::screen::{self, InputCounters, PaneStatus};
use witty_sdk::{Result, clock, layout};

use super::Agent;
use crate::detection::osc;
use crate::detection::rules::Pattern;
use crate::detection::screen_sample::ScreenSample;
use crate::detection::state_detector::Detection;
use crate::text::to_single_line;
use crate::time::{get_detection_time, get_unix_time_ms};

/// The conditions under which an agent's state must be detected again.
#[derive(Default)]
pub struct RefreshTriggers {
    /// Triggers a refresh when the pane's revision differs from this value.
    pub revision: Option<u64>,
    /// Triggers a refresh after this duration, even if the pane does not change.
    pub timeout: Option<Duration>,
}

impl Agent {
    /// Detects the agent's state and updates its record.
    pub fn refresh_state(&mut self) -> Result<RefreshTriggers> {
        let pane = self.record.pane_id;
        let rules = self.runtime.rules.clone();
        self.turns.check_arguments(pane, self.record.pid, &rules);
        if let Some(detection) = self.detector.detect_without_screen(get_detection_time()) {
            self.apply_detection(detection, &screen::get_status(pane)?, None);
            return Ok(RefreshTriggers::default());
        }

        let sample = ScreenSample::from_pane(pane, &rules)?;
        let now = get_detection_time();
        let detection = self.detector.detect_state(&sample, &rules, self.record.state, now);
        let detection = self.turns.defer_idle(detection, &sample, now);
        let depends_on_pane =
            !rules.screen_rules.is_empty() || detection.report.state != State::Idle;
        let triggers = RefreshTriggers {
            revision: depends_on_pane.then_some(sample.status.revision),
            timeout: detection.valid_for,
        };
        self.apply_detection(detection, &sample.status, sample.get_state());
        // This must follow `apply_detection`, which resets `closed_conversation_id` after a turn.
        self.read_screen_values(&sample.screen);
        Ok(triggers)
    }

    /// Updates the record from `detection`. `screen_state` is the state of the matching rule.
    fn apply_detection(
        &mut self,
        detection: Detection,
        status: &PaneStatus,
        screen_state: Option<State>,
    ) {
        let Detection { report, source, reason, .. } = &detection;
        let counters = status.input_counters;
        if report.state == State::Idle {
            self.turns.record_idle(self.record.pane_id, counters);
            if self.is_in_turn {
                self.end_turn(&detection, counters);
            } else if report.outcome == Some(Ending::Failed) && *source != StateSource::Screen {
                self.record.outcome = report.outcome;
            }
        } else {
            if !self.is_in_turn && self.is_turn_activity(&detection, status, screen_state) {
                self.start_turn(counters);
            }
            self.record.outcome = None;
            self.record.unseen = false;
        }

        if self.record.state != report.state {
            self.record_transition(counters);
        }
        self.record.state = report.state;
        self.record.source = *source;
        self.record.message = to_single_line(&report.message);
        self.runtime.reason = reason;
    }

    /// Returns whether a `working` or `input` detection is a turn, rather than startup or a menu.
    fn is_turn_activity(
        &self,
        detection: &Detection,
        status: &PaneStatus,
        screen_state: Option<State>,
    ) -> bool {
        let state = detection.report.state;
        let has_started = self.detector.has_started;
        let has_new_enter =
            status.input_counters.enter_count != self.counters_at_transition.enter_count;
        match detection.source {
            StateSource::Screen | StateSource::Process if self.turns.has_pending_prompt() => {
                // An agent that has not enabled bracketed paste is still starting.
                screen_state == Some(State::Working) && status.bracketed_paste
            }
            StateSource::Screen => has_started && state == State::Working,
            StateSource::Process => has_started && has_new_enter,
            StateSource::Hook => {
                let advisory_report = self.detector.advisory_report.as_ref();
                advisory_report
                    .is_some_and(|advisory_report| advisory_report.report.state != State::Idle)
            }
            StateSource::Osc7501 if state == State::Input => has_started && has_new_enter,
            _ => has_started || state == State::Working,
        }
    }

    fn start_turn(&mut self, counters: InputCounters) {
        self.is_in_turn = true;
        self.turns.record_start(counters);
        // An agent may show its input box, and accept a prompt, before it has finished loading.
        if self.runtime.rules.idle_interrupts && self.detector.status_reports.is_empty() {
            self.turns.expect_startup_report(counters);
        }
    }

    fn end_turn(&mut self, detection: &Detection, counters: InputCounters) {
        self.is_in_turn = false;
        self.closed_conversation_id = None;
        let has_interrupt_key = counters.interrupt_count
            != self.counters_at_transition.interrupt_count
            && counters.interrupt_count != self.detector.ignored_interrupt_count;
        let is_interrupt_by_default =
            detection.source == StateSource::Osc7501 && self.runtime.rules.idle_interrupts;
        let mut default_outcome = Ending::Done;
        if has_interrupt_key || is_interrupt_by_default {
            default_outcome = Ending::Interrupted;
            self.runtime.last_interrupt_time = Some(clock::get_monotonic_time());
        }
        self.record.outcome = Some(detection.report.outcome.unwrap_or(default_outcome));
        self.record.unseen = layout::is_watched(self.record.pane_id) == Ok(false);
    }

    /// Records the time and input `counters` of a change from `record.state` to another state.
    fn record_transition(&mut self, counters: InputCounters) {
        self.counters_at_transition = counters;
        self.dialog_char_count = match self.record.state {
            State::Input | State::None => counters.pending_char_count,
            State::Idle => 0,
            State::Working => self.dialog_char_count,
        };
        self.record.since = get_unix_time_ms();
    }

    /// Extracts the values of the `[read]` patterns from `screen`.
    fn read_screen_values(&mut self, screen: &str) {
        let patterns = &self.runtime.rules.read;
        let usage = &mut self.reported_usage.usage;
        let find_value = |pattern: &Option<Pattern>| pattern.as_ref()?.find_capture(screen);
        if let Some(model) = find_value(&patterns.model) {
            usage.model = Some(to_single_line(&model));
        }
        if let Some(id) = find_value(&patterns.closed_conversation) {
            self.closed_conversation_id = Some(id);
        }
        if let Some(count) = find_value(&patterns.context_max) {
            usage.context_max = parse_token_count(&count);
        }
        if let Some(dollars) = find_value(&patterns.cost) {
            osc::set_cost(usage, &dollars, true);
        }
    }

    /// Returns whether Enter, Escape or Ctrl+C has been pressed since the last state change.
    pub fn has_key_since_transition(&self, counters: InputCounters) -> bool {
        counters.enter_count != self.counters_at_transition.enter_count
            || counters.interrupt_count != self.counters_at_transition.interrupt_count
    }

    /// Returns whether Enter has been pressed since a plain `idle` report, with no turn observed.
    pub fn has_unreported_turn(&self, counters: InputCounters) -> bool {
        self.record.state == State::Idle
            && counters.enter_count != self.counters_at_transition.enter_count
            && self.detector.status_reports.get("").is_some_and(|report| report.outcome.is_none())
    }

    /// Returns whether the agent is in the `input` state and has received input since entering it.
    pub fn is_answered(&self, counters: InputCounters) -> bool {
        self.record.state == State::Input && counters != self.counters_at_transition
    }
}

/// Parses a count such as `8192`, `200k` or `1.0M`. Returns `None` for zero, which means unknown.
fn parse_token_count(text: &str) -> Option<u64> {
    let (digits, multiplier) = [('k', 1e3), ('M', 1e6)]
        .into_iter()
        .find_map(|(suffix, multiplier)| Some((text.strip_suffix(suffix)?, multiplier)))
        .unwrap_or((text, 1.0));
    let count = (digits.parse::<f64>().ok()? * multiplier).round() as u64;
    (count > 0).then_some(count)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_token_count_with_suffix() {
        assert_eq!(parse_token_count("8192"), Some(8192));
        assert_eq!(parse_token_count("200k"), Some(200_000));
        assert_eq!(parse_token_count("1.5M"), Some(1_500_000));
        assert_eq!(parse_token_count("0"), None);
        assert_eq!(parse_token_count("k"), None);
    }
}
