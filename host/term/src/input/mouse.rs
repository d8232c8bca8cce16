//! xterm's mouse report encodings.

use std::io::Write;

use super::{Modifiers, MouseAction, MouseButton, MouseEvent};
use crate::modes::Modes;

const NO_BUTTON: u32 = 3;
const MOTION_FLAG: u32 = 32;
const WHEEL_FLAG: u32 = 64;

pub(super) fn encode_mouse(
    MouseEvent { action, position, modifiers }: MouseEvent,
    modes: Modes,
    output: &mut Vec<u8>,
) {
    let is_x10_mode = modes.contains(Modes::MOUSE_PRESSES);
    let mut code = match action {
        MouseAction::Press(button) => get_button_code(button),
        MouseAction::Release(button) if is_x10_mode || get_button_code(button) >= WHEEL_FLAG => {
            return;
        }
        MouseAction::Release(button) if modes.contains(Modes::MOUSE_SGR) => get_button_code(button),
        MouseAction::Release(_) => NO_BUTTON,
        MouseAction::Move(Some(button)) if modes.contains(Modes::MOUSE_DRAGS) => {
            MOTION_FLAG + get_button_code(button)
        }
        MouseAction::Move(held_button) if modes.contains(Modes::MOUSE_MOTION) => {
            MOTION_FLAG + held_button.map_or(NO_BUTTON, get_button_code)
        }
        MouseAction::Move(_) => return,
    };
    if !is_x10_mode {
        code += u32::from((modifiers - Modifiers::SUPER).bits()) << 2;
    }

    let (col, row) = (u32::from(position.col) + 1, u32::from(position.row) + 1);
    // The legacy encodings send each number as one character, which limits the coordinates.
    let characters = [code, col, row].map(|number| number + 32);
    let are_all_below = |limit| characters.iter().all(|&character| character < limit);
    if modes.contains(Modes::MOUSE_SGR) {
        let final_char = if matches!(action, MouseAction::Release(_)) { 'm' } else { 'M' };
        _ = write!(output, "\x1b[<{code};{col};{row}{final_char}");
    } else if modes.contains(Modes::MOUSE_URXVT) {
        _ = write!(output, "\x1b[{};{col};{row}M", code + 32);
    } else if modes.contains(Modes::MOUSE_UTF8) && are_all_below(0x800) {
        let text: String = characters.into_iter().filter_map(char::from_u32).collect();
        _ = write!(output, "\x1b[M{text}");
    } else if are_all_below(0x100) {
        output.extend_from_slice(b"\x1b[M");
        output.extend(characters.map(|character| character as u8));
    }
}

fn get_button_code(button: MouseButton) -> u32 {
    match button {
        MouseButton::Left => 0,
        MouseButton::Middle => 1,
        MouseButton::Right => 2,
        MouseButton::WheelUp => WHEEL_FLAG,
        MouseButton::WheelDown => WHEEL_FLAG + 1,
        MouseButton::WheelLeft => WHEEL_FLAG + 2,
        MouseButton::WheelRight => WHEEL_FLAG + 3,
    }
}
