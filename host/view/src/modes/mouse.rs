//! The state of a mouse drag, and the detection of double and triple clicks.

use std::time::{Duration, Instant};

use witty_mux::PaneId;
use witty_term::{Point, Position};

use super::selection::SelectionUnit;

const DOUBLE_CLICK_INTERVAL: Duration = Duration::from_millis(400);

#[derive(Default)]
pub struct MouseState {
    pub drag_target: Option<DragTarget>,
    last_click: Option<Click>,
}

/// The target of a left button press, which captures the mouse until the button is released.
#[derive(Clone, Copy)]
pub enum DragTarget {
    /// A text selection that is anchored at this position.
    Text(PaneId, Position),
    /// The pane's program, which has enabled mouse tracking.
    Program(PaneId),
    /// The divider at this index in the pane's tab.
    Divider(PaneId, usize),
}

#[derive(Clone, Copy)]
struct Click {
    time: Instant,
    cell: Point,
    unit: SelectionUnit,
}

impl MouseState {
    /// Records a left click on `cell` at `time`, and returns the unit that it selects: a word for
    /// a double click, and a line for a triple click.
    pub fn record_click(&mut self, cell: Point, time: Instant) -> SelectionUnit {
        let previous_click = self
            .last_click
            .filter(|click| click.cell == cell && time - click.time < DOUBLE_CLICK_INTERVAL);
        let unit = match previous_click.map(|click| click.unit) {
            Some(SelectionUnit::Character) => SelectionUnit::Word,
            Some(SelectionUnit::Word) => SelectionUnit::Line,
            Some(SelectionUnit::Line) | None => SelectionUnit::Character,
        };
        self.last_click = Some(Click { time, cell, unit });
        unit
    }
}

#[cfg(test)]
mod tests {
    use SelectionUnit::{Character, Line, Word};

    use super::*;

    #[test]
    fn cycles_unit_only_for_quick_clicks_on_same_cell() {
        let mut mouse = MouseState::default();
        let mut time = Instant::now();
        for (delay_ms, col, expected) in [
            (0, 0, Character),
            (399, 0, Word),
            (399, 0, Line),
            (1, 0, Character),
            (400, 0, Character),
            (1, 1, Character),
        ] {
            time += Duration::from_millis(delay_ms);
            let unit = mouse.record_click(Point { col, row: 0 }, time);
            assert_eq!(unit, expected, "column {col} after {delay_ms} ms");
        }
    }
}
