//! Resolves tmux targets (`-t`), such as `session:window.pane`, `%3` or `=name`.

use witty_sdk::{Error, Result};

use crate::format::matches_glob;
use crate::layout_snapshot::{LayoutSnapshot, PaneLocation};

/// The type of object that a command acts on, which determines how a bare name is resolved.
#[derive(Clone, Copy, PartialEq)]
pub enum TargetKind {
    Session,
    Window,
    Pane,
}

pub struct TargetResolver<'a> {
    pub snapshot: &'a LayoutSnapshot,
    /// The default location, used for the omitted parts of a target.
    pub current_location: Result<PaneLocation<'a>>,
}

impl<'a> TargetResolver<'a> {
    pub fn resolve(&self, target: &str, kind: TargetKind) -> Result<PaneLocation<'a>> {
        let (session, window_and_pane) =
            target.split_once(':').map_or((None, target), |(a, b)| (Some(a), b));
        let (window, pane) =
            window_and_pane.split_once('.').map_or((window_and_pane, None), |(a, b)| (a, Some(b)));
        let window = match (session, pane) {
            (None, None) => return self.resolve_bare_name(target, kind),
            (None | Some(""), _) if window.starts_with('@') => self.find_window_by_id(window)?,
            (None, _) if window.is_empty() => self.current_location.clone()?,
            (None, _) => self.resolve_bare_name(window, TargetKind::Window)?,
            (Some(session), _) => find_window(self.find_session(session)?, window)?,
        };
        find_pane(window, pane.unwrap_or_default())
    }

    /// Returns the session for a new window, and the window index if `target` specifies one.
    pub fn resolve_new_window(&self, target: &str) -> Result<(PaneLocation<'a>, Option<u32>)> {
        let (session, window) = target.split_once(':').unwrap_or(("", target));
        match window.parse() {
            Ok(index) => Ok((self.find_session(session)?, Some(index))),
            _ if window.is_empty() => Ok((self.find_session(session)?, None)),
            _ => match self.find_session(target) {
                Ok(session) => Ok((session, None)),
                Err(_) => self
                    .resolve(target, TargetKind::Window)
                    .map(|location| (location, Some(location.get_window_index()))),
            },
        }
    }

    fn resolve_bare_name(&self, name: &str, kind: TargetKind) -> Result<PaneLocation<'a>> {
        match (name.chars().next(), kind) {
            (None, _) => self.current_location.clone(),
            (Some('%'), _) => {
                find_by_id(self.snapshot.iter_panes(), name, "pane", |location| location.pane.id)
            }
            (Some('@'), _) => self.find_window_by_id(name),
            (Some('$'), _) | (_, TargetKind::Session) => self.find_session(name),
            (_, TargetKind::Window) => (self
                .current_location
                .clone()
                .and_then(|current_location| find_window(current_location, name)))
            .or_else(|_| self.find_session(name))
            .map_err(|_| create_not_found_error("window", name)),
            (_, TargetKind::Pane) => (self
                .current_location
                .clone()
                .and_then(|current_location| find_pane(current_location, name)))
            .or_else(|_| self.resolve_bare_name(name, TargetKind::Window))
            .map_err(|_| create_not_found_error("pane", name)),
        }
    }

    fn find_session(&self, name: &str) -> Result<PaneLocation<'a>> {
        let sessions = self.snapshot.iter_sessions();
        match name.chars().next() {
            None => {
                let id = self.current_location.clone()?.session.id;
                sessions
                    .into_iter()
                    .find(|location| location.session.id == id)
                    .ok_or(create_not_found_error("session", name))
            }
            Some('$') => find_by_id(sessions, name, "session", |location| location.session.id),
            _ => find_by_name(sessions, name, "session", |location| &location.session.name),
        }
    }

    fn find_window_by_id(&self, id: &str) -> Result<PaneLocation<'a>> {
        find_by_id(self.snapshot.iter_windows(), id, "window", |location| location.window.id)
    }
}

fn find_window<'a>(session: PaneLocation<'a>, name: &str) -> Result<PaneLocation<'a>> {
    let windows = session.iter_windows();
    let active_index =
        windows.clone().position(|other_window| other_window.window.id == session.session.active);
    let window = match name {
        "" => Some(session),
        "^" | "{start}" => windows.clone().next(),
        "$" | "{end}" => windows.clone().last(),
        _ if name.starts_with('@') => {
            return find_by_id(windows, name, "window", |location| location.window.id);
        }
        _ => {
            find_by_offset(windows.clone(), active_index.unwrap_or_default(), name).or_else(|| {
                let index: u32 = name.trim_start_matches('=').parse().ok()?;
                windows.clone().find(|other_window| other_window.get_window_index() == index)
            })
        }
    };
    window.map_or_else(
        || find_by_name(windows, name, "window", |location| &location.window.title),
        Ok,
    )
}

fn find_pane<'a>(window: PaneLocation<'a>, name: &str) -> Result<PaneLocation<'a>> {
    match name {
        "" => Ok(window),
        _ if name.starts_with('%') => {
            find_by_id(window.iter_panes(), name, "pane", |location| location.pane.id)
        }
        _ => find_by_offset(window.iter_panes(), window.get_pane_index(), name)
            .or_else(|| window.iter_panes().nth(name.parse().ok()?))
            .ok_or_else(|| create_not_found_error("pane", name)),
    }
}

/// Resolves an offset such as `+` or `-2` relative to `index`, wrapping around at the ends.
fn find_by_offset<'a>(
    mut candidates: impl Iterator<Item = PaneLocation<'a>> + Clone,
    index: usize,
    name: &str,
) -> Option<PaneLocation<'a>> {
    let offset: i32 = match name {
        "+" | "{next}" => 1,
        "-" | "{previous}" => -1,
        _ => name.parse().ok().filter(|_| name.starts_with(['+', '-']))?,
    };
    let count = candidates.clone().count() as i64;
    candidates.nth((index as i64 + i64::from(offset)).rem_euclid(count) as usize)
}

fn find_by_id<'a>(
    mut candidates: impl Iterator<Item = PaneLocation<'a>>,
    name: &str,
    kind_name: &str,
    get_id: fn(&PaneLocation) -> u32,
) -> Result<PaneLocation<'a>> {
    let requested_id = name[1..].parse().ok();
    candidates
        .find(|location| Some(get_id(location)) == requested_id)
        .ok_or_else(|| create_not_found_error(kind_name, name))
}

/// Returns the unique match for `name`, trying an exact match, then a prefix, then a glob.
fn find_by_name<'a>(
    candidates: impl Iterator<Item = PaneLocation<'a>> + Clone,
    name: &str,
    kind_name: &str,
    get_name: fn(PaneLocation<'a>) -> &'a str,
) -> Result<PaneLocation<'a>> {
    let exact_name = name.strip_prefix('=');
    let name = exact_name.unwrap_or(name);
    let matchers: [&dyn Fn(&str) -> bool; 3] = [
        &|candidate_name| candidate_name == name,
        &|candidate_name| candidate_name.starts_with(name),
        &|candidate_name| {
            name.contains(['*', '?', '[']) && matches_glob(name, candidate_name).unwrap_or(false)
        },
    ];
    for matcher in &matchers[..if exact_name.is_some() { 1 } else { matchers.len() }] {
        let mut matches = candidates.clone().filter(|&location| matcher(get_name(location)));
        match (matches.next(), matches.next()) {
            (Some(only), None) => return Ok(only),
            (Some(_), Some(_)) => break,
            (None, _) => {}
        }
    }
    Err(create_not_found_error(kind_name, name))
}

fn create_not_found_error(kind_name: &str, name: &str) -> Error {
    Error::invalid(format!("can't find {kind_name}: {name}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::layout_snapshot::tests::create_snapshot;

    /// Resolves `target` with `%1` as the current pane, and returns the pane id or the error.
    fn resolve_pane_id(target: &str, kind: TargetKind) -> Result<u32, String> {
        let snapshot = create_snapshot();
        let resolver =
            TargetResolver { snapshot: &snapshot, current_location: snapshot.find_pane(1) };
        resolver
            .resolve(target, kind)
            .map(|location| location.pane.id)
            .map_err(|error| error.message)
    }

    #[test]
    fn resolves_ids_names_indexes_and_offsets() {
        let cases = [
            ("", 1),
            ("%4", 4),
            ("@2", 3),
            ("$2", 4),
            ("build:edit.1", 2),
            ("build:5", 3),
            ("=build:lo", 3),
            ("builde", 4),
            (":$", 3),
            (":+", 3),
            (".-", 2),
            ("1", 2),
        ];
        for (target, expected) in cases {
            assert_eq!(resolve_pane_id(target, TargetKind::Pane), Ok(expected), "{target:?}");
        }
    }

    #[test]
    fn rejects_unknown_and_ambiguous_targets() {
        let cases = [
            ("buil", "can't find session: buil"),
            ("=builde", "can't find session: builde"),
            ("build:1", "can't find window: 1"),
            ("build:edit.2", "can't find pane: 2"),
            ("builder:.%1", "can't find pane: %1"),
        ];
        for (target, expected) in cases {
            assert_eq!(resolve_pane_id(target, TargetKind::Session), Err(expected.into()));
        }
    }
}
