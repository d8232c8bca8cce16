//! The window and its pixel buffer.

use std::num::NonZeroU32;
use std::rc::Rc;

use softbuffer::{Context, SoftBufferError, Surface};
use winit::dpi::{PhysicalPosition, PhysicalSize};
use winit::event_loop::ActiveEventLoop;
use winit::window::{CursorIcon, ImePurpose, Window};
use witty_protocol::{Appearance, Frame};
use witty_render::{Buffer, Extent, Rect, Renderer};
use witty_term::Size;

use crate::Error;
use crate::display::Display;

pub struct Screen {
    surface: Surface<Rc<Window>, Rc<Window>>,
    /// The window's size in pixels. It is cached because querying X11 takes a round trip.
    pixel_size: PhysicalSize<u32>,
    /// The cursor rectangle last sent to the input method.
    cursor_area: Option<Rect>,
}

impl Screen {
    /// Opens a window that fits `size`, and sets `renderer` to its scale.
    pub fn open(
        event_loop: &ActiveEventLoop,
        display: Display,
        renderer: &mut Renderer,
        appearance: &Appearance,
        size: Size,
    ) -> Result<Self, Error> {
        // The actual scale factor is known only once the window is on a monitor.
        let monitor =
            event_loop.primary_monitor().or_else(|| event_loop.available_monitors().next());
        let scale = monitor.map_or(1.0, |monitor| monitor.scale_factor());
        renderer.set_appearance(appearance, scale as f32);
        let to_logical_size = |size| {
            let Extent { width, height } = renderer.get_layout().get_frame_extent(size);
            PhysicalSize::new(width as f64, height as f64).to_logical::<f64>(scale)
        };
        let attributes = display
            .build_window_attributes()
            .with_cursor(CursorIcon::Text)
            .with_inner_size(to_logical_size(size))
            .with_min_inner_size(to_logical_size(Size::MIN));

        let window =
            event_loop.create_window(attributes).map_err(|error| display.to_open_error(error))?;
        window.set_ime_allowed(true);
        window.set_ime_purpose(ImePurpose::Terminal);
        renderer.set_appearance(appearance, window.scale_factor() as f32);

        let pixel_size = window.inner_size();
        let window = Rc::new(window);
        let surface = Context::new(Rc::clone(&window))
            .and_then(|context| Surface::new(&context, window))
            .map_err(|error| display.to_open_error(error))?;
        Ok(Self { surface, pixel_size, cursor_area: None })
    }

    pub fn window(&self) -> &Window {
        self.surface.window()
    }

    pub fn get_extent(&self) -> Extent {
        Extent { width: self.pixel_size.width as usize, height: self.pixel_size.height as usize }
    }

    pub fn set_pixel_size(&mut self, pixel_size: PhysicalSize<u32>) {
        self.pixel_size = pixel_size;
    }

    pub fn present_frame(
        &mut self,
        renderer: &mut Renderer,
        frame: &Frame,
        is_focused: bool,
    ) -> Result<(), SoftBufferError> {
        let Some((width, height)) =
            NonZeroU32::new(self.pixel_size.width).zip(NonZeroU32::new(self.pixel_size.height))
        else {
            return Ok(());
        };
        let extent = self.get_extent();
        let window = Rc::clone(self.surface.window());
        self.surface.resize(width, height)?;
        let mut buffer = self.surface.buffer_mut()?;
        let age = buffer.age();
        let damage =
            renderer.draw_frame(frame, is_focused, Buffer { pixels: &mut buffer, extent, age });
        window.pre_present_notify();
        buffer
            .present_with_damage(&Vec::from_iter(damage.into_iter().filter_map(to_softbuffer_rect)))
    }

    /// Sets the rectangle next to which the input method shows its candidates.
    pub fn set_ime_cursor_area(&mut self, cursor_area: Rect) {
        if self.cursor_area.replace(cursor_area) != Some(cursor_area) {
            self.window().set_ime_cursor_area(
                PhysicalPosition::new(cursor_area.x as u32, cursor_area.y as u32),
                PhysicalSize::new(cursor_area.width as u32, cursor_area.height as u32),
            );
        }
    }
}

fn to_softbuffer_rect(Rect { x, y, width, height }: Rect) -> Option<softbuffer::Rect> {
    let (width, height) = (NonZeroU32::new(width as u32)?, NonZeroU32::new(height as u32)?);
    Some(softbuffer::Rect { x: x as u32, y: y as u32, width, height })
}
