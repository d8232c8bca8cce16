//! The `--scope` option.

use crate::{Call, Caller, PaneId, Result, layout};

/// The parameter group for a command that refers to panes by name.
#[crate::params]
pub struct Scope {
    /// Resolve pane names in this shared scope instead of your own
    #[param(value_name = "NAME")]
    scope: Option<String>,
}

impl Scope {
    /// Returns the caller of `call`, with pane names resolved in this scope.
    pub fn get_caller(&self, call: &Call) -> Result<Caller> {
        match &self.scope {
            Some(scope) => call.caller.in_scope(scope),
            None => Ok(call.clone_caller()),
        }
    }

    /// Like [`layout::find_pane`], but resolves `pane` in this scope.
    pub fn find_pane(&self, call: &Call, pane: Option<&str>) -> Result<PaneId> {
        layout::find_pane(&self.get_caller(call)?, pane)
    }
}
