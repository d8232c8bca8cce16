//! The memory limits on a terminal, each tested at its boundary and one past it.

use witty_term::{Attributes, Clipboard, Event, MAX_CLIPBOARD_BYTES, Position, Settings, Size};

use crate::{create_terminal, create_terminal_with_settings, get_screen_text, list_lines};

#[track_caller]
fn assert_limit(limit: usize, is_accepted: impl FnMut(usize) -> bool) {
    assert_eq!([limit, limit + 1].map(is_accepted), [true, false], "at {limit}, and past it");
}

#[test]
fn limits_screen_size_and_history_rows() {
    assert_eq!(create_terminal(1, 0, "").size(), Size { cols: 2, rows: 1 });
    assert_limit(2000, |cols| usize::from(create_terminal(cols as u16, 1, "").size().cols) == cols);
    assert_limit(1000, |rows| usize::from(create_terminal(2, rows as u16, "").size().rows) == rows);
    assert_limit(10_000, |rows| {
        let mut terminal =
            create_terminal_with_settings(Settings::default(), 9, 1, &"row\r\n".repeat(rows));
        terminal.feed(b"x");
        list_lines(&terminal, 0)[0].0 == 0
    });
}

#[test]
fn limits_control_string_length() {
    assert_limit(1 << 20, |length| {
        let query = format!("\x1bP$q{}\x1b\\", "x".repeat(length - "$q".len()));
        !create_terminal(80, 24, &query).take_replies().is_empty()
    });
}

#[test]
fn accepts_osc_52_up_to_clipboard_limit() {
    assert_limit(MAX_CLIPBOARD_BYTES, |length| {
        let base64 = "eHh4".repeat(length / 3) + ["", "eA==", "eHg="][length % 3];
        let mut terminal = create_terminal(80, 24, "\x1b]5");
        for chunk in format!("2;c;{base64}\x07").as_bytes().chunks(4096) {
            terminal.feed(chunk);
        }
        terminal.take_events() == [Event::Clipboard(Clipboard::Main, "x".repeat(length))]
    });
}

#[test]
fn limits_sync_update_size() {
    assert_limit(4 << 20, |length| {
        get_screen_text(&create_terminal(4, 1, &format!("\x1b[?2026hx{}", "\0".repeat(length - 1))))
            .is_empty()
    });
}

#[test]
fn limits_hyperlink_length() {
    // Each link has one cell, and is read after it has scrolled into history.
    let are_links_kept = |lengths: &[usize]| {
        let format_link = |(letter, &length): (char, &usize)| {
            format!("\x1b]8;;{}\x07{letter}", letter.to_string().repeat(length))
        };
        let links = String::from_iter(('a'..).zip(lengths).map(format_link));
        let terminal = create_terminal(80, 1, &format!("{links}\r\n"));
        assert_eq!(list_lines(&terminal, 0)[0].1.len(), lengths.len());
        (0..lengths.len() as u32)
            .all(|offset| terminal.find_link_at(Position { line: 0, offset }).is_some())
    };
    assert_limit(2 << 10, |length| are_links_kept(&[length]));
    assert_limit(8 << 10, |length| are_links_kept(&[2000, 2000, 2000, 2000, length - 8000]));
}

#[test]
fn limits_restyled_runs() {
    // Each DECCARA restyles one run.
    assert_limit(30_000, |count| {
        let restyle_sequences = "\x1b[1;1;1;1;22$r".repeat(count - 1);
        let terminal = create_terminal(2, 1, &format!("x{restyle_sequences}\x1b[1;1;1;1;1$r"));
        terminal.get_viewport_rows(None)[0]
            .spans()
            .any(|(_, style)| style.attributes == Attributes::BOLD)
    });
}

#[test]
fn limits_queued_events_and_replies() {
    assert_limit(2 << 20, |bytes| {
        let payload_bytes = bytes - 4 * size_of::<Event>();
        let lengths = [
            payload_bytes / 4,
            payload_bytes / 4,
            payload_bytes / 4,
            payload_bytes - payload_bytes / 4 * 3,
        ];
        let output = lengths.map(|length| format!("\x1b]1;{}\x07", "x".repeat(length))).concat();
        create_terminal(80, 24, &output).take_events().len() == 4
    });
    const REPLY: &str = "\x1b[0n";
    assert_limit((256 << 10) / REPLY.len(), |count| {
        create_terminal(80, 24, &"\x1b[5n".repeat(count)).take_replies()
            == REPLY.repeat(count).as_bytes()
    });
}
