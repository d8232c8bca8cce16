//! The options with which a pane's program is started.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::mpsc;
use witty_sys::{Environment, decode_os_string};
use witty_term::Size;

use super::capture::CaptureEvent;
use crate::environment::shell::get_shell;
use crate::environment::variables::EnvironmentOverrides;
use crate::error::Result;
use crate::id::PaneId;

/// The program that a pane runs.
#[derive(Clone, Debug, Default)]
pub enum Program {
    /// The caller's shell.
    #[default]
    Shell,
    /// An [encoded](witty_sys::encode_os_string) command line, run by the caller's shell.
    Command(String),
    /// A program and its arguments, with no shell.
    Argv(Vec<OsString>),
    /// The program and options of the pane that is replaced. In a new pane, the caller's shell.
    Previous,
}

/// The condition under which a pane stays open after its program exits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs, reason = "the variant names are self-explanatory")]
pub enum KeepOpen {
    #[default]
    Never,
    OnFailure,
    Always,
}

/// The options for starting a program in a pane.
#[derive(Clone, Debug, Default)]
pub struct SpawnOptions {
    /// The program to run.
    pub program: Program,
    /// The working directory. Defaults to that of the caller's target session, else the caller's.
    pub directory: Option<PathBuf>,
    /// Overrides of the caller's environment.
    pub variables: EnvironmentOverrides,
    /// The size of a new tab until a viewer shows it. Defaults to the active viewer's size.
    pub size: Option<Size>,
    /// The condition under which the pane stays open after the program exits.
    pub keep_open: KeepOpen,
    /// Moves the user's focus to the pane.
    pub should_focus: bool,
    /// The pane's name, in the caller's scope.
    pub name: Option<String>,
    /// Returns the pane that already has `name`, if any, and respawns it if its program has exited.
    pub should_reuse: bool,
    /// The pane's initial metadata entries.
    pub metadata: BTreeMap<String, String>,
    /// Makes the caller the pane's owner. False for a pane that a user opens in a viewer.
    pub is_owned: bool,
    /// True for a pane that is restored from saved sessions.
    pub is_restored: bool,
    /// Excludes the pane from saved sessions.
    pub is_transient: bool,
    /// Receives the program's stdout and stderr, which are then pipes instead of the PTY.
    pub capture: Option<mpsc::Sender<CaptureEvent>>,
    /// Called just before the program starts.
    pub start_hook: Option<StartHook>,
}

type StartCallback = dyn Fn(PaneId, &Program) -> Result<()> + Send + Sync;

/// Receives the pane's id and the resolved program. An error cancels the spawn.
#[derive(Clone)]
pub struct StartHook(pub Arc<StartCallback>);

impl fmt::Debug for StartHook {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("StartHook")
    }
}

impl Program {
    pub(crate) fn build_argv(&self, environment: &Environment) -> Vec<OsString> {
        match self {
            Self::Shell | Self::Previous => vec![get_shell(environment)],
            Self::Command(line) => {
                vec![get_shell(environment), "-c".into(), decode_os_string(line)]
            }
            Self::Argv(argv) => argv.clone(),
        }
    }
}
