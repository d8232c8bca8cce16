//! The root object, which connects the other modules and starts the PTY thread.

mod event_sink;
mod handover;
mod saving;

use std::io;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::{Notify, RwLock, watch};

use self::event_sink::TreeEventSink;
use crate::caller::resolver::CallerResolver;
use crate::error::Result;
use crate::events::EventBus;
use crate::id::{PaneId, SessionId};
use crate::layout::session::Session;
use crate::layout::shared_tree::SharedTree;
use crate::layout::tree::Tree;
use crate::pane::Pane;
use crate::pane::io_task::IoContext;
use crate::paths::ServerPaths;
use crate::persistence::recovery::Recovery;
use crate::problems::Problems;
use crate::settings::{Settings, SharedSettings};
use crate::spawn::Spawner;
use crate::spawn::id_allocator::IdAllocator;
use crate::spawn::ssh_agent::SshAgents;

/// Every session, tab and pane of one server.
pub struct Mux {
    /// Locates callers, and resolves their pane references, names and leases.
    pub callers: Arc<CallerResolver>,
    /// Starts programs on behalf of callers, in panes or without a terminal.
    pub spawner: Arc<Spawner>,
    /// The event channels of all panes.
    pub events: Arc<EventBus>,
    /// Notified shortly after a pane has had input or output.
    pub activity: Arc<Notify>,
    /// The failures that `server status` and the tab bar report.
    pub problems: Arc<Problems>,
    /// The forwarded SSH agents that panes can use.
    pub ssh_agents: Arc<SshAgents>,
    /// The paths of the server's socket, helper executable, `bin` directory and id file.
    pub paths: Arc<ServerPaths>,
    tree: Arc<SharedTree>,
    settings: Arc<SharedSettings>,
    recovery: Arc<Recovery>,
}

impl Mux {
    /// Creates the multiplexer and starts the PTY thread, which runs until the process exits.
    pub fn start_with_paths(paths: ServerPaths) -> io::Result<Arc<Self>> {
        witty_sys::limit_malloc_arenas();
        let reactor = start_pty_thread()?;
        let paths = Arc::new(paths);
        let tree = Arc::<SharedTree>::default();
        let settings = Arc::<SharedSettings>::default();
        let recovery = Arc::<Recovery>::default();
        let activity = Arc::<Notify>::default();
        let problems = Arc::<Problems>::default();
        let events = tree.lock().events.clone();
        let ssh_agents = Arc::new(SshAgents::new(paths.bin_directory.with_file_name("ssh-agent")));
        let callers = Arc::new(CallerResolver::new(tree.clone(), settings.clone(), paths.clone()));
        let sink = Box::new(TreeEventSink {
            tree: tree.clone(),
            recovery: recovery.clone(),
            activity: activity.clone(),
        });
        let io_context = IoContext { events: events.clone(), sink, relay_lock: RwLock::default() };
        let spawner = Arc::new(Spawner {
            tree: tree.clone(),
            callers: callers.clone(),
            settings: settings.clone(),
            paths: paths.clone(),
            problems: problems.clone(),
            ssh_agents: ssh_agents.clone(),
            io_context: Arc::new(io_context),
            reactor,
            id_allocator: Mutex::new(IdAllocator::new(paths.id_file.clone())),
            spawn_lock: RwLock::default(),
            naming_lock: Mutex::default(),
            is_stopping: false.into(),
        });
        Ok(Arc::new(Self {
            callers,
            spawner,
            events,
            activity,
            problems,
            ssh_agents,
            paths,
            tree,
            settings,
            recovery,
        }))
    }

    /// Locks the tree for reading. The guard must be held only briefly.
    pub fn lock_tree(&self) -> impl std::ops::Deref<Target = Tree> {
        self.tree.lock()
    }

    /// Calls `update` with the tree locked, emits focus and visibility events, and notifies every
    /// [`Mux::watch_changes`] receiver.
    pub fn update_tree<T>(&self, update: impl FnOnce(&mut Tree) -> T) -> T {
        self.tree.update(update)
    }

    /// Returns a receiver that is notified whenever the tree or a pane's title may have changed.
    pub fn watch_changes(&self) -> watch::Receiver<()> {
        self.tree.watch_changes()
    }

    /// Notifies every [`Mux::watch_changes`] receiver, so that viewers recompose their frames.
    pub fn notify_changed(&self) {
        self.tree.notify_changed();
    }

    /// Returns the open or recently closed pane with `id`.
    pub fn get_pane(&self, id: PaneId) -> Result<Arc<Pane>> {
        self.tree.get_pane(id)
    }

    /// Returns the open panes, oldest first.
    pub fn list_panes(&self) -> Vec<Arc<Pane>> {
        let mut panes: Vec<_> = self.tree.lock().panes().cloned().collect();
        panes.sort_by_key(|pane| pane.id());
        panes
    }

    /// Calls `update` on the settings, and applies the result to existing and future panes.
    pub fn update_settings(&self, update: impl FnOnce(&mut Settings)) {
        self.settings.update(update);
        let tree = self.tree.lock();
        for session in tree.sessions() {
            self.configure_panes(&tree, session);
        }
    }

    /// Sets the history limit of `session`'s existing and future panes to `row_count`.
    pub fn set_history_rows(&self, session: SessionId, row_count: usize) {
        let mut tree = self.tree.lock_without_notification();
        if tree.get_session(session).is_ok() {
            tree.get_session_mut(session).history_rows = Some(row_count);
            self.configure_panes(&tree, &tree[session]);
        }
    }

    fn configure_panes(&self, tree: &Tree, session: &Session) {
        let settings = self.settings.get_terminal_settings(session.history_rows);
        for (pane, _) in session.tabs.iter().flat_map(|&tab| tree[tab].get_pane_rects()) {
            tree[*pane].apply_settings(settings.clone());
        }
    }

    /// Rejects new spawns, closes all panes, and waits for their programs to exit.
    pub async fn shut_down(&self) {
        self.spawner.stop_spawning().await;
        let panes = self.list_panes();
        self.tree.update(|tree| {
            for pane in &panes {
                // This fails only if the pane closed since it was listed.
                _ = tree.close_pane(pane.id());
            }
        });
        for pane in panes {
            pane.wait_for_exit().await;
        }
    }

    /// Returns whether [`Mux::shut_down`] has been called.
    pub fn is_stopping(&self) -> bool {
        self.spawner.is_stopping()
    }
}

/// Starts the thread that runs every pane's I/O task, and returns the handle of its runtime.
fn start_pty_thread() -> io::Result<Handle> {
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().thread_name("worker").build()?;
    let reactor = runtime.handle().clone();
    std::thread::Builder::new()
        .name("pty".into())
        .spawn(move || runtime.block_on(std::future::pending::<()>()))?;
    Ok(reactor)
}
