//! The processes that make up one agent, and the file grants that their environments extend.

use std::collections::BTreeMap;

use witty_sdk::{Hold, PaneId, files, layout};

use crate::arguments_of;

/// An agent's root process, and its descendants that run the same program. A launcher or a wrapper
/// script may set the configuration directory for the real program.
pub struct AgentProcesses {
    pane: PaneId,
    root_pid: u32,
    /// The pids, outermost first, from when the root process was last in the foreground job.
    pids: Vec<u32>,
    grants: BTreeMap<u32, Hold>,
    /// The process that runs the agent's hooks, once one has run.
    pub hook_sender: Option<u32>,
    /// True if the agent's program runs in the pane, and not behind a relay such as `ssh`.
    pub is_local: bool,
}

impl AgentProcesses {
    pub fn new(pane: PaneId, root_pid: u32) -> Self {
        let pids = vec![root_pid];
        let grants = BTreeMap::new();
        Self { pane, root_pid, pids, grants, hook_sender: None, is_local: false }
    }

    /// Returns the current processes of the program `kind`, and extends the file grants to each.
    pub fn refresh(&mut self, kind: &str) -> Vec<u32> {
        let job = layout::job(self.pane).unwrap_or_default();
        if let Some(root_index) = job.iter().position(|process| process.pid == self.root_pid) {
            let is_agent = |process: &&layout::Process| arguments_of(process, kind).is_some();
            self.is_local = job[root_index..].iter().any(|process| is_agent(&process));
            self.pids.truncate(1);
            self.pids
                .extend(job[root_index + 1..].iter().filter(is_agent).map(|process| process.pid));
        }
        let mut pids = self.pids.clone();
        pids.extend(self.hook_sender.filter(|sender| !self.pids.contains(sender)));
        self.grants.retain(|pid, _| pids.contains(pid));
        for &pid in &pids {
            // The grants are extended on every call, because `exec` changes the environment but
            // not the pid.
            if let Ok(grant_guard) = files::extend_grants(pid) {
                self.grants.insert(pid, grant_guard);
            }
        }
        pids
    }
}
