//! Handles the events from the window system and the messages from the server.

use std::borrow::Cow;
use std::mem;
use std::sync::mpsc::Sender;

use winit::application::ApplicationHandler;
use winit::event::{Ime, WindowEvent};
use winit::event_loop::ActiveEventLoop;
use winit::window::{UserAttentionType, WindowId};
use witty_client::ViewerConnectionError;
use witty_protocol::{Appearance, Frame, FromViewer, ToViewer, Update};
use witty_render::Renderer;
use witty_term::{Line, Modifiers, MouseAction, MouseEvent, Point, Size, Style, Underline};

use crate::Error;
use crate::clipboards::Clipboards;
use crate::connection::{ServerConnection, ServerEvent};
use crate::desktop::{self, DesktopRequest};
use crate::display::Display;
use crate::keyboard::{self, Keyboard};
use crate::mouse::Mouse;
use crate::screen::Screen;

pub struct App {
    display: Display,
    connection: ServerConnection,
    desktop_requests: Sender<DesktopRequest>,
    renderer: Renderer,
    /// `None` until the event loop runs: winit can create a window only from inside it.
    screen: Option<Screen>,
    appearance: Appearance,
    /// The size last sent to the server.
    size: Size,
    frame: Frame,
    /// The uncommitted text of an input method.
    preedit: String,
    /// True if the server is waiting for the acknowledgement of `frame`.
    needs_frame_ack: bool,
    is_focused: bool,
    modifiers: Modifiers,
    keyboard: Keyboard,
    mouse: Mouse,
    result: Result<(), Error>,
}

impl App {
    pub fn new(
        display: Display,
        connection: ServerConnection,
        clipboards: Clipboards,
        renderer: Renderer,
        appearance: Appearance,
        size: Size,
    ) -> Self {
        Self {
            display,
            desktop_requests: desktop::spawn_worker(clipboards, connection.clone_sender()),
            connection,
            renderer,
            screen: None,
            appearance,
            size,
            frame: Frame::default(),
            preedit: String::new(),
            needs_frame_ack: false,
            is_focused: false,
            modifiers: Modifiers::empty(),
            keyboard: Keyboard::default(),
            mouse: Mouse::default(),
            result: Ok(()),
        }
    }

    pub fn into_result(self) -> Result<(), Error> {
        self.result
    }

    /// Runs `handler` unless the window is closing, and closes the window if it fails.
    fn run_handler(
        &mut self,
        event_loop: &ActiveEventLoop,
        handler: impl FnOnce(&mut Self) -> Result<(), Error>,
    ) {
        if event_loop.exiting() {
            return;
        }
        self.result = handler(self);
        if self.result.is_err() {
            event_loop.exit();
        }
    }

    fn handle_server_message(
        &mut self,
        event_loop: &ActiveEventLoop,
        message: ToViewer,
    ) -> Result<(), Error> {
        match message {
            ToViewer::Frame(update) => self.apply_update(update)?,
            ToViewer::Appearance(appearance) => self.set_appearance(appearance)?,
            ToViewer::Bell if !self.is_focused => self.set_attention_request(true),
            ToViewer::Bell | ToViewer::SessionChanged(_) => {}
            ToViewer::Alert(alert) => {
                self.set_attention_request(!self.is_focused);
                crate::show_alert(alert);
            }
            ToViewer::Copy(clipboard, text) => {
                _ = self.desktop_requests.send(DesktopRequest::Copy(clipboard, text))
            }
            ToViewer::Paste(clipboard) => {
                _ = self.desktop_requests.send(DesktopRequest::Paste(clipboard))
            }
            ToViewer::OpenUrl(url) => _ = self.desktop_requests.send(DesktopRequest::OpenUrl(url)),
            ToViewer::Disconnect(_) => event_loop.exit(),
            ToViewer::Failed(reason) => return Err(ViewerConnectionError::Refused(reason).into()),
        }
        Ok(())
    }

    fn handle_window_event(
        &mut self,
        event_loop: &ActiveEventLoop,
        event: WindowEvent,
    ) -> Result<(), Error> {
        let Some(screen) = &mut self.screen else { return Ok(()) };
        let layout = self.renderer.get_layout();
        match event {
            WindowEvent::CloseRequested | WindowEvent::Destroyed => event_loop.exit(),
            WindowEvent::RedrawRequested => {
                // X11 keeps no copy of a window, and winit does not report the exposed region.
                if self.display == Display::X11 {
                    self.renderer.invalidate();
                }
                self.update_size()?;
                self.present_frame()?;
            }
            WindowEvent::Resized(pixel_size) => {
                screen.set_pixel_size(pixel_size);
                screen.window().request_redraw();
            }
            WindowEvent::ScaleFactorChanged { scale_factor, .. } => {
                // A resize usually follows. Waiting for the redraw avoids an extra pane resize.
                self.renderer.set_appearance(&self.appearance, scale_factor as f32);
                screen.window().request_redraw();
            }
            WindowEvent::Focused(is_focused) => self.set_focus(is_focused)?,
            WindowEvent::ModifiersChanged(modifiers) => {
                self.modifiers = keyboard::convert_modifiers(modifiers.state())
            }
            WindowEvent::KeyboardInput { event, is_synthetic: false, .. } => {
                if let Some(message) =
                    self.keyboard.translate_event(&(&event).into(), self.modifiers)
                {
                    self.connection.send_message(message)?;
                }
            }
            WindowEvent::Ime(Ime::Commit(text)) => {
                self.connection.send_message(FromViewer::Text(text))?
            }
            WindowEvent::Ime(Ime::Preedit(text, _)) if text != self.preedit => {
                self.preedit = text;
                self.request_repaint()?;
            }
            WindowEvent::DroppedFile(path) => {
                // A paste drops control characters, which would change the path.
                let path = path.to_str().filter(|path| !path.contains(char::is_control));
                if let Some(quoted_path) = path.and_then(|path| shlex::try_quote(path).ok()) {
                    self.connection.send_message(FromViewer::Paste(format!("{quoted_path} ")))?;
                }
            }
            WindowEvent::CursorMoved { position, .. } => {
                let action =
                    self.mouse.move_to(layout.find_cell_at(position.x, position.y, self.size));
                self.send_mouse_actions(action)?;
            }
            WindowEvent::MouseInput { button, state, .. } => {
                let action = self.mouse.handle_button(button, state);
                self.send_mouse_actions(action)?;
            }
            WindowEvent::MouseWheel { delta, .. } => {
                let steps =
                    self.mouse.handle_scroll(delta, layout.get_cell_rect(Point::default()).height);
                self.send_mouse_actions(steps)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn apply_update(&mut self, update: Update) -> Result<(), Error> {
        let previous_title = mem::take(&mut self.frame.title);
        self.frame.apply_update(update);
        self.needs_frame_ack = true;
        self.request_repaint()?;
        if let Some(screen) = self.screen.as_ref().filter(|_| self.frame.title != previous_title) {
            screen.window().set_title(&sanitize_title(&self.frame.title));
        }
        Ok(())
    }

    fn set_focus(&mut self, is_focused: bool) -> Result<(), Error> {
        self.is_focused = is_focused;
        if is_focused {
            self.set_attention_request(false);
        } else {
            // The releases of the currently pressed keys will go to another window.
            self.keyboard = Keyboard::default();
        }
        self.connection.send_message(FromViewer::Focus(is_focused))?;
        self.request_repaint()
    }

    fn set_attention_request(&self, is_requested: bool) {
        if let Some(screen) = &self.screen {
            screen
                .window()
                .request_user_attention(is_requested.then_some(UserAttentionType::Informational));
        }
    }

    fn set_appearance(&mut self, appearance: Appearance) -> Result<(), Error> {
        if let Some(screen) = self.screen.as_ref().filter(|_| appearance != self.appearance) {
            self.renderer.set_appearance(&appearance, screen.window().scale_factor() as f32);
            screen.window().request_redraw();
        }
        self.appearance = appearance;
        if let Some(family) =
            self.appearance.font_family.as_ref().filter(|_| self.renderer.is_family_missing())
        {
            let message = format!("font family {family:?} is not installed");
            self.connection.send_message(FromViewer::Error(message))?;
        }
        Ok(())
    }

    /// Sends the window's size in cells to the server, if it has changed.
    fn update_size(&mut self) -> Result<(), Error> {
        let Some(screen) = &self.screen else { return Ok(()) };
        let size = self.renderer.get_layout().fit_frame_size(screen.get_extent());
        if mem::replace(&mut self.size, size) != size {
            self.connection.send_message(FromViewer::Resize(size))?;
        }
        Ok(())
    }

    /// Draws as soon as the display allows: on Wayland, after the compositor's frame callback.
    fn request_repaint(&mut self) -> Result<(), Error> {
        match (self.display, &self.screen) {
            (Display::Wayland, Some(screen)) => screen.window().request_redraw(),
            _ => self.present_frame()?,
        }
        Ok(())
    }

    fn present_frame(&mut self) -> Result<(), Error> {
        let Some(screen) = &mut self.screen else { return Ok(()) };
        let frame = overlay_preedit(&self.frame, &self.preedit);
        screen
            .present_frame(&mut self.renderer, &frame, self.is_focused)
            .map_err(|error| Error::Draw(error.to_string()))?;
        if let Some(cursor) = self.frame.cursor {
            screen.set_ime_cursor_area(self.renderer.get_layout().get_cell_rect(cursor.position));
        }
        if mem::take(&mut self.needs_frame_ack) {
            self.connection.send_message(FromViewer::FrameDrawn)?;
        }
        Ok(())
    }

    fn send_mouse_actions(
        &self,
        actions: impl IntoIterator<Item = MouseAction>,
    ) -> Result<(), Error> {
        for action in actions {
            let event =
                MouseEvent { action, position: self.mouse.position(), modifiers: self.modifiers };
            self.connection.send_message(FromViewer::Mouse(event))?;
        }
        Ok(())
    }
}

impl ApplicationHandler<ServerEvent> for App {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        self.run_handler(event_loop, |app| {
            let screen = Screen::open(
                event_loop,
                app.display,
                &mut app.renderer,
                &app.appearance,
                app.size,
            )?;
            app.screen.insert(screen).window().request_redraw();
            Ok(())
        });
    }

    fn user_event(&mut self, event_loop: &ActiveEventLoop, server_event: ServerEvent) {
        self.run_handler(event_loop, |app| app.handle_server_message(event_loop, server_event?));
    }

    fn window_event(&mut self, event_loop: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        self.run_handler(event_loop, |app| app.handle_window_event(event_loop, event));
    }

    fn exiting(&mut self, _: &ActiveEventLoop) {
        // The surface must not outlive the loop's connection to the display.
        self.screen = None;
    }
}

/// Returns `frame` with `text` drawn underlined at the cursor.
fn overlay_preedit<'a>(frame: &'a Frame, text: &str) -> Cow<'a, Frame> {
    let Some(cursor) = frame.cursor.filter(|_| !text.is_empty()) else {
        return Cow::Borrowed(frame);
    };
    let mut frame = Frame { cursor: None, ..frame.clone() };
    let mut line = Line::default();
    line.push_str(text, Style { underline: Underline::Single, ..Style::default() });
    let max_start_column = usize::from(frame.size.cols).saturating_sub(line.width());
    if let Some(row) = frame.rows.get_mut(usize::from(cursor.position.row)) {
        row.overwrite(max_start_column.min(cursor.position.col.into()), &line);
    }
    Cow::Owned(frame)
}

/// Removes control characters from `title` and truncates it: winit panics on a NUL, and Wayland
/// limits the length of a message.
fn sanitize_title(title: &str) -> String {
    title.chars().filter(|char| !char.is_control()).take(256).collect()
}
