use super::*;

const IDLE_RULE: &str = "rule = [{ name = 'rule', state = 'idle', line = '>' }]";
const DONE_RULE: &str = "rule = [{ name = 'rule', state = 'idle', outcome = 'done', line = '>' }]";
const LOADING_RULE: &str =
    "rule = [{ name = 'rule', state = 'working', loading = true, line = '.' }]";

/// A detector with a simulated pane and clock.
struct Simulation {
    detector: StateDetector,
    rules: Rules,
    sample: ScreenSample,
    state: State,
    now: Duration,
}

impl Simulation {
    fn new(rule_file: &str) -> Self {
        Self {
            detector: StateDetector::default(),
            rules: Rules::parse("bot", rule_file).unwrap(),
            sample: ScreenSample::from_report(None, 0),
            state: State::None,
            now: Duration::from_secs(100),
        }
    }

    /// Creates a simulation of an agent that has been idle and is now in a turn.
    fn new_in_turn(rule_file: &str) -> Self {
        let mut simulation = Self::new(rule_file);
        simulation.detector.has_started = true;
        simulation.state = State::Working;
        simulation
    }

    /// Prints a frame for which the rules produce `report`.
    fn draw_frame(&mut self, report: Option<Told>) {
        self.sample.matched_rule = report.map(|report| ("rule".into(), report));
        self.sample.status.idle_ms = 0;
    }

    fn send_status(&mut self, id: &str, report: Told) {
        self.detector.record_status_report(id, report);
    }

    fn send_hook(&mut self, report: Told) {
        let counters = self.sample.status.input_counters;
        self.detector.record_advisory_report(report, StateSource::Hook, counters, self.now);
    }

    /// Advances the clock by `delay_ms` without output, and detects the state.
    fn detect_after(&mut self, delay_ms: u64) -> Detection {
        self.now += Duration::from_millis(delay_ms);
        self.sample.status.idle_ms += delay_ms;
        let detection = self.detector.detect_without_screen(self.now).unwrap_or_else(|| {
            self.detector.detect_state(&self.sample, &self.rules, self.state, self.now)
        });
        self.state = detection.report.state;
        detection
    }

    /// Asserts that the state is `state` for exactly `duration_ms`, and returns the next detection.
    #[track_caller]
    fn assert_state_lasts(&mut self, state: State, duration_ms: u64) -> Detection {
        let first_detection = self.detect_after(0);
        assert_eq!(first_detection.report.state, state);
        assert_eq!(first_detection.valid_for, Some(Duration::from_millis(duration_ms)));
        assert_eq!(self.detect_after(duration_ms - 1).report.state, state);
        self.detect_after(1)
    }
}

#[test]
fn prefers_working_status_report_to_screen() {
    let mut simulation = Simulation::new(IDLE_RULE);
    simulation.draw_frame(Some(Told::is(State::Idle)));
    simulation.send_status("", Told::is(State::Working));
    let detection = simulation.detect_after(60_000);
    assert_eq!(detection.report.state, State::Working);
    assert_eq!(detection.source, StateSource::Osc7501);
    assert_eq!(detection.valid_for, None);
}

#[test]
fn overrides_program_report_only_with_blocked_subtask() {
    let mut simulation = Simulation::new("");
    simulation.send_status("", Told::ended(Ending::Done));
    simulation.send_status("child", Told::is(State::Working));
    assert_eq!(simulation.detect_after(0).report.state, State::Idle);
    simulation.send_status("child", Told::is(State::Input));
    assert_eq!(simulation.detect_after(0).report.state, State::Input);
}

#[test]
fn clears_child_ids_but_not_ids_with_same_prefix() {
    let mut detector = StateDetector::default();
    for id in ["deploy", "deploy/eu", "deployment"] {
        detector.record_status_report(id, Told::is(State::Working));
    }
    detector.record_status_report("deploy", Told::is(State::None));
    assert_eq!(Vec::from_iter(detector.status_reports.keys()), ["deployment"]);
}

#[test]
fn ignores_new_subtask_ids_over_limit() {
    let mut detector = StateDetector::default();
    for index in 0..=MAX_REPORT_IDS {
        detector.record_status_report(&index.to_string(), Told::is(State::Working));
    }
    assert_eq!(detector.status_reports.len(), MAX_REPORT_IDS);
    for id in ["", "0"] {
        detector.record_status_report(id, Told::is(State::Input));
        assert_eq!(detector.status_reports[id].state, State::Input);
    }
}

#[test]
fn replaces_only_generic_message_with_rule_message() {
    for (message, expected) in [("permission", "rm file"), ("specific", "specific")] {
        let mut simulation = Simulation::new(IDLE_RULE);
        simulation.draw_frame(Some(Told::is(State::Input).saying("rm file")));
        simulation.send_status("", Told::is(State::Input).saying(message));
        assert_eq!(simulation.detect_after(0).report.message, expected);
    }
}

#[test]
fn applies_hook_outcome_to_one_turn_only() {
    let mut simulation = Simulation::new_in_turn("");
    simulation.send_hook(Told::ended(Ending::Failed));
    simulation.send_status("", Told::is(State::Idle));
    assert_eq!(simulation.detect_after(0).report.outcome, Some(Ending::Failed));
    simulation.send_status("", Told::is(State::Working));
    simulation.send_status("", Told::is(State::Idle));
    assert_eq!(simulation.detect_after(0).report.outcome, None);
}

#[test]
fn overrides_idle_report_with_persistent_dialog() {
    let mut simulation = Simulation::new_in_turn(IDLE_RULE);
    simulation.send_status("", Told::ended(Ending::Done));
    simulation.draw_frame(Some(Told::is(State::Input)));
    assert_eq!(simulation.detect_after(0).report.state, State::Idle);
    assert_eq!(simulation.detect_after(500).report.state, State::Idle);
    assert_eq!(simulation.detect_after(1).report.state, State::Input);
}

#[test]
fn defers_idle_report_while_loading_rule_matches() {
    let mut simulation = Simulation::new(LOADING_RULE);
    simulation.send_status("", Told::is(State::Idle));
    simulation.draw_frame(Some(Told::is(State::Working)));
    assert_eq!(simulation.detect_after(60_000).report.state, State::Working);
    simulation.draw_frame(None);
    assert_eq!(simulation.assert_state_lasts(State::Working, 10_000).report.state, State::Idle);
}

#[test]
fn reads_outcome_of_plain_idle_report_from_rule() {
    let mut simulation = Simulation::new_in_turn(DONE_RULE);
    simulation.send_status("", Told::is(State::Idle));
    simulation.draw_frame(Some(Told::ended(Ending::Done)));
    let detection = simulation.assert_state_lasts(State::Working, 200);
    assert_eq!(detection.report, Told::ended(Ending::Done));
}

#[test]
fn accepts_idle_rule_after_configured_delays() {
    for (settings, first_delay_ms, later_delay_ms) in
        [("", 200, 200), ("settle-ms = 50", 50, 50), ("start-ms = 900", 900, 200)]
    {
        let mut simulation = Simulation::new(&format!("{settings}\n{IDLE_RULE}"));
        for delay_ms in [first_delay_ms, later_delay_ms] {
            simulation.draw_frame(Some(Told::is(State::Working)));
            simulation.detect_after(0);
            simulation.draw_frame(Some(Told::is(State::Idle)));
            let detection = simulation.assert_state_lasts(State::Working, delay_ms);
            assert_eq!(detection.report.state, State::Idle, "{settings}");
        }
    }
}

#[test]
fn accepts_idle_rule_on_animated_screen_after_longer_delay() {
    let mut simulation = Simulation::new_in_turn(IDLE_RULE);
    for frame_index in 0..=10 {
        simulation.draw_frame(Some(Told::is(State::Idle)));
        let expected = if frame_index < 10 { State::Working } else { State::Idle };
        assert_eq!(simulation.detect_after(100).report.state, expected, "{frame_index}");
    }
}

#[test]
fn keeps_working_hook_over_idle_rule_until_input() {
    let mut simulation = Simulation::new_in_turn(IDLE_RULE);
    simulation.send_hook(Told::is(State::Working));
    simulation.draw_frame(Some(Told::is(State::Idle)));
    assert_eq!(simulation.detect_after(60_000).report.state, State::Working);

    simulation.sample.status.input_counters.interrupt_count += 1;
    simulation.draw_frame(Some(Told::is(State::Idle)));
    let detection = simulation.assert_state_lasts(State::Working, 500);
    assert_eq!(detection.report, Told::ended(Ending::Interrupted));
}

#[test]
fn discards_idle_hook_only_if_older_than_busy_screen() {
    for (delay_ms, is_discarded) in [(0, false), (1, true)] {
        let mut simulation = Simulation::new_in_turn(IDLE_RULE);
        simulation.send_hook(Told::ended(Ending::Failed));
        simulation.draw_frame(Some(Told::is(State::Working)));
        assert_eq!(simulation.detect_after(delay_ms).report.state, State::Working);
        assert_eq!(simulation.detector.advisory_report.is_none(), is_discarded);
    }
}

#[test]
fn ends_hook_turn_when_output_stops_after_interrupt() {
    let mut simulation = Simulation::new_in_turn("");
    simulation.send_hook(Told::is(State::Working));
    simulation.sample.status.input_counters.interrupt_count += 1;
    let detection = simulation.assert_state_lasts(State::Working, 500);
    assert_eq!(detection.report, Told::ended(Ending::Interrupted));
    assert_eq!(detection.source, StateSource::Keys);
}

#[test]
fn ignores_interrupt_when_output_continues() {
    let mut simulation = Simulation::new_in_turn("");
    simulation.send_hook(Told::is(State::Working));
    simulation.sample.status.input_counters.interrupt_count += 1;
    for _ in 0..22 {
        simulation.draw_frame(None);
        simulation.detect_after(100);
    }
    assert_eq!(simulation.detector.ignored_interrupt_count, 1);
    assert_eq!(simulation.detect_after(60_000).report.state, State::Working);
}

#[test]
fn infers_approval_from_enter_at_reported_dialog() {
    let mut simulation = Simulation::new_in_turn("");
    simulation.send_hook(Told::is(State::Input));
    assert_eq!(simulation.detect_after(0).report.state, State::Input);
    simulation.sample.status.input_counters.enter_count += 1;
    assert_eq!(simulation.detect_after(0).report.state, State::Working);
}

#[test]
fn ignores_session_start_hook_on_unrecognized_screen() {
    let mut simulation = Simulation::new(IDLE_RULE);
    simulation.send_hook(Told::is(State::Idle));
    assert_eq!(simulation.assert_state_lasts(State::Working, 1500).report.state, State::Input);
}

#[test]
fn selects_unrecognized_screen_timeout_by_startup_progress() {
    for (screen, has_bracketed_paste, timeout_ms) in
        [("", false, 30_000), ("text", false, 3000), ("text", true, 1500)]
    {
        let mut simulation = Simulation::new(IDLE_RULE);
        simulation.sample.screen = screen.into();
        simulation.sample.status.bracketed_paste = has_bracketed_paste;
        let detection = simulation.assert_state_lasts(State::Working, timeout_ms);
        assert_eq!(detection.report.state, State::Input);
    }
}

#[test]
fn stays_idle_during_typing_and_redraw() {
    let mut simulation = Simulation::new(IDLE_RULE);
    simulation.draw_frame(Some(Told::is(State::Idle)));
    assert_eq!(simulation.detect_after(200).report.state, State::Idle);

    simulation.now += Duration::from_millis(10);
    simulation.draw_frame(None);
    simulation.sample.status.input_counters.pending_char_count = 1;
    let detection = simulation.detect_after(0);
    assert_eq!((detection.report.state, detection.valid_for), (State::Idle, None));

    simulation.sample.status.input_counters.pending_char_count = 0;
    assert_eq!(simulation.assert_state_lasts(State::Idle, 200).report.state, State::Working);
}

#[test]
fn treats_restored_time_after_now_as_expired() {
    let mut simulation = Simulation::new_in_turn(IDLE_RULE);
    simulation.draw_frame(Some(Told::is(State::Idle)));
    simulation.detect_after(0);
    simulation.now = Duration::from_millis(1);
    assert_eq!(simulation.detect_after(0).report.state, State::Idle);
}
