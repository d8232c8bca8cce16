//! Routes mouse events to the tab bar, a divider, the selection or a pane.

use std::sync::Arc;
use std::time::Instant;

use witty_mux::{InputEvent, Pane, Rect};
use witty_protocol::{Clipboard, ToViewer};
use witty_term::{Modifiers, MouseAction, MouseButton, MouseEvent, Point, Position, Terminal};

use crate::geometry::TAB_BAR_ROWS;
use crate::modes::mouse::DragTarget;
use crate::modes::selection::{Selection, SelectionUnit};
use crate::view::View;

const ROWS_PER_WHEEL_STEP: isize = 3;
const LEFT_PRESS: MouseAction = MouseAction::Press(MouseButton::Left);

impl View {
    pub(super) fn handle_mouse(&mut self, event: MouseEvent) {
        if is_click(event.action) {
            self.record_activity();
            self.mouse.drag_target = None;
            self.confirmation = None;
        }
        let continues_drag = matches!(
            event.action,
            MouseAction::Move(Some(MouseButton::Left)) | MouseAction::Release(MouseButton::Left)
        );
        if continues_drag && let Some(drag_target) = self.mouse.drag_target {
            self.handle_drag(drag_target, event);
            return;
        }
        let Some(row) = event.position.row.checked_sub(TAB_BAR_ROWS) else {
            if is_click(event.action) {
                self.select_tab_at(event.position.col);
            }
            return;
        };

        let point = Point { row, ..event.position };
        if let Some((pane, position)) = self.find_pane_at(point) {
            self.handle_pane_mouse(&pane, MouseEvent { position, ..event });
        } else if event.action == LEFT_PRESS && !self.is_read_only {
            self.mouse.drag_target = self.find_divider_at(point);
        }
    }

    fn select_tab_at(&self, col: u16) {
        if let Some(label) = self.tab_labels.iter().find(|label| col < label.end_col) {
            self.focus_pane(label.pane, |_, _| Some(label.pane));
        }
    }

    /// Handles `event`, whose position is relative to `pane`.
    fn handle_pane_mouse(&mut self, pane: &Pane, event: MouseEvent) {
        if is_click(event.action) {
            self.focus_pane(pane.id(), |_, _| Some(pane.id()));
        }
        if event.action == LEFT_PRESS
            && event.modifiers.contains(Modifiers::CTRL)
            && let Some(url) = self.find_url_at(pane, event.position)
        {
            self.pending_messages.push(ToViewer::OpenUrl(url));
            return;
        }
        if self.is_event_for_program(pane, event) {
            if event.action == LEFT_PRESS {
                self.mouse.drag_target = Some(DragTarget::Program(pane.id()));
            }
            self.send_to_pane(pane, InputEvent::Mouse(event));
            return;
        }
        let MouseAction::Press(button) = event.action else { return };
        match button {
            MouseButton::Left => self.begin_selection(pane, event.position),
            MouseButton::Middle => self.request_paste(Clipboard::Primary),
            MouseButton::WheelUp => self.scroll_rows(pane, -ROWS_PER_WHEEL_STEP),
            MouseButton::WheelDown => self.scroll_rows(pane, ROWS_PER_WHEEL_STEP),
            MouseButton::Right | MouseButton::WheelLeft | MouseButton::WheelRight => {}
        }
    }

    /// Returns whether the program in `pane`, rather than the viewer, handles `event`.
    fn is_event_for_program(&self, pane: &Pane, event: MouseEvent) -> bool {
        if self.is_read_only
            || event.modifiers.contains(Modifiers::SHIFT)
            || self.get_scroll_position(pane).is_some()
        {
            return false;
        }
        // On the alternate screen, a program without mouse tracking gets the wheel as arrow keys.
        let is_wheel = matches!(event.action, MouseAction::Press(_)) && !is_click(event.action);
        pane.read_terminal(|terminal| {
            terminal.is_mouse_tracking_enabled() || is_wheel && terminal.is_alternate()
        })
    }

    fn begin_selection(&mut self, pane: &Pane, cell: Point) {
        let unit = self.mouse.record_click(cell, Instant::now());
        let position = self.get_text_position(pane, cell);
        self.mouse.drag_target = Some(DragTarget::Text(pane.id(), position));
        // A single click selects nothing until the pointer moves.
        self.selection =
            (unit != SelectionUnit::Character).then(|| Selection::new(pane, position, unit));
    }

    fn handle_drag(&mut self, drag_target: DragTarget, event: MouseEvent) {
        let (DragTarget::Text(pane_id, _)
        | DragTarget::Program(pane_id)
        | DragTarget::Divider(pane_id, _)) = drag_target;
        let is_released = matches!(event.action, MouseAction::Release(_));
        if is_released {
            self.mouse.drag_target = None;
        }
        let Some((pane, Rect { origin, size })) =
            self.list_visible_panes().into_iter().find(|(pane, _)| pane.id() == pane_id)
        else {
            return;
        };
        let unclamped_row = event.position.row as isize - (TAB_BAR_ROWS + origin.row) as isize;
        let cell = Point {
            col: event.position.col.saturating_sub(origin.col).min(size.cols.saturating_sub(1)),
            row: unclamped_row.clamp(0, size.rows.saturating_sub(1) as isize) as u16,
        };
        match drag_target {
            DragTarget::Program(_) => {
                self.send_to_pane(&pane, InputEvent::Mouse(MouseEvent { position: cell, ..event }));
            }
            DragTarget::Divider(_, index) => {
                let row = event.position.row.saturating_sub(TAB_BAR_ROWS);
                let destination = Point { row, ..event.position };
                _ = self.mux.update_tree(|tree| tree.move_divider(pane_id, index, destination));
            }
            DragTarget::Text(..) if is_released => self.copy_selection(Clipboard::Primary),
            DragTarget::Text(_, anchor) => {
                // Dragging past the top or bottom edge scrolls by the distance from that edge.
                self.scroll_rows(&pane, unclamped_row - cell.row as isize);
                let head = self.get_text_position(&pane, cell);
                self.selection
                    .get_or_insert_with(|| Selection::new(&pane, anchor, SelectionUnit::Character))
                    .extend(&pane, head);
            }
        }
    }

    fn find_url_at(&self, pane: &Pane, cell: Point) -> Option<String> {
        let position = self.get_text_position(pane, cell);
        pane.read_terminal(|terminal| find_web_url(terminal, position))
    }

    /// Returns the pane at `point` in the pane area, and `point` relative to that pane.
    fn find_pane_at(&self, point: Point) -> Option<(Arc<Pane>, Point)> {
        self.list_visible_panes()
            .into_iter()
            .find_map(|(pane, rect)| Some((pane, rect.to_relative_point(point)?)))
    }

    fn list_visible_panes(&self) -> Vec<(Arc<Pane>, Rect)> {
        let tree = self.mux.lock_tree();
        let Some(tab) = tree.get_viewer_tab(self.id) else { return Vec::new() };
        tab.list_visible_panes().into_iter().map(|(id, rect)| (tree[id].clone(), rect)).collect()
    }

    fn find_divider_at(&self, point: Point) -> Option<DragTarget> {
        let tree = self.mux.lock_tree();
        let tab = tree.get_viewer_tab(self.id)?;
        let index = tab
            .get_dividers()
            .iter()
            .position(|divider| divider.rect.to_relative_point(point).is_some())?;
        Some(DragTarget::Divider(tab.focused_pane, index))
    }
}

/// Returns whether `action` is a button press, as opposed to a wheel step, a release or a movement.
fn is_click(action: MouseAction) -> bool {
    matches!(
        action,
        MouseAction::Press(MouseButton::Left | MouseButton::Middle | MouseButton::Right)
    )
}

/// Returns the web URL at `position`: an OSC 8 hyperlink, or else a URL in the word there.
fn find_web_url(terminal: &Terminal, position: Position) -> Option<String> {
    let url = match terminal.find_link_at(position) {
        Some(url) => url,
        None => {
            let word = terminal.get_text_in_range(terminal.find_word_at(position));
            word[word.find("http")?..].trim_end_matches(['.', ':', '!', '?']).to_owned()
        }
    };
    witty_protocol::is_web_url(&url).then_some(url)
}

#[cfg(test)]
mod tests {
    use witty_term::Size;

    use super::*;

    #[test]
    fn finds_only_web_urls() {
        for (output, expected) in [
            ("https://a.example/wraps?q=1.", Some("https://a.example/wraps?q=1")),
            ("(http://localhost:3000)", Some("http://localhost:3000")),
            ("git+https://a.example/x", Some("https://a.example/x")),
            ("\x1b]8;;https://a.example\x07label", Some("https://a.example")),
            ("\x1b]8;;file:///etc/hosts\x07https://a.example", None),
            ("httpd.conf", None),
        ] {
            let mut terminal = Terminal::new(Size { cols: 20, rows: 3 }, Default::default());
            terminal.feed(output.as_bytes());
            let url = find_web_url(&terminal, Position { line: 0, offset: 2 });
            assert_eq!(url.as_deref(), expected, "{output:?}");
        }
    }
}
