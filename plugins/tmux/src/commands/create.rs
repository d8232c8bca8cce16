//! Commands that start programs: `new-session`, `new-window`, `split-window` and `respawn-pane`.

use std::rc::Rc;

use futures_util::lock::Mutex;
use witty_sdk::spawn::{KeepOpen, Launch, Placement, Program};
use witty_sdk::{Caller, Error, PaneId, Result, Size, arrange};

use super::{panes, select};
use crate::args::Args;
use crate::context::Context;
use crate::layout_snapshot::{COMMAND_KEY, LayoutSnapshot, PaneLocation};
use crate::state;
use crate::target::TargetKind;
use crate::variables::expand_variables;

const PANE_TARGET_FORMAT: &str = "#{session_name}:#{window_index}.#{pane_index}";
const DEFAULT_SIZE: Size = Size { cols: 80, rows: 24 };
/// The length at which the command for `#{pane_start_command}` is truncated.
const MAX_COMMAND_BYTES: usize = 8 << 10;

thread_local! {
    /// Held from the check that a session name or window index is free until it is assigned.
    static NAMING_LOCK: Rc<Mutex<()>> = Rc::default();
}

pub async fn new_session(context: &mut Context<'_>, args: &Args) -> Result<()> {
    let naming_lock = NAMING_LOCK.with(Rc::clone);
    let _guard = naming_lock.lock().await;
    let snapshot = LayoutSnapshot::from_server()?;
    let name = args
        .get_value('s')
        .map(|name| select::sanitize_session_name(&expand_variables(name, None)?))
        .transpose()?;
    match snapshot.iter_sessions().find(|location| Some(&location.session.name) == name.as_ref()) {
        Some(location) if args.has_flag('A') => return select::attach_client(context, location),
        Some(location) => return Err(select::create_duplicate_error(location)),
        None if !args.has_flag('d') => context.check_terminal()?,
        None => {}
    }
    let launch = build_launch(context.caller, args, None, Program::Shell)?;
    launch.set_size(Size {
        cols: args.parse_number('x', "width")?.unwrap_or(DEFAULT_SIZE.cols),
        rows: args.parse_number('y', "height")?.unwrap_or(DEFAULT_SIZE.rows),
    });
    let started_pane = launch.spawn_at(&Placement::Session(name)).await?;
    context.held_panes.push(started_pane.pane);
    if args.has_flag('e') {
        state::update_state(|state| {
            state.variables.retain(|id, _| {
                snapshot.iter_sessions().any(|location| location.session.id == *id)
            });
            state
                .variables
                .insert(started_pane.session, args.get_values('e').map(String::from).collect());
        })?;
    }
    if !args.has_flag('s') {
        let is_free =
            |name: &String| snapshot.iter_sessions().all(|location| location.session.name != *name);
        let name = (0..=u32::MAX).map(|number| number.to_string()).find(is_free);
        arrange::rename_session(started_pane.session, &name.unwrap_or_default())?;
    }
    apply_window_name(started_pane.pane, args)?;
    context.current_pane = Some(started_pane.pane);
    if !args.has_flag('d') && context.attach_session.is_none() {
        context.attach_session = Some(started_pane.session);
    }
    print_new_pane(context, args, started_pane.pane, "#{session_name}:")
}

pub async fn new_window(context: &mut Context<'_>, args: &Args) -> Result<()> {
    let naming_lock = NAMING_LOCK.with(Rc::clone);
    let _guard = naming_lock.lock().await;
    let snapshot = LayoutSnapshot::from_server()?;
    let (location, index) = resolve_new_window(context, &snapshot, args)?;
    let caller = context.caller.in_session(location.session.id)?;
    let launch = build_launch(&caller, args, Some(location), Program::Shell)?;
    launch.set_size(location.window.size);
    let pane = launch.spawn_at(&Placement::Tab).await?.pane;
    context.held_panes.push(pane);
    finish_new_window(context, args, pane, index)
}

/// Returns the session for a new window, and its index, or `None` for the lowest free index.
pub fn resolve_new_window<'w>(
    context: &Context,
    snapshot: &'w LayoutSnapshot,
    args: &Args,
) -> Result<(PaneLocation<'w>, Option<u32>)> {
    match context
        .create_resolver(snapshot)
        .resolve_new_window(args.get_value('t').unwrap_or_default())?
    {
        (location, index) if args.has_flag('a') => {
            Ok((location, Some(index.unwrap_or(location.get_window_index()).saturating_add(1))))
        }
        (location, Some(index))
            if location
                .iter_windows()
                .any(|other_window| other_window.get_window_index() == index) =>
        {
            Err(Error::invalid(format!("create window failed: index {index} in use")))
        }
        resolved => Ok(resolved),
    }
}

/// Sets the index and name of the new window that contains `pane`, selects it, and handles `-P`.
pub fn finish_new_window(
    context: &mut Context,
    args: &Args,
    pane: PaneId,
    index: Option<u32>,
) -> Result<()> {
    if let Some(index) = index {
        assign_window_index(LayoutSnapshot::from_server()?.find_pane(pane)?, index)?;
    }
    let snapshot = LayoutSnapshot::from_server()?;
    let location = snapshot.find_pane(pane)?;
    let position =
        location.iter_windows().take_while(|other_window| other_window.pane.id != pane).count();
    arrange::move_tab(pane, position as u32)?;
    apply_window_name(pane, args)?;
    if !args.has_flag('d') {
        arrange::select_tab(pane)?;
        context.current_pane = Some(pane);
    }
    print_new_pane(context, args, pane, PANE_TARGET_FORMAT)
}

/// Assigns `index` to the window at `location`, and increments the indexes that would collide.
fn assign_window_index(location: PaneLocation, index: u32) -> Result<()> {
    let mut index_assignments = vec![(location.window.id, index)];
    let mut occupied_index = index;
    for other_window in
        location.iter_windows().filter(|other_window| other_window.window.id != location.window.id)
    {
        if other_window.get_window_index() == occupied_index {
            occupied_index = occupied_index.saturating_add(1);
            index_assignments.push((other_window.window.id, occupied_index));
        }
    }
    state::update_state(|state| state.indexes.extend(index_assignments))
}

pub async fn split_window(context: &mut Context<'_>, args: &Args) -> Result<()> {
    let snapshot = LayoutSnapshot::from_server()?;
    let location = context.resolve_target(&snapshot, args, TargetKind::Pane)?;
    let placement = Placement::Split(panes::parse_split(location, args)?);
    let pane = build_launch(context.caller, args, Some(location), Program::Shell)?
        .spawn_at(&placement)
        .await?
        .pane;
    context.held_panes.push(pane);
    panes::finish_split(context, args, pane, location)?;
    print_new_pane(context, args, pane, PANE_TARGET_FORMAT)
}

pub async fn respawn_pane(context: &mut Context<'_>, args: &Args) -> Result<()> {
    let snapshot = LayoutSnapshot::from_server()?;
    let location = context.resolve_target(&snapshot, args, TargetKind::Pane)?;
    if location.pane.exit.is_none() && !args.has_flag('k') {
        let target = expand_variables(PANE_TARGET_FORMAT, Some(location))?;
        return Err(Error::invalid(format!("respawn pane failed: pane {target} still active")));
    }
    location.check_created_by_tmux()?;
    let pane = location.pane.id;
    build_launch(context.caller, args, Some(location), Program::Again)?
        .spawn_at(&Placement::Replace(pane))
        .await?;
    context.held_panes.push(pane);
    if args.positionals.is_empty() {
        Ok(())
    } else {
        arrange::set_meta(pane, COMMAND_KEY, Some(&format_start_command(args)))
    }
}

/// Builds the spawn options from `args`. The pane stays open until the context releases it.
fn build_launch(
    caller: &Caller,
    args: &Args,
    origin: Option<PaneLocation>,
    default_program: Program,
) -> Result<Launch> {
    // Validate the `-F` format first, so that an invalid one does not leave a pane behind.
    if let Some(format) = args.get_value('F') {
        expand_variables(format, origin)?;
    }
    let program = match &args.positionals[..] {
        [] => default_program,
        [line] if line.is_empty() => default_program,
        [line] => Program::Command(line.clone()),
        argv => Program::Argv(argv.to_vec()),
    };
    let launch = Launch::new(caller, &program)?;
    match args.get_value('c') {
        Some(directory) => launch.set_directory(&expand_variables(directory, origin)?),
        None if program == Program::Again => {}
        None => launch.set_directory("."),
    }
    let inherited_variables =
        state::read_state(|state| state.variables.get(&origin?.session.id).cloned());
    let inherited_variables = inherited_variables
        .iter()
        .flatten()
        .map(String::as_str)
        .filter(|_| program != Program::Again);
    for variable in inherited_variables.chain(args.get_values('e')) {
        let create_error =
            || Error::invalid(format!("invalid -e value {variable:?}: expected NAME=VALUE"));
        let (name, value) = variable.split_once('=').ok_or_else(create_error)?;
        launch.set_variable(name, Some(value));
    }
    launch.set_keep_open(KeepOpen::Always);
    launch.set_meta(COMMAND_KEY, &format_start_command(args));
    Ok(launch)
}

fn format_start_command(args: &Args) -> String {
    let mut line = args.positionals.join(" ");
    line.truncate(line.floor_char_boundary(MAX_COMMAND_BYTES));
    line
}

fn apply_window_name(pane: PaneId, args: &Args) -> Result<()> {
    let name = args
        .get_value('n')
        .map(|name| expand_variables(name, LayoutSnapshot::from_server()?.find_pane(pane).ok()))
        .transpose()?;
    arrange::rename_tab(pane, name.as_deref().filter(|name| !name.is_empty()))
}

fn print_new_pane(
    context: &mut Context,
    args: &Args,
    pane: PaneId,
    default_format: &str,
) -> Result<()> {
    if !args.has_flag('P') {
        return Ok(());
    }
    let format = args.get_value('F').unwrap_or(default_format);
    let snapshot = LayoutSnapshot::from_server()?;
    context.print_line(&expand_variables(format, Some(snapshot.find_pane(pane)?))?)
}
