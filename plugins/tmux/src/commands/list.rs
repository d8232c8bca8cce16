//! Read-only commands: `list-*`, `has-session` and `display-message`.

use witty_sdk::{Error, Result};

use crate::args::Args;
use crate::context::Context;
use crate::format::is_true;
use crate::layout_snapshot::{LayoutSnapshot, PaneLocation};
use crate::target::TargetKind;
use crate::variables::expand_variables;

const SESSION_FORMAT: &str = "#S: #{session_windows} windows#{?session_attached, (attached),}";
const WINDOW_FORMAT: &str = "#I: #W#F (#{window_panes} panes) [#{window_width}x#{window_height}] \
    #{window_id}#{?window_active, (active),}";
const PANE_FORMAT: &str =
    "#P: [#{pane_width}x#{pane_height}] #D#{?pane_active, (active),}#{?pane_dead, (dead),}";

pub async fn list_sessions(context: &mut Context<'_>, args: &Args) -> Result<()> {
    print_locations(context, args, LayoutSnapshot::from_server()?.iter_sessions(), SESSION_FORMAT)
}

pub async fn list_windows(context: &mut Context<'_>, args: &Args) -> Result<()> {
    let snapshot = LayoutSnapshot::from_server()?;
    if args.has_flag('a') {
        return print_locations(
            context,
            args,
            snapshot.iter_windows(),
            &format!("#S:{WINDOW_FORMAT}"),
        );
    }
    print_locations(
        context,
        args,
        context.resolve_target(&snapshot, args, TargetKind::Session)?.iter_windows(),
        WINDOW_FORMAT,
    )
}

pub async fn list_panes(context: &mut Context<'_>, args: &Args) -> Result<()> {
    let snapshot = LayoutSnapshot::from_server()?;
    if args.has_flag('a') {
        return print_locations(
            context,
            args,
            snapshot.iter_panes(),
            &format!("#S:#I.{PANE_FORMAT}"),
        );
    }
    let target = context.resolve_target(&snapshot, args, TargetKind::Window)?;
    if args.has_flag('s') {
        let panes = target.iter_windows().flat_map(PaneLocation::iter_panes);
        return print_locations(context, args, panes, &format!("#I.{PANE_FORMAT}"));
    }
    print_locations(context, args, target.iter_panes(), PANE_FORMAT)
}

fn print_locations<'a>(
    context: &mut Context,
    args: &Args,
    locations: impl Iterator<Item = PaneLocation<'a>>,
    default_format: &str,
) -> Result<()> {
    let filter = args.get_value('f').unwrap_or("1");
    let format = args.get_value('F').unwrap_or(default_format);
    for location in locations {
        if is_true(&expand_variables(filter, Some(location))?) {
            context.print_line(&expand_variables(format, Some(location))?)?;
        }
    }
    Ok(())
}

pub async fn has_session(context: &mut Context<'_>, args: &Args) -> Result<()> {
    context.resolve_target(&LayoutSnapshot::from_server()?, args, TargetKind::Session).map(drop)
}

pub async fn display_message(context: &mut Context<'_>, args: &Args) -> Result<()> {
    if !args.has_flag('p') {
        return Err(Error::invalid("witty supports display-message only with -p"));
    }
    let snapshot = LayoutSnapshot::from_server()?;
    // As in tmux, variables expand to empty strings if the target does not exist.
    let location = match context.resolve_target(&snapshot, args, TargetKind::Pane) {
        Err(_) if args.has_flag('t') => None,
        result => Some(result?),
    };
    let format =
        args.get_positional(0).or(args.get_value('F')).unwrap_or("[#S] #I:#W, current pane #P");
    context.print_line(&expand_variables(format, location)?)
}
