//! The tracker's event loop: OSC sequences from panes, messages from adapters, and layout events.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::Duration;

use witty_agent::protocol::{
    CONVERSATION_TOPIC_PREFIX, HOOK_EVENT_TOPIC, HookEvent, RULES_TOPIC_PREFIX, Told,
};
use witty_agent::{State, StateSource};
use witty_sdk::layout::{self, Change};
use witty_sdk::screen::{self, Osc};
use witty_sdk::topics::{self, Message};
use witty_sdk::{PaneId, Result, clock, config, task};

use super::lifetime::watch_process;
use super::{TRACKER, Tracker, borrow_tracker, list_open_panes, schedule_update, with_tracker};
use crate::agent::Agent;
use crate::detection::kinds::KindRegistry;
use crate::detection::osc::{self, ATTYX_OSC, OscContent, PROGRAM_STATUS_OSC};
use crate::input::resume_prompt::spawn_resume_prompt;
use crate::notes::{AgentNote, Note, initialize_notes};
use crate::resume::announcement::RESUME_OSC;

/// The time for which withdrawn rules stay in use, so that they survive a reload of their adapter.
const RULES_EXPIRY_DELAY: Duration = Duration::from_secs(1);

/// Creates the tracker from the notes of the previous instance, and processes events forever.
pub async fn run_tracker() -> Result<()> {
    let osc_subscription =
        Rc::new(screen::subscribe(&[PROGRAM_STATUS_OSC, ATTYX_OSC, RESUME_OSC])?);
    let adapter_subscription = Rc::new(topics::subscribe("agent.adapter.*")?);
    let layout_events = layout::watch()?;
    initialize_notes()?;
    let saved_agents = AgentNote::load_all()?;
    let mut tracker = Tracker {
        agents: BTreeMap::new(),
        kinds: KindRegistry::default(),
        settings: config::settings()?,
        panes_with_ended_agent: BTreeSet::new(),
        crashes: BTreeMap::new(),
        input_counters_at_exit: BTreeMap::new(),
        announcers: BTreeMap::new(),
        tmux_clients: BTreeMap::new(),
        conversation_info: BTreeMap::new(),
        exiting_processes: BTreeMap::new(),
        change_sender: None,
        osc_subscription: osc_subscription.clone(),
        adapter_subscription: adapter_subscription.clone(),
    };
    tracker.restore_state(saved_agents);
    TRACKER.set(Some(tracker));

    // These loops use `borrow_tracker`, because `with_tracker` would process later items first.
    task::spawn(async move {
        loop {
            let osc = osc_subscription.next().await;
            borrow_tracker(|tracker| tracker.handle_osc(&osc));
        }
    });
    task::spawn(async move {
        loop {
            let message = adapter_subscription.next().await;
            borrow_tracker(|tracker| tracker.handle_adapter_message(&message));
        }
    });
    loop {
        let event = layout_events.next().await;
        with_tracker(|tracker| tracker.handle_layout_event(event));
    }
}

impl Tracker {
    /// Restores the state of the previous instance of this plugin, and scans every pane.
    fn restore_state(&mut self, saved_agents: Vec<AgentNote>) {
        while let Some(message) = self.adapter_subscription.try_next() {
            self.store_rules(&message);
            self.store_conversation_info(&message);
        }
        // The publishers of these rules may be restarting too.
        for (kind, plugin) in self.kinds.restore_from_notes() {
            self.schedule_rules_expiry(&kind, &plugin);
        }
        for mut agent in saved_agents.into_iter().map(Agent::from_note) {
            if agent.has_known_process() {
                agent.runtime.rules = self.kinds.get_rules(&agent.record.agent).unwrap_or_default();
            }
            watch_process(&mut agent);
            self.agents.insert(agent.record.pane_id, agent);
        }
        self.restore_crashes();
        self.restore_announcers();
        for pane in list_open_panes() {
            self.recognize_agent(pane);
            self.replay_oscs(pane);
            self.refresh_state(pane);
            spawn_resume_prompt(pane);
        }
    }

    /// Processes the OSC sequences that `pane` printed while this plugin was not running.
    fn replay_oscs(&mut self, pane: PaneId) {
        let leader_pid =
            layout::get_foreground_process(pane).ok().flatten().map(|process| process.pid);
        // Replaying the reports of an agent that has exited would track it again.
        let leader_pid = leader_pid.filter(|_| !self.crashes.contains_key(&pane));
        for osc in screen::list_recent_oscs(pane).unwrap_or_default() {
            if Some(osc.job) == leader_pid || self.agents.contains_key(&pane) {
                self.handle_osc(&osc);
            }
        }
    }

    fn handle_layout_event(&mut self, event: layout::Event) {
        if event.missed > 0 {
            return self.scan_all_panes();
        }
        let pane = event.pane;
        match event.change {
            Change::Opened => {
                self.clear_crash(pane);
                self.input_counters_at_exit.remove(&pane);
                self.scan_pane(pane);
                spawn_resume_prompt(pane);
            }
            Change::Foreground => self.scan_pane(pane),
            Change::Exited => self.end_agent(pane),
            Change::Closed => {
                self.end_agent(pane);
                self.clear_crash(pane);
                self.set_tmux_client(pane, None);
                self.input_counters_at_exit.remove(&pane);
                self.conversation_info.remove(&pane);
                self.panes_with_ended_agent.remove(&pane);
            }
            Change::Seen => {
                self.mark_seen(pane);
                self.clear_crash(pane);
            }
            Change::Focused | Change::Titled | Change::Bell => {}
        }
    }

    pub(super) fn handle_adapter_message(&mut self, message: &Message) {
        if message.topic == HOOK_EVENT_TOPIC {
            if let Ok(event) = message.parse() {
                self.handle_hook_event(event);
            }
        } else if message.topic.starts_with(RULES_TOPIC_PREFIX) {
            self.store_rules(message);
            self.scan_all_panes();
        } else if let Some(pane) = self.store_conversation_info(message) {
            self.update_agent(pane, |_| {});
        }
    }

    fn handle_hook_event(&mut self, HookEvent { pane, pid, report, arguments }: HookEvent) {
        let Some(agent) = self.refresh_agent(pane).filter(|agent| agent.record.pid == pid) else {
            return;
        };
        if let Some(launch) = &mut agent.launch
            && let Some(arguments) = arguments
        {
            launch.set_arguments(&agent.runtime.rules.keep, &arguments);
        }
        self.apply_advisory_report(pane, report, StateSource::Hook);
    }

    /// Stores the rule file in `message`, if it is on a rules topic. Any other payload withdraws
    /// it.
    fn store_rules(&mut self, message: &Message) {
        let Some(kind) = message.topic.strip_prefix(RULES_TOPIC_PREFIX) else { return };
        match message.parse() {
            Ok(file) => self.kinds.insert_rules(kind, &message.publisher, file),
            Err(_) => self.schedule_rules_expiry(kind, &message.publisher),
        }
    }

    /// Stores the conversation information in `message`, if it has any, and returns its pane.
    fn store_conversation_info(&mut self, message: &Message) -> Option<PaneId> {
        let pane = message.topic.strip_prefix(CONVERSATION_TOPIC_PREFIX)?.parse().ok()?;
        self.conversation_info.insert(pane, message.parse().ok()?);
        Some(pane)
    }

    /// Removes the rules of `plugin` for `kind` after [`RULES_EXPIRY_DELAY`], unless republished.
    fn schedule_rules_expiry(&mut self, kind: &str, plugin: &str) {
        let key = (kind.to_owned(), plugin.to_owned());
        let expiry = async {
            _ = topics::wait_for_plugin_startup().await;
            clock::sleep(RULES_EXPIRY_DELAY).await;
        };
        let expiry_task = schedule_update(expiry, |tracker| {
            tracker.kinds.remove_rules(key);
            tracker.scan_all_panes();
        });
        self.kinds.mark_withdrawn(kind, plugin, expiry_task);
    }

    pub(super) fn handle_osc(&mut self, osc: &Osc) {
        if osc.number == RESUME_OSC {
            return self.handle_announcement(osc);
        }
        let pane = osc.pane;
        let Some(osc_report) = osc::parse_report(osc.number, &osc.payload) else { return };
        if let Some(agent) = self.agents.get_mut(&pane) {
            let is_replayed = osc.serial <= agent.last_osc_serial;
            let is_same_job = osc.job == agent.job_leader_pid;
            if is_replayed || is_same_job && !agent.accept_report_from(osc_report.name) {
                return;
            }
        }

        match &osc_report.content {
            OscContent::ProgramStatus("", report) | OscContent::AgentStatus(report)
                if report.state == State::None =>
            {
                return self.handle_clear_report(osc);
            }
            OscContent::ProgramStatus(_, report) if report.state == State::None => {}
            _ => self.register_reporter(pane, osc.job, osc_report.name),
        }
        if let OscContent::ProgramStatus("", report) = &osc_report.content
            && report.outcome.is_some()
        {
            self.infer_turn_start(pane);
        }
        self.apply_osc_content(osc, osc_report.content);
    }

    /// Handles a report that clears the status of the whole program, which normally precedes an
    /// exit.
    fn handle_clear_report(&mut self, osc: &Osc) {
        match self.agents.get_mut(&osc.pane) {
            // Claude Code clears its status between its trust dialog and its input box.
            Some(agent) if agent.is_recognized && !agent.has_started() => {
                agent.last_osc_serial = osc.serial;
                agent.detector.status_reports.clear();
                self.refresh_state(osc.pane);
            }
            _ => self.handle_exit_report(osc.pane),
        }
    }

    /// Starts the turn whose end is being reported, if its start was not reported. An agent that
    /// reports once per frame omits `working` when a whole turn falls between two frames.
    fn infer_turn_start(&mut self, pane: PaneId) {
        if let Some(agent) = self.agents.get_mut(&pane)
            && screen::get_status(pane)
                .is_ok_and(|status| agent.has_unreported_turn(status.input_counters))
        {
            agent.detector.record_status_report("", Told::is(State::Working));
            self.refresh_state(pane);
        }
    }

    fn apply_osc_content(&mut self, osc: &Osc, content: OscContent) {
        let pane = osc.pane;
        let Some(agent) = self.agents.get_mut(&pane) else { return };
        agent.last_osc_serial = osc.serial;
        if !agent.is_recognized {
            agent.apply_reported_kind(&self.kinds);
        }
        match content {
            OscContent::ProgramStatus(id, report) => {
                let report = agent.runtime.rules.interpret_report(id, report);
                agent.detector.record_status_report(id, report);
            }
            OscContent::AgentUsage(fields) => agent.reported_usage.merge_fields(fields),
            OscContent::AgentStatus(report) => {
                return self.apply_advisory_report(pane, report, StateSource::Osc7337);
            }
        }
        let has_no_reports =
            agent.detector.status_reports.is_empty() && agent.detector.advisory_report.is_none();
        if osc.number == PROGRAM_STATUS_OSC && has_no_reports && !agent.has_known_process() {
            self.end_agent(pane);
        } else {
            self.refresh_state(pane);
        }
    }
}
