//! The effects of escape sequences on the screen.

use witty_term::{Attributes, Color, CursorShape, Point, Position, Rgb, Size, Style, Underline};

use crate::{create_terminal, get_screen_text, get_styled_text};

#[track_caller]
fn assert_screen(output: &str, expected: &str) {
    assert_eq!(get_screen_text(&create_terminal(5, 3, output)), expected, "after {output:?}");
}

/// Asserts the screen after `output`, starting from `abcde|fghij|klmno` with the cursor at home.
#[track_caller]
fn assert_edited_screen(output: &str, expected: &str) {
    assert_screen(&format!("abcdefghijklmno\x1b[H{output}"), expected);
}

fn list_cells(output: &str) -> Vec<(String, u8)> {
    create_terminal(20, 1, output).get_viewport_rows(None)[0]
        .cells()
        .map(|cell| (cell.text.into(), cell.width))
        .collect()
}

#[test]
fn defers_wrap_until_next_character() {
    assert_screen("abcde\r\nf", "abcde|f|");
    assert_screen("abcdef", "abcde|f|");
    assert_screen("abcde\x1b[Kf", "abcde|f|");
    assert_screen("\x1b[?7labcdefg", "abcdg||");
    assert_screen("abcd世", "abcd|世|");
}

#[test]
fn erases_both_halves_of_edited_wide_character() {
    assert_screen("世界\x1b[2Gx", " x界||");
    assert_screen("世界\x1b[3Gx", "世x||");
    assert_screen("世界\x1b[2G\x1b[P", " 界||");
    assert_screen("a世界\x1b[G\x1b[@", " a世||");
    assert_screen("世界\x1b[4G\x1b[K", "世||");
}

#[test]
fn stores_grapheme_cluster_in_one_cell() {
    for (cluster, width) in
        [("e\u{301}", 1), ("⚠\u{fe0f}", 2), ("👩\u{200d}💻", 2), ("👍🏽", 2), ("🇫🇷", 2)]
    {
        let cell = (cluster.to_owned(), width);
        assert_eq!(list_cells(&cluster.repeat(2)), [cell.clone(), cell]);
    }
    assert_screen("abcd⚠\u{fe0f}", "abcd|⚠\u{fe0f}|");
}

#[test]
fn truncates_cluster_over_byte_limit() {
    let cells = list_cells(&format!("a{}b", "\u{301}".repeat(10_000)));
    assert_eq!((cells[0].0.len(), cells[1].0.as_str()), (47, "b"));
}

#[test]
fn replaces_invalid_utf8_and_joins_split_utf8() {
    let mut terminal = create_terminal(20, 1, "");
    for bytes in [&b"voil\xc3"[..], b"\xa0 \xc3\xa9t\xc3\xa9 \xe4\xb8", b"x\xff"] {
        terminal.feed(bytes);
    }
    assert_eq!(get_screen_text(&terminal), "voilà été \u{fffd}x\u{fffd}");
}

#[test]
fn ignores_unknown_and_oversized_sequences() {
    assert_screen("a\x1b_Gf=1;AAAA\x1b\\b\x1bPq#0~~\x1b\\c\x1b[1?2zd\x1b[1\x18e", "abcde||");
    for introducer in ["\x1b]2;", "\x1bP$q", "\x1b_"] {
        let mut terminal =
            create_terminal(5, 1, &format!("a{introducer}{}\x1b\\b", "x".repeat(2 << 20)));
        assert_eq!(get_screen_text(&terminal), "ab");
        assert_eq!((terminal.take_events(), terminal.take_replies()), (vec![], vec![]));
    }
}

#[test]
fn translates_charsets_and_repeats_characters() {
    assert_screen("\x1b(0lq\x1b[bk\x1b(Bq", "┌──┐q||");
    assert_screen("\x1b)0q\x0eq\x0fq\x1b*0\x1bNqq", "q─q─q||");
}

#[test]
fn limits_scrolling_and_wrapping_to_margins() {
    assert_edited_screen("\x1b[2;3r\x1b[S", "abcde|klmno|");
    assert_edited_screen("\x1b[1;2r\x1bM", "|abcde|klmno");
    assert_edited_screen("\x1b[?69h\x1b[2;4s\x1b[S", "aghie|flmnj|k   o");
    assert_edited_screen("\x1b[?69h\x1b[2;4s\x1b[T", "a   e|fbcdj|kghio");
    assert_edited_screen("\x1b[?69h\x1b[2;3s\x1b[2;3r\x1b[?6h123", "abcde|f12ij|k3mno");
}

#[test]
fn inserts_and_deletes_columns() {
    assert_edited_screen("\x1b[2G\x1b['}", "a bcd|f ghi|k lmn");
    assert_edited_screen("\x1b[2G\x1b[2'~", "ade|fij|kno");
    assert_edited_screen("\x1b6", " abcd| fghi| klmn");
    assert_edited_screen("\x1b[5G\x1b9", "bcde|ghij|lmno");
}

#[test]
fn applies_rectangle_operations() {
    assert_edited_screen("\x1b[42;2;2;3;3$x", "abcde|f**ij|k**no");
    assert_edited_screen("\x1b[1;2;2;3$z", "a  de|f  ij|klmno");
    assert_edited_screen("\x1b[1;1;2;3;1;2;4;1$v", "abcde|fghab|klmfg");
    let terminal = create_terminal(3, 2, "abcdef\x1b[2*x\x1b[1;2;2;2;1$r");
    assert_eq!(get_styled_text(&terminal), "a\x1b[0;1mb\x1b[0mcd\x1b[0;1me\x1b[0mf\n");
}

#[test]
fn skips_protected_cells_in_selective_erase() {
    assert_screen("a\x1b[1\"qb\x1b[\"qc\x1b[?2K", " b||");
    assert_screen("a\x1b[1\"qb\x1b[\"qc\x1b[2K", "||");
    assert_screen("a\x1bVb\x1bWc\x1b[2K", " b||");
}

#[test]
fn applies_reverse_wrap_by_mode() {
    assert_screen("\x1b[?45habcdef\x08\x08x", "abcdx|f|");
    assert_screen("\x1b[?45ha\r\n\x08x", "a|x|");
    assert_screen("\x1b[?1045ha\r\n\x08x", "a   x||");
}

#[test]
fn round_trips_style_through_sgr_and_history() {
    let style = Style {
        foreground: Color::Rgb(Rgb(1, 2, 3)),
        background: Color::Indexed(200),
        underline_color: Color::Rgb(Rgb(4, 5, 6)),
        underline: Underline::Curly,
        attributes: Attributes::all(),
    };
    let dim_style =
        Style { foreground: Color::Indexed(9), attributes: Attributes::DIM, ..Style::default() };
    let mut terminal =
        create_terminal(5, 1, &format!("{}a{}b", style.to_sgr(), dim_style.to_sgr()));
    let live_rows = terminal.get_viewport_rows(None);
    assert_eq!(live_rows[0].spans().collect::<Vec<_>>(), [("a", style), ("b", dim_style)]);
    terminal.feed(b"\n");
    assert_eq!(terminal.get_viewport_rows(terminal.scroll_viewport(None, -1)), live_rows);
}

#[test]
fn preserves_colors_across_table_garbage_collection() {
    let format_sgr = |n: u32| format!("\x1b[0;38;2;{};{};7m", n / 256, n % 256);
    let text: String = (0..5000).map(|n| format!("{}e\u{301}", format_sgr(n))).collect();
    assert_eq!(get_styled_text(&create_terminal(10, 4, &text)), format!("{text}\x1b[0m\n"));
}

#[test]
fn erases_with_background_color() {
    let viewport_rows = create_terminal(5, 1, "\x1b[1;44m\x1b[K").get_viewport_rows(None);
    let blue_style = Style { background: Color::Indexed(4), ..Style::default() };
    assert_eq!(viewport_rows[0].spans().collect::<Vec<_>>(), [("     ", blue_style)]);
}

#[test]
fn converts_redefined_colors_to_rgb() {
    let viewport_rows = create_terminal(3, 1, "\x1b]4;1;#102030\x07\x1b]11;rgb:f/0/0\x07\x1b[31ma")
        .get_viewport_rows(None);
    let blank_style = Style { background: Color::Rgb(Rgb(255, 0, 0)), ..Style::default() };
    let text_style = Style { foreground: Color::Rgb(Rgb(16, 32, 48)), ..blank_style };
    assert_eq!(
        viewport_rows[0].spans().collect::<Vec<_>>(),
        [("a", text_style), ("  ", blank_style)]
    );
}

#[test]
fn preserves_main_screen_during_alternate_screen() {
    let mut terminal = create_terminal(5, 2, "main\x1b[?1049h\r1\r\n2\r\n3");
    assert_eq!((terminal.is_alternate(), get_styled_text(&terminal).as_str()), (true, "2\n3\n"));
    terminal.resize(Size { cols: 3, rows: 2 });
    terminal.feed(b"\x1b[?1049l!");
    assert_eq!(get_screen_text(&terminal), "mai|n!");
}

#[test]
fn reports_cursor_shape_and_visibility() {
    let cursor = create_terminal(5, 3, "\x1b[2;4H\x1b[6 q").get_cursor().unwrap();
    assert_eq!((cursor.position, cursor.shape), (Point { col: 3, row: 1 }, CursorShape::Bar));
    assert_eq!(create_terminal(5, 3, "\x1b[?25l").get_cursor(), None);
}

#[test]
fn keeps_hyperlinks_on_screen_and_in_history() {
    let mut terminal =
        create_terminal(4, 2, "a\x1b]8;id=1;https://a.example/;x\x07link\x1b]8;;\x07b");
    for _ in 0..3 {
        let link = |offset| terminal.find_link_at(Position { line: 0, offset });
        let address = Some("https://a.example/;x".to_owned());
        assert_eq!([0, 1, 4, 5].map(link), [None, address.clone(), address, None]);
        terminal.feed(b"\n");
    }
}
