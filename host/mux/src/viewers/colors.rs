//! Selects the viewer whose colors a pane reports to its program.
//!
//! `attach` shows the outer terminal's colors, not the theme's. A session uses the colors of its
//! most recently used viewer. A session without a viewer uses those of the last viewer of any
//! session.

use std::collections::BTreeMap;
use std::sync::Arc;

use tokio::sync::watch;
use witty_term::ColorOverrides;

use crate::id::SessionId;

#[derive(Default)]
pub struct ViewerColors {
    fallback_colors: Arc<ColorOverrides>,
    /// The colors of each session whose colors differ from `fallback_colors`.
    session_colors: BTreeMap<SessionId, Arc<ColorOverrides>>,
    changes: watch::Sender<()>,
}

impl ViewerColors {
    /// Returns the colors of `session`, or the fallback for a pane that is in no session.
    pub fn get(&self, session: Option<SessionId>) -> Arc<ColorOverrides> {
        session
            .and_then(|session| self.session_colors.get(&session))
            .unwrap_or(&self.fallback_colors)
            .clone()
    }

    /// Returns a receiver that is notified when the colors of any session change.
    pub fn watch_changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    pub fn set_fallback(&mut self, colors: Arc<ColorOverrides>) {
        if self.fallback_colors != colors {
            self.fallback_colors = colors;
            self.changes.send_replace(());
        }
    }

    /// Replaces the colors of all sessions that a viewer shows.
    pub fn set_session_colors(
        &mut self,
        mut session_colors: BTreeMap<SessionId, Arc<ColorOverrides>>,
    ) {
        session_colors.retain(|_, colors| *colors != self.fallback_colors);
        if self.session_colors != session_colors {
            self.session_colors = session_colors;
            self.changes.send_replace(());
        }
    }
}
