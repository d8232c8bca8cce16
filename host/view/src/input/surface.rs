//! Routes input to a plugin's surface.

use witty_mux::{Rect, Surface, SurfaceEvent};
use witty_protocol::FromViewer;
use witty_term::{KeyAction, MouseEvent};

use crate::bindings::{Action, Bindings, LayoutChange};

/// Sends key, text and mouse input to `surface`, which is drawn at `rect`. Returns `input` if it is
/// of another kind, or if there is no surface.
pub fn route_to_surface(
    surface: Option<&Surface>,
    rect: Rect,
    bindings: &Bindings,
    input: FromViewer,
) -> Option<FromViewer> {
    let Some(surface) = surface else { return Some(input) };
    let is_dismiss_key = |key| {
        let action = bindings.find_action(key);
        matches!(action, Some(Action::LayoutChange(LayoutChange::ClosePane) | Action::AttachPrefix))
    };
    match input {
        FromViewer::Key(key) if key.action == KeyAction::Release => {}
        // The viewer handles this key, so that it works even if the plugin is unresponsive.
        FromViewer::Key(key) if is_dismiss_key(key) => surface.close(),
        FromViewer::Key(key) => surface.emit_event(SurfaceEvent::Key(key.normalize_shortcut())),
        FromViewer::Text(text) | FromViewer::Paste(text) => {
            surface.emit_event(SurfaceEvent::Text(text))
        }
        FromViewer::Mouse(event) => {
            if let Some(position) = rect.to_relative_point(event.position) {
                surface.emit_event(SurfaceEvent::Mouse(MouseEvent { position, ..event }));
            }
        }
        unhandled_input => return Some(unhandled_input),
    }
    None
}
