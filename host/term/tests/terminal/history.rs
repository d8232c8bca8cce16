//! Reading, scrolling back and resizing.

use witty_term::{Position, Settings, Size, Terminal, TextFormat};

use crate::{
    create_terminal, create_terminal_with_settings, get_screen_text, get_styled_text, list_lines,
};

fn generate_numbered_lines(count: usize) -> String {
    (0..count).map(|number| format!("line {number}\r\n")).collect()
}

fn create_terminal_with_limit(history_rows: usize, cols: u16, rows: u16, output: &str) -> Terminal {
    create_terminal_with_settings(
        Settings { history_rows, ..Settings::default() },
        cols,
        rows,
        output,
    )
}

fn get_top_row(terminal: &Terminal, top: Option<Position>) -> String {
    terminal.get_viewport_rows(top)[0].text().to_owned()
}

#[test]
fn reads_last_rows_and_reports_earlier_rows() {
    let terminal = create_terminal(4, 2, "a\r\nbb \r\ncccccc");
    let read_last_rows = |rows, should_join_rows| {
        let text = terminal.read_text(
            rows,
            TextFormat {
                joins_wrapped_rows: should_join_rows,
                keeps_styles: false,
                hides_dim_text: false,
            },
        );
        (text.text, text.row_count, text.has_earlier_rows)
    };
    assert_eq!(read_last_rows(None, false), ("cccc\ncc\n".into(), 2, true));
    assert_eq!(read_last_rows(Some(0), false), (String::new(), 0, true));
    assert_eq!(read_last_rows(Some(1), false), ("cc\n".into(), 1, true));
    assert_eq!(read_last_rows(Some(3), true), ("bb\ncccccc\n".into(), 3, true));
    assert_eq!(read_last_rows(Some(9), false), ("a\nbb\ncccc\ncc\n".into(), 4, false));
}

#[test]
fn keeps_dim_attribute_in_styled_text() {
    let terminal = create_terminal(20, 1, "> \x1b[2msuggestion  ");
    assert_eq!(get_styled_text(&terminal), "> \x1b[0;2msuggestion\x1b[0m\n");
}

#[test]
fn enforces_exact_row_limit_at_next_feed() {
    let mut terminal = create_terminal_with_limit(10, 20, 3, &generate_numbered_lines(10_000));
    assert_eq!(list_lines(&terminal, 0).len(), 10_001);
    terminal.feed(b"");
    assert_eq!((terminal.get_first_line(), terminal.get_screen_line()), (9988, 9998));
    assert_eq!(list_lines(&terminal, 0)[0], (9988, "line 9988".into()));
}

#[test]
fn enforces_row_limit_on_unterminated_line() {
    let mut terminal = create_terminal_with_limit(100, 10, 2, "");
    (0..100).for_each(|_| terminal.feed(&[b'x'; 10_000]));
    terminal.feed(b"");
    assert_eq!(list_lines(&terminal, 0), [(0, "x".repeat(1020))]);
    assert_eq!(terminal.get_cursor_position(), Position { line: 0, offset: 1_000_000 });
}

#[test]
fn reads_and_reflows_compressed_pages() {
    let output = format!("{}{}", generate_numbered_lines(9000), "世界!".repeat(60_000));
    let mut terminal = create_terminal_with_limit(100_000, 100, 5, &output);
    let text_before = get_styled_text(&terminal);
    terminal.compact();
    assert_eq!(list_lines(&terminal, 4321)[0], (4321, "line 4321".into()));
    terminal.resize(Size { cols: 1000, rows: 1000 });
    terminal.resize(Size { cols: 100, rows: 5 });
    assert_eq!(get_styled_text(&terminal), text_before);
}

#[test]
fn scrolls_top_region_into_history() {
    let terminal = create_terminal(10, 3, "\x1b[3Hstatus\x1b[1;2ra\r\nb\r\nc");
    assert_eq!(get_styled_text(&terminal), "a\nb\nc\nstatus\n");
}

#[test]
fn clamps_scrolling_at_both_ends() {
    let terminal = create_terminal(20, 3, &generate_numbered_lines(9000));
    let top = terminal.scroll_viewport(None, -5000);
    assert_eq!(get_top_row(&terminal, top), "line 3998");
    assert_eq!(get_top_row(&terminal, terminal.scroll_viewport(top, 4999)), "line 8997");
    assert_eq!(terminal.scroll_viewport(top, 5000), None);
    assert_eq!(get_top_row(&terminal, terminal.scroll_viewport(top, isize::MIN)), "line 0");
}

#[test]
fn maps_evicted_viewport_to_oldest_row() {
    let mut terminal = create_terminal_with_limit(10, 20, 3, &generate_numbered_lines(10));
    let top = terminal.scroll_viewport(None, -5);
    terminal.feed(generate_numbered_lines(100).as_bytes());
    terminal.feed(b"");
    assert_eq!(get_top_row(&terminal, top), "line 88");
}

#[test]
fn keeps_viewport_stable_when_updates_clear_history() {
    let generate_frame = |number| {
        format!(
            "\x1b[?2026h\x1b[2J\x1b[3J\x1b[H{}frame {number}\x1b[?2026l",
            generate_numbered_lines(9000)
        )
    };
    let mut terminal = create_terminal(20, 3, &generate_frame(0));
    let top = terminal.scroll_viewport(None, -100);
    let frames: String = (1..5).map(generate_frame).collect();
    let mut remaining_bytes = frames.as_bytes();
    let mut rng = fastrand::Rng::with_seed(1);
    while let Some(chunk) = remaining_bytes
        .split_off(..rng.usize(1..9000).min(remaining_bytes.len()))
        .filter(|chunk| !chunk.is_empty())
    {
        terminal.feed(chunk);
        assert!(get_screen_text(&terminal).starts_with("line 8998|line 8999|frame "));
        assert_eq!(get_top_row(&terminal, top), "line 8898");
    }
    assert!(get_screen_text(&terminal).ends_with("frame 4"));

    terminal.feed(b"\x1b[H\x1b[2J\x1b[3J");
    assert_eq!(terminal.scroll_viewport(top, 0), None);
}

#[test]
fn buffers_sync_update_until_ended() {
    let mut terminal = create_terminal(9, 1, "a\x1b[?2026hb\x1b[?20");
    let first_update = terminal.get_pending_sync_update();
    assert_eq!(
        (get_screen_text(&terminal).as_str(), terminal.get_pending_sync_update().is_some()),
        ("a", true)
    );
    terminal.feed(b"26l\x1b[?2026hc");
    assert_eq!(get_screen_text(&terminal), "ab");
    assert!(terminal.get_pending_sync_update() > first_update);
    terminal.end_sync_update();
    terminal.feed(&[]);
    assert_eq!(
        (get_screen_text(&terminal).as_str(), terminal.get_pending_sync_update().is_some()),
        ("abc", false)
    );

    terminal.feed(b"\x1b[?2026hd");
    terminal.feed(&vec![0; 5 << 20]);
    assert_eq!(
        (get_screen_text(&terminal).as_str(), terminal.get_pending_sync_update().is_some()),
        ("abcd", false)
    );
}

#[test]
fn preserves_line_numbers_and_cursor_on_resize() {
    let mut terminal = create_terminal(10, 3, "one\r\ntwo three\r\nfour\r\n$ ");
    let state_before =
        (list_lines(&terminal, 0), terminal.get_cursor_position(), terminal.generation());
    terminal.resize(Size { cols: 3, rows: 3 });
    assert_eq!(get_screen_text(&terminal), "fou|r|$");
    terminal.resize(Size { cols: 10, rows: 4 });
    assert_eq!(get_screen_text(&terminal), "one|two three|four|$");
    assert_eq!(
        (list_lines(&terminal, 0), terminal.get_cursor_position(), terminal.generation()),
        state_before
    );
}

#[test]
fn keeps_cleared_screen_empty_on_resize() {
    let mut terminal =
        create_terminal(10, 3, &format!("{}\x1b[H\x1b[2J$", generate_numbered_lines(9)));
    terminal.resize(Size { cols: 12, rows: 4 });
    assert_eq!(get_screen_text(&terminal), "$|||");
}

#[test]
fn increments_generation_only_on_clear_or_screen_switch() {
    for output in ["\x1b[2J", "\x1b[3J", "\x1b[H\x1b[J", "\x1bc", "\x1b[?47h"] {
        assert_eq!(create_terminal(5, 2, output).generation(), 1, "{output:?}");
    }
    assert_eq!(create_terminal(5, 2, "a\x1b[J\x1b[2K\n\n\n").generation(), 0);
}
