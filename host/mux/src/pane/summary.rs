//! The part of a pane's state that the tab bar shows: its title, badges, bell and exit status.
//!
//! Viewers read the summary of every pane on every frame, with the tree locked. The summary has a
//! separate lock, so that a frame never waits for a pane that is parsing output.

use std::sync::Arc;

use witty_sys::{ExitStatus, Process};
use witty_term::Terminal;

use super::Pane;
use super::weak_list::WeakList;

/// A short label on a pane's tab.
pub struct Badge {
    /// The label's text.
    pub text: String,
    /// An index into the terminal's 256-color palette.
    pub color: u8,
}

#[derive(Default)]
pub(super) struct PaneSummary {
    /// A copy of the terminal's title.
    program_title: String,
    /// The foreground job at the last poll, which follows any input or output.
    pub foreground_processes: Vec<Process>,
    badges: WeakList<Badge>,
    pub bell_count: u64,
    /// Written only with the pane's state locked, so it is stable under that lock too.
    pub exit_status: Option<ExitStatus>,
}

impl PaneSummary {
    /// Copies the title of `terminal`. Must be called after each feed.
    pub fn update_title(&mut self, terminal: &Terminal) {
        let title = terminal.title().unwrap_or_default();
        if self.program_title != title {
            title.clone_into(&mut self.program_title);
        }
    }
}

impl Pane {
    /// Returns the pane's name, else the title that its program set, else the name of the
    /// foreground process.
    pub fn get_title(&self) -> String {
        if let Some(name) = &self.lock_metadata().name {
            return name.name.clone();
        }
        let summary = self.summary.lock();
        if !summary.program_title.is_empty() {
            return summary.program_title.clone();
        }
        summary.foreground_processes.first().map_or("shell", |process| &process.name).to_owned()
    }

    /// Returns the number of feeds that rang the bell.
    pub fn bell_count(&self) -> u64 {
        self.summary.lock().bell_count
    }

    /// Returns the program's exit status, or `None` while it is running.
    pub fn get_exit_status(&self) -> Option<ExitStatus> {
        self.summary.lock().exit_status
    }

    /// Shows `badge` until the result is dropped. The caller must notify viewers of both changes.
    pub fn add_badge(&self, badge: Badge) -> Arc<Badge> {
        self.summary.lock().badges.push(badge)
    }

    /// Returns the pane's badges, oldest first.
    pub fn list_badges(&self) -> Vec<Arc<Badge>> {
        self.summary.lock().badges.iter().collect()
    }
}

#[cfg(test)]
mod tests {
    use witty_term::Size;

    use super::*;
    use crate::events::EventBus;
    use crate::id::PaneId;
    use crate::pane::metadata::PaneMetadata;

    #[test]
    fn reads_summary_while_terminal_is_locked() {
        let terminal = Terminal::new(Size::default(), Default::default());
        let respawn_state = PaneMetadata::default().into();
        let pane = Pane::new(PaneId(1), terminal, None, 0, Default::default(), respawn_state);
        assert_eq!(pane.get_title(), "shell");
        pane.apply_output(&EventBus::default(), |terminal| terminal.feed(b"\x1b]2;build\x07\x07"));

        let (sender, receiver) = std::sync::mpsc::channel();
        let _state_guard = pane.state.lock();
        let pane = pane.clone();
        std::thread::spawn(move || {
            sender.send((pane.get_title(), pane.bell_count(), pane.get_exit_status()))
        });
        let summary = receiver.recv_timeout(std::time::Duration::from_secs(10));
        assert_eq!(summary, Ok(("build".into(), 1, None)));
    }
}
