//! The variables of tmux format strings. Each is computed only if a format uses it.

use witty_sdk::screen::{self, Format};
use witty_sdk::{Result, layout};

use crate::format::{self, format_bool};
use crate::layout_snapshot::{COMMAND_KEY, PaneLocation, TITLE_KEY};
use crate::{TMUX_VERSION, options};

pub fn expand_variables(format: &str, location: Option<PaneLocation>) -> Result<String> {
    format::expand_format(format, &|name| match name {
        "version" => Some(TMUX_VERSION.into()),
        "pid" => Some(layout::get_server().ok()?.pid.to_string()),
        "socket_path" => Some(layout::get_server().ok()?.socket),
        _ if name.starts_with('@') || name.contains('-') => options::resolve_value(name, location),
        _ => get_variable(location?, name),
    })
}

fn get_variable(location: PaneLocation, name: &str) -> Option<String> {
    let PaneLocation { session, window, pane } = location;
    let get_origin = || layout::describe_pane(pane.id).ok()?.origin;
    let get_status = || screen::get_status(pane.id).ok();
    let get_foreground = || layout::get_foreground_process(pane.id).ok()?;
    let is_active = window.id == session.active;
    Some(match name {
        "session_id" => format!("${}", session.id),
        "session_name" => session.name.clone(),
        "session_path" => session.directory.clone(),
        "session_windows" => session.tabs.len().to_string(),
        "session_created" => (session.created / 1000).to_string(),
        "session_attached" => session.viewers.to_string(),

        "window_id" => format!("@{}", window.id),
        "window_index" => location.get_window_index().to_string(),
        "window_name" => window.title.clone(),
        "window_active" => format_bool(is_active),
        "window_panes" => window.panes.len().to_string(),
        "window_width" => window.size.cols.to_string(),
        "window_height" => window.size.rows.to_string(),
        "window_zoomed_flag" => format_bool(window.zoomed),
        "window_flags" | "window_raw_flags" => {
            "*".repeat(is_active.into()) + &"Z".repeat(window.zoomed.into())
        }

        "pane_id" => format!("%{}", pane.id),
        "pane_index" => location.get_pane_index().to_string(),
        "pane_title" => location.get_metadata(TITLE_KEY).unwrap_or_else(|| pane.title.clone()),
        "pane_active" => format_bool(pane.id == window.focus),
        "pane_width" => pane.size.cols.to_string(),
        "pane_height" => pane.size.rows.to_string(),
        "pane_left" => get_origin()?.0.to_string(),
        "pane_top" => get_origin()?.1.to_string(),
        "pane_right" => (get_origin()?.0 + pane.size.cols - 1).to_string(),
        "pane_bottom" => (get_origin()?.1 + pane.size.rows - 1).to_string(),
        "pane_at_left" => format_bool(get_origin()?.0 == 0),
        "pane_at_top" => format_bool(get_origin()?.1 == 0),
        "pane_at_right" => format_bool(get_origin()?.0 + pane.size.cols >= window.size.cols),
        "pane_at_bottom" => format_bool(get_origin()?.1 + pane.size.rows >= window.size.rows),
        "pane_dead" => format_bool(pane.exit.is_some()),
        "pane_dead_status" => pane.exit.filter(|exit| exit.signal.is_none())?.code.to_string(),
        "pane_dead_signal" => pane.exit?.signal?.to_string(),
        "pane_pid" => layout::describe_pane(pane.id).ok()?.pid.to_string(),
        "pane_start_command" => options::quote_value(
            &location.get_metadata(COMMAND_KEY).filter(|line| !line.is_empty())?,
        ),
        "pane_current_command" => get_foreground()?.name,
        "pane_current_path" => get_foreground()?.directory?,
        "pane_in_mode" | "pane_synchronized" | "pane_input_off" | "pane_marked" | "pane_pipe" => {
            format_bool(false)
        }
        "cursor_flag" => format_bool(get_status()?.cursor.is_some()),
        "cursor_x" => get_status()?.cursor?.0.to_string(),
        "cursor_y" => get_status()?.cursor?.1.to_string(),
        "history_size" => get_status()?.history.to_string(),
        "alternate_on" => {
            format_bool(screen::read(pane.id, Some(0), Format::empty()).ok()?.alternate)
        }
        _ => return None,
    })
}
