//! One tracked agent, and the record that commands report for it.

mod draft;
mod transition;

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use witty_agent::protocol::{ConversationInfo, PRESENCE_TOPIC_PREFIX, Presence, PresenceUpdate};
use witty_agent::{AgentRecord, State, StateSource, TokenUsage, Usage};
use witty_sdk::screen::{self, InputCounters};
use witty_sdk::task::Task;
use witty_sdk::{Hold, PaneId, layout, topics};

pub use self::draft::Attachments;
pub use self::transition::RefreshTriggers;
use crate::detection::kinds::KindRegistry;
use crate::detection::osc::ReportedUsage;
use crate::detection::rules::Rules;
use crate::detection::state_detector::StateDetector;
use crate::detection::turn::TurnTracker;
use crate::notes::AgentNote;
use crate::prices::{self, PriceTable};
use crate::resume::conversation::Conversation;
use crate::resume::launch::LaunchConfig;
use crate::text::to_single_line;

/// An agent in a pane. Every field but `runtime` is saved in an [`AgentNote`].
pub struct Agent {
    pub record: AgentRecord,
    pub job_leader_pid: u32,
    /// True if the process is of a known kind. Otherwise it is tracked only because it reported.
    pub is_recognized: bool,
    /// True if the process is an ssh client whose remote command is of a known kind.
    pub is_remote: bool,
    /// True if the agent runs in the active pane of a tmux client.
    pub is_in_tmux: bool,
    /// True if the reporting process was a shell at its prompt.
    pub is_shell: bool,
    /// The application name in the agent's reports.
    pub reported_name: Option<String>,
    pub detector: StateDetector,
    pub reported_usage: ReportedUsage,
    /// The serial number of the last OSC sequence that was processed.
    pub last_osc_serial: u64,
    pub is_in_turn: bool,
    pub turns: TurnTracker,
    /// The conversation that was last written to the pane's metadata.
    pub saved_conversation: Option<Conversation>,
    /// The conversation that the screen shows as closed. Reset when the next turn ends.
    closed_conversation_id: Option<String>,
    pub launch: Option<LaunchConfig>,
    /// The stored conversation id in the agent's arguments. Used until the agent reports an id.
    pub resumed_id: Option<String>,
    /// True if OSC 7577 set `record.conversation`, which then overrides the adapter's id.
    pub has_announced_id: bool,
    pub has_enabled_keep_open: bool,
    /// The pane's input counters at the last state change.
    counters_at_transition: InputCounters,
    /// The number of characters typed since the last Enter that answered a dialog.
    dialog_char_count: u32,
    pub runtime: RuntimeState,
}

/// The handles and caches of an agent, which are rebuilt after a reload.
#[derive(Default)]
pub struct RuntimeState {
    pub rules: Rc<Rules>,
    /// The reason for the current state, for `agent explain`.
    pub reason: &'static str,
    /// Locked while a prompt is sent. Queued prompts acquire it in FIFO order.
    pub prompt_lock: Arc<tokio::sync::Mutex<()>>,
    /// `agent interrupt` holds a clone until it has emptied the input box, which blocks prompts.
    pub interrupt_guard: Rc<()>,
    /// The monotonic time at which an interrupt last ended a turn.
    pub last_interrupt_time: Option<Duration>,
    pub attachments: Attachments,
    /// Detects the state again when the screen changes or the last detection expires.
    pub refresh_task: Option<Task>,
    pub exit_watcher: Option<Task>,
    pub process: Option<Rc<layout::ProcessHandle>>,
    /// The pid of the pane's first process, which changes on a respawn.
    pub pane_pid: u32,
    /// The agent's command line at the last scan.
    pub argv: Vec<String>,
    /// True if the agent's process is not in the foreground job.
    pub is_in_background: bool,
    /// The glyph and color of the pane's badge, and the guard that keeps it visible.
    pub badge: Option<((&'static str, u8), Hold)>,
    /// The last published presence, and the guard that retains it.
    presence: Option<(PresenceUpdate, Hold)>,
}

/// Updates the session, tab and name in `record` from its pane, if the pane is open.
pub fn update_location(record: &mut AgentRecord) {
    if let Ok(details) = layout::describe_pane(record.pane_id)
        && let Some((session, _)) = details.place
        && let Some((tab_id, tab_name)) = details.tab
    {
        record.session = session;
        record.tab_id = tab_id;
        record.tab_name = tab_name;
        record.name = details.name.map(|(_, name)| name);
    }
}

/// Returns the record of an agent whose state has not been detected.
pub fn create_record(pane: PaneId, pid: u32, kind: &str) -> AgentRecord {
    AgentRecord {
        pane_id: pane,
        tab_id: pane,
        tab_name: String::new(),
        session: 0,
        pid,
        state: State::None,
        message: String::new(),
        usage: Usage::default(),
        agent: to_single_line(kind),
        source: StateSource::Process,
        since: 0,
        unseen: false,
        outcome: None,
        conversation: None,
        name: None,
        resumable: false,
        was_in_turn: false,
    }
}

impl Agent {
    pub fn new(pane: PaneId, job_leader_pid: u32, kind: &str) -> Self {
        Self {
            record: create_record(pane, job_leader_pid, kind),
            job_leader_pid,
            is_recognized: false,
            is_remote: false,
            is_in_tmux: false,
            is_shell: false,
            reported_name: None,
            detector: StateDetector::default(),
            reported_usage: ReportedUsage::default(),
            last_osc_serial: 0,
            is_in_turn: false,
            turns: TurnTracker::new(pane),
            saved_conversation: None,
            closed_conversation_id: None,
            launch: None,
            resumed_id: None,
            has_announced_id: false,
            has_enabled_keep_open: false,
            counters_at_transition: InputCounters::default(),
            dialog_char_count: 0,
            runtime: RuntimeState::default(),
        }
    }

    /// Returns whether the agent has been idle or is in a turn, unlike one that fails to start.
    pub fn has_started(&self) -> bool {
        self.detector.has_started || self.is_in_turn
    }

    /// Returns whether rules matched the agent's own process or its remote command.
    pub fn has_known_process(&self) -> bool {
        self.is_recognized || self.is_remote
    }

    /// Returns whether a report with the application `name` belongs to this agent, and if so
    /// records that name. During a turn, a report with another name is from a child process.
    pub fn accept_report_from(&mut self, name: Option<&str>) -> bool {
        let Some(name) = name else { return true };
        if self.is_in_turn
            && self.reported_name.as_deref().is_some_and(|current_name| current_name != name)
        {
            return false;
        }
        self.reported_name = Some(name.to_owned());
        true
    }

    /// Assigns the kind and rules that match the reported name, for a process that is not
    /// recognized.
    pub fn apply_reported_kind(&mut self, kinds: &KindRegistry) {
        match self.reported_name.as_ref().and_then(|name| kinds.find_by_app_name(name)) {
            Some((kind, rules)) => {
                self.record.agent = kind.into();
                self.runtime.rules = rules.clone();
            }
            None if self.is_remote => {}
            None => self.runtime.rules = Rc::default(),
        }
    }

    /// Estimates the cost of `token_usage`. `user_prices` override the prices in the agent's rules.
    pub fn estimate_usage(&self, token_usage: &TokenUsage, user_prices: &PriceTable) -> Usage {
        prices::estimate_usage(token_usage, &[user_prices, &self.runtime.rules.prices])
    }

    /// Updates the location, conversation id and usage in the record.
    pub fn refresh_record(&mut self, info: Option<&ConversationInfo>, user_prices: &PriceTable) {
        update_location(&mut self.record);
        let info = info.filter(|info| info.pid == self.record.pid);
        self.update_conversation_id(info);
        self.record.usage = match info {
            Some(info) if info.transcript.is_some() || info.model.is_some() => Usage {
                context_used: info.context_used,
                context_max: info.context_max.or(self.reported_usage.usage.context_max),
                model: info.model.as_deref().map(to_single_line),
                transcript_path: info.transcript.clone(),
                ..self.estimate_usage(&info.usage, user_prices)
            },
            _ => self.reported_usage.usage.clone(),
        };
    }

    fn update_conversation_id(&mut self, info: Option<&ConversationInfo>) {
        let is_cleared = info.is_some_and(|info| info.is_cleared);
        let is_closed = |id: &String| self.closed_conversation_id.as_ref() == Some(id);
        self.resumed_id.take_if(|id| is_cleared || is_closed(id));
        if !self.has_announced_id {
            let previous_id = self.record.conversation.take().filter(|_| !is_cleared);
            let id = info.and_then(|info| info.conversation.clone()).or(previous_id);
            self.record.conversation = id.filter(|id| !is_closed(id));
        }
    }

    /// Saves the conversation in the pane's metadata once the agent has started, so that an agent
    /// that fails to start does not overwrite the stored conversation.
    pub fn save_conversation(&mut self) {
        // An unrecognized agent's kind comes from untrusted output. An agent in tmux keeps running
        // after the server stops.
        if !self.is_recognized || self.is_in_tmux || !self.has_started() {
            return;
        }
        if self.record.conversation.is_some() {
            self.resumed_id = None;
        }
        let conversation = Conversation {
            agent: self.record.agent.clone(),
            id: self.record.conversation.clone().or_else(|| self.resumed_id.clone()),
            was_in_turn: self.is_in_turn,
            launch: self.launch.clone(),
            announced_command: None,
        };
        if self.runtime.rules.resume.is_some()
            && self.saved_conversation.as_ref() != Some(&conversation)
            && conversation.save(self.record.pane_id).is_ok()
        {
            self.saved_conversation = Some(conversation);
        }
    }

    pub fn build_presence(&self) -> Presence {
        let pane = self.record.pane_id;
        Presence {
            pane,
            pid: self.record.pid,
            is_busy: self.is_in_turn,
            has_started: self.detector.has_started,
            enter_count: screen::get_status(pane)
                .map_or(0, |status| status.input_counters.enter_count),
        }
    }

    /// Publishes the presence of a recognized agent to its adapter, if it has changed.
    pub fn publish_presence(&mut self) {
        if !self.is_recognized {
            return;
        }
        let announced_id = self.record.conversation.clone().filter(|_| self.has_announced_id);
        let update = PresenceUpdate { presence: self.build_presence(), announced_id };
        if self
            .runtime
            .presence
            .as_ref()
            .is_none_or(|(previous_update, _)| *previous_update != update)
        {
            let topic =
                format!("{PRESENCE_TOPIC_PREFIX}{}.{}", self.record.agent, self.record.pane_id);
            self.runtime.presence =
                topics::retain(&topic, &update).ok().map(|guard| (update, guard));
        }
    }

    pub fn to_note(&self) -> AgentNote {
        AgentNote {
            record: self.record.clone(),
            job_leader_pid: self.job_leader_pid,
            is_recognized: self.is_recognized,
            is_remote: self.is_remote,
            is_in_tmux: self.is_in_tmux,
            is_shell: self.is_shell,
            reported_name: self.reported_name.clone(),
            detector: self.detector.to_note(),
            reported_usage: self.reported_usage.to_note(),
            last_osc_serial: self.last_osc_serial,
            is_in_turn: self.is_in_turn,
            turns: self.turns.to_note(),
            saved_conversation: self.saved_conversation.clone(),
            closed_conversation_id: self.closed_conversation_id.clone(),
            launch: self.launch.clone(),
            resumed_id: self.resumed_id.clone(),
            has_announced_id: self.has_announced_id,
            has_enabled_keep_open: self.has_enabled_keep_open,
            enter_count: self.counters_at_transition.enter_count,
            interrupt_count: self.counters_at_transition.interrupt_count,
            pending_char_count: self.counters_at_transition.pending_char_count,
            dialog_char_count: self.dialog_char_count,
        }
    }

    pub fn from_note(note: AgentNote) -> Self {
        Self {
            record: note.record,
            job_leader_pid: note.job_leader_pid,
            is_recognized: note.is_recognized,
            is_remote: note.is_remote,
            is_in_tmux: note.is_in_tmux,
            is_shell: note.is_shell,
            reported_name: note.reported_name,
            detector: StateDetector::from_note(note.detector),
            reported_usage: ReportedUsage::from_note(note.reported_usage),
            last_osc_serial: note.last_osc_serial,
            is_in_turn: note.is_in_turn,
            turns: TurnTracker::from_note(note.turns),
            saved_conversation: note.saved_conversation,
            closed_conversation_id: note.closed_conversation_id,
            launch: note.launch,
            resumed_id: note.resumed_id,
            has_announced_id: note.has_announced_id,
            has_enabled_keep_open: note.has_enabled_keep_open,
            counters_at_transition: InputCounters {
                pending_char_count: note.pending_char_count,
                enter_count: note.enter_count,
                interrupt_count: note.interrupt_count,
            },
            dialog_char_count: note.dialog_char_count,
            runtime: RuntimeState::default(),
        }
    }
}
