//! Commands that select and rename sessions, windows and panes.

use witty_sdk::layout::{self, Direction};
use witty_sdk::{Error, Result, arrange};

use super::options;
use crate::args::Args;
use crate::context::Context;
use crate::layout_snapshot::{LayoutSnapshot, PaneLocation, TITLE_KEY};
use crate::options::Scope;
use crate::target::TargetKind;
use crate::variables::expand_variables;

/// Each direction flag, with its direction and the opposite direction.
const DIRECTION_FLAGS: [(char, Direction, Direction); 4] = [
    ('L', Direction::Left, Direction::Right),
    ('R', Direction::Right, Direction::Left),
    ('U', Direction::Up, Direction::Down),
    ('D', Direction::Down, Direction::Up),
];

pub async fn select_pane(context: &mut Context<'_>, args: &Args) -> Result<()> {
    let snapshot = LayoutSnapshot::from_server()?;
    let location = context.resolve_target(&snapshot, args, TargetKind::Pane)?;
    let mut pane = location.pane.id;
    if let Some(style) = args.get_value('P') {
        for name in ["window-style", "window-active-style"] {
            options::store_option(
                &snapshot,
                Scope::Pane,
                Some(location),
                name,
                Some(style.into()),
            )?;
        }
    }
    if let Some(title) = args.get_value('T') {
        return arrange::set_meta(pane, TITLE_KEY, Some(&expand_variables(title, Some(location))?));
    }
    if let Some(&(_, direction, opposite_direction)) =
        DIRECTION_FLAGS.iter().find(|(flag, ..)| args.has_flag(*flag))
    {
        let find_neighbor = |pane, direction| layout::find_neighbor(pane, direction).ok().flatten();
        // At the edge of the window, wrap around to the opposite edge.
        let farthest_pane = || {
            std::iter::successors(Some(pane), |&pane| find_neighbor(pane, opposite_direction))
                .last()
        };
        pane = find_neighbor(pane, direction).or_else(farthest_pane).unwrap_or(pane);
    }
    context.current_pane = Some(pane);
    arrange::select_pane(pane)
}

pub async fn select_window(context: &mut Context<'_>, args: &Args) -> Result<()> {
    let pane = context
        .resolve_target(&LayoutSnapshot::from_server()?, args, TargetKind::Window)?
        .window
        .focus;
    context.current_pane = Some(pane);
    arrange::select_tab(pane)
}

pub async fn switch_client(context: &mut Context<'_>, args: &Args) -> Result<()> {
    let snapshot = LayoutSnapshot::from_server()?;
    if snapshot.iter_sessions().all(|location| location.session.viewers == 0) {
        return Err(Error::failed("no current client"));
    }
    arrange::focus(
        context.caller,
        context.resolve_target(&snapshot, args, TargetKind::Session)?.pane.id,
    )
}

pub async fn attach_session(context: &mut Context<'_>, args: &Args) -> Result<()> {
    let snapshot = LayoutSnapshot::from_server()?;
    attach_client(context, context.resolve_target(&snapshot, args, TargetKind::Session)?)
}

pub fn attach_client(context: &mut Context, location: PaneLocation) -> Result<()> {
    context.check_terminal()?;
    context.attach_session = Some(location.session.id);
    context.current_pane = Some(location.pane.id);
    arrange::select_pane(location.pane.id)?;
    arrange::select_tab(location.pane.id)
}

pub async fn rename_window(context: &mut Context<'_>, args: &Args) -> Result<()> {
    let snapshot = LayoutSnapshot::from_server()?;
    let location = context.resolve_target(&snapshot, args, TargetKind::Window)?;
    arrange::rename_tab(
        location.pane.id,
        Some(&expand_variables(&args.positionals[0], Some(location))?),
    )
}

pub async fn rename_session(context: &mut Context<'_>, args: &Args) -> Result<()> {
    let snapshot = LayoutSnapshot::from_server()?;
    let location = context.resolve_target(&snapshot, args, TargetKind::Session)?;
    let name = sanitize_session_name(&expand_variables(&args.positionals[0], Some(location))?)?;
    match snapshot.iter_sessions().find(|other_session| other_session.session.name == name) {
        Some(other_session) if other_session.session.id != location.session.id => {
            Err(create_duplicate_error(other_session))
        }
        _ => arrange::rename_session(location.session.id, &name),
    }
}

/// Replaces `:` and `.`, which are separators in a target, with `_`. Rejects an empty `name`.
pub fn sanitize_session_name(name: &str) -> Result<String> {
    match name {
        "" => Err(Error::invalid("invalid session: ")),
        name => Ok(name.replace([':', '.'], "_")),
    }
}

pub fn create_duplicate_error(location: PaneLocation) -> Error {
    Error::invalid(format!("duplicate session: {}", location.session.name))
}
