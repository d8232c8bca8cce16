//! The `agent report` command.

use witty_agent::protocol::Told;
use witty_agent::{Ending, State, StateSource};
use witty_sdk::output::PaneResult;
use witty_sdk::{Call, Result, command, layout};

use crate::tracker::{require_foreground_process, with_tracker};

/// Report the state of the program in a pane, so that it is tracked as an agent.
#[command("agent report", human)]
pub async fn report(
    call: &Call,
    /// The state; `none` stops tracking the program
    state: State,
    /// A one-line status message
    message: Option<String>,
    /// With `idle`, the outcome of the turn
    outcome: Option<Ending>,
    /// The agent's name; by default, the name of its process
    #[param(value_name = "NAME")]
    agent: Option<String>,
    /// The pane; by default, the caller's
    #[param(short = 'p', default = "self", value_name = "ID")]
    pane: String,
) -> Result<PaneResult> {
    let pane = layout::find_pane(&call.caller, Some(&pane))?;
    let leader_pid = require_foreground_process(pane)?.pid;
    // If this command was typed at a prompt, it leads the job, and the report is for the shell.
    let job_leader_pid = match &layout::list_ancestors(&call.caller)?[..] {
        [command_process, shell, ..] if command_process.pid == leader_pid => shell.pid,
        _ => leader_pid,
    };
    let report = Told { state, outcome, message: message.unwrap_or_default() };
    with_tracker(|tracker| {
        if let Some(tracked_agent) = tracker.agents.get_mut(&pane)
            && !tracked_agent.accept_report_from(agent.as_deref())
        {
            return;
        }
        if state == State::None {
            tracker.handle_exit_report(pane);
        } else {
            tracker.register_reporter(pane, job_leader_pid, agent.as_deref());
            tracker.apply_advisory_report(pane, report, StateSource::Report);
        }
    });
    Ok(PaneResult { pane })
}
