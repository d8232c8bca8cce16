//! Decodes xterm's mouse reports.

use witty_term::{Modifiers, MouseAction, MouseButton, MouseEvent, Point};

const MODIFIER_BITS: u16 = 0b1_1100;
const MOTION_BIT: u16 = 32;

/// Decodes `CSI < code ; col ; row M`, whose `action` is `m` for a release.
pub fn decode_sgr_report(parameters: &str, action: u8) -> Option<MouseEvent> {
    let mut numbers = parameters.strip_prefix('<')?.split(';').map(|number| number.parse().ok());
    decode_report([numbers.next()??, numbers.next()??, numbers.next()??], action == b'm')
}

/// Decodes the three `bytes` after `CSI M`.
pub fn decode_legacy_report(bytes: [u8; 3]) -> Option<MouseEvent> {
    decode_report(bytes.map(|byte| byte.saturating_sub(32).into()), false)
}

fn decode_report([code, col, row]: [u16; 3], is_release: bool) -> Option<MouseEvent> {
    let button = match code & !(MODIFIER_BITS | MOTION_BIT) {
        0 => Some(MouseButton::Left),
        1 => Some(MouseButton::Middle),
        2 => Some(MouseButton::Right),
        3 => None,
        64 => Some(MouseButton::WheelUp),
        65 => Some(MouseButton::WheelDown),
        66 => Some(MouseButton::WheelLeft),
        67 => Some(MouseButton::WheelRight),
        _ => return None,
    };
    let action = match button {
        _ if code & MOTION_BIT != 0 => MouseAction::Move(button),
        Some(button) if is_release => MouseAction::Release(button),
        Some(button) => MouseAction::Press(button),
        // The legacy encoding does not identify the released button.
        None => MouseAction::Release(MouseButton::Left),
    };
    let position = Point { col: col.saturating_sub(1), row: row.saturating_sub(1) };
    let modifiers = Modifiers::from_bits_truncate(((code & MODIFIER_BITS) >> 2) as u8);
    Some(MouseEvent { action, position, modifiers })
}
