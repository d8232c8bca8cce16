//! Panels: named, persistent background shells that return each command's output and exit code.

mod panel;
mod shell;
mod submit;

use witty_sdk::keys::tmux;
use witty_sdk::layout::{self, Scope};
use witty_sdk::output::PaneResult;
use witty_sdk::screen::{self, Format};
use witty_sdk::text::escape_line;
use witty_sdk::{Call, PaneId, Report, Result, arrange, command, data, input};

use crate::panel::{Panel, PanelSelector};

witty_sdk::plugin!(commands: [shell::run_command, send_keys, read_panel, kill_panel, list_panels]);

/// Send keys to a panel, creating it if necessary. Enter is not appended.
///
/// Each KEY is a tmux key name, such as Enter, Escape, Up or C-c, or literal text.
#[command("panel send-keys", effect = destroys, waits)]
async fn send_keys(
    call: &Call,
    #[param(group)] selector: PanelSelector,
    /// The keys, in order
    #[param(positional, value_name = "KEY", os_string)]
    keys: Vec<String>,
) -> Result<PaneResult> {
    let Panel { pane, .. } = selector.find_or_create_panel(call).await?;
    input::send(&call.caller, pane, &tmux::parse_words(&keys)).await?;
    Ok(PaneResult { pane })
}

#[data]
struct ReadResult {
    /// The id of the panel's pane
    pane: PaneId,
    text: String,
    /// True if there are earlier rows, which `full` reads
    truncated: bool,
}

impl Report for ReadResult {
    fn text(self) -> String {
        self.text
    }

    fn format_note(&self) -> String {
        if self.truncated {
            "note: there are earlier rows, which --full reads\n".into()
        } else {
            String::new()
        }
    }
}

/// Print the text on a panel's screen.
#[command("panel read", effect = reads)]
async fn read_panel(
    call: &Call,
    #[param(group)] selector: PanelSelector,
    /// Include the scrollback
    full: bool,
) -> Result<ReadResult> {
    let Panel { pane, .. } = selector.find_panel(call)?;
    let stream = screen::stream_rows(pane, full.then_some(u32::MAX), 0, Format::JOIN)?;
    let text = stream.relay(call, "text", |chunk| chunk.trim_end().to_owned() + "\n").await?;
    Ok(ReadResult { pane, text, truncated: stream.get_summary().more })
}

/// Close a panel and terminate its processes.
#[command("panel kill", effect = destroys)]
async fn kill_panel(call: &Call, #[param(group)] selector: PanelSelector) -> Result<PaneResult> {
    let Panel { pane, .. } = selector.find_panel(call)?;
    arrange::close(pane).map(|()| PaneResult { pane })
}

#[data]
struct PanelListEntry {
    name: String,
    pane: PaneId,
    /// True if a command is running
    busy: bool,
}

impl Report for PanelListEntry {
    fn text(self) -> String {
        format!(
            "{}\t{}\tpane:{}\n",
            escape_line(&self.name),
            if self.busy { "busy" } else { "idle" },
            self.pane
        )
    }
}

/// List your panels.
#[command("panel list", effect = reads)]
async fn list_panels(call: &Call, #[param(group)] scope: Scope) -> Result<Vec<PanelListEntry>> {
    let scope = layout::get_scope(&scope.get_caller(call)?)?;
    let describe_panel = |pane: layout::Pane| {
        let details = layout::describe_pane(pane.id).ok()?;
        let panel = Panel::from_details(&details)?;
        let (_, name) = details.name.filter(|(name_scope, _)| *name_scope == scope)?;
        Some(PanelListEntry { name, pane: pane.id, busy: panel.is_busy().ok()? })
    };
    Ok(layout::list_panes()?.into_iter().filter_map(describe_panel).collect())
}
