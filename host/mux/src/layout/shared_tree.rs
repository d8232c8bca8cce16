//! The lock around the [`Tree`], and the notification of its changes.

use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::watch;

use super::tree::Tree;
use crate::error::Result;
use crate::id::PaneId;
use crate::pane::Pane;

/// The [`Tree`] of a server, shared between threads.
#[derive(Default)]
pub struct SharedTree {
    tree: Mutex<Tree>,
    changes: watch::Sender<()>,
}

impl SharedTree {
    /// Locks the tree for reading. The guard must be held only briefly.
    pub fn lock(&self) -> impl std::ops::Deref<Target = Tree> {
        self.tree.lock()
    }

    /// Locks the tree for a change that no viewer shows, and therefore notifies no watcher.
    pub fn lock_without_notification(&self) -> MutexGuard<'_, Tree> {
        self.tree.lock()
    }

    /// Calls `update` with the tree locked, emits focus and visibility events, and notifies the
    /// watchers.
    pub fn update<T>(&self, update: impl FnOnce(&mut Tree) -> T) -> T {
        let mut tree = self.tree.lock();
        let result = update(&mut tree);
        tree.emit_focus_event();
        tree.emit_visibility_events();
        tree.update_session_colors();
        MutexGuard::unlock_fair(tree);
        self.notify_changed();
        result
    }

    /// Returns the open or recently closed pane with `id`.
    pub fn get_pane(&self, id: PaneId) -> Result<Arc<Pane>> {
        self.lock().get_pane(id).cloned()
    }

    pub fn watch_changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    pub fn notify_changed(&self) {
        self.changes.send_replace(());
    }
}
