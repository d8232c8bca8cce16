//! Clipboard and browser requests. A worker thread runs them, because another program may block.

use std::error::Error;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Sender, SyncSender};
use std::thread;

use witty_protocol::{Clipboard, FromViewer};

use crate::clipboards::Clipboards;

pub enum DesktopRequest {
    Copy(Clipboard, String),
    Paste(Clipboard),
    OpenUrl(String),
}

/// Starts a thread that handles requests until the returned sender is dropped. Pasted text and
/// errors are sent to `server`.
pub fn spawn_worker(
    mut clipboards: Clipboards,
    server: SyncSender<FromViewer>,
) -> Sender<DesktopRequest> {
    let (sender, requests) = mpsc::channel();
    thread::spawn(move || {
        for request in requests {
            if let Err(error) = handle_request(request, &mut clipboards, &server) {
                _ = server.send(FromViewer::Error(error.to_string()));
            }
        }
    });
    sender
}

fn handle_request(
    request: DesktopRequest,
    clipboards: &mut Clipboards,
    server: &SyncSender<FromViewer>,
) -> Result<(), Box<dyn Error>> {
    match request {
        DesktopRequest::Copy(clipboard, text) => clipboards.set_text(clipboard, text)?,
        DesktopRequest::Paste(clipboard) => {
            server.send(FromViewer::from_paste(clipboards.get_text(clipboard)?))?
        }
        DesktopRequest::OpenUrl(url) => {
            let opener = Command::new("xdg-open").arg(url).stdin(Stdio::null()).spawn();
            let mut opener = opener.map_err(|error| format!("cannot run xdg-open: {error}"))?;
            thread::spawn(move || opener.wait());
        }
    }
    Ok(())
}
