//! Applies the events of the panes' I/O tasks to the tree.

use std::sync::Arc;

use tokio::sync::{Notify, watch};
use witty_term::{Clipboard, ColorOverrides};

use crate::events::PaneEvent;
use crate::id::PaneId;
use crate::layout::shared_tree::SharedTree;
use crate::pane::Pane;
use crate::pane::io_task::{PaneEventSink, ProgramExit};
use crate::persistence::recovery::{RETENTION_PERIOD, Recovery};

pub struct TreeEventSink {
    pub tree: Arc<SharedTree>,
    pub recovery: Arc<Recovery>,
    pub activity: Arc<Notify>,
}

impl PaneEventSink for TreeEventSink {
    fn watch_viewer_colors(&self) -> watch::Receiver<()> {
        self.tree.lock().viewers.colors.watch_changes()
    }

    fn get_viewer_colors(&self, pane: PaneId) -> Arc<ColorOverrides> {
        self.tree.lock().get_viewer_colors(pane)
    }

    fn invalidate_tab_bar(&self) {
        self.tree.notify_changed();
    }

    fn set_clipboard(&self, pane: PaneId, clipboard: Clipboard, text: String) {
        self.tree.update(|tree| tree.set_clipboard(pane, clipboard, text));
    }

    fn record_activity(&self, pane: &Pane) {
        self.recovery.record_directory(pane);
        self.activity.notify_one();
    }

    fn handle_exit(&self, pane: &Arc<Pane>, exit: ProgramExit) {
        // Use one critical section, so that a subscriber to `Exited` reads the updated layout.
        self.tree.update(|tree| {
            let stays_open = exit.keeps_pane_open(pane);
            pane.record_exit(exit.status);
            // After a respawn, the id belongs to the replacement pane.
            if tree.get_pane(pane.id()).is_ok_and(|current_pane| !Arc::ptr_eq(current_pane, pane)) {
                return;
            }
            tree.events.emit_pane_event(pane.id(), PaneEvent::Exited);
            if stays_open {
                return;
            }
            if exit.was_interrupted && self.recovery.retain_interrupted_pane(tree, pane) {
                self.schedule_expiry();
            }
            // This fails only if the pane is already closed.
            _ = tree.close_pane(pane.id());
        });
    }
}

impl TreeEventSink {
    /// Removes the oldest retained pane from the saved sessions after [`RETENTION_PERIOD`].
    fn schedule_expiry(&self) {
        let recovery = self.recovery.clone();
        let activity = self.activity.clone();
        tokio::spawn(async move {
            tokio::time::sleep(RETENTION_PERIOD).await;
            recovery.expire_oldest_pane();
            activity.notify_one();
        });
    }
}
