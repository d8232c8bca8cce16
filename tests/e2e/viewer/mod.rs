//! Viewers: `witty attach` and the window.

mod action_names;
mod appearance;
mod attach;
mod attach_input;
mod close_confirmation;
mod color_queries;
mod color_replies;
mod key_bindings;
mod selection;
mod wayland;
mod window;
mod x11;

/// Opens a window whose pane runs `script` and then `cat`, and waits until its output is stable.
fn open_window_with_output<'a>(desktop: &'a Desktop, script: &str) -> Window<'a> {
    let window =
        desktop.open_window(&["--size", "60x20", "-e", "sh", "-c", &format!("{script}; exec cat")]);
    window.wait_for_title("cat");
    desktop.witty.ok(&["wait", "-p", "1", "--stable", "100"]);
    window
}

use crate::support::{Desktop, Window};
