//! Commands that close, move and resize panes.

use witty_sdk::arrange::{self, Destination};
use witty_sdk::output::PaneResult;
use witty_sdk::spawn::Split;
use witty_sdk::{Call, Error, ErrorKind, PaneId, Report, Result, SessionId, command, data, layout};

use crate::create::{SplitDirection, parse_size};
use crate::list::into_pane_ids;
use crate::target::Target;

#[data]
pub struct CloseResult {
    /// The panes that were closed
    closed: Vec<PaneId>,
}

impl CloseResult {
    pub fn close_panes(panes: impl IntoIterator<Item = PaneId>) -> Result<Self> {
        let mut closed_panes = Vec::new();
        for pane in panes {
            match arrange::close(pane) {
                Ok(()) => closed_panes.push(pane),
                // The pane has exited and closed in the meantime.
                Err(error) if error.kind == ErrorKind::Ended => {}
                Err(error) => return Err(error),
            }
        }
        Ok(Self { closed: closed_panes })
    }
}

impl Report for CloseResult {
    fn text(self) -> String {
        String::new()
    }
}

/// Close a pane and terminate its processes.
#[command("split close", alias = "kill", effect = destroys)]
pub async fn close_split(call: &Call, #[param(group)] target: Target) -> Result<PaneResult> {
    target.apply_to_pane(call, arrange::close)
}

/// Close a pane, or all panes that you created, and terminate their processes.
#[command("pane close", effect = destroys)]
pub async fn close_pane(
    call: &Call,
    #[param(group)] target: Target,
    /// Close all panes created from your pane or, outside one, your directory; with -p, only that
    mine: bool,
) -> Result<CloseResult> {
    let identity = mine.then(|| layout::get_identity(&call.caller)).transpose()?;
    let is_allowed = |pane| {
        layout::describe_pane(pane)
            .is_ok_and(|details| identity.is_none() || details.owner == identity)
    };
    if mine && target.pane.is_none() {
        let sessions = layout::sessions()?
            .into_iter()
            .filter(|session| call.caller.session().is_none_or(|id| id == session.id));
        return CloseResult::close_panes(
            sessions.flat_map(into_pane_ids).filter(|&pane| is_allowed(pane)),
        );
    }
    let pane = target.find_pane(call)?;
    if !is_allowed(pane) {
        let message = format!("cannot close pane {pane} with --mine: another caller created it");
        return Err(Error::new(ErrorKind::Conflict, message));
    }
    arrange::close(pane)?;
    Ok(CloseResult { closed: vec![pane] })
}

/// Move a pane next to another pane or into a new tab. Its program keeps running.
#[command("pane move")]
pub async fn move_pane(
    call: &Call,
    #[param(group)] target: Target,
    /// The destination pane, such as `self`; by default, a new tab
    #[param(value_name = "ID")]
    to: Option<String>,
    /// `v` puts it to the right of the destination, `h` below
    #[param(default = "vertical")]
    direction: SplitDirection,
    /// The moved pane's fraction of the space
    #[param(default = 0.5)]
    ratio: f32,
    /// The session of the new tab; by default, the pane's session
    #[param(value_name = "ID")]
    to_session: Option<SessionId>,
) -> Result<PaneResult> {
    target.apply_to_pane(call, |pane| {
        let destination = match (to, to_session) {
            (Some(_), Some(_)) => {
                return Err(Error::invalid("options --to and --to-session are mutually exclusive"));
            }
            (Some(to), None) => Destination::Split(Split {
                target: target.scope.find_pane(call, Some(&to))?,
                axis: direction.into(),
                ratio,
            }),
            (None, Some(session)) => Destination::Tab(session),
            (None, None) => {
                Destination::Tab(layout::describe_pane(pane)?.place.unwrap_or_default().0)
            }
        };
        arrange::move_pane(pane, destination)
    })
}

/// Swap the positions of two panes.
#[command("pane swap")]
pub async fn swap_panes(
    call: &Call,
    /// The other pane
    #[param(positional, value_name = "ID")]
    other: String,
    #[param(group)] target: Target,
) -> Result<PaneResult> {
    target.apply_to_pane(call, |pane| {
        arrange::swap(pane, target.scope.find_pane(call, Some(&other))?)
    })
}

#[data]
pub struct ResizeResult {
    pane: PaneId,
    cols: u16,
    rows: u16,
}

impl Report for ResizeResult {
    fn text(self) -> String {
        format!("{}x{}\n", self.cols, self.rows)
    }
}

/// Resize a pane as far as adjacent panes allow, and print the resulting size.
///
/// With no adjacent pane, the tab is resized, unless a viewer is showing it.
#[command("pane resize")]
pub async fn resize_pane(
    call: &Call,
    #[param(group)] target: Target,
    /// The width and height
    #[param(value_name = "COLSxROWS")]
    size: Option<String>,
    /// The width, in columns
    cols: Option<u16>,
    /// The height, in rows
    rows: Option<u16>,
) -> Result<ResizeResult> {
    let size = size.as_deref().map(parse_size).transpose()?;
    let cols = cols.or(size.map(|size| size.cols));
    let rows = rows.or(size.map(|size| size.rows));
    if cols.or(rows).is_none() {
        return Err(Error::invalid("missing size: expected --size, --cols or --rows"));
    }
    let pane = target.find_pane(call)?;
    arrange::resize(pane, cols, rows)?;
    let size = layout::describe_pane(pane)?.pane.size;
    Ok(ResizeResult { pane, cols: size.cols, rows: size.rows })
}

/// Rotate the panes of a tab: each moves to the position of the next.
#[command("split rotate")]
pub async fn rotate_panes(call: &Call, #[param(group)] target: Target) -> Result<PaneResult> {
    target.apply_to_pane(call, arrange::rotate)
}

/// Toggle zoom: maximize a pane in its tab, or restore the layout.
#[command("split zoom")]
pub async fn toggle_zoom(call: &Call, #[param(group)] target: Target) -> Result<PaneResult> {
    target.apply_to_pane(call, |pane| {
        let mut tabs = layout::sessions()?.into_iter().flat_map(|session| session.tabs);
        let is_zoomed = tabs.any(|tab| tab.zoomed && tab.focus == pane);
        arrange::zoom(pane, !is_zoomed)
    })
}
