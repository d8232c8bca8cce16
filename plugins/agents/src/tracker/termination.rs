//! Classifies how an agent exited, and keeps a crash listed until the user has seen it.

use std::rc::Rc;
use std::time::Duration;

use witty_agent::{AgentRecord, Ending, State, StateSource};
use witty_sdk::layout::{self, ProcessHandle};
use witty_sdk::screen::{self, InputCounters};
use witty_sdk::{Exit, Hold, PaneId, clock, task, ui};

use super::{Tracker, is_pane_open, with_tracker};
use crate::agent::{Agent, create_record, update_location};
use crate::notes::{AgentNote, CrashNote, Note};
use crate::notifications;
use crate::resume::conversation::Conversation;
use crate::time::get_unix_time_ms;

const SIGHUP_EXIT_CODE: u8 = 129;
const SIGINT_EXIT_CODE: u8 = 130;
/// An exit status belongs to the agent only if it arrives within this time of its last report.
const EXIT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Debug, PartialEq)]
pub enum Termination {
    /// A normal exit. The stored conversation is removed.
    Quit,
    /// The agent lost its terminal. The stored conversation is kept.
    Hangup,
    /// A crash, with its cause. The stored conversation is kept, and the agent is listed as failed.
    Crash(String),
}

impl From<Exit> for Termination {
    fn from(Exit { code, signal }: Exit) -> Self {
        match (code, signal) {
            (0 | SIGINT_EXIT_CODE, _) => Self::Quit,
            (SIGHUP_EXIT_CODE, _) => Self::Hangup,
            (_, Some(signal)) => Self::Crash(format!("killed by signal {signal}")),
            (_, None) => Self::Crash(format!("exited with code {code}")),
        }
    }
}

/// A crash that the user has not seen.
pub struct Crash {
    pub record: AgentRecord,
    badge: Option<Hold>,
}

/// An agent that is no longer tracked, but whose process may still be running.
struct EndedAgent {
    record: AgentRecord,
    process: Option<Rc<ProcessHandle>>,
    conversation: Option<Conversation>,
    job_leader_pid: u32,
    pane_pid: u32,
    is_shell: bool,
    /// True if the agent was in a turn that no report or key ended. Used if there is no exit
    /// status.
    is_unexpected: bool,
}

impl EndedAgent {
    /// Classifies the agent's exit. Returns `None` if no exit status is known.
    fn get_termination(&self) -> Option<Termination> {
        let details = layout::describe_pane(self.record.pane_id).ok();
        let Some(details) = details.filter(|current_details| current_details.place.is_some())
        else {
            return Some(Termination::Hangup);
        };
        if details.pid != self.pane_pid {
            return Some(Termination::Quit);
        }
        // If the launcher was killed, the agent's own status would show only a hangup.
        let launcher_exit =
            details.pane.exit.filter(|exit| exit.code != 0 && self.job_leader_pid == details.pid);
        Some(launcher_exit.or_else(|| self.process.as_ref()?.get_exit())?.into())
    }
}

impl Tracker {
    /// Stops tracking the agent in `pane`, if there is one.
    pub(super) fn end_agent(&mut self, pane: PaneId) {
        let Some(agent) = self.agents.remove(&pane) else { return };
        let counters = screen::get_status(pane).ok().map(|status| status.input_counters);
        let is_unexpected = agent.is_recognized
            && agent.is_in_turn
            && !self.exiting_processes.contains_key(&agent.record.pid)
            && counters.is_some_and(|counters| !agent.has_key_since_transition(counters));
        let Agent {
            record, saved_conversation, runtime, job_leader_pid, is_shell, is_in_turn, ..
        } = agent;
        let record = AgentRecord {
            state: State::None,
            source: StateSource::Process,
            since: get_unix_time_ms(),
            message: String::new(),
            unseen: false,
            outcome: None,
            was_in_turn: is_in_turn,
            ..record
        };

        let ended_agent = EndedAgent {
            record,
            process: runtime.process,
            conversation: saved_conversation,
            job_leader_pid,
            pane_pid: runtime.pane_pid,
            is_shell,
            is_unexpected,
        };
        self.panes_with_ended_agent.insert(pane);
        if let Some(counters) = counters {
            self.input_counters_at_exit.insert(pane, counters);
        }
        _ = AgentNote::remove(pane);

        let termination = ended_agent.get_termination();
        let is_pending = termination.is_none();
        let crash =
            termination.and_then(|termination| self.handle_termination(&ended_agent, termination));
        self.publish_record(crash.as_ref().unwrap_or(&ended_agent.record));
        if is_pending {
            task::spawn(wait_for_termination(ended_agent));
        }
    }

    /// Updates the stored conversation for `termination`. Returns the record to publish for a
    /// crash.
    fn handle_termination(
        &mut self,
        ended_agent: &EndedAgent,
        termination: Termination,
    ) -> Option<AgentRecord> {
        let pane = ended_agent.record.pane_id;
        let is_stored = ended_agent.conversation.is_some()
            && Conversation::load(pane) == ended_agent.conversation;
        // A process that is slow to exit is recognized again in the meantime, and is not a
        // successor.
        let has_successor =
            self.agents.get(&pane).is_some_and(|agent| agent.record.pid != ended_agent.record.pid);
        match termination {
            Termination::Quit if is_stored && !has_successor => {
                _ = Conversation::remove(pane);
            }
            Termination::Crash(message)
                if !ended_agent.is_shell && !self.agents.contains_key(&pane) =>
            {
                let record = AgentRecord {
                    message,
                    outcome: Some(Ending::Failed),
                    unseen: layout::is_watched(pane) == Ok(false),
                    resumable: self.find_resumable(pane).is_some(),
                    ..ended_agent.record.clone()
                };
                if self.settings.should_notify() {
                    notifications::notify_transition(&record);
                }
                if record.unseen {
                    self.add_crash(record.clone());
                }
                return Some(record);
            }
            _ => {}
        }
        None
    }

    fn add_crash(&mut self, record: AgentRecord) {
        let pane = record.pane_id;
        let (glyph, color) = record.get_status_indicator();
        let input_counters =
            self.input_counters_at_exit.get(&pane).map(|&counters| counters.into());
        _ = CrashNote { record: record.clone(), input_counters }.save(pane);
        self.crashes.insert(pane, Crash { record, badge: ui::badge(pane, glyph, color).ok() });
        self.panes_with_ended_agent.insert(pane);
    }

    pub(super) fn restore_crashes(&mut self) {
        for CrashNote { record, input_counters } in CrashNote::load_all().unwrap_or_default() {
            let pane = record.pane_id;
            if !is_pane_open(pane) {
                _ = CrashNote::remove(pane);
                continue;
            }
            if let Some(counters) = input_counters {
                self.input_counters_at_exit.insert(pane, counters.into());
            }
            self.add_crash(record);
        }
    }

    /// Describes the unseen crash in `pane`, if there is one.
    pub fn describe_crash(&self, pane: PaneId) -> Option<String> {
        let AgentRecord { agent, message, .. } = &self.crashes.get(&pane)?.record;
        let remedy = self
            .find_resumable(pane)
            .map(|_| format!("; resume it with `witty agent resume -p {pane}`"));
        Some(format!("{agent} crashed: {message}{}", remedy.unwrap_or_default()))
    }

    pub fn has_unseen_crash(&self, pane: PaneId) -> bool {
        self.crashes.contains_key(&pane)
    }

    /// Removes the unseen crash in `pane`, if there is one.
    pub fn clear_crash(&mut self, pane: PaneId) {
        if let Some(record) = self.take_crash(pane) {
            self.publish_record(&AgentRecord { unseen: false, outcome: None, ..record });
        }
    }

    /// Removes and returns the unseen crash in `pane`, without publishing the change.
    pub(super) fn take_crash(&mut self, pane: PaneId) -> Option<AgentRecord> {
        let Crash { record, badge } = self.crashes.remove(&pane)?;
        drop(badge);
        _ = CrashNote::remove(pane);
        Some(record)
    }

    /// Returns whether `counters` show no input to `pane` since its last agent exited.
    pub fn has_no_input_since_exit(&self, pane: PaneId, counters: InputCounters) -> bool {
        self.input_counters_at_exit.get(&pane) == Some(&counters)
    }

    /// Returns a record for each pane that has a conversation to resume and no running agent.
    pub fn list_resumable(&mut self) -> Vec<AgentRecord> {
        let records = super::list_open_panes().into_iter().filter_map(|pane| {
            let conversation = self.find_resumable(pane)?;
            let crash = self.crashes.get(&pane).map(|crash| crash.record.clone());
            let mut record = crash.unwrap_or_else(|| create_record(pane, 0, &conversation.agent));
            update_location(&mut record);
            let Conversation { id, was_in_turn, .. } = conversation;
            Some(AgentRecord { conversation: id, resumable: true, was_in_turn, ..record })
        });
        records.collect()
    }

    /// Returns the conversation of `pane` if the pane has no agent and rules define a resume
    /// command.
    pub fn find_resumable(&self, pane: PaneId) -> Option<Conversation> {
        let conversation = Conversation::load(pane).filter(|_| !self.agents.contains_key(&pane))?;
        conversation.build_argv(&*self.kinds.get_rules(&conversation.agent)?)?;
        Some(conversation)
    }
}

/// Waits for the process to exit, and handles its termination. A stopping server saves no state
/// after it begins to close panes, so a stop does not remove the stored conversation.
async fn wait_for_termination(mut ended_agent: EndedAgent) {
    let Some(process) = ended_agent.process.clone() else { return };
    if clock::timeout(EXIT_TIMEOUT, process.wait()).await.is_none() {
        // The process continued as another program, as after `exec bash`.
        _ = process.wait().await;
        ended_agent.is_shell = true;
    }
    let termination = match ended_agent.get_termination() {
        Some(termination) => termination,
        None if ended_agent.is_unexpected => Termination::Crash("ended during a turn".into()),
        None => Termination::Quit,
    };
    with_tracker(|tracker| {
        if let Some(record) = tracker.handle_termination(&ended_agent, termination) {
            tracker.publish_record(&record);
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn classifies_exit_status() {
        for (code, signal, expected) in [
            (0, None, Termination::Quit),
            (130, Some(2), Termination::Quit),
            (129, Some(1), Termination::Hangup),
            (137, Some(9), Termination::Crash("killed by signal 9".into())),
            (3, None, Termination::Crash("exited with code 3".into())),
        ] {
            assert_eq!(Termination::from(Exit { code, signal }), expected);
        }
    }
}
