//! Keys, pastes and the mouse.

use witty_term::Key::{self, Backspace, Char, Delete, Enter, Escape, Function, Tab, Up};
use witty_term::{
    KeyAction, KeyEvent, Modifiers, MouseAction, MouseButton, MouseEvent, Point, Terminal,
};

use crate::create_terminal;

const NONE: Modifiers = Modifiers::empty();
const SHIFT: Modifiers = Modifiers::SHIFT;
const ALT: Modifiers = Modifiers::ALT;
const CTRL: Modifiers = Modifiers::CTRL;

fn encode_input(modes: &str, encode: impl FnOnce(&Terminal, &mut Vec<u8>)) -> String {
    let mut output = Vec::new();
    encode(&create_terminal(80, 24, modes), &mut output);
    String::from_utf8(output).unwrap()
}

#[track_caller]
fn assert_keys(modes: &str, cases: &[(Key, Modifiers, &str)]) {
    for &(key, modifiers, expected) in cases {
        let event = KeyEvent::new_press(key, modifiers);
        assert_eq!(
            encode_input(modes, |terminal, output| terminal.encode_key(event, output)),
            expected,
            "{event:?}"
        );
    }
}

#[test]
fn encodes_legacy_keys_by_default() {
    assert_keys(
        "",
        &[
            (Char('a'), SHIFT, "A"),
            (Char('c'), CTRL, "\x03"),
            (Char('c'), CTRL | ALT, "\x1b\x03"),
            (Char(','), ALT | SHIFT, "\x1b<"),
            (Char(' '), CTRL, "\0"),
            (Char('1'), CTRL, "\x1b[49;5u"),
            (Char('a'), CTRL | SHIFT, "\x1b[97;6u"),
            (Char('a'), Modifiers::SUPER, "\x1b[97;9u"),
            (Enter, NONE, "\r"),
            (Enter, SHIFT, "\x1b\r"),
            (Tab, SHIFT, "\x1b[Z"),
            (Backspace, ALT, "\x1b\x7f"),
            (Up, NONE, "\x1b[A"),
            (Delete, CTRL, "\x1b[3;5~"),
            (Function(1), NONE, "\x1bOP"),
            (Function(17), NONE, "\x1b[15;2~"),
        ],
    );
    assert_keys("\x1b[?1h", &[(Up, NONE, "\x1bOA"), (Up, SHIFT, "\x1b[1;2A")]);
}

#[test]
fn encodes_keys_with_modify_other_keys() {
    assert_keys("\x1b[>4;1m", &[(Char('c'), CTRL, "\x03"), (Enter, SHIFT, "\x1b[27;2;13~")]);
    assert_keys("\x1b[>4;2m", &[(Char('c'), CTRL, "\x1b[27;5;99~"), (Char('c'), SHIFT, "C")]);
}

#[test]
fn encodes_keys_with_kitty_protocol() {
    assert_keys(
        "\x1b[?1h\x1b[>5u",
        &[
            (Char('a'), SHIFT, "A"),
            (Char('a'), CTRL | SHIFT, "\x1b[97:65;6u"),
            (Enter, NONE, "\r"),
            (Enter, SHIFT, "\x1b[13;2u"),
            (Escape, NONE, "\x1b[27u"),
            (Up, NONE, "\x1b[A"),
            (Function(3), NONE, "\x1b[13~"),
        ],
    );
    assert_keys("\x1b[>24u", &[(Char('a'), SHIFT, "\x1b[97;2;65u"), (Enter, NONE, "\x1b[13u")]);
}

#[test]
fn encodes_releases_only_with_event_types_flag() {
    let encode_release = |modes, key| {
        let event = KeyEvent { action: KeyAction::Release, ..KeyEvent::new_press(key, NONE) };
        encode_input(modes, |terminal, output| terminal.encode_key(event, output))
    };
    assert_eq!(
        [encode_release("", Up), encode_release("\x1b[>1u", Up), encode_release("\x1b[>3u", Enter)],
        [""; 3]
    );
    assert_eq!(encode_release("\x1b[>3u", Up), "\x1b[1;1:3A");
}

#[test]
fn strips_bracket_terminator_from_paste() {
    let encode_paste =
        |modes, text| encode_input(modes, |terminal, output| terminal.encode_paste(text, output));
    assert_eq!(encode_paste("", "a\r\nb\n\tc"), "a\rb\r\tc");
    assert_eq!(encode_paste("\x1b[?2004h", "a\r\nb\rc"), "\x1b[200~a\nb\nc\x1b[201~");
    assert_eq!(
        encode_paste("\x1b[?2004h", "\x1b[201~\u{9b}201~\x03"),
        "\x1b[200~[201~201~\x1b[201~"
    );
}

#[test]
fn encodes_mouse_events_by_mode() {
    use MouseAction::{Move, Press, Release};

    for (modes, action, col, expected) in [
        ("", Press(MouseButton::Left), 0, ""),
        ("\x1b[?1000h", Press(MouseButton::Left), 0, "\x1b[M0!#"),
        ("\x1b[?1000h", Press(MouseButton::Left), 300, ""),
        ("\x1b[?1000;1005h", Press(MouseButton::Left), 300, "\x1b[M0\u{14d}#"),
        ("\x1b[?1000;1006h", Release(MouseButton::Right), 300, "\x1b[<18;301;3m"),
        ("\x1b[?1002;1006h", Move(None), 0, ""),
        ("\x1b[?1002;1006h", Move(Some(MouseButton::Left)), 0, "\x1b[<48;1;3M"),
        ("\x1b[?1003;1006h", Move(None), 0, "\x1b[<51;1;3M"),
        ("\x1b[?1049h", Press(MouseButton::WheelUp), 0, "\x1b[A"),
        ("\x1b[?1049h\x1b[?1007l", Press(MouseButton::WheelUp), 0, ""),
    ] {
        let event = MouseEvent { action, position: Point { col, row: 2 }, modifiers: CTRL };
        assert_eq!(
            encode_input(modes, |terminal, output| terminal.encode_mouse(event, output)),
            expected,
            "{modes:?}"
        );
    }
}

#[test]
fn encodes_focus_only_when_enabled() {
    let encode_focus_out =
        |modes| encode_input(modes, |terminal, output| terminal.encode_focus(false, output));
    assert_eq!([encode_focus_out(""), encode_focus_out("\x1b[?1004h")], ["", "\x1b[O"]);
}

#[test]
fn encodes_control_keys_in_non_latin_layout() {
    let event = KeyEvent::new_press(Key::Char('d'), Modifiers::CTRL);
    let mut bytes = Vec::new();
    create_terminal(10, 2, "").encode_key(KeyEvent { typed_char: Some('в'), ..event }, &mut bytes);
    assert_eq!(bytes, b"\x04");
}

#[test]
fn uses_base_layout_only_for_non_ascii_keys() {
    for (modes, key, typed_char, base_layout_key, expected) in [
        ("", 'с', 'с', Some('c'), "\x03"),
        ("", 'ψ', 'ψ', None, "\x03"),
        ("", '\'', '\'', Some('w'), "\x17"),
        ("", 'j', 'j', Some('c'), "\n"),
        ("", 'ß', '\\', Some('-'), "\x1c"),
        ("\x1b[>1u", 'с', 'с', Some('c'), "\x1b[99;5u"),
        ("\x1b[>4;2m", 'с', 'с', Some('c'), "\x1b[27;5;99~"),
    ] {
        let event = KeyEvent::new_press(Char(key), CTRL);
        let event = KeyEvent { typed_char: Some(typed_char), base_layout_key, ..event };
        assert_eq!(
            encode_input(modes, |terminal, output| terminal.encode_key(event, output)),
            expected,
            "{key}"
        );
    }
}
