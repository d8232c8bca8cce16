//! The supported tmux options, their scopes, and value lookup with inheritance.

use witty_sdk::Exit;
use witty_sdk::spawn::KeepOpen;

use crate::layout_snapshot::PaneLocation;
use crate::state;

pub const REMAIN_ON_EXIT: &str = "remain-on-exit";

/// The object on which an option is set.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    Server,
    Pane,
    Window,
    AllWindows,
    Session,
    AllSessions,
}

/// A built-in tmux option, as opposed to a user option (`@name`).
pub struct BuiltinOption {
    pub name: &'static str,
    pub scope: Scope,
    pub default: &'static str,
    /// The values that witty supports. If empty, any value is accepted.
    pub choices: &'static [&'static str],
}

const fn define_option(
    name: &'static str,
    scope: Scope,
    choices: &'static [&'static str],
) -> BuiltinOption {
    BuiltinOption { name, scope, default: choices[0], choices }
}

/// Defines an option that is stored and shown, but has no effect.
const fn define_cosmetic_option(
    name: &'static str,
    scope: Scope,
    default: &'static str,
) -> BuiltinOption {
    BuiltinOption { name, scope, default, choices: &[] }
}

pub const BUILTIN_OPTIONS: &[BuiltinOption] = &[
    define_option(REMAIN_ON_EXIT, Scope::Window, &["off", "on", "failed"]),
    define_option("base-index", Scope::Session, &["0"]),
    define_option("pane-base-index", Scope::Window, &["0"]),
    define_option("renumber-windows", Scope::Session, &["off"]),
    define_option("synchronize-panes", Scope::Window, &["off"]),
    define_option("focus-events", Scope::Server, &["on"]),
    define_option("mouse", Scope::Session, &["on"]),
    define_cosmetic_option("pane-active-border-style", Scope::Window, "default"),
    define_cosmetic_option("pane-border-format", Scope::Window, ""),
    define_cosmetic_option("pane-border-status", Scope::Window, "off"),
    define_cosmetic_option("pane-border-style", Scope::Window, "default"),
    define_cosmetic_option("window-active-style", Scope::Window, "default"),
    define_cosmetic_option("window-style", Scope::Window, "default"),
    define_cosmetic_option("status", Scope::Session, "on"),
    define_cosmetic_option("status-left", Scope::Session, ""),
    define_cosmetic_option("status-right", Scope::Session, ""),
    define_cosmetic_option("status-style", Scope::Session, "default"),
];

impl Scope {
    /// Returns this scope's key in `State::options`. Only global scopes need no `location`.
    pub fn get_state_key(self, location: Option<PaneLocation>) -> Option<String> {
        Some(match self {
            Self::Server => "server".into(),
            Self::AllWindows => "windows".into(),
            Self::AllSessions => "sessions".into(),
            Self::Pane => format!("%{}", location?.pane.id),
            Self::Window => format!("@{}", location?.window.id),
            Self::Session => format!("${}", location?.session.id),
        })
    }

    /// Iterates over this scope and then the scopes from which it inherits.
    pub fn iter_with_ancestors(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |scope| match scope {
            Self::Pane => Some(Self::Window),
            Self::Window => Some(Self::AllWindows),
            Self::Session => Some(Self::AllSessions),
            _ => None,
        })
    }

    pub fn is_global_key(key: &str) -> bool {
        !key.starts_with(['%', '@', '$'])
    }

    pub fn is_global(self) -> bool {
        self.get_state_key(None).is_some()
    }

    /// Returns the value of option `name` in this scope, without inheritance.
    pub fn get_option(self, name: &str, location: Option<PaneLocation>) -> Option<String> {
        let key = self.get_state_key(location)?;
        state::read_state(|state| state.options.get(&key)?.get(name).cloned()).or_else(|| {
            let builtin_option = find_builtin(name).filter(|builtin_option| {
                builtin_option.scope.iter_with_ancestors().last() == Some(self)
            });
            builtin_option.map(|builtin_option| builtin_option.default.into())
        })
    }
}

pub fn find_builtin(name: &str) -> Option<&'static BuiltinOption> {
    BUILTIN_OPTIONS.iter().find(|builtin_option| builtin_option.name == name)
}

/// Returns the value of option `name` in the innermost scope that sets it.
pub fn resolve_value(name: &str, location: Option<PaneLocation>) -> Option<String> {
    let mut scopes = [Scope::Server, Scope::Pane, Scope::Session]
        .into_iter()
        .flat_map(Scope::iter_with_ancestors);
    scopes.find_map(|scope| scope.get_option(name, location))
}

pub fn get_keep_open(location: PaneLocation) -> KeepOpen {
    match resolve_value(REMAIN_ON_EXIT, Some(location)).as_deref() {
        Some("on") => KeepOpen::Always,
        Some("failed") => KeepOpen::OnFailure,
        _ => KeepOpen::Never,
    }
}

pub fn should_stay_open(keep_open: KeepOpen, exit: Exit) -> bool {
    keep_open == KeepOpen::Always || keep_open == KeepOpen::OnFailure && exit.code != 0
}

/// Quotes `value` as in a tmux configuration file.
pub fn quote_value(value: &str) -> String {
    let escaped_value = value.replace('\\', r"\\").replace('\n', r"\n").replace('\t', r"\t");
    match value {
        "" => "''".into(),
        _ if value.contains([' ', '#', '\'', ';', '$', '{', '}', '%']) => {
            format!("\"{}\"", escaped_value.replace('"', "\\\""))
        }
        _ if value.contains('"') => format!("'{escaped_value}'"),
        _ => escaped_value,
    }
}
