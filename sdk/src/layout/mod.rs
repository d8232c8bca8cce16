//! Read-only access to sessions, tabs, panes and their processes.
//!
//! ```no_run
//! # async fn example() -> witty_sdk::Result<()> {
//! use witty_sdk::{layout, log};
//!
//! let events = layout::watch()?;
//! for pane in layout::list_panes()? {
//!     log::info(format!("pane {}: {}", pane.id, pane.title));
//! }
//! while events.next().await.change != layout::Change::Closed {}
//! # Ok(()) }
//! ```

mod scope;

pub use self::scope::Scope;
use crate::bindings::witty::plugin::layout as host;
pub use crate::bindings::witty::plugin::layout::{
    Change, Details as PaneDetails, Direction, Event, Pane, Process, Server, Session, Tab,
    ancestry as list_ancestors, current_pane as get_current_pane, describe as describe_pane,
    find_pane, foreground as get_foreground_process, get_terminal_job, identity as get_identity,
    is_watched, job, neighbor as find_neighbor, scope as get_scope, sessions,
    this_server as get_server,
};
use crate::{Exit, Result, task};

/// Returns the panes of all tabs of all sessions, in the order of [`sessions`].
pub fn list_panes() -> Result<Vec<Pane>> {
    let tabs = sessions()?.into_iter().flat_map(|session| session.tabs);
    Ok(tabs.flat_map(|tab| tab.panes).collect())
}

impl PaneDetails {
    /// Returns the pane's metadata value for `key`.
    pub fn get_metadata(&self, key: &str) -> Option<&str> {
        self.meta.iter().find(|(entry_key, _)| entry_key == key).map(|(_, value)| &**value)
    }
}

/// Subscribes to the changes to every pane.
pub fn watch() -> Result<Events> {
    host::watch().map(Events)
}

/// An ordered subscription to pane changes.
#[derive(Debug)]
pub struct Events(host::Events);

impl Events {
    /// Waits for the next change to any pane.
    pub async fn next(&self) -> Event {
        task::poll_host(|token| self.0.poll(token)).await
    }
}

/// A reference to one process, which stays valid after the process exits and its pid is reused.
#[derive(Debug)]
pub struct ProcessHandle(host::ProcessHandle);

impl ProcessHandle {
    /// Opens the process `pid`. A nonexistent process counts as exited, with no exit status.
    pub fn open(pid: u32) -> Result<Self> {
        host::ProcessHandle::open(pid).map(Self)
    }

    /// Waits until the process exits.
    pub async fn wait(&self) -> Result<()> {
        task::await_pending(self.0.await_exit()).await
    }

    /// Returns the exit status, if the process has exited. Before Linux 6.15, the status is
    /// unavailable once the parent has reaped the process.
    pub fn get_exit(&self) -> Option<Exit> {
        self.0.get_exit()
    }
}

/// Waits until the process `pid` exits.
pub async fn wait_for_process_exit(pid: u32) -> Result<()> {
    task::await_pending(host::await_process(pid)?).await
}
