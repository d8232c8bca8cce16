//! The viewer's built-in actions, which work without any plugin.
//!
//! Several have the name of a command of the `workspace` plugin, and duplicate it deliberately. The
//! action uses the focused pane's directory and does nothing at an edge, whereas the command uses
//! its caller's directory and fails.

use witty_mux::{Axis, Direction};
use witty_protocol::Clipboard;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    /// Unbinds the key, so that the program receives it.
    PassThrough,
    Prefix,
    /// Acts as `Prefix`, but only in a viewer that runs in another terminal.
    AttachPrefix,
    Detach,
    LayoutChange(LayoutChange),
    /// Moves right by this many tabs, with wraparound.
    CycleTab(isize),
    /// Selects the tab at this zero-based index.
    SelectTab(usize),
    /// Moves forward by this many sessions, with wraparound.
    CycleSession(isize),
    Focus(Direction),
    /// Scrolls by this many pages. A negative count scrolls back into history.
    ScrollPages(i32),
    ScrollToPrompt {
        is_above: bool,
    },
    Copy,
    Paste(Clipboard),
    Search,
    CopyMode,
    /// Enlarges the font by this many steps. 0 restores the configured size.
    ZoomFont(i8),
}

/// An action that modifies the layout, which a read-only viewer may not perform.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LayoutChange {
    NewSession,
    NewTab,
    Split(Axis),
    ClosePane,
    CloseTab,
    ToggleZoom,
    /// Grows the pane along the axis by this many cells.
    ResizePane(Axis, i16),
}

impl Action {
    /// Parses an action name. An action that is also a plugin command has that command's name.
    pub fn from_name(name: &str) -> Option<Self> {
        Some(match name {
            "none" => Self::PassThrough,
            "prefix" => Self::Prefix,
            "attach-prefix" => Self::AttachPrefix,
            "detach" => Self::Detach,
            "session create" => Self::LayoutChange(LayoutChange::NewSession),
            "session next" => Self::CycleSession(1),
            "session prev" => Self::CycleSession(-1),
            "tab create" => Self::LayoutChange(LayoutChange::NewTab),
            "tab close" | "tab kill" => Self::LayoutChange(LayoutChange::CloseTab),
            "tab next" => Self::CycleTab(1),
            "tab prev" => Self::CycleTab(-1),
            "split vertical" | "split v" => {
                Self::LayoutChange(LayoutChange::Split(Axis::SideBySide))
            }
            "split horizontal" | "split h" => {
                Self::LayoutChange(LayoutChange::Split(Axis::Stacked))
            }
            "split close" | "split kill" | "pane close" => {
                Self::LayoutChange(LayoutChange::ClosePane)
            }
            "split zoom" => Self::LayoutChange(LayoutChange::ToggleZoom),
            "pane wider" => Self::LayoutChange(LayoutChange::ResizePane(Axis::SideBySide, 4)),
            "pane narrower" => Self::LayoutChange(LayoutChange::ResizePane(Axis::SideBySide, -4)),
            "pane taller" => Self::LayoutChange(LayoutChange::ResizePane(Axis::Stacked, 2)),
            "pane shorter" => Self::LayoutChange(LayoutChange::ResizePane(Axis::Stacked, -2)),
            "focus left" => Self::Focus(Direction::Left),
            "focus right" => Self::Focus(Direction::Right),
            "focus up" => Self::Focus(Direction::Up),
            "focus down" => Self::Focus(Direction::Down),
            "scroll-to page-up" => Self::ScrollPages(-1),
            "scroll-to page-down" => Self::ScrollPages(1),
            "scroll-to top" => Self::ScrollPages(i32::MIN),
            "scroll-to bottom" => Self::ScrollPages(i32::MAX),
            "prompt prev" => Self::ScrollToPrompt { is_above: true },
            "prompt next" => Self::ScrollToPrompt { is_above: false },
            "copy" => Self::Copy,
            "paste" => Self::Paste(Clipboard::Main),
            "paste primary" => Self::Paste(Clipboard::Primary),
            "search" => Self::Search,
            "copy-mode" => Self::CopyMode,
            "font larger" => Self::ZoomFont(1),
            "font smaller" => Self::ZoomFont(-1),
            "font reset" => Self::ZoomFont(0),
            _ => Self::SelectTab(
                name.strip_prefix("tab select ")?.parse::<usize>().ok()?.checked_sub(1)?,
            ),
        })
    }
}
