//! Starts and stops tracking the agent in a pane.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::Duration;

use witty_agent::AgentRecord;
use witty_sdk::layout::{self, ProcessHandle};
use witty_sdk::spawn::KeepOpen;
use witty_sdk::{PaneId, arrange, clock};

use super::{Tracker, list_open_panes, schedule_update};
use crate::agent::Agent;

/// The delay after a process exits, during which its remaining output is read.
const OUTPUT_DRAIN_DELAY: Duration = Duration::from_millis(30);
/// The time for which a process that has reported its exit is not recognized as an agent again.
const EXIT_REPORT_TIMEOUT: Duration = Duration::from_secs(1);

impl Tracker {
    /// Ensures that `pane` has an agent, after a report from the job led by `job_leader_pid`.
    pub fn register_reporter(&mut self, pane: PaneId, job_leader_pid: u32, name: Option<&str>) {
        if self.agents.get(&pane).is_some_and(|agent| agent.job_leader_pid == job_leader_pid) {
            return;
        }
        let Ok(details) = layout::describe_pane(pane) else { return };
        // A report may be read after its job has returned the foreground to the shell.
        if let Some(agent) = self.agents.get(&pane)
            && (agent.job_leader_pid == details.pid || job_leader_pid == details.pid)
        {
            return;
        }
        self.end_agent(pane);
        self.exiting_processes.clear();
        self.recognize_agent(pane);
        if details.pane.exit.is_none() && !self.agents.contains_key(&pane) {
            let leader = layout::get_foreground_process(pane)
                .ok()
                .flatten()
                .filter(|process| process.pid == job_leader_pid);
            let process_name = leader.as_ref().map(|leader| &*leader.name);
            let mut agent =
                Agent::new(pane, job_leader_pid, name.or(process_name).unwrap_or("agent"));
            agent.is_shell = leader.is_none_or(|leader| leader.is_shell);
            agent.reported_name = name.map(String::from);
            agent.apply_reported_kind(&self.kinds);
            watch_process(&mut agent);
            self.agents.insert(pane, agent);
        }
    }

    pub(super) fn scan_all_panes(&mut self) {
        let mut panes = BTreeSet::from_iter(list_open_panes());
        panes.extend(self.agents.keys());
        for pane in panes {
            self.scan_pane(pane);
        }
    }

    pub(super) fn scan_pane(&mut self, pane: PaneId) {
        self.recognize_agent(pane);
        self.refresh_state(pane);
    }

    /// Stops tracking the agent in `pane`, which has reported its exit but may still be running.
    pub fn handle_exit_report(&mut self, pane: PaneId) {
        if let Some(pid) = self.agents.get(&pane).map(|agent| agent.record.pid) {
            let rescan_task = schedule_update(clock::sleep(EXIT_REPORT_TIMEOUT), move |tracker| {
                tracker.exiting_processes.remove(&pid);
                tracker.scan_pane(pane);
            });
            self.exiting_processes.insert(pid, rescan_task);
            self.end_agent(pane);
        }
    }
}

/// Spawns a task that stops tracking `agent` when its process exits.
pub(super) fn watch_process(agent: &mut Agent) {
    let AgentRecord { pane_id: pane, pid, .. } = agent.record;
    let Ok(process) = ProcessHandle::open(pid).map(Rc::new) else { return };
    agent.runtime.process = Some(process.clone());
    agent.runtime.pane_pid = layout::describe_pane(pane).map_or(0, |details| details.pid);
    let process_exit = async move {
        _ = process.wait().await;
        clock::sleep(OUTPUT_DRAIN_DELAY).await;
    };
    agent.runtime.exit_watcher = Some(schedule_update(process_exit, move |tracker| {
        if tracker.agents.get(&pane).is_some_and(|agent| agent.record.pid == pid) {
            tracker.end_agent(pane);
        }
    }));
}

/// Keeps the pane open after a crash, if `agent` is the pane's own program.
pub(super) fn enable_keep_open(agent: &mut Agent) {
    let has_known_kind = agent.is_recognized && !agent.is_in_tmux || agent.is_remote;
    let is_pane_program = agent.job_leader_pid == agent.runtime.pane_pid;
    if agent.has_enabled_keep_open || !has_known_kind || !is_pane_program || !agent.has_started() {
        return;
    }
    agent.has_enabled_keep_open = true;
    if matches!(arrange::get_keep_open(agent.record.pane_id), Ok(KeepOpen::Never)) {
        _ = arrange::set_keep_open(agent.record.pane_id, KeepOpen::OnFailure);
    }
}
