//! The format in which a restart hands every pane to the next executable.
//!
//! Other releases, both older and newer, deserialize these types by field name. A new field needs
//! a default, and any other change needs a new version. Each type mirrors a live type, which
//! documents the fields.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::ops::Range;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use witty_sys::InheritedFd;
use witty_term::Snapshot;

use super::saved_sessions::{SavedName, SavedSessions, SavedSize};
use crate::error::Result;
use crate::format_version::FormatVersion;
use crate::id::PaneId;

/// The state of every session and pane that a restart hands over.
#[derive(Serialize, Deserialize)]
pub struct MuxSnapshot {
    /// Release 0.1.0 writes version 1 without this field.
    #[serde(default)]
    pub(crate) version: FormatVersion<1>,
    pub(crate) sessions: SavedSessions,
    #[serde(rename = "open")]
    pub(crate) open_panes: Vec<(HandoverPane, Option<RunningProgram>)>,
    #[serde(rename = "closed")]
    pub(crate) closed_panes: Vec<HandoverPane>,
    pub(crate) last_serial: u64,
}

impl MuxSnapshot {
    /// Fails if this release cannot restore the snapshot.
    pub fn validate(&self) -> Result<()> {
        self.sessions.validate()
    }
}

/// The descriptors and the unwritten input of a running program.
#[derive(Serialize, Deserialize)]
pub(crate) struct RunningProgram {
    #[serde(rename = "terminal")]
    pub pty: InheritedFd,
    /// The program's stdout and stderr, if they are captured.
    pub pipes: Option<[InheritedFd; 2]>,
    #[serde(rename = "unsent")]
    pub unsent_bytes: Vec<u8>,
    #[serde(default)]
    pub unsent_layout: Option<HandoverQueueLayout>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct HandoverQueueLayout {
    #[serde(rename = "deliveries")]
    pub writes: Vec<HandoverWriteLayout>,
    #[serde(rename = "open_line")]
    pub partial_line_length: usize,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct HandoverWriteLayout {
    pub length: usize,
    pub pauses: Vec<(usize, Duration)>,
    pub long_lines: Range<usize>,
    pub is_reply: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct HandoverPane {
    pub id: PaneId,
    pub pid: u32,
    #[serde(rename = "origin")]
    pub spawn_options: HandoverSpawnOptions,
    /// Present if the `directory` of `spawn_options` is lossy.
    #[serde(default)]
    pub directory_base64: Option<String>,
    #[serde(rename = "linger")]
    pub keep_open: HandoverKeepOpen,
    #[serde(rename = "labels")]
    pub metadata: HandoverMetadata,
    #[serde(rename = "respawns")]
    pub respawn_count: u32,
    pub terminal: Snapshot,
    #[serde(rename = "exit")]
    pub exit_status: Option<HandoverExitStatus>,
    #[serde(rename = "job")]
    pub foreground_processes: Vec<HandoverProcess>,
    #[serde(rename = "moment")]
    pub revision: u64,
    #[serde(rename = "typing")]
    pub input_counters: HandoverInputCounters,
    pub oscs: Vec<HandoverOsc>,
    pub last_mark: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct HandoverSpawnOptions {
    pub program: HandoverProgram,
    pub directory: Option<String>,
    pub variables: BTreeMap<String, Option<String>>,
    pub size: Option<SavedSize>,
    #[serde(rename = "linger")]
    pub keep_open: HandoverKeepOpen,
    #[serde(rename = "focus")]
    pub should_focus: bool,
    pub name: Option<String>,
    #[serde(rename = "reuse")]
    pub should_reuse: bool,
    #[serde(rename = "meta")]
    pub metadata: BTreeMap<String, String>,
    #[serde(rename = "owned")]
    pub is_owned: bool,
    #[serde(rename = "restored")]
    pub is_restored: bool,
    #[serde(rename = "transient")]
    pub is_transient: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum HandoverProgram {
    Shell,
    Command(String),
    Argv(Vec<OsString>),
    #[serde(rename = "Again")]
    Previous,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum HandoverKeepOpen {
    Never,
    OnFailure,
    Always,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct HandoverMetadata {
    pub name: Option<SavedName>,
    pub owner: Option<String>,
    #[serde(rename = "meta")]
    pub entries: BTreeMap<String, String>,
    pub lease: Option<HandoverLease>,
    #[serde(rename = "attention")]
    pub last_focused_pane: Option<PaneId>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct HandoverLease {
    pub holder: String,
    #[serde(rename = "expires")]
    pub expires_at: SystemTime,
    #[serde(rename = "disturbed")]
    pub has_user_input: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct HandoverExitStatus {
    pub code: u8,
    pub signal: Option<u8>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct HandoverProcess {
    pub pid: u32,
    pub name: String,
    pub argv: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct HandoverInputCounters {
    #[serde(rename = "unsent")]
    pub pending_char_count: u32,
    #[serde(rename = "enters")]
    pub enter_count: u32,
    #[serde(rename = "interrupts")]
    pub interrupt_count: u32,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct HandoverOsc {
    pub pane: PaneId,
    pub number: u32,
    pub payload: String,
    pub serial: u64,
    #[serde(rename = "job")]
    pub foreground_group: u32,
}
