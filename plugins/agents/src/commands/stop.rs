//! The `agent stop` command.

use witty_sdk::output::PaneResult;
use witty_sdk::{Call, Error, ErrorKind, Result, arrange, command, layout, screen};

use super::Target;
use crate::tracker::with_tracker;
use crate::worktree::{self, WORKTREE_KEY};

/// Stop an agent, and close its pane.
#[command("agent stop", effect = destroys, waits)]
pub async fn stop(
    call: &Call,
    #[param(group)] target: Target,
    /// Remove the worktree that `agent start` assigned, unless that loses data. The branch is kept
    remove_worktree: bool,
    /// Remove the worktree even if that loses changes, ignored files or commits
    force: bool,
) -> Result<PaneResult> {
    if force && !remove_worktree {
        return Err(Error::invalid("--force requires --remove-worktree"));
    }
    super::wait_for_adapters().await?;
    let pane = target.find_pane(call)?;
    let details = layout::describe_pane(pane)?;
    if !has_ended_agent(&details) {
        with_tracker(|tracker| tracker.require_agent(pane).map(drop))?;
    }
    let path = remove_worktree.then(|| get_unshared_worktree(&details)).transpose()?;
    if let Some(path) = &path {
        worktree::check_assignment(&call.caller, pane, path).await?;
        worktree::check_removable(&call.caller, path, force).await?;
    }
    if details.place.is_some() {
        arrange::close(pane)?;
    }
    screen::wait_for_exit(pane).await?;
    if let Some(path) = &path {
        worktree::remove_worktree(&call.caller, path, force).await?;
    }
    Ok(PaneResult { pane })
}

/// Returns whether the pane in `details` may be closed although no agent runs in it.
fn has_ended_agent(details: &layout::PaneDetails) -> bool {
    if details.pane.exit.is_some() {
        return true;
    }
    let pane = details.pane.id;
    let is_at_shell =
        layout::get_foreground_process(pane).ok().flatten().is_some_and(|process| process.is_shell);
    // After a server stop, an agent's pane is restored with a shell and keeps its worktree.
    let has_worktree = details.get_metadata(WORKTREE_KEY).is_some();
    is_at_shell && (has_worktree || with_tracker(|tracker| tracker.has_unseen_crash(pane)))
}

/// Returns the worktree of the pane in `details`. Fails if it has none, or another pane uses it.
fn get_unshared_worktree(details: &layout::PaneDetails) -> Result<String> {
    let pane = details.pane.id;
    let path = details
        .get_metadata(WORKTREE_KEY)
        .ok_or_else(|| Error::invalid(format!("pane {pane} was not started with --worktree")))?;
    match worktree::list_panes_using(path).into_iter().find(|&other_pane| other_pane != pane) {
        Some(other_pane) => Err(Error::new(
            ErrorKind::Conflict,
            format!("cannot remove {path}: pane {other_pane} is using the worktree"),
        )),
        None => Ok(path.into()),
    }
}
