//! Finds the agent among a pane's foreground processes.

use witty_sdk::PaneId;
use witty_sdk::layout::{self, Process};

use super::Tracker;
use super::lifetime::watch_process;
use crate::agent::Agent;
use crate::detection::kinds::ProcessMatch;
use crate::resume::conversation::Conversation;
use crate::resume::launch::find_wrapper;

impl Tracker {
    /// Starts, updates or stops tracking an agent of a known kind in the foreground of `pane`.
    pub(super) fn recognize_agent(&mut self, pane: PaneId) {
        let mut job = layout::job(pane).unwrap_or_default();
        let leader_pid = job.first().map_or(0, |process| process.pid);
        let direct_process_count = job.len();
        job.extend(self.list_tmux_job(pane, &job));
        let process_match = self.kinds.find_agent_process(&job);
        let process_match = process_match.filter(|process_match| {
            !self.exiting_processes.contains_key(&job[process_match.index].pid)
        });
        let matched_pid = process_match.as_ref().map(|process_match| job[process_match.index].pid);

        if let Some(agent) = self.agents.get_mut(&pane) {
            let has_rules = self.kinds.get_rules(&agent.record.agent).is_some();
            agent.runtime.is_in_background =
                process_match.is_none() && has_rules && is_in_background(agent, &job);
            if agent.runtime.is_in_background {
                return;
            } else if !is_same_agent(agent, &job, matched_pid) {
                self.end_agent(pane);
            }
        }
        let Some(ProcessMatch { index, kind, is_remote }) = process_match else {
            if let Some(agent) = self.agents.get_mut(&pane) {
                agent.is_recognized = false;
                agent.apply_reported_kind(&self.kinds);
            }
            return;
        };

        let agent = self.agents.entry(pane).or_insert_with(|| Agent::new(pane, leader_pid, &kind));
        agent.runtime.rules = self.kinds.get_rules(&kind).unwrap_or_default();
        agent.record.agent = kind;
        if agent.runtime.process.is_none() || agent.record.pid != job[index].pid {
            agent.record.pid = job[index].pid;
            watch_process(agent);
        }
        agent.is_recognized = !is_remote;
        agent.is_remote = is_remote;
        agent.is_in_tmux = index >= direct_process_count;
        if is_remote {
            agent.apply_reported_kind(&self.kinds);
        } else {
            record_launch(agent, &job[..index], &job[index]);
        }
    }
}

/// Returns whether `agent` is suspended or exiting, or its launcher is running intermediate
/// programs. An agent that has exited is detected by [`watch_process`].
fn is_in_background(agent: &Agent, job: &[Process]) -> bool {
    let is_absent = match job.iter().find(|process| process.pid == agent.record.pid) {
        // A process that is exiting has an empty command line.
        Some(process) => {
            process.argv.is_empty() || !agent.detector.has_started && !process.is_shell
        }
        // In tmux, the screen of another window is no evidence of the agent's state.
        None => !job.is_empty() && !agent.is_in_tmux,
    };
    is_absent && agent.has_known_process()
}

/// Returns whether `agent` is still the agent in `job`, in which rules have matched `matched_pid`.
fn is_same_agent(agent: &Agent, job: &[Process], matched_pid: Option<u32>) -> bool {
    let leader = job.first().filter(|leader| leader.pid == agent.job_leader_pid);
    match matched_pid {
        Some(pid) => agent.record.pid == pid || !agent.is_recognized && leader.is_some(),
        None if !agent.is_shell && leader.is_some_and(|leader| leader.is_shell) => false,
        None if agent.is_recognized => {
            leader.is_some() && !agent.detector.status_reports.is_empty()
        }
        None => true,
    }
}

/// Records how `process` was started, for a later resume.
fn record_launch(agent: &mut Agent, ancestors: &[Process], process: &Process) {
    let pane = agent.record.pane_id;
    let rules = &agent.runtime.rules;
    let is_first_scan = agent.launch.is_none();
    let launch = agent.launch.get_or_insert_default();
    launch.directory = process.directory.clone().or(launch.directory.take());
    // A wrapper script may set variables and then replace itself with the agent.
    if agent.runtime.argv == process.argv {
        return;
    }
    agent.runtime.argv.clone_from(&process.argv);
    launch.wrapper = find_wrapper(ancestors);
    launch.read_variables(&rules.keep, pane, process.pid);
    // A program that sets its title overwrites its arguments with empty strings.
    let arguments = rules.find_arguments(process).unwrap_or_default();
    if arguments.iter().any(|argument| !argument.is_empty()) {
        launch.set_arguments(&rules.keep, arguments);
    } else if is_first_scan && !arguments.is_empty() {
        launch.dropped_options = vec!["unknown options".into()];
    }
    if is_first_scan {
        let stored_conversation = Conversation::load(pane)
            .filter(|conversation| conversation.agent == agent.record.agent);
        agent.resumed_id = stored_conversation
            .and_then(|conversation| conversation.id)
            .filter(|id| arguments.contains(id));
    }
}
