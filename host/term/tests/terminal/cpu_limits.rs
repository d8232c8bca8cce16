//! The limits that bound the CPU time of short, expensive sequences.

use witty_term::{Attributes, Terminal};

use crate::{create_terminal, get_screen_text, get_styled_text};

#[test]
fn limits_repeat_count_by_columns() {
    let count_repeats = |setup, text: &str| {
        get_styled_text(&create_terminal(10, 4, &format!("{setup}{text}\x1b[65535b")))
            .matches(text)
            .count()
            - 1
    };
    assert_eq!(count_repeats("", "x"), 2000);
    assert_eq!(count_repeats("", "世"), 1000);
    assert_eq!(count_repeats("\x1b[4h", "x"), 10);
    assert_eq!(count_repeats("\x1b[?69h\x1b[1;3s", "x"), 3);
}

#[test]
fn limits_restyled_runs_per_feed() {
    let is_bold = |terminal: &Terminal| {
        terminal.get_viewport_rows(None)[0]
            .spans()
            .all(|(_, style)| style.attributes == Attributes::BOLD)
    };
    let (alternating_colors, bold_sequence) = ("\x1b[31ma\x1b[32mb".repeat(500), "\x1b[;;;;1$r");
    let mut terminal = create_terminal(
        100,
        10,
        &format!("{alternating_colors}{}{bold_sequence}", "\x1b[;;;;22$r".repeat(99)),
    );
    assert!(!is_bold(&terminal));
    terminal.feed(bold_sequence.as_bytes());
    assert!(is_bold(&terminal));
}

#[test]
fn erases_wide_characters_split_by_rectangle() {
    assert_eq!(get_screen_text(&create_terminal(6, 2, "世界世\x1b[1;2;1;5;1;2;1$v")), "世界世| 界");
    assert_eq!(get_screen_text(&create_terminal(6, 1, "世界世\x1b[1;2;1;5;1;1;1$v")), " 界 世");
    assert_eq!(
        get_screen_text(&create_terminal(6, 1, "世\x1b[1\"q界\x1b[\"q世\x1b[1;2;1;5${")),
        "  界"
    );
}

#[test]
fn applies_expensive_sync_update_across_feeds_in_order() {
    let (mut terminal, mut chunk_count) = (crate::create_terminal(10, 2, ""), 0);
    let output = format!("\x1b[?2026h{}\x1b[2J\x1b[Hin\x1b[?2026l after", "\x1b#8".repeat(10_000));
    terminal.feed_while(output.as_bytes(), || std::mem::replace(&mut chunk_count, 1) == 0);
    assert!(terminal.has_unparsed_input());
    terminal.feed(b"!");
    assert_eq!(
        (crate::get_screen_text(&terminal).as_str(), terminal.has_unparsed_input()),
        ("in after!|", false)
    );
}
