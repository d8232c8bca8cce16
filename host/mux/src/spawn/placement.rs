//! The position of a new pane in the layout.

use std::path::Path;
use std::sync::Arc;

use witty_term::Size;

use crate::error::{Error, Result};
use crate::id::{PaneId, SessionId};
use crate::layout::geometry::Axis;
use crate::layout::popup::Popup;
use crate::layout::tree::Tree;
use crate::name::validate_name;
use crate::pane::Pane;

/// The position of a new pane in the layout.
#[derive(Clone, Debug)]
pub enum Placement {
    /// In a new session with this name, which defaults to the name of its directory.
    Session(Option<String>),
    /// In a new tab of the caller's current session, or of a new one if there is none.
    Tab,
    /// To the right of, or below, another pane.
    Split {
        /// The pane to split.
        target: PaneId,
        /// The orientation of the split.
        axis: Axis,
        /// The new pane's fraction of the target's extent.
        ratio: f32,
    },
    /// In place of this pane, with its id and metadata. The previous program is terminated.
    Replace(PaneId),
    /// In a new popup tab over the active tab. It replaces any other popup in the session.
    Popup(Popup),
}

impl Placement {
    /// Validates the placement, and returns the initial size of the new pane.
    pub(super) fn compute_initial_size(
        &self,
        tree: &Tree,
        requested_size: Option<Size>,
    ) -> Result<Size> {
        let default_size = tree.viewers.get_default_tab_size();
        match self {
            &Self::Split { target, axis, ratio } => tree.compute_split_size(target, axis, ratio),
            &Self::Replace(pane) => {
                tree.get_pane_tab(pane)?;
                Ok(tree[pane].get_size())
            }
            Self::Popup(popup) => Ok(popup.get_content_rect(default_size).size.clamp_to_limits()),
            Self::Session(_) | Self::Tab => {
                if let Some(size) = requested_size
                    && size != size.clamp_to_limits()
                {
                    return Err(Error::InvalidSize(size));
                }
                if let Self::Session(Some(name)) = self {
                    validate_name(name)?;
                }
                Ok(requested_size.unwrap_or(default_size))
            }
        }
    }

    /// Inserts `pane` into `tree`, with `session` as the caller's current session. Returns `false`,
    /// and changes nothing, if the pane needs a new session.
    pub(super) fn try_insert_pane(
        &self,
        tree: &mut Tree,
        pane: Arc<Pane>,
        session: Option<SessionId>,
    ) -> Result<bool> {
        match (self, session) {
            (Self::Replace(_), _) => tree.replace_pane(pane)?,
            (&Self::Split { target, axis, ratio }, _) => {
                tree.compute_split_size(target, axis, ratio)?;
                tree.insert_split(target, axis, ratio, pane);
            }
            (Self::Tab, Some(session)) => {
                tree.get_session(session)?;
                tree.add_tab(session, pane);
            }
            (&Self::Popup(popup), Some(session)) => tree.add_popup(session, popup, pane)?,
            (Self::Tab | Self::Popup(_), None) | (Self::Session(_), _) => return Ok(false),
        }
        Ok(true)
    }

    /// Returns the name of a new session in `directory`.
    pub(super) fn get_session_name(&self, directory: &Path) -> String {
        if let Self::Session(Some(name)) = self {
            return name.clone();
        }
        let directory_name = directory.file_name().unwrap_or("/".as_ref());
        directory_name.to_string_lossy().replace(char::is_control, " ")
    }
}
