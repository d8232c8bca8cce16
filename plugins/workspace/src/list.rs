//! Commands that list sessions, tabs and panes.

use std::fmt::Write;

use witty_sdk::output::ResultFormats;
use witty_sdk::text::{escape_line, split_os_string};
use witty_sdk::{Call, Error, PaneId, Report, Result, SessionId, command, data, layout};

use crate::metadata::PaneInfo;

#[data]
pub struct Session {
    id: SessionId,
    name: String,
    /// The working directory of new panes when -s selects this session
    cwd: String,
    /// The bytes of `cwd` in base64, if they are not UTF-8
    #[serde(skip_serializing_if = "Option::is_none")]
    cwd_base64: Option<String>,
    /// True if the session contains the current pane
    current: bool,
    tabs: Vec<Tab>,
    /// True if `-s` selected this session, whose heading is then omitted.
    #[serde(skip)]
    is_selected: bool,
}

#[data]
pub struct Tab {
    /// The 1-based index of the tab in its session
    number: usize,
    title: String,
    /// True if the tab contains the current pane
    current: bool,
    /// True if only the focused pane is shown
    zoomed: bool,
    /// The tab's focused pane
    pane: PaneId,
    panes: Vec<Pane>,
}

#[data]
pub struct Pane {
    id: PaneId,
    title: String,
    /// True for the caller's pane or, if the caller is outside any pane, the focused pane
    current: bool,
    cols: u16,
    rows: u16,
    /// The program's exit code, if it has exited
    exit_code: Option<u8>,
}

pub fn into_pane_ids(session: layout::Session) -> impl Iterator<Item = PaneId> {
    session.tabs.into_iter().flat_map(|tab| tab.panes).map(|pane| pane.id)
}

pub fn format_current_marker(is_current: bool) -> &'static str {
    if is_current { "*" } else { "" }
}

impl Report for Session {
    fn text(self) -> String {
        let mut text = String::new();
        if !self.is_selected {
            _ = writeln!(
                text,
                "Session {} {:?}{}",
                self.id,
                self.name,
                if self.current { " *" } else { "" }
            );
        }
        for tab in self.tabs {
            _ = writeln!(
                text,
                "{}\t{}\t{}\tpane:{}",
                tab.number,
                escape_line(&tab.title),
                format_current_marker(tab.current),
                tab.pane
            );
            for Pane { id, title, current, cols, rows, .. } in tab.panes {
                let title = escape_line(&title);
                _ = writeln!(
                    text,
                    "  {id}\t{title}\t{}\t{cols}x{rows}",
                    format_current_marker(current)
                );
            }
        }
        text
    }
}

fn collect_sessions(call: &Call) -> Result<Vec<Session>> {
    let current_pane = layout::get_current_pane(&call.caller)?;
    let convert_pane = |pane: layout::Pane| Pane {
        id: pane.id,
        title: pane.title,
        current: Some(pane.id) == current_pane,
        cols: pane.size.cols,
        rows: pane.size.rows,
        exit_code: pane.exit.map(|exit| exit.code),
    };
    let convert_tab = |(number, tab): (usize, layout::Tab)| {
        let panes: Vec<_> = tab.panes.into_iter().map(convert_pane).collect();
        let is_current = panes.iter().any(|pane| pane.current);
        Tab {
            number,
            title: tab.title,
            current: is_current,
            zoomed: tab.zoomed,
            pane: tab.focus,
            panes,
        }
    };
    let convert_session = |session: layout::Session| {
        let tabs: Vec<_> = (1..).zip(session.tabs).map(convert_tab).collect();
        let is_current = tabs.iter().any(|tab| tab.current);
        let is_selected = call.caller.session() == Some(session.id);
        let (cwd, cwd_base64) = split_os_string(&session.directory);
        Session {
            id: session.id,
            name: session.name,
            cwd,
            cwd_base64,
            current: is_current,
            tabs,
            is_selected,
        }
    };
    Ok(layout::sessions()?.into_iter().map(convert_session).collect())
}

/// List the sessions, with their tabs and panes.
///
/// `*` marks the current pane, its tab and its session. Inside a pane, that pane is current.
#[command("list", effect = reads)]
pub async fn list_all(call: &Call) -> Result<Vec<Session>> {
    let mut sessions = collect_sessions(call)?;
    sessions.retain(|session| session.is_selected || call.caller.session().is_none());
    Ok(sessions)
}

impl Report for Tab {
    fn text(self) -> String {
        let zoom_marker = if self.zoomed { "\tzoomed" } else { "" };
        format!(
            "{}\t{}\t{}\t{} panes{zoom_marker}\n",
            self.number,
            escape_line(&self.title),
            format_current_marker(self.current),
            self.panes.len()
        )
    }
}

/// List the tabs of the current session.
#[command("list tabs", effect = reads)]
pub async fn list_tabs(call: &Call) -> Result<Vec<Tab>> {
    Ok(collect_sessions(call)?
        .into_iter()
        .filter(|session| session.current)
        .flat_map(|session| session.tabs)
        .collect())
}

#[data]
pub struct PaneListEntry {
    #[serde(flatten)]
    info: PaneInfo,
    /// True for the caller's pane or, if the caller is outside any pane, the focused pane
    current: bool,
}

impl Report for PaneListEntry {
    fn text(self) -> String {
        let PaneInfo { id, title, cols, rows, .. } = self.info;
        let title = escape_line(&title);
        format!("{id}\t{title}\t{}\t{cols}x{rows}\n", format_current_marker(self.current))
    }
}

/// List the panes of the current session.
#[command("list panes", alias = "splits", effect = reads)]
pub async fn list_panes(
    call: &Call,
    /// Only panes with this metadata (see `pane set`), in all sessions unless -s selects one
    #[param(value_name = "KEY=VALUE")]
    r#where: Vec<String>,
    /// List the panes of all sessions
    all: bool,
) -> Result<Vec<PaneListEntry>> {
    let filters = r#where.iter().map(|pair| {
        pair.split_once('=').ok_or_else(|| {
            Error::invalid(format!("invalid value {pair:?} for --where: expected KEY=VALUE"))
        })
    });
    let filters = filters.collect::<Result<Vec<_>>>()?;
    let includes_all_sessions = all || !filters.is_empty() && call.caller.session().is_none();
    let tabs = collect_sessions(call)?
        .into_iter()
        .filter(|session| session.current || includes_all_sessions)
        .flat_map(|session| session.tabs);
    // If `describe_pane` fails, the pane has closed since the snapshot.
    let describe_pane = |pane: Pane| {
        let details = layout::describe_pane(pane.id).ok()?;
        let has_metadata = |&(key, value): &(&str, &str)| {
            details.meta.iter().any(|entry| entry.0 == key && entry.1 == value)
        };
        if !filters.iter().all(has_metadata) {
            return None;
        }
        // Reading the process from /proc is most of the cost, and the plain output does not use it.
        let process = call
            .formats
            .contains(ResultFormats::STRUCTURED)
            .then(|| layout::get_foreground_process(pane.id).ok()?);
        Some(PaneListEntry {
            info: PaneInfo::new(details, process.flatten()),
            current: pane.current,
        })
    };
    Ok(tabs.flat_map(|tab| tab.panes).filter_map(describe_pane).collect())
}
