//! The plugin's commands, and the parameters that they share.

pub mod answer;
pub mod explain;
pub mod interrupt;
pub mod list;
mod message;
pub mod next;
pub mod read;
mod readiness;
pub mod report;
pub mod resume;
pub mod send;
pub mod setup;
pub mod start;
pub mod stop;
mod table;
pub mod wait;

use witty_sdk::layout::Scope;
use witty_sdk::{Call, PaneId, Result, params, topics};

#[params]
pub struct Target {
    /// The agent's pane: its id or name
    #[param(short = 'p', value_name = "ID")]
    pane: String,
    #[param(group)]
    scope: Scope,
}

impl Target {
    fn find_pane(&self, call: &Call) -> Result<PaneId> {
        self.scope.find_pane(call, Some(&self.pane))
    }
}

/// Waits until no plugin is being compiled or started. Until then, an agent has no rules or
/// transcript, and may not be recognized.
async fn wait_for_adapters() -> Result<()> {
    topics::wait_for_plugin_startup().await
}
