//! Opens the window, or attaches in this terminal.

use anyhow::Result;
use witty_client::{Address, connect_viewer};
use witty_config::Config;
use witty_protocol::AttachRequest;

use super::arguments::WindowOptions;

/// Runs the window until it closes. Without a display, attaches in this terminal instead.
pub fn open_window(address: Address, options: WindowOptions, session: Option<u32>) -> Result<()> {
    if !witty_window::has_display() {
        return attach_terminal(address, options, session, false);
    }
    // The server reports an invalid configuration, and the user needs a window to fix it.
    let appearance = Config::from_file(&Config::get_path()?).unwrap_or_default().get_appearance();
    // A remote configuration's font may not be installed here, or may not suit this screen.
    let font = matches!(address, Address::Remote(_))
        .then(|| (appearance.font_family.clone(), appearance.font_size));
    let size = options.size.map(witty_view::get_frame_size);
    let request = AttachRequest { font, ..create_request(options, session) };
    let connect = move |size| connect_viewer(address, AttachRequest { size, ..request });
    Ok(witty_window::run_window(witty_window::Options { size, appearance }, connect)?)
}

/// Displays a session in this terminal until the viewer detaches.
pub fn attach_terminal(
    address: Address,
    options: WindowOptions,
    session: Option<u32>,
    is_read_only: bool,
) -> Result<()> {
    let request =
        AttachRequest { is_read_only, is_nested: true, ..create_request(options, session) };
    let disconnect_message = witty_attach::run_viewer(address, request)?;
    eprintln!("[{disconnect_message}]");
    Ok(())
}

/// Displays a plugin's surface in this terminal until it closes.
pub fn show_surface(address: Address, surface_id: u32) -> Result<()> {
    let request = AttachRequest { surface: Some(surface_id), ..AttachRequest::default() };
    witty_attach::run_viewer(address, request)?;
    Ok(())
}

fn create_request(options: WindowOptions, session: Option<u32>) -> AttachRequest {
    let history_rows = options.scrollback_lines.map(|line_count| line_count as usize);
    AttachRequest { session, argv: options.execute, history_rows, ..AttachRequest::default() }
}
