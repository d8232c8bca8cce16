//! Draws a plugin's surface, as an overlay or as the whole frame.

use witty_mux::{Rect, Surface};
use witty_protocol::Frame;
use witty_term::{Cursor, Size};

use super::borders::draw_box;
use crate::geometry::translate_point;

/// Resizes `surface` to `size`, and returns a frame that contains only the surface.
pub fn draw_surface_frame(surface: &Surface, size: Size) -> Frame {
    surface.resize(size);
    let (rows, cursor) =
        surface.read_terminal(|terminal| (terminal.get_viewport_rows(None), terminal.get_cursor()));
    Frame { size, rows, cursor, title: surface.title.clone() }
}

/// Draws `surface` over `frame` at `rect`, with a border.
pub fn draw_overlay(frame: &mut Frame, surface: &Surface, rect: Rect) {
    let Frame { rows, cursor, .. } = draw_surface_frame(surface, rect.size);
    draw_box(&mut frame.rows, rect, &surface.title, &rows);
    frame.cursor = cursor
        .map(|cursor| Cursor { position: translate_point(cursor.position, rect.origin), ..cursor });
}
