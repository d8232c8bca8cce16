//! Assertions, polling and fixtures that several test modules share.

mod bundled;
mod desktop;
mod files;
mod limits;
mod namespaces;
mod notifications;
mod panes;
mod process;
mod saved_state;
#[macro_use]
mod skip;
mod sockets;
mod timeout;

pub use bundled::list_bundled_commands;
pub use desktop::{Desktop, Window};
pub use files::{run_while_saving, write_executable};
pub use limits::{
    assert_limit, assert_no_crash, assert_silent_limit, read_server_log,
    run_on_memory_limited_server, start_memory_limited_server, try_command,
};
pub use namespaces::{can_use_namespaces, run_in_namespaces};
pub use notifications::start_notification_monitor;
pub use panes::{attach_in_outer_pane, list_pane_ids, query_shell, query_terminal};
pub use process::{
    capture_bytes, is_running, run_checked, send_signal, wait_for_exit, wait_for_status,
};
pub use saved_state::{SAVED_DIRECTORY, read_all_saved_files, read_saved_state, wait_until_saved};
pub use skip::report_skip;
pub use sockets::{SOCKET_PATH, connect_tcp, connect_to_server};
pub use timeout::{TimeoutLines, TimeoutReader, read_lines, wait_until};

#[track_caller]
pub fn assert_contains(text: &str, expected: &str) {
    assert!(text.contains(expected), "expected {expected:?} in:\n{text}");
}
