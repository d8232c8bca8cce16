//! Property tests over generated output.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use witty_term::{Settings, Size, Terminal};

use crate::invariants::assert_consistent;
use crate::{
    create_seeded_config, create_terminal_with_settings, get_screen_text, get_styled_text,
    list_lines,
};

#[rustfmt::skip]
const TEXT: &[&str] = &[
    "a", "word", " ", "a longer stretch of text", "é", "e\u{301}", "世界", "⚠\u{fe0f}", "👩\u{200d}💻",
    "🇫🇷", "\r\n", "\x1b[31m", "\x1b[48;2;1;2;3m", "\x1b[m",
];

#[rustfmt::skip]
const FRAGMENTS: &[&str] = &[
    "\r", "\n", "\t", "\x08", "\x07", "\x18", "\x0e", "\u{fe0f}", "\u{200d}", "\x1b", "\x1b[", "\x1b\\",
    "\x1b6", "\x1b7", "\x1b8", "\x1b9", "\x1bH", "\x1bM", "\x1bV", "\x1bc", "\x1b#8", "\x1b(0", "\x1b[4h",
    "\x1b]2;", "\x1b]4;1;#", "\x1b]8;;link\x07", "\x1b]133;A\x07", "\x1bP$q", "\x1bP+q", "\x1b_",
    "\x1b[38:2::1:2:3m", "\x1b[?69h\x1b[2;4s", "\x1b[>1u", "\x1b[<99u", ";", ":",
];

#[rustfmt::skip]
const CSI_SUFFIXES: &[&str] = &[
    "@", "A", "B", "C", "D", "E", "F", "G", "H", "I", "J", "K", "L", "M", "P", "S", "T", "X", "Z", "a",
    "b", "d", "e", "g", "m", "n", "r", "s", "t", "u", " @", " A", "!p", "\"q", "'}", "'~", "$r", "$t",
    "$v", "$x", "$z", "${", "*x",
];

const PROMPT_MARK: &str = "\x1b]133;A\x07\x1b[?2004h";

fn generate_output() -> impl Strategy<Value = Vec<u8>> {
    let number = prop_oneof![8 => 0..8_u32, 1 => select(&[38, 65, 65_535, 99_999][..])];
    let numbers = vec(number.prop_map(|number| number.to_string()), 0..8);
    let mode = select(&[3, 5, 6, 7, 40, 41, 45, 47, 69, 1045, 1047, 1048, 1049, 2026][..]);
    let fragment = prop_oneof![
        6 => select(TEXT).prop_map(Vec::from),
        3 => select(FRAGMENTS).prop_map(Vec::from),
        6 => (numbers, select(CSI_SUFFIXES)).prop_map(|(numbers, end)| format!("\x1b[{}{end}", numbers.join(";")).into()),
        2 => (mode, select(&['h', 'l', 's', 'r'][..])).prop_map(|(mode, end)| format!("\x1b[?{mode}{end}").into()),
        1 => vec(any::<u8>(), 1..4),
    ];
    vec(fragment, 0..60).prop_map(|fragments| fragments.concat())
}

fn generate_size() -> impl Strategy<Value = Size> {
    (2..14_u16, 1..7_u16).prop_map(|(cols, rows)| Size { cols, rows })
}

proptest! {
    #![proptest_config(create_seeded_config())]

    #[test]
    fn keeps_invariants_on_resize_at_prompt(
        first_size in generate_size(),
        steps in vec((generate_output(), vec(select(TEXT), 0..5), vec(generate_size(), 1..3)), 1..4),
    ) {
        let mut terminal = Terminal::new(first_size, Default::default());
        for (bytes, input, sizes) in steps {
            terminal.feed(&bytes);
            assert_consistent(&terminal);
            terminal.feed(format!("\x18{PROMPT_MARK}{}", input.concat()).as_bytes());
            for size in sizes {
                terminal.resize(size);
                assert_consistent(&terminal);
            }
        }
    }

    #[test]
    fn preserves_text_on_resize_at_prompt(
        first_size in generate_size(),
        sizes in vec(generate_size(), 1..4),
        output in vec(select(TEXT), 0..8),
        input in vec(select(TEXT), 0..8),
        next_output in select(&["end", "\r\nend"][..]),
    ) {
        let bytes = format!("{}{PROMPT_MARK}{}", output.concat(), input.concat());
        let [actual, expected] = [&sizes[..], &[]].map(|sizes| {
            let mut terminal = Terminal::new(first_size, Default::default());
            terminal.feed(bytes.as_bytes());
            sizes.iter().for_each(|&size| terminal.resize(size));
            terminal.feed(next_output.as_bytes());
            String::from_iter(list_lines(&terminal, 0).into_iter().map(|(_, text)| text)).replace(' ', "")
        });
        prop_assert_eq!(actual, expected);
    }

    #[test]
    fn produces_same_state_for_any_chunk_size(size in generate_size(), bytes in generate_output(), chunk in 1..9_usize) {
        let [whole, chunked] = [usize::MAX, chunk].map(|chunk| {
            let settings = Settings { history_rows: usize::MAX, ..Settings::default() };
            let mut terminal = Terminal::new(size, settings.into());
            bytes.chunks(chunk).for_each(|bytes| terminal.feed(bytes));
            let messages = (terminal.take_replies(), terminal.take_events());
            (get_styled_text(&terminal), terminal.get_viewport_rows(None), terminal.get_cursor(), messages)
        });
        prop_assert_eq!(whole, chunked);
    }

    #[test]
    fn continues_from_snapshot_like_original(size in generate_size(), bytes in generate_output(), split_index: prop::sample::Index) {
        let (before, after) = bytes.split_at(split_index.index(bytes.len() + 1));
        let mut original = Terminal::new(size, Default::default());
        original.feed(before);
        original.flush_pending_input();
        let restored = Terminal::from_snapshot(original.create_snapshot(), Default::default());
        let [original, restored] = [original, restored].map(|mut terminal| {
            // Compares text, not cells, because a snapshot rejoins two regional indicators that an
            // edit split.
            let initial_state = (get_screen_text(&terminal), terminal.get_cursor(), terminal.get_first_line(), terminal.get_screen_line());
            terminal.feed(after);
            (initial_state, terminal.get_cursor(), terminal.generation(), terminal.title().map(String::from))
        });
        prop_assert_eq!(original, restored);
    }

    #[test]
    fn preserves_every_line_in_snapshot(text in vec(select(TEXT), 0..80), size in generate_size(), history_rows in 0..20_usize) {
        let settings = Settings { history_rows, ..Settings::default() };
        let mut original = create_terminal_with_settings(settings.clone(), size.cols, size.rows, &text.concat());
        original.feed(&[]);
        let restored = Terminal::from_snapshot(original.create_snapshot(), settings.into());
        prop_assert_eq!((list_lines(&original, 0), get_styled_text(&original)), (list_lines(&restored, 0), get_styled_text(&restored)));
    }

    #[test]
    fn preserves_text_on_resize(text in vec(select(TEXT), 0..80), sizes in vec(generate_size(), 1..5)) {
        let mut terminal = create_terminal_with_settings(Settings::default(), 12, 4, &text.concat());
        let get_state = |terminal: &Terminal| (get_styled_text(terminal).trim_end().to_owned(), terminal.get_cursor_position().line);
        let before = get_state(&terminal);
        for size in sizes {
            terminal.resize(size);
            prop_assert_eq!(&get_state(&terminal), &before);
        }
    }

    #[test]
    fn keeps_invariants_for_any_output_and_size(
        history_rows in 0..20_usize,
        steps in vec((generate_output(), generate_size()), 1..5),
    ) {
        let mut terminal = create_terminal_with_settings(Settings { history_rows, ..Settings::default() }, 8, 4, "");
        for (bytes, size) in steps {
            terminal.feed(&bytes);
            terminal.end_sync_update();
            terminal.feed(&[]);
            assert_consistent(&terminal);
            terminal.compact();
            terminal.resize(size);
            assert_consistent(&terminal);
        }
    }
}
