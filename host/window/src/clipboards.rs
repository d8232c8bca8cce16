//! The desktop's clipboard and primary selection.

use std::error::Error;

use arboard::{GetExtLinux, LinuxClipboardKind, SetExtLinux};
use winit::event_loop::OwnedDisplayHandle;
use winit::raw_window_handle::{HasDisplayHandle, RawDisplayHandle};
use witty_protocol::Clipboard;

pub enum Clipboards {
    /// X11 needs a separate connection, which is opened on first use.
    X11(Option<Box<arboard::Clipboard>>),
    /// Shares the window's connection, because a compositor gives only the focused client access.
    Wayland { clipboards: smithay_clipboard::Clipboard, _display: OwnedDisplayHandle },
}

impl Clipboards {
    pub fn from_display(display: OwnedDisplayHandle) -> Self {
        let Ok(RawDisplayHandle::Wayland(raw_handle)) =
            display.display_handle().map(|handle| handle.as_raw())
        else {
            return Self::X11(None);
        };
        // SAFETY: the handle keeps the display open, and as the later field it is dropped last.
        let clipboards = unsafe { smithay_clipboard::Clipboard::new(raw_handle.display.as_ptr()) };
        Self::Wayland { clipboards, _display: display }
    }

    pub fn set_text(&mut self, clipboard: Clipboard, text: String) -> Result<(), Box<dyn Error>> {
        match (self, clipboard) {
            (Self::X11(x11), _) => {
                get_x11_connection(x11)?.set().clipboard(to_arboard_kind(clipboard)).text(text)?
            }
            (Self::Wayland { clipboards, .. }, Clipboard::Main) => clipboards.store(text),
            (Self::Wayland { clipboards, .. }, Clipboard::Primary) => {
                clipboards.store_primary(text)
            }
        }
        Ok(())
    }

    pub fn get_text(&mut self, clipboard: Clipboard) -> Result<String, Box<dyn Error>> {
        Ok(match (self, clipboard) {
            (Self::X11(x11), _) => {
                get_x11_connection(x11)?.get().clipboard(to_arboard_kind(clipboard)).text()?
            }
            (Self::Wayland { clipboards, .. }, Clipboard::Main) => clipboards.load()?,
            (Self::Wayland { clipboards, .. }, Clipboard::Primary) => clipboards.load_primary()?,
        })
    }
}

fn get_x11_connection(
    x11: &mut Option<Box<arboard::Clipboard>>,
) -> Result<&mut arboard::Clipboard, arboard::Error> {
    Ok(match x11 {
        Some(connection) => connection,
        empty_slot => empty_slot.insert(arboard::Clipboard::new()?.into()),
    })
}

fn to_arboard_kind(clipboard: Clipboard) -> LinuxClipboardKind {
    match clipboard {
        Clipboard::Main => LinuxClipboardKind::Clipboard,
        Clipboard::Primary => LinuxClipboardKind::Primary,
    }
}
