//! The plugin's notes: JSON state that the host keeps across a plugin reload and a `server
//! restart`.
//!
//! One release reads the notes of another, so every key, field name and variant name here is a
//! stable format. A new field needs `#[serde(default)]`. Any other change needs a new [`VERSION`].
//! The embedded SDK types, [`Conversation`] and [`LaunchConfig`] are stable formats too.
//!
//! Notes are listed by parsing each as the requested type, so no two types may have the same shape.

use std::collections::BTreeMap;

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use witty_agent::protocol::{RuleFile, Told};
use witty_agent::{AgentRecord, State, StateSource, Usage};
use witty_sdk::screen::InputCounters;
use witty_sdk::{PaneId, Result, store};

use crate::resume::conversation::Conversation;
use crate::resume::launch::LaunchConfig;

#[cfg(test)]
mod tests;

/// The format version. Notes without a [`VersionNote`], as 0.1.0 wrote them, are version 1.
const VERSION: u32 = 1;

/// A type of note. Each instance is stored under the key that its id determines.
pub trait Note: Serialize + DeserializeOwned {
    type Id;

    fn format_key(id: Self::Id) -> String;

    fn save(&self, id: Self::Id) -> Result<()> {
        store::set_note(&Self::format_key(id), Some(self))
    }

    fn remove(id: Self::Id) -> Result<()> {
        store::set_note(&Self::format_key(id), None::<&Self>)
    }

    fn load(id: Self::Id) -> Result<Option<Self>> {
        store::get_note(&Self::format_key(id))
    }

    fn load_all() -> Result<Vec<Self>> {
        Ok(store::list_notes()?.into_iter().map(|(_, note)| note).collect())
    }
}

/// Deletes all notes if they have a newer format, as after a downgrade, and records [`VERSION`].
pub fn initialize_notes() -> Result<()> {
    if VersionNote::load(())?.is_some_and(|note| note.notes_version > VERSION) {
        for (key, _) in store::list_notes::<IgnoredAny>()? {
            store::set_note(&key, None::<&()>)?;
        }
    }
    // If the notes are full, the version is omitted, as any other note would be.
    _ = VersionNote { notes_version: VERSION }.save(());
    Ok(())
}

#[derive(Serialize, Deserialize)]
struct VersionNote {
    notes_version: u32,
}

impl Note for VersionNote {
    type Id = ();

    fn format_key((): ()) -> String {
        "version".into()
    }
}

/// A running agent. The fields correspond to those of [`Agent`](crate::agent::Agent).
#[derive(Serialize, Deserialize)]
pub struct AgentNote {
    pub record: AgentRecord,
    #[serde(rename = "job")]
    pub job_leader_pid: u32,
    #[serde(rename = "is_recognised")]
    pub is_recognized: bool,
    #[serde(default)]
    pub is_remote: bool,
    #[serde(default)]
    pub is_in_tmux: bool,
    pub is_shell: bool,
    #[serde(rename = "name")]
    pub reported_name: Option<String>,
    #[serde(rename = "judge")]
    pub detector: DetectorNote,
    #[serde(rename = "reported")]
    pub reported_usage: ReportedUsageNote,
    #[serde(rename = "serial")]
    pub last_osc_serial: u64,
    #[serde(rename = "in_turn")]
    pub is_in_turn: bool,
    #[serde(default)]
    pub turns: TurnsNote,
    #[serde(rename = "kept")]
    pub saved_conversation: Option<Conversation>,
    #[serde(rename = "closed_conversation")]
    pub closed_conversation_id: Option<String>,
    pub launch: Option<LaunchConfig>,
    pub resumed_id: Option<String>,
    #[serde(default)]
    pub has_announced_id: bool,
    #[serde(default, rename = "has_enabled_linger")]
    pub has_enabled_keep_open: bool,
    #[serde(rename = "enters")]
    pub enter_count: u32,
    #[serde(rename = "interrupts")]
    pub interrupt_count: u32,
    #[serde(rename = "unsent")]
    pub pending_char_count: u32,
    #[serde(rename = "answered")]
    pub dialog_char_count: u32,
}

impl Note for AgentNote {
    type Id = PaneId;

    fn format_key(pane: PaneId) -> String {
        pane.to_string()
    }
}

/// The state machine of an agent. Times are in milliseconds of the monotonic clock.
#[derive(Serialize, Deserialize)]
pub struct DetectorNote {
    #[serde(rename = "reports")]
    pub status_reports: BTreeMap<String, Told>,
    #[serde(rename = "claim")]
    pub advisory_report: Option<AdvisoryReportNote>,
    pub has_started: bool,
    #[serde(rename = "ignored_interrupts")]
    pub ignored_interrupt_count: u32,
    pub was_seen_busy: bool,
    /// The state that the screen shows, and the time at which it began to show that state.
    #[serde(rename = "shown")]
    pub screen_state: (Option<State>, u64),
    #[serde(rename = "idle_at")]
    pub last_idle_time_ms: u64,
}

#[derive(Serialize, Deserialize)]
pub struct AdvisoryReportNote {
    #[serde(rename = "told")]
    pub report: Told,
    pub source: StateSource,
    #[serde(rename = "at")]
    pub time_ms: u64,
    #[serde(rename = "enters")]
    pub enter_count: u32,
    #[serde(rename = "interrupts")]
    pub interrupt_count: u32,
    #[serde(rename = "interrupted_at")]
    pub interrupt_time_ms: Option<u64>,
}

#[derive(Serialize, Deserialize)]
pub struct ReportedUsageNote {
    pub usage: Usage,
    #[serde(rename = "last_output")]
    pub last_output_count: u64,
}

#[derive(Default, Serialize, Deserialize)]
pub struct TurnsNote {
    #[serde(rename = "last")]
    pub last_start: Option<TurnStartNote>,
    pub has_initial_prompt: bool,
    #[serde(default)]
    pub has_initial_turn_timed_out: bool,
    #[serde(rename = "next")]
    pub next_start: TurnStartNote,
    pub enter_count: Option<u32>,
    pub initial_prompt: InitialPromptNote,
}

#[derive(Default, Serialize, Deserialize)]
pub struct TurnStartNote {
    #[serde(rename = "timestamp")]
    pub unix_time_ms: u64,
}

#[derive(Default, Serialize, Deserialize)]
pub enum InitialPromptNote {
    Unchecked,
    Pending {
        idle_since_ms: Option<u64>,
    },
    Running {
        idle_since_ms: Option<u64>,
        #[serde(rename = "key_counts")]
        input_counters: InputCountersNote,
    },
    #[default]
    Absent,
}

/// A pane's counts of pending characters, Enter presses and interrupts.
#[derive(Serialize, Deserialize)]
pub struct InputCountersNote([u32; 3]);

impl From<InputCounters> for InputCountersNote {
    fn from(counters: InputCounters) -> Self {
        Self([counters.pending_char_count, counters.enter_count, counters.interrupt_count])
    }
}

impl From<InputCountersNote> for InputCounters {
    fn from(
        InputCountersNote([pending_char_count, enter_count, interrupt_count]): InputCountersNote,
    ) -> Self {
        Self { pending_char_count, enter_count, interrupt_count }
    }
}

/// A crash that the user has not seen.
#[derive(Serialize, Deserialize)]
pub struct CrashNote {
    #[serde(rename = "crash")]
    pub record: AgentRecord,
    /// The pane's input counters at the time of the crash.
    #[serde(rename = "key_counts")]
    pub input_counters: Option<InputCountersNote>,
}

impl Note for CrashNote {
    type Id = PaneId;

    fn format_key(pane: PaneId) -> String {
        format!("crash {pane}")
    }
}

/// The last process in a pane whose OSC 7577 report was accepted.
#[derive(Serialize, Deserialize)]
pub struct AnnouncerNote {
    #[serde(rename = "announcer_pane")]
    pub pane: PaneId,
    pub pid: u32,
    #[serde(rename = "time")]
    pub unix_time_secs: u64,
}

impl Note for AnnouncerNote {
    type Id = PaneId;

    fn format_key(pane: PaneId) -> String {
        format!("announcer {pane}")
    }
}

/// The last valid rule file that a plugin published, after its agent kind and the plugin's name.
#[derive(Serialize, Deserialize)]
pub struct RulesNote(pub (String, String), pub RuleFile);

impl Note for RulesNote {
    type Id = (String, String);

    fn format_key((kind, plugin): Self::Id) -> String {
        format!("rules {kind} {plugin}")
    }
}

/// A pane in which this server has already typed the resume command.
#[derive(Serialize, Deserialize)]
pub struct ResumePromptNote(pub PaneId);

impl Note for ResumePromptNote {
    type Id = PaneId;

    fn format_key(pane: PaneId) -> String {
        format!("offered {pane}")
    }
}

/// The worktree that `agent start` assigned to a pane. Unlike pane metadata, no other plugin can
/// write a note, but it is lost when the server stops.
#[derive(Serialize, Deserialize)]
pub struct WorktreeNote {
    pub pane: PaneId,
    pub worktree_path: String,
}

impl Note for WorktreeNote {
    type Id = PaneId;

    fn format_key(pane: PaneId) -> String {
        format!("worktree {pane}")
    }
}
