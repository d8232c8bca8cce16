//! Commands that set and show options.

use std::collections::BTreeSet;

use witty_sdk::{Error, Result, arrange, variables};

use crate::args::Args;
use crate::context::Context;
use crate::layout_snapshot::{LayoutSnapshot, PaneLocation};
use crate::options::{self, BUILTIN_OPTIONS, REMAIN_ON_EXIT, Scope};
use crate::state;
use crate::target::TargetKind;
use crate::variables::expand_variables;

pub async fn set_option(context: &mut Context<'_>, args: &Args) -> Result<()> {
    set_option_in_scope(context, args, resolve_scope(args, args.has_flag('w')))
}

pub async fn set_window_option(context: &mut Context<'_>, args: &Args) -> Result<()> {
    set_option_in_scope(context, args, resolve_scope(args, true))
}

pub async fn show_options(context: &mut Context<'_>, args: &Args) -> Result<()> {
    show_options_in_scope(context, args, resolve_scope(args, args.has_flag('w')))
}

pub async fn show_window_options(context: &mut Context<'_>, args: &Args) -> Result<()> {
    show_options_in_scope(context, args, resolve_scope(args, true))
}

/// Returns the option's scope: fixed for a built-in option, and set by flags for a user option.
fn resolve_scope(args: &Args, is_window_option: bool) -> Scope {
    let scope = match args.get_positional(0).and_then(options::find_builtin) {
        Some(builtin_option) => builtin_option.scope,
        None if args.has_flag('s') => Scope::Server,
        None if is_window_option || args.has_flag('p') => Scope::Window,
        None => Scope::Session,
    };
    match scope {
        Scope::Window if args.has_flag('p') => Scope::Pane,
        Scope::Window if args.has_flag('g') => Scope::AllWindows,
        Scope::Session if args.has_flag('g') => Scope::AllSessions,
        scope => scope,
    }
}

fn resolve_option_target<'w>(
    context: &Context,
    snapshot: &'w LayoutSnapshot,
    args: &Args,
    scope: Scope,
) -> Result<Option<PaneLocation<'w>>> {
    let scope_name = match scope {
        Scope::Pane => "pane",
        Scope::Window => "window",
        _ => "session",
    };
    match (context.resolve_target(snapshot, args, TargetKind::Pane), args.get_value('t')) {
        (result, _) if scope.is_global() => Ok(result.ok()),
        (Err(_), Some(target)) => Err(Error::invalid(format!("no such {scope_name}: {target}"))),
        (result, _) => result.map(Some),
    }
}

fn create_unsupported_error(name: &str) -> Error {
    Error::invalid(format!("invalid option: {name} (witty does not support it)"))
}

fn set_option_in_scope(context: &mut Context, args: &Args, scope: Scope) -> Result<()> {
    let snapshot = LayoutSnapshot::from_server()?;
    let name = &*args.positionals[0];
    let choices = match options::find_builtin(name) {
        Some(builtin_option) => builtin_option.choices,
        None if name.starts_with('@') => &[],
        None => return Err(create_unsupported_error(name)),
    };
    let location = resolve_option_target(context, &snapshot, args, scope)?;
    let old_value = scope.get_option(name, location);
    let value = match args.get_positional(1) {
        _ if args.has_flag('u') => None,
        _ if args.has_flag('o') && old_value.is_some() => {
            return if args.has_flag('q') {
                Ok(())
            } else {
                Err(Error::invalid(format!("already set: {name}")))
            };
        }
        None => return Err(Error::invalid("empty value")),
        Some(value) => {
            let value =
                if args.has_flag('F') { expand_variables(value, location)? } else { value.into() };
            Some(old_value.filter(|_| args.has_flag('a')).unwrap_or_default() + &value)
        }
    };
    if let Some(value) =
        value.as_deref().filter(|value| !choices.is_empty() && !choices.contains(value))
    {
        return Err(Error::invalid(match choices {
            [only] => format!("unsupported value {value} for {name}: witty supports only {only}"),
            _ => format!("unknown value: {value}"),
        }));
    }
    store_option(&snapshot, scope, location, name, value)?;
    if name == REMAIN_ON_EXIT {
        let key = scope.get_state_key(location);
        // A global value does not apply to panes that no tmux command created.
        let is_affected = |&pane: &PaneLocation| {
            scope.get_state_key(Some(pane)) == key
                && (!scope.is_global() || pane.is_created_by_tmux())
        };
        for pane in snapshot
            .iter_panes()
            .filter(is_affected)
            .filter(|location| !context.held_panes.contains(&location.pane.id))
        {
            arrange::set_keep_open(pane.pane.id, options::get_keep_open(pane))?;
        }
    }
    Ok(())
}

/// Sets or removes an option, and deletes the options of closed panes, windows and sessions.
pub fn store_option(
    snapshot: &LayoutSnapshot,
    scope: Scope,
    location: Option<PaneLocation>,
    name: &str,
    value: Option<String>,
) -> Result<()> {
    let list_scope_keys = |pane| {
        [Scope::Pane, Scope::Window, Scope::Session].map(|scope| scope.get_state_key(Some(pane)))
    };
    let live_keys: BTreeSet<_> =
        snapshot.iter_panes().flat_map(list_scope_keys).flatten().collect();
    state::update_state(|state| {
        state.options.retain(|key, _| live_keys.contains(key) || Scope::is_global_key(key));
        let options =
            state.options.entry(scope.get_state_key(location).unwrap_or_default()).or_default();
        match value {
            Some(value) => options.insert(name.into(), value),
            None => options.remove(name),
        };
    })
}

fn show_options_in_scope(context: &mut Context, args: &Args, scope: Scope) -> Result<()> {
    let snapshot = LayoutSnapshot::from_server()?;
    let caller = context.caller;
    let location = resolve_option_target(context, &snapshot, args, scope)?;
    let scopes: Vec<_> =
        scope.iter_with_ancestors().take(if args.has_flag('A') { usize::MAX } else { 1 }).collect();
    let format_option = |name: &str| {
        let (source_scope, value) = scopes.iter().find_map(|&scope| match (name, scope) {
            ("default-shell", Scope::AllSessions) => {
                Some((scope, variables::get(caller, "SHELL").ok()??))
            }
            _ => Some((scope, scope.get_option(name, location)?)),
        })?;
        let inherited_marker = if source_scope == scope { "" } else { "*" };
        Some(if args.has_flag('v') {
            value
        } else {
            format!("{name}{inherited_marker} {}", options::quote_value(&value))
        })
    };
    let Some(name) = args.get_positional(0) else {
        let mut names: BTreeSet<_> =
            BUILTIN_OPTIONS.iter().map(|builtin_option| builtin_option.name.to_owned()).collect();
        state::read_state(|state| {
            let key = scope.get_state_key(location).unwrap_or_default();
            if let Some(scope_options) = state.options.get(&key) {
                names.extend(scope_options.keys().cloned());
            }
        });
        return names
            .iter()
            .filter_map(|name| format_option(name))
            .try_for_each(|line| context.print_line(&line));
    };
    match format_option(name) {
        Some(line) => context.print_line(&line),
        None if args.has_flag('q') || options::find_builtin(name).is_some() => Ok(()),
        None if name.starts_with('@') => Err(Error::invalid(format!("invalid option: {name}"))),
        None => Err(create_unsupported_error(name)),
    }
}
