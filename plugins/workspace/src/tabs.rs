//! Commands for tabs, which are numbered from 1 within the current session.

use witty_sdk::layout::{self, Tab};
use witty_sdk::output::PaneResult;
use witty_sdk::{Call, Error, ErrorKind, PaneId, Result, arrange, command, data};

use crate::panes::CloseResult;
use crate::sessions;

/// The tabs of the current session.
struct TabList {
    tabs: Vec<Tab>,
    /// The index of the tab that contains the current pane.
    current_index: usize,
}

impl TabList {
    fn from_call(call: &Call) -> Result<Self> {
        let pane = layout::find_pane(&call.caller, None)?;
        let tabs = sessions::find_session_of_pane(pane)?.tabs;
        let current_index = tabs
            .iter()
            .position(|tab| tab.panes.iter().any(|other_pane| other_pane.id == pane))
            .unwrap_or_default();
        Ok(Self { tabs, current_index })
    }

    fn get_tab(&self, number: Option<usize>) -> Result<&Tab> {
        let number = number.unwrap_or(self.current_index + 1);
        let create_error = || {
            Error::new(
                ErrorKind::NotFound,
                format!("tab not found: {number}; expected 1 to {}", self.tabs.len()),
            )
        };
        self.tabs.get(number.wrapping_sub(1)).ok_or_else(create_error)
    }

    /// Returns the current index plus `offset`, wrapping around at the ends.
    fn get_relative_index(&self, offset: isize) -> usize {
        (self.current_index as isize + offset).rem_euclid(self.tabs.len() as isize) as usize
    }
}

fn select_relative_tab(call: &Call, offset: isize) -> Result<PaneResult> {
    let tab_list = TabList::from_call(call)?;
    focus_pane(call, tab_list.tabs[tab_list.get_relative_index(offset)].focus)
}

fn focus_pane(call: &Call, pane: PaneId) -> Result<PaneResult> {
    arrange::focus(&call.caller, pane).map(|()| PaneResult { pane })
}

/// Close a tab and terminate the processes in its panes.
#[command("tab close", alias = "kill", effect = destroys)]
pub async fn close_tab(
    call: &Call,
    /// The tab number; by default, the current tab
    #[param(positional, value_name = "N")]
    tab: Option<usize>,
) -> Result<CloseResult> {
    CloseResult::close_panes(
        TabList::from_call(call)?.get_tab(tab)?.panes.iter().map(|pane| pane.id),
    )
}

/// Switch to the next tab.
#[command("tab next")]
pub async fn select_next_tab(call: &Call) -> Result<PaneResult> {
    select_relative_tab(call, 1)
}

/// Switch to the previous tab.
#[command("tab prev")]
pub async fn select_previous_tab(call: &Call) -> Result<PaneResult> {
    select_relative_tab(call, -1)
}

/// Switch to a tab.
#[command("tab select")]
pub async fn select_tab(
    call: &Call,
    /// The tab number
    #[param(positional, value_name = "N")]
    index: usize,
) -> Result<PaneResult> {
    focus_pane(call, TabList::from_call(call)?.get_tab(Some(index))?.focus)
}

#[data]
pub enum TabDirection {
    Left,
    Right,
}

/// Move the current tab by one position, wrapping around at the ends.
#[command("tab move")]
pub async fn move_tab(
    call: &Call,
    #[param(positional)] direction: TabDirection,
) -> Result<PaneResult> {
    let tab_list = TabList::from_call(call)?;
    let pane = tab_list.get_tab(None)?.focus;
    let offset = if matches!(direction, TabDirection::Left) { -1 } else { 1 };
    arrange::move_tab(pane, tab_list.get_relative_index(offset) as u32)?;
    Ok(PaneResult { pane })
}

/// Rename a tab.
///
/// A single argument is the new name of the current tab.
#[command("tab rename")]
pub async fn rename_tab(
    call: &Call,
    /// The tab number
    #[param(positional, value_name = "N")]
    tab: Option<String>,
    /// The new name; an empty string restores the pane's title
    #[param(positional)]
    name: Option<String>,
) -> Result<PaneResult> {
    let (number, name) = sessions::parse_number_and_name(tab, name)?;
    let pane = TabList::from_call(call)?.get_tab(number.map(|number| number as usize))?.focus;
    arrange::rename_tab(pane, Some(&*name).filter(|name| !name.is_empty()))?;
    Ok(PaneResult { pane })
}
