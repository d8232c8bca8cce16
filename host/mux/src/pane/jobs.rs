//! The jobs (process groups) that run in a pane.

use std::path::PathBuf;

use witty_sys::{Environment, Process};
use witty_term::ForegroundJob;

use super::{Pane, PaneState};

struct ForegroundGroup {
    id: u32,
    /// The pane's root process.
    root_pid: u32,
}

impl ForegroundJob for ForegroundGroup {
    fn id(&self) -> u32 {
        self.id
    }

    fn is_root(&self) -> bool {
        self.id == self.root_pid
    }

    fn is_shell(&self) -> bool {
        witty_sys::read_process(self.id).is_some_and(|leader| leader.is_interactive_shell())
    }

    fn is_descendant_of(&self, job: u32) -> bool {
        !self.is_root() && witty_sys::list_ancestors(self.id).any(|ancestor| ancestor == job)
    }

    fn is_job_alive(&self, job: u32) -> bool {
        witty_sys::is_process_group_alive(job)
    }
}

impl Pane {
    /// Returns the current leader of the foreground process group, else the root process.
    pub fn read_foreground_process(&self) -> Option<Process> {
        let connection = self.state.lock().connection.clone()?;
        connection
            .pty
            .get_foreground_group()
            .and_then(witty_sys::read_process)
            .or_else(|| witty_sys::read_process(self.pid))
    }

    /// Returns the foreground process and its nearest descendants in the foreground job.
    pub fn list_foreground_processes(&self) -> Vec<Process> {
        self.read_foreground_process().map_or_default(witty_sys::list_job)
    }

    /// Returns the working directory of the foreground process.
    pub fn read_directory(&self) -> Option<PathBuf> {
        self.read_foreground_process()?.read_directory()
    }

    /// Returns whether closing the pane would terminate a process other than an interactive shell
    /// and that shell's child `excluded_pid`.
    pub fn has_running_program(&self, excluded_pid: Option<u32>) -> bool {
        if self.get_exit_status().is_some() {
            return false;
        }
        let is_shell =
            witty_sys::read_process(self.pid).is_some_and(|process| process.is_interactive_shell());
        !is_shell || witty_sys::list_children(self.pid).iter().any(|&pid| Some(pid) != excluded_pid)
    }

    /// Reads the foreground job again, and returns whether it changed.
    pub(super) fn refresh_foreground(&self) -> bool {
        self.refresh_job_modes(&mut self.state.lock());
        let processes = self.list_foreground_processes();
        let mut summary = self.summary.lock();
        if processes.is_empty() || processes == summary.foreground_processes {
            return false;
        }
        summary.foreground_processes = processes;
        true
    }

    /// Returns the processes that closing the pane would terminate, other than its interactive
    /// shell: the foreground job, then the background and suspended jobs. Returns an empty list if
    /// the pane is idle.
    pub fn list_programs(&self) -> Vec<Process> {
        if self.get_exit_status().is_some() {
            return Vec::new();
        }
        let mut programs = self.list_foreground_processes();
        let children = witty_sys::list_children(self.pid);
        for pid in [self.pid].into_iter().chain(children) {
            if programs.iter().all(|program| program.pid != pid) {
                programs.extend(witty_sys::read_process(pid));
            }
        }
        // A zombie has an empty command line.
        programs.retain(|program| !program.argv.is_empty());
        programs.retain(|program| program.pid != self.pid || !program.is_interactive_shell());
        programs
    }

    /// Returns the initial environment of `pid`, if that is the pane's program or descends from it.
    pub fn read_process_environment(&self, pid: u32) -> Option<Environment> {
        let is_descendant = self.get_exit_status().is_none()
            && witty_sys::list_ancestors(pid).any(|ancestor| ancestor == self.pid);
        if is_descendant { witty_sys::read_environment(pid) } else { None }
    }

    /// Synchronizes the input modes with the foreground job. Makes a system call only if a job
    /// other than the root process has set a mode.
    pub(super) fn refresh_job_modes(&self, state: &mut PaneState) {
        if state.terminal.has_job_modes() {
            self.sync_job_modes(state);
        }
    }

    /// Returns the foreground process group, which defaults to that of the root process.
    pub(super) fn get_foreground_group(&self, state: &PaneState) -> u32 {
        let connection = state.connection.as_ref();
        connection.and_then(|connection| connection.pty.get_foreground_group()).unwrap_or(self.pid)
    }

    pub(super) fn sync_job_modes(&self, state: &mut PaneState) {
        let id = self.get_foreground_group(state);
        state.terminal.sync_job_modes(&ForegroundGroup { id, root_pid: self.pid });
    }
}
