//! Invariants of key, mouse and paste encoding, which hold in every mode.

use witty_term::{
    Key, KeyAction, KeyEvent, Modifiers, MouseAction, MouseButton, MouseEvent, Point, Terminal,
};

pub fn check_input_encoding(terminal: &Terminal, bytes: [u8; 3]) {
    check_key(terminal, bytes);
    check_mouse(terminal, bytes);
    check_paste(terminal, bytes);
}

fn check_key(terminal: &Terminal, [kind, code, flags]: [u8; 3]) {
    use Key::*;

    #[rustfmt::skip]
    let keys = [
        Char(code.into()), Char('世'), Function(code), Enter, Tab, Backspace, Escape, Up, Down, Left,
        Right, Home, End, PageUp, PageDown, Insert, Delete,
    ];
    let event = KeyEvent {
        key: choose_by_byte(&keys, kind),
        modifiers: Modifiers::from_bits_truncate(flags),
        action: choose_by_byte(
            &[KeyAction::Press, KeyAction::Repeat, KeyAction::Release],
            flags >> 4,
        ),
        typed_char: (flags >= 0x80).then_some(kind.into()),
        base_layout_key: (kind >= 0x80).then_some(code.into()),
    };
    let mut encoded = Vec::new();
    terminal.encode_key(event, &mut encoded);
    assert!(str::from_utf8(&encoded).is_ok());
    if event.action == KeyAction::Release {
        assert!(
            encoded.is_empty() || encoded.starts_with(b"\x1b["),
            "a key release was encoded as text"
        );
    }
}

fn check_mouse(terminal: &Terminal, [col, row, flags]: [u8; 3]) {
    use MouseAction::*;
    use MouseButton::*;

    let button =
        choose_by_byte(&[Left, Middle, Right, WheelUp, WheelDown, WheelLeft, WheelRight], col);
    let event = MouseEvent {
        action: choose_by_byte(
            &[Press(button), Release(button), Move(Some(button)), Move(None)],
            flags >> 4,
        ),
        position: Point { col: u16::from(col) * 257, row: row.into() },
        modifiers: Modifiers::from_bits_truncate(flags),
    };
    let mut encoded = Vec::new();
    terminal.encode_mouse(event, &mut encoded);
    if let [first, rest @ ..] = &encoded[..] {
        assert!(terminal.is_mouse_tracking_enabled() || terminal.is_alternate());
        assert!(*first == 0x1b && rest.iter().all(|&byte| byte >= b' '));
    }
}

fn check_paste(terminal: &Terminal, bytes: [u8; 3]) {
    let [a, b, c] = bytes.map(char::from);
    let mut encoded = Vec::new();
    terminal.encode_paste(&format!("{a}{b}[201~{c}201~"), &mut encoded);
    let mut text = str::from_utf8(&encoded).unwrap();
    if terminal.is_bracketed_paste_enabled() {
        text = text.strip_circumfix("\x1b[200~", "\x1b[201~").unwrap();
    }
    assert!(text.matches(char::is_control).all(|control| matches!(control, "\r" | "\n" | "\t")));
}

fn choose_by_byte<T: Copy>(choices: &[T], byte: u8) -> T {
    choices[usize::from(byte) % choices.len()]
}
