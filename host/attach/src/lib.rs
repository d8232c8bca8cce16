//! The viewer that runs inside another terminal: paints frames and forwards input.

mod events;
mod input;
mod paint;
mod terminal;

use std::env;
use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use witty_client::{Address, ViewerConnectionError, ViewerSender, attach_viewer};
use witty_protocol::{Alert, AttachRequest, Frame, FromViewer, ToViewer};
use witty_term::{Clipboard, Size};

use crate::events::{Event, EventQueue};
use crate::input::{Input, InputReader, QUERY_TIMEOUT};
use crate::paint::Painter;
use crate::terminal::{RawModeGuard, TerminalGuard};

/// The timeout for the first reply to the colour queries, except over ssh or with `-e`.
const FIRST_REPLY_TIMEOUT: Duration = Duration::from_millis(50);
/// The time after the colour queries during which an exit waits for their replies.
const LATE_REPLY_TIMEOUT: Duration = Duration::from_secs(1);

/// A failure to start the viewer, or an abnormal exit. Each message includes its cause.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The named standard stream is redirected.
    #[error("cannot attach: standard {0} is not a terminal")]
    NotATerminal(&'static str),
    /// The terminal could not be set up, read or written.
    #[error("cannot use the terminal: {0}")]
    Terminal(io::Error),
    /// The connection to the server failed, was rejected or was lost.
    #[error(transparent)]
    Connection(#[from] ViewerConnectionError),
    /// The process received the named termination signal.
    #[error("detached by {0}")]
    Signal(&'static str),
}

/// Runs the viewer until the server disconnects it, and returns the server's message for the user.
///
/// The size and colours in `request` are replaced by the terminal's.
///
/// The process should exit soon after: a thread may still be reading standard input, and the
/// termination signal handlers remain installed.
pub fn run_viewer(address: Address, request: AttachRequest) -> Result<String, Error> {
    if !io::stdin().is_terminal() {
        return Err(Error::NotATerminal("input"));
    }
    if !io::stdout().is_terminal() {
        return Err(Error::NotATerminal("output"));
    }
    // ssh may prompt while connecting, so the connection is opened before raw mode. Raw mode then
    // lasts until the viewer exits: otherwise the tty would echo and truncate replies that arrive
    // late.
    let connection = address.open_connection().map_err(ViewerConnectionError::Connect)?;
    let _raw_mode = RawModeGuard::enable().map_err(Error::Terminal)?;

    // Query the colours before attaching, which may start a program that queries them.
    let mut reader = InputReader::default();
    let needs_full_timeout = !request.argv.is_empty() || env::var_os("SSH_CONNECTION").is_some();
    let first_reply_timeout = if needs_full_timeout { QUERY_TIMEOUT } else { FIRST_REPLY_TIMEOUT };
    let reply_deadline = Instant::now() + LATE_REPLY_TIMEOUT;
    let colors = reader.query_colors(first_reply_timeout).map_err(Error::Terminal)?;
    let awaits_colors = colors.is_none();
    let size = terminal::get_size();
    let request = AttachRequest { size, colors: colors.unwrap_or_default(), ..request };
    let (server_sender, server_receiver) = attach_viewer(address, connection, request)?;

    // Install the signal handlers before setting the terminal's modes, and read keys afterwards.
    let events = EventQueue::start_listening(server_sender.clone(), server_receiver)
        .map_err(ViewerConnectionError::Connect)?;
    let _terminal = TerminalGuard::enter().map_err(Error::Terminal)?;
    events.listen_to_terminal(reader, size).map_err(Error::Terminal)?;

    let result = handle_events(&events, &server_sender, size);
    // Replies that arrived after the exit would be typed into the user's shell.
    if awaits_colors {
        events.wait_for_colors(reply_deadline);
    }
    result
}

/// Paints frames and forwards input until the server disconnects. `size` is the initial size.
fn handle_events(
    events: &EventQueue,
    server_sender: &ViewerSender,
    size: Size,
) -> Result<String, Error> {
    let send_message = |message| server_sender.send_message(&message);
    let write_output = |text: &str| terminal::write_text(text).map_err(Error::Terminal);
    let mut frame = Frame::default();
    let mut painter = Painter::new(size);
    loop {
        match events.receive_event()? {
            Event::Input(Input::Message(message)) => send_message(message),
            Event::Input(Input::ThemeChanged) => write_output(&terminal::build_color_queries())?,
            Event::Resized(size) => {
                // A terminal may crop or rewrap its content, even if it returns to the same size.
                painter = Painter::new(size);
                write_output(&painter.paint_frame(&frame))?;
                send_message(FromViewer::Resize(size));
            }
            Event::Server(ToViewer::Frame(update)) => {
                frame.apply_update(update);
                write_output(&painter.paint_frame(&frame))?;
                send_message(FromViewer::FrameDrawn);
            }
            Event::Server(ToViewer::Bell) => write_output("\x07")?,
            // The bell is the fallback for terminals that do not support OSC 9.
            Event::Server(ToViewer::Alert(Alert { title, body })) => {
                write_output(&format!("\x1b]9;{title}: {body}\x1b\\\x07"))?
            }
            Event::Server(ToViewer::Copy(clipboard, text)) => {
                write_output(&encode_copy(clipboard, &text))?
            }
            // The outer terminal may be on another machine, so copy the URL instead of opening it.
            Event::Server(ToViewer::OpenUrl(url)) => {
                write_output(&encode_copy(Clipboard::Main, &url))?
            }
            // Each connection begins with this message. Repaint, as ssh may have printed errors.
            Event::Server(ToViewer::Appearance(_)) => painter = Painter::new(terminal::get_size()),
            // The outer terminal handles pasting itself.
            Event::Server(ToViewer::Paste(_) | ToViewer::SessionChanged(_)) => {}
            Event::Server(ToViewer::Disconnect(message)) => return Ok(message),
            Event::Server(ToViewer::Failed(reason)) => {
                return Err(ViewerConnectionError::Refused(reason).into());
            }
        }
    }
}

/// Returns the OSC 52 sequence that puts `text` on the outer terminal's `clipboard`.
fn encode_copy(clipboard: Clipboard, text: &str) -> String {
    let target = match clipboard {
        Clipboard::Main => 'c',
        Clipboard::Primary => 'p',
    };
    format!("\x1b]52;{target};{}\x1b\\", BASE64_STANDARD.encode(text))
}
