//! The error type of this crate.

use std::io;
use std::path::PathBuf;

use witty_term::Size;

use crate::id::{MAX_ID, PaneId, SessionId};
use crate::limits::{MAX_CANONICAL_LINE_BYTES, MAX_NAME_BYTES, MAX_QUEUED_BYTES};

/// The result type of this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failed multiplexer operation.
///
/// Messages reach every front-end, including MCP clients, so they name no command-line flag. A
/// plugin that has a flag for the remedy adds it.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each variant is documented by its message")]
pub enum Error {
    #[error("pane not found: {0}; `witty list` shows the panes")]
    PaneNotFound(String),
    #[error("session not found: {0}; `witty session list` shows the sessions")]
    SessionNotFound(SessionId),
    #[error("no pane exists; create one with `witty tab create`")]
    NoPanes,
    #[error("cannot resolve `self`: the caller does not run in a pane")]
    NotInPane,
    #[error(
        "cannot determine the caller's pane: its environment and its process tree disagree; \
         specify a pane"
    )]
    AmbiguousCaller,
    #[error("cannot send input to pane {0}: the program has exited")]
    PaneExited(PaneId),
    #[error("the program in pane {0} exited before reading all input")]
    ExitedDuringInput(PaneId),
    #[error("the program in pane {0} was interrupted before reading all input")]
    InputInterrupted(PaneId),
    #[error(
        "pane {0} switched to canonical mode while input was being sent, which limits a line to \
         {MAX_CANONICAL_LINE_BYTES} bytes; sending stopped at the first line over the limit"
    )]
    LineTooLongAfterModeChange(PaneId),
    #[error(
        "pane not found: {0:?}; a name is visible only to the pane or directory that assigned it, \
         unless it is in a shared scope"
    )]
    NameNotFound(String),
    #[error("pane name {0:?} is already used by pane {1}")]
    NameInUse(String, PaneId),
    #[error("invalid pane name {0:?}: numbers and `self` are reserved as pane references")]
    ReservedName(String),
    #[error("pane metadata exceeds the limit of {0} bytes for all keys and values")]
    MetadataTooLarge(usize),
    #[error(
        "pane {pane} is claimed by {holder} for another {remaining_seconds} s; wait, or force its \
         release"
    )]
    Leased { pane: PaneId, holder: String, remaining_seconds: u64 },
    #[error(
        "cannot resize pane {0}: it has no adjacent pane, and an attached viewer sets the tab size"
    )]
    SizedByViewer(PaneId),
    #[error("cannot move pane {0} next to itself: expected another pane as the target")]
    MoveTargetIsSelf(PaneId),
    #[error("pane {0} has closed")]
    PaneClosed(PaneId),
    #[error("cannot split pane {0}: size {1} is too small for two panes; use `witty tab create`")]
    PaneTooSmall(PaneId, Size),
    #[error("invalid ratio {0}: expected 0 < ratio < 1")]
    InvalidRatio(f32),
    #[error("invalid size {0}: expected {min} to {max}", min = Size::MIN, max = Size::MAX)]
    InvalidSize(Size),
    #[error("invalid name {0:?}: expected 1 to {MAX_NAME_BYTES} bytes with no control characters")]
    InvalidName(String),
    #[error(transparent)]
    InvalidPattern(#[from] regex::Error),
    #[error("invalid environment variable name {0:?}: expected a non-empty name without = or NUL")]
    InvalidVariableName(String),
    #[error("invalid layout: {0}")]
    InvalidLayout(#[from] LayoutError),
    #[error(
        "cannot send input to pane {0}: its terminal is in canonical mode, which limits a line to \
         {MAX_CANONICAL_LINE_BYTES} bytes; nothing was sent: use shorter lines, or a file"
    )]
    LineTooLong(PaneId),
    #[error(
        "pane {0} would exceed the limit of {limit} MB of unread input; nothing was sent",
        limit = MAX_QUEUED_BYTES >> 20
    )]
    InputQueueFull(PaneId),
    #[error("cannot use the directory {}: {source}", path.display())]
    InaccessibleDirectory { path: PathBuf, source: io::Error },
    #[error("cannot run `{program}`: {source}")]
    SpawnFailed { program: String, source: io::Error },
    #[error("cannot open a terminal for a new pane: {0}")]
    Pty(io::Error),
    #[error("cannot write the id file {}: {source}", path.display())]
    IdFile { path: PathBuf, source: io::Error },
    #[error("cannot open an overlay: no window is attached; run `witty` to open one")]
    NoViewer,
    #[error("the server is stopping")]
    Stopping,
}

/// The reason why a requested or stored layout is rejected.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each variant is documented by its message")]
pub enum LayoutError {
    #[error("expected each pane of the tab exactly once")]
    PaneMismatch,
    #[error("expected one complete tree of splits, each with 0 < ratio < 1")]
    MalformedTree,
    #[error("invalid id {0}: expected a unique id of at most {MAX_ID}")]
    InvalidId(u32),
    #[error("pane {0} is missing from the handover state")]
    MissingPane(PaneId),
}
