//! The agent dashboard: an overlay, a full-screen terminal UI, or a table that is printed once.

mod agent_list;
mod columns;
mod dashboard;
mod dialog;
mod event_loop;
mod events;
mod preview;
mod reply_queue;
mod snapshot;
mod totals;
mod view;

use witty_sdk::output::ResultFormats;
use witty_sdk::ui::SurfacePlacement;
use witty_sdk::{Call, Result, command};

use crate::snapshot::Snapshot;

/// Show the agents of every session, sorted with those that need input first.
///
/// j and k select, Enter jumps to the agent, z jumps and zooms, i replies, x closes its pane,
/// R resumes every conversation, Tab shows details, s sorts, f filters, / searches, and q quits.
#[command("dashboard", key = 'a', waits, human)]
async fn show_dashboard(
    call: &Call,
    /// Print the table and exit. Implied by --json, or if the output is not a terminal
    once: bool,
) -> Result<Snapshot> {
    let site = match call.caller.terminal() {
        None if !once && call.formats.is_empty() => SurfacePlacement::Overlay,
        Some(_) if !once && call.formats == ResultFormats::PLAIN => SurfacePlacement::Terminal,
        _ => return Snapshot::from_current_agents(&call.caller).await,
    };
    event_loop::run_event_loop(call, site).await?;
    Ok(Snapshot::default())
}

witty_sdk::plugin!(commands: [show_dashboard]);
