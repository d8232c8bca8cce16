//! Commands that move the focus and scroll the viewport.

use witty_sdk::output::PaneResult;
use witty_sdk::{Call, Error, ErrorKind, PaneId, Report, Result, arrange, command, data, layout};

use crate::target::Target;

#[data]
pub enum FocusDirection {
    Up,
    Down,
    Left,
    Right,
}

/// Focus the adjacent pane in a direction, and make it your current pane.
#[command("focus")]
pub async fn focus_direction(
    call: &Call,
    #[param(positional)] direction: FocusDirection,
) -> Result<PaneResult> {
    let (layout_direction, preposition) = match direction {
        FocusDirection::Up => (layout::Direction::Up, "above"),
        FocusDirection::Down => (layout::Direction::Down, "below"),
        FocusDirection::Left => (layout::Direction::Left, "left of"),
        FocusDirection::Right => (layout::Direction::Right, "right of"),
    };
    let source_pane = layout::find_pane(&call.caller, None)?;
    // Fail at an edge. Otherwise the caller would type into the pane that it intended to leave.
    let create_error = || {
        Error::new(ErrorKind::NotFound, format!("no pane found {preposition} pane {source_pane}"))
    };
    let pane = layout::find_neighbor(source_pane, layout_direction)?.ok_or_else(create_error)?;
    arrange::focus(&call.caller, pane).map(|()| PaneResult { pane })
}

/// Focus a pane in any tab or session, and make it your current pane.
#[command("pane focus")]
pub async fn focus_pane(call: &Call, #[param(group)] target: Target) -> Result<PaneResult> {
    target.apply_to_pane(call, |pane| arrange::focus(&call.caller, pane))
}

#[data]
pub enum ScrollTarget {
    Top,
    Bottom,
    PageUp,
    PageDown,
}

#[data]
pub struct ScrollResult {
    pane: PaneId,
    /// The number of viewers that show the pane and were scrolled
    viewers: u32,
}

impl Report for ScrollResult {
    fn text(self) -> String {
        String::new()
    }

    fn format_note(&self) -> String {
        match self.viewers {
            0 => format!(
                "note: no viewer shows pane {}; `witty get-text -n N` reads its scrollback\n",
                self.pane
            ),
            _ => String::new(),
        }
    }
}

/// Scroll a pane in the viewers that show it.
///
/// This does not affect the output of `get-text`.
#[command("scroll-to")]
pub async fn scroll_pane(
    call: &Call,
    #[param(positional)] to: ScrollTarget,
    #[param(group)] target: Target,
) -> Result<ScrollResult> {
    let pages = match to {
        ScrollTarget::Top => i32::MIN,
        ScrollTarget::Bottom => i32::MAX,
        ScrollTarget::PageUp => -1,
        ScrollTarget::PageDown => 1,
    };
    let pane = target.find_pane(call)?;
    Ok(ScrollResult { pane, viewers: arrange::scroll(pane, pages)? })
}
