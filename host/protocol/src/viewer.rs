//! The messages between a viewer (the window, or `attach`) and the server.

use std::ffi::OsString;

use serde::{Deserialize, Serialize};
pub use witty_term::{Clipboard, MAX_CLIPBOARD_BYTES};
use witty_term::{ColorOverrides, KeyEvent, MouseEvent, Palette, Size};

use crate::Update;

/// The parameters with which a viewer attaches.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct AttachRequest {
    /// The viewer's size, including the tab bar.
    pub size: Size,
    /// The session id. The default is the most recently used session, or a new one if none exists.
    pub session: Option<u32>,
    /// If not empty, a program to run in a new session instead.
    pub argv: Vec<OsString>,
    /// The id of a surface to display instead of a session, from [`crate::ToClient::ShowSurface`].
    pub surface: Option<u32>,
    /// Overrides the configured number of scrollback rows for the session's panes.
    pub history_rows: Option<usize>,
    /// Overrides the font family and size in the server's configuration.
    pub font: Option<(Option<String>, f32)>,
    /// If true, the viewer sends no input and changes neither the focus nor the session's size.
    pub is_read_only: bool,
    /// If true, the viewer has a prefix key, because its outer terminal may intercept keys.
    pub is_nested: bool,
    /// The colours that the outer terminal reported, which replace the theme's.
    pub colors: ColorOverrides,
}

/// A message from the server to a viewer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum ToViewer {
    /// The server rejected the viewer, for this reason.
    Failed(String),
    /// The font and palette. Sent first, and again when the configuration changes.
    Appearance(Appearance),
    /// The changes since the last frame. The next is sent only after [`FromViewer::FrameDrawn`].
    Frame(Update),
    /// The id of the displayed session, which the viewer requests again when it reconnects.
    SessionChanged(u32),
    /// A visible pane rang its bell.
    Bell,
    /// Show this desktop notification.
    Alert(Alert),
    /// Write this text to a clipboard.
    Copy(Clipboard, String),
    /// Send the contents of a clipboard as [`FromViewer::Paste`].
    Paste(Clipboard),
    /// Open this URL in a browser.
    OpenUrl(String),
    /// The viewer detached, or its last session closed. Contains a message for the user.
    Disconnect(String),
}

/// Returns whether `url` uses HTTP or HTTPS. Pane output must not open files or programs.
pub fn is_web_url(url: &str) -> bool {
    url.starts_with("https://") || url.starts_with("http://")
}

/// A desktop notification. Its text contains no control characters.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Alert {
    /// The summary line.
    pub title: String,
    /// The body text.
    pub body: String,
}

/// A message from a viewer to the server.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum FromViewer {
    /// The last frame is on screen.
    FrameDrawn,
    /// The viewer has a new size.
    Resize(Size),
    /// A key was pressed, repeated or released.
    Key(KeyEvent),
    /// Text that does not correspond to one key, such as an input method's result.
    Text(String),
    /// Text from a clipboard.
    Paste(String),
    /// A mouse event at a cell of the frame.
    Mouse(MouseEvent),
    /// The viewer gained or lost keyboard focus.
    Focus(bool),
    /// An error in the viewer, for the server to display: the viewer's stderr may not be visible.
    Error(String),
    /// The outer terminal has new colours. They replace [`AttachRequest::colors`].
    Colors(ColorOverrides),
}

impl FromViewer {
    /// Returns [`Self::Paste`], or [`Self::Error`] if `text` exceeds the clipboard size limit.
    pub fn from_paste(text: String) -> Self {
        if text.len() > MAX_CLIPBOARD_BYTES {
            return Self::Error(format!(
                "cannot paste: the text exceeds the limit of {} MB",
                MAX_CLIPBOARD_BYTES >> 20
            ));
        }
        Self::Paste(text)
    }
}

/// The settings that a window draws with.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Appearance {
    /// The font family. The default is the built-in font.
    pub font_family: Option<String>,
    /// The font size in points, at 96 DPI and a scale factor of 1.
    pub font_size: f32,
    /// The colour palette.
    pub palette: Palette,
}
