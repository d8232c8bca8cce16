//! Commands that close panes. Only panes that a tmux command created can be closed.

use witty_sdk::{Result, arrange};

use super::{buffers, channels};
use crate::args::Args;
use crate::context::Context;
use crate::layout_snapshot::{LayoutSnapshot, PaneLocation};
use crate::options::Scope;
use crate::state;
use crate::target::TargetKind;

pub async fn kill_pane(context: &mut Context<'_>, args: &Args) -> Result<()> {
    let snapshot = LayoutSnapshot::from_server()?;
    let target = context.resolve_target(&snapshot, args, TargetKind::Pane)?;
    close_panes(
        target
            .iter_panes()
            .filter(|location| (location.pane.id == target.pane.id) != args.has_flag('a')),
    )
}

pub async fn kill_window(context: &mut Context<'_>, args: &Args) -> Result<()> {
    let snapshot = LayoutSnapshot::from_server()?;
    let target = context.resolve_target(&snapshot, args, TargetKind::Window)?;
    let windows = target
        .iter_windows()
        .filter(|location| (location.window.id == target.window.id) != args.has_flag('a'));
    close_panes(windows.flat_map(PaneLocation::iter_panes))
}

pub async fn kill_session(context: &mut Context<'_>, args: &Args) -> Result<()> {
    let snapshot = LayoutSnapshot::from_server()?;
    let target = context.resolve_target(&snapshot, args, TargetKind::Session)?;
    close_panes(
        snapshot
            .iter_panes()
            .filter(|location| (location.session.id == target.session.id) != args.has_flag('a')),
    )
}

pub async fn kill_server(_: &mut Context<'_>, _: &Args) -> Result<()> {
    close_panes(
        LayoutSnapshot::from_server()?
            .iter_panes()
            .filter(|location| location.is_created_by_tmux()),
    )?;
    buffers::clear_buffers()?;
    channels::clear_channels()?;
    state::update_state(|state| state.options.retain(|scope, _| !Scope::is_global_key(scope)))?;
    if state::read_state(|state| state.is_private) {
        arrange::stop_if_empty()?;
    }
    Ok(())
}

/// Closes all `panes`, or none if any of them was not created by a tmux command.
fn close_panes<'a>(panes: impl Iterator<Item = PaneLocation<'a>>) -> Result<()> {
    let panes = panes.map(|location| location.check_created_by_tmux().map(|()| location.pane.id));
    for pane in panes.collect::<Result<Vec<_>>>()? {
        // The pane may have exited since the snapshot.
        _ = arrange::close(pane);
    }
    Ok(())
}
