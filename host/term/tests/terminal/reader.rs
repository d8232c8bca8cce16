//! Reading text in chunks, from a snapshot.

use witty_term::{Settings, Terminal, TextFormat, TextReader};

use crate::{create_terminal, create_terminal_with_settings, list_lines};

const JOINED_FORMAT: TextFormat =
    TextFormat { joins_wrapped_rows: true, keeps_styles: false, hides_dim_text: false };

/// Returns a terminal with about 3 MB of history, in lines that wrap and end in blanks.
fn create_long_history() -> Terminal {
    let settings = Settings { history_rows: 1_000_000, ..Settings::default() };
    let format_line = |number: usize| format!("{number} {}  \r\n", "x ".repeat(number % 150));
    create_terminal_with_settings(settings, 40, 5, &String::from_iter((0..20_000).map(format_line)))
}

fn read_chunks(mut reader: TextReader) -> Vec<String> {
    std::iter::from_fn(|| (!reader.is_finished()).then(|| reader.read_chunk())).collect()
}

#[test]
fn reads_bounded_chunks_unaffected_by_later_output() {
    let mut terminal = create_long_history();
    let expected =
        String::from_iter(list_lines(&terminal, 0).iter().flat_map(|(_, line)| [line, "\n"]));
    let reader = terminal.read_rows(Some(usize::MAX), JOINED_FORMAT);
    terminal.compact();
    terminal.feed(b"\x1b[2J\x1b[3Jerased");
    let chunks = read_chunks(reader);
    assert!(chunks.iter().all(|chunk| chunk.len() < 256 << 10));
    assert!(chunks.concat() == expected);
}

#[test]
fn reads_last_lines_in_one_chunk() {
    let (reader, is_truncated) = create_long_history().read_lines(0..19_951, 2, false);
    let expected = format!("19949 {}x\n19950\n", "x ".repeat(148));
    assert_eq!((read_chunks(reader), is_truncated), (vec![expected], true));
}

#[test]
fn skips_last_rows_except_first_row() {
    let terminal = create_terminal(3, 2, "a\r\nbbbcc\r\nd\r\ne");
    let read_skipping_rows = |rows, skipped_row_count| {
        terminal
            .read_rows(Some(rows), JOINED_FORMAT)
            .skip_last_rows(skipped_row_count)
            .read_to_end()
    };
    assert_eq!(
        [
            read_skipping_rows(9, 1),
            read_skipping_rows(4, 3),
            read_skipping_rows(9, 9),
            read_skipping_rows(0, 0)
        ],
        ["a\nbbbcc\nd\n", "bbb\n", "a\n", ""]
    );
}

#[test]
fn compresses_history_in_bounded_steps() {
    let mut terminal = create_long_history();
    let expected = list_lines(&terminal, 0);
    let step_count = std::iter::from_fn(|| terminal.compress_history_step().then_some(())).count();
    assert!(step_count > 10, "{step_count}");
    assert!(list_lines(&terminal, 0) == expected);
}
