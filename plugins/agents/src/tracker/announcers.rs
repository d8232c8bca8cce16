//! Handles OSC 7577 reports. An agent's report sets its conversation id; any other program's report
//! sets the command that is typed at the prompt after a restore.

use witty_sdk::PaneId;
use witty_sdk::layout::{self, ProcessHandle};
use witty_sdk::screen::Osc;
use witty_sdk::task::Task;

use super::termination::Termination;
use super::{Tracker, with_tracker};
use crate::notes::{AnnouncerNote, Note};
use crate::resume::announcement::{Announcement, ResumeCommand, parse_announcement};
use crate::resume::conversation::{Conversation, is_valid_id};

/// The last process in a pane whose OSC 7577 report was accepted.
pub struct Announcer {
    pid: u32,
    /// The timestamp of that report. Older reports are ignored.
    unix_time_secs: u64,
    _exit_watcher: Task,
}

impl Tracker {
    pub(super) fn handle_announcement(&mut self, osc: &Osc) {
        let pane = osc.pane;
        let Some(Announcement { pid, unix_time_secs, command }) = parse_announcement(osc) else {
            return;
        };
        let process = layout::job(pane).into_iter().flatten().find(|process| process.pid == pid);
        let is_accepted = match self.announcers.get(&pane) {
            Some(previous_announcer) if previous_announcer.pid == pid => {
                unix_time_secs >= previous_announcer.unix_time_secs
            }
            _ => process.is_some(),
        };
        if !is_accepted {
            return;
        }
        self.recognize_agent(pane);
        if let Some(agent) = self.agents.get(&pane)
            && agent.is_recognized
        {
            let is_from_child =
                process.is_some_and(|process| !agent.runtime.rules.matches_process(&process));
            if is_from_child {
                return;
            }
            self.set_announced_id(pane, command);
        } else {
            set_announced_command(pane, command);
        }
        self.watch_announcer(AnnouncerNote { pane, pid, unix_time_secs });
    }

    fn set_announced_id(&mut self, pane: PaneId, command: Option<ResumeCommand>) {
        self.update_agent(pane, |agent| {
            let id = command.as_ref().and_then(|announced_command| {
                agent.runtime.rules.find_announced_id(&announced_command.argv)
            });
            let id = id.filter(|id| is_valid_id(id));
            // After a command with no valid id, only the adapter can supply the conversation id.
            agent.has_announced_id = id.is_some() || command.is_none();
            agent.record.conversation = id;
            agent.resumed_id = None;
        });
    }

    pub(super) fn restore_announcers(&mut self) {
        for note in AnnouncerNote::load_all().unwrap_or_default() {
            self.watch_announcer(note);
        }
    }

    /// Saves `note`, and removes the announced command when its process exits normally.
    fn watch_announcer(&mut self, note: AnnouncerNote) {
        let AnnouncerNote { pane, pid, unix_time_secs } = note;
        let Ok(process) = ProcessHandle::open(pid) else { return };
        _ = note.save(pane);
        let task = Task::new(async move {
            _ = process.wait().await;
            if process.get_exit().is_none_or(|exit| Termination::from(exit) == Termination::Quit) {
                set_announced_command(pane, None);
            }
            _ = AnnouncerNote::remove(pane);
            with_tracker(|tracker| tracker.announcers.remove(&pane));
        });
        self.announcers.insert(pane, Announcer { pid, unix_time_secs, _exit_watcher: task });
    }
}

/// Stores or removes the announced command of `pane`. Never replaces an agent's conversation.
fn set_announced_command(pane: PaneId, command: Option<ResumeCommand>) {
    if Conversation::load(pane)
        .is_none_or(|stored_conversation| stored_conversation.is_announced_command())
    {
        _ = match command {
            Some(command) => Conversation::from_announced_command(command).save(pane),
            None => Conversation::remove(pane),
        };
    }
}
