//! The location of a caller relative to the panes.

use crate::error::Result;
use crate::id::PaneId;
use crate::layout::tree::Tree;

/// The location of a caller's process relative to this server's panes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallerLocation {
    /// The controlling terminal of the process, or of an ancestor, belongs to this pane.
    InPane(PaneId),
    /// The process runs outside every pane, and its environment names no pane of this server.
    External,
    /// The environment names a pane that the process tree does not confirm, as for a daemon that
    /// was started in one pane and now serves another.
    Ambiguous,
}

impl CallerLocation {
    /// Calls [`Tree::focus_pane`], and makes `pane` the current pane of callers at this location.
    pub fn focus_pane(self, tree: &mut Tree, pane: PaneId) -> Result<()> {
        tree.focus_pane(pane)?;
        if let Self::InPane(own_pane) = self
            && let Ok(own_pane) = tree.get_pane(own_pane)
        {
            own_pane.lock_metadata().last_focused_pane = Some(pane);
        }
        Ok(())
    }
}
