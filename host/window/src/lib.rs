//! The desktop window: paints frames and forwards input.

mod alert;
mod app;
mod clipboards;
mod connection;
mod desktop;
mod display;
mod keyboard;
mod mouse;
mod screen;

use std::thread;

use winit::event_loop::EventLoop;
use witty_client::{ViewerConnectionError, ViewerReceiver, ViewerSender};
use witty_protocol::Appearance;
use witty_render::Renderer;
use witty_term::Size;

pub use crate::alert::show_alert;
use crate::app::App;
use crate::clipboards::Clipboards;
use crate::connection::ServerConnection;
use crate::display::Display;

const DEFAULT_SIZE: Size = Size { cols: 100, rows: 30 };

/// The window's initial settings.
#[derive(Clone, Debug)]
pub struct Options {
    /// The size of the frame, in cells; by default 100x30.
    pub size: Option<Size>,
    /// The appearance to use until the server sends its own.
    pub appearance: Appearance,
}

/// A failure to open the window, or an abnormal exit. Each message includes its cause.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The environment names no display.
    #[error("no display is available: neither WAYLAND_DISPLAY nor DISPLAY is set")]
    NoDisplay,
    /// A system library is not installed.
    #[error(
        "the window requires {library}: install {debian_package} (Debian, Ubuntu) or {fedora_package} (Fedora)"
    )]
    MissingLibrary {
        /// The library's file name.
        library: &'static str,
        /// The Debian package that provides the library.
        debian_package: &'static str,
        /// The Fedora package that provides the library.
        fedora_package: &'static str,
    },
    /// Creating the window failed.
    #[error("cannot open a window on {display}: {reason}")]
    Open {
        /// The variable that names the display, with its value.
        display: String,
        /// The window system's error message.
        reason: String,
    },
    /// Presenting a frame failed.
    #[error("cannot draw in the window: {0}")]
    Draw(String),
    /// The connection to the server failed, was rejected or was lost.
    #[error(transparent)]
    Connection(#[from] ViewerConnectionError),
    /// The queue of input for the server is full.
    #[error("the server has stopped reading input")]
    Stalled,
}

/// Returns whether the environment names a display to open a window on.
pub fn has_display() -> bool {
    Display::detect().is_some()
}

/// Shows a window until it is closed or the server disconnects. Call it once, on the main thread.
///
/// `connect` runs on another thread, while the font loads and the window opens.
pub fn run_window(
    options: Options,
    connect: impl FnOnce(Size) -> Result<(ViewerSender, ViewerReceiver), ViewerConnectionError>
    + Send
    + 'static,
) -> Result<(), Error> {
    let display = Display::detect().ok_or(Error::NoDisplay)?;
    let size = options.size.unwrap_or(DEFAULT_SIZE).clamp_to_limits();
    let appearance = options.appearance;
    display.check_libraries()?;

    let connect_thread = thread::spawn(move || connect(size));
    let event_loop =
        EventLoop::with_user_event().build().map_err(|error| display.to_open_error(error))?;
    let connection = ServerConnection::open(connect_thread, event_loop.create_proxy());
    let renderer = Renderer::new(&appearance, 1.0);

    let clipboards = Clipboards::from_display(event_loop.owned_display_handle());
    let mut app = App::new(display, connection, clipboards, renderer, appearance, size);
    event_loop.run_app(&mut app).map_err(|error| display.to_open_error(error))?;
    app.into_result()
}
