//! Sessions, tabs, panes and their child processes. This crate runs no plugins and does no
//! rendering.
//!
//! # Layers
//!
//! A module imports only from the rows below its own, and from the modules before it in its row.
//!
//! | Modules | Responsibility |
//! |---|---|
//! | `mux` | [`Mux`], which connects the other modules; saving, restoring and handover |
//! | `spawn`, `persistence` | [`Spawner`]; the stored formats |
//! | `caller` | [`Caller`] and [`CallerResolver`] |
//! | `layout` | [`Tree`]: sessions, tabs, splits and focus |
//! | `pane`, `viewers` | [`Pane`] and its I/O task; [`Viewers`] |
//! | `output`, `environment`, `settings`, `surface` | Logic that needs no pane |
//! | `id`, `limits`, `error`, `name`, `meter`, `broadcast`, `events` | Shared types |
//! | `format_version`, `paths`, `directory`, `problems` | Independent utilities |
//!
//! # Lock order
//!
//! A thread that holds a lock may acquire only those that come later in this list:
//!
//! 1. The [`Spawner`]'s `spawn_lock`, then its `naming_lock`.
//! 2. The I/O tasks' `relay_lock`.
//! 3. The id allocator.
//! 4. The [`Tree`].
//! 5. One pane's state, which includes its terminal.
//! 6. A pane's input queue. Only a handover holds several at once.
//! 7. Innermost: a pane's metadata, summary, keep-open mode and input activity; the settings;
//!    the recovery state; the SSH agents; a surface; a [`Broadcast`].
//!
//! The tab bar reads only a pane's metadata and summary, so composing it never waits for a pane's
//! state while holding the tree.
//!
//! No file is read or written under the tree's lock, except during a handover, when all I/O is
//! paused. Under a pane's state lock, the only file access is the read of process information that
//! attributes input modes to the foreground job. The id allocator and the SSH agents each write
//! their file under their own lock.

mod broadcast;
mod caller;
mod directory;
mod environment;
mod error;
mod events;
mod format_version;
mod id;
mod layout;
mod limits;
mod meter;
mod mux;
mod name;
mod output;
mod pane;
mod paths;
mod persistence;
mod problems;
mod settings;
mod spawn;
mod surface;
mod viewers;

pub use broadcast::{Broadcast, Subscription};
pub use caller::Caller;
pub use caller::location::CallerLocation;
pub use caller::resolver::CallerResolver;
pub use environment::restore::RestoreRule;
pub use environment::shell::ShellRule;
pub use environment::variables::{EnvironmentOverrides, VariableRule};
pub use error::{Error, LayoutError, Result};
pub use events::{EventBus, Osc, PaneEvent};
pub use format_version::FormatVersion;
pub use id::{PaneId, SessionId, TabId, ViewerId};
pub use layout::geometry::{Axis, Direction, Divider, Rect};
pub use layout::popup::{Border, Popup};
pub use layout::rearrange::MoveDestination;
pub use layout::session::Session;
pub use layout::split::LayoutNode;
pub use layout::tab::Tab;
pub use layout::tree::Tree;
pub use meter::MemoryMeter;
pub use mux::Mux;
pub use output::follower::OutputEvent;
pub use output::history_worker::spawn_chunk_read;
pub use output::incremental_read::{IncrementalRead, ReadCursor};
pub use output::pattern::Pattern;
pub use output::search::{HistorySearch, SearchStart};
pub use pane::capture::CaptureEvent;
pub use pane::input::counters::InputCounters;
pub use pane::input::event::InputEvent;
pub use pane::metadata::{Lease, PaneMetadata, ScopedName};
pub use pane::spawn_options::{KeepOpen, Program, SpawnOptions, StartHook};
pub use pane::summary::Badge;
pub use pane::{Pane, PaneStatus};
pub use paths::ServerPaths;
pub use persistence::handover_state::MuxSnapshot;
pub use persistence::saved_sessions::SavedSessions;
pub use problems::Problems;
pub use settings::Settings;
pub use spawn::placement::Placement;
pub use spawn::ssh_agent::{SshAgentRegistration, SshAgents};
pub use spawn::{SpawnResult, Spawner};
pub use surface::{Surface, SurfaceEvent};
pub use viewers::Viewers;
pub use viewers::inbox::ViewerInbox;
