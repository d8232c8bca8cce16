//! The `-p` option, which selects the pane that a command acts on.

use witty_sdk::layout::Scope;
use witty_sdk::output::PaneResult;
use witty_sdk::{Call, PaneId, Result, params};

#[params]
pub struct Target {
    /// A pane's id or name, or `self`; by default, the current pane
    #[param(short = 'p', value_name = "ID")]
    pub pane: Option<String>,
    #[param(group)]
    pub scope: Scope,
}

impl Target {
    pub fn find_pane(&self, call: &Call) -> Result<PaneId> {
        self.scope.find_pane(call, self.pane.as_deref())
    }

    /// Finds the pane, applies `action` to it, and returns its id.
    pub fn apply_to_pane(
        &self,
        call: &Call,
        action: impl FnOnce(PaneId) -> Result<()>,
    ) -> Result<PaneResult> {
        let pane = self.find_pane(call)?;
        action(pane)?;
        Ok(PaneResult { pane })
    }
}
