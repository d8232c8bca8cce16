//! Composes panes, borders and the tab bar into a frame.
//!
//! `build_scene` copies the layout under the tree's lock. `compose_frame` then reads each pane's
//! screen without that lock.

mod scene;
mod status;

use scene::{Layer, Scene};
use witty_mux::{Pane, Rect};
use witty_protocol::Frame;
use witty_term::{Color, Cursor, Line, Point, Style};

use crate::bindings::{Action, LayoutChange};
use crate::drawing::{
    NOTICE_STYLE, draw_divider_row, draw_empty_box, draw_overlay, draw_padded_text,
    draw_pane_badges,
};
use crate::geometry::{TAB_BAR_ROWS, get_frame_size, get_overlay_rect, translate_point};
use crate::modes::InputMode;
use crate::view::View;

impl View {
    pub fn compose_frame(&self, scene: &Scene) -> Frame {
        let mut rows = vec![Line::default(); self.pane_area.rows.into()];
        let mut cursor = None;
        for layer in &scene.layers {
            if let Some((popup_rect, border)) = layer.popup {
                draw_empty_box(&mut rows, popup_rect, border, &scene.title);
            }
            cursor = self.draw_layer(layer, &mut rows);
        }
        // The tab may have the size of a larger viewer.
        let cols = usize::from(self.pane_area.cols);
        for row in &mut rows {
            if row.width() > cols {
                row.resize(cols, Style::default());
            }
        }
        rows.insert(0, scene.tab_bar.clone());

        let size = get_frame_size(self.pane_area);
        let mut frame = Frame { size, rows, cursor, title: scene.title.clone() };
        if let Some(confirmation) = &self.confirmation {
            confirmation.draw_dialog(&mut frame);
        }
        if let Some(overlay) = &scene.overlay {
            draw_overlay(&mut frame, overlay, get_overlay_rect(self.pane_area));
        }
        frame
    }

    /// Draws `layer` onto `rows`, and returns the cursor of its focused pane.
    fn draw_layer(&self, layer: &Layer, rows: &mut [Line]) -> Option<Cursor> {
        let mut segments: Vec<(Point, Line)> = Vec::new();
        let mut cursor = None;
        for (index, (pane, rect)) in layer.panes.iter().enumerate() {
            let (mut lines, pane_cursor) = self.draw_pane(pane);
            // With one visible pane, the tab bar already shows its badges.
            if layer.panes.len() > 1
                && let Some(top_line) = lines.first_mut()
            {
                append_badges(top_line, pane, rect.size.cols.into());
            }
            lines.truncate(rect.size.rows.into());
            for (row, line) in (rect.origin.row..).zip(lines) {
                segments.push((Point { row, ..rect.origin }, line));
            }
            if index == layer.focus_index {
                cursor = pane_cursor.and_then(|cursor| self.translate_cursor(cursor, *rect));
            }
        }
        for &divider in &layer.dividers {
            let Rect { origin, size } = divider.rect;
            let (_, focus_rect) = layer.panes[layer.focus_index];
            for row in (origin.row..).take(size.rows.into()) {
                let line = draw_divider_row(divider, row, &layer.dividers, focus_rect);
                segments.push((Point { row, ..origin }, line));
            }
        }

        // In left-to-right order, each segment is appended to its row, which avoids copying it.
        segments.sort_by_key(|(origin, _)| origin.col);
        for (origin, line) in segments {
            match rows.get_mut(usize::from(origin.row)) {
                Some(row) if origin.col == 0 && row.width() == 0 => *row = line,
                Some(row) => row.overwrite(origin.col.into(), &line),
                None => {}
            }
        }
        cursor
    }

    /// Returns the rows and cursor of `pane` with this viewer's scroll position and selection.
    fn draw_pane(&self, pane: &Pane) -> (Vec<Line>, Option<Cursor>) {
        let top = self.get_scroll_position(pane);
        let (mut lines, cursor) = pane.read_terminal(|terminal| {
            let mut lines = terminal.get_viewport_rows(top);
            if let Some(selection) = &self.selection
                && selection.is_valid_for(pane.id(), terminal)
            {
                for (line, start) in lines.iter_mut().zip(terminal.get_row_starts(top)) {
                    selection.highlight_row(line, start, terminal.size().cols.into());
                }
            }
            (lines, terminal.get_cursor())
        });
        if let Some((_, InputMode::Copy(position))) = self.mode {
            return (lines, Some(Cursor { position, ..Cursor::default() }));
        }
        if top.is_some() {
            return (lines, None);
        }
        let Some(exit_status) = pane.get_exit_status() else { return (lines, cursor) };

        // The exit notice takes the bottom row, and must not hide the last line of output.
        let is_last_row_used = lines.last().is_some_and(|line| !line.text().is_empty());
        lines.remove(if is_last_row_used { 0 } else { lines.len() - 1 });
        let close_action = Action::LayoutChange(LayoutChange::ClosePane);
        let close_hint = self.format_key_hint(close_action, "closes this pane");
        let notice = format!("exited with code {}{close_hint}", exit_status.code);
        lines.push(draw_padded_text(&notice, NOTICE_STYLE, pane.get_size().cols.into()));
        (lines, None)
    }

    /// Converts `cursor`, which is relative to `pane_rect`, to frame coordinates. Returns `None` if
    /// it is outside the pane or this viewer's pane area.
    fn translate_cursor(&self, cursor: Cursor, pane_rect: Rect) -> Option<Cursor> {
        if cursor.position.col >= pane_rect.size.cols || cursor.position.row >= pane_rect.size.rows
        {
            return None;
        }
        let Point { col, row } = translate_point(cursor.position, pane_rect.origin);
        if col >= self.pane_area.cols || row >= self.pane_area.rows {
            return None;
        }
        Some(Cursor { position: Point { col, row: row + TAB_BAR_ROWS }, ..cursor })
    }
}

/// Draws the badges of `pane` at the right end of `line`, if they are narrower than `cols`.
fn append_badges(line: &mut Line, pane: &Pane, cols: usize) {
    let badges = draw_pane_badges(pane, |index| Style::new(Color::Indexed(index), Color::Default));
    if (1..cols).contains(&badges.width()) {
        line.resize(cols - badges.width(), Style::default());
        line.append(&badges);
    }
}
