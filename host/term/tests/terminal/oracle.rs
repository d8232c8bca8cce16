//! Compares the screen with that of `alacritty_terminal`.
//!
//! Where the two differ deliberately, witty follows xterm, and the generated output avoids the
//! case:
//!
//! - **A pending wrap** is cancelled by LF, RI and edits, and kept by a tab. Alacritty does the
//!   opposite, so each of these comes after a CHA.
//! - **IL and DL** go to the first column, so each is followed by a CR.
//! - **CUU, CUD, CNL and CPL** stop at the margins, so they are used only with none set.
//! - **DCH** of more than the rest of the row erases only that, and **ED 1** on the second row
//!   clears the first. Alacritty differs in both cases, so counts are small and ED 1 is omitted.
//! - **Half a wide character** never remains after an edit, so wide text is only appended.
//! - **Emoji sequences** take one cell, and **ED 2** sends nothing to history: neither is compared.

use alacritty_terminal::event::VoidListener;
use alacritty_terminal::index::{Column, Line};
use alacritty_terminal::term::cell::Flags;
use alacritty_terminal::term::test::TermSize;
use alacritty_terminal::vte::ansi::{self, Processor};
use alacritty_terminal::{Term, term};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use witty_term::{Attributes, Color, Point, Rgb, Size, Style, Terminal, Underline};

use crate::{create_seeded_config, create_terminal};

#[path = "../../../../tests/bench/streams.rs"]
mod streams;

#[rustfmt::skip]
const POSITION_INDEPENDENT_OUTPUT: &[&str] = &[
    "a", "word", "a longer stretch of text", "é", "\r", "\r\n", "\x08", "\x1b[m", "\x1b[1m", "\x1b[22m",
    "\x1b[7m", "\x1b[32m", "\x1b[104m", "\x1b[38;5;99m", "\x1b[48;2;1;2;3m", "\x1b[4h", "\x1b[4l",
    "\x1b(0", "\x1b(B", "\x1b7", "\x1b8", "\x1bH", "\x1b[g",
];

#[rustfmt::skip]
const OUTPUT_AFTER_CHA: &[&str] = &[
    "\n", "\t", "\x1bD", "\x1bM", "\x1b[J", "\x1b[K", "\x1b[1K", "\x1b[2K", "\x1b[2@", "\x1b[2P", "\x1b[3X",
    "\x1b[2L\r", "\x1b[M\r", "\x1b[2S", "\x1b[T", "\x1b[3C", "\x1b[2D", "\x1b[3d", "\x1b[2J",
];

fn generate_edits() -> impl Strategy<Value = String> {
    let fragment = prop_oneof![
        8 => select(POSITION_INDEPENDENT_OUTPUT).prop_map(String::from),
        6 => (1..10, select(OUTPUT_AFTER_CHA)).prop_map(|(col, edit)| format!("\x1b[{col}G{edit}")),
        2 => (0..8, 0..14).prop_map(|(row, col)| format!("\x1b[{row};{col}H")),
        1 => (1..4, 4..7).prop_map(|(top, bottom)| format!("\x1b[{top};{bottom}r")),
        1 => (0..8, 0..4, select(&['A', 'B', 'E', 'F'][..]))
            .prop_map(|(row, count, end)| format!("\x1b[r\x1b[{row};3H\x1b[{count}{end}")),
    ];
    vec(fragment, 0..60).prop_map(|fragments| fragments.concat())
}

fn convert_color(color: ansi::Color) -> Color {
    match color {
        ansi::Color::Named(name) => {
            u8::try_from(name as usize).map_or(Color::Default, Color::Indexed)
        }
        ansi::Color::Indexed(index) => Color::Indexed(index),
        ansi::Color::Spec(rgb) => Color::Rgb(Rgb(rgb.r, rgb.g, rgb.b)),
    }
}

fn convert_cell(cell: &term::cell::Cell) -> (String, Style) {
    let mut style = Style {
        foreground: convert_color(cell.fg),
        background: convert_color(cell.bg),
        ..Style::default()
    };
    for (attribute, flag) in [
        (Attributes::BOLD, Flags::BOLD),
        (Attributes::DIM, Flags::DIM),
        (Attributes::ITALIC, Flags::ITALIC),
        (Attributes::INVERSE, Flags::INVERSE),
        (Attributes::STRIKE, Flags::STRIKEOUT),
    ] {
        style.attributes.set(attribute, cell.flags.contains(flag));
    }
    if cell.flags.contains(Flags::UNDERLINE) {
        style.underline = Underline::Single;
    }
    let marks = cell.zerowidth().unwrap_or_default();
    ([cell.c].iter().chain(marks).collect::<String>().replace('\t', " "), style)
}

fn assert_output_matches_oracle(cols: u16, rows: u16, output: &str) {
    assert_screen_matches_oracle(&create_terminal(cols, rows, output), output.as_bytes());
}

/// Asserts that the screen of `terminal` equals the oracle's screen after `output`.
pub fn assert_screen_matches_oracle(terminal: &Terminal, output: &[u8]) {
    let Size { cols, rows } = terminal.size();
    let size = TermSize::new(cols.into(), rows.into());
    let mut oracle = Term::new(term::Config::default(), &size, VoidListener);
    <Processor>::new().advance(&mut oracle, output);

    for (row, mut line) in terminal.get_viewport_rows(None).into_iter().enumerate() {
        line.resize(cols.into(), Style::default());
        let actual: Vec<_> = line.cells().map(|cell| (cell.text.to_owned(), cell.style)).collect();
        let cells = &oracle.grid()[Line(row as i32)][..Column(cols.into())];
        let cells = cells.iter().filter(|cell| !cell.flags.contains(Flags::WIDE_CHAR_SPACER));
        assert_eq!(actual, cells.map(convert_cell).collect::<Vec<_>>(), "row {row}");
    }
    let cursor = oracle.grid().cursor.point;
    let expected = Point { col: cursor.column.0 as u16, row: cursor.line.0 as u16 };
    let is_visible = oracle.mode().contains(term::TermMode::SHOW_CURSOR);
    assert_eq!(terminal.get_cursor().map(|cursor| cursor.position), is_visible.then_some(expected));
}

#[test]
fn matches_oracle_on_benchmark_streams() {
    for kind in streams::STREAM_KINDS {
        let output = String::from_utf8(streams::generate_stream(kind, 30_000, 1)).unwrap();
        println!("{}", kind.name());
        assert_output_matches_oracle(
            200,
            50,
            &output.replace('\n', "\r\n").replace(['\u{fe0f}', '\u{200d}'], ""),
        );
    }
}

proptest! {
    #![proptest_config(create_seeded_config())]

    #[test]
    fn matches_oracle_on_generated_edits(output in generate_edits()) {
        assert_output_matches_oracle(12, 6, &output);
    }

    #[test]
    fn matches_oracle_on_wide_text_wrapping(text in vec(select(&["a", "世", "🚀", "e\u{301}", "\r\n"][..]), 0..80)) {
        assert_output_matches_oracle(7, 4, &text.concat());
    }
}
