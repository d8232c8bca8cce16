//! Finds the active pane of a tmux client. Programs in tmux descend from the tmux server, so only
//! that server can identify them.

use std::cell::RefCell;
use std::collections::BTreeMap;

use witty_agent::arguments_of;
use witty_sdk::layout::Process;
use witty_sdk::{Caller, PaneId, programs};

const CLIENT_FORMAT: &str = "#{client_pid} #{pane_pid} #{pane_top} #{pane_height} #{pane_left} \
    #{pane_width} #{?#{==:#{status-position},top},#{status},off}";

thread_local! {
    static ACTIVE_PANES: RefCell<BTreeMap<PaneId, ActivePane>> = RefCell::default();
}

/// The tmux pane that receives a client's input, and its rectangle on the client's screen.
#[derive(Clone, Copy)]
pub struct ActivePane {
    pub pid: u32,
    top_row: usize,
    height: usize,
    left_column: usize,
    width: usize,
}

pub fn is_client(process: &Process) -> bool {
    // A process with another name is a short-lived tmux command, or a script named `tmux`.
    process.name == "tmux: client"
}

/// Queries the tmux server of `client` for the client's active pane.
pub async fn query_active_pane(client: &Process) -> Option<ActivePane> {
    let (option, value) = find_socket_option(arguments_of(client, "tmux")?);
    let arguments = [option, value, "list-clients", "-F", CLIENT_FORMAT];
    let directory = client.directory.as_deref();
    let output = programs::run(&Caller::server(), "tmux", &arguments, directory, &[]).await.ok()?;
    let prefix = format!("{} ", client.pid);
    let mut lines = str::from_utf8(&output.stdout).ok()?.lines();
    let fields = lines.find_map(|line| line.strip_prefix(&prefix))?.split(' ');
    let numbers = fields.map(|field| match field {
        "off" => Some(0),
        "on" => Some(1),
        number => number.parse().ok(),
    });
    let [pid, top_row, height, left_column, width, status_row_count]: [usize; 6] =
        numbers.collect::<Option<Vec<_>>>()?.try_into().ok()?;
    Some(ActivePane {
        pid: pid as u32,
        top_row: top_row + status_row_count,
        height,
        left_column,
        width,
    })
}

/// Returns `-L` or `-S` and its value, from the options before tmux's subcommand.
fn find_socket_option(arguments: &[String]) -> (&'static str, &str) {
    let mut arguments = arguments.iter();
    let mut socket = ("-L", "default");
    while let Some(option_letters) =
        arguments.next().and_then(|argument| argument.strip_prefix('-'))
    {
        let Some(index) = option_letters.find(['L', 'S', 'T', 'c', 'f']) else { continue };
        let value = match &option_letters[index + 1..] {
            "" => arguments.next().map_or("", String::as_str),
            attached_value => attached_value,
        };
        match &option_letters[index..=index] {
            "S" => socket = ("-S", value),
            "L" if socket.0 != "-S" => socket = ("-L", value),
            _ => {}
        }
    }
    socket
}

pub fn get_active_pane(pane: PaneId) -> Option<ActivePane> {
    ACTIVE_PANES.with_borrow(|panes| panes.get(&pane).copied())
}

pub fn set_active_pane(pane: PaneId, active_pane: Option<ActivePane>) {
    ACTIVE_PANES.with_borrow_mut(|panes| match active_pane {
        Some(active_pane) => panes.insert(pane, active_pane),
        None => panes.remove(&pane),
    });
}

impl ActivePane {
    /// Removes the status line and the other panes from `screen`, whose rows are not joined.
    /// Every character counts as one column.
    pub fn crop_screen(&self, screen: &str) -> String {
        let rows = screen.lines().skip(self.top_row).take(self.height).map(|row| {
            let cells = String::from_iter(row.chars().skip(self.left_column).take(self.width));
            format!("{}\n", cells.trim_end())
        });
        rows.collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_socket_option_before_subcommand() {
        for (line, expected) in [
            ("new -L other", ("-L", "default")),
            ("-2Lwork attach", ("-L", "work")),
            ("-f -Sconfig -S /socket -L work", ("-S", "/socket")),
        ] {
            let arguments = Vec::from_iter(line.split(' ').map(String::from));
            assert_eq!(find_socket_option(&arguments), expected, "{line}");
        }
    }

    #[test]
    fn crops_screen_to_active_pane() {
        let active_pane = ActivePane { pid: 1, top_row: 1, height: 2, left_column: 2, width: 3 };
        assert_eq!(active_pane.crop_screen("status\na│b  │c\nd│efg│h\nlast"), "b\nefg\n");
    }
}
