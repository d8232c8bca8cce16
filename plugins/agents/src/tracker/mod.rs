//! The tracker, which owns every agent and publishes each change to an agent's record.

mod announcers;
mod events;
mod lifetime;
mod recognition;
mod termination;
mod tmux_clients;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::future::pending;
use std::rc::Rc;
use std::time::Duration;

use serde::Deserialize;
use tokio::sync::broadcast;
use witty_agent::protocol::{ConversationInfo, Told};
use witty_agent::{AgentRecord, State, StateSource};
use witty_sdk::screen::{self, InputCounters, OscSubscription};
use witty_sdk::task::{self, Task};
use witty_sdk::topics::Subscription;
use witty_sdk::{Error, ErrorKind, PaneId, Result, clock, layout};

use self::announcers::Announcer;
pub use self::events::run_tracker;
use self::termination::Crash;
use crate::agent::{Agent, RefreshTriggers, update_location};
use crate::detection::kinds::KindRegistry;
use crate::detection::rules::Rules;
use crate::notes::Note;
use crate::notifications;
use crate::prices::PriceTable;
use crate::time::get_detection_time;

/// The maximum number of changes by which a [`ChangeReceiver`] may lag.
const CHANGE_CHANNEL_CAPACITY: usize = 16_384;
/// The minimum interval between two samples of a screen that keeps changing.
const MIN_REFRESH_INTERVAL: Duration = Duration::from_millis(40);

thread_local!(static TRACKER: RefCell<Option<Tracker>> = const { RefCell::new(None) });

/// The `[plugins.agents]` table of the configuration.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    #[serde(default)]
    pub prices: PriceTable,
    notify: Option<bool>,
}

impl Settings {
    fn should_notify(&self) -> bool {
        self.notify.unwrap_or(true)
    }
}

pub struct Tracker {
    pub agents: BTreeMap<PaneId, Agent>,
    pub kinds: KindRegistry,
    pub settings: Settings,
    /// The open panes in which an agent has exited.
    pub panes_with_ended_agent: BTreeSet<PaneId>,
    crashes: BTreeMap<PaneId, Crash>,
    /// Each pane's input counters when its last agent exited.
    input_counters_at_exit: BTreeMap<PaneId, InputCounters>,
    announcers: BTreeMap<PaneId, Announcer>,
    /// The pid of the tmux client in each pane, and the task that watches it.
    tmux_clients: BTreeMap<PaneId, (u32, Task)>,
    conversation_info: BTreeMap<PaneId, ConversationInfo>,
    /// The pids of agents that have reported their exit. Each is ignored until its task runs.
    exiting_processes: BTreeMap<u32, Task>,
    /// Created on first use, because its buffer is large.
    change_sender: Option<broadcast::Sender<Rc<AgentRecord>>>,
    osc_subscription: Rc<OscSubscription>,
    adapter_subscription: Rc<Subscription>,
}

/// Receives every change to every agent's record, in order.
pub struct ChangeReceiver(broadcast::Receiver<Rc<AgentRecord>>);

impl ChangeReceiver {
    pub async fn next(&mut self) -> Result<Rc<AgentRecord>> {
        self.0.recv().await.map_err(|_| {
            let message = format!(
                "the command lagged by more than {CHANGE_CHANNEL_CAPACITY} agent state changes"
            );
            Error::new(ErrorKind::Limit, message)
        })
    }

    /// Returns the next record of `pane` whose state satisfies `predicate` or is [`State::None`].
    pub async fn wait_for_state(
        &mut self,
        pane: PaneId,
        predicate: impl Fn(State) -> bool,
    ) -> Result<Rc<AgentRecord>> {
        loop {
            let record = self.next().await?;
            if record.pane_id == pane && (record.state == State::None || predicate(record.state)) {
                return Ok(record);
            }
        }
    }
}

/// Calls `action` with the tracker, after processing all queued adapter messages and OSC sequences.
/// Panics if it is called from within `action`.
pub fn with_tracker<T>(action: impl FnOnce(&mut Tracker) -> T) -> T {
    borrow_tracker(|tracker| {
        while let Some(message) = tracker.adapter_subscription.try_next() {
            tracker.handle_adapter_message(&message);
        }
        while let Some(osc) = tracker.osc_subscription.try_next() {
            tracker.handle_osc(&osc);
        }
        action(tracker)
    })
}

fn borrow_tracker<T>(action: impl FnOnce(&mut Tracker) -> T) -> T {
    TRACKER.with_borrow_mut(|tracker| {
        action(tracker.as_mut().expect("`run_tracker` creates the tracker before any command runs"))
    })
}

/// Returns a receiver of all changes from now on.
pub fn subscribe() -> ChangeReceiver {
    with_tracker(Tracker::subscribe)
}

/// Returns the record of the agent in `pane`, without scanning the pane.
pub fn get_record(pane: PaneId) -> Option<AgentRecord> {
    with_tracker(|tracker| Some(tracker.agents.get(&pane)?.record.clone()))
}

/// Returns the rules of the agent in `pane`, without scanning the pane.
pub fn get_rules(pane: PaneId) -> Option<Rc<Rules>> {
    with_tracker(|tracker| Some(tracker.agents.get(&pane)?.runtime.rules.clone()))
}

/// Returns a task that calls `action` when `trigger` completes. Dropping the task cancels it.
fn schedule_update(
    trigger: impl Future + 'static,
    action: impl FnOnce(&mut Tracker) + 'static,
) -> Task {
    Task::new(async {
        trigger.await;
        with_tracker(action);
    })
}

/// Returns the leader of the foreground job in `pane`. Fails if the pane's program has exited.
pub fn require_foreground_process(pane: PaneId) -> Result<layout::Process> {
    layout::get_foreground_process(pane)?.ok_or_else(|| {
        Error::new(ErrorKind::Ended, format!("the program in pane {pane} has exited"))
    })
}

/// Returns whether `pane` exists and is in a tab.
pub fn is_pane_open(pane: PaneId) -> bool {
    layout::describe_pane(pane).is_ok_and(|details| details.place.is_some())
}

pub fn list_open_panes() -> Vec<PaneId> {
    layout::list_panes().into_iter().flatten().map(|pane| pane.id).collect()
}

impl Tracker {
    pub fn subscribe(&mut self) -> ChangeReceiver {
        let sender = self
            .change_sender
            .get_or_insert_with(|| broadcast::Sender::new(CHANGE_CHANNEL_CAPACITY));
        ChangeReceiver(sender.subscribe())
    }

    /// Scans `pane`, and returns its agent with an up-to-date state.
    pub fn refresh_agent(&mut self, pane: PaneId) -> Option<&mut Agent> {
        self.scan_pane(pane);
        self.agents.get_mut(&pane)
    }

    /// Calls [`Tracker::refresh_agent`], and fails if `pane` has no agent.
    pub fn require_agent(&mut self, pane: PaneId) -> Result<&mut Agent> {
        self.refresh_agent(pane).ok_or_else(|| {
            let message = format!(
                "pane {pane} is not running an agent; run `witty agent explain -p {pane}` for details"
            );
            Error::new(ErrorKind::NotFound, message)
        })
    }

    /// Returns the records of running agents and of unseen crashes, sorted by pane id.
    pub fn list_records(&mut self) -> Vec<AgentRecord> {
        let mut records = Vec::new();
        for (pane, agent) in &mut self.agents {
            agent.refresh_record(self.conversation_info.get(pane), &self.settings.prices);
            records.push(agent.record.clone());
        }
        for (&pane, crash) in &self.crashes {
            let is_resumable = self.find_resumable(pane).is_some();
            let mut record = AgentRecord { resumable: is_resumable, ..crash.record.clone() };
            update_location(&mut record);
            records.push(record);
        }
        records.sort_by_key(|record| record.pane_id);
        records
    }

    fn publish_record(&self, record: &AgentRecord) {
        if let Some(sender) = &self.change_sender {
            // Sending fails only if there is no receiver.
            _ = sender.send(Rc::new(record.clone()));
        }
    }

    pub fn apply_advisory_report(&mut self, pane: PaneId, report: Told, source: StateSource) {
        if let Some(agent) = self.agents.get_mut(&pane)
            && let Ok(status) = screen::get_status(pane)
        {
            agent.detector.record_advisory_report(
                report,
                source,
                status.input_counters,
                get_detection_time(),
            );
            self.refresh_state(pane);
        }
    }

    /// Records that the user, or a command run for the user, has seen the last turn in `pane`.
    pub fn mark_seen(&mut self, pane: PaneId) {
        self.update_agent(pane, |agent| agent.record.unseen = false);
    }

    /// Detects the state of the agent in `pane`, and schedules the next detection.
    fn refresh_state(&mut self, pane: PaneId) {
        self.update_agent(pane, |agent| {
            let triggers = agent.refresh_state().unwrap_or_default();
            let has_trigger = triggers.revision.is_some() || triggers.timeout.is_some();
            agent.runtime.refresh_task = has_trigger.then(|| {
                let trigger = wait_for_trigger(pane, triggers);
                schedule_update(trigger, move |tracker| tracker.refresh_state(pane))
            });
        });
    }

    /// Calls `apply_update` with the agent in `pane`, if any, then publishes and saves the agent.
    fn update_agent(&mut self, pane: PaneId, apply_update: impl FnOnce(&mut Agent)) {
        let Some(agent) = self.agents.get_mut(&pane) else { return };
        let previous_record = agent.record.clone();
        apply_update(agent);
        agent.refresh_record(self.conversation_info.get(&pane), &self.settings.prices);

        if previous_record.state != agent.record.state && self.settings.should_notify() {
            notifications::notify_transition(&agent.record);
        }
        notifications::update_badge(agent);
        agent.publish_presence();
        agent.save_conversation();
        lifetime::enable_keep_open(agent);
        _ = agent.to_note().save(pane);

        let record = &self.agents[&pane].record;
        if is_significant_change(previous_record, record) {
            self.publish_record(record);
        }
        self.take_crash(pane);
    }
}

/// Returns whether `current_record` differs from `previous_record` in more than its tab and source.
/// A spinner in the title changes the tab's name, and several sources may report the same state.
fn is_significant_change(previous_record: AgentRecord, current_record: &AgentRecord) -> bool {
    let normalized_record = AgentRecord {
        tab_id: current_record.tab_id,
        tab_name: current_record.tab_name.clone(),
        source: current_record.source,
        ..previous_record
    };
    normalized_record != *current_record
}

async fn wait_for_trigger(pane: PaneId, triggers: RefreshTriggers) {
    let pane_change = async {
        clock::sleep(MIN_REFRESH_INTERVAL).await;
        match triggers.revision {
            Some(revision) if screen::wait_for_change(pane, revision).await.is_ok() => {}
            _ => pending().await,
        }
    };
    match triggers.timeout {
        Some(timeout) => task::race(pane_change, clock::sleep(timeout)).await,
        None => pane_change.await,
    }
}
