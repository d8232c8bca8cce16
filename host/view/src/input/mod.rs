//! Applies a viewer's input to its [`View`].

mod actions;
mod copy_mode;
mod keys;
mod mouse;
mod run_command;
mod search_mode;
mod surface;
mod text;

use std::ops::ControlFlow;

pub use surface::route_to_surface;
use witty_mux::PaneId;
use witty_protocol::FromViewer;

use crate::modes::InputMode;
use crate::view::View;

impl View {
    /// Handles one message from the viewer. Returns `Break` if the viewer must detach.
    pub async fn handle_input(&mut self, input: FromViewer) -> ControlFlow<()> {
        match input {
            FromViewer::Resize(size) => self.resize(size),
            FromViewer::Key(event) => return self.handle_key(event).await,
            FromViewer::Text(text) => self.handle_text(text, false),
            FromViewer::Paste(text) => self.handle_text(text, true),
            FromViewer::Mouse(event) => self.handle_mouse(event),
            FromViewer::Focus(is_focused) => self.set_focused(is_focused),
            FromViewer::Error(message) => self.show_error(message),
            FromViewer::Colors(colors) => {
                self.mux.update_tree(|tree| tree.viewers.set_viewer_colors(self.id, colors.into()));
            }
            FromViewer::FrameDrawn => {}
        }
        ControlFlow::Continue(())
    }

    /// Removes and returns the active mode. Returns `None` if its pane is not `focused_pane`.
    fn take_mode(&mut self, focused_pane: PaneId) -> Option<InputMode> {
        let (pane_id, mode) = self.mode.take()?;
        (pane_id == focused_pane).then_some(mode)
    }
}
