//! Converts winit's pointer events to cell positions and whole wheel steps.

use std::iter;

use winit::event::{ElementState, MouseButton as WinitButton, MouseScrollDelta};
use witty_term::{MouseAction, MouseButton, Point};

/// The approximate number of rows that one wheel step scrolls, used to scale touchpad pixels.
const ROWS_PER_STEP: f64 = 3.0;

/// The maximum number of wheel steps per event, whatever delta the device reports.
const MAX_STEPS: usize = 64;

#[derive(Default)]
pub struct Mouse {
    position: Option<Point>,
    /// The pressed buttons, oldest first.
    pressed_buttons: Vec<MouseButton>,
    /// The fractional steps not yet sent, as (left, up).
    scroll_remainder: (f64, f64),
}

impl Mouse {
    pub fn position(&self) -> Point {
        self.position.unwrap_or_default()
    }

    pub fn move_to(&mut self, cell: Point) -> Option<MouseAction> {
        (self.position.replace(cell) != Some(cell))
            .then(|| MouseAction::Move(self.pressed_buttons.last().copied()))
    }

    pub fn handle_button(
        &mut self,
        button: WinitButton,
        state: ElementState,
    ) -> Option<MouseAction> {
        let button = match button {
            WinitButton::Left => MouseButton::Left,
            WinitButton::Middle => MouseButton::Middle,
            WinitButton::Right => MouseButton::Right,
            _ => return None,
        };
        self.pressed_buttons.retain(|&pressed_button| pressed_button != button);
        Some(match state {
            ElementState::Pressed => {
                self.pressed_buttons.push(button);
                MouseAction::Press(button)
            }
            ElementState::Released => MouseAction::Release(button),
        })
    }

    pub fn handle_scroll(
        &mut self,
        delta: MouseScrollDelta,
        row_height: usize,
    ) -> Vec<MouseAction> {
        let step_pixels = ROWS_PER_STEP * row_height as f64;
        let (left_delta, up_delta) = match delta {
            MouseScrollDelta::LineDelta(left_delta, up_delta) => {
                (left_delta.into(), up_delta.into())
            }
            MouseScrollDelta::PixelDelta(pixels) => {
                (pixels.x / step_pixels, pixels.y / step_pixels)
            }
        };
        let horizontal_steps = take_whole_steps(
            &mut self.scroll_remainder.0,
            left_delta,
            MouseButton::WheelLeft,
            MouseButton::WheelRight,
        );
        let vertical_steps = take_whole_steps(
            &mut self.scroll_remainder.1,
            up_delta,
            MouseButton::WheelUp,
            MouseButton::WheelDown,
        );
        horizontal_steps.chain(vertical_steps).map(MouseAction::Press).collect()
    }
}

/// Adds `delta` to `scroll_remainder`, and removes and returns the whole steps.
fn take_whole_steps(
    scroll_remainder: &mut f64,
    delta: f64,
    positive_button: MouseButton,
    negative_button: MouseButton,
) -> iter::RepeatN<MouseButton> {
    // Discard the remainder when the direction changes, or it would cancel the first step.
    let total_steps =
        if *scroll_remainder * delta < 0.0 { delta } else { *scroll_remainder + delta };
    *scroll_remainder = total_steps.fract();
    let button = if total_steps > 0.0 { positive_button } else { negative_button };
    iter::repeat_n(button, (total_steps.abs() as usize).min(MAX_STEPS))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn accumulates_touchpad_pixels_into_steps() {
        let mut mouse = Mouse::default();
        let mut scroll_by_pixels =
            |y| mouse.handle_scroll(MouseScrollDelta::PixelDelta((0.0, y).into()), 10);
        assert_eq!(scroll_by_pixels(20.0), []);
        assert_eq!(scroll_by_pixels(20.0), [MouseAction::Press(MouseButton::WheelUp)]);
        assert_eq!(scroll_by_pixels(-60.0), [MouseAction::Press(MouseButton::WheelDown); 2]);
    }

    #[test]
    fn reports_motion_once_per_cell_with_pressed_button() {
        let mut mouse = Mouse::default();
        let (first_point, second_point) = (Point::default(), Point { col: 1, row: 0 });
        assert_eq!(mouse.move_to(first_point), Some(MouseAction::Move(None)));
        assert_eq!(mouse.move_to(first_point), None);
        mouse.handle_button(WinitButton::Left, ElementState::Pressed);
        assert_eq!(mouse.move_to(second_point), Some(MouseAction::Move(Some(MouseButton::Left))));
    }
}
