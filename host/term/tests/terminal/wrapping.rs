//! Line wrapping across shell redraws and width changes.

use witty_term::{Size, Terminal, TextFormat};

use crate::{create_terminal, get_screen_text};

fn get_joined_lines(terminal: &Terminal) -> String {
    terminal
        .read_text(
            Some(99),
            TextFormat { joins_wrapped_rows: true, keeps_styles: false, hides_dim_text: false },
        )
        .text
        .trim_end()
        .replace('\n', "|")
}

#[test]
fn unwraps_previous_row_when_row_is_erased() {
    for erase_sequence in ["\r\x1b[2K", "\r\x1b[K", "\r \r\x1b[J"] {
        assert_eq!(
            get_joined_lines(&create_terminal(4, 3, &format!("abcdef{erase_sequence}new"))),
            "abcd|new",
            "{erase_sequence:?}"
        );
    }
}

#[test]
fn keeps_line_joined_after_forced_wrap() {
    assert_eq!(get_joined_lines(&create_terminal(4, 3, "abcd \r\x1b[Kef")), "abcdef");
}

#[test]
fn moves_saved_cursor_on_reflow() {
    let mut terminal = create_terminal(10, 5, "012345678\r\nok: \x1b7\r\nend");
    terminal.resize(Size { cols: 6, rows: 5 });
    terminal.feed(b"\x1b8Y");
    assert_eq!(get_screen_text(&terminal), "012345|678|ok: Y|end|");
}

#[test]
fn truncates_trailing_background_on_reflow() {
    let mut terminal = create_terminal(10, 5, "\x1b[41mone\x1b[K\x1b[m\r\nend");
    terminal.resize(Size { cols: 4, rows: 5 });
    assert_eq!(get_screen_text(&terminal), "one |end|||");
}

#[test]
fn advances_cursor_by_expected_width() {
    for (text, cols) in [("co\u{ad}op", 5), ("\u{b95}\u{bbe}", 2), ("a🏽", 3), ("👍🏽", 2)] {
        assert_eq!(create_terminal(10, 1, text).get_cursor_position().offset, cols, "{text}");
    }
}

#[test]
fn applies_pending_margin_wrap_for_ascii_and_non_ascii() {
    let print_after_reset = |text| {
        get_screen_text(&create_terminal(12, 2, &format!("\x1b[?69h\x1b[;5sabcde\x1b[!p{text}")))
    };
    assert_eq!([print_after_reset("x"), print_after_reset("é")], ["abcde|x", "abcde|é"]);
}
