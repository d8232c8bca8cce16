//! Commands that start programs in tabs and splits.

use witty_sdk::layout::{self, Scope};
use witty_sdk::spawn::{Axis, Placement, Split};
use witty_sdk::{Call, Error, ErrorKind, Result, Size, command, data, params};

use crate::spawn_options::{NameOptions, SpawnRequest, SpawnResult, StartOptions};
use crate::target::Target;

#[params]
pub struct NewTabOptions {
    /// The size of the tab while no viewer is attached
    #[param(value_name = "COLSxROWS")]
    size: Option<String>,
    #[param(group)]
    name_options: NameOptions,
    #[param(group)]
    scope: Scope,
    #[param(group)]
    start_options: StartOptions,
}

impl NewTabOptions {
    async fn create_tab(self, call: &Call, command: Option<String>) -> Result<SpawnResult> {
        let size = self.size.as_deref().map(parse_size).transpose()?;
        let request = SpawnRequest {
            command,
            placement: Placement::Tab,
            size,
            name_options: Some(self.name_options),
            scope: &self.scope,
        };
        self.start_options.spawn_pane(call, request).await
    }
}

pub fn parse_size(text: &str) -> Result<Size> {
    text.split_once(['x', 'X'])
        .and_then(|(cols, rows)| Some(Size { cols: cols.parse().ok()?, rows: rows.parse().ok()? }))
        .ok_or_else(|| {
            Error::invalid(format!("invalid size {text:?}: expected COLSxROWS, such as 120x40"))
        })
}

/// Create a tab, and print the id of its pane.
#[command("tab create", waits)]
pub async fn create_tab(
    call: &Call,
    /// A shell command to run; by default, an interactive shell
    #[param(value_name = "COMMAND", os_string)]
    cmd: Option<String>,
    #[param(group)] options: NewTabOptions,
) -> Result<SpawnResult> {
    options.create_tab(call, cmd).await
}

/// Run a command in a new tab, and print the id of its pane.
#[command("run", waits)]
pub async fn run_in_tab(
    call: &Call,
    /// A shell command to run
    #[param(positional, os_string)]
    command: Option<String>,
    #[param(group)] options: NewTabOptions,
) -> Result<SpawnResult> {
    if command.is_none() && !options.start_options.has_program() {
        return Err(Error::invalid(
            "missing command: expected a shell command, or a program after --",
        ));
    }
    options.create_tab(call, command).await
}

#[data]
pub enum SplitDirection {
    Vertical,
    Horizontal,
}

impl From<SplitDirection> for Axis {
    fn from(direction: SplitDirection) -> Self {
        match direction {
            SplitDirection::Vertical => Self::SideBySide,
            SplitDirection::Horizontal => Self::Stacked,
        }
    }
}

/// Split a pane, and print the id of the new pane.
///
/// If there is no pane to split, a tab is created.
#[command("split", waits)]
pub async fn split_pane(
    call: &Call,
    /// `v` puts the new pane on the right, `h` below
    #[param(positional)]
    direction: SplitDirection,
    /// A shell command to run; by default, an interactive shell
    #[param(value_name = "COMMAND", os_string)]
    cmd: Option<String>,
    #[param(group)] target: Target,
    /// The new pane's fraction of the space
    #[param(default = 0.5)]
    ratio: f32,
    #[param(group)] name_options: NameOptions,
    #[param(group)] start_options: StartOptions,
) -> Result<SpawnResult> {
    let placement = match target.find_pane(call) {
        Err(_) if target.pane.is_none() && layout::get_current_pane(&call.caller)?.is_none() => {
            Placement::Tab
        }
        target_pane => {
            Placement::Split(Split { target: target_pane?, axis: direction.into(), ratio })
        }
    };
    let request = SpawnRequest {
        command: cmd,
        placement,
        size: None,
        name_options: Some(name_options),
        scope: &target.scope,
    };
    start_options.spawn_pane(call, request).await
}

/// Restart a pane's program, or replace it with another, on a cleared screen.
///
/// The pane keeps its id, name and metadata.
#[command("pane respawn", effect = destroys, waits)]
pub async fn respawn_pane(
    call: &Call,
    #[param(group)] target: Target,
    /// A shell command to run; by default, the pane's previous command
    #[param(value_name = "COMMAND", os_string)]
    cmd: Option<String>,
    /// Terminate the program if it is still running
    force: bool,
    #[param(group)] start_options: StartOptions,
) -> Result<SpawnResult> {
    let pane = target.find_pane(call)?;
    if !force && layout::describe_pane(pane)?.pane.exit.is_none() {
        return Err(Error::new(
            ErrorKind::Conflict,
            format!("pane {pane} is still running; pass --force to terminate its program"),
        ));
    }
    let request = SpawnRequest {
        command: cmd,
        placement: Placement::Replace(pane),
        size: None,
        name_options: None,
        scope: &target.scope,
    };
    start_options.spawn_pane(call, request).await
}
